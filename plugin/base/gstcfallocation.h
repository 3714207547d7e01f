/* The allocation query, in both directions, and the buffers for results. */
#pragma once

#include "base/gstcfbackend.h"
#include "base/gstcfnegotiation.h"

G_BEGIN_DECLS

/* What downstream said in the allocation query. */
typedef struct {
  gboolean takes_video_meta, takes_crop_meta;
  gboolean reads_on_device;
  guint min_buffers;
  GstMiniObject *stream; /* a reference to the GstCudaStream of its pool, or NULL */
} GstCfDownstream;

/* What we say. */
typedef struct {
  GstAllocator *allocator; /* NULL on the CPU */
  GstMiniObject *stream;   /* a GstCudaStream; NULL without a GstCudaContext */
  gboolean video_meta, crop_meta;
  guint held_downstream;
} GstCfOffer;

/* Takes downstream's pools out of @query: results go to buffers of ours. */
void gst_cf_downstream_read (GstCfDownstream *downstream, GstQuery *query);
void gst_cf_downstream_clear (GstCfDownstream *downstream);
gboolean gst_cf_downstream_takes_layout (
    const GstCfDownstream *downstream, GstBuffer *buffer, const GstVideoInfo *info);
/* Stock elements read CUDAMemory on their own stream and release it without waiting, so only
 * memory on that stream is safe from being written again too early. */
gboolean gst_cf_downstream_takes_stream (const GstCfDownstream *downstream, GstBuffer *buffer);

gboolean gst_cf_allocation_is_for_cuda_memory (GstQuery *query);
gboolean gst_cf_allocation_propose (GstQuery *query, const GstCfOffer *offer);

GstBuffer *gst_cf_acquire_output (GstCfBackend *backend, const GstCfPadFormat *format,
    const GstCfDownstream *downstream, GstBuffer *input, GError **error);

G_END_DECLS
