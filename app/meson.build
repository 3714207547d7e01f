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

app_sources = files('address.c', 'console.c', 'failure.c', 'main.c', 'options.c', 'stop.c', 'media/old-clip.c')
app_deps = [gst_dep, gst_app_dep, gst_video_dep, m_dep, libav_deps, cudafilters_dep]
app_args = ['-D_GNU_SOURCE', '-DVERSION="@0@"'.format(meson.project_version())]
summary('gst-dehaze', 'yes')

fs = import('fs')
camera_sources = []
camera_deps = []
if fs.exists('cameras/meson.build')
  subdir('cameras')
else
  rtsp_server_dep = dependency('gstreamer-rtsp-server-1.0', required: get_option('rtsp-server'))
  app_deps += rtsp_server_dep
  app_sources += files('cameras/camera.c', 'cameras/feed.c', 'cameras/haze-log.c', 'cameras/recorder.c',
    'cameras/window.c', rtsp_server_dep.found() ? 'cameras/server.c' : 'cameras/server-absent.c')
endif
if fs.exists('files/meson.build')
  subdir('files')
else
  app_sources += files('files/batch-plan.c', 'files/batch.c', 'files/draft.c', 'files/photo.c')
endif
if fs.exists('photos/meson.build')
  subdir('photos')
  app_sources += files('media/metadata-absent.c')
else
  exiv2_dep = dependency('exiv2', version: '>= 0.27', include_type: 'system', required: get_option('exif'))
  have_exif = exiv2_dep.found() and add_languages('cpp', required: get_option('exif'), native: false)
  app_deps += exiv2_dep
  app_sources += files(have_exif ? 'media/metadata.cpp' : 'media/metadata-absent.c')
endif

# Relative where it can be, so that the installed tree may be moved.
if get_option('bindir') == 'bin' and not plugins_dir.startswith('/')
  plugin_rpath = '$ORIGIN/..' / plugins_dir
else
  plugin_rpath = get_option('prefix') / plugins_dir
endif

app = executable('gst-dehaze',
  app_sources,
  camera_sources,
  'effects/device.c',
  'effects/effects.c',
  'video/captions.c',
  'video/container.c',
  'video/context.c',
  'video/converter.c',
  'video/decoder.c',
  'video/encoder-setup.c',
  'video/encoder.c',
  'video/filter.c',
  'video/hdr.c',
  'video/header.c',
  'video/input.c',
  'video/libav.c',
  'video/muxer.c',
  'video/pixels.c',
  'video/timeline.c',
  'media/converter.c',
  'media/decoder.c',
  'media/dehazer.c',
  'media/device.c',
  'media/effects.c',
  'media/encoder.c',
  'media/hdr.c',
  'media/kind.c',
  'media/muxer.c',
  'media/pipeline.c',
  'media/pixels.c',
  'media/source.c',
  'media/timeline.c',
  'media/v4l2.c',
  c_args: app_args,
  dependencies: [app_deps, camera_deps],
  link_with: plugin,
  install: true,
  install_rpath: plugin_rpath,
)

install_man('gst-dehaze.1')
