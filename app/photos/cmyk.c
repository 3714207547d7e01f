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

/* Without a profile, red is (1 - cyan) (1 - black), and so on. What the black alone leaves goes
 * along as alpha, so that the result has the input's separation. */
static inline void
light_of (const VipsImage *inks, gsize index, guint16 *light)
{
  light[3] = FULL - get_ink (inks, index + 3);
  for (int c = 0; c < 3; c++)
    light[c] = ((FULL - get_ink (inks, index + c)) * light[3] + FULL / 2) / FULL;
}

static void
separate_row (const guint16 *light, VipsImage *inks, int y, gboolean has_inks)
{
  gsize index = 4 * (gsize) y * inks->Xsize;

  for (int x = 0; x < inks->Xsize; x++, light += 4, index += 4) {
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

static gboolean
attach_profile (VipsImage **image, VipsInterpretation colors, const Photo *photo)
{
  Span profile = span_of (photo->metadata.icc);
  VipsImage *next;

  if (!APPLY (image, vips_copy, "interpretation", colors, NULL))
    return FALSE;
  vips_image_set_blob_copy (*image, VIPS_META_ICC_NAME, profile.data, profile.size);
  return TRUE;
}

/* From 16-bit RGB to 16-bit CMYK. */
static gboolean
separate_by_profile (VipsImage **image, const Photo *photo)
{
  VipsImage *next;

  return attach_profile (image, VIPS_INTERPRETATION_RGB16, photo) &&
      APPLY (image, vips_icc_export, "depth", 16, NULL);
}

/* 16-bit RGB, or NULL unless the photo has a profile that works both ways. */
static VipsImage *
light_by_profile (const Photo *photo)
{
  g_autoptr (Image) light = g_object_ref (photo->image);
  g_autoptr (Image) inks = NULL;
  VipsImage *next;

  if (photo_profile_suits (photo) && attach_profile (&light, VIPS_INTERPRETATION_CMYK, photo) &&
      APPLY (&light, vips_icc_transform, "srgb", "embedded", TRUE, "depth", 16, NULL) &&
      image_replace (&inks, g_object_ref (light)) && separate_by_profile (&inks, photo))
    return g_steal_pointer (&light);
  return NULL;
}

VipsImage *
cmyk_to_rgb (Photo *photo, GError **error)
{
  if (!image_decode (&photo->image, error))
    return NULL;

  g_autoptr (Image) light = light_by_profile (photo);
  VipsImage *next;

  if (light) {
    return image_check_conversion (APPLY (&light, vips_bandjoin_const1, FULL, NULL), error) &&
            image_decode (&light, error)
        ? g_steal_pointer (&light)
        : NULL;
  }
  light = image_new (photo->width, photo->height, 4, TRUE, error);
  for (gsize index = 0; light && index < 4 * VIPS_IMAGE_N_PELS (light); index += 4)
    light_of (photo->image, index, (guint16 *) light->data + index);
  return g_steal_pointer (&light);
}

/* The way to RGB and back changes inks by itself. So only the difference is added to the old ones.
 */
static gboolean
change_inks_by_profile (Photo *photo, VipsImage **old, VipsImage *rgba, gboolean has_moved)
{
  g_autoptr (Image) inks = g_object_ref (rgba);
  int most = image_full_scale (photo->image);
  VipsImage *next;

  if (!APPLY (&inks, vips_extract_band, 0, "n", 3, NULL) || !separate_by_profile (&inks, photo))
    return FALSE;
  if (!has_moved &&
      !(separate_by_profile (old, photo) &&
          image_rescale (&photo->image, (double) FULL / most, FULL) &&
          vips_subtract (inks, *old, &next, NULL) == 0 && image_replace (&inks, next) &&
          vips_add (inks, photo->image, &next, NULL) == 0 && image_replace (&inks, next)))
    return FALSE;
  return image_rescale (&inks, (double) most / FULL, most) &&
      image_replace (&photo->image, g_object_ref (inks));
}

gboolean
cmyk_from_rgb (Photo *photo, VipsImage *rgba, gboolean has_moved, GError **error)
{
  g_autoptr (Image) old = light_by_profile (photo);

  if (old)
    return image_check_conversion (change_inks_by_profile (photo, &old, rgba, has_moved), error);
  if (has_moved && !image_allocate (photo, error))
    return FALSE;

  g_autoptr (GObject) region = G_OBJECT (vips_region_new (rgba));

  for (int y = 0; y < photo->height; y++) {
    if (vips_region_prepare (VIPS_REGION (region), &(VipsRect){ 0, y, photo->width, 1 }) != 0)
      return image_check_conversion (FALSE, error);
    separate_row ((const guint16 *) VIPS_REGION_ADDR (VIPS_REGION (region), 0, y), photo->image, y,
        !has_moved);
  }
  return TRUE;
}
