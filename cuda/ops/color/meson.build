engine_sources += files('color.c', 'color-filter.c')
kernel_sources += files('color.cu')
