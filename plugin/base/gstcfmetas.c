#include "base/gstcfmetasprivate.h"

#include "base/gstcfmapping.h"

/* Keeps an edge that lands on a whole number from being rounded a pixel outwards. */
#define ROUNDING_SLACK 1e-6

typedef struct {
  double left, top, right, bottom;
} Box;

gboolean
gst_cf_meta_has_place (const GstMeta *meta)
{
  GType api = meta->info->api;

  return api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE ||
      gst_meta_api_type_has_tag (api, g_quark_from_static_string (GST_META_TAG_VIDEO_SIZE_STR)) ||
      gst_meta_api_type_has_tag (
          api, g_quark_from_static_string (GST_META_TAG_VIDEO_ORIENTATION_STR));
}

/* Metas count from the buffer's corner, but a frame that is cut to its caps from the crop's. */
static CfRect
find_frame (GstBuffer *buffer, const GstVideoInfo *info)
{
  const GstVideoCropMeta *cut = gst_buffer_get_video_crop_meta (buffer);

  if (!gst_cf_buffer_is_cut_to_caps (buffer, info))
    return (CfRect){ 0, 0, info->width, info->height };
  return (CfRect){ (int) cut->x, (int) cut->y, info->width, info->height };
}

static Box
box_of (CfRect rect)
{
  return (Box){ rect.x, rect.y, (double) rect.x + rect.width, (double) rect.y + rect.height };
}

static Box
intersect (Box a, Box b)
{
  return (Box){ MAX (a.left, b.left), MAX (a.top, b.top), MIN (a.right, b.right),
    MIN (a.bottom, b.bottom) };
}

static gboolean
is_empty (Box box)
{
  return box.left >= box.right || box.top >= box.bottom;
}

static Box
box_around (const CfAffine *map, Box box)
{
  Box around = { INFINITY, INFINITY, -INFINITY, -INFINITY };

  for (int corner = 0; corner < 4; corner++) {
    double from_x = corner & 1 ? box.right : box.left, from_y = corner & 2 ? box.bottom : box.top;
    double x = cf_linear_at (&map->x, from_x, from_y), y = cf_linear_at (&map->y, from_x, from_y);

    around = (Box){ MIN (around.left, x), MIN (around.top, y), MAX (around.right, x),
      MAX (around.bottom, y) };
  }
  return around;
}

/* From the buffer's corner to the frame's. */
static CfRect
in_frame (const GstCfFollower *follower, CfRect box)
{
  const int far = GST_CF_FAR_AWAY;

  return (CfRect){ CLAMP (box.x, -far, far) - follower->frame.x,
    CLAMP (box.y, -far, far) - follower->frame.y, CLAMP (box.width, 0, far),
    CLAMP (box.height, 0, far) };
}

CfRect
gst_cf_follow_box (const GstCfFollower *follower, CfRect rect)
{
  const GstCfMetaMove *move = &follower->move;

  if (move->curved.follow)
    return move->curved.follow (move->curved.data, in_frame (follower, rect));

  Box shown = intersect (box_of (in_frame (follower, rect)), box_of (move->shown));
  Box box = intersect (box_around (&move->to_output, shown), box_of (move->viewport));

  if (is_empty (shown) || is_empty (box))
    return (CfRect){ 0 };

  int x = (int) floor (box.left + ROUNDING_SLACK), y = (int) floor (box.top + ROUNDING_SLACK);
  CfRect whole = { x, y, (int) ceil (box.right - ROUNDING_SLACK) - x,
    (int) ceil (box.bottom - ROUNDING_SLACK) - y };

  return MIN (whole.width, whole.height) > 0 ? whole : (CfRect){ 0 };
}

static gboolean
stays_upright (const GstCfMetaMove *move)
{
  const CfAffine *map = &move->to_output;

  return !move->curved.follow && map->x.per_x > 0 && map->y.per_y > 0 && map->x.per_y == 0 &&
      map->y.per_x == 0;
}

static int
nearest_pixel (double position)
{
  return (int) lround (CLAMP (position, -GST_CF_FAR_AWAY, GST_CF_FAR_AWAY));
}

gboolean
gst_cf_follow_upright (const GstCfFollower *follower, CfRect *rect)
{
  if (!stays_upright (&follower->move))
    return FALSE;

  Box box = box_around (&follower->move.to_output, box_of (in_frame (follower, *rect)));
  int x = nearest_pixel (box.left), y = nearest_pixel (box.top);

  *rect = (CfRect){ x, y, MAX (nearest_pixel (box.right) - x, 1),
    MAX (nearest_pixel (box.bottom) - y, 1) };
  return TRUE;
}

static void
follow_region (
    const GstCfFollower *follower, const GstVideoRegionOfInterestMeta *region, GstBuffer *output)
{
  const guint far = GST_CF_FAR_AWAY;
  CfRect box = gst_cf_follow_box (follower,
      (CfRect){ (int) MIN (region->x, far), (int) MIN (region->y, far), (int) MIN (region->w, far),
          (int) MIN (region->h, far) });

  if (box.width <= 0 || box.height <= 0)
    return;

  GstVideoRegionOfInterestMeta *copy = gst_buffer_add_video_region_of_interest_meta_id (
      output, region->roi_type, box.x, box.y, box.width, box.height);

  copy->id = region->id;
  copy->parent_id = region->parent_id;
  for (GList *link = region->params; link; link = link->next)
    gst_video_region_of_interest_meta_add_param (copy, gst_structure_copy (link->data));
}

static gboolean
only_scales (CfRect frame, const GstCfMetaMove *move)
{
  Box box = box_around (&move->to_output, box_of (move->shown));

  return stays_upright (move) && frame.x == 0 && frame.y == 0 && move->shown.width == frame.width &&
      move->shown.height == frame.height &&
      fabs (box.left) + fabs (box.top) + fabs (box.right - move->out->width) +
          fabs (box.bottom - move->out->height) <
      0.5;
}

/* A transform function that fails may already have added an unmoved copy. */
static gboolean
transform (GstMeta *meta, GstBuffer *input, GstBuffer *output, GQuark kind, gpointer data)
{
  GstMeta *before = gst_buffer_get_meta (output, meta->info->api);

  if (meta->info->transform_func (output, meta, input, kind, data))
    return TRUE;

  GstMeta *after = gst_buffer_get_meta (output, meta->info->api);
  if (after != before)
    gst_buffer_remove_meta (output, after);
  return FALSE;
}

static void
follow_by_matrix (
    GstMeta *meta, GstBuffer *input, GstBuffer *output, CfRect frame, const GstCfMetaMove *move)
{
#if GST_CHECK_VERSION(1, 28, 0)
  const CfLinear *x = &move->to_output.x, *y = &move->to_output.y;
  const CfRect *shown = &move->shown;
  GstVideoMetaTransformMatrix data = {
    .in_info = move->in,
    .in_rectangle = { frame.x + shown->x, frame.y + shown->y, shown->width, shown->height },
    .out_info = move->out,
    .out_rectangle = { 0, 0, move->out->width, move->out->height },
    .matrix = { { x->per_x, x->per_y, cf_linear_at (x, shown->x, shown->y) },
        { y->per_x, y->per_y, cf_linear_at (y, shown->x, shown->y) }, { 0, 0, 1 } },
  };

  /* Boxes follow by two of their corners, which is wrong for a slant. */
  if ((x->per_y == 0 && y->per_x == 0) || (x->per_x == 0 && y->per_y == 0))
    transform (meta, input, output, gst_video_meta_transform_matrix_get_quark (), &data);
#endif
}

static void
follow_by_its_own_function (
    const GstCfFollower *follower, GstMeta *meta, GstBuffer *input, GstBuffer *output)
{
  const GstCfMetaMove *move = &follower->move;
  GstVideoMetaTransform scale = { (GstVideoInfo *) move->in, (GstVideoInfo *) move->out };

  if (!meta->info->transform_func || move->curved.follow)
    return;
  if (!only_scales (follower->frame, move) ||
      !transform (meta, input, output, gst_video_meta_transform_scale_get_quark (), &scale))
    follow_by_matrix (meta, input, output, follower->frame, move);
}

void
gst_cf_meta_follow (GstMeta *meta, GstBuffer *input, GstBuffer *output, const GstCfMetaMove *move)
{
  GstCfFollower follower = { *move, find_frame (input, move->in) };
  GType api = meta->info->api;

  if (move->viewport.width == 0)
    follower.move.viewport = (CfRect){ 0, 0, move->out->width, move->out->height };
  if (api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    follow_region (&follower, (GstVideoRegionOfInterestMeta *) meta, output);
  else if (api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE)
    gst_cf_follow_overlay (&follower, ((GstVideoOverlayCompositionMeta *) meta)->overlay, output);
  else if (api != GST_VIDEO_CROP_META_API_TYPE &&
      !gst_cf_follow_analytics (&follower, meta, input, output))
    follow_by_its_own_function (&follower, meta, input, output);
}
