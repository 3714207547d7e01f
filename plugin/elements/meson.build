plugin_sources += files(
  'gstcudablend.c',
  'gstcudacolor.c',
  'gstcudadehaze.c',
  'gstcudarangeimage.c',
)
subdir('geometry')
subdir('histogram')
