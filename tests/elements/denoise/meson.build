element_tests += {
  'denoise': files('denoise.c'),
}
references += ['denoise']
benchmarks += ['denoise']
