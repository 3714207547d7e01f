#include "memory/gstcfcudamemory.h"

#include "memory/gstcfpool.h"
#include "runtime/capture.h"

#include <gst/cuda/gstcuda.h>

G_STATIC_ASSERT (GST_CF_MAP_CUDA == GST_MAP_CUDA);

gboolean
gst_cf_cuda_memory_is_built (void)
{
  return TRUE;
}

static GstCudaMemory *
get_memory (GstBuffer *buffer)
{
  GstMemory *memory = gst_buffer_n_memory (buffer) == 1 ? gst_buffer_peek_memory (buffer, 0) : NULL;

  return gst_is_cuda_memory (memory) ? GST_CUDA_MEMORY_CAST (memory) : NULL;
}

gpointer
gst_cf_cuda_memory_get_context (GstBuffer *buffer)
{
  GstCudaMemory *memory = get_memory (buffer);

  return memory ? memory->context : NULL;
}

CfStream *
gst_cf_cuda_memory_get_stream (GstBuffer *buffer)
{
  return (CfStream *) gst_cuda_stream_get_handle (gst_cuda_memory_get_stream (get_memory (buffer)));
}

GstMiniObject *
gst_cf_cuda_stream_new (gpointer context, GError **error)
{
  CF_RELAX_CAPTURE_IN_SCOPE ();
  GstCudaStream *stream = gst_cuda_stream_new (context);

  if (!stream)
    g_set_error_literal (error, CF_ERROR, CF_ERROR_FAULT, "GStreamer cannot make a CUDA stream");
  return GST_MINI_OBJECT_CAST (stream);
}

gpointer
gst_cf_cuda_stream_get_context (GstMiniObject *stream)
{
  return GST_CUDA_STREAM (stream)->context;
}

CfStream *
gst_cf_cuda_stream_get_handle (GstMiniObject *stream)
{
  return (CfStream *) gst_cuda_stream_get_handle (GST_CUDA_STREAM (stream));
}

GstMiniObject *
gst_cf_cuda_pool_get_stream (GstBufferPool *pool)
{
  if (!GST_IS_CUDA_BUFFER_POOL (pool))
    return NULL;

  g_autoptr (GstStructure) config = gst_buffer_pool_get_config (pool);
  return GST_MINI_OBJECT_CAST (gst_buffer_pool_config_get_cuda_stream (config));
}

static GstCudaStream *
choose_stream (GstCudaStream *own, GstBuffer *neighbour)
{
  GstCudaMemory *memory = neighbour ? get_memory (neighbour) : NULL;
  GstCudaStream *shared =
      memory && memory->context == own->context ? gst_cuda_memory_get_stream (memory) : NULL;

  return shared ? shared : own;
}

GstBufferPool *
gst_cf_cuda_pool_new (GstMiniObject *stream, GstCaps *caps, GstBuffer *neighbour)
{
  GstCudaStream *chosen = choose_stream (GST_CUDA_STREAM (stream), neighbour);
  GstBufferPool *pool = gst_cuda_buffer_pool_new (chosen->context);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstVideoInfo info;

  gst_buffer_pool_config_set_params (config, caps,
      gst_video_info_from_caps (&info, caps) ? (guint) info.size : 0, GST_CF_POOL_MIN_BUFFERS, 0);
  gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  gst_buffer_pool_config_set_cuda_stream (config, chosen);
  if (!gst_buffer_pool_set_config (pool, config))
    gst_clear_object (&pool);
  return pool;
}

void
gst_cf_cuda_context_take (GstElement *element, GstContext *given, int id, gpointer *slot)
{
  gst_cuda_handle_set_context (element, given, id, (GstCudaContext **) slot);
}

gboolean
gst_cf_cuda_context_ensure (GstElement *element, int id, gpointer *slot, GError **error)
{
  CF_RELAX_CAPTURE_IN_SCOPE ();
  if (gst_cuda_load_library () &&
      gst_cuda_ensure_element_context (element, id, (GstCudaContext **) slot))
    return TRUE;
  g_set_error_literal (
      error, CF_ERROR, CF_ERROR_UNAVAILABLE, "GStreamer cannot make a context for CUDAMemory");
  return FALSE;
}

int
gst_cf_cuda_context_get_id (gpointer context)
{
  guint id;

  g_object_get (context, "cuda-device-id", &id, NULL);
  return (int) id;
}

CfDevice *
gst_cf_cuda_context_adopt (gpointer context, GError **error)
{
  return cf_cuda_device_adopt (
      gst_cuda_context_get_handle (context), gst_object_ref (context), gst_object_unref, error);
}

gboolean
gst_cf_cuda_context_answer (GstElement *element, GstQuery *query, CfDevice *device)
{
  return device->owner && gst_cuda_handle_context_query (element, query, device->owner);
}
