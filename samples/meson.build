landscape_lib = static_library('landscape',
  'landscape/buildings.c',
  'landscape/lake.c',
  'landscape/landscape.c',
  'landscape/relief.c',
  'landscape/sky.c',
  'landscape/terrain.c',
  'landscape/trees.c',
  dependencies: [glib_dep, m_dep],
  # Tests render it many times, in debug builds too.
  override_options: ['optimization=2'],
)

landscape_dep = declare_dependency(
  link_with: landscape_lib,
  include_directories: 'landscape',
  dependencies: [glib_dep, m_dep],
)

hazy_landscape = executable('hazy-landscape',
  'landscape/hazy-landscape.c',
  'save-png.c',
  dependencies: [landscape_dep, gst_dep, gst_video_dep],
)

if have_app
  alias_target('demo', hazy_landscape, app)
endif

point_cloud = executable('point-cloud',
  'point-cloud.c',
  'save-png.c',
  dependencies: [gst_dep, gst_app_dep, gst_video_dep, m_dep],
)

# These find the plugin when they run, as any application does.
embedding_samples = [
  executable('appsrc-appsink', 'appsrc-appsink.c', dependencies: [gst_app_dep, gst_video_dep]),
  executable('cameras', 'cameras.c', dependencies: gst_dep),
  executable('crossfade', 'crossfade.c', dependencies: gst_controller_dep),
  executable('exposure-meter', 'exposure-meter.c', dependencies: [gst_dep, m_dep]),
  executable('look-around', 'look-around.c', dependencies: gst_video_dep),
  executable('viewer', 'viewer.c', dependencies: gst_video_dep),
]
