#include "photos/names.h"

#include <libavutil/avstring.h>

#include "failure.h"
#include "photos/photo.h"
#include "video/container.h"

#define COMMON_EXTENSIONS JPEG_EXTENSIONS ",png,webp,bmp,ppm,pgm," TIFF_EXTENSIONS
#define HEIF_EXTENSIONS HEIC_EXTENSIONS ",avif"
#define RAW_EXTENSIONS "dng,cr2,cr3,nef,nrw,arw,orf,raf,rw2,pef,srw,gpr"
#define OTHER_EXTENSIONS "jxl,jp2,exr,tga"

gboolean
name_has_extension (const char *path, const char *extensions)
{
  const char *extension = path_extension (path);

  return *extension && av_match_name (extension + 1, extensions);
}

gboolean
name_is_of_photo (const char *path)
{
  return name_has_extension (
      path, COMMON_EXTENSIONS "," HEIF_EXTENSIONS "," RAW_EXTENSIONS "," OTHER_EXTENSIONS);
}

gboolean
name_check_readable (const char *path, GError **error)
{
  if (name_has_extension (path, RAW_EXTENSIONS))
    return fail (error, RAW_REFUSAL);
  if (name_has_extension (path, OTHER_EXTENSIONS))
    return fail (error, "That kind of photo is not supported: save it as PNG or TIFF");
  return !name_is_of_photo (path) || photo_can_write (path) ||
      fail (error, "This build lacks %s",
          name_has_extension (path, HEIF_EXTENSIONS) ? "libheif" : "libvips and libjpeg");
}
