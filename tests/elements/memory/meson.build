element_tests += {
  'application-context': files('application-context.c'),
  'memory-bounded': files('memory-bounded.c'),
  'memory-chains': files('memory-chains.c'),
  'memory-cuda': files('memory-cuda.c'),
  'memory-foreign': files('memory-foreign.c'),
  'memory-pool': files('memory-pool.c'),
  'memory-race': files('memory-race.c'),
}
benchmarks += ['memory']
engine_tests += ['block', 'completions', 'spans', 'workers']
