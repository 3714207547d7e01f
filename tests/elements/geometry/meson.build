element_tests += {
  'rotate': files('rotate.c'),
  'rotate-caps': files('rotate-caps.c'),
  'rotate-metadata': files('rotate-metadata.c'),
}
references += ['rotate']
benchmarks += ['rotate']
