element_tests += {
  'warp': files('warp.c'),
  'warp-scenes': files('warp-scenes.c'),
  'warp-metadata': files('warp-metadata.c'),
}
references += ['warp', 'room']
benchmarks += ['warp']

executable('photograph-room', 'photograph-room.c', '../../reference/room.c',
  include_directories: test_include,
  dependencies: test_deps,
)
