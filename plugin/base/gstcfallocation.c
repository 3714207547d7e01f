#include "base/gstcfallocation.h"

#include "base/gstcfmapping.h"
#include "memory/gstcfcudamemory.h"
#include "memory/gstcfpool.h"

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

void
gst_cf_downstream_read (GstCfDownstream *downstream, GstQuery *query)
{
  gst_cf_downstream_clear (downstream);
  while (gst_query_get_n_allocation_pools (query) > 0) {
    g_autoptr (GstBufferPool) pool = NULL;
    guint min_buffers;

    gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, &min_buffers, NULL);
    downstream->min_buffers = MAX (downstream->min_buffers, min_buffers);
    if (pool && !downstream->stream)
      downstream->stream = gst_cf_cuda_pool_get_stream (pool);
    gst_query_remove_nth_allocation_pool (query, 0);
  }
  downstream->takes_video_meta =
      gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  downstream->takes_crop_meta =
      gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  downstream->reads_on_device =
      gst_query_find_allocation_meta (query, reads_on_device_api (), NULL);
}

void
gst_cf_downstream_clear (GstCfDownstream *downstream)
{
  gst_clear_mini_object (&downstream->stream);
  *downstream = (GstCfDownstream){ 0 };
}

gboolean
gst_cf_downstream_takes_layout (
    const GstCfDownstream *downstream, GstBuffer *buffer, const GstVideoInfo *info)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  if (meta && gst_cf_buffer_is_cut_to_caps (buffer, info) &&
      (meta->width > (guint) info->width || meta->height > (guint) info->height))
    return downstream->takes_video_meta && downstream->takes_crop_meta;
  /* CUDAMemory always has a video meta. */
  return downstream->takes_video_meta || gst_cf_cuda_memory_get_context (buffer) ||
      gst_cf_buffer_has_default_layout (buffer, info);
}

gboolean
gst_cf_downstream_takes_stream (const GstCfDownstream *downstream, GstBuffer *buffer)
{
  return !downstream->stream ||
      gst_cf_cuda_memory_get_context (buffer) !=
      gst_cf_cuda_stream_get_context (downstream->stream) ||
      gst_cf_cuda_memory_get_stream (buffer) == gst_cf_cuda_stream_get_handle (downstream->stream);
}

static void
add_pool (GstQuery *query, GstBufferPool *pool, guint size, guint held_downstream)
{
  if (pool) {
    GstStructure *config = gst_buffer_pool_get_config (pool);

    gst_buffer_pool_config_get_params (config, NULL, &size, NULL, NULL);
    gst_structure_free (config);
  }
  /* With a maximum, libav's decoders use neither the pool nor the allocator. */
  gst_query_add_allocation_pool (query, pool, size, GST_CF_POOL_MIN_BUFFERS + held_downstream, 0);
  gst_clear_object (&pool);
}

gboolean
gst_cf_allocation_is_for_cuda_memory (GstQuery *query)
{
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, NULL);
  return caps && gst_cf_caps_are_cuda_memory (caps);
}

gboolean
gst_cf_allocation_propose (GstQuery *query, const GstCfOffer *offer)
{
  gboolean needs_pool;
  GstVideoInfo info;
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, &needs_pool);
  if (!caps)
    return FALSE;

  gboolean is_video = gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw");
  gboolean is_cuda_memory = gst_cf_caps_are_cuda_memory (caps);
  GstBufferPool *pool = NULL;

  if (is_video && !gst_video_info_from_caps (&info, caps))
    return FALSE;
  if (offer->allocator && !is_cuda_memory) {
    gst_query_add_allocation_param (query, offer->allocator, NULL);
    gst_query_add_allocation_meta (query, reads_on_device_api (), NULL);
  }
  if (!is_video)
    return TRUE;

  if (needs_pool && !is_cuda_memory)
    pool = gst_cf_pool_new (offer->allocator, caps);
  else if (needs_pool && offer->stream)
    pool = gst_cf_cuda_pool_new (offer->stream, caps, NULL);
  add_pool (query, pool, (guint) info.size, offer->held_downstream);
  if (offer->video_meta || is_cuda_memory)
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  if (offer->crop_meta)
    gst_query_add_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  return TRUE;
}

static GstBufferPool *
new_output_pool (const GstCfBackend *backend, const GstCfPadFormat *format,
    const GstCfDownstream *downstream, GstBuffer *input)
{
  if (!format->is_cuda_memory)
    return gst_cf_pool_new (backend->allocator, format->caps);
  if (downstream->stream &&
      gst_cf_cuda_stream_get_context (downstream->stream) == backend->device->owner)
    return gst_cf_cuda_pool_new (downstream->stream, format->caps, NULL);
  return gst_cf_cuda_pool_new (backend->pool_stream, format->caps, input);
}

GstBuffer *
gst_cf_acquire_output (GstCfBackend *backend, const GstCfPadFormat *format,
    const GstCfDownstream *downstream, GstBuffer *input, GError **error)
{
  GstBuffer *output = NULL;

  if (!backend->output_pool)
    backend->output_pool = new_output_pool (backend, format, downstream, input);
  if (backend->output_pool && gst_buffer_pool_set_active (backend->output_pool, TRUE))
    gst_buffer_pool_acquire_buffer (backend->output_pool, &output, NULL);
  gst_cf_check_allocated (output, &format->info, error);
  return output;
}
