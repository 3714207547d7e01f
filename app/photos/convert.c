#include "photos/convert.h"

#include <math.h>

#include "options.h"
#include "photos/image.h"

#define FIRST_TRANSPOSING_ORIENTATION 5

int
photo_orientation (const Photo *photo)
{
  return photo->ignores_exif_orientation ? 1 : metadata_exif_orientation (&photo->metadata);
}

gboolean
photo_read_image (Photo *photo, const PhotoKind *kind, GError **error)
{
  return (!photo->kind || !photo->kind->read_pixels || photo->kind->read_pixels (photo, error)) &&
      image_fit_colors (photo, kind, error);
}

/* A quarter turn of 4:2:2 would cost half of its color. */
static gboolean
can_use_planes (const Photo *photo, const PhotoKind *kind, const EffectSettings *settings)
{
  return kind == photo->kind && photo->planes.format &&
      (photo->planes.format != CF_FORMAT_Y42B ||
          (photo_orientation (photo) < FIRST_TRANSPOSING_ORIENTATION && settings->angle == 0));
}

static void
describe_pixels (const Metadata *metadata, CfPicture *picture)
{
  const double finest_ratio = 1000;

  if (metadata_needs_code_points (metadata)) {
    picture->color.primaries = metadata->primaries;
    picture->color.transfer = metadata->transfer;
  }
  if (metadata->density[0] > 0) {
    picture->aspect_n =
        CLAMP (round (finest_ratio * metadata->density[1] / metadata->density[0]), 1, G_MAXUINT16);
    picture->aspect_d = finest_ratio;
  }
}

static void
update_metadata (Photo *photo, const PhotoKind *kind, const CfPicture *in, const CfPicture *out,
    const PixelChange *change)
{
  Metadata *metadata = &photo->metadata;

  if (kind != photo->kind)
    g_array_set_size (metadata->blocks, 0);
  if (!photo_profile_suits (photo))
    g_clear_pointer (&metadata->icc, g_bytes_unref);
  if (kind->omits_tags) {
    g_clear_pointer (&metadata->exif, g_bytes_unref);
    g_clear_pointer (&metadata->xmp, g_bytes_unref);
    g_clear_pointer (&metadata->resources, g_bytes_unref);
  }
  if (metadata_needs_code_points (metadata) && !kind->holds_code_points)
    metadata->primaries = metadata->transfer = 0;
  if (in->aspect_n != in->aspect_d && out->aspect_d > 0 && change->has_moved)
    metadata->density[1] = metadata->density[0] * out->aspect_n / out->aspect_d;
  metadata_update (metadata, change);
}

/* A property of Google's Photo Sphere, as an attribute or an element, or NULL. */
static char *
find_panorama_tag (GBytes *xmp, const char *name)
{
  g_autofree char *pattern = g_strdup_printf ("GPano:%s\\s*(?:=\\s*[\"']|>)\\s*(\\w+)", name);
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  return g_bytes_get_size (xmp) > 0 &&
          g_regex_match_full (regex, g_bytes_get_data (xmp, NULL), (gssize) g_bytes_get_size (xmp),
              0, 0, &match, NULL)
      ? g_match_info_fetch (match, 1)
      : NULL;
}

static gboolean
goes_all_the_way_round (GBytes *xmp)
{
  g_autofree char *projection = xmp ? find_panorama_tag (xmp, "ProjectionType") : NULL;

  if (g_strcmp0 (projection, "equirectangular") != 0 && g_strcmp0 (projection, "cylindrical") != 0)
    return FALSE;

  g_autofree char *full = find_panorama_tag (xmp, "FullPanoWidthPixels");
  g_autofree char *shown = find_panorama_tag (xmp, "CroppedAreaImageWidthPixels");
  return !full || !shown || g_str_equal (full, shown);
}

static Effects *
open_effects (const Photo *photo, const EffectSettings *settings, int orientation,
    gboolean turns_back, GError **error)
{
  static const Direction directions[] = { 0, DIRECTION_IDENTITY, DIRECTION_HORIZ, DIRECTION_180,
    DIRECTION_VERT, DIRECTION_UL_LR, DIRECTION_90R, DIRECTION_UR_LL, DIRECTION_90L };
  EffectSettings still = *settings;
  g_auto (GStrv) dehaze = g_strdupv (settings->dehaze);

  /* No picture follows, so none is remembered. */
  settings_append (&dehaze, "smoothing", "0");
  still.dehaze = dehaze;
  still.wraps = goes_all_the_way_round (photo->metadata.xmp);
  /* The codecs set the pace, so opening a GPU does not pay. */
  return effects_new (device_for_work (0), &still, directions[orientation], turns_back, error);
}

GBytes *
photo_convert (Photo *photo, const PhotoKind *kind, const EffectSettings *settings, int quality,
    GError **error)
{
  int orientation = photo_orientation (photo);
  gboolean changes_layout = effect_settings_change_layout (settings);
  gboolean turns_back = kind == photo->kind && !changes_layout;
  gboolean has_planes = can_use_planes (photo, kind, settings);
  g_autoptr (Image) decoded = NULL;
  CfPicture in;

  if (has_planes ? !jpeg_read_planes (photo, error)
                 : !photo_read_image (photo, kind, error) ||
              !(decoded = image_to_picture (photo, &in, error)))
    return NULL;
  if (has_planes)
    in = photo->planes;
  describe_pixels (&photo->metadata, &in);

  g_autoptr (Effects) effects = open_effects (photo, settings, orientation, turns_back, error);

  if (!effects)
    return NULL;

  gboolean becomes_srgb = metadata_needs_code_points (&photo->metadata) && !kind->holds_code_points;
  gboolean is_in_place = !changes_layout && !becomes_srgb && (turns_back || orientation == 1);
  g_autofree gpointer memory = NULL;
  CfPicture out = in;

  if (!is_in_place &&
      (!effects_describe_result (effects, &in, &out, error) ||
          !(memory = planes_allocate (&out, error))))
    return NULL;
  if (becomes_srgb) {
    out.color.primaries = SRGB_PRIMARIES;
    out.color.transfer = SRGB_TRANSFER;
  }
  if (!effects_process (effects, &in, &out, CF_NO_TIME, error))
    return NULL;
  g_clear_pointer (&effects, effects_free);
  if (!is_in_place) {
    g_clear_object (&decoded);
    g_clear_pointer (&photo->planes_memory, g_free);
  }

  PixelChange change = { out.width, out.height, !turns_back || photo->is_turned,
    out.width != in.width || out.height != in.height || settings->angle != 0 || settings->warp ||
        (orientation != 1 && !turns_back) };

  update_metadata (photo, kind, &in, &out, &change);
  photo->width = out.width;
  photo->height = out.height;
  if (has_planes)
    photo->planes = out;
  else if (!image_from_picture (photo, &out, change.has_moved, error) ||
      !image_fit_channels (photo, kind, error))
    return NULL;
  return kind->write (photo, quality, error);
}
