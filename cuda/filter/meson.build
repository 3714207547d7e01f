engine_sources += files(
  'class.c',
  'conversion.c',
  'denoise-stream.c',
  'device-settings.c',
  'settings.c',
  'work.c',
  'workspace.c',
)
