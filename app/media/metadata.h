/* A photo's EXIF, XMP, IPTC and colour profile, through Exiv2. Each photo is a file's bytes. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

extern const gboolean metadata_is_built;

GstVideoOrientationMethod metadata_orientation (const guint8 *photo, gsize size);

/* Fails for a TIFF that FFmpeg would misread, often with no error. dpi is 0 if it is unknown. */
gboolean metadata_check_tiff (const guint8 *photo, gsize size, int *dpi, GError **error);

typedef struct {
  int width, height;
  int dpi;             /* of a TIFF, or 0 */
  gboolean is_upright; /* and so has lost the original's orientation */
} PhotoLayout;

/* Returns the result with the original's metadata. */
GBytes *metadata_copy (GBytes *original, GBytes *result, const PhotoLayout *layout, GError **error);

G_END_DECLS
