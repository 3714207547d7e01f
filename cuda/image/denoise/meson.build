engine_sources += files('denoise.c', 'filter.c', 'lines.c', 'noise.c', 'steps.c')
kernel_sources += files('denoise.cu')
