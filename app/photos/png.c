/* PNG. libvips codes the pixels, and knows few of the other chunks, so those are carried here. */

#include <math.h>
#include <zlib.h>

#include "failure.h"
#include "photos/image.h"

#define SIGNATURE SPAN ("\x89PNG\r\n\x1a\n")
#define XMP_KEYWORD "XML:com.adobe.xmp"
/* ImageMagick's way to put metadata in text, which GIMP and Exiv2 follow. */
#define RAW_PROFILE "Raw profile type "
#define PALETTE 3
/* On a photo, the usual 6 takes three times as long and gains little. */
#define COMPRESSION_LEVEL 3
#define GAMMA_SCALE 1e5
#define MOST_INFLATED_BYTES (64 << 20)
/* From the start of the file. */
#define DEPTH_AND_COLOR_TYPE_AT 24
#define INTERLACE_AT 28
#define END_OF_HEADER 33

typedef struct {
  char name[5];
  Span data;
  gboolean is_whole;
} Chunk;

static gboolean
next_chunk (Span *rest, Chunk *chunk)
{
  guint64 size = span_be (*rest, 0, 4);

  if (rest->size < 12)
    return FALSE;
  *chunk = (Chunk){ .data = span_part (*rest, 8, size) };
  memcpy (chunk->name, rest->data + 4, 4);
  /* libpng checks those that hold the pixels. */
  chunk->is_whole = chunk->data.size == size &&
      (g_ascii_isupper (chunk->name[0]) ||
          crc32_z (0, rest->data + 4, 4 + size) == span_be (*rest, 8 + size, 4));
  *rest = span_from (*rest, 12 + size);
  return TRUE;
}

static gboolean
is_one_of (const char *name, const char *names)
{
  return strlen (name) == 4 && !strchr (name, ' ') && strstr (names, name);
}

/* Empty if it is damaged or too large. */
static GBytes *
inflate_span (Span packed)
{
  for (gsize room = 4 * packed.size + 1; room <= MOST_INFLATED_BYTES; room *= 2) {
    g_autofree guint8 *data = g_malloc (room);
    uLongf size = room;
    int result = uncompress (data, &size, packed.data, packed.size);

    if (result == Z_OK)
      return g_bytes_new (data, size);
    if (result != Z_BUF_ERROR)
      break;
  }
  return g_bytes_new (NULL, 0);
}

/* Takes a string and its zero off the span. */
static char *
take_string (Span *span)
{
  char *string = g_strndup (span->size > 0 ? (const char *) span->data : "", MIN (span->size, 256));

  *span = span_from (*span, strlen (string) + 1);
  return string;
}

/* Of a chunk of text or a profile, after its keyword. */
static GBytes *
unpack (const char *name, Span rest)
{
  gboolean is_packed = !g_str_equal (name, "tEXt");

  if (g_str_equal (name, "iTXt")) {
    is_packed = span_be (rest, 0, 1) != 0;
    rest = span_from (rest, 2);
    g_free (take_string (&rest));
    g_free (take_string (&rest));
  } else if (is_packed) {
    rest = span_from (rest, 1);
  }
  return is_packed ? inflate_span (rest) : span_copy (rest);
}

/* A line with its type and a line with its size come before the hexadecimal digits. */
static GBytes *
decode_raw_profile (Span text)
{
  GByteArray *bytes = g_byte_array_new ();
  int lines = 0, high = -1;

  for (gsize i = 1; i < text.size; i++) {
    int digit = g_ascii_xdigit_value (text.data[i]);

    if (lines >= 2 && digit >= 0) {
      append_number (bytes, high * 16 + digit, high >= 0, TRUE);
      high = high >= 0 ? -1 : digit;
    }
    lines += text.data[i] == '\n';
  }
  return g_byte_array_free_to_bytes (bytes);
}

/* Returns whether it is one of the parts that other kinds of file hold too. */
static gboolean
read_shared_part (Metadata *metadata, const char *name, const char *keyword, Span rest)
{
  const char *raw = g_str_has_prefix (keyword, RAW_PROFILE) ? keyword + strlen (RAW_PROFILE) : "";
  GBytes **part = g_str_equal (name, "iCCP")                           ? &metadata->icc
      : g_str_equal (keyword, XMP_KEYWORD) || g_str_equal (raw, "xmp") ? &metadata->xmp
      : g_str_equal (raw, "exif") || g_str_equal (raw, "APP1")         ? &metadata->exif
      : g_str_equal (raw, "iptc") || g_str_equal (raw, "8bim")         ? &metadata->resources
                                                                       : NULL;
  g_autoptr (GBytes) text = part ? unpack (name, rest) : NULL;
  g_autoptr (GBytes) decoded = *raw ? decode_raw_profile (span_of (text)) : NULL;
  Span data = span_of (*raw ? decoded : text);

  if (part == &metadata->resources)
    metadata_set_resources (metadata, data);
  else if (part)
    metadata_set_part (metadata, part, data);
  return data.size > 0;
}

static void
read_chunk (Metadata *metadata, const Chunk *chunk)
{
  const char *name = chunk->name;
  Span data = chunk->data, rest = data;
  guint32 type = span_be ((Span){ (const guint8 *) name, 4 }, 0, 4);
  g_autofree char *keyword = take_string (&rest);
  g_autofree char *label = is_one_of (name, "tEXt zTXt iTXt") ? g_strdup ("text")
      : g_str_equal (name, "gAMA")                            ? g_strdup ("gamma")
      : g_str_equal (name, "caBX")                            ? g_strdup ("content credentials")
                                                              : g_strdup_printf ("%s chunk", name);

  if (is_one_of (name, "IHDR PLTE tRNS IDAT iDOT"))
    return;
  if (!chunk->is_whole) {
    metadata_add_unkept (metadata, "a damaged chunk");
  } else if (g_str_equal (name, "eXIf")) {
    metadata_set_part (metadata, &metadata->exif, data);
  } else if (g_str_equal (name, "pHYs")) {
    /* FFmpeg writes a 0 for unknown. */
    if (!span_be (data, 0, 4) || !span_be (data, 4, 4))
      return;
    metadata->density[0] = span_be (data, 0, 4);
    metadata->density[1] = span_be (data, 4, 4);
    metadata->unit_inches = span_be (data, 8, 1) ? INCHES_PER_METER : 0;
  } else if (g_str_equal (name, "cICP")) {
    metadata->primaries = span_be (data, 0, 1);
    metadata->transfer = span_be (data, 1, 1);
    metadata_add_block (metadata, NULL, type, data);
  } else if (is_one_of (name, "tEXt zTXt iTXt iCCP") &&
      read_shared_part (metadata, name, keyword, rest)) {
    return;
  } else if (g_ascii_islower (name[3]) ||
      is_one_of (name, "gAMA cHRM sRGB mDCV cLLI bKGD sBIT sPLT tIME sCAL pCAL sTER")) {
    /* A small last letter says that a chunk holds with any pixels. */
    if (g_str_equal (name, "gAMA"))
      metadata->gamma = span_be (data, 0, 4) / GAMMA_SCALE;
    metadata_add_block (metadata, g_str_equal (name, "sRGB") ? NULL : label, type, data);
  } else {
    metadata_add_unkept (metadata, label);
  }
}

static gboolean
read_header (Photo *photo, GError **error)
{
  Span rest = span_from (photo->file, SIGNATURE.size);

  for (Chunk chunk; next_chunk (&rest, &chunk) && !g_str_equal (chunk.name, "IEND");)
    read_chunk (&photo->metadata, &chunk);
  if (rest.size > 0)
    metadata_add_unkept (&photo->metadata, "trailer after the picture");
  photo->is_interlaced = span_be (photo->file, INTERLACE_AT, 1) != 0;
  return image_load (photo, "pngload_source", error);
}

/* A palette often has a transparent color that no pixel uses. */
static gboolean
read_pixels (Photo *photo, GError **error)
{
  return span_be (photo->file, DEPTH_AND_COLOR_TYPE_AT + 1, 1) != PALETTE || !photo->has_alpha ||
      image_drop_unused_alpha (photo, error);
}

static void
append_chunk (GByteArray *file, const char *name, Span start, Span data)
{
  gsize at = file->len + 4;

  append_number (file, start.size + data.size, 4, TRUE);
  append_span (file, (Span){ (const guint8 *) name, 4 });
  append_span (file, start);
  append_span (file, data);
  append_number (file, crc32_z (0, file->data + at, file->len - at), 4, TRUE);
}

static void
append_packed_chunk (GByteArray *file, const char *name, Span start, Span data)
{
  uLongf size = compressBound (data.size);
  g_autofree guint8 *packed = g_malloc (size);

  if (compress (packed, &size, data.data, data.size) == Z_OK)
    append_chunk (file, name, start, (Span){ packed, size });
}

static void
append_resources (GByteArray *file, Span resources)
{
  const gsize bytes_in_a_line = 36;
  g_autoptr (GString) text = g_string_new (NULL);

  g_string_printf (text, "\niptc\n%8zu", resources.size);
  for (gsize i = 0; i < resources.size; i++)
    g_string_append_printf (text, "%s%02x", i % bytes_in_a_line ? "" : "\n", resources.data[i]);
  g_string_append_c (text, '\n');
  append_packed_chunk (
      file, "zTXt", SPAN (RAW_PROFILE "iptc\0\0"), (Span){ (const guint8 *) text->str, text->len });
}

static void
append_metadata (GByteArray *file, const Photo *photo)
{
  const Metadata *metadata = &photo->metadata;
  gboolean has_same_samples = span_be (photo->file, DEPTH_AND_COLOR_TYPE_AT, 2) ==
      span_be (span_of_array (file), DEPTH_AND_COLOR_TYPE_AT, 2);
  guint8 fields[9];

  if (metadata->icc)
    append_packed_chunk (file, "iCCP", SPAN ("ICC profile\0\0"), span_of (metadata->icc));
  /* Otherwise the input's own chunk is among the blocks. */
  if (metadata->blocks->len == 0 && metadata_needs_code_points (metadata)) {
    guint8 code_points[] = { metadata->primaries, metadata->transfer, 0, 1 };

    append_chunk (file, "cICP", (Span){ 0 }, (Span){ code_points, sizeof code_points });
  }
  if (metadata->density[0] > 0) {
    double factor = metadata->unit_inches > 0 ? INCHES_PER_METER / metadata->unit_inches : 1;

    for (gsize i = 0; i < 2; i++)
      store_number (fields + 4 * i, llround (metadata->density[i] * factor), 4, TRUE);
    fields[8] = metadata->unit_inches > 0;
    append_chunk (file, "pHYs", (Span){ 0 }, (Span){ fields, sizeof fields });
  }
  if (metadata->exif)
    append_chunk (file, "eXIf", (Span){ 0 }, span_of (metadata->exif));
  if (metadata->xmp)
    append_chunk (file, "iTXt", SPAN (XMP_KEYWORD "\0\0\0\0\0"), span_of (metadata->xmp));
  if (metadata->resources)
    append_resources (file, span_of (metadata->resources));
  for (guint i = 0; i < metadata->blocks->len; i++) {
    const Block *block = &g_array_index (metadata->blocks, Block, i);
    char name[5] = "";

    store_number ((guint8 *) name, block->type, 4, TRUE);
    if (block->data && (has_same_samples || !is_one_of (name, "bKGD sBIT pCAL")))
      append_chunk (file, name, (Span){ 0 }, span_of (block->data));
  }
}

static GBytes *
write_file (const Photo *photo, int quality, GError **error)
{
  void *buffer;
  size_t size;
  g_autoptr (GBytes) bare =
      image_saved (vips_pngsave_buffer (photo->image, &buffer, &size, "strip", TRUE, "filter",
                       VIPS_FOREIGN_PNG_FILTER_PAETH, "compression", COMPRESSION_LEVEL, "interlace",
                       photo->is_interlaced && photo->kind == &png_kind, NULL),
          &buffer, &size, error);

  if (!bare)
    return NULL;

  GByteArray *file = g_byte_array_new ();
  Span rest = span_from (span_of (bare), END_OF_HEADER), pixels = rest;

  append_span (file, span_part (span_of (bare), 0, END_OF_HEADER));
  append_metadata (file, photo);
  for (Chunk chunk; next_chunk (&rest, &chunk) && !g_str_equal (chunk.name, "IDAT");)
    pixels = rest;
  append_span (file, pixels);
  return g_byte_array_free_to_bytes (file);
}

/* An animated one is a clip. */
static gboolean
matches (Span file)
{
  if (!span_skip (&file, SIGNATURE))
    return FALSE;
  for (Chunk chunk; next_chunk (&file, &chunk) && !g_str_equal (chunk.name, "IDAT");) {
    if (g_str_equal (chunk.name, "acTL"))
      return FALSE;
  }
  return TRUE;
}

const PhotoKind png_kind = { "png", matches, read_header, read_pixels, write_file,
  COLORS_GRAY | COLORS_RGB, 16, .holds_alpha = TRUE, .holds_profile = TRUE,
  .holds_code_points = TRUE };
