engine_sources += files('rangeimage.c')
kernel_sources += files('rangeimage.cu')
