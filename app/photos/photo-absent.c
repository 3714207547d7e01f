#include "failure.h"
#include "photos/photo.h"

#define REFUSAL "This build lacks libvips and libjpeg"

const char *
photo_describe_build (void)
{
  return "Photos and EXIF: no, built without libvips and libjpeg";
}

gboolean
photo_recognize (const char *name, GBytes *file)
{
  return FALSE;
}

gboolean
photo_can_write (const char *path)
{
  return FALSE;
}

gboolean
photo_lacks_encoder (const char *path)
{
  return FALSE;
}

const char *
photo_extensions (GBytes *file, GError **error)
{
  fail (error, REFUSAL);
  return NULL;
}

gboolean
photo_write (const FileJob *job, GBytes *file, GError **error)
{
  return fail (error, REFUSAL);
}

gboolean
photo_write_comparison (const FileJob *job, const CfPicture *picture, GError **error)
{
  return fail (error, "--before-after: " REFUSAL);
}

gboolean
photo_load_logo (const char *path, CfPicture *logo, GError **error)
{
  return fail (error, "--logo: " REFUSAL);
}
