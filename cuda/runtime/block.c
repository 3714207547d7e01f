#include "runtime/block.h"

#include <stdlib.h>
#include <string.h>

/* A pool drops buffers whose memory is shared, which `tee`, `videorate` and decoders cause on
 * every frame. Spare blocks keep that from costing a CUDA allocation. Streams that deliver together
 * each need their own at once. */
#define USUAL_SPARES 16
#define SPARES_PER_USER 2
#define SPARE_LIFETIME (10 * G_TIME_SPAN_SECOND)

struct CfBlock {
  CfDevice *device; /* a reference, except while the block is spare */
  gsize size, capacity;
  uint8_t *host, *remote;
  gboolean pinned;
  gint64 freed_at;

  GMutex lock;
  int maps, write_maps;
  CfSpans *stale_on_host, *stale_on_device;
  CfFence *upload, *download, *device_write;
  GPtrArray *device_reads; /* since device_write; one for each stream */
};

#define LOCK_SCOPE(block) \
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&(block)->lock)

/* Sixteen sizes to each doubling, so that buffers of varying length find a spare. */
static gsize
capacity_for (gsize size)
{
  gsize step = MAX ((gsize) 1 << g_bit_storage (size) >> 5, 4096);

  return (MAX (size, 1) + step - 1) / step * step;
}

static void
destroy (CfBlock *block)
{
  cf_fence_wait (block->device_write, NULL);
  for (guint i = 0; i < block->device_reads->len; i++)
    cf_fence_wait (block->device_reads->pdata[i], NULL);

  cf_device_free (block->device, CF_MEMORY_DEVICE, block->remote, block->capacity);
  if (block->pinned) {
    cf_device_free (block->device, CF_MEMORY_PINNED, block->host, block->capacity);
    cf_pinned_budget_return (block->capacity);
  } else {
    free (block->host);
  }
  cf_fence_unref (block->upload);
  cf_fence_unref (block->download);
  cf_fence_unref (block->device_write);
  g_ptr_array_unref (block->device_reads);
  g_array_unref (block->stale_on_host);
  g_array_unref (block->stale_on_device);
  g_mutex_clear (&block->lock);
  g_free (block);
}

static void
trim_spares (CfDevice *device, guint keep)
{
  gint64 too_old = g_get_monotonic_time () - SPARE_LIFETIME;
  GQueue *spares = &device->spare_blocks;
  GQueue dropped = G_QUEUE_INIT;

  g_mutex_lock (&device->lock);
  while (spares->head &&
      (spares->length > keep || ((CfBlock *) spares->head->data)->freed_at < too_old))
    g_queue_push_tail (&dropped, g_queue_pop_head (spares));
  g_mutex_unlock (&device->lock);
  g_queue_clear_full (&dropped, (GDestroyNotify) destroy);
}

void
cf_block_drop_spares (CfDevice *device)
{
  trim_spares (device, 0);
}

static void
drop_excess_spares (CfDevice *device)
{
  int wanted = g_atomic_int_get (&device->blocks_in_use) / 2 +
      g_atomic_int_get (&device->block_users) * SPARES_PER_USER;

  trim_spares (device, MAX (USUAL_SPARES, wanted));
}

void
cf_block_add_user (CfDevice *device)
{
  g_atomic_int_inc (&device->block_users);
}

void
cf_block_remove_user (CfDevice *device)
{
  g_atomic_int_add (&device->block_users, -1);
  drop_excess_spares (device);
}

/* The oldest that fits: its work is the most likely to be over. Its fences stay with it. */
static CfBlock *
take_spare (CfDevice *device, gsize capacity)
{
  LOCK_SCOPE (device);

  for (GList *link = device->spare_blocks.head; link; link = link->next) {
    CfBlock *block = link->data;

    if (block->capacity == capacity) {
      g_queue_delete_link (&device->spare_blocks, link);
      return block;
    }
  }
  return NULL;
}

static uint8_t *
alloc_pinned (CfDevice *device, gsize size)
{
  if (!cf_pinned_budget_take (size))
    return NULL;

  uint8_t *data = cf_device_alloc (device, CF_MEMORY_PINNED, size, NULL);
  if (!data)
    cf_pinned_budget_return (size);
  return data;
}

static CfBlock *
create (CfDevice *device, gsize capacity)
{
  uint8_t *host = alloc_pinned (device, capacity);

  if (!host) {
    cf_block_drop_spares (device);
    host = alloc_pinned (device, capacity);
  }

  gboolean pinned = host != NULL;
  if (!pinned) {
    if (!(host = aligned_alloc (CF_BLOCK_ALIGNMENT, capacity)))
      return NULL;
    memset (host, 0, capacity);
  }

  CfBlock *block = g_new0 (CfBlock, 1);
  block->capacity = capacity;
  block->host = host;
  block->pinned = pinned;
  g_mutex_init (&block->lock);
  block->stale_on_host = cf_spans_new ();
  block->stale_on_device = cf_spans_new ();
  block->device_reads = g_ptr_array_new_with_free_func ((GDestroyNotify) cf_fence_unref);
  return block;
}

CfBlock *
cf_block_new (CfDevice *device, gsize size)
{
  CfBlock *block = take_spare (device, capacity_for (size));

  if (!block && !(block = create (device, capacity_for (size))))
    return NULL;
  block->device = cf_device_ref (device);
  block->size = size;
  g_atomic_int_inc (&device->blocks_in_use);
  cf_block_discard (block);
  return block;
}

void
cf_block_free (CfBlock *block)
{
  CfDevice *device = block->device;

  block->freed_at = g_get_monotonic_time ();
  block->maps = block->write_maps = 0;
  g_mutex_lock (&device->lock);
  g_queue_push_tail (&device->spare_blocks, block);
  g_mutex_unlock (&device->lock);
  g_atomic_int_add (&device->blocks_in_use, -1);
  drop_excess_spares (device);
  cf_device_unref (device);
}

CfDevice *
cf_block_device (const CfBlock *block)
{
  return block->device;
}

gboolean
cf_block_is_pinned (const CfBlock *block)
{
  return block->pinned;
}

gboolean
cf_block_is_mapped (CfBlock *block)
{
  LOCK_SCOPE (block);
  return block->maps > 0;
}

gboolean
cf_block_host_is_current (CfBlock *block)
{
  LOCK_SCOPE (block);
  return block->stale_on_host->len == 0;
}

static void
outdate_device_side (CfBlock *block)
{
  g_array_set_size (block->stale_on_device, 0);
  cf_spans_add (block->stale_on_device, (CfSpan){ 0, block->size });
}

void
cf_block_discard (CfBlock *block)
{
  LOCK_SCOPE (block);
  g_array_set_size (block->stale_on_host, 0);
  outdate_device_side (block);
}

static gboolean
begin_locked (CfBlock *block, gboolean write, CfStream *stream, GError **error)
{
  for (guint i = 0; write && i < block->device_reads->len; i++) {
    if (!cf_fence_order (block->device_reads->pdata[i], stream, error))
      return FALSE;
  }
  return cf_fence_order (block->device_write, stream, error);
}

static void
note_read (CfBlock *block, CfFence *fence)
{
  for (guint i = block->device_reads->len; i-- > 0;) {
    if (cf_fence_stream (block->device_reads->pdata[i]) == cf_fence_stream (fence))
      g_ptr_array_remove_index_fast (block->device_reads, i);
  }
  g_ptr_array_add (block->device_reads, cf_fence_ref (fence));
}

static void
note_write (CfBlock *block, CfFence *fence)
{
  g_ptr_array_set_size (block->device_reads, 0);
  cf_fence_replace (&block->device_write, fence);
}

static gboolean
copy_span (CfBlock *block, uint8_t *to, const uint8_t *from, CfSpan span, CfStream *stream,
    gsize *moved, GError **error)
{
  CfCopy copy = {
    .to = to + span.begin, .from = from + span.begin, .row_bytes = span.end - span.begin, .rows = 1
  };

  *moved += copy.row_bytes;
  return block->device->ops->copy (block->device, stream, &copy, error);
}

/* Copies that were queued before a failure have no fence, so they are waited for here. */
static CfFence *
close_copies (CfBlock *block, gboolean succeeded, CfStream *stream, GError **error)
{
  CfFence *fence =
      succeeded ? cf_fence_record (block->device, stream, CF_EVENT_QUICK, error) : NULL;

  if (!fence)
    block->device->ops->finish (block->device, stream, NULL);
  return fence;
}

static gboolean
download_locked (CfBlock *block, CfStream *stream, gsize *moved, GError **error)
{
  CfSpans *stale = block->stale_on_host;

  if (stale->len == 0)
    return TRUE;

  gboolean ok = begin_locked (block, FALSE, stream, error);
  for (guint i = 0; ok && i < stale->len; i++)
    ok = copy_span (
        block, block->host, block->remote, cf_spans_index (stale, i), stream, moved, error);

  g_autoptr (CfFence) fence = close_copies (block, ok, stream, error);
  if (!fence)
    return FALSE;
  g_array_set_size (stale, 0);
  cf_fence_replace (&block->download, fence);
  note_read (block, fence);
  return TRUE;
}

gboolean
cf_block_download (CfBlock *block, CfStream *stream, gsize *moved, GError **error)
{
  LOCK_SCOPE (block);
  return download_locked (block, stream, moved, error);
}

gboolean
cf_block_upload (
    CfBlock *block, const CfSpans *wanted, CfStream *stream, gsize *moved, GError **error)
{
  LOCK_SCOPE (block);
  gboolean ok = TRUE, started = FALSE;

  for (guint i = 0; ok && i < wanted->len; i++) {
    for (guint j = 0; ok && j < block->stale_on_device->len; j++) {
      CfSpan want = cf_spans_index (wanted, i), stale = cf_spans_index (block->stale_on_device, j);
      CfSpan span = { MAX (want.begin, stale.begin), MIN (want.end, stale.end) };

      if (span.begin >= span.end)
        continue;
      ok = (started || begin_locked (block, TRUE, stream, error)) &&
          copy_span (block, block->remote, block->host, span, stream, moved, error);
      started = TRUE;
    }
  }
  if (!started)
    return TRUE;

  g_autoptr (CfFence) fence = close_copies (block, ok, stream, error);
  if (!fence)
    return FALSE;
  /* A decoder keeps its frames mapped, and may write to them again. */
  for (guint i = 0; block->write_maps == 0 && i < wanted->len; i++)
    cf_spans_remove (block->stale_on_device, cf_spans_index (wanted, i));
  cf_fence_replace (&block->upload, fence);
  note_write (block, fence);
  return TRUE;
}

uint8_t *
cf_block_map (CfBlock *block, gboolean write, gsize *moved, GError **error)
{
  g_autoptr (CfFence) download = NULL;
  g_autoptr (CfFence) upload = NULL;

  {
    LOCK_SCOPE (block);
    /* Waiting first keeps slow kernels from holding up the service stream, which all share. */
    if (block->stale_on_host->len > 0 &&
        !(cf_fence_wait (block->device_write, error) &&
            download_locked (block, block->device->service, moved, error)))
      return NULL;
    download = cf_fence_ref (block->download);
    block->maps++;
    if (write) {
      upload = cf_fence_ref (block->upload);
      block->write_maps++;
      outdate_device_side (block);
    }
  }
  if (cf_fence_wait (download, error) && cf_fence_wait (upload, error))
    return block->host;
  cf_block_unmap (block, write);
  return NULL;
}

void
cf_block_unmap (CfBlock *block, gboolean write)
{
  LOCK_SCOPE (block);
  block->maps--;
  if (write)
    block->write_maps--;
}

uint8_t *
cf_block_device_data (CfBlock *block, GError **error)
{
  LOCK_SCOPE (block);

  if (!block->remote)
    block->remote = cf_device_alloc (block->device, CF_MEMORY_DEVICE, block->capacity, error);
  return block->remote;
}

gboolean
cf_block_begin (CfBlock *block, gboolean write, CfStream *stream, GError **error)
{
  LOCK_SCOPE (block);
  return begin_locked (block, write, stream, error);
}

void
cf_block_end (CfBlock *block, const CfSpans *written, CfFence *fence)
{
  LOCK_SCOPE (block);

  if (!written) {
    note_read (block, fence);
    return;
  }
  for (guint i = 0; i < written->len; i++) {
    cf_spans_add (block->stale_on_host, cf_spans_index (written, i));
    cf_spans_remove (block->stale_on_device, cf_spans_index (written, i));
  }
  note_write (block, fence);
}
