rtsp_server_dep = dependency('gstreamer-rtsp-server-1.0', required: get_option('rtsp-server'))

camera_sources = files(
  'camera.c',
  'connection.c',
  'feed.c',
  'haze-log.c',
  'mjpeg.c',
  'network.c',
  'pipeline.c',
  'recorder.c',
  rtsp_server_dep.found() ? 'server.c' : 'server-absent.c',
  'v4l2.c',
  'window.c',
)
camera_deps = [rtsp_server_dep]

summary('gst-dehaze --serve', rtsp_server_dep.found() ? 'yes' : 'no: it needs gst-rtsp-server')
