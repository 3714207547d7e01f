#include "photos/metadata.h"

enum {
  TAG_IMAGE_WIDTH = 256,
  TAG_IMAGE_LENGTH = 257,
  TAG_STRIP_OFFSETS = 273,
  TAG_THUMBNAIL_OFFSET = 513,
  TAG_THUMBNAIL_SIZE = 514,
  TAG_MAKER_NOTE = 37500,
  TAG_PIXEL_X_DIMENSION = 40962,
  TAG_PIXEL_Y_DIMENSION = 40963,
};

enum {
  RESOURCE_IPTC = 0x404,
  RESOURCE_OLD_THUMBNAIL = 0x409,
  RESOURCE_THUMBNAIL = 0x40c,
};

static const int geotiff_tags[] = { 33550, 33920, 33922, 34264, 34735, 34736, 34737, 50844 };

/* XMP's properties that announce what is not carried over. */
static const struct {
  const char *name, *properties;
} xmp_attachments[] = {
  { "gain map", "hdrgm:\\w+|xmlns:hdrgm" },
  { "motion clip", "G?Camera:(?:MotionPhoto|MicroVideo)\\w*" },
  { "thumbnail", "x[ma]p:Thumbnails" },
  { NULL, "G?Container:Directory" },
};

static void
block_clear (gpointer data)
{
  Block *block = data;

  g_free (block->name);
  g_bytes_unref (block->data);
}

void
metadata_init (Metadata *metadata)
{
  *metadata = (Metadata){ .blocks = g_array_new (FALSE, FALSE, sizeof (Block)) };
  g_array_set_clear_func (metadata->blocks, block_clear);
}

void
metadata_clear (Metadata *metadata)
{
  g_clear_pointer (&metadata->exif, g_bytes_unref);
  g_clear_pointer (&metadata->xmp, g_bytes_unref);
  g_clear_pointer (&metadata->icc, g_bytes_unref);
  g_clear_pointer (&metadata->resources, g_bytes_unref);
  g_clear_pointer (&metadata->blocks, g_array_unref);
}

void
metadata_add_block (Metadata *metadata, const char *name, guint32 type, Span data)
{
  Block block = { g_strdup (name), type, span_copy (data) };

  g_array_append_val (metadata->blocks, block);
}

void
metadata_add_unkept (Metadata *metadata, const char *name)
{
  Block block = { g_strdup (name) };

  g_array_append_val (metadata->blocks, block);
}

void
metadata_set_part (Metadata *metadata, GBytes **part, Span data)
{
  if (part == &metadata->exif)
    span_skip (&data, SPAN ("Exif\0\0"));
  if (data.size == 0)
    return;

  g_autoptr (GBytes) bytes = span_copy (data);

  if (!*part)
    *part = g_steal_pointer (&bytes);
  else if (!g_bytes_equal (*part, bytes))
    metadata_add_unkept (metadata, "repeated metadata");
}

static void
replace_part (GBytes **part, GByteArray *contents)
{
  g_bytes_unref (*part);
  *part = g_byte_array_free_to_bytes (contents);
  if (g_bytes_get_size (*part) == 0)
    g_clear_pointer (part, g_bytes_unref);
}

/* Photoshop's resources. */

typedef struct {
  int id;
  Span whole, data;
} Resource;

static gboolean
next_resource (Span *rest, Resource *resource)
{
  guint64 header = 6 + ((span_be (*rest, 6, 1) + 2) & ~1) + 4;
  guint64 size = span_be (*rest, header - 4, 4);

  *resource = (Resource){ span_be (*rest, 4, 2), span_part (*rest, 0, header + size + (size & 1)),
    span_part (*rest, header, size) };
  *rest = span_from (*rest, resource->whole.size);
  return resource->whole.size > 0;
}

static gboolean
is_thumbnail (const Resource *resource)
{
  return resource->id == RESOURCE_THUMBNAIL || resource->id == RESOURCE_OLD_THUMBNAIL;
}

Span
metadata_iptc (const Metadata *metadata)
{
  Span rest = span_of (metadata->resources);

  for (Resource resource; next_resource (&rest, &resource);) {
    if (resource.id == RESOURCE_IPTC)
      return resource.data;
  }
  return (Span){ 0 };
}

void
metadata_set_resources (Metadata *metadata, Span data)
{
  gboolean is_bare = span_starts_with (data, SPAN ("\x1c"));

  if (data.size == 0 || (is_bare && metadata_iptc (metadata).size > 0))
    return;

  GByteArray *resources = g_byte_array_new ();

  append_span (resources, span_of (metadata->resources));
  if (is_bare) {
    pad_to_even (resources);
    append_span (resources, SPAN ("8BIM\4\4\0\0"));
    append_number (resources, data.size, 4, TRUE);
  }
  append_span (resources, data);
  if (is_bare)
    pad_to_even (resources);
  replace_part (&metadata->resources, resources);
}

static void
update_resources (Metadata *metadata)
{
  GByteArray *kept = g_byte_array_new ();
  Span rest = span_of (metadata->resources);

  for (Resource resource; next_resource (&rest, &resource);) {
    if (!is_thumbnail (&resource))
      append_span (kept, resource.whole);
  }
  replace_part (&metadata->resources, kept);
}

/* XMP. */

/* Returns the packet without these properties, which it may have as attributes or as elements. */
static GBytes *
xmp_without (GBytes *xmp, const char *properties)
{
  g_autofree char *pattern = g_strdup_printf (
      "\\s(?:%s)\\s*=\\s*(?:\"[^\"]*\"|'[^']*')|<(%s)(?:\\s[^>]*?)?(?:/>|>.*?</\\1\\s*>)",
      properties, properties);
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
  Span text = span_of (xmp);

  if (!g_regex_match_full (regex, (const char *) text.data, text.size, 0, 0, NULL, NULL))
    return g_bytes_ref (xmp);

  char *rest = g_regex_replace_literal (regex, (const char *) text.data, text.size, 0, "", 0, NULL);

  return rest ? g_bytes_new_take (rest, strlen (rest)) : g_bytes_ref (xmp);
}

static void
remove_from_xmp (Metadata *metadata, const char *properties)
{
  g_autoptr (GBytes) old = metadata->xmp;

  metadata->xmp = xmp_without (old, properties);
}

static void
update_xmp (Metadata *metadata, const PixelChange *change)
{
  for (gsize i = 0; i < G_N_ELEMENTS (xmp_attachments); i++)
    remove_from_xmp (metadata, xmp_attachments[i].properties);
  if (change->is_upright)
    remove_from_xmp (metadata, "tiff:Orientation");
  if (change->has_moved)
    remove_from_xmp (metadata, "tiff:Image(?:Width|Length)|exif:Pixel[XY]Dimension");
}

/* EXIF. */

int
metadata_exif_orientation (const Metadata *metadata)
{
  g_autoptr (Ifd) exif = ifd_read (span_of (metadata->exif), 0);
  double orientation = ifd_number (exif, TAG_ORIENTATION);

  return orientation >= 1 && orientation <= 8 ? (int) orientation : 1;
}

static gboolean
has_georeferencing (const Ifd *exif)
{
  for (gsize i = 0; i < G_N_ELEMENTS (geotiff_tags); i++) {
    if (ifd_find (exif, geotiff_tags[i]))
      return TRUE;
  }
  return FALSE;
}

void
metadata_prepare_to_move (Ifd *exif)
{
  /* The other makers' notes count their offsets from the start of the EXIF. */
  const Span movable[] = { SPAN ("Apple iOS"), SPAN ("Nikon\0\2"), SPAN ("FUJIFILM"),
    SPAN ("OLYMPUS\0"), SPAN ("OM SYSTEM"), SPAN ("PENTAX ") };
  Ifd *camera = ifd_child (exif, TAG_EXIF_IFD);
  const IfdEntry *note = ifd_find (camera, TAG_MAKER_NOTE);

  for (gsize i = 0; note && i < G_N_ELEMENTS (movable); i++) {
    if (span_starts_with (note->value, movable[i]))
      return;
  }
  ifd_remove (camera, TAG_MAKER_NOTE);
}

void
metadata_set_exif_tags (Metadata *metadata, Ifd *tags)
{
  GByteArray *exif = g_byte_array_new ();
  gboolean had_note = ifd_find (ifd_child (tags, TAG_EXIF_IFD), TAG_MAKER_NOTE) != NULL;

  metadata_prepare_to_move (tags);
  if (had_note && !ifd_find (ifd_child (tags, TAG_EXIF_IFD), TAG_MAKER_NOTE))
    metadata_add_unkept (metadata, "maker note");
  if (tags->entries->len > 0) {
    append_span (exif, SPAN ("II*\0\0\0\0\0"));
    ifd_write (tags, exif);
  }
  replace_part (&metadata->exif, exif);
}

/* It is changed in place, since a maker's note may point anywhere in it. */
static void
update_exif (Metadata *metadata, const PixelChange *change)
{
  GByteArray *bytes = g_bytes_unref_to_array (g_steal_pointer (&metadata->exif));
  Span file = span_of_array (bytes);
  g_autoptr (Ifd) exif = ifd_read (file, 0);

  if (change->is_upright)
    ifd_overwrite (exif, TAG_ORIENTATION, 1);
  if (change->has_moved) {
    ifd_overwrite (exif, TAG_IMAGE_WIDTH, change->width);
    ifd_overwrite (exif, TAG_IMAGE_LENGTH, change->height);
    ifd_overwrite (ifd_child (exif, TAG_EXIF_IFD), TAG_PIXEL_X_DIMENSION, change->width);
    ifd_overwrite (ifd_child (exif, TAG_EXIF_IFD), TAG_PIXEL_Y_DIMENSION, change->height);
  }
  if (exif->next) {
    g_autoptr (Ifd) second = ifd_read (file, exif->next);
    Span thumbnail = span_part (
        file, ifd_number (second, TAG_THUMBNAIL_OFFSET), ifd_number (second, TAG_THUMBNAIL_SIZE));

    memset ((guint8 *) exif->link.data, 0, exif->link.size);
    if (span_starts_with (thumbnail, SPAN ("\xff\xd8")))
      memset ((guint8 *) thumbnail.data, 0, thumbnail.size);
  }
  metadata->exif = g_byte_array_free_to_bytes (bytes);

  if (change->has_moved && has_georeferencing (exif)) {
    for (gsize i = 0; i < G_N_ELEMENTS (geotiff_tags); i++)
      ifd_remove (exif, geotiff_tags[i]);
    metadata_set_exif_tags (metadata, exif);
  }
}

void
metadata_update (Metadata *metadata, const PixelChange *change)
{
  if (metadata->exif)
    update_exif (metadata, change);
  if (metadata->xmp)
    update_xmp (metadata, change);
  update_resources (metadata);
}

gboolean
metadata_needs_code_points (const Metadata *metadata)
{
  /* Unspecified, and the curves that the library counts as one. */
  const guint sdr_curves = 1 << 0 | 1 << 1 | 1 << 2 | 1 << 6 | 1 << 13 | 1 << 14 | 1 << 15;

  return !metadata->icc &&
      (metadata->primaries > 2 || metadata->transfer > 15 ||
          !(sdr_curves >> metadata->transfer & 1));
}

/* The list. */

static void
list_if (GPtrArray *names, gboolean is_there, const char *name)
{
  if (is_there && name && !g_ptr_array_find_with_equal_func (names, name, g_str_equal, NULL))
    g_ptr_array_add (names, g_strdup (name));
}

GPtrArray *
metadata_list (const Metadata *metadata)
{
  GPtrArray *names = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (Ifd) exif = ifd_read (span_of (metadata->exif), 0);
  g_autoptr (Ifd) second = exif->next ? ifd_read (span_of (metadata->exif), exif->next) : NULL;
  Span resources = span_of (metadata->resources);

  list_if (names, metadata->exif != NULL, "EXIF");
  list_if (names, ifd_find (ifd_child (exif, TAG_EXIF_IFD), TAG_MAKER_NOTE) != NULL, "maker note");
  list_if (names, has_georeferencing (exif), "georeferencing");
  list_if (names, ifd_find (second, TAG_THUMBNAIL_OFFSET) || ifd_find (second, TAG_STRIP_OFFSETS),
      "thumbnail");
  list_if (names, metadata->xmp != NULL, "XMP");
  for (gsize i = 0; metadata->xmp && i < G_N_ELEMENTS (xmp_attachments); i++) {
    g_autoptr (GBytes) rest = xmp_without (metadata->xmp, xmp_attachments[i].properties);

    list_if (names, rest != metadata->xmp, xmp_attachments[i].name);
  }
  for (Resource resource; next_resource (&resources, &resource);) {
    list_if (names, TRUE,
        resource.id == RESOURCE_IPTC   ? "IPTC"
            : is_thumbnail (&resource) ? "thumbnail"
                                       : "Photoshop's resources");
  }
  list_if (names, metadata->icc != NULL, "color profile");
  list_if (names, metadata_needs_code_points (metadata), "HDR or wide gamut");
  list_if (names, metadata->density[0] > 0 && metadata->unit_inches > 0, "dots per inch");
  list_if (names, metadata->density[0] != metadata->density[1], "pixel aspect ratio");
  for (guint i = 0; i < metadata->blocks->len; i++)
    list_if (names, TRUE, g_array_index (metadata->blocks, Block, i).name);
  return names;
}
