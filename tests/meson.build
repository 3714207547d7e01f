gst_check_dep = dependency('gstreamer-check-1.0', version: gst_version)
test_include = include_directories('.')
test_deps = [plugin_headers_dep, gst_check_dep, gst_app_dep, gst_controller_dep,
  dependency('gstreamer-allocators-1.0', version: gst_version), dependency('gmodule-no-export-2.0'),
  landscape_dep.partial_dependency(includes: true)]

# Each folder of elements/ names its programs, and those of engine/, reference/ and benchmarks/.
element_tests = {}
engine_tests = []
references = []
benchmarks = []
foreach area : ['common', 'memory', 'sideinput', 'dehaze', 'geometry', 'warp', 'histogram', 'blend',
    'color', 'denoise', 'rangeimage']
  subdir('elements' / area)
endforeach
subdir('library')

support_sources = files(
  'support/buffers.c',
  'support/faults.c',
  'support/h264.c',
  'support/late-device.c',
  'support/launch.c',
  'support/library.c',
  'support/picture.c',
  'support/recording.c',
  'support/subjects.c',
  'support/suite.c',
  'support/usage.c',
)
foreach name : references
  support_sources += files('reference' / name + '.c')
endforeach
support_archive = static_library('cfsupport', support_sources,
  c_args: '-ffunction-sections',
  include_directories: test_include,
  dependencies: test_deps,
  pic: true,
)

# The whole plugin, with the tests standing between it and the GPU.
support_lib = shared_library('cftest',
  link_whole: [support_archive, elements_lib, library_archive, engine_lib, landscape_lib],
  link_args: '-Wl,--wrap=cf_cuda_device_open,--wrap=cf_cuda_device_adopt',
  link_language: 'c',
  dependencies: test_deps + engine_deps,
)

# Only the program itself comes before a sanitizer's library.
sanitizer_sources = []
foreach sanitizer : ['address', 'thread']
  if get_option('b_sanitize').contains(sanitizer)
    sanitizer_sources += files('support' / sanitizer + '-sanitizer.c')
  endif
endforeach

support_dep = declare_dependency(
  sources: sanitizer_sources,
  link_with: support_lib,
  include_directories: test_include,
  dependencies: test_deps,
)

# Loaded by its path. The name keeps every other program from finding it.
shared_module('old-driver', 'support/old-driver.c', link_args: '-Wl,-soname,libcuda.so.1')

test_env = {
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
  'CF_TEST_DOCS': meson.project_source_root() / 'docs',
  'GST_PLUGIN_PATH': '',
  'G_SLICE': 'always-malloc',
}

programs = {}
foreach name : engine_tests
  programs += {'engine-' + name: files('engine' / name + '.c')}
endforeach
foreach name, sources : library_tests
  programs += {'library-' + name: sources}
endforeach
foreach name, sources : element_tests
  programs += {'elements-' + name: sources}
endforeach

foreach name, sources : programs
  program = executable(name, sources,
    dependencies: support_dep,
    link_language: 'c',
    override_options: ['optimization=1'],
  )
  foreach backend : ['cpu', 'late', 'cuda']
    test(name, program, env: test_env + {'CF_TEST_BACKEND': backend}, suite: backend,
      timeout: meson.is_cross_build() ? 3600 : 600)  # an emulator is slow
  endforeach
endforeach

subdir('benchmarks')
subdir('scripts')
subdir('python')
