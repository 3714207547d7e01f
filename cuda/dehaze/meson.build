engine_sources += files('adaptive-frame.c', 'adaptive.c', 'recovery.c')
kernel_sources += files('adaptive-frame.cu', 'adaptive.cu', 'recovery.cu')
