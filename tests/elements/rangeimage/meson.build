element_tests += {
  'rangeimage': files('rangeimage.c'),
}
benchmarks += ['rangeimage']
