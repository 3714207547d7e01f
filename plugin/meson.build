gst_cuda_dep = dependency('gstreamer-cuda-1.0', version: '>= 1.24',
  required: get_option('cuda-memory').require(have_cuda, error_message: 'it needs nvcc'))
gst_analytics_dep = dependency('gstreamer-analytics-1.0', version: '>= 1.24', required: false)

plugin_sources = files('gstcfplugin.c')
subdir('memory')
subdir('base')
subdir('sideinput')
subdir('elements')

plugin_args = []
if gst_cuda_dep.found()
  plugin_args += ['-DGST_CF_HAVE_CUDA_MEMORY', '-DGST_USE_UNSTABLE_API']
endif
if gst_analytics_dep.found()
  plugin_args += '-DGST_CF_HAVE_ANALYTICS'
endif

plugin_headers_dep = declare_dependency(
  include_directories: '.',
  compile_args: plugin_args,
  dependencies: [engine_headers_dep, gst_dep, gst_base_dep, gst_video_dep, gst_cuda_dep,
    gst_analytics_dep, cuda_headers_dep],
)

elements_lib = static_library('cfelements', plugin_sources,
  c_args: ['-DPACKAGE="cudafilters"', '-DVERSION="@0@"'.format(meson.project_version())],
  dependencies: plugin_headers_dep,
  pic: true,
)

plugins_dir = get_option('libdir') / 'gstreamer-1.0'
plugin_exports = meson.current_source_dir() / 'exports.map'
plugin = library('gstcudafilters',
  link_whole: [elements_lib, engine_lib],
  dependencies: engine_deps + plugin_headers_dep,
  link_args: '-Wl,--version-script=' + plugin_exports,
  link_depends: plugin_exports,
  link_language: 'c',
  install: true,
  install_dir: plugins_dir,
)

# Named and placed like those of GStreamer's own static plugins.
if get_option('default_library') != 'shared'
  import('pkgconfig').generate(plugin,
    description: 'The cudafilters GStreamer plugin, for static linking',
    install_dir: plugins_dir / 'pkgconfig',
  )
endif
