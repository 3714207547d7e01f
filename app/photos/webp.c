/* WebP. libvips codes the pixels. It would rewrite the EXIF, so the chunks are carried here. */

#include "failure.h"
#include "photos/image.h"

#define RIFF_HEADER_SIZE 12

enum {
  HAS_XMP = 1 << 2,
  HAS_EXIF = 1 << 3,
  HAS_ALPHA = 1 << 4,
  HAS_PROFILE = 1 << 5,
};

typedef struct {
  char name[5];
  Span data;
} Chunk;

static gboolean
next_chunk (Span *rest, Chunk *chunk)
{
  guint64 size = span_number (*rest, 4, 4, FALSE);

  if (rest->size < 8)
    return FALSE;
  *chunk = (Chunk){ .data = span_part (*rest, 8, size) };
  memcpy (chunk->name, rest->data, 4);
  *rest = span_from (*rest, 8 + size + (size & 1));
  return TRUE;
}

static gboolean
holds_pixels (const Chunk *chunk)
{
  return g_str_equal (chunk->name, "VP8 ") || g_str_equal (chunk->name, "VP8L") ||
      g_str_equal (chunk->name, "ALPH");
}

static gboolean
read_header (Photo *photo, GError **error)
{
  Metadata *metadata = &photo->metadata;
  guint64 size = 8 + span_number (photo->file, 4, 4, FALSE);
  Span rest = span_from (span_part (photo->file, 0, size), RIFF_HEADER_SIZE);

  for (Chunk chunk; next_chunk (&rest, &chunk);) {
    g_autofree char *label = g_strdup_printf ("%s chunk", chunk.name);

    if (g_str_equal (chunk.name, "ANIM"))
      return fail (error, "It is an animated WebP: save it as an APNG or a clip");
    if (g_str_equal (chunk.name, "VP8 ")) {
      photo->is_lossy = TRUE;
      photo->chroma_step[0] = photo->chroma_step[1] = 2;
    } else if (g_str_equal (chunk.name, "ICCP")) {
      metadata_set_part (metadata, &metadata->icc, chunk.data);
    } else if (g_str_equal (chunk.name, "EXIF")) {
      metadata_set_part (metadata, &metadata->exif, chunk.data);
    } else if (g_str_equal (chunk.name, "XMP ")) {
      metadata_set_part (metadata, &metadata->xmp, chunk.data);
    } else if (g_str_equal (chunk.name, "C2PA")) {
      metadata_add_unkept (metadata, "content credentials");
    } else if (!holds_pixels (&chunk) && !g_str_equal (chunk.name, "VP8X")) {
      metadata_add_block (
          metadata, label, span_be ((Span){ (const guint8 *) chunk.name, 4 }, 0, 4), chunk.data);
    }
  }
  if (photo->file.size > size + 1)
    metadata_add_unkept (metadata, "trailer after the picture");
  return image_load (photo, "webpload_source", error);
}

static void
append_chunk (GByteArray *file, const char *name, Span data)
{
  if (data.size == 0)
    return;
  append_span (file, (Span){ (const guint8 *) name, 4 });
  append_number (file, data.size, 4, FALSE);
  append_span (file, data);
  pad_to_even (file);
}

static GBytes *
write_file (const Photo *photo, int quality, GError **error)
{
  const Metadata *metadata = &photo->metadata;
  void *buffer;
  size_t size;
  g_autoptr (GBytes) bare = image_saved (
      vips_webpsave_buffer (photo->image, &buffer, &size, "strip", TRUE, "lossless",
          !photo->is_lossy, "Q", photo->is_lossy ? photo_codec_quality (quality) : 75, NULL),
      &buffer, &size, error);

  if (!bare)
    return NULL;

  GByteArray *file = g_byte_array_new ();
  Span rest = span_from (span_of (bare), RIFF_HEADER_SIZE);
  guint8 header[10] = { (metadata->icc ? HAS_PROFILE : 0) | (metadata->exif ? HAS_EXIF : 0) |
    (metadata->xmp ? HAS_XMP : 0) | (photo->has_alpha ? HAS_ALPHA : 0) };

  store_number (header + 4, photo->width - 1, 3, FALSE);
  store_number (header + 7, photo->height - 1, 3, FALSE);
  append_span (file, SPAN ("RIFF\0\0\0\0WEBP"));
  if (header[0] || metadata->blocks->len > 0)
    append_chunk (file, "VP8X", (Span){ header, sizeof header });
  append_chunk (file, "ICCP", span_of (metadata->icc));
  for (Chunk chunk; next_chunk (&rest, &chunk);) {
    if (holds_pixels (&chunk))
      append_chunk (file, chunk.name, chunk.data);
  }
  append_chunk (file, "EXIF", span_of (metadata->exif));
  append_chunk (file, "XMP ", span_of (metadata->xmp));
  for (guint i = 0; i < metadata->blocks->len; i++) {
    const Block *block = &g_array_index (metadata->blocks, Block, i);
    char name[4];

    store_number ((guint8 *) name, block->type, 4, TRUE);
    append_chunk (file, name, span_of (block->data));
  }
  store_number (file->data + 4, file->len - 8, 4, FALSE);
  return g_byte_array_free_to_bytes (file);
}

static gboolean
matches (Span file)
{
  return span_starts_with (file, SPAN ("RIFF")) &&
      span_starts_with (span_from (file, 8), SPAN ("WEBP"));
}

const PhotoKind webp_kind = { "webp", matches, read_header, NULL, write_file, COLORS_RGB, 8,
  .holds_alpha = TRUE, .holds_profile = TRUE };
