plugin_sources += files(
  'gstcfpairing.c',
  'gstcfsideinput.c',
  'gstcfsideinputpad.c',
  'gstcfsideinputseek.c',
  'gstcftimeline.c',
)
