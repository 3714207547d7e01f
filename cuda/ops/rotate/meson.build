engine_sources += files('geometry.c', 'rotator.c')
