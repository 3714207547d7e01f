plugin_sources += files(
  'gstcudablend.c',
  'gstcudacolor.c',
  'gstcudadehaze.c',
  'gstcudadenoise.c',
  'gstcudarangeimage.c',
)
subdir('geometry')
subdir('histogram')
