engine_sources += files('colour.c', 'strip.c', 'transfer.c')
subdir('convert')
subdir('resample')
