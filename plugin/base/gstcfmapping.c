#include "base/gstcfmapping.h"

#include "memory/gstcfcudamemory.h"

static gpointer
find_default_map (gpointer unused)
{
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();

  return gst_buffer_add_video_meta (buffer, 0, GST_VIDEO_FORMAT_GRAY8, 1, 1)->map;
}

gboolean
gst_cf_buffer_maps_itself (GstBuffer *buffer)
{
  static GOnce default_map = G_ONCE_INIT;
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  return meta && (gpointer) meta->map != g_once (&default_map, find_default_map, NULL);
}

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

  if (gst_cf_buffer_maps_itself (buffer))
    return GST_CF_PLACE_HOST;
  if (block && cf_block_device (block) == device && has_regular_layout (buffer, info))
    return GST_CF_PLACE_BLOCK;
  if (device->owner && gst_cf_cuda_memory_get_context (buffer) == device->owner)
    return GST_CF_PLACE_CUDA;
  return GST_CF_PLACE_HOST;
}

gboolean
gst_cf_check_allocated (const GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  if (!buffer)
    g_set_error (error, CF_ERROR, CF_ERROR_MEMORY,
        "There is no memory left for a frame of %" G_GSIZE_FORMAT " bytes.", info->size);
  return buffer != NULL;
}

static gboolean
refuse_as_too_small (GstBuffer *buffer, const GstVideoInfo *info, gsize expected, GError **error)
{
  CfFrame frame = gst_cf_frame_describe (info);
  gsize size = gst_buffer_get_size (buffer), unpadded = 0;

  for (int p = 0; p < frame.format.n_planes; p++)
    unpadded += (gsize) frame.plane[p].row_bytes * frame.plane[p].rows;

  g_autofree gchar *hint = size >= unpadded && !gst_buffer_get_video_meta (buffer)
      ? g_strdup_printf (" Its rows seem to lack padding: GStreamer's stride is %d bytes. Pad "
                         "them, or add a GstVideoMeta with their stride.",
            info->stride[0])
      : g_strdup ("");
  g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
      "A buffer of %" G_GSIZE_FORMAT
      " bytes is too small for its %dx%d %s frame, which needs %" G_GSIZE_FORMAT ".%s",
      size, info->width, info->height, GST_VIDEO_INFO_NAME (info), expected, hint);
  return FALSE;
}

static gboolean
check_video_meta (const GstVideoMeta *meta, const GstVideoInfo *info, GError **error)
{
  CfFrame frame = gst_cf_frame_describe (info);
  gboolean fits = meta->format == GST_VIDEO_INFO_FORMAT (info) &&
      meta->n_planes == GST_VIDEO_INFO_N_PLANES (info) && meta->width >= (guint) info->width &&
      meta->height >= (guint) info->height;

  for (int p = 0; fits && !gst_cf_buffer_maps_itself (meta->buffer) && p < frame.format.n_planes;
       p++)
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

/* Bytes from the start of a plane to the frame's first sample in it. */
static gint64
skip_to_frame (
    GstBuffer *buffer, const GstVideoInfo *info, const CfFormat *format, int p, gint64 stride)
{
  if (!gst_cf_buffer_is_cut_to_caps (buffer, info))
    return 0;

  /* Chroma cannot be cut in half: as elsewhere in GStreamer, an odd origin moves back. */
  const GstVideoCropMeta *cut = gst_buffer_get_video_crop_meta (buffer);
  gint64 column = p > 0 ? cut->x >> format->x_shift : cut->x;
  gint64 row = p > 0 ? cut->y >> format->y_shift : cut->y;

  if (format->n_planes == 1)
    column = cut->x >> format->x_shift << format->x_shift;
  return row * stride + column * format->component[p].step;
}

/* A plane is mapped through the one memory in which it starts. */
static gboolean
check_planes (GstBuffer *buffer, const GstVideoMeta *meta, const GstVideoInfo *info, GError **error)
{
  CfFrame frame = gst_cf_frame_describe (info);
  gboolean fits = TRUE;
  gsize expected = 0;

  for (int p = 0; p < frame.format.n_planes; p++) {
    int source = gst_cf_format_plane (info->finfo, p);
    gint64 first = skip_to_frame (buffer, info, &frame.format, p, meta->stride[source]);
    gint64 last = first + (gint64) (frame.plane[p].rows - 1) * meta->stride[source];
    gsize end = MAX (first, last) + frame.plane[p].row_bytes, skip;
    guint index, length;

    expected = MAX (expected, meta->offset[source] + end);
    fits = fits &&
        gst_buffer_find_memory (buffer, meta->offset[source], 1, &index, &length, &skip) &&
        (gint64) skip + MIN (first, last) >= 0 &&
        skip + end <= gst_buffer_peek_memory (buffer, index)->size;
  }
  if (fits)
    return TRUE;
  if (expected > gst_buffer_get_size (buffer))
    return refuse_as_too_small (buffer, info, expected, error);
  g_set_error_literal (error, CF_ERROR, CF_ERROR_INPUT,
      "A buffer's memory is too small for the plane that its video meta puts there.");
  return FALSE;
}

static gboolean
check_crop_meta (GstBuffer *buffer, const GstVideoInfo *info, CfRect *crop, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const GstVideoCropMeta *cut = gst_buffer_get_video_crop_meta (buffer);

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
gst_cf_buffer_check (GstBuffer *buffer, const GstVideoInfo *info, CfRect *crop, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  *crop = (CfRect){ 0, 0, info->width, info->height };
  if ((meta && !check_video_meta (meta, info, error)) ||
      !check_crop_meta (buffer, info, crop, error))
    return FALSE;
  if (meta)
    return gst_cf_buffer_maps_itself (buffer) || check_planes (buffer, meta, info, error);
  return gst_buffer_get_size (buffer) >= info->size ||
      refuse_as_too_small (buffer, info, info->size, error);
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
          meta->height == (guint) info->height && !gst_cf_buffer_maps_itself (buffer));
}

static gboolean
find_planes_in_block (
    GstCfMapping *mapping, GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  if (!(mapping->origin = cf_block_device_data (gst_cf_buffer_get_block (buffer), error)))
    return FALSE;
  for (int p = 0; p < mapping->frame.format.n_planes; p++) {
    int source = gst_cf_format_plane (info->finfo, p);
    CfPlane *plane = &mapping->frame.plane[p];

    plane->data = mapping->origin + gst_buffer_peek_memory (buffer, 0)->offset +
        (meta ? meta->offset : info->offset)[source];
    plane->stride = (meta ? meta->stride : info->stride)[source];
  }
  return TRUE;
}

/* A video meta's map function promises a pointer and a stride, and nothing in GstMapInfo. */
static gboolean
map_planes (GstCfMapping *mapping, GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  GstMapFlags flags = (mapping->write ? GST_MAP_READWRITE : GST_MAP_READ) |
      (mapping->place == GST_CF_PLACE_CUDA ? GST_CF_MAP_CUDA : 0);

  /* Without NO_REF: the map of an empty buffer forgets its flags, and unmapping would unref it. */
  if (!gst_video_frame_map (&mapping->map, (GstVideoInfo *) info, buffer, flags)) {
    g_set_error_literal (error, CF_ERROR, CF_ERROR_INPUT, "A buffer cannot be mapped.");
    return FALSE;
  }
  for (int p = 0; p < mapping->frame.format.n_planes; p++) {
    int source = gst_cf_format_plane (info->finfo, p);
    CfPlane *plane = &mapping->frame.plane[p];

    plane->data = mapping->map.data[source];
    plane->stride = mapping->map.info.stride[source];
    if (ABS (plane->stride) < plane->row_bytes) {
      g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
          "A buffer maps with a stride of %td bytes, but its rows have %d.", plane->stride,
          plane->row_bytes);
      gst_video_frame_unmap (&mapping->map);
      return FALSE;
    }
  }
  return TRUE;
}

gboolean
gst_cf_mapping_open (GstCfMapping *mapping, GstBuffer *buffer, const GstVideoInfo *info,
    GstCfPlace place, gboolean write, GError **error)
{
  CfFrame *frame = &mapping->frame;

  mapping->place = place;
  mapping->write = write;
  *frame = gst_cf_frame_describe_buffer (info, buffer);
  if (!(place == GST_CF_PLACE_BLOCK ? find_planes_in_block : map_planes) (
          mapping, buffer, info, error))
    return FALSE;
  for (int p = 0; p < frame->format.n_planes && frame->plane[p].data; p++)
    frame->plane[p].data += skip_to_frame (buffer, info, &frame->format, p, frame->plane[p].stride);
  mapping->buffer = gst_buffer_ref (buffer);
  return TRUE;
}

void
gst_cf_mapping_close (GstCfMapping *mapping)
{
  if (mapping->buffer && mapping->place != GST_CF_PLACE_BLOCK)
    gst_video_frame_unmap (&mapping->map);
  gst_clear_buffer (&mapping->buffer);
}

gboolean
gst_cf_mapping_is_regular (const GstCfMapping *mapping)
{
  const CfFrame *frame = &mapping->frame;

  for (int p = 0; p < frame->format.n_planes; p++) {
    const CfPlane *plane = &frame->plane[p];

    if (plane->stride < 0 ||
        ((uintptr_t) plane->data | (uintptr_t) plane->stride) % frame->format.sample_bytes)
      return FALSE;
  }
  return TRUE;
}

CfSpans *
gst_cf_mapping_get_spans (const GstCfMapping *mapping, CfRegion region)
{
  CfSpans *spans = cf_spans_new ();

  for (int p = 0; p < mapping->frame.format.n_planes; p++) {
    CfPlane rows = cf_frame_get_rows (&mapping->frame, p, region);
    gsize begin = rows.data - mapping->origin;

    if (rows.rows > 0)
      cf_spans_add (
          spans, (CfSpan){ begin, begin + (rows.rows - 1) * rows.stride + rows.row_bytes });
  }
  return spans;
}
