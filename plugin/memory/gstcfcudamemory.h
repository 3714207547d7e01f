/* video/x-raw(memory:CUDAMemory): all that the plugin knows of libgstcuda. A device that stands
 * for a GstCudaContext has it as its owner. */
#pragma once

#include "runtime/device.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

#define GST_CF_CUDA_FEATURE "memory:CUDAMemory"
#define GST_CF_CUDA_CONTEXT_TYPE "gst.cuda.context"
#define GST_CF_MAP_CUDA ((GstMapFlags) (GST_MAP_FLAG_LAST << 1))

gboolean gst_cf_cuda_memory_is_built (void);

/* The GstCudaContext of @buffer, or NULL if it is not CUDAMemory. */
gpointer gst_cf_cuda_memory_get_context (GstBuffer *buffer);
/* NULL is the default stream. */
CfStream *gst_cf_cuda_memory_get_stream (GstBuffer *buffer);

/* A GstCudaStream in a GstCudaContext. */
GstMiniObject *gst_cf_cuda_stream_new (gpointer context, GError **error);
gpointer gst_cf_cuda_stream_get_context (GstMiniObject *stream);
CfStream *gst_cf_cuda_stream_get_handle (GstMiniObject *stream);

/* A reference to the GstCudaStream of any pool, or NULL. */
GstMiniObject *gst_cf_cuda_pool_get_stream (GstBufferPool *pool);
/* Like gst_cf_pool_new(). The pool's memory is on the stream of @neighbour, which may be NULL or in
 * any memory, if it can be, and else on @stream. */
GstBufferPool *gst_cf_cuda_pool_new (GstMiniObject *stream, GstCaps *caps, GstBuffer *neighbour);

/* An element's side of context sharing. Both fill @slot, if it is empty, with a GstCudaContext on
 * GPU @id, or on any for -1: the first from @given, the second from the pipeline or a new one. */
void gst_cf_cuda_context_take (GstElement *element, GstContext *given, int id, gpointer *slot);
gboolean gst_cf_cuda_context_ensure (GstElement *element, int id, gpointer *slot, GError **error);

int gst_cf_cuda_context_get_id (gpointer context);
CfDevice *gst_cf_cuda_context_adopt (gpointer context, GError **error);
gboolean gst_cf_cuda_context_answer (GstElement *element, GstQuery *query, CfDevice *device);

G_END_DECLS
