element_tests += {
  'histogram': files('histogram.c'),
  'histogram-draw': files('histogram-draw.c'),
  'histogram-equalize': files('histogram-equalize.c'),
}
references += ['histogram', 'opencv']
benchmarks += ['histogram']
