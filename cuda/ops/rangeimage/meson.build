engine_sources += files('rangeimage.c', 'rangeimage-filter.c')
kernel_sources += files('rangeimage.cu')
