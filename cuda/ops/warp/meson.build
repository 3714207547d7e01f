engine_sources += files('follow.c', 'settings.c', 'view.c', 'warp.c', 'warper.c', 'wide-row.c')
kernel_sources += files('poles.cu', 'warp.cu')
