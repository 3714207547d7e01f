engine_sources += files('blend.c', 'compose.c', 'conform.c', 'layer.c', 'mix.c', 'placement.c', 'row.c')
kernel_sources += files('compose.cu', 'layer.cu', 'mix.cu')
