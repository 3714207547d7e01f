engine_sources += files('color.c', 'strip.c', 'transfer.c')
subdir('convert')
subdir('resample')
