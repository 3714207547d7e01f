subdir('toolkit')

engine_sources = []
kernel_sources = []

subdir('runtime')
subdir('image')
subdir('filter')
subdir('ops')

engine_include = include_directories('.', 'include')
engine_args = []
engine_deps = [glib_dep, m_dep]
cuda_headers_dep = dependency('', required: false)

if have_cuda
  cuda_root = import('fs').parent(import('fs').parent(nvcc.full_path()))
  cuda_homes = [cuda_root, cuda_root / 'targets' / host_machine.cpu_family() + '-linux']
  cuda_library_dirs = []
  cuda_include_args = []
  foreach home : cuda_homes
    cuda_library_dirs += [home / 'lib64', home / 'lib']
    if home != '/usr' and import('fs').exists(home / 'include/cuda.h')
      cuda_include_args += ['-isystem', home / 'include']
    endif
  endforeach
  cuda_headers_dep = declare_dependency(compile_args: cuda_include_args)

  # The static runtime finds the driver when it runs, so the plugin loads without one.
  cudart_dep = declare_dependency(dependencies: [
    cc.find_library('cudart_static', dirs: cuda_library_dirs, static: true),
    cc.find_library('stdc++'),
    cc.find_library('dl', required: false),
    cc.find_library('rt', required: false),
    dependency('threads'),
  ])

  # Code for a generation's first chip runs on its later ones, but not on a Jetson.
  architectures = get_option('cuda-architectures')
  if architectures.length() == 0
    is_arm = host_machine.cpu_family() == 'aarch64'
    known = run_command(nvcc, '--list-gpu-arch', check: true).stdout().split()
    foreach number : ['75', '80', is_arm ? '87' : '', '90', '100', is_arm ? '110' : '', '120']
      if 'compute_' + number in known
        architectures += number
      endif
    endforeach
    # The driver compiles PTX for any chip that is no older, so the first serves all the rest.
    architectures += [architectures[0] + '-virtual', architectures[-1] + '-virtual']
  elif not architectures[-1].endswith('-virtual')
    architectures += architectures[-1] + '-virtual'
  endif
  kernel_args = ['-std=c++17', '-O3', '-DCF_HAVE_CUDA', '--threads=0', '-Xfatbin=-compress-all',
    '-I' + meson.current_source_dir(), '-I' + meson.current_build_dir(),
    '-I' + meson.current_source_dir() / 'include',
    '--pre-include=runtime/glib-for-nvcc.h',
    '-isystem', glib_dep.get_variable('includedir') / 'glib-2.0',
    '-isystem', glib_dep.get_variable('libdir') / 'glib-2.0/include',
    '-Xcompiler=-fPIC,-Wall,-Wextra,-Wno-unused-parameter,-Wno-missing-field-initializers']
  if get_option('werror')
    kernel_args += '-Werror=all-warnings'
  endif
  foreach architecture : architectures
    kernel_args += '-gencode=arch=compute_@0@,code=@1@_@0@'.format(architecture.split('-')[0],
      architecture.endswith('-virtual') ? 'compute' : 'sm')
  endforeach

  # Meson's own rule for CUDA knows nothing of the headers that a kernel includes.
  kernel_compiler = generator(nvcc,
    arguments: kernel_args + ['@EXTRA_ARGS@', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    output: '@PLAINNAME@.o',
    depfile: '@PLAINNAME@.d',
  )
  engine_sources += kernel_compiler.process(kernel_sources,
    preserve_path_from: meson.current_source_dir())
  engine_args += '-DCF_HAVE_CUDA'
  engine_deps += cudart_dep
endif

# Without the first two, gcc vectorises no loop that compares floats or takes a root.
vector_args = ['-fno-math-errno', '-fno-trapping-math', '-fno-semantic-interposition']
# From 13 on it turns a chain of clamps into branches, and then leaves the loop scalar.
if cc.get_id() == 'gcc' and cc.version().version_compare('>= 13')
  vector_args += '-fno-thread-jumps'
endif
# The unrolled loops take minutes to compile with these checks, whose faults AddressSanitizer finds.
if get_option('b_sanitize').contains('address')
  vector_args += ['-fno-sanitize=null,pointer-overflow,object-size', '-g1']
endif

engine_lib = static_library('cfengine', engine_sources,
  include_directories: engine_include,
  c_args: engine_args + vector_args,
  dependencies: engine_deps + cuda_headers_dep,
  pic: true,
)
engine_headers_dep = declare_dependency(
  include_directories: engine_include,
  compile_args: engine_args,
  dependencies: [glib_dep, m_dep],
)

subdir('library')
