plugin_sources += files(
  'gstcfsideinput.c',
  'gstcfsideinputlinks.c',
  'gstcfsideinputpad.c',
  'gstcfsideinputqueue.c',
)
