/* A point in a stream's work, shared by all the memory that the work touched. */
#pragma once

#include "runtime/device.h"

G_BEGIN_DECLS

/* Whoever holds a fence also holds its device. Where a fence is taken as an argument, NULL stands
 * for work that is long done. */
typedef struct CfFence CfFence;

CfFence *cf_fence_record (CfDevice *device, CfStream *stream, CfEventKind kind, GError **error);
CfFence *cf_fence_ref (CfFence *fence);
void cf_fence_unref (CfFence *fence);
void cf_fence_replace (CfFence **slot, CfFence *fence);
CfStream *cf_fence_stream (const CfFence *fence);

/* Makes later work on @stream wait for the fence. Does not block. */
gboolean cf_fence_order (CfFence *fence, CfStream *stream, GError **error);
gboolean cf_fence_wait (CfFence *fence, GError **error);
gboolean cf_fence_wait_napping (CfFence *fence, GError **error);
/* Waits for @to. Both must be CF_EVENT_TIMED. */
gboolean cf_fence_elapsed (CfFence *from, CfFence *to, guint64 *ns, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CfFence, cf_fence_unref)

G_END_DECLS
