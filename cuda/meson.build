engine_sources = files(
  'core/block.c',
  'core/colour.c',
  'core/device-cpu.c',
  'core/device.c',
  'core/fence.c',
  'core/spans.c',
  'core/strip.c',
  'core/trail.c',
  'core/workers.c',
)
kernel_sources = []

foreach operation : ['blend', 'color', 'dehaze', 'histogram', 'rangeimage', 'rotate']
  subdir(operation)
endforeach

engine_include = include_directories('.')
engine_args = []
engine_deps = [glib_dep, m_dep]
cuda_headers_dep = dependency('', required: false)

if have_cuda
  nvcc = meson.get_compiler('cuda')
  cuda_root = import('fs').parent(import('fs').parent(find_program('nvcc').full_path()))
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

  # Code for a generation's first chip runs on its later ones. The last also goes in as PTX.
  architectures = get_option('cuda-architectures')
  if architectures.length() == 0
    architectures = ['75', '80', '90']
    if nvcc.version().version_compare('>= 12.8')
      architectures += ['100', '120']
    endif
  endif
  kernel_args = ['-std=c++17', '-DCF_HAVE_CUDA', '--threads=0', '-Xfatbin=-compress-all',
    '--pre-include=core/glib-for-nvcc.h',
    '-Xcompiler=-Wno-unused-parameter,-Wno-missing-field-initializers']
  foreach number : architectures
    kernel_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(number)
  endforeach
  kernel_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[-1])

  kernels_lib = static_library('cfkernels', kernel_sources,
    include_directories: engine_include,
    cuda_args: kernel_args,
    dependencies: glib_dep.partial_dependency(compile_args: true, includes: true).as_system(),
    override_options: ['b_sanitize=none', 'debug=false', 'optimization=3'],
    pic: true,
  )
  kernel_objects = kernels_lib.extract_all_objects(recursive: false)
  engine_sources += files('core/device-cuda.c')
  engine_args += '-DCF_HAVE_CUDA'
  engine_deps += cudart_dep
else
  kernel_objects = []
  engine_sources += files('core/device-no-cuda.c')
endif

# Without the first two, gcc vectorises no loop that compares floats or takes a root.
vector_args = ['-fno-math-errno', '-fno-trapping-math', '-fno-semantic-interposition']
# From 13 on it turns a chain of clamps into branches, and then leaves the loop scalar.
if cc.get_id() == 'gcc' and cc.version().version_compare('>= 13')
  vector_args += '-fno-thread-jumps'
endif

engine_lib = static_library('cfengine', engine_sources,
  objects: kernel_objects,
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
