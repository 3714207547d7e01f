engine_sources += files('color.c', 'copy.c', 'formats.c', 'strip.c', 'transfer.c')
subdir('convert')
subdir('denoise')
subdir('resample')
