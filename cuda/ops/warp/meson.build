engine_sources += files('follow.c', 'settings.c', 'view.c', 'warp.c', 'warper.c', 'runs.c')
kernel_sources += files('crowded.cu', 'warp.cu')
