engine_sources += files('bytes.c', 'floats.c', 'plan.c')
kernel_sources += files('samples.cu', 'tiles.cu')
