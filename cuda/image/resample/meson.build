engine_sources += files('job.c', 'texel.c',
  'cpu/affine.c', 'cpu/filters.c', 'cpu/kernels-avx2.c',
  'cpu/kernels-baseline.c', 'cpu/move.c', 'cpu/scale.c', 'cpu/tiles.c')
kernel_sources += files('cuda/affine.cu', 'cuda/gather.cu', 'cuda/move.cu', 'cuda/scale.cu')
