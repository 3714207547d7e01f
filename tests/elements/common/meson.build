element_tests += {
  'common-backends': files('common-backends.c'),
  'common-conversion': files('common-conversion.c'),
  'common-faults': files('common-faults.c'),
  'common-layouts': files('common-layouts.c'),
  'common-lifetime': files('common-lifetime.c'),
  'common-log': files('common-log.c'),
  'common-manual': files('common-manual.c'),
  'common-messages': files('common-messages.c'),
  'common-metas': files('common-metas.c'),
  'common-properties': files('common-properties.c'),
  'common-streams': files('common-streams.c'),
  'common-stress': files('common-stress.c'),
  'live': files('live.c'),
}
benchmarks += ['limits', 'first-frame', 'jobs', 'wall']
