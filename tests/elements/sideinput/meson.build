element_tests += {
  'blend-pipelines': files('blend-pipelines.c'),
  'blend-stress': files('blend-stress.c'),
  'blend-timing': files('blend-timing.c'),
  'pairing': files('pairing.c'),
  'side-pads': files('side-pads.c'),
  'side-seeks': files('side-seeks.c'),
}
references += ['blend-numbers', 'blend-rig']
