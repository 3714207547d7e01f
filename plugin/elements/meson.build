plugin_sources += files(
  'gstcfnumbers.c',
  'gstcudablend.c',
  'gstcudacolor.c',
  'gstcudadehaze.c',
  'gstcudadehazealarm.c',
  'gstcudarangeimage.c',
)
subdir('geometry')
subdir('histogram')
