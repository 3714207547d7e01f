/* Frame memory: a pinned host side, a device side, a record of which bytes are current on each,
 * and fences for the work on them. Any thread may call these functions. */
#pragma once

#include "runtime/fence.h"
#include "runtime/spans.h"

G_BEGIN_DECLS

/* Both sides start on such a boundary. */
#define CF_BLOCK_ALIGNMENT 256

typedef struct CfBlock CfBlock;

/* Reuses a freed block if one fits. The host side is pageable once pinned memory has run out;
 * NULL means that there is no memory at all. */
CfBlock *cf_block_new (CfDevice *device, gsize size);
/* Work on the block may still be running. */
void cf_block_free (CfBlock *block);
void cf_block_drop_spares (CfDevice *device);
/* The more elements are running, the more freed blocks are kept. */
void cf_block_add_user (CfDevice *device);
void cf_block_remove_user (CfDevice *device);

CfDevice *cf_block_device (const CfBlock *block);
gboolean cf_block_is_pinned (const CfBlock *block);
gboolean cf_block_is_mapped (CfBlock *block);
gboolean cf_block_host_is_current (CfBlock *block);

/* Gives up the content, so that nobody downloads it. */
void cf_block_discard (CfBlock *block);

/* Waits until the host side is current and, to write, until nothing reads it. Adds the bytes
 * that it had to download to @moved. */
uint8_t *cf_block_map (CfBlock *block, gboolean write, gsize *moved, GError **error);
void cf_block_unmap (CfBlock *block, gboolean write);

/* The device side, which is allocated on first use. */
uint8_t *cf_block_device_data (CfBlock *block, GError **error);

/* These queue copies of the bytes that are stale, add their number to @moved, and do not block. */
gboolean cf_block_upload (
    CfBlock *block, const CfSpans *wanted, CfStream *stream, gsize *moved, GError **error);
gboolean cf_block_download (CfBlock *block, CfStream *stream, gsize *moved, GError **error);

/* Work on the device side stands between these two. Only the block's sole user may write.
 * @written is NULL for work that only read. */
gboolean cf_block_begin (CfBlock *block, gboolean write, CfStream *stream, GError **error);
void cf_block_end (CfBlock *block, const CfSpans *written, CfFence *fence);

G_END_DECLS
