engine_sources += files('adaptive-frame.c', 'adaptive.c', 'methods.c', 'recovery.c')
kernel_sources += files('adaptive-frame.cu', 'adaptive.cu', 'recovery.cu')
engine_sources += files('dcp-guide.c', 'dcp-plan.c', 'dcp.c')
kernel_sources += files('dcp-guide.cu', 'dcp.cu')
