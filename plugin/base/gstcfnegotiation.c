#include "base/gstcfnegotiation.h"

#include "memory/gstcfcudamemory.h"
#include "memory/gstcfpool.h"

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
gst_cf_pad_format_set (GstCfPadFormat *format, GstCaps *caps)
{
  gst_caps_replace (&format->caps, caps);
  format->is_video = is_video (caps, 0);
  format->is_cuda_memory = is_cuda_memory (caps, 0);
  return !format->is_video || gst_video_info_from_caps (&format->info, caps);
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

/* In an allocation query, this says that the reader uses the device side of our memory, so that
 * the writer starts no download. It is never on a buffer. */
static GType
reads_on_device_api (void)
{
  static const gchar *no_tags[] = { NULL };
  static gsize type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, gst_meta_api_type_register ("GstCfReadsOnDeviceAPI", no_tags));
  return type;
}

GstCfDownstream
gst_cf_allocation_decide (GstQuery *query)
{
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  return (GstCfDownstream){
    .takes_video_meta = gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL),
    .reads_on_device = gst_query_find_allocation_meta (query, reads_on_device_api (), NULL),
  };
}

static void
add_pool (GstQuery *query, GstBufferPool *pool, guint size)
{
  if (pool) {
    GstStructure *config = gst_buffer_pool_get_config (pool);

    gst_buffer_pool_config_get_params (config, NULL, &size, NULL, NULL);
    gst_structure_free (config);
  }
  /* With a maximum, libav's decoders use neither the pool nor the allocator. */
  gst_query_add_allocation_pool (query, pool, size, GST_CF_POOL_MIN_BUFFERS, 0);
  gst_clear_object (&pool);
}

gboolean
gst_cf_allocation_is_for_cuda_memory (GstQuery *query)
{
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, NULL);
  return caps && is_cuda_memory (caps, 0);
}

gboolean
gst_cf_allocation_propose (
    GstQuery *query, GstAllocator *allocator, GstMiniObject *stream, gboolean takes_video_meta)
{
  gboolean needs_pool;
  GstVideoInfo info;
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, &needs_pool);
  if (!caps || (is_video (caps, 0) && !gst_video_info_from_caps (&info, caps)))
    return FALSE;

  if (is_cuda_memory (caps, 0)) {
    add_pool (query, needs_pool && stream ? gst_cf_cuda_pool_new (stream, caps, NULL) : NULL,
        (guint) info.size);
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
  }

  if (allocator) {
    gst_query_add_allocation_param (query, allocator, NULL);
    gst_query_add_allocation_meta (query, reads_on_device_api (), NULL);
  }
  if (is_video (caps, 0)) {
    add_pool (query, needs_pool ? gst_cf_pool_new (allocator, caps) : NULL, (guint) info.size);
    if (takes_video_meta)
      gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  }
  return TRUE;
}
