#include "base/gstcfformat.h"

#include "image/formats.h"
#include "memory/gstcfcudamemory.h"

/* Those that libgstcuda allocates from 1.24 on, but for NV21, which it gives too little room at an
 * odd height. */
#define CUDA_MEMORY_FORMATS \
  "{ NV12, I420, YV12, Y42B, Y444, YUY2, UYVY, P010_10LE, I420_10LE, RGBA, BGRA, ARGB, ABGR, " \
  "RGBx, BGRx, RGB, BGR, RGBP, BGRP, GBR, I422_10LE, Y444_10LE }"

/* With a list of interlace modes, a caps filter after `filesrc` would have to name one. */
static GstCaps *
caps_for (const gchar *formats, GstCfScan scan)
{
  g_autofree gchar *text = g_strdup_printf (
      "video/x-raw, format=(string)%s, width=[1,%d], height=[1,%d], framerate=%s%s", formats,
      CF_MAX_SIZE, CF_MAX_SIZE, GST_VIDEO_FPS_RANGE,
      scan == GST_CF_SCAN_ANY ? "" : ", interlace-mode=(string)progressive");

  return gst_caps_from_string (text);
}

GstCaps *
gst_cf_video_caps (const gchar *formats, GstCfScan scan)
{
  GstCaps *caps = caps_for (formats, scan);

  if (!gst_cf_cuda_memory_is_built ())
    return caps;

  g_autoptr (GstCaps) allocatable = caps_for (CUDA_MEMORY_FORMATS, scan);
  GstCaps *on_device = gst_caps_intersect (caps, allocatable);
  gst_caps_set_features_simple (on_device, gst_caps_features_from_string (GST_CF_CUDA_FEATURE));
  return gst_caps_merge (caps, on_device);
}

gboolean
gst_cf_video_info_from_caps (GstVideoInfo *info, const GstCaps *caps)
{
  GstVideoColorimetry given = { 0 };
  GstVideoInfo usual;

  if (!gst_video_info_from_caps (info, caps) ||
      !gst_video_info_set_format (&usual, GST_VIDEO_INFO_FORMAT (info), info->width, info->height))
    return FALSE;

  /* These keep their fields apart. */
  if (info->interlace_mode == GST_VIDEO_INTERLACE_MODE_FIELDS ||
      info->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE)
    return FALSE;

  const GstStructure *structure = gst_caps_get_structure (caps, 0);
  const gchar *colorimetry = gst_structure_get_string (structure, "colorimetry");
  const gchar *site = gst_structure_get_string (structure, "chroma-site");

  if (colorimetry)
    gst_video_colorimetry_from_string (&given, colorimetry);
  if (given.range == GST_VIDEO_COLOR_RANGE_UNKNOWN)
    given.range = usual.colorimetry.range;
  if (GST_VIDEO_INFO_IS_RGB (info) || given.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN ||
      given.matrix == GST_VIDEO_COLOR_MATRIX_RGB)
    given.matrix = usual.colorimetry.matrix;
  info->colorimetry = given;
  info->chroma_site =
      site ? gst_video_chroma_site_from_string (site) : GST_VIDEO_CHROMA_SITE_UNKNOWN;
  /* GStreamer's rule, which each of its versions applies in other cases. */
  if (info->chroma_site == GST_VIDEO_CHROMA_SITE_UNKNOWN && GST_VIDEO_INFO_IS_YUV (info))
    info->chroma_site =
        info->height > 576 ? GST_VIDEO_CHROMA_SITE_MPEG2 : GST_VIDEO_CHROMA_SITE_JPEG;
  return TRUE;
}

int
gst_cf_format_plane (const GstVideoFormatInfo *format, int plane)
{
  return format->n_planes == 3 ? (int) format->plane[plane] : plane;
}

static CfTransfer
describe_transfer (GstVideoTransferFunction transfer)
{
  switch (transfer) {
    case GST_VIDEO_TRANSFER_UNKNOWN:
      return CF_TRANSFER_UNKNOWN;
    case GST_VIDEO_TRANSFER_SMPTE2084:
      return CF_TRANSFER_PQ;
    case GST_VIDEO_TRANSFER_ARIB_STD_B67:
      return CF_TRANSFER_HLG;
    case GST_VIDEO_TRANSFER_GAMMA10:
      return CF_TRANSFER_LINEAR;
    case GST_VIDEO_TRANSFER_GAMMA18:
      return CF_TRANSFER_GAMMA_18;
    case GST_VIDEO_TRANSFER_GAMMA20:
      return CF_TRANSFER_GAMMA_20;
    case GST_VIDEO_TRANSFER_GAMMA22:
    case GST_VIDEO_TRANSFER_ADOBERGB:
      return CF_TRANSFER_GAMMA_22;
    case GST_VIDEO_TRANSFER_GAMMA28:
      return CF_TRANSFER_GAMMA_28;
    case GST_VIDEO_TRANSFER_LOG100:
      return CF_TRANSFER_LOG_100;
    case GST_VIDEO_TRANSFER_LOG316:
      return CF_TRANSFER_LOG_316;
    default:
      return CF_TRANSFER_SDR;
  }
}

static CfPrimaries
describe_primaries (GstVideoColorPrimaries primaries)
{
  const GstVideoColorPrimariesInfo *info = gst_video_color_primaries_get_info (primaries);

  return (CfPrimaries){ { (float) info->Rx, (float) info->Ry },
    { (float) info->Gx, (float) info->Gy }, { (float) info->Bx, (float) info->By },
    { (float) info->Wx, (float) info->Wy } };
}

static void
describe_color (CfFormat *format, const GstVideoInfo *info)
{
  GstVideoColorRange range = info->colorimetry.range;
  gdouble kr, kb;

  if (format->model == CF_MODEL_RGB ||
      !gst_video_color_matrix_get_Kr_Kb (info->colorimetry.matrix, &kr, &kb)) {
    gboolean standard_definition = format->model == CF_MODEL_YUV && info->height <= 576;

    gst_video_color_matrix_get_Kr_Kb (
        standard_definition ? GST_VIDEO_COLOR_MATRIX_BT601 : GST_VIDEO_COLOR_MATRIX_BT709, &kr,
        &kb);
  }
  format->kr = (float) kr;
  format->kb = (float) kb;
  format->full_range = range == GST_VIDEO_COLOR_RANGE_UNKNOWN
      ? format->model != CF_MODEL_YUV
      : range == GST_VIDEO_COLOR_RANGE_0_255;
  format->x_cosited = info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED;
  format->y_cosited = info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED;
  format->transfer = describe_transfer (info->colorimetry.transfer);
  format->primaries = describe_primaries (info->colorimetry.primaries);
}

static gpointer
index_formats (gpointer unused)
{
  GHashTable *index = g_hash_table_new (NULL, NULL);

  for (int name = 1; name <= CF_LAST_FORMAT; name++)
    g_hash_table_insert (index,
        GINT_TO_POINTER (gst_video_format_from_string (cf_pixel_format_name (name))),
        GINT_TO_POINTER (name));
  return index;
}

CfFormat
gst_cf_format_describe (const GstVideoFormatInfo *format)
{
  static GOnce index = G_ONCE_INIT;

  return cf_pixel_format_describe (GPOINTER_TO_INT (g_hash_table_lookup (
      g_once (&index, index_formats, NULL), GINT_TO_POINTER (format->format))));
}

CfFrame
gst_cf_frame_describe (const GstVideoInfo *info)
{
  CfFormat format = gst_cf_format_describe (info->finfo);

  format.interlaced = info->interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
      info->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED;
  describe_color (&format, info);

  CfFrame frame = cf_frame_describe (&format, info->width, info->height);
  for (int p = 0; p < format.n_planes; p++)
    frame.plane[p].stride = info->stride[gst_cf_format_plane (info->finfo, p)];
  return frame;
}

static gboolean
has_room_for_row (const GstVideoInfo *info, GstBuffer *buffer, guint plane, const CfPlane *rows)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const gsize *offset = meta ? meta->offset : info->offset;
  gint stride = (meta ? meta->stride : info->stride)[plane];
  gsize size = (gsize) stride * rows->rows + rows->row_bytes, skip;
  guint index, length;

  for (guint other = 0; other < GST_VIDEO_INFO_N_PLANES (info); other++) {
    if (other != plane && offset[other] >= offset[plane] && offset[other] < offset[plane] + size)
      return FALSE;
  }
  return stride > 0 && offset[plane] + size <= gst_buffer_get_size (buffer) &&
      gst_buffer_find_memory (buffer, offset[plane], size, &index, &length, &skip) && length == 1;
}

CfFrame
gst_cf_frame_describe_buffer (const GstVideoInfo *info, GstBuffer *buffer)
{
  CfFrame frame = gst_cf_frame_describe (info);
  gboolean has_row = cf_frame_has_chroma_fields (&frame) && frame.height % 4 == 2 &&
      !gst_buffer_get_video_crop_meta (buffer);

  for (int p = 1; has_row && p < frame.format.n_planes; p++)
    has_row = has_room_for_row (info, buffer, p, &frame.plane[p]);
  for (int p = 1; has_row && p < frame.format.n_planes; p++)
    frame.plane[p].rows++;
  return frame;
}

GstVideoInfo
gst_cf_bytes_as_video (gsize size)
{
  GstVideoInfo info;

  gst_video_info_init (&info);
  info.finfo = gst_video_format_get_info (GST_VIDEO_FORMAT_GRAY8);
  info.width = info.stride[0] = (gint) MIN (size, G_MAXINT);
  info.height = 1;
  info.size = size;
  return info;
}
