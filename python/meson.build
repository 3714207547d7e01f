add_languages('cpp', native: false)
python_installation = import('python').find_installation(get_option('python'))

nanobind_root = run_command(python_installation, '-c',
  'import nanobind, pathlib; print(pathlib.Path(nanobind.__file__).parent)', check: true).stdout().strip()
nanobind_args = ['-isystem', python_installation.get_path('include'),
  '-isystem', nanobind_root / 'include', '-isystem', nanobind_root / 'ext/robin_map/include']

nanobind_lib = static_library('nanobind', nanobind_root / 'src/nb_combined.cpp',
  cpp_args: nanobind_args + ['-fno-strict-aliasing', '-DNDEBUG', '-w'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['cpp_std=c++17', 'optimization=1'],
  pic: true,
)

subdir('cudafilters')
