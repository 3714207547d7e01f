/* A video buffer pool that knows that a returned frame's content is of no further use. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Configured for @caps, with no limit on the number of buffers, and not active. @allocator is
 * NULL for system memory. Returns NULL if @caps are not video. */
GstBufferPool *gst_cf_pool_new (GstAllocator *allocator, GstCaps *caps);

/* One frame is filled while the one before it is on the bus. */
#define GST_CF_POOL_MIN_BUFFERS 2

G_END_DECLS
