element_tests += {
  'follow': files('follow.c'),
  'rotate': files('rotate.c'),
  'rotate-caps': files('rotate-caps.c'),
  'rotate-edges': files('rotate-edges.c'),
  'rotate-metadata': files('rotate-metadata.c'),
}
references += ['rotate', 'rotate-rig']
benchmarks += ['rotate']
