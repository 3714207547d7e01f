engine_sources += files('follow.c', 'settings.c', 'view.c', 'warp.c')
kernel_sources += files('warp.cu')
