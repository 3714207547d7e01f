#include "photos/photo.h"

#include "console.h"
#include "failure.h"
#include "files/draft.h"
#include "files/input-file.h"
#include "photos/convert.h"
#include "photos/image.h"
#include "photos/names.h"
#include "video/container.h"

/* The pixels under way at once: those of 16 photos from a phone. A larger photo runs alone. */
#define PIXEL_BUDGET G_GINT64_CONSTANT (200000000)
/* A video codec takes so many times the memory of the others. */
#define HUNGRY_FACTOR 4

static GMutex budget_lock;
static GCond budget_freed;
static gint64 pixels_under_way;

const char *
photo_describe_build (void)
{
#ifdef HAVE_HEIF
  return "Photos and EXIF: yes\nHEIC and AVIF: yes";
#else
  return "Photos and EXIF: yes\nHEIC and AVIF: no, built without libheif";
#endif
}

gboolean
photo_recognize (const char *name, GBytes *file)
{
  return photo_kind_from_content (span_of (file), NULL) && !name_has_extension (name, "mjpeg,mjpg");
}

gboolean
photo_can_write (const char *path)
{
  return photo_kind_from_name (path) != NULL;
}

static gboolean
lacks_encoder (const PhotoKind *kind)
{
  return kind && kind->has_encoder && !kind->has_encoder ();
}

gboolean
photo_lacks_encoder (const char *path)
{
  return lacks_encoder (photo_kind_from_name (path));
}

const char *
photo_extensions (GBytes *file, GError **error)
{
  const PhotoKind *kind = photo_kind_from_content (span_of (file), error);

  return kind ? kind->extensions : NULL;
}

/* With its input's extension, a result has its input's kind, even if that name is wrong for it. */
static const PhotoKind *
choose_kind (const FileJob *job, const Photo *photo, GError **error)
{
  const char *extension = path_extension (job->path);
  gboolean is_same = job->address->type == ADDRESS_PATH &&
      g_ascii_strcasecmp (extension, path_extension (job->address->location)) == 0;
  const PhotoKind *kind =
      is_same && !lacks_encoder (photo->kind) ? photo->kind : photo_kind_from_name (job->path);

  if (!kind && container_from_name (job->path))
    fail (error, "A photo cannot become a clip");
  else if (!kind)
    fail (error, "No kind of file that can be written ends in \"%s\"; a folder's name ends in /",
        extension);
  return kind;
}

/* A negative number gives them back. */
static void
reserve_pixels (gint64 pixels)
{
  g_mutex_lock (&budget_lock);
  while (pixels > 0 && pixels_under_way > 0 && pixels_under_way + pixels > PIXEL_BUDGET)
    g_cond_wait (&budget_freed, &budget_lock);
  pixels_under_way += pixels;
  g_cond_broadcast (&budget_freed);
  g_mutex_unlock (&budget_lock);
}

static GBytes *
convert_within_budget (Photo *photo, const PhotoKind *kind, const EffectSettings *settings,
    int quality, GError **error)
{
  gint64 pixels = (gint64) photo->width * photo->height *
      (kind->is_memory_hungry || photo->kind->is_memory_hungry ? HUNGRY_FACTOR : 1);

  reserve_pixels (pixels);

  GBytes *result = photo_convert (photo, kind, settings, quality, error);

  photo_free (photo);
  reserve_pixels (-pixels);
  return result;
}

/* All that the input has, but for the traits of its pixels that a file of that kind holds too. */
static GPtrArray *
list_contents (const Photo *photo, const PhotoKind *kind)
{
  GPtrArray *names = metadata_list (&photo->metadata);

  if (photo->has_alpha && !kind->holds_alpha)
    g_ptr_array_add (names, g_strdup ("alpha"));
  if (photo->depth > kind->most_depth)
    g_ptr_array_add (names, g_strdup_printf ("%d-bit depth", photo->depth));
  if (photo->colors != COLORS_GRAY && !(photo->colors & kind->colors))
    g_ptr_array_add (names, g_strdup (photo->colors == COLORS_CMYK ? "CMYK" : "color"));
  return names;
}

/* Reads the result, as another program would. Returns the names that it lacks, if any. */
static char *
find_losses (const GPtrArray *names, GBytes *result, GError **error)
{
  g_autoptr (Photo) photo = photo_open (span_of (result), error);

  if (!photo) {
    g_prefix_error (error, "Its result would be unreadable: ");
    return NULL;
  }

  g_autoptr (GPtrArray) kept = metadata_list (&photo->metadata);
  GString *lost = g_string_new (NULL);

  for (guint i = 0; i < names->len; i++) {
    if (!g_ptr_array_find_with_equal_func (kept, names->pdata[i], g_str_equal, NULL))
      g_string_append_printf (lost, "%s%s", lost->len > 0 ? ", " : "", (char *) names->pdata[i]);
  }
  return g_string_free (lost, FALSE);
}

static gboolean
save (const FileJob *job, const char *path, GBytes *bytes, GError **error)
{
  g_autoptr (Draft) draft = draft_open (job, path, error);

  return draft && draft_write (draft, bytes, error) && draft_publish (draft, error);
}

static gboolean
save_comparison (const FileJob *job, GBytes *png, GError **error)
{
  if (!png || !save (job, job->comparison_path, png, error))
    return FALSE;
  console_say ("Before and after: %s", job->comparison_path);
  return TRUE;
}

/* It is made to be shown to others, so it holds no place, date or name. */
static gboolean
write_comparison (const FileJob *job, GBytes *file, GError **error)
{
  Photo *photo = photo_open (span_of (file), error);
  EffectSettings settings = job->options->effects;
  PhotoKind bare_png = png_kind;

  if (!photo)
    return FALSE;
  settings.compare = TRUE;
  bare_png.omits_tags = TRUE;

  g_autoptr (GBytes) png =
      convert_within_budget (photo, &bare_png, &settings, job->options->quality, error);

  return save_comparison (job, png, error);
}

gboolean
photo_write (const FileJob *job, GBytes *file, GError **error)
{
  g_autoptr (Photo) photo = photo_open (span_of (file), error);
  const PhotoKind *kind = photo ? choose_kind (job, photo, error) : NULL;

  if (!kind)
    return FALSE;

  g_autoptr (GPtrArray) names = list_contents (photo, kind);
  g_autoptr (GBytes) result = convert_within_budget (
      g_steal_pointer (&photo), kind, &job->options->effects, job->options->quality, error);
  g_autofree char *lost = result ? find_losses (names, result, error) : NULL;

  if (!lost || !save (job, job->path, result, error))
    return FALSE;
  console_say ("Wrote %s", job->path);
  if (*lost)
    console_warn ("%s: left out: %s", job->address->label, lost);
  return !job->comparison_path || write_comparison (job, file, error);
}

gboolean
photo_write_comparison (const FileJob *job, const CfPicture *picture, GError **error)
{
  g_autoptr (Photo) photo = photo_new ();

  photo->depth = picture->format == CF_FORMAT_RGBA64_LE ? 16 : 8;
  photo->has_alpha = picture->format == CF_FORMAT_RGBA;
  photo->metadata.primaries = picture->color.primaries;
  photo->metadata.transfer = picture->color.transfer;

  g_autoptr (GBytes) png = image_from_picture (photo, picture, FALSE, error) &&
          image_fit_channels (photo, &png_kind, error)
      ? png_kind.write (photo, job->options->quality, error)
      : NULL;

  return save_comparison (job, png, error);
}

/* A logo may be any picture that libvips reads, such as a GIF or an SVG. */
static Photo *
open_logo (Span file, GError **error)
{
  if (photo_kind_from_content (file, NULL))
    return photo_open (file, error);
  image_library_start ();

  g_autoptr (Photo) photo = photo_new ();
  const char *loader = vips_foreign_find_load_buffer (file.data, file.size);

  photo->file = file;
  return (loader ? image_load (photo, loader, error) : fail (error, "It is not a picture"))
      ? g_steal_pointer (&photo)
      : NULL;
}

static gboolean
read_logo (const char *path, CfPicture *logo, GError **error)
{
  const PhotoKind rgba = { .colors = COLORS_RGB, .most_depth = 8, .holds_alpha = TRUE };
  g_autoptr (GBytes) file = input_file_map (path, error);
  g_autoptr (Photo) photo = file ? open_logo (span_of (file), error) : NULL;

  return photo && photo_read_image (photo, &rgba, error) &&
      image_fit_channels (photo, &rgba, error) &&
      image_to_upright_rgba (photo, photo_orientation (photo), logo, error);
}

gboolean
photo_load_logo (const char *path, CfPicture *logo, GError **error)
{
  if (read_logo (path, logo, error))
    return TRUE;
  g_prefix_error (error, "The logo %s: ", path);
  return FALSE;
}
