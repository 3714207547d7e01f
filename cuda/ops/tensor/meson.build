engine_sources += files('copy.c', 'fill.c', 'tensor-filter.c')
kernel_sources += files('copy.cu', 'fill.cu')
