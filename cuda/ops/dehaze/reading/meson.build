engine_sources += files('edges.c', 'history.c', 'history-file.c')
