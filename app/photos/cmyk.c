#include "photos/cmyk.h"

#define FULL ((guint32) G_MAXUINT16)
#define BYTE_TO_FULL (G_MAXUINT16 / G_MAXUINT8)

static inline guint32
get_ink (const VipsImage *inks, gsize index)
{
  return inks->BandFmt == VIPS_FORMAT_UCHAR ? inks->data[index] * BYTE_TO_FULL
                                            : ((const guint16 *) inks->data)[index];
}

static inline void
set_ink (VipsImage *inks, gsize index, guint32 ink)
{
  if (inks->BandFmt == VIPS_FORMAT_UCHAR)
    inks->data[index] = (ink + BYTE_TO_FULL / 2) / BYTE_TO_FULL;
  else
    ((guint16 *) inks->data)[index] = ink;
}

static inline void
light_of (const VipsImage *inks, gsize index, guint16 *light)
{
  light[3] = FULL - get_ink (inks, index + 3);
  for (int c = 0; c < 3; c++)
    light[c] = ((FULL - get_ink (inks, index + c)) * light[3] + FULL / 2) / FULL;
}

void
cmyk_to_rgb (const VipsImage *inks, VipsImage *rgba)
{
  for (gsize index = 0; index < 4 * VIPS_IMAGE_N_PELS (inks); index += 4)
    light_of (inks, index, (guint16 *) rgba->data + index);
}

void
cmyk_from_rgb (const CfPicture *rgba, VipsImage *inks, gboolean has_inks)
{
  gsize index = 0;

  for (int y = 0; y < rgba->height; y++) {
    const guint16 *light = (const guint16 *) ((const guint8 *) rgba->data[0] + y * rgba->stride[0]);

    for (int x = 0; x < rgba->width; x++, light += 4, index += 4) {
      guint16 old[4];

      if (has_inks && (light_of (inks, index, old), memcmp (old, light, sizeof old) == 0))
        continue;

      /* Black is taken away where the pixel has become lighter than it allows. */
      guint32 left = MAX (MAX (light[0], light[1]), MAX (light[2], light[3]));

      for (int c = 0; c < 3; c++)
        set_ink (inks, index + c, left > 0 ? FULL - (light[c] * FULL + left / 2) / left : 0);
      set_ink (inks, index + 3, FULL - left);
    }
  }
}
