rtsp_server_dep = dependency('gstreamer-rtsp-server-1.0', required: get_option('rtsp-server'))
http_deps = [
  dependency('libmicrohttpd', version: '>= 0.9.71', required: get_option('http')),
  dependency('json-glib-1.0', required: get_option('http')),
]
have_http = http_deps[0].found() and http_deps[1].found()

app_sources += files(
  'audio.c',
  'bit-rate.c',
  'broadcast.c',
  'camera.c',
  'clock.c',
  'connection.c',
  'feed.c',
  'haze-log.c',
  'list.c',
  'live-muxer.c',
  'logins.c',
  'mjpeg.c',
  'network.c',
  'output.c',
  'pipeline.c',
  'publisher.c',
  'reader.c',
  'recorder.c',
  'relay.c',
  'retention.c',
  rtsp_server_dep.found() ? 'server.c' : 'server-absent.c',
  'service.c',
  'single-file.c',
  'status.c',
  'tracks.c',
  'v4l2.c',
  'window.c',
)
app_sources += have_http ? files('http.c', 'page.c', 'reports.c') : files('http-absent.c')
# libavfilter needs it too, so it is always there.
app_deps += [dependency('libswresample'), have_http ? http_deps : []]
if rtsp_server_dep.found()
  app_deps += [rtsp_server_dep, dependency('gstreamer-rtsp-1.0')]
endif

# systemd looks in lib under every prefix, whatever the machine's libdir.
configure_file(
  input: 'gst-dehaze.service.in',
  output: 'gst-dehaze.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
install_data('gst-dehaze.sysusers', rename: 'gst-dehaze.conf', install_dir: 'lib/sysusers.d')

summary({
  'gst-dehaze --serve': rtsp_server_dep.found() ? 'yes' : 'no: it needs gst-rtsp-server',
  'gst-dehaze --http': have_http ? 'yes' : 'no: it needs libmicrohttpd and JSON-GLib',
})
