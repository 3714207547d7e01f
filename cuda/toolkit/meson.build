# Sets have_cuda, and either nvcc or why_no_cuda. Meson's own search takes the first nvcc that it
# meets, and distributions package ones that are too old.
have_cuda = false
why_no_cuda = '-Dcuda=disabled is set'

if not get_option('cuda').disabled()
  reasons = []
  foreach name : ['nvcc', get_option('cuda-home') / 'bin/nvcc']
    nvcc = find_program(name, required: false)
    if not nvcc.found()
      continue
    endif
    release = run_command(nvcc, '--version', check: false).stdout().split('release ')[-1].split(',')[0]
    if not release.version_compare('>= 12')
      reasons += '@0@ is version @1@, and the kernels need 12 or later'.format(nvcc.full_path(), release)
      continue
    endif
    # It refuses a g++ that is missing or too new.
    trial = run_command(nvcc, '-x', 'cu', '-E', '/dev/null', '-o', '/dev/null', check: false)
    if trial.returncode() == 0
      have_cuda = true
      break
    endif
    reasons += '@0@ fails: @1@'.format(nvcc.full_path(), trial.stderr().strip())
  endforeach
  if reasons.length() == 0
    reasons += 'nvcc is neither on PATH nor in ' + get_option('cuda-home') / 'bin'
  endif
  why_no_cuda = '; '.join(reasons)
  get_option('cuda').require(have_cuda, error_message: why_no_cuda)
endif

# For tools/build.sh.
configure_file(output: 'why-no-cuda.txt', capture: true,
  command: ['printf', '%s', have_cuda ? '' : why_no_cuda])
