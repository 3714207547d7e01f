element_tests += {
  'blend': files('blend.c'),
  'blend-placement': files('blend-placement.c'),
}
references += ['blend']
benchmarks += ['blend']
