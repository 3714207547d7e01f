/* The engine's frame memory as a GstMemory. To other elements it is system memory whose map
 * may wait. */
#pragma once

#include "memory/gstcfstats.h"
#include "runtime/block.h"

G_BEGIN_DECLS

/* It has two signals, which any thread may emit: "pinning-failed" when it hands out pageable
 * memory, and "map-failed", with a GError, for memory that it is the writer of. */
GstAllocator *gst_cf_allocator_new (CfDevice *device, GstCfStats *stats);

/* The block under @buffer, or NULL unless the buffer is a single memory of ours. */
CfBlock *gst_cf_buffer_get_block (GstBuffer *buffer);

/* For a buffer that has a block. Its writer is the allocator of the element that last wrote it on
 * the device, whose statistics count its download. Only the buffer's sole user may set that. */
void gst_cf_buffer_set_writer (GstBuffer *buffer, GstAllocator *allocator);
void gst_cf_buffer_count_download (GstBuffer *buffer, gsize bytes);

G_END_DECLS
