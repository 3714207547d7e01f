engine_sources += files('blend.c', 'blender.c', 'compose.c', 'compose-bytes.c',
  'mix.c', 'placement.c', 'prepare.c', 'spaces.c')
kernel_sources += files('compose.cu', 'mix.cu')
