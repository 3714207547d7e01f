/* The engine's frame memory as a GstMemory. To other elements it is system memory whose map
 * may wait. */
#pragma once

#include "memory/gstcfstats.h"
#include "runtime/block.h"

G_BEGIN_DECLS

/* Maps the device side, as it is: the caller orders its work through the block. */
#define GST_CF_MAP_DEVICE ((GstMapFlags) (GST_MAP_FLAG_LAST << 7))

GstAllocator *gst_cf_allocator_new (CfDevice *device, GstCfLedger *ledger);

/* The block under @buffer, or NULL unless the buffer is a single memory of ours. */
CfBlock *gst_cf_buffer_get_block (GstBuffer *buffer);

/* Who is charged for the download of a buffer that has a block: the last to write it on the
 * device. Only the buffer's sole user may set that. */
GstCfLedger *gst_cf_buffer_get_writer (GstBuffer *buffer);
void gst_cf_buffer_set_writer (GstBuffer *buffer, GstCfLedger *ledger);

G_END_DECLS
