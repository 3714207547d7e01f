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

if have_cuda
  embedding_samples += executable('device-frame', 'device-frame.c',
    dependencies: [cudafilters_dep, cuda_headers_dep, cudart_dep])
endif
