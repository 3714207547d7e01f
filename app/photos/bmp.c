/* BMP. libvips has only ImageMagick for it, which is slow and takes several copies of a photo. So
 * that reads the rare forms, and the plain rows of the usual one are copied here. */

#include <math.h>

#include "failure.h"
#include "photos/image.h"

/* Places in the file. */
enum {
  FILE_SIZE_AT = 2,
  PIXELS_AT = 10,
  HEADER_SIZE_AT = 14,
  WIDTH_AT = 18,
  HEIGHT_AT = 22,
  PLANES_AT = 26,
  BITS_AT = 28,
  COMPRESSION_AT = 30,
  DENSITY_AT = 38,
  MASKS_AT = 54,
};

enum {
  OLDEST_HEADER_SIZE = 12,
  USUAL_HEADER_SIZE = 40,
  ALPHA_HEADER_SIZE = 108,
  PROFILE_HEADER_SIZE = 124,
};

#define BITFIELDS 3
#define GRAY_LEVELS 256

static gint32
field (const Photo *photo, int place)
{
  return span_number (photo->file, place, 4, FALSE);
}

static gsize
row_size (const Photo *photo)
{
  return VIPS_ROUND_UP (
      (gsize) photo->width * (photo_color_channels (photo) + photo->has_alpha), 4);
}

static void
swap_red_and_blue (guint8 *row, int width, int channels)
{
  for (int x = 0; channels >= 3 && x < width; x++, row += channels)
    VIPS_SWAP (guint8, row[0], row[2]);
}

static gboolean
read_header (Photo *photo, GError **error)
{
  Metadata *metadata = &photo->metadata;
  int header_size = field (photo, HEADER_SIZE_AT);
  Span profile;

  if (header_size >= USUAL_HEADER_SIZE && field (photo, DENSITY_AT) > 0 &&
      field (photo, DENSITY_AT + 4) > 0) {
    metadata->density[0] = field (photo, DENSITY_AT);
    metadata->density[1] = field (photo, DENSITY_AT + 4);
    metadata->unit_inches = INCHES_PER_METER;
  }
  /* 24 bits, and no compression. */
  if (header_size == USUAL_HEADER_SIZE && span_number (photo->file, BITS_AT, 6, FALSE) == 24 &&
      field (photo, WIDTH_AT) > 0 && field (photo, HEIGHT_AT) > 0) {
    photo->width = field (photo, WIDTH_AT);
    photo->height = field (photo, HEIGHT_AT);
    return TRUE;
  }
  if (!image_load (photo, "magickload_buffer", error))
    return FALSE;
  if (vips_image_get_typeof (photo->image, VIPS_META_ICC_NAME) &&
      vips_image_get_blob (
          photo->image, VIPS_META_ICC_NAME, (const void **) &profile.data, &profile.size) == 0)
    metadata_set_part (metadata, &metadata->icc, profile);
  return TRUE;
}

static gboolean
read_pixels (Photo *photo, GError **error)
{
  Span rows = span_from (photo->file, field (photo, PIXELS_AT));

  if (photo->image)
    return TRUE;
  if (rows.size < row_size (photo) * photo->height)
    return fail (error, CANNOT_DECODE);
  if (!image_allocate (photo, error))
    return FALSE;
  for (int y = 0; y < photo->height; y++) {
    guint8 *row = VIPS_IMAGE_ADDR (photo->image, 0, photo->height - 1 - y);

    memcpy (row, rows.data + y * row_size (photo), VIPS_IMAGE_SIZEOF_LINE (photo->image));
    swap_red_and_blue (row, photo->width, 3);
  }
  return TRUE;
}

static GBytes *
write_file (const Photo *photo, int quality, GError **error)
{
  const Metadata *metadata = &photo->metadata;
  int channels = photo->image->Bands;
  int header_size = photo->has_alpha ? ALPHA_HEADER_SIZE : USUAL_HEADER_SIZE;
  gsize palette_at = HEADER_SIZE_AT + header_size, levels = channels == 1 ? GRAY_LEVELS : 0;
  gsize start = palette_at + 4 * levels, stride = row_size (photo);
  gsize size = start + stride * photo->height;
  g_autofree guint8 *file = g_malloc0 (size);
  double factor = metadata->unit_inches > 0 ? INCHES_PER_METER / metadata->unit_inches : 0;
  const guint32 fields[][2] = { { 0, 'B' | 'M' << 8 }, { FILE_SIZE_AT, size }, { PIXELS_AT, start },
    { HEADER_SIZE_AT, header_size }, { WIDTH_AT, photo->width }, { HEIGHT_AT, photo->height },
    { PLANES_AT, 1 }, { BITS_AT, 8 * channels }, { COMPRESSION_AT, photo->has_alpha * BITFIELDS },
    { DENSITY_AT, llround (metadata->density[0] * factor) },
    { DENSITY_AT + 4, llround (metadata->density[1] * factor) } };
  /* Of red, green, blue and alpha, and then "sRGB". */
  const guint32 masks[] = { 0xff0000, 0xff00, 0xff, 0xff000000, 0x73524742 };

  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++)
    store_number (file + fields[i][0], fields[i][1], 4, FALSE);
  for (gsize i = 0; photo->has_alpha && i < G_N_ELEMENTS (masks); i++)
    store_number (file + MASKS_AT + 4 * i, masks[i], 4, FALSE);
  for (gsize level = 0; level < levels; level++)
    memset (file + palette_at + 4 * level, level, 3);
  if (!image_copy_rows (photo, 0, photo->height, file + size - stride, -(gssize) stride, error))
    return NULL;
  for (int y = 0; y < photo->height; y++)
    swap_red_and_blue (file + start + y * stride, photo->width, channels);
  return g_bytes_new_take (g_steal_pointer (&file), size);
}

static gboolean
matches (Span file)
{
  guint64 size = span_number (file, HEADER_SIZE_AT, 4, FALSE);

  return span_starts_with (file, SPAN ("BM")) && size >= OLDEST_HEADER_SIZE &&
      size <= PROFILE_HEADER_SIZE;
}

const PhotoKind bmp_kind = { "bmp", matches, read_header, read_pixels, write_file,
  COLORS_GRAY | COLORS_RGB, 8, .holds_alpha = TRUE, .has_only_rgb_with_alpha = TRUE };
