engine_sources += files('floats.c', 'integers.c', 'lanes.c', 'plan.c', 'primaries.c')
kernel_sources += files('rows.cu', 'tiles.cu')
