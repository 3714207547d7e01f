#include "photos/codec.h"

#include "effects/effects.h"
#include "failure.h"
#include "photos/names.h"

static const PhotoKind *const kinds[] = { &jpeg_kind, &png_kind, &tiff_kind, &webp_kind,
#ifdef HAVE_HEIF
  &avif_kind, &heic_kind,
#endif
  &bmp_kind, &ppm_kind, &pgm_kind, NULL };

const PhotoKind *
photo_kind_from_name (const char *path)
{
  const PhotoKind *const *kind = kinds;

  while (*kind && !name_has_extension (path, (*kind)->extensions))
    kind++;
  return *kind;
}

const PhotoKind *
photo_kind_from_content (Span file, GError **error)
{
  const PhotoKind *const *kind = kinds;

  while (*kind && !(*kind)->matches (file))
    kind++;
  if (!*kind)
    fail (error, "It is damaged, or is no kind of photo that can be read");
  return *kind;
}

Photo *
photo_new (void)
{
  Photo *photo = g_new (Photo, 1);

  *photo = (Photo){ .colors = COLORS_RGB, .depth = 8, .chroma_step = { 1, 1 } };
  metadata_init (&photo->metadata);
  return photo;
}

Photo *
photo_open (Span file, GError **error)
{
  g_autoptr (Photo) photo = photo_new ();

  photo->file = file;
  if (!(photo->kind = photo_kind_from_content (file, error)) ||
      !photo->kind->read_header (photo, error))
    return NULL;
  if (MAX (photo->width, photo->height) > LARGEST_SIDE) {
    fail (error, "It is %dx%d, and the limit is %d pixels a side", photo->width, photo->height,
        LARGEST_SIDE);
    return NULL;
  }
  return g_steal_pointer (&photo);
}

void
photo_free (Photo *photo)
{
  metadata_clear (&photo->metadata);
  g_clear_object (&photo->image);
  g_free (photo->planes_memory);
  g_free (photo);
}

gboolean
photo_profile_suits (const Photo *photo)
{
  const int color_space_at = 16;

  return span_starts_with (span_from (span_of (photo->metadata.icc), color_space_at),
      photo->colors == COLORS_GRAY      ? SPAN ("GRAY")
          : photo->colors == COLORS_RGB ? SPAN ("RGB ")
                                        : SPAN ("CMYK"));
}

gpointer
planes_allocate (CfPicture *planes, GError **error)
{
  gsize size = cf_picture_lay_out (planes, NULL);
  gpointer memory = g_try_malloc (size);

  if (memory)
    cf_picture_lay_out (planes, memory);
  else
    fail (error, "%s", size > 0 ? "There is not enough memory for it" : cf_error_message ());
  return memory;
}
