engine_sources += files('denoiser.c')
