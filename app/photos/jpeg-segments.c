#include "photos/jpeg-segments.h"

#include "failure.h"

enum {
  SOF0 = 0xc0,
  SOF2 = 0xc2,
  RST0 = 0xd0,
  SOI = 0xd8,
  EOI = 0xd9,
  APP0 = 0xe0,
  APP1,
  APP2,
  APP11 = 0xeb,
  APP13 = 0xed,
  APP14,
  APP15,
  COM = 0xfe,
};

#define EXIF_ID SPAN ("Exif\0\0")
#define XMP_ID SPAN ("http://ns.adobe.com/xap/1.0/\0")
#define ICC_ID SPAN ("ICC_PROFILE\0")
#define RESOURCES_ID SPAN ("Photoshop 3.0\0")
#define MOST_SEGMENT_BYTES 65533
#define MOST_ICC_SEGMENTS 255
/* A phone appends a preview or a gain map, and one of them may be as large as the photo. */
#define MOST_PICTURES_IN_A_PHOTO 2

/* Steps over coded data to the next marker, which it returns, or 0 at the end. */
static int
next_segment (Span *rest, Span *body)
{
  for (const guint8 *at; rest->size > 0 && (at = memchr (rest->data, 0xff, rest->size));) {
    *rest = span_from (*rest, at + 1 - rest->data);

    int marker = span_be (*rest, 0, 1);
    guint64 length = marker == SOI || marker == EOI ? 0 : MAX (span_be (*rest, 1, 2), 2);

    if (marker < SOF0 || marker == 0xff || (marker >= RST0 && marker < SOI))
      continue;
    *body = span_from (span_part (*rest, 1, length), 2);
    *rest = span_from (*rest, 1 + length);
    return marker;
  }
  *rest = (Span){ 0 };
  return 0;
}

/* Steps over one picture, and returns its height and width as one number. */
static guint32
skip_picture (Span *rest)
{
  guint32 size = 0;
  Span body;

  for (int marker; (marker = next_segment (rest, &body)) && marker != EOI;) {
    if (marker >= SOF0 && marker <= SOF2)
      size = span_be (body, 1, 4);
  }
  return size;
}

static gboolean
is_sequence (Span file)
{
  guint32 size = skip_picture (&file);
  int count = 1;

  while (count <= MOST_PICTURES_IN_A_PHOTO && file.size > 0) {
    Span body;

    /* Some recorders put padding or a boundary between their frames. */
    if (next_segment (&file, &body) == SOI)
      count += skip_picture (&file) == size;
  }
  return count > MOST_PICTURES_IN_A_PHOTO;
}

static void
name_trailer (Span trailer, Metadata *metadata)
{
  gboolean has_gain_map = span_contains (trailer, SPAN ("hdrgm")) ||
      span_contains (trailer, SPAN ("GainMap")) || span_contains (trailer, SPAN ("hdrgainmap")) ||
      span_contains (trailer, SPAN ("ts:21496"));
  gboolean has_clip = span_contains (trailer, SPAN ("ftyp"));

  if (has_gain_map)
    metadata_add_unkept (metadata, "gain map");
  if (has_clip)
    metadata_add_unkept (metadata, "motion clip");
  while (span_skip (&trailer, SPAN ("\0")))
    ;
  if (span_starts_with (trailer, SPAN ("\xff\xd8")) && !has_gain_map)
    metadata_add_unkept (metadata, "appended pictures");
  while (span_skip (&trailer, SPAN ("\xff")))
    ;
  if (trailer.size > 0 && trailer.data[0] != SOI && !has_clip)
    metadata_add_unkept (metadata, "trailer after the picture");
}

static void
read_segment (Metadata *metadata, int marker, Span body, Span *profile)
{
  g_autofree char *name = g_strdup_printf ("APP%d segment", marker - APP0);

  /* The first two are libjpeg's, and the third is an index of the trailer. */
  if ((marker == APP0 && span_starts_with (body, SPAN ("JFIF\0"))) ||
      (marker == APP14 && span_starts_with (body, SPAN ("Adobe"))) ||
      (marker == APP2 && span_starts_with (body, SPAN ("MPF\0")))) {
    if (marker == APP0 && span_be (body, 12, 2))
      metadata_add_unkept (metadata, "thumbnail");
  } else if (marker == APP1 && !metadata->exif && span_skip (&body, EXIF_ID)) {
    metadata_set_part (metadata, &metadata->exif, body);
  } else if (marker == APP1 && !metadata->xmp && span_skip (&body, XMP_ID)) {
    metadata_set_part (metadata, &metadata->xmp, body);
  } else if (marker == APP13 && span_skip (&body, RESOURCES_ID)) {
    metadata_set_resources (metadata, body);
  } else if (marker == APP2 && span_skip (&body, ICC_ID)) {
    profile[span_be (body, 0, 1)] = span_from (body, 2);
  } else if (marker == APP0 && span_starts_with (body, SPAN ("JFXX\0"))) {
    metadata_add_unkept (metadata, "thumbnail");
  } else if (marker == APP2 && span_starts_with (body, SPAN ("urn:iso:std:iso:ts:21496"))) {
    metadata_add_unkept (metadata, "gain map");
  } else if (marker == APP11 && span_starts_with (body, SPAN ("JP"))) {
    metadata_add_unkept (metadata, "content credentials or other JUMBF boxes");
  } else {
    gboolean is_xmp = span_starts_with (body, SPAN ("http://ns.adobe.com/xmp/extension/"));

    metadata_add_block (metadata,
        marker == COM ? "comment"
            : is_xmp  ? "extended XMP"
                      : name,
        marker, body);
  }
}

gboolean
jpeg_segments_read (Span file, Metadata *metadata, GError **error)
{
  g_autoptr (GByteArray) profile = g_byte_array_new ();
  Span rest = file, body, profile_parts[MOST_ICC_SEGMENTS + 1] = { 0 };

  for (int marker; (marker = next_segment (&rest, &body)) && marker != EOI;) {
    if ((marker >= APP0 && marker <= APP15) || marker == COM)
      read_segment (metadata, marker, body, profile_parts);
  }
  for (gsize i = 0; i < G_N_ELEMENTS (profile_parts); i++)
    append_span (profile, profile_parts[i]);
  metadata_set_part (metadata, &metadata->icc, span_of_array (profile));
  name_trailer (rest, metadata);
  return rest.size == 0 || !is_sequence (file) ||
      fail (error, "It holds a sequence of pictures. If it is Motion JPEG, name it *.mjpeg");
}

/* What is too long is left out, and the comparison of the two files tells the user. */
static void
append_segment (GByteArray *segments, int marker, Span id, Span data)
{
  if (data.size == 0 || id.size + data.size > MOST_SEGMENT_BYTES)
    return;
  append_number (segments, 0xff00 | marker, 2, TRUE);
  append_number (segments, 2 + id.size + data.size, 2, TRUE);
  append_span (segments, id);
  append_span (segments, data);
}

static void
append_profile (GByteArray *segments, Span profile)
{
  gsize room = MOST_SEGMENT_BYTES - ICC_ID.size - 2, count = (profile.size + room - 1) / room;

  for (gsize i = 0; i < count && count <= MOST_ICC_SEGMENTS; i++) {
    g_autoptr (GByteArray) id = g_byte_array_new ();

    append_span (id, ICC_ID);
    append_number (id, (i + 1) << 8 | count, 2, TRUE);
    append_segment (segments, APP2, span_of_array (id), span_part (profile, i * room, room));
  }
}

GByteArray *
jpeg_segments_write (const Metadata *metadata)
{
  GByteArray *segments = g_byte_array_new ();
  Span resources = span_of (metadata->resources);
  gsize room = MOST_SEGMENT_BYTES - RESOURCES_ID.size;

  append_segment (segments, APP1, EXIF_ID, span_of (metadata->exif));
  append_segment (segments, APP1, XMP_ID, span_of (metadata->xmp));
  for (guint i = 0; i < metadata->blocks->len; i++) {
    const Block *block = &g_array_index (metadata->blocks, Block, i);

    append_segment (segments, block->type, (Span){ 0 }, span_of (block->data));
  }
  append_profile (segments, span_of (metadata->icc));
  for (gsize at = 0; at < resources.size; at += room)
    append_segment (segments, APP13, RESOURCES_ID, span_part (resources, at, room));
  return segments;
}
