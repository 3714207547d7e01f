plugin_sources += files(
  'gstcudahistogram.c',
  'gstcudahistogramreport.c',
)
