/* PPM and PGM. */

#include "failure.h"
#include "photos/image.h"

static gboolean
is_netpbm (Span file, const char *types)
{
  return file.size > 2 && file.data[0] == 'P' && file.data[1] && strchr (types, file.data[1]) &&
      g_ascii_isspace (file.data[2]);
}

static gboolean
is_ppm (Span file)
{
  return is_netpbm (file, "36");
}

static gboolean
is_pgm (Span file)
{
  return is_netpbm (file, "25");
}

/* Steps over the header's three numbers and keeps its comments. Returns the last number. */
static guint64
read_netpbm_header (Span *rest, Metadata *metadata)
{
  guint64 number = 0;

  for (int count = 0; count < 3 && rest->size > 0;) {
    const guint8 *end = memchr (rest->data, '\n', rest->size);
    gsize length = 0;

    if (rest->data[0] == '#' && end) {
      length = end - rest->data;
      metadata_add_block (metadata, "comment", 0, span_part (*rest, 0, length + 1));
    } else if (g_ascii_isdigit (rest->data[0])) {
      for (number = 0; g_ascii_isdigit (span_be (*rest, length, 1)); length++)
        number = 10 * number + g_ascii_digit_value (rest->data[length]);
      count++;
    }
    *rest = span_from (*rest, length + (span_be (*rest, length, 1) != '#' || length == 0));
  }
  return number;
}

static gboolean
read_netpbm (Photo *photo, GError **error)
{
  Span samples = span_from (photo->file, 2);
  guint64 most = read_netpbm_header (&samples, &photo->metadata);

  if (!image_load (photo, "ppmload_source", error))
    return FALSE;
  /* libvips does not notice that the file ends early. */
  if (most == 0 || most > G_MAXUINT16 || samples.size < VIPS_IMAGE_SIZEOF_IMAGE (photo->image))
    return fail (error, CANNOT_DECODE);
  return image_stretch (photo, most, error);
}

/* libvips would write a comment of its own in place of the input's. */
static GBytes *
write_netpbm (const Photo *photo, int quality, GError **error)
{
  g_autoptr (GString) header = g_string_new (photo->colors == COLORS_GRAY ? "P5\n" : "P6\n");
  g_autoptr (GByteArray) file = g_byte_array_new ();
  gsize stride = VIPS_IMAGE_SIZEOF_LINE (photo->image);

  for (guint i = 0; i < photo->metadata.blocks->len; i++) {
    Span comment = span_of (g_array_index (photo->metadata.blocks, Block, i).data);

    g_string_append_len (header, (const char *) comment.data, comment.size);
  }
  g_string_append_printf (
      header, "%d %d\n%d\n", photo->width, photo->height, (1 << photo->depth) - 1);
  append_span (file, (Span){ (const guint8 *) header->str, header->len });
  g_byte_array_set_size (file, header->len + stride * photo->height);
  if (!image_copy_rows (photo, 0, photo->height, file->data + header->len, stride, error))
    return NULL;
  for (gsize at = header->len; photo->depth > 8 && at < file->len; at += 2)
    store_number (file->data + at, span_number (span_of_array (file), at, 2, FALSE), 2, TRUE);
  return g_byte_array_free_to_bytes (g_steal_pointer (&file));
}

const PhotoKind ppm_kind = { "ppm", is_ppm, read_netpbm, NULL, write_netpbm, COLORS_RGB, 16 };
const PhotoKind pgm_kind = { "pgm", is_pgm, read_netpbm, NULL, write_netpbm, COLORS_GRAY, 16 };
