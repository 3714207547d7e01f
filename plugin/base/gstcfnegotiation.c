#include "base/gstcfnegotiation.h"

#include "image/convert.h"
#include "memory/gstcfcudamemory.h"

static gboolean
is_video (const GstCaps *caps, guint index)
{
  return gst_structure_has_name (gst_caps_get_structure (caps, index), "video/x-raw");
}

static gboolean
is_cuda_memory (const GstCaps *caps, guint index)
{
  const GstCapsFeatures *features = gst_caps_get_features (caps, index);

  return !gst_caps_features_is_any (features) &&
      gst_caps_features_contains (features, GST_CF_CUDA_FEATURE);
}

gboolean
gst_cf_caps_are_cuda_memory (const GstCaps *caps)
{
  return is_cuda_memory (caps, 0);
}

static gboolean
set_format (GstCfPadFormat *format, GstCaps *caps)
{
  gst_caps_replace (&format->caps, caps);
  format->is_video = is_video (caps, 0);
  format->is_cuda_memory = is_cuda_memory (caps, 0);
  return !format->is_video || gst_cf_video_info_from_caps (&format->info, caps);
}

static void
take_unknown_parts (GstCfPadFormat *format, const GstVideoInfo *other)
{
  const GstStructure *structure = gst_caps_get_structure (format->caps, 0);
  const gchar *text = gst_structure_get_string (structure, "colorimetry");
  GstVideoColorimetry *colorimetry = &format->info.colorimetry, given = { 0 };
  CfTransfer transfer = gst_cf_frame_describe (other).format.transfer;

  if (!gst_structure_has_field (structure, "chroma-site") && format->info.finfo->w_sub[1] > 0 &&
      other->finfo->w_sub[1] > 0)
    format->info.chroma_site = other->chroma_site;

  /* With no colorimetry at all, every element takes video for SDR in the usual matrix and range. */
  if (!text && (transfer == CF_TRANSFER_PQ || transfer == CF_TRANSFER_HLG)) {
    colorimetry->transfer = GST_VIDEO_TRANSFER_BT709;
    colorimetry->primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
  }
  if (!text || !gst_video_colorimetry_from_string (&given, text) ||
      GST_VIDEO_INFO_IS_YUV (&format->info) != GST_VIDEO_INFO_IS_YUV (other))
    return;
  if (given.range == GST_VIDEO_COLOR_RANGE_UNKNOWN)
    colorimetry->range = other->colorimetry.range;
  if (given.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN && GST_VIDEO_INFO_IS_YUV (other))
    colorimetry->matrix = other->colorimetry.matrix;
}

gboolean
gst_cf_pad_formats_set (
    GstCfPadFormat *input, GstCaps *incaps, GstCfPadFormat *output, GstCaps *outcaps)
{
  if (!set_format (input, incaps) || !set_format (output, outcaps))
    return FALSE;
  if (input->is_video && output->is_video) {
    take_unknown_parts (output, &input->info);
    take_unknown_parts (input, &output->info);
  }
  return TRUE;
}

gboolean
gst_cf_video_needs_converting (const GstVideoInfo *from, const GstVideoInfo *to)
{
  CfFormat a = gst_cf_frame_describe (from).format, b = gst_cf_frame_describe (to).format;

  return from->finfo != to->finfo || cf_format_needs_converting (&a, &b);
}

gboolean
gst_cf_pad_formats_share_buffers (const GstCfPadFormat *a, const GstCfPadFormat *b)
{
  return a->is_video && b->is_video && a->is_cuda_memory == b->is_cuda_memory &&
      !gst_cf_video_needs_converting (&a->info, &b->info) && a->info.width == b->info.width &&
      a->info.height == b->info.height;
}

GstCaps *
gst_cf_caps_in_any_memory (GstCaps *caps)
{
  GstCaps *result = gst_caps_copy (caps);

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (is_video (caps, i))
      result = gst_caps_merge_structure_full (result,
          gst_structure_copy (gst_caps_get_structure (caps, i)),
          is_cuda_memory (caps, i) ? NULL : gst_caps_features_from_string (GST_CF_CUDA_FEATURE));
  }
  return result;
}

static GstCaps *
keep_memory (GstCaps *caps, gboolean cuda_memory)
{
  caps = gst_caps_make_writable (caps);
  for (guint i = gst_caps_get_size (caps); i-- > 0;) {
    if (is_cuda_memory (caps, i) != cuda_memory)
      gst_caps_remove_structure (caps, i);
  }
  return caps;
}

GstCaps *
gst_cf_caps_without_cuda_memory (GstCaps *caps)
{
  return keep_memory (caps, FALSE);
}

GstCaps *
gst_cf_caps_in_one_memory (GstCaps *caps, const GstCaps *like)
{
  gboolean wanted = is_cuda_memory (like, 0);

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (is_cuda_memory (caps, i) == wanted)
      return keep_memory (caps, wanted);
  }
  return caps;
}
