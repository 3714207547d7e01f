#include "photos/image.h"

#include <math.h>

#include "failure.h"
#include "photos/cmyk.h"

#define SRGB_GAMMA (1 / 2.2)

gboolean
image_replace (VipsImage **image, VipsImage *next)
{
  g_clear_object (image);
  *image = next;
  return next != NULL;
}

gboolean
image_check_conversion (gboolean has_worked, GError **error)
{
  return image_check (!has_worked, CANNOT_CONVERT, error);
}

static void
ignore_warning (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
}

void
image_library_start (void)
{
  static gsize started;

  if (!g_once_init_enter (&started))
    return;
  /* They are about metadata, which is not read through libvips. */
  g_log_set_handler ("VIPS", G_LOG_LEVEL_WARNING, ignore_warning, NULL);
  if (VIPS_INIT ("gst-dehaze") != 0)
    vips_error_exit (NULL);
  /* No photo is used twice, and photos already run side by side. */
  vips_cache_set_max (0);
  vips_concurrency_set (1);
  g_once_init_leave (&started, TRUE);
}

gboolean
image_check (int result, const char *what, GError **error)
{
  if (result == 0)
    return TRUE;

  /* All threads share these lines, and the last is the likeliest to be this one's. */
  g_autofree char *causes = g_strchomp (vips_error_buffer_copy ());
  const char *last = strrchr (causes, '\n');

  return fail (error, "%s%s%s", what, *causes ? ": " : "", last ? last + 1 : causes);
}

int
image_full_scale (const VipsImage *image)
{
  return image->BandFmt == VIPS_FORMAT_UCHAR ? G_MAXUINT8 : G_MAXUINT16;
}

/* Savers and color conversions go by this. */
static gboolean
interpret (Photo *photo)
{
  gboolean is_deep = photo->image->BandFmt == VIPS_FORMAT_USHORT;
  VipsInterpretation gray = is_deep ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_B_W;
  VipsInterpretation rgb = is_deep ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB;
  VipsImage *next;

  return APPLY (&photo->image, vips_copy, "interpretation",
      photo->colors == COLORS_CMYK       ? VIPS_INTERPRETATION_CMYK
          : photo->colors == COLORS_GRAY ? gray
                                         : rgb,
      NULL);
}

gboolean
image_rescale (VipsImage **image, double factor, int most)
{
  VipsImage *next;

  return APPLY (image, vips_linear1, factor, 0.5, NULL) &&
      APPLY (image, vips_cast, most > G_MAXUINT8 ? VIPS_FORMAT_USHORT : VIPS_FORMAT_UCHAR, NULL);
}

/* Between gray and RGB, either way. Alpha stays. */
static gboolean
change_colors (VipsImage **image)
{
  static const double luma[] = { 0.2126, 0.7152, 0.0722 };
  int from = (*image)->Bands, to = from > 2 ? from - 2 : from + 2, most = image_full_scale (*image);
  g_autoptr (Image) matrix = vips_image_new_matrix (from, to);
  VipsImage *next;

  for (int y = 0; y < to; y++) {
    for (int x = 0; x < from; x++) {
      gboolean from_alpha = x == (from > 2 ? 3 : 1), to_alpha = y == (to > 2 ? 3 : 1);

      *VIPS_MATRIX (matrix, x, y) = from_alpha || to_alpha ? from_alpha && to_alpha
          : from > 2                                       ? luma[x]
                                                           : 1;
    }
  }
  return APPLY (image, vips_recomb, matrix, NULL) && image_rescale (image, 1, most);
}

gboolean
image_load (Photo *photo, const char *loader, GError **error)
{
  image_library_start ();
  if (!vips_type_find ("VipsOperation", loader))
    return fail (error, "This form of file needs a libvips with %s", loader);

  g_autoptr (Area) blob = VIPS_AREA (vips_blob_new (NULL, photo->file.data, photo->file.size));
  g_autoptr (GObject) source = G_OBJECT (vips_source_new_from_blob ((VipsBlob *) blob));
  gpointer input = g_str_has_suffix (loader, "_source") ? (gpointer) source : blob;

  if (!image_check (vips_call (loader, input, &photo->image, "access", VIPS_ACCESS_SEQUENTIAL,
                        "memory", TRUE, "fail_on", VIPS_FAIL_ON_ERROR, NULL),
          CANNOT_DECODE, error))
    return FALSE;

  const VipsImage *image = photo->image;

  photo->width = image->Xsize;
  photo->height = image->Ysize;
  photo->depth = image->BandFmt == VIPS_FORMAT_UCHAR ? 8 : 16;
  photo->colors = image->Type == VIPS_INTERPRETATION_CMYK ? COLORS_CMYK
      : image->Bands < 3                                  ? COLORS_GRAY
                                                          : COLORS_RGB;
  photo->has_alpha = image->Bands > photo_color_channels (photo);
  return (image->Bands <= 4 && image->Bands >= photo_color_channels (photo)) ||
      fail (error, "It has %d channels: save it with four at most", image->Bands);
}

GBytes *
image_saved (int result, void *const *buffer, const size_t *size, GError **error)
{
  return image_check (result, CANNOT_ENCODE, error) ? g_bytes_new_take (*buffer, *size) : NULL;
}

VipsImage *
image_new (int width, int height, int bands, gboolean is_deep, GError **error)
{
  image_library_start ();

  g_autoptr (Image) image = vips_image_new_memory ();

  vips_image_init_fields (image, width, height, bands,
      is_deep ? VIPS_FORMAT_USHORT : VIPS_FORMAT_UCHAR, VIPS_CODING_NONE,
      VIPS_INTERPRETATION_MULTIBAND, 1, 1);
  return image_check (vips_image_write_prepare (image), CANNOT_CONVERT, error)
      ? g_steal_pointer (&image)
      : NULL;
}

guint8 *
image_allocate (Photo *photo, GError **error)
{
  return image_replace (&photo->image,
             image_new (photo->width, photo->height,
                 photo_color_channels (photo) + photo->has_alpha, photo->depth > 8, error))
      ? photo->image->data
      : NULL;
}

gboolean
image_copy_rows (
    const Photo *photo, int first, int count, guint8 *to, gssize stride, GError **error)
{
  g_autoptr (Image) image = g_object_ref (photo->image);
  int most = (1 << photo->depth) - 1;

  if (most != image_full_scale (image) &&
      !image_rescale (&image, (double) most / image_full_scale (image), most))
    return image_check_conversion (FALSE, error);

  g_autoptr (GObject) region = G_OBJECT (vips_region_new (image));

  for (int y = first; y < first + count; y++, to += stride) {
    if (vips_region_prepare (VIPS_REGION (region), &(VipsRect){ 0, y, image->Xsize, 1 }) != 0)
      return image_check_conversion (FALSE, error);
    memcpy (to, VIPS_REGION_ADDR (VIPS_REGION (region), 0, y), VIPS_IMAGE_SIZEOF_LINE (image));
  }
  return TRUE;
}

gboolean
image_stretch (Photo *photo, int most, GError **error)
{
  int full = most > G_MAXUINT8 ? G_MAXUINT16 : G_MAXUINT8;

  return (most == full && photo->image->BandFmt <= VIPS_FORMAT_USHORT) ||
      image_check_conversion (image_rescale (&photo->image, (double) full / most, full), error);
}

static Colors
fitting_colors (const Photo *photo, const PhotoKind *kind)
{
  if (photo->has_alpha && kind->has_only_rgb_with_alpha)
    return COLORS_RGB;
  return kind->colors & photo->colors ? photo->colors
      : kind->colors & COLORS_RGB     ? COLORS_RGB
                                      : COLORS_GRAY;
}

/* It leaves the photo as it is if the profile cannot be used. */
static void
apply_profile (Photo *photo)
{
  Span profile = span_of (photo->metadata.icc);
  VipsImage *next;

  if (!photo_profile_suits (photo) || !interpret (photo))
    return;
  vips_image_set_blob_copy (photo->image, VIPS_META_ICC_NAME, profile.data, profile.size);
  if (APPLY (&photo->image, vips_icc_transform, "srgb", "embedded", TRUE, "depth",
          photo->depth > 8 ? 16 : 8, NULL))
    photo->colors = COLORS_RGB;
  else
    vips_error_clear ();
}

static gboolean
apply_gamma (Photo *photo)
{
  int bands = photo->image->Bands, most = image_full_scale (photo->image);
  double exponents[4] = { 1, 1, 1, 1 };
  VipsImage *next;

  for (int band = 0; band < photo_color_channels (photo); band++)
    exponents[band] = SRGB_GAMMA / photo->metadata.gamma;
  return APPLY (&photo->image, vips_linear1, 1.0 / most, 0, NULL) &&
      APPLY (&photo->image, vips_pow_const, exponents, bands, NULL) &&
      image_rescale (&photo->image, most, most);
}

gboolean
image_decode (VipsImage **image, GError **error)
{
  return image_check (
      !image_replace (image, vips_image_copy_memory (*image)), CANNOT_DECODE, error);
}

gboolean
image_drop_unused_alpha (Photo *photo, GError **error)
{
  VipsImage *next;

  if (!image_decode (&photo->image, error))
    return FALSE;
  for (guint64 i = 0; i < VIPS_IMAGE_N_PELS (photo->image); i++) {
    if (photo->image->data[4 * i + 3] != G_MAXUINT8)
      return TRUE;
  }
  photo->has_alpha = FALSE;
  return image_check_conversion (APPLY (&photo->image, vips_extract_band, 0, "n", 3, NULL), error);
}

/* For want of a profile. */
static gboolean
give_up_inks (Photo *photo, GError **error)
{
  VipsImage *next;

  photo->colors = COLORS_RGB;
  return image_replace (&photo->image, cmyk_to_rgb (photo, error)) &&
      image_check_conversion (APPLY (&photo->image, vips_extract_band, 0, "n", 3, NULL), error);
}

gboolean
image_fit_colors (Photo *photo, const PhotoKind *kind, GError **error)
{
  Metadata *metadata = &photo->metadata;

  if (metadata->icc && (!kind->holds_profile || fitting_colors (photo, kind) != photo->colors)) {
    apply_profile (photo);
    g_clear_pointer (&metadata->icc, g_bytes_unref);
    metadata->primaries = metadata->transfer = 0;
  } else if (kind != photo->kind && !metadata->icc && !metadata->transfer && metadata->gamma > 0 &&
      fabs (metadata->gamma / SRGB_GAMMA - 1) > 0.02) {
    return image_check_conversion (apply_gamma (photo), error);
  }
  return photo->colors != COLORS_CMYK || kind->colors & COLORS_CMYK || give_up_inks (photo, error);
}

gboolean
image_fit_channels (Photo *photo, const PhotoKind *kind, GError **error)
{
  int most = image_full_scale (photo->image);
  g_autoptr (Area) white = VIPS_AREA (vips_array_double_newv (1, (double) most));
  gboolean flattens = photo->has_alpha && !kind->holds_alpha;
  gboolean changes_colors = fitting_colors (photo, kind) != photo->colors;
  VipsImage *next;

  photo->has_alpha &= kind->holds_alpha;
  photo->colors = fitting_colors (photo, kind);
  photo->depth = photo->depth <= kind->most_depth ? photo->depth : kind->most_depth;
  return image_check_conversion ((!flattens ||
                                     APPLY (&photo->image, vips_flatten, "background", white,
                                         "max_alpha", (double) most, NULL)) &&
          (!changes_colors || change_colors (&photo->image)) &&
          (photo->depth > 8 || most == G_MAXUINT8 ||
              image_rescale (&photo->image, (double) G_MAXUINT8 / most, G_MAXUINT8)) &&
          interpret (photo),
      error);
}

VipsImage *
image_to_picture (Photo *photo, CfPicture *picture, GError **error)
{
  g_autoptr (Image) image = NULL;
  VipsImage *next;

  if (photo->colors == COLORS_CMYK) {
    /* The inks stay, for the way back. */
    if (!(image = cmyk_to_rgb (photo, error)))
      return NULL;
  } else {
    image = g_steal_pointer (&photo->image);
    /* The library has neither gray with alpha, nor 16-bit RGB without. */
    if (!image_check_conversion ((image->Bands != 2 || change_colors (&image)) &&
                (image->Bands != 3 || image->BandFmt == VIPS_FORMAT_UCHAR ||
                    APPLY (&image, vips_bandjoin_const1, G_MAXUINT16, NULL)),
            error) ||
        !image_decode (&image, error))
      return NULL;
  }

  gboolean is_deep = image->BandFmt == VIPS_FORMAT_USHORT;

  *picture = (CfPicture){ image->Bands == 1 ? (is_deep ? CF_FORMAT_GRAY16_LE : CF_FORMAT_GRAY8)
        : image->Bands == 3                 ? CF_FORMAT_RGB
                                            : (is_deep ? CF_FORMAT_RGBA64_LE : CF_FORMAT_RGBA),
    image->Xsize, image->Ysize, { image->data }, { VIPS_IMAGE_SIZEOF_LINE (image) } };
  return g_steal_pointer (&image);
}

gboolean
image_to_upright_rgba (Photo *photo, int orientation, CfPicture *rgba, GError **error)
{
  VipsImage *next;

  if (!image_decode (&photo->image, error) || !image_check_conversion (interpret (photo), error))
    return FALSE;
  vips_image_set_int (photo->image, VIPS_META_ORIENTATION, orientation);
  if (!image_check_conversion (APPLY (&photo->image, vips_autorot, NULL) &&
              (photo->has_alpha || APPLY (&photo->image, vips_bandjoin_const1, G_MAXUINT8, NULL)),
          error))
    return FALSE;
  *rgba = (CfPicture){ CF_FORMAT_RGBA, photo->image->Xsize, photo->image->Ysize,
    { vips_image_write_to_memory (photo->image, NULL) },
    { VIPS_IMAGE_SIZEOF_LINE (photo->image) } };
  return image_check_conversion (rgba->data[0] != NULL, error);
}

gboolean
image_from_picture (Photo *photo, const CfPicture *picture, gboolean has_moved, GError **error)
{
  CfPixelFormat format = picture->format;
  gboolean is_deep = format == CF_FORMAT_GRAY16_LE || format == CF_FORMAT_RGBA64_LE;
  int bands = format == CF_FORMAT_GRAY8 || format == CF_FORMAT_GRAY16_LE ? 1
      : format == CF_FORMAT_RGB                                          ? 3
                                                                         : 4;
  g_autoptr (Image) image = NULL;
  VipsImage *next;

  photo->width = picture->width;
  photo->height = picture->height;
  image_library_start ();
  /* A stride need not be a whole number of pixels, so the rows are cut out as single samples. */
  image = vips_image_new_from_memory (picture->data[0], picture->stride[0] * picture->height,
      picture->stride[0] >> is_deep, picture->height, 1,
      is_deep ? VIPS_FORMAT_USHORT : VIPS_FORMAT_UCHAR);
  if (!image_check_conversion (image &&
              APPLY (&image, vips_crop, 0, 0, bands * picture->width, picture->height, NULL) &&
              APPLY (&image, vips_bandfold, "factor", bands, NULL),
          error))
    return FALSE;
  if (photo->colors == COLORS_CMYK)
    return cmyk_from_rgb (photo, image, has_moved, error);
  return image_check_conversion (
      (bands < 4 || photo->has_alpha || APPLY (&image, vips_extract_band, 0, "n", 3, NULL)) &&
          (bands == 1 || photo->colors == COLORS_RGB || change_colors (&image)) &&
          image_replace (&photo->image, g_object_ref (image)),
      error);
}
