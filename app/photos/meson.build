photo_deps = [
  dependency('vips', version: '>= 8.12', include_type: 'system', required: get_option('photos')),
  dependency('libjpeg', required: get_option('photos')),
  dependency('zlib', required: get_option('photos')),
]
heif_dep = dependency('libheif', version: '>= 1.12', include_type: 'system', required: false)

have_photos = true
foreach library : photo_deps
  have_photos = have_photos and library.found()
endforeach

app_sources += files('names.c')
if not have_photos
  app_sources += files('photo-absent.c')
  summary('gst-dehaze\'s photos', 'no: they need libvips and libjpeg')
  subdir_done()
endif

app_deps += photo_deps
app_sources += files('bmp.c', 'cmyk.c', 'codec.c', 'convert.c', 'ifd.c', 'image.c', 'jpeg-segments.c', 'jpeg.c',
  'metadata.c', 'netpbm.c', 'photo.c', 'png.c', 'tiff.c', 'webp.c')
if heif_dep.found()
  app_deps += heif_dep
  app_args += '-DHAVE_HEIF'
  app_sources += files('heif.c')
endif
summary('gst-dehaze\'s photos', heif_dep.found() ? 'yes' : 'yes, but HEIC and AVIF need libheif')
