engine_sources += files('cpu-bilinear.c', 'cpu-move.c', 'cpu-scale.c', 'cpu-warp.c', 'cpu.c', 'job.c', 'texel.c')
kernel_sources += files('gather.cu', 'move.cu', 'scale.cu', 'warp.cu')
