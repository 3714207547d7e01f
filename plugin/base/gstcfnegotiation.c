#include "base/gstcfnegotiation.h"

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

gboolean
gst_cf_pad_format_set (GstCfPadFormat *format, GstCaps *caps)
{
  gst_caps_replace (&format->caps, caps);
  format->is_video = is_video (caps, 0);
  format->is_cuda_memory = is_cuda_memory (caps, 0);
  return !format->is_video || gst_video_info_from_caps (&format->info, caps);
}

gboolean
gst_cf_pad_formats_share_buffers (const GstCfPadFormat *a, const GstCfPadFormat *b)
{
  return a->is_video && b->is_video && a->is_cuda_memory == b->is_cuda_memory &&
      a->info.finfo == b->info.finfo && a->info.width == b->info.width &&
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
