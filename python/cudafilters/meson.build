# The library is linked in, so that the package needs no other file of ours.
python_package = [python_installation.extension_module('_native', '../native.cpp',
  cpp_args: nanobind_args + ['-DNDEBUG', '-Wno-missing-field-initializers'],
  include_directories: '../../cuda/include',
  dependencies: engine_deps,
  link_with: [nanobind_lib, library_archive, engine_lib],
  link_args: ['-Wl,--exclude-libs=ALL'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['cpp_std=c++17', 'optimization=1'],
  install: not get_option('plugin'),
  install_tag: 'python-runtime',
  subdir: 'cudafilters',
)]

python_sources = ['__init__.py', '_arrays.py', '_filters.py', '_frames.py', '_native.pyi', '_nv12.py',
  '_samples.py', '_settings.py', 'py.typed']
if not get_option('plugin')
  python_installation.install_sources(python_sources, subdir: 'cudafilters', pure: false)
endif
# So that the build folder has a package to import.
foreach name : python_sources
  configure_file(input: name, output: name, copy: true)
endforeach
