engine_sources += files('geometry.c')
