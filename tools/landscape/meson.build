landscape_lib = static_library('landscape',
  'buildings.c',
  'lake.c',
  'landscape.c',
  'relief.c',
  'sky.c',
  'terrain.c',
  'trees.c',
  dependencies: [glib_dep, m_dep],
  # Tests render it many times, in debug builds too.
  override_options: ['optimization=2'],
)

landscape_dep = declare_dependency(
  link_with: landscape_lib,
  include_directories: '.',
  dependencies: [glib_dep, m_dep],
)

hazy_landscape = executable('hazy-landscape',
  'hazy-landscape.c',
  '../../samples/save-png.c',
  include_directories: '../../samples',
  dependencies: [landscape_dep, gst_dep, gst_video_dep],
)

if have_app
  alias_target('demo', hazy_landscape, app, plugin, cudafilters_lib)
endif
