engine_sources += files('follow.c', 'settings.c', 'view.c', 'warp.c', 'warper.c', 'regular.c')
kernel_sources += files('crowded.cu', 'warp.cu')
