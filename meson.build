project('cudafilters', 'c',
  version: '1.2.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['buildtype=release', 'c_std=gnu11', 'warning_level=2'],
)

cc = meson.get_compiler('c')
m_dep = cc.find_library('m', required: false)
glib_dep = dependency('glib-2.0', version: '>= 2.70')

# GObject's callbacks have fixed signatures, and structs are often given only their first fields.
add_project_arguments('-Wno-unused-parameter', '-Wno-missing-field-initializers', language: 'c')

subdir('cuda')
if get_option('python') != ''
  subdir('python')
endif
summary('CUDA backend', have_cuda ? 'yes' : 'no, this build is CPU-only: ' + why_no_cuda)
if not get_option('plugin')
  subdir_done()
endif

gst_version = '>= 1.20'
gst_dep = dependency('gstreamer-1.0', version: gst_version)
gst_base_dep = dependency('gstreamer-base-1.0', version: gst_version)
gst_video_dep = dependency('gstreamer-video-1.0', version: gst_version)
gst_app_dep = dependency('gstreamer-app-1.0', version: gst_version)
gst_controller_dep = dependency('gstreamer-controller-1.0', version: gst_version)

subdir('plugin')
summary('CUDAMemory', gst_cuda_dep.found() ? 'yes' : 'no: it needs nvcc and gstreamer-cuda 1.24')
subdir('app')
if get_option('samples') or get_option('tests')
  subdir('tools/landscape')
  subdir('samples')
endif
if get_option('tests')
  subdir('tests')
endif
