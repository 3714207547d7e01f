element_tests += {
  'blend': files('blend.c'),
  'blend-colour': files('blend-colour.c'),
  'blend-placement': files('blend-placement.c'),
}
references += ['blend']
benchmarks += ['blend']
