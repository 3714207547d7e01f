/* An overlay's rectangles cannot slant or bend, so their pixels are drawn anew, on the CPU. */
#include "base/gstcfformat.h"
#include "base/gstcfmetasprivate.h"
#include "image/crop.h"
#include "image/resample/resample.h"

static GstCfLayer
layer_of (const GstVideoFrame *mapped, CfRect place)
{
  GstCfLayer layer = { gst_cf_frame_describe (&mapped->info),
    { { (double) place.width / mapped->info.width, 0, place.x },
        { 0, (double) place.height / mapped->info.height, place.y } } };

  layer.pixels.plane[0].data = GST_VIDEO_FRAME_PLANE_DATA (mapped, 0);
  layer.pixels.format.full_range = true; /* so that black is 0 in a mask */
  return layer;
}

/* Leaves the pixels that reach into @shown, which some do. */
static void
crop_layer (GstCfLayer *layer, CfRect shown)
{
  CfAffine map = cf_affine_invert (layer->to_frame);
  double width = layer->pixels.width, height = layer->pixels.height, slack = 1e-6;
  int left = (int) CLAMP (cf_linear_at (&map.x, shown.x, 0) + slack, 0, width - 1);
  int top = (int) CLAMP (cf_linear_at (&map.y, 0, shown.y) + slack, 0, height - 1);
  double right = ceil (cf_linear_at (&map.x, shown.x + shown.width, 0) - slack);
  double bottom = ceil (cf_linear_at (&map.y, 0, shown.y + shown.height) - slack);

  layer->pixels = cf_frame_crop (&layer->pixels,
      (CfRect){ left, top, (int) CLAMP (right, left + 1, width) - left,
          (int) CLAMP (bottom, top + 1, height) - top });
  layer->to_frame = cf_affine_after (layer->to_frame, cf_affine_shift (left, top));
}

static void
redraw (
    const GstCfMetaMove *move, const GstCfLayer *from, const GstCfLayer *to, CfInterpolation filter)
{
  if (move->curved.redraw) {
    move->curved.redraw (move->curved.data, from, to, filter);
    return;
  }

  CfResampling how = { { 0, 0, from->pixels.width, from->pixels.height },
    { 0, 0, to->pixels.width, to->pixels.height },
    cf_affine_after (
        cf_affine_invert (cf_affine_after (move->to_output, from->to_frame)), to->to_frame),
    filter };
  CfResampleJob job = cf_resample_job (&from->pixels, &to->pixels, &how);
  CfWorkers *workers = cf_workers_new (1);

  cf_resample_operation.run_cpu (&job, workers);
  cf_workers_free (workers);
}

static CfRect
find_place (const GstCfFollower *follower, CfRect box)
{
  CfRect place = gst_cf_follow_box (follower, box);
  int width = follower->move.out->width;

  /* What leaves a panorama at one end comes back at the other. */
  if (follower->move.curved.follow && place.width > 0 &&
      (place.x == 0 || place.x + place.width == width))
    return (CfRect){ 0, place.y, width, place.height };
  return place;
}

/* A mask's pixels for each of the output's, along one side. */
static double
find_mask_density (const GstVideoMeta *mask, CfRect from, CfRect to)
{
  double density = MAX ((double) mask->width / from.width, (double) mask->height / from.height);
  double shrinkage = sqrt ((double) from.width * from.height / to.width / to.height);

  return MIN (density * MAX (shrinkage, 1), 1);
}

GstBuffer *
gst_cf_follow_pixels (
    const GstCfFollower *follower, GstBuffer *pixels, CfRect *box, gboolean is_mask)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (pixels);
  CfRect from = *box, to = *box = find_place (follower, from);
  GstVideoInfo in, out;
  GstVideoFrame source, target;

  if (to.width <= 0 || !meta ||
      !gst_video_info_set_format (&in, meta->format, meta->width, meta->height) ||
      !gst_video_frame_map (&source, &in, pixels, GST_MAP_READ))
    return NULL;

  double density = is_mask ? find_mask_density (meta, from, to) : 1;

  gst_video_info_set_format (
      &out, meta->format, (guint) ceil (to.width * density), (guint) ceil (to.height * density));

  GstBuffer *result = gst_buffer_new_allocate (NULL, out.size, NULL);

  gst_buffer_add_video_meta (result, 0, meta->format, out.width, out.height);
  if (gst_video_frame_map (&target, &out, result, GST_MAP_WRITE)) {
    from.x -= follower->frame.x;
    from.y -= follower->frame.y;

    GstCfLayer before = layer_of (&source, from), after = layer_of (&target, to);

    crop_layer (&before, follower->move.shown);
    redraw (&follower->move, &before, &after,
        is_mask ? CF_INTERPOLATION_NEAREST : CF_INTERPOLATION_BILINEAR);
    gst_video_frame_unmap (&target);
  } else {
    gst_clear_buffer (&result);
  }
  gst_video_frame_unmap (&source);
  return result;
}

static GstVideoOverlayRectangle *
redraw_rectangle (const GstCfFollower *follower, GstVideoOverlayRectangle *original, CfRect box)
{
  g_autoptr (GstBuffer) pixels = gst_cf_follow_pixels (
      follower, gst_video_overlay_rectangle_get_pixels_unscaled_argb (original, 0), &box, FALSE);

  return pixels
      ? gst_video_overlay_rectangle_new_raw (pixels, box.x, box.y, box.width, box.height, 0)
      : NULL;
}

/* All that the redrawn pixels depend on. The sequence number changes with the pixels and alpha. */
static GBytes *
identify (const GstCfFollower *follower, GstVideoOverlayRectangle *original, CfRect box)
{
  const GstCfMetaMove *move = &follower->move;
  const CfRect boxes[] = { box, follower->frame, move->shown, move->viewport };
  guint number = gst_video_overlay_rectangle_get_seqnum (original);
  GByteArray *key = g_byte_array_new ();

  g_byte_array_append (key, (const guint8 *) &number, sizeof number);
  g_byte_array_append (key, (const guint8 *) boxes, sizeof boxes);
  g_byte_array_append (key, (const guint8 *) &move->to_output, sizeof move->to_output);
  g_byte_array_append (key, move->curved.data, move->curved.size);
  return g_byte_array_free_to_bytes (key);
}

/* What is redrawn goes into @now, and is taken from the move's earlier ones if it can be. */
static GstVideoOverlayRectangle *
follow_rectangle (
    const GstCfFollower *follower, GstVideoOverlayRectangle *original, GHashTable *now)
{
  GHashTable *earlier = follower->move.redrawn ? *follower->move.redrawn : NULL;
  GstVideoOverlayRectangle *result;
  CfRect box;

  gst_video_overlay_rectangle_get_render_rectangle (
      original, &box.x, &box.y, (guint *) &box.width, (guint *) &box.height);
  if (gst_cf_follow_box (follower, box).width <= 0)
    return NULL;
  if (gst_cf_follow_upright (follower, &box)) {
    result = gst_video_overlay_rectangle_copy (original);
    gst_video_overlay_rectangle_set_render_rectangle (result, box.x, box.y, box.width, box.height);
    return result;
  }

  g_autoptr (GBytes) key = identify (follower, original, box);

  if (earlier && (result = g_hash_table_lookup (earlier, key)))
    gst_video_overlay_rectangle_ref (result);
  else
    result = redraw_rectangle (follower, original, box);
  if (result)
    g_hash_table_insert (now, g_steal_pointer (&key), gst_video_overlay_rectangle_ref (result));
  return result;
}

void
gst_cf_follow_overlay (
    const GstCfFollower *follower, GstVideoOverlayComposition *composition, GstBuffer *output)
{
  g_autoptr (GstVideoOverlayComposition) moved = gst_video_overlay_composition_new (NULL);
  g_autoptr (GHashTable) redrawn = g_hash_table_new_full (g_bytes_hash, g_bytes_equal,
      (GDestroyNotify) g_bytes_unref, (GDestroyNotify) gst_mini_object_unref);

  for (guint i = 0; i < gst_video_overlay_composition_n_rectangles (composition); i++) {
    g_autoptr (GstVideoOverlayRectangle) rectangle = follow_rectangle (
        follower, gst_video_overlay_composition_get_rectangle (composition, i), redrawn);

    if (rectangle)
      gst_video_overlay_composition_add_rectangle (moved, rectangle);
  }
  if (gst_video_overlay_composition_n_rectangles (moved) > 0)
    gst_buffer_add_video_overlay_composition_meta (output, moved);
  if (follower->move.redrawn) {
    g_clear_pointer (follower->move.redrawn, g_hash_table_unref);
    *follower->move.redrawn = g_steal_pointer (&redrawn);
  }
}
