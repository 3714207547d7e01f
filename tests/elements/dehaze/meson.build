element_tests += {
  'dcp': files('dcp.c'),
  'dehaze': files('dehaze.c'),
  'dehaze-alarm': files('dehaze-alarm.c'),
  'dehaze-cameras': files('dehaze-cameras.c'),
  'dehaze-pad': files('dehaze-pad.c'),
  'dehaze-scenes': files('dehaze-scenes.c'),
  'dehaze-time': files('dehaze-time.c'),
  'dehaze-training': files('dehaze-training.c'),
}
references += ['dcp', 'fog']
benchmarks += ['dehaze', 'dcp']
engine_tests += ['dcp', 'dehaze-reading']
