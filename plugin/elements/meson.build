plugin_sources += files(
  'gstcfnumbers.c',
  'gstcudablend.c',
  'gstcudacolor.c',
  'gstcudadehaze.c',
  'gstcudarangeimage.c',
)
subdir('geometry')
subdir('histogram')
