plugin_sources += files(
  'gstcfgeometry.c',
  'gstcfshapecaps.c',
  'gstcudarotate.c',
  'gstcudarotatetags.c',
  'gstcudawarp.c',
)
