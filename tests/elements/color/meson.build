element_tests += {
  'color': files('color.c'),
}
benchmarks += ['color']
