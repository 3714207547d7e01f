library_sources = files('context.c', 'errors.c', 'filter.c', 'kinds.c', 'picture.c', 'process.c',
  'queue.c', 'tensor.c')

library_archive = static_library('cflibrary', library_sources,
  c_args: '-DVERSION="@0@"'.format(meson.project_version()),
  dependencies: engine_headers_dep,
  pic: true,
)

library_exports = meson.current_source_dir() / 'exports.map'
cudafilters_lib = shared_library('cudafilters',
  link_whole: [library_archive, engine_lib],
  dependencies: engine_deps,
  # Its threads and their destructors may outlive a dlclose().
  link_args: ['-Wl,--version-script=' + library_exports, '-Wl,-z,nodelete'],
  link_depends: library_exports,
  link_language: 'c',
  version: '1.0.0',
  install: true,
)

cudafilters_dep = declare_dependency(link_with: cudafilters_lib, include_directories: '../include')

install_headers('../include/cudafilters/cudafilters.h', subdir: 'cudafilters')
# Naming the target would ask its users for GLib's development files.
import('pkgconfig').generate(
  libraries: ['-L${libdir}', '-lcudafilters'],
  name: 'cudafilters',
  description: 'Video filters on an NVIDIA GPU, or on the CPU without one',
)
