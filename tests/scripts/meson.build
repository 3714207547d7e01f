# These run whole programs as a user would, so elements choose their backend themselves.
script_programs = [plugin, hazy_landscape, app, embedding_samples,
  shared_module('gstvideo4linux2', 'stand-ins.c', dependencies: gst_dep),
  executable('write-h264', 'write-h264.c', dependencies: support_dep, link_language: 'c')]

rtsp_server_dep = dependency('gstreamer-rtsp-server-1.0', version: gst_dep.version(), required: false)
if rtsp_server_dep.found()
  script_programs += executable('rtsp-camera', 'rtsp-camera.c', dependencies: rtsp_server_dep)
endif

if have_app
  script_programs += executable('camera-clock', 'camera-clock.c', '../../app/cameras/clock.c',
    include_directories: '../../app', dependencies: [gst_dep, libav_deps, m_dep])
endif

python = find_program('python3')
script_suites = {
  'app_camera_servers': 'scripts',
  'app_camera_service': 'scripts',
  'app_camera_soak': 'scripts',
  'app_camera_time': 'scripts',
  'app_cameras': 'scripts',
  'app_clip_traits': 'scripts',
  'app_clips': 'scripts',
  'app_commands': 'scripts',
  'app_folders': 'scripts',
  'app_nvenc': 'scripts',
  'app_photo_formats': 'scripts',
  'app_photo_metadata': 'scripts',
  'app_photos': 'scripts',
  'effects': 'scripts',
  'installation': 'installation',
  'plugin': 'scripts',
  'recipes': 'scripts',
  'samples': 'scripts',
  'sinks': 'scripts',
  'training': 'scripts',
}

foreach name, suite : script_suites
  test('scripts-' + name.replace('_', '-'), python,
    args: ['-B', files('test_' + name + '.py')],
    env: {'CF_TEST_BUILD': meson.project_build_root()},
    depends: script_programs,
    suite: suite,
    timeout: 900,
  )
endforeach
