#include "base/gstcfmapping.h"

#include "memory/gstcfcudamemory.h"

static gboolean
has_regular_layout (GstBuffer *buffer, const GstVideoInfo *info)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  gsize low_bits = gst_buffer_peek_memory (buffer, 0)->offset;

  for (guint p = 0; meta && p < meta->n_planes; p++) {
    if (meta->stride[p] <= 0)
      return FALSE;
    low_bits |= meta->offset[p] | (gsize) meta->stride[p];
  }
  return info->finfo->bits == 8 || low_bits % 2 == 0;
}

GstCfPlace
gst_cf_buffer_get_place (GstBuffer *buffer, const GstVideoInfo *info, CfDevice *device)
{
  CfBlock *block = gst_cf_buffer_get_block (buffer);

  if (block && cf_block_device (block) == device && has_regular_layout (buffer, info))
    return GST_CF_PLACE_BLOCK;
  if (device->owner && gst_cf_cuda_memory_get_context (buffer) == device->owner)
    return GST_CF_PLACE_CUDA;
  return GST_CF_PLACE_HOST;
}

static gboolean
refuse_as_too_small (GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
      "A buffer of %" G_GSIZE_FORMAT " bytes is too small for its %dx%d %s frame.",
      gst_buffer_get_size (buffer), info->width, info->height, GST_VIDEO_INFO_NAME (info));
  return FALSE;
}

static gboolean
check_video_meta (const GstVideoMeta *meta, const GstVideoInfo *info, GError **error)
{
  CfFrame frame = gst_cf_frame_describe (info);
  gboolean fits = meta->format == GST_VIDEO_INFO_FORMAT (info) &&
      meta->n_planes == GST_VIDEO_INFO_N_PLANES (info) && meta->width >= (guint) info->width &&
      meta->height >= (guint) info->height;

  for (int p = 0; fits && p < frame.format.n_planes; p++)
    fits = ABS ((gint64) meta->stride[gst_cf_format_plane (info->finfo, p)]) >=
        frame.plane[p].row_bytes;
  if (!fits)
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
        "A buffer's video meta (%ux%u %s, stride %d) does not hold its %dx%d %s frame.",
        meta->width, meta->height, gst_video_format_to_string (meta->format), meta->stride[0],
        info->width, info->height, GST_VIDEO_INFO_NAME (info));
  return fits;
}

gboolean
gst_cf_buffer_is_cut_to_caps (GstBuffer *buffer, const GstVideoInfo *info)
{
  const GstVideoCropMeta *cut = gst_buffer_get_video_crop_meta (buffer);

  return cut && cut->width == (guint) info->width && cut->height == (guint) info->height;
}

gboolean
gst_cf_buffer_check (GstBuffer *buffer, const GstVideoInfo *info, CfRect *crop, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const GstVideoCropMeta *cut = gst_buffer_get_video_crop_meta (buffer);

  *crop = (CfRect){ 0, 0, info->width, info->height };
  if (meta && !check_video_meta (meta, info, error))
    return FALSE;
  if (gst_buffer_get_size (buffer) < (meta ? 1 : info->size))
    return refuse_as_too_small (buffer, info, error);
  if (!cut)
    return TRUE;

  gboolean to_caps = gst_cf_buffer_is_cut_to_caps (buffer, info);
  guint64 width = meta && to_caps ? meta->width : (guint) info->width;
  guint64 height = meta && to_caps ? meta->height : (guint) info->height;
  if (cut->width == 0 || cut->height == 0 || (guint64) cut->x + cut->width > width ||
      (guint64) cut->y + cut->height > height) {
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
        "A buffer's crop meta (%ux%u at %u, %u) is empty or leaves the frame.", cut->width,
        cut->height, cut->x, cut->y);
    return FALSE;
  }
  if (!to_caps)
    *crop = (CfRect){ (int) cut->x, (int) cut->y, (int) cut->width, (int) cut->height };
  return TRUE;
}

gboolean
gst_cf_buffer_has_default_layout (GstBuffer *buffer, const GstVideoInfo *info)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  for (guint p = 0; meta && p < meta->n_planes; p++) {
    if (meta->offset[p] != info->offset[p] || meta->stride[p] != info->stride[p])
      return FALSE;
  }
  return !meta ||
      (gst_buffer_get_size (buffer) == info->size && meta->width == (guint) info->width &&
          meta->height == (guint) info->height);
}

/* Points a plane of the descriptor into the map; FALSE if it would leave the memory. */
static gboolean
locate_plane (GstCfView *view, int p, int left, int top)
{
  const CfFormat *format = &view->frame.format;
  CfPlane *plane = &view->frame.plane[p];
  int source = gst_cf_format_plane (view->map.info.finfo, p);
  const GstMapInfo *map = &view->map.map[view->map.meta ? source : 0];
  /* Chroma cannot be cut in half: as elsewhere in GStreamer, an odd origin moves back. */
  gint64 column = p > 0 ? left >> format->x_shift : left;

  if (format->n_planes == 1)
    column = left >> format->x_shift << format->x_shift;
  plane->stride = view->map.info.stride[source];

  gint64 first = (guint8 *) view->map.data[source] - map->data +
      (p > 0 ? top >> format->y_shift : top) * plane->stride + column * format->component[p].step;
  gint64 last = first + (plane->rows - 1) * plane->stride;
  if (MIN (first, last) < 0 || MAX (first, last) + plane->row_bytes > (gint64) map->size)
    return FALSE;
  plane->data = map->data ? map->data + first : NULL;
  return TRUE;
}

gboolean
gst_cf_view_open (GstCfView *view, GstBuffer *buffer, const GstVideoInfo *info, GstCfPlace place,
    gboolean write, GError **error)
{
  static const GstMapFlags place_flags[] = {
    [GST_CF_PLACE_BLOCK] = GST_CF_MAP_DEVICE, [GST_CF_PLACE_CUDA] = GST_CF_MAP_CUDA
  };
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const GstVideoCropMeta *cut =
      gst_cf_buffer_is_cut_to_caps (buffer, info) ? gst_buffer_get_video_crop_meta (buffer) : NULL;

  for (guint p = 0; meta && p < meta->n_planes; p++) {
    if (meta->offset[p] >= gst_buffer_get_size (buffer))
      return refuse_as_too_small (buffer, info, error);
  }
  /* If the map were left to allocate and failed, GStreamer would map a copy instead. */
  if (place == GST_CF_PLACE_BLOCK &&
      !cf_block_device_data (gst_cf_buffer_get_block (buffer), error))
    return FALSE;
  /* Without NO_REF: the map of an empty buffer forgets its flags, and unmapping would unref it. */
  if (!gst_video_frame_map (&view->map, (GstVideoInfo *) info, buffer,
          (write ? GST_MAP_READWRITE : GST_MAP_READ) | place_flags[place])) {
    g_set_error_literal (error, CF_ERROR, CF_ERROR_INPUT, "A buffer cannot be mapped.");
    return FALSE;
  }
  view->buffer = gst_buffer_ref (buffer);
  view->place = place;
  view->write = write;
  view->frame = gst_cf_frame_describe (info);
  for (int p = 0; p < view->frame.format.n_planes; p++) {
    if (!locate_plane (view, p, cut ? (int) cut->x : 0, cut ? (int) cut->y : 0)) {
      gst_cf_view_close (view);
      return refuse_as_too_small (buffer, info, error);
    }
  }
  return TRUE;
}

void
gst_cf_view_close (GstCfView *view)
{
  if (!view->buffer)
    return;
  gst_video_frame_unmap (&view->map);
  gst_clear_buffer (&view->buffer);
}

gboolean
gst_cf_view_is_regular (const GstCfView *view)
{
  const CfFrame *frame = &view->frame;

  for (int p = 0; p < frame->format.n_planes; p++) {
    const CfPlane *plane = &frame->plane[p];

    if (plane->stride < 0 ||
        ((uintptr_t) plane->data | (uintptr_t) plane->stride) % frame->format.sample_bytes)
      return FALSE;
  }
  return TRUE;
}

CfPlane
gst_cf_view_get_rows (const GstCfView *view, int plane, GstCfRegion region)
{
  CfPlane rows = view->frame.plane[plane];
  /* Luma comes in the rows that share their chroma, as in a strip or a tile. */
  int shift = view->frame.format.y_shift, scale = plane == 0 ? 1 << shift : 1;
  int top = (MAX (region.top, 0) >> shift) * scale;
  int bottom = MIN (cf_shift_up (MAX (region.bottom, 0), shift) * scale, rows.rows);

  rows.rows = region.planes >> plane & 1 && rows.row_bytes > 0 ? MAX (bottom - top, 0) : 0;
  if (rows.rows > 0)
    rows.data += top * rows.stride;
  return rows;
}

CfSpans *
gst_cf_view_get_spans (const GstCfView *view, GstCfRegion region)
{
  const GstMapInfo *map = &view->map.map[0];
  const uint8_t *origin = map->data - map->memory->offset;
  CfSpans *spans = cf_spans_new ();

  for (int p = 0; p < view->frame.format.n_planes; p++) {
    CfPlane rows = gst_cf_view_get_rows (view, p, region);
    gsize begin = rows.data - origin;

    if (rows.rows > 0)
      cf_spans_add (
          spans, (CfSpan){ begin, begin + (rows.rows - 1) * rows.stride + rows.row_bytes });
  }
  return spans;
}
