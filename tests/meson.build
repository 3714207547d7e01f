gst_check_dep = dependency('gstreamer-check-1.0', version: gst_version)
test_include = include_directories('.')
test_deps = [plugin_headers_dep, gst_check_dep, gst_app_dep, gst_controller_dep,
  dependency('gstreamer-allocators-1.0', version: gst_version), dependency('gmodule-2.0'),
  landscape_dep.partial_dependency(includes: true)]

support_sources = files(
  'reference/adaptive.c',
  'reference/blend.c',
  'reference/blend-numbers.c',
  'reference/blend-rig.c',
  'reference/dcp.c',
  'reference/fog.c',
  'reference/histogram.c',
  'reference/histogram-opencv.c',
  'reference/rotate.c',
  'support/bench-engine.c',
  'support/bench-limits.c',
  'support/bench-npp.c',
  'support/bench-pipeline.c',
  'support/bench-source.c',
  'support/bench.c',
  'support/buffers.c',
  'support/faults.c',
  'support/h264.c',
  'support/late-device.c',
  'support/launch.c',
  'support/picture.c',
  'support/recording.c',
  'support/subjects.c',
  'support/suite.c',
  'support/usage.c',
)

support_objects = []
if have_cuda
  support_objects = static_library('cftestkernels', 'support/bench-pass.cu',
    include_directories: [engine_include, test_include],
    cuda_args: kernel_args,
    dependencies: glib_dep.partial_dependency(compile_args: true, includes: true).as_system(),
    override_options: ['b_sanitize=none', 'debug=false', 'optimization=3'],
    pic: true,
  ).extract_all_objects(recursive: false)
endif

# The whole plugin, with the tests standing between it and the GPU.
support_lib = shared_library('cftest', support_sources,
  objects: support_objects,
  include_directories: test_include,
  link_whole: [elements_lib, engine_lib, landscape_lib],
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
  'GST_PLUGIN_PATH': '',
  'G_SLICE': 'always-malloc',
}

engine_tests = [
  'block',
  'dcp',
  'spans',
  'workers',
]
element_tests = [
  'application-context',
  'blend',
  'blend-pipelines',
  'blend-stress',
  'blend-timing',
  'color',
  'common-backends',
  'common-faults',
  'common-layouts',
  'common-lifetime',
  'common-properties',
  'common-streams',
  'common-stress',
  'dcp',
  'dehaze',
  'dehaze-pad',
  'dehaze-scenes',
  'dehaze-time',
  'histogram',
  'histogram-draw',
  'histogram-equalize',
  'live',
  'memory-chains',
  'memory-cuda',
  'memory-foreign',
  'memory-pool',
  'memory-race',
  'rangeimage',
  'rotate',
  'rotate-caps',
  'rotate-metadata',
]

foreach folder, names : {'engine': engine_tests, 'elements': element_tests}
  foreach name : names
    program = executable(folder + '-' + name, folder / name + '.c',
      dependencies: support_dep,
      link_language: 'c',
      override_options: ['optimization=1'],
    )
    foreach backend : ['cpu', 'late', 'cuda']
      test(folder + '-' + name, program,
        env: test_env + {'CF_TEST_BACKEND': backend},
        suite: backend,
        timeout: 600,
      )
    endforeach
  endforeach
endforeach

benchmarks = [
  'limits',
  'dehaze',
  'dcp',
  'rotate',
  'histogram',
  'blend',
  'color',
  'rangeimage',
  'memory',
  'first-frame',
]

foreach name : benchmarks
  program = executable('benchmark-' + name, 'benchmarks' / name + '.c',
    dependencies: support_dep,
    link_language: 'c',
  )
  benchmark(name, program, env: test_env, timeout: 600, verbose: true)
endforeach

subdir('scripts')
