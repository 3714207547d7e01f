engine_sources += files('cpu.c', 'plan.c')
kernel_sources += files('general.cu')
