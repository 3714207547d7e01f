/* TIFF and BigTIFF. libvips codes the pixels, and knows few of the other tags. So the result gets a
 * new directory, of libvips's tags for the storage and the input's for all else. */

#include <math.h>

#include "failure.h"
#include "photos/image.h"
#include "photos/names.h"

enum {
  TAG_SUBFILE_TYPE = 254,
  TAG_BITS_PER_SAMPLE = 258,
  TAG_COMPRESSION = 259,
  TAG_PHOTOMETRIC = 262,
  TAG_X_RESOLUTION = 282,
  TAG_Y_RESOLUTION = 283,
  TAG_PLANAR_CONFIGURATION = 284,
  TAG_RESOLUTION_UNIT = 296,
  TAG_TILE_WIDTH = 322,
  TAG_TILE_LENGTH = 323,
  TAG_SUB_IFDS = 330,
  TAG_EXTRA_SAMPLES = 338,
  TAG_SAMPLE_FORMAT = 339,
  TAG_XMP = 700,
  TAG_IPTC = 33723,
  TAG_RESOURCES = 34377,
  TAG_PROFILE = 34675,
  TAG_LAYERS = 37724,
  TAG_DNG_VERSION = 50706,
};

enum {
  SUBFILE_REDUCED = 1,
  SUBFILE_MASK = 4
};
enum {
  PHOTOMETRIC_CMYK = 5,
  PHOTOMETRIC_YCBCR
};
enum {
  UNIT_NONE = 1,
  UNIT_INCH,
  UNIT_CENTIMETER
};
enum {
  ALPHA_PREMULTIPLIED = 1
};
enum {
  SAMPLES_UNSIGNED = 1,
  SAMPLES_UNTYPED = 4
};

enum {
  COMPRESSION_NONE = 1,
  COMPRESSION_LZW = 5,
  COMPRESSION_JPEG = 7,
  COMPRESSION_PACKBITS = 32773,
  COMPRESSION_ZSTD = 50000
};

#define MOST_OVERVIEWS 64

static gboolean
describes_storage (int tag)
{
  static const int ranges[][2] = { { 254, 259 }, { 262, 266 }, { 273, 273 }, { 277, 281 },
    { 284, 284 }, { 288, 293 }, { 317, 317 }, { 320, 320 }, { 322, 328 }, { 330, 330 },
    { 332, 334 }, { 338, 341 }, { 347, 347 }, { 512, 521 }, { 529, 532 }, { 32995, 32998 } };

  for (gsize i = 0; i < G_N_ELEMENTS (ranges); i++) {
    if (tag >= ranges[i][0] && tag <= ranges[i][1])
      return TRUE;
  }
  return FALSE;
}

static void
keep_only (Ifd *ifd, gboolean storage)
{
  for (guint i = ifd->entries->len; i-- > 0;) {
    if (describes_storage (ifd_entry (ifd, i)->tag) != storage)
      ifd_remove (ifd, ifd_entry (ifd, i)->tag);
  }
}

static Span
take_value (Ifd *ifd, int tag)
{
  const IfdEntry *entry = ifd_find (ifd, tag);
  Span value = entry ? entry->value : (Span){ 0 };

  ifd_remove (ifd, tag);
  return value;
}

static gboolean
read_other_pictures (Photo *photo, const Ifd *first, GError **error)
{
  guint64 next = first->next;

  if (ifd_find (first, TAG_SUB_IFDS))
    metadata_add_unkept (&photo->metadata, "overviews");
  for (int i = 0; next && i < MOST_OVERVIEWS; i++) {
    g_autoptr (Ifd) ifd = ifd_read (photo->file, next);
    gint64 type = ifd_number (ifd, TAG_SUBFILE_TYPE);

    if (ifd->entries->len == 0)
      break;
    if (!(type & (SUBFILE_REDUCED | SUBFILE_MASK)))
      return fail (error, "It has several pages: save each as a file");
    metadata_add_unkept (&photo->metadata, type & SUBFILE_MASK ? "mask" : "overviews");
    next = ifd->next;
  }
  return TRUE;
}

static gboolean
check_samples (const Ifd *ifd, GError **error)
{
  double format = ifd_number (ifd, TAG_SAMPLE_FORMAT);

  /* The first picture of a raw file is only a preview. */
  if (ifd_find (ifd, TAG_DNG_VERSION) ||
      (ifd_number (ifd, TAG_SUBFILE_TYPE) == SUBFILE_REDUCED && ifd_find (ifd, TAG_SUB_IFDS)))
    return fail (error, RAW_REFUSAL);
  /* Only JPEG's decoder turns YCbCr into RGB. */
  if (ifd_number (ifd, TAG_PHOTOMETRIC) > (ifd_number (ifd, TAG_COMPRESSION) == COMPRESSION_JPEG
                                                  ? PHOTOMETRIC_YCBCR
                                                  : PHOTOMETRIC_CMYK))
    return fail (error, "It is in Lab, YCbCr or a sensor's colors: convert it to RGB");
  if ((format > SAMPLES_UNSIGNED && format != SAMPLES_UNTYPED) ||
      ifd_number (ifd, TAG_BITS_PER_SAMPLE) > 16)
    return fail (error, "Its samples are signed, floating or too deep: save it with 16 bits");
  return TRUE;
}

static void
read_metadata (Metadata *metadata, Ifd *ifd)
{
  double unit = ifd_number (ifd, TAG_RESOLUTION_UNIT);

  if (ifd_number (ifd, TAG_X_RESOLUTION) > 0 && ifd_number (ifd, TAG_Y_RESOLUTION) > 0) {
    metadata->density[0] = ifd_number (ifd, TAG_X_RESOLUTION);
    metadata->density[1] = ifd_number (ifd, TAG_Y_RESOLUTION);
    metadata->unit_inches = unit == UNIT_CENTIMETER ? INCHES_PER_CENTIMETER : unit != UNIT_NONE;
  }
  metadata_set_part (metadata, &metadata->icc, take_value (ifd, TAG_PROFILE));
  metadata_set_part (metadata, &metadata->xmp, take_value (ifd, TAG_XMP));
  metadata_set_resources (metadata, take_value (ifd, TAG_RESOURCES));
  metadata_set_resources (metadata, take_value (ifd, TAG_IPTC));
  if (take_value (ifd, TAG_LAYERS).size > 0)
    metadata_add_unkept (metadata, "layers");
  keep_only (ifd, FALSE);
  for (guint i = ifd->entries->len; i-- > 0;) {
    const IfdEntry *entry = ifd_entry (ifd, i);

    if (!entry->child && (entry->type == IFD_OFFSET || entry->type == IFD_OFFSET8)) {
      metadata_add_unkept (metadata, "a private directory of tags");
      ifd_remove (ifd, entry->tag);
    }
  }
  metadata_set_exif_tags (metadata, ifd);
}

static VipsForeignTiffCompression
choose_compression (const Ifd *input)
{
  switch ((gint64) ifd_number (input, TAG_COMPRESSION)) {
    case COMPRESSION_NONE:
      return VIPS_FOREIGN_TIFF_COMPRESSION_NONE;
    case COMPRESSION_LZW:
      return VIPS_FOREIGN_TIFF_COMPRESSION_LZW;
    case COMPRESSION_JPEG:
      return VIPS_FOREIGN_TIFF_COMPRESSION_JPEG;
    case COMPRESSION_PACKBITS:
      return VIPS_FOREIGN_TIFF_COMPRESSION_PACKBITS;
    case COMPRESSION_ZSTD:
      return VIPS_FOREIGN_TIFF_COMPRESSION_ZSTD;
    default:
      return VIPS_FOREIGN_TIFF_COMPRESSION_DEFLATE;
  }
}

/* libvips leaves a few ways of storing pixels to ImageMagick. */
static const char *
choose_loader (const Ifd *ifd)
{
  int bits = ifd_number (ifd, TAG_BITS_PER_SAMPLE);
  gboolean has_tiled_planes =
      ifd_find (ifd, TAG_TILE_WIDTH) && ifd_number (ifd, TAG_PLANAR_CONFIGURATION) > 1;

  return has_tiled_planes || (bits & (bits - 1)) ? "magickload_buffer" : "tiffload_source";
}

static gboolean
read_header (Photo *photo, GError **error)
{
  g_autoptr (Ifd) ifd = ifd_read (photo->file, 0);

  if (!check_samples (ifd, error) || !read_other_pictures (photo, ifd, error))
    return FALSE;
  photo->is_lossy = choose_compression (ifd) == VIPS_FOREIGN_TIFF_COMPRESSION_JPEG;
  read_metadata (&photo->metadata, ifd);
  g_autoptr (Ifd) storage = ifd_read (photo->file, 0);

  if (!image_load (photo, choose_loader (storage), error))
    return FALSE;
  /* libvips gives floats where it has undone premultiplied alpha. */

  if (photo->image->BandFmt == VIPS_FORMAT_FLOAT)
    photo->depth = ifd_number (storage, TAG_BITS_PER_SAMPLE) > 8 ? 16 : 8;
  return image_stretch (photo, (1 << photo->depth) - 1, error);
}

static GBytes *
encode (const Photo *photo, const Ifd *input, int quality, GError **error)
{
  const int tile_step = 16, largest_tile = 4096;
  VipsForeignTiffCompression compression = choose_compression (input);
  int tile[2] = { fmin (ifd_number (input, TAG_TILE_WIDTH), largest_tile),
    fmin (ifd_number (input, TAG_TILE_LENGTH), largest_tile) };
  gboolean has_tiles = tile[0] > 0 && tile[1] > 0;
  void *buffer;
  size_t size;

  /* libvips would flatten it. */
  if (compression == VIPS_FOREIGN_TIFF_COMPRESSION_JPEG && photo->has_alpha)
    compression = VIPS_FOREIGN_TIFF_COMPRESSION_DEFLATE;
  for (int i = 0; i < 2; i++)
    tile[i] = has_tiles ? VIPS_ROUND_UP (tile[i], tile_step) : 8 * tile_step;
  return image_saved (
      vips_tiffsave_buffer (photo->image, &buffer, &size, "strip", TRUE, "compression", compression,
          "Q", photo_codec_quality (quality), "tile", has_tiles, "tile_width", tile[0],
          "tile_height", tile[1], "bigtiff", input && ifd_file_is_big (photo->file), NULL),
      &buffer, &size, error);
}

/* @room holds the values. */
static void
add_density (Ifd *ifd, const Metadata *metadata, guint8 room[18])
{
  const int divisor = 1000;
  double factor = metadata->unit_inches > 0 ? 1 / metadata->unit_inches : 1;

  if (metadata->density[0] == 0 || ifd_find (ifd, TAG_X_RESOLUTION))
    return;
  for (gsize i = 0; i < 2; i++) {
    store_number (room + 8 * i, llround (metadata->density[i] * factor * divisor), 4, FALSE);
    store_number (room + 8 * i + 4, divisor, 4, FALSE);
    ifd_add (ifd, (IfdEntry){ TAG_X_RESOLUTION + i, IFD_RATIONAL, { room + 8 * i, 8 } });
  }
  store_number (room + 16, metadata->unit_inches > 0 ? UNIT_INCH : UNIT_NONE, 2, FALSE);
  ifd_add (ifd, (IfdEntry){ TAG_RESOLUTION_UNIT, IFD_SHORT, { room + 16, 2 } });
}

static GBytes *
write_file (const Photo *photo, int quality, GError **error)
{
  const Metadata *metadata = &photo->metadata;
  g_autoptr (Ifd) input = photo->kind == &tiff_kind ? ifd_read (photo->file, 0) : NULL;
  g_autoptr (GBytes) bare = encode (photo, input, quality, error);

  if (!bare)
    return NULL;

  g_autoptr (Ifd) storage = ifd_read (span_of (bare), 0);
  g_autoptr (Ifd) ifd = ifd_read (span_of (metadata->exif), 0);
  const IfdEntry *extra = ifd_find (input, TAG_EXTRA_SAMPLES);
  GByteArray *file = g_byte_array_new ();
  guint8 density[18];

  keep_only (storage, TRUE);
  keep_only (ifd, FALSE);
  metadata_prepare_to_move (ifd);
  /* A fourth channel may be infrared, and must not become alpha. */
  if (extra && photo->has_alpha && ifd_number (input, TAG_EXTRA_SAMPLES) != ALPHA_PREMULTIPLIED)
    ifd_add (ifd, *extra);
  for (guint i = 0; i < storage->entries->len; i++)
    ifd_add (ifd, *ifd_entry (storage, i));
  add_density (ifd, metadata, density);
  ifd_add (ifd, (IfdEntry){ TAG_PROFILE, IFD_UNDEFINED, span_of (metadata->icc) });
  ifd_add (ifd, (IfdEntry){ TAG_XMP, IFD_BYTE, span_of (metadata->xmp) });
  ifd_add (ifd, (IfdEntry){ TAG_IPTC, IFD_UNDEFINED, metadata_iptc (metadata) });
  ifd_add (ifd, (IfdEntry){ TAG_RESOURCES, IFD_BYTE, span_of (metadata->resources) });

  append_span (file, span_of (bare));
  ifd_write (ifd, file);
  return g_byte_array_free_to_bytes (file);
}

static gboolean
matches (Span file)
{
  return span_starts_with (file, SPAN ("II*\0")) || span_starts_with (file, SPAN ("MM\0*")) ||
      ifd_file_is_big (file);
}

const PhotoKind tiff_kind = { TIFF_EXTENSIONS, matches, read_header, NULL, write_file,
  COLORS_GRAY | COLORS_RGB | COLORS_CMYK, 16, .holds_alpha = TRUE, .holds_profile = TRUE };
