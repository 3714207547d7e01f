#include "console.h"
#include "failure.h"
#include "media/metadata.h"

const gboolean metadata_is_built = FALSE;

GstVideoOrientationMethod
metadata_orientation (const guint8 *photo, gsize size)
{
  return GST_VIDEO_ORIENTATION_IDENTITY;
}

gboolean
metadata_check_tiff (const guint8 *photo, gsize size, int *dpi, GError **error)
{
  return fail (error, "TIFF needs Exiv2, which this build lacks");
}

GBytes *
metadata_copy (GBytes *original, GBytes *result, const PhotoLayout *layout, GError **error)
{
  static gint said;

  if (g_atomic_int_compare_and_exchange (&said, FALSE, TRUE))
    console_warn ("This build lacks Exiv2, so photos lose their EXIF, with date and position");
  return g_bytes_ref (result);
}
