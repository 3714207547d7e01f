libav_deps = [
  dependency('libavcodec', version: '>= 58.134', required: get_option('app')),
  dependency('libavfilter', required: get_option('app')),
  dependency('libavformat', required: get_option('app')),
  dependency('libavutil', required: get_option('app')),
]
have_app = true
foreach library : libav_deps
  have_app = have_app and library.found()
endforeach

app = []
if not have_app
  summary('gst-dehaze', 'no: it needs FFmpeg\'s libavcodec, libavfilter and libavformat')
  subdir_done()
endif

exiv2_dep = dependency('exiv2', version: '>= 0.27', include_type: 'system', required: get_option('exif'))
have_exif = exiv2_dep.found() and add_languages('cpp', required: get_option('exif'), native: false)
rtsp_server_dep = dependency('gstreamer-rtsp-server-1.0', required: get_option('rtsp-server'))

# Relative where it can be, so that the installed tree may be moved.
if get_option('bindir') == 'bin' and not plugins_dir.startswith('/')
  plugin_rpath = '$ORIGIN/..' / plugins_dir
else
  plugin_rpath = get_option('prefix') / plugins_dir
endif

app = executable('gst-dehaze',
  'address.c',
  'console.c',
  'failure.c',
  'main.c',
  'options.c',
  'stop.c',
  'cameras/camera.c',
  'cameras/feed.c',
  'cameras/haze-log.c',
  'cameras/recorder.c',
  rtsp_server_dep.found() ? 'cameras/server.c' : 'cameras/server-absent.c',
  'cameras/window.c',
  'files/batch-plan.c',
  'files/batch.c',
  'files/clip.c',
  'files/draft.c',
  'files/photo.c',
  'media/converter.c',
  'media/decoder.c',
  'media/dehazer.c',
  'media/device.c',
  'media/effects.c',
  'media/encoder.c',
  'media/hdr.c',
  'media/kind.c',
  'media/libav.c',
  have_exif ? 'media/metadata.cpp' : 'media/metadata-absent.c',
  'media/muxer.c',
  'media/pipeline.c',
  'media/pixels.c',
  'media/source.c',
  'media/timeline.c',
  'media/v4l2.c',
  c_args: ['-D_GNU_SOURCE', '-DVERSION="@0@"'.format(meson.project_version())],
  dependencies: [gst_dep, gst_app_dep, gst_video_dep, m_dep, libav_deps, exiv2_dep, rtsp_server_dep],
  link_with: plugin,
  install: true,
  install_rpath: plugin_rpath,
)

install_man('gst-dehaze.1')

summary({
  'gst-dehaze': 'yes',
  'gst-dehaze keeps EXIF': have_exif ? 'yes' : 'no: it needs Exiv2 and g++',
  'gst-dehaze --serve': rtsp_server_dep.found() ? 'yes' : 'no: it needs gst-rtsp-server',
})
