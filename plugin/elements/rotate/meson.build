plugin_sources += files(
  'gstcudarotate.c',
  'gstcudarotatecaps.c',
  'gstcudarotatetags.c',
)
