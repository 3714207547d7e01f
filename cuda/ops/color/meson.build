engine_sources += files('color.c')
kernel_sources += files('color.cu')
