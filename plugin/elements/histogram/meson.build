plugin_sources += files('gstcudahistogram.c')
