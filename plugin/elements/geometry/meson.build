plugin_sources += files(
  'gstcfgeometry.c',
  'gstcfnumbers.c',
  'gstcfshapecaps.c',
  'gstcudarotate.c',
  'gstcudarotatetags.c',
  'gstcudawarp.c',
)
