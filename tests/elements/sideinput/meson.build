element_tests += {
  'blend-pipelines': files('blend-pipelines.c'),
  'blend-stress': files('blend-stress.c'),
  'blend-timing': files('blend-timing.c'),
}
references += ['blend-numbers', 'blend-rig']
