#include "base/gstcfmetas.h"

#include "base/gstcfmapping.h"

/* Keeps an edge that lands on a whole number from being rounded a pixel outwards. */
#define ROUNDING_SLACK 1e-6
/* Far outside any frame, and safe to add. */
#define FAR_AWAY (1 << 28)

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

/* The whole pixels of the output that show any of @rect. */
static CfRect
find_in_output (CfRect rect, const GstCfMetaMove *move)
{
  Box shown = intersect (box_of (rect), box_of (move->shown));
  Box box = intersect (
      box_around (&move->to_output, shown), (Box){ 0, 0, move->out->width, move->out->height });

  if (is_empty (shown) || is_empty (box))
    return (CfRect){ 0 };

  int x = (int) floor (box.left + ROUNDING_SLACK), y = (int) floor (box.top + ROUNDING_SLACK);
  return (CfRect){ x, y, (int) ceil (box.right - ROUNDING_SLACK) - x,
    (int) ceil (box.bottom - ROUNDING_SLACK) - y };
}

CfRect
gst_cf_region_meta_get_box (
    const GstVideoRegionOfInterestMeta *region, GstBuffer *buffer, const GstVideoInfo *info)
{
  CfRect frame = find_frame (buffer, info);

  return (CfRect){ (int) MIN (region->x, FAR_AWAY) - frame.x,
    (int) MIN (region->y, FAR_AWAY) - frame.y, (int) MIN (region->w, FAR_AWAY),
    (int) MIN (region->h, FAR_AWAY) };
}

void
gst_cf_region_meta_copy (const GstVideoRegionOfInterestMeta *region, GstBuffer *output, CfRect box)
{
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
stays_upright (const CfAffine *map)
{
  return map->x.per_x > 0 && map->y.per_y > 0 && map->x.per_y == 0 && map->y.per_x == 0;
}

static int
nearest_pixel (double position)
{
  return (int) lround (CLAMP (position, -FAR_AWAY, FAR_AWAY));
}

/* A rectangle can be moved and stretched, but not turned. */
static void
follow_composition (GstVideoOverlayComposition *composition, CfRect frame, GstBuffer *output,
    const GstCfMetaMove *move)
{
  g_autoptr (GstVideoOverlayComposition) moved = gst_video_overlay_composition_new (NULL);

  for (guint i = 0; i < gst_video_overlay_composition_n_rectangles (composition); i++) {
    GstVideoOverlayRectangle *original =
        gst_video_overlay_composition_get_rectangle (composition, i);
    CfRect place;

    gst_video_overlay_rectangle_get_render_rectangle (
        original, &place.x, &place.y, (guint *) &place.width, (guint *) &place.height);
    place.x -= frame.x;
    place.y -= frame.y;
    if (find_in_output (place, move).width == 0)
      continue;

    g_autoptr (GstVideoOverlayRectangle) copy = gst_video_overlay_rectangle_copy (original);
    Box box = box_around (&move->to_output, box_of (place));
    int x = nearest_pixel (box.left), y = nearest_pixel (box.top);

    gst_video_overlay_rectangle_set_render_rectangle (copy, x, y,
        MAX (nearest_pixel (box.right) - x, 1), MAX (nearest_pixel (box.bottom) - y, 1));
    gst_video_overlay_composition_add_rectangle (moved, copy);
  }
  if (gst_video_overlay_composition_n_rectangles (moved) > 0)
    gst_buffer_add_video_overlay_composition_meta (output, moved);
}

static gboolean
only_scales (CfRect frame, const GstCfMetaMove *move)
{
  Box box = box_around (&move->to_output, box_of (move->shown));

  return stays_upright (&move->to_output) && frame.x == 0 && frame.y == 0 &&
      move->shown.width == frame.width && move->shown.height == frame.height &&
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

void
gst_cf_meta_follow (GstMeta *meta, GstBuffer *input, GstBuffer *output, const GstCfMetaMove *move)
{
  GstVideoMetaTransform scale = { (GstVideoInfo *) move->in, (GstVideoInfo *) move->out };
  CfRect frame = find_frame (input, move->in);
  GType api = meta->info->api;

  if (api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
    const GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *) meta;

    gst_cf_region_meta_copy (region, output,
        find_in_output (gst_cf_region_meta_get_box (region, input, move->in), move));
  } else if (api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE) {
    if (stays_upright (&move->to_output))
      follow_composition (((GstVideoOverlayCompositionMeta *) meta)->overlay, frame, output, move);
  } else if (api != GST_VIDEO_CROP_META_API_TYPE && meta->info->transform_func) {
    if (!only_scales (frame, move) ||
        !transform (meta, input, output, gst_video_meta_transform_scale_get_quark (), &scale))
      follow_by_matrix (meta, input, output, frame, move);
  }
}
