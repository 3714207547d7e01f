element_tests += {
  'blend': files('blend.c'),
  'blend-color': files('blend-color.c'),
  'blend-placement': files('blend-placement.c'),
}
references += ['blend']
benchmarks += ['blend']
