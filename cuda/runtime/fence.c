#include "runtime/fence.h"

#include <stdatomic.h>
#include <stdbool.h>

struct CfFence {
  atomic_int references;
  atomic_bool passed;
  CfDevice *device;
  CfStream *stream;
  CfEvent *event;
  CfEventKind kind;
};

CfFence *
cf_fence_record (CfDevice *device, CfStream *stream, CfEventKind kind, GError **error)
{
  GPtrArray *spares = device->spare_events[kind];

  g_mutex_lock (&device->lock);
  CfEvent *event = spares->len ? g_ptr_array_steal_index (spares, spares->len - 1) : NULL;
  g_mutex_unlock (&device->lock);
  if (!event && !(event = device->ops->new_event (device, kind, error)))
    return NULL;

  CfFence *fence = g_new (CfFence, 1);
  *fence = (CfFence){ 1, false, device, stream, event, kind };
  if (!device->ops->record (device, event, stream, error))
    g_clear_pointer (&fence, cf_fence_unref);
  return fence;
}

CfFence *
cf_fence_ref (CfFence *fence)
{
  if (fence)
    fence->references++;
  return fence;
}

void
cf_fence_unref (CfFence *fence)
{
  if (!fence || --fence->references > 0)
    return;
  g_mutex_lock (&fence->device->lock);
  g_ptr_array_add (fence->device->spare_events[fence->kind], fence->event);
  g_mutex_unlock (&fence->device->lock);
  g_free (fence);
}

void
cf_fence_replace (CfFence **slot, CfFence *fence)
{
  CfFence *old = *slot;

  *slot = cf_fence_ref (fence);
  cf_fence_unref (old);
}

CfStream *
cf_fence_stream (const CfFence *fence)
{
  return fence->stream;
}

gboolean
cf_fence_order (CfFence *fence, CfStream *stream, GError **error)
{
  if (!fence || fence->stream == stream || fence->passed)
    return TRUE;
  return fence->device->ops->order (fence->device, fence->event, stream, error);
}

static gboolean
await_fence (CfFence *fence, CfWaitKind kind, GError **error)
{
  if (!fence || fence->passed)
    return TRUE;
  if (!fence->device->ops->wait (fence->device, fence->event, kind, error))
    return FALSE;
  fence->passed = true;
  return TRUE;
}

gboolean
cf_fence_wait (CfFence *fence, GError **error)
{
  return await_fence (fence, CF_WAIT_SPINNING, error);
}

gboolean
cf_fence_wait_napping (CfFence *fence, GError **error)
{
  return await_fence (fence, CF_WAIT_NAPPING, error);
}

gboolean
cf_fence_elapsed (CfFence *from, CfFence *to, guint64 *ns, GError **error)
{
  return cf_fence_wait (to, error) &&
      to->device->ops->elapsed (to->device, from->event, to->event, ns, error);
}
