element_tests += {
  'denoise': files('denoise.c'),
  'denoise-dehaze': files('denoise-dehaze.c'),
  'denoise-scenes': files('denoise-scenes.c'),
}
references += ['denoise']
benchmarks += ['denoise']
