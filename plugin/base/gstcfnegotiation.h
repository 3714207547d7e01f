/* Choosing between system memory and CUDAMemory, and the allocation query. */
#pragma once

#include "base/gstcfroute.h"

G_BEGIN_DECLS

/* Fails for video caps that do not describe a frame. @format keeps a reference to @caps. */
gboolean gst_cf_pad_format_set (GstCfPadFormat *format, GstCaps *caps);

/* @caps, and then the same video in the other memory. */
GstCaps *gst_cf_caps_in_any_memory (GstCaps *caps);
/* These two take their first argument. The second keeps what is in the memory of @like or, if
 * nothing is, in the memory that comes first. */
GstCaps *gst_cf_caps_without_cuda_memory (GstCaps *caps);
GstCaps *gst_cf_caps_in_one_memory (GstCaps *caps, const GstCaps *like);

/* Takes downstream's pools out of @query: results go to buffers of ours. */
GstCfDownstream gst_cf_allocation_decide (GstQuery *query);
gboolean gst_cf_allocation_is_for_cuda_memory (GstQuery *query);
/* @allocator is NULL on the CPU, and @stream, a GstCudaStream, without a GstCudaContext. */
gboolean gst_cf_allocation_propose (
    GstQuery *query, GstAllocator *allocator, GstMiniObject *stream, gboolean takes_video_meta);

G_END_DECLS
