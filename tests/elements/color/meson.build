element_tests += {
  'color': files('color.c'),
}
engine_tests += ['convert']
references += ['convert']
benchmarks += ['color', 'convert']
