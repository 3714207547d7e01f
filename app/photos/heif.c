/* HEIC and AVIF, with libheif itself: libvips drops their color's code points, and with them HDR,
 * and does not tell of gain maps. */

#include <libheif/heif.h>

#include "failure.h"
#include "photos/image.h"
#include "photos/names.h"

typedef struct heif_context HeifContext;
typedef struct heif_image_handle HeifHandle;
typedef struct heif_image HeifImage;
typedef struct heif_encoder HeifEncoder;
typedef struct heif_encoding_options HeifOptions;
typedef struct heif_color_profile_nclx HeifCodePoints;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (HeifContext, heif_context_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (HeifHandle, heif_image_handle_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (HeifImage, heif_image_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (HeifEncoder, heif_encoder_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (HeifOptions, heif_encoding_options_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (HeifCodePoints, heif_nclx_color_profile_free)

#define MOST_METADATA_ITEMS 32

static gboolean
check (struct heif_error result, const char *what, GError **error)
{
  return result.code == heif_error_Ok || fail (error, "%s: %s", what, result.message);
}

/* Newer versions load their codecs as plugins. */
static void
start_library (void)
{
#if LIBHEIF_HAVE_VERSION(1, 13, 0)
  static gsize started;

  if (g_once_init_enter (&started)) {
    heif_init (NULL);
    g_once_init_leave (&started, TRUE);
  }
#endif
}

/* The boxes, for what libheif does not tell. */

typedef struct {
  char name[5];
  Span data;
} Box;

static gboolean
next_box (Span *rest, Box *box)
{
  guint64 size = span_be (*rest, 0, 4), header = size == 1 ? 16 : 8;

  size = size == 1 ? span_be (*rest, 8, 8) : size == 0 ? rest->size : size;
  if (rest->size < header || size < header)
    return FALSE;
  *box = (Box){ .data = span_part (*rest, header, size - header) };
  memcpy (box->name, rest->data + 4, 4);
  *rest = span_from (*rest, size);
  return TRUE;
}

static Span
find_box (Span boxes, const char *name)
{
  for (Box box; next_box (&boxes, &box);) {
    if (g_str_equal (box.name, name))
      return box.data;
  }
  return (Span){ 0 };
}

static void
name_box (Metadata *metadata, const Box *box, const char *const *known)
{
  g_autofree char *label = g_strdup_printf ("%s box", box->name);

  if (g_strv_contains ((const char *[]){ "moov", "mpvd", NULL }, box->name))
    metadata_add_unkept (metadata, "motion clip");
  else if (g_strv_contains ((const char *[]){ "clli", "mdcv", NULL }, box->name))
    metadata_add_unkept (metadata, "HDR light levels");
  else if (!g_strv_contains (known, box->name))
    metadata_add_unkept (metadata, label);
}

/* As HEVC counts: 0 for gray, then 4:2:0, 4:2:2 and 4:4:4. */
static int
chroma_format (const Box *box)
{
  int av1 = span_be (box->data, 2, 1);

  if (g_str_equal (box->name, "hvcC"))
    return span_be (box->data, 16, 1) & 3;
  return !g_str_equal (box->name, "av1C") || av1 & 0x10 ? 0 : av1 & 4 ? 1 : av1 & 8 ? 2 : 3;
}

static void
read_boxes (Photo *photo)
{
  static const char *const top_boxes[] = { "ftyp", "meta", "mdat", "free", "skip", NULL };
  static const char *const known_properties[] = { "hvcC", "av1C", "ispe", "pixi", "colr", "auxC",
    "irot", "imir", "clap", "pasp", "free", NULL };
  Span rest = photo->file, meta = span_from (find_box (rest, "meta"), 4);
  Span properties = find_box (find_box (meta, "iprp"), "ipco");
  int chroma = 0;

  for (Box box; next_box (&rest, &box);)
    name_box (&photo->metadata, &box, top_boxes);
  for (Box box; next_box (&properties, &box);) {
    name_box (&photo->metadata, &box, known_properties);
    chroma = MAX (chroma, chroma_format (&box));
    photo->is_turned |= g_str_equal (box.name, "irot") || g_str_equal (box.name, "imir");
    if (g_str_equal (box.name, "pasp") && span_be (box.data, 0, 4) != span_be (box.data, 4, 4))
      metadata_add_unkept (&photo->metadata, "pixel aspect ratio");
  }
  if (span_contains (find_box (meta, "iinf"), SPAN ("tmap")))
    metadata_add_unkept (&photo->metadata, "gain map");
  photo->colors = chroma == 0 ? COLORS_GRAY : COLORS_RGB;
  photo->chroma_step[0] = chroma == 1 || chroma == 2 ? 2 : 1;
  photo->chroma_step[1] = chroma == 1 ? 2 : 1;
}

/* Reading. */

static HeifHandle *
open_picture (const Photo *photo, HeifContext *context, GError **error)
{
  HeifHandle *handle = NULL;

  if (check (heif_context_read_from_memory_without_copy (
                 context, photo->file.data, photo->file.size, NULL),
          CANNOT_DECODE, error))
    check (heif_context_get_primary_image_handle (context, &handle), CANNOT_DECODE, error);
  return handle;
}

static void
read_items (const HeifHandle *handle, Metadata *metadata)
{
  heif_item_id ids[MOST_METADATA_ITEMS];
  int count =
      heif_image_handle_get_list_of_metadata_block_IDs (handle, NULL, ids, G_N_ELEMENTS (ids));

  for (int i = 0; i < count; i++) {
    gsize size = heif_image_handle_get_metadata_size (handle, ids[i]);
    g_autofree guint8 *bytes = g_malloc0 (size + 1);
    Span data = { bytes, size };

    heif_image_handle_get_metadata (handle, ids[i], bytes);
    if (g_str_equal (heif_image_handle_get_metadata_type (handle, ids[i]), "Exif"))
      metadata_set_part (metadata, &metadata->exif, span_from (data, 4 + span_be (data, 0, 4)));
    else if (g_str_equal (heif_image_handle_get_metadata_content_type (handle, ids[i]),
                 "application/rdf+xml"))
      metadata_set_part (metadata, &metadata->xmp, data);
    else
      metadata_add_unkept (metadata, "a maker's metadata");
  }
}

static void
take_code_points (const HeifCodePoints *points, Metadata *metadata)
{
  metadata->primaries = points->color_primaries;
  metadata->transfer = points->transfer_characteristics;
}

static void
read_colors (const HeifHandle *handle, Metadata *metadata)
{
  gsize size = heif_image_handle_get_raw_color_profile_size (handle);
  g_autofree guint8 *profile = g_malloc (size);
  g_autoptr (HeifCodePoints) points = NULL;

  if (size > 0 && heif_image_handle_get_raw_color_profile (handle, profile).code == heif_error_Ok)
    metadata_set_part (metadata, &metadata->icc, (Span){ profile, size });
  if (heif_image_handle_get_nclx_color_profile (handle, &points).code == heif_error_Ok)
    take_code_points (points, metadata);
}

static void
name_other_pictures (HeifContext *context, const HeifHandle *handle, Photo *photo)
{
  const int others = LIBHEIF_AUX_IMAGE_FILTER_OMIT_ALPHA | LIBHEIF_AUX_IMAGE_FILTER_OMIT_DEPTH;
  Span meta = find_box (photo->file, "meta");
  gboolean has_gain_map = span_contains (meta, SPAN ("gainmap"));

  if (heif_image_handle_get_number_of_thumbnails (handle) > 0)
    metadata_add_unkept (&photo->metadata, "thumbnail");
  if (heif_image_handle_has_depth_image (handle))
    metadata_add_unkept (&photo->metadata, "depth map");
  if (has_gain_map)
    metadata_add_unkept (&photo->metadata, "gain map");
  if (heif_image_handle_get_number_of_auxiliary_images (handle, others) > has_gain_map)
    metadata_add_unkept (&photo->metadata, "auxiliary pictures");
  if (heif_context_get_number_of_top_level_images (context) > 1)
    metadata_add_unkept (&photo->metadata, "pictures other than the primary one");
}

static gboolean
read_header (Photo *photo, GError **error)
{
  Span brand = find_box (photo->file, "ftyp");

  if (span_starts_with (brand, SPAN ("avis")) || span_starts_with (brand, SPAN ("msf1")))
    return fail (error, "It is an animation: save it as a clip");
  start_library ();

  g_autoptr (HeifContext) context = heif_context_alloc ();
  g_autoptr (HeifHandle) handle = open_picture (photo, context, error);

  if (!handle)
    return FALSE;
  photo->width = heif_image_handle_get_width (handle);
  photo->height = heif_image_handle_get_height (handle);
  photo->depth = CLAMP (heif_image_handle_get_luma_bits_per_pixel (handle), 8, 16);
  photo->has_alpha = heif_image_handle_has_alpha_channel (handle);
  photo->is_lossy = photo->ignores_exif_orientation = TRUE;
  read_boxes (photo);
  read_items (handle, &photo->metadata);
  read_colors (handle, &photo->metadata);
  name_other_pictures (context, handle, photo);
  /* Gray with alpha goes through libheif as RGBA. */
  if (photo->has_alpha)
    photo->colors = COLORS_RGB;
  return !heif_image_handle_is_premultiplied_alpha (handle) ||
      fail (error, "Its alpha is premultiplied: save it as PNG");
}

static enum heif_chroma
memory_layout (const Photo *photo)
{
  if (photo->colors == COLORS_GRAY)
    return heif_chroma_monochrome;
  if (photo->depth > 8)
    return photo->has_alpha ? heif_chroma_interleaved_RRGGBBAA_LE
                            : heif_chroma_interleaved_RRGGBB_LE;
  return photo->has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
}

static enum heif_colorspace
memory_colors (const Photo *photo)
{
  return photo->colors == COLORS_GRAY ? heif_colorspace_monochrome : heif_colorspace_RGB;
}

static enum heif_channel
memory_channel (const Photo *photo)
{
  return photo->colors == COLORS_GRAY ? heif_channel_Y : heif_channel_interleaved;
}

static gboolean
read_pixels (Photo *photo, GError **error)
{
  g_autoptr (HeifContext) context = heif_context_alloc ();
  g_autoptr (HeifHandle) handle = open_picture (photo, context, error);
  g_autoptr (HeifImage) image = NULL;
  g_autoptr (HeifCodePoints) points = NULL;
  gboolean is_gray = photo->colors == COLORS_GRAY;
  int stride;

  /* libheif gives a grid of gray tiles as planes of RGB, and cannot convert those. */
  if (!handle ||
      !check (heif_decode_image (handle, &image,
                  is_gray ? heif_colorspace_undefined : heif_colorspace_RGB,
                  is_gray ? heif_chroma_undefined : memory_layout (photo), NULL),
          CANNOT_DECODE, error))
    return FALSE;

  enum heif_channel channel = is_gray && heif_image_has_channel (image, heif_channel_G)
      ? heif_channel_G
      : memory_channel (photo);
  const guint8 *from = heif_image_get_plane_readonly (image, channel, &stride);

  photo->width = heif_image_get_width (image, channel);
  photo->height = heif_image_get_height (image, channel);
  if (!from || heif_image_get_bits_per_pixel_range (image, channel) != photo->depth)
    return fail (error, CANNOT_DECODE);

  /* Without a box for them, only the coded picture has the code points. */
  if (!photo->metadata.transfer &&
      heif_image_get_nclx_color_profile (image, &points).code == heif_error_Ok)
    take_code_points (points, &photo->metadata);

  guint8 *to = image_allocate (photo, error);

  for (int y = 0; to && y < photo->height; y++) {
    gsize size = VIPS_IMAGE_SIZEOF_LINE (photo->image);

    memcpy (to + y * size, from + (gsize) y * stride, size);
  }
  return to && image_stretch (photo, (1 << photo->depth) - 1, error);
}

/* Writing. */

static HeifImage *
make_image (const Photo *photo, const HeifCodePoints *points, GError **error)
{
  g_autoptr (HeifImage) image = NULL;
  Span profile = span_of (photo->metadata.icc);
  int stride;

  if (!check (heif_image_create (photo->width, photo->height, memory_colors (photo),
                  memory_layout (photo), &image),
          CANNOT_ENCODE, error) ||
      !check (heif_image_add_plane (
                  image, memory_channel (photo), photo->width, photo->height, photo->depth),
          CANNOT_ENCODE, error))
    return NULL;
  heif_image_set_nclx_color_profile (image, points);
  if (profile.size > 0)
    heif_image_set_raw_color_profile (image, "prof", profile.data, profile.size);

  guint8 *rows = heif_image_get_plane (image, memory_channel (photo), &stride);

  return image_copy_rows (photo, 0, photo->height, rows, stride, error) ? g_steal_pointer (&image)
                                                                        : NULL;
}

static struct heif_error
on_written (HeifContext *context, const void *data, size_t size, void *user_data)
{
  append_span (user_data, (Span){ data, size });
  return (struct heif_error){ heif_error_Ok, heif_suberror_Unspecified, "" };
}

static void
set_up_encoder (HeifEncoder *encoder, const Photo *photo, gboolean is_av1, int quality)
{
  /* An encoder ignores the settings of the others. */
  heif_encoder_set_lossy_quality (encoder, is_av1 ? quality : quality * 3 / 4);
  heif_encoder_set_parameter_string (encoder, "chroma",
      photo->chroma_step[1] > 1       ? "420"
          : photo->chroma_step[0] > 1 ? "422"
          : photo->is_lossy || is_av1 ? "444"
                                      : "420");
  heif_encoder_set_parameter_string (encoder, "preset", "fast");
  heif_encoder_set_parameter_integer (encoder, "speed", 8);
}

static GBytes *
write_file (const Photo *photo, enum heif_compression_format format, int quality, GError **error)
{
  start_library ();

  const Metadata *metadata = &photo->metadata;
  Span exif = span_of (metadata->exif), xmp = span_of (metadata->xmp);
  g_autoptr (HeifContext) context = heif_context_alloc ();
  g_autoptr (HeifOptions) options = heif_encoding_options_alloc ();
  g_autoptr (HeifCodePoints) points = heif_nclx_color_profile_alloc ();
  g_autoptr (HeifEncoder) encoder = NULL;
  g_autoptr (HeifImage) image = NULL;
  g_autoptr (HeifHandle) handle = NULL;
  g_autoptr (GByteArray) file = g_byte_array_new ();
  const int unspecified = 2;

  points->color_primaries = metadata->primaries ? metadata->primaries : unspecified;
  points->transfer_characteristics = metadata->transfer ? metadata->transfer : unspecified;
  points->matrix_coefficients = BT601_MATRIX;
  points->full_range_flag = TRUE;
  options->output_nclx_profile = points;
  options->macOS_compatibility_workaround_no_nclx_profile = FALSE;
  options->save_two_colr_boxes_when_ICC_and_nclx_available = metadata->transfer > 0;

  if (!check (
          heif_context_get_encoder_for_format (context, format, &encoder), CANNOT_ENCODE, error))
    return NULL;
  set_up_encoder (encoder, photo, format == heif_compression_AV1, quality);
  if (!(image = make_image (photo, points, error)) ||
      !check (heif_context_encode_image (context, image, encoder, options, &handle), CANNOT_ENCODE,
          error))
    return NULL;
  /* What libheif refuses is named by the comparison of the two files. */
  if (exif.size > 0)
    heif_context_add_exif_metadata (context, handle, exif.data, exif.size);
  if (xmp.size > 0)
    heif_context_add_XMP_metadata (context, handle, xmp.data, xmp.size);
  return check (heif_context_write (context, &(struct heif_writer){ 1, on_written }, file),
             CANNOT_ENCODE, error)
      ? g_byte_array_free_to_bytes (g_steal_pointer (&file))
      : NULL;
}

static GBytes *
write_heic (const Photo *photo, int quality, GError **error)
{
  return write_file (photo, heif_compression_HEVC, quality, error);
}

static GBytes *
write_avif (const Photo *photo, int quality, GError **error)
{
  Photo deeper = *photo;

  /* This version aborts, or fails, on 10 bits of AV1. */
  if (photo->depth == 10 && g_str_equal (heif_get_version (), "1.15.1"))
    deeper.depth = 12;
  return write_file (&deeper, heif_compression_AV1, quality, error);
}

static gboolean
has_hevc_encoder (void)
{
  start_library ();
  return heif_have_encoder_for_format (heif_compression_HEVC);
}

static gboolean
has_av1_encoder (void)
{
  start_library ();
  return heif_have_encoder_for_format (heif_compression_AV1);
}

static gboolean
has_brand (Span file, Span brand)
{
  return span_starts_with (span_from (file, 4), SPAN ("ftyp")) &&
      span_contains (find_box (file, "ftyp"), brand);
}

static gboolean
is_avif (Span file)
{
  return has_brand (file, SPAN ("avif")) || has_brand (file, SPAN ("avis"));
}

static gboolean
is_heic (Span file)
{
  return has_brand (file, SPAN ("mif1")) || has_brand (file, SPAN ("heic")) ||
      has_brand (file, SPAN ("heix")) || has_brand (file, SPAN ("msf1"));
}

const PhotoKind heic_kind = { HEIC_EXTENSIONS, is_heic, read_header, read_pixels, write_heic,
  COLORS_GRAY | COLORS_RGB, 12, TRUE, TRUE, TRUE, TRUE, has_hevc_encoder,
  .is_memory_hungry = TRUE };
const PhotoKind avif_kind = { "avif", is_avif, read_header, read_pixels, write_avif,
  COLORS_GRAY | COLORS_RGB, 12, TRUE, TRUE, TRUE, TRUE, has_av1_encoder, .is_memory_hungry = TRUE };
