element_tests += {
  'blend': files('blend.c'),
}
references += ['blend']
benchmarks += ['blend']
