engine_sources += files('colour.c', 'strip.c')
subdir('resample')
