/* Without libgstcuda no caps have CUDAMemory, and no device has an owner. */
#include "memory/gstcfcudamemory.h"

gboolean
gst_cf_cuda_memory_is_built (void)
{
  return FALSE;
}

gpointer
gst_cf_cuda_memory_get_context (GstBuffer *buffer)
{
  return NULL;
}

CfStream *
gst_cf_cuda_memory_get_stream (GstBuffer *buffer)
{
  g_return_val_if_reached (NULL);
}

GstMiniObject *
gst_cf_cuda_stream_new (gpointer context, GError **error)
{
  g_return_val_if_reached (NULL);
}

gpointer
gst_cf_cuda_stream_get_context (GstMiniObject *stream)
{
  g_return_val_if_reached (NULL);
}

CfStream *
gst_cf_cuda_stream_get_handle (GstMiniObject *stream)
{
  g_return_val_if_reached (NULL);
}

GstMiniObject *
gst_cf_cuda_pool_get_stream (GstBufferPool *pool)
{
  return NULL;
}

GstBufferPool *
gst_cf_cuda_pool_new (GstMiniObject *stream, GstCaps *caps, GstBuffer *neighbour)
{
  g_return_val_if_reached (NULL);
}

void
gst_cf_cuda_context_take (GstElement *element, GstContext *given, int id, gpointer *slot)
{
}

gboolean
gst_cf_cuda_context_ensure (GstElement *element, int id, gpointer *slot, GError **error)
{
  g_return_val_if_reached (FALSE);
}

int
gst_cf_cuda_context_get_id (gpointer context)
{
  g_return_val_if_reached (0);
}

CfDevice *
gst_cf_cuda_context_adopt (gpointer context, GError **error)
{
  g_return_val_if_reached (NULL);
}

gboolean
gst_cf_cuda_context_answer (GstElement *element, GstQuery *query, CfDevice *device)
{
  return FALSE;
}
