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

app_sources = files(
  'address.c',
  'console.c',
  'failure.c',
  'main.c',
  'options.c',
  'stop.c',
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
)
app_deps = [cudafilters_dep, gst_dep, gst_app_dep, gst_video_dep, m_dep, libav_deps]
app_args = ['-D_GNU_SOURCE', '-DVERSION="@0@"'.format(meson.project_version())]
summary('gst-dehaze', 'yes')

subdir('cameras')
subdir('files')
subdir('photos')

# Relative where it can be, so that the installed tree may be moved.
if get_option('bindir') == 'bin' and not get_option('libdir').startswith('/')
  library_rpath = '$ORIGIN/..' / get_option('libdir')
else
  library_rpath = get_option('prefix') / get_option('libdir')
endif

app = executable('gst-dehaze', app_sources,
  c_args: app_args,
  dependencies: app_deps,
  install: true,
  install_rpath: library_rpath,
)

install_man('gst-dehaze.1')
