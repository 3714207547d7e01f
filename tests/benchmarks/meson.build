bench_sources = files(
  'support/bench.c',
  'support/engine.c',
  'support/limits.c',
  'support/npp.c',
  'support/pipeline.c',
  'support/source.c',
  'support/swscale.c',
)
if have_cuda
  bench_sources += kernel_compiler.process('support/pass.cu',
    extra_args: '-I' + meson.project_source_root() / 'tests')
endif

# The whole plugin, straight on the GPU. Of the tests' support it takes only the pictures it uses.
bench_dep = declare_dependency(
  link_with: [
    shared_library('cfbench', bench_sources,
      include_directories: test_include,
      link_whole: [elements_lib, library_archive, engine_lib, landscape_lib],
      link_with: support_archive,
      link_language: 'c',
      dependencies: test_deps + engine_deps,
    ),
    support_archive,
  ],
  link_args: '-Wl,--gc-sections',
  include_directories: test_include,
  dependencies: test_deps,
)

foreach name : benchmarks
  program = executable('benchmark-' + name, name + '.c', dependencies: bench_dep, link_language: 'c')
  benchmark(name, program, env: test_env, timeout: 600)
endforeach
