plugin_sources += files(
  'gstcfdemand.c',
  'gstcfpairing.c',
  'gstcfsideinput.c',
  'gstcfsideinputpad.c',
  'gstcfsideinputseek.c',
  'gstcftimeline.c',
)
