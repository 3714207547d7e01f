element_tests += {
  'blend': files('blend.c'),
  'blend-pipelines': files('blend-pipelines.c'),
  'blend-stress': files('blend-stress.c'),
  'blend-timing': files('blend-timing.c'),
}
references += ['blend', 'blend-numbers', 'blend-rig']
benchmarks += ['blend']
