#include "support/late-device.h"

#include "image/frame.h"

#include <stdlib.h>
#include <string.h>

/* A GPU's queue is finite too. */
#define MAX_QUEUED 512
#define POISON 0xDD
#define ALIGNMENT 256

/* Memory that the device can reach. */
typedef struct {
  const uint8_t *data;
  gsize size;
  gboolean is_allocated;
  CfMemoryKind kind;
  guint users; /* tasks yet to run */
} Region;

/* One recording of an event. */
typedef struct {
  CfStream *stream;
  gboolean reached;
  gint64 time;
} Mark;

/* One of: a mark to reach, a mark to wait for, memory to free, a job, or else a copy. */
typedef struct {
  Mark *reaches, *awaits;
  gpointer frees;
  const CfOperation *operation;
  CfCopy copy;
  gpointer data; /* the job, or the copy's source if that was pageable */
  GSList *regions;
} Task;

struct CfStream {
  GQueue tasks;
};

struct CfEvent {
  Mark *mark;
};

static GMutex lock; /* guards all state, and is held while tasks run */
static GTree *regions;
static CfLateCounts counts;

#define LOCK_SCOPE() G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock)

static int
compare_addresses (gconstpointer a, gconstpointer b)
{
  return ((uintptr_t) a > (uintptr_t) b) - ((uintptr_t) a < (uintptr_t) b);
}

static int
compare_with_region (gconstpointer start, gconstpointer data)
{
  const Region *wanted = data, *region = g_tree_lookup (regions, start);

  if ((uintptr_t) wanted->data + wanted->size <= (uintptr_t) region->data)
    return -1;
  return (uintptr_t) wanted->data >= (uintptr_t) region->data + region->size;
}

/* A region that holds any of these bytes. */
static Region *
find_region (const uint8_t *data, gsize size)
{
  return g_tree_search (regions, compare_with_region, &(Region){ data, size });
}

static void
add_region (Region region)
{
  g_tree_insert (regions, (gpointer) region.data, g_memdup2 (&region, sizeof region));
}

static Region
remove_region (gpointer data, gboolean is_allocated, CfMemoryKind kind)
{
  g_autofree Region *region = g_tree_lookup (regions, data);

  if (!region || region->is_allocated != is_allocated || region->kind != kind)
    g_error ("late device: %p is released, but was not acquired that way", data);
  if (region->users > 0)
    g_error ("late device: %s memory is %s while work on it is queued",
        kind == CF_MEMORY_PINNED ? "host" : "device", is_allocated ? "freed" : "unpinned");
  g_tree_remove (regions, data);
  return *region;
}

static void
use_region (Task *task, Region *region)
{
  if (!region)
    return;
  region->users++;
  task->regions = g_slist_prepend (task->regions, region);
}

static void
copy_rows (const CfCopy *copy)
{
  for (gsize y = 0; y < copy->rows; y++)
    memcpy (copy->to + y * copy->to_stride, copy->from + y * copy->from_stride, copy->row_bytes);
}

static void
release (gpointer data, CfMemoryKind kind)
{
  memset (data, POISON, remove_region (data, TRUE, kind).size);
  g_free (data);
  counts.allocations[kind]--;
}

static void reach (Mark *mark);

static void
run_next (CfStream *stream)
{
  /* The element's own workers may be gone by now. */
  static CfWorkers *workers;
  g_autofree Task *task = g_queue_pop_head (&stream->tasks);

  if (task->reaches) {
    task->reaches->reached = TRUE;
    task->reaches->time = g_get_monotonic_time ();
    g_rc_box_release (task->reaches);
    return;
  }
  if (task->awaits) {
    reach (task->awaits);
    g_rc_box_release (task->awaits);
    return;
  }
  if (!workers)
    workers = cf_workers_new (1);
  if (task->frees)
    release (task->frees, CF_MEMORY_DEVICE);
  else if (task->operation)
    task->operation->run_cpu (task->data, workers);
  else
    copy_rows (&task->copy);
  for (GSList *link = task->regions; link; link = link->next)
    ((Region *) link->data)->users--;
  g_slist_free (task->regions);
  g_free (task->data);
  counts.pending--;
}

static void
reach (Mark *mark)
{
  while (mark && !mark->reached)
    run_next (mark->stream);
}

static void
run_all (CfStream *stream)
{
  while (stream->tasks.length > 0)
    run_next (stream);
}

static void
enqueue (CfStream *stream, Task task)
{
  if (!task.reaches && !task.awaits)
    counts.pending++;
  g_queue_push_tail (&stream->tasks, g_memdup2 (&task, sizeof task));
  if (stream->tasks.length > MAX_QUEUED)
    run_next (stream);
}

static void
late_destroy (CfDevice *device)
{
  g_free (device);
}

static gpointer
late_alloc (CfDevice *device, CfMemoryKind kind, gsize size, GError **error)
{
  LOCK_SCOPE ();
  gpointer data;

  if (posix_memalign (&data, ALIGNMENT, MAX (size, 1)) != 0) {
    g_set_error_literal (error, CF_ERROR, CF_ERROR_MEMORY, "out of memory");
    return NULL;
  }
  add_region ((Region){ data, MAX (size, 1), TRUE, kind });
  counts.allocations[kind]++;
  return memset (data, 0, size);
}

static void
late_free (CfDevice *device, CfMemoryKind kind, gpointer data)
{
  LOCK_SCOPE ();

  release (data, kind);
}

static gpointer
late_replace (CfDevice *device, CfStream *stream, gpointer old, gsize size, GError **error)
{
  g_mutex_lock (&lock);
  enqueue (stream, (Task){ .frees = old });
  g_mutex_unlock (&lock);
  return late_alloc (device, CF_MEMORY_DEVICE, size, error);
}

static gboolean
late_pin (CfDevice *device, gpointer data, gsize size, GError **error)
{
  LOCK_SCOPE ();

  if (find_region (data, size)) {
    g_set_error_literal (error, CF_ERROR, CF_ERROR_FAULT, "the memory is already pinned");
    return FALSE;
  }
  add_region ((Region){ data, size, FALSE, CF_MEMORY_PINNED });
  counts.pins++;
  return TRUE;
}

static void
late_unpin (CfDevice *device, gpointer data)
{
  LOCK_SCOPE ();

  remove_region (data, FALSE, CF_MEMORY_PINNED);
  counts.pins--;
}

static gboolean
late_reaches (CfDevice *device, gconstpointer data)
{
  LOCK_SCOPE ();

  return find_region (data, 1) != NULL;
}

static CfStream *
late_new_stream (CfDevice *device, GError **error)
{
  LOCK_SCOPE ();

  counts.streams++;
  return g_new0 (CfStream, 1);
}

static void
late_free_stream (CfDevice *device, CfStream *stream)
{
  LOCK_SCOPE ();

  run_all (stream);
  g_free (stream);
  counts.streams--;
}

static gboolean
late_finish (CfDevice *device, CfStream *stream, GError **error)
{
  LOCK_SCOPE ();

  run_all (stream);
  return TRUE;
}

/* NULL for pageable memory. */
static Region *
region_of_copy (const uint8_t *data, gsize stride, const CfCopy *copy)
{
  gsize size = (copy->rows - 1) * stride + copy->row_bytes;
  Region *region = find_region (data, size);

  if (copy->rows > 1 && stride < copy->row_bytes)
    g_error ("late device: a copy's stride is shorter than its rows");
  if (region && (data < region->data || data + size > region->data + region->size))
    g_error ("late device: a copy crosses the edge of device or pinned memory");
  return region;
}

/* As in CUDA, a copy is done with pageable memory when the call returns. */
static gboolean
late_copy (CfDevice *device, CfStream *stream, const CfCopy *copy, GError **error)
{
  LOCK_SCOPE ();

  if (copy->rows == 0 || copy->row_bytes == 0)
    return TRUE;

  Region *from = region_of_copy (copy->from, copy->from_stride, copy);
  Region *to = region_of_copy (copy->to, copy->to_stride, copy);
  Task task = { .copy = *copy };

  if (!from) {
    task.data = g_malloc (copy->rows * copy->row_bytes);
    copy_rows (&(CfCopy){
        task.data, copy->from, copy->row_bytes, copy->from_stride, copy->row_bytes, copy->rows });
    task.copy.from = task.data;
    task.copy.from_stride = copy->row_bytes;
  }
  use_region (&task, from);
  use_region (&task, to);
  enqueue (stream, task);
  if (!to)
    run_all (stream);
  return TRUE;
}

static gboolean
looks_like_frame (const CfFrame *frame)
{
  const CfFormat *format = &frame->format;

  return (guint) format->model <= CF_MODEL_RGB && format->n_planes >= 1 &&
      format->n_planes <= CF_MAX_PLANES && format->n_components >= 1 && format->n_components <= 4 &&
      format->depth >= 8 && format->depth <= 16 &&
      format->sample_bytes == cf_divide_up (format->depth, 8) && format->kr > 0.1f &&
      format->kr < 0.4f && frame->width > 0 && frame->height > 0;
}

/* A job is opaque, so its pointers and frames are recognised by their values. */
static void
use_regions_of_job (Task *task, gsize size)
{
  for (gsize offset = 0; offset + sizeof (gpointer) <= size; offset += sizeof (gpointer)) {
    gconstpointer field = (const uint8_t *) task->data + offset;
    const CfFrame *frame = field;

    use_region (task, find_region (*(const uint8_t *const *) field, 1));
    if (offset + sizeof (CfFrame) > size || !looks_like_frame (frame))
      continue;
    for (int i = 0; i < frame->format.n_planes; i++) {
      const CfPlane *plane = &frame->plane[i];

      if (plane->data && plane->rows > 0 &&
          !find_region (plane->data, (plane->rows - 1) * plane->stride + plane->row_bytes))
        g_error ("late device: plane %d of a job's frame is in pageable or freed memory", i);
    }
  }
}

static gboolean
late_run (CfDevice *device, CfStream *stream, const CfOperation *operation, const void *job,
    CfWorkers *workers, GError **error)
{
  LOCK_SCOPE ();
  Task task = { .operation = operation, .data = g_memdup2 (job, operation->job_size) };

  use_regions_of_job (&task, operation->job_size);
  enqueue (stream, task);
  return TRUE;
}

static CfEvent *
late_new_event (CfDevice *device, CfEventKind kind, GError **error)
{
  LOCK_SCOPE ();

  counts.events++;
  return g_new0 (CfEvent, 1);
}

static void
late_free_event (CfDevice *device, CfEvent *event)
{
  LOCK_SCOPE ();

  g_clear_pointer (&event->mark, g_rc_box_release);
  g_free (event);
  counts.events--;
}

static gboolean
late_record (CfDevice *device, CfEvent *event, CfStream *stream, GError **error)
{
  LOCK_SCOPE ();

  g_clear_pointer (&event->mark, g_rc_box_release);
  event->mark = g_rc_box_new0 (Mark);
  event->mark->stream = stream;
  enqueue (stream, (Task){ .reaches = g_rc_box_acquire (event->mark) });
  return TRUE;
}

static gboolean
late_order (CfDevice *device, CfEvent *event, CfStream *stream, GError **error)
{
  LOCK_SCOPE ();

  if (event->mark)
    enqueue (stream, (Task){ .awaits = g_rc_box_acquire (event->mark) });
  return TRUE;
}

static gboolean
late_wait (CfDevice *device, CfEvent *event, CfWaitKind kind, GError **error)
{
  LOCK_SCOPE ();

  reach (event->mark);
  return TRUE;
}

static gboolean
late_elapsed (CfDevice *device, CfEvent *from, CfEvent *to, guint64 *ns, GError **error)
{
  LOCK_SCOPE ();

  if (!from->mark || !from->mark->reached || !to->mark || !to->mark->reached)
    g_error ("late device: the time of an event is read before it is reached");
  *ns = (guint64) MAX (to->mark->time - from->mark->time, 0) * 1000;
  return TRUE;
}

static CfDevice *
create_device (gpointer id, GError **error)
{
  static const CfDeviceOps ops = {
    .destroy = late_destroy,
    .alloc = late_alloc,
    .free = late_free,
    .replace = late_replace,
    .pin = late_pin,
    .unpin = late_unpin,
    .reaches = late_reaches,
    .new_stream = late_new_stream,
    .free_stream = late_free_stream,
    .finish = late_finish,
    .copy = late_copy,
    .run = late_run,
    .new_event = late_new_event,
    .free_event = late_free_event,
    .record = late_record,
    .order = late_order,
    .wait = late_wait,
    .elapsed = late_elapsed,
  };
  CfDevice *device = g_new0 (CfDevice, 1);

  if (!regions)
    regions = g_tree_new (compare_addresses);
  cf_device_init (device, &ops, "Late device", *(int *) id);
  device->service = late_new_stream (device, error);
  return device;
}

CfDevice *
cf_late_device_open (int id, GError **error)
{
  static char keys[CF_LATE_DEVICE_COUNT];

  if (id >= CF_LATE_DEVICE_COUNT) {
    g_set_error (error, CF_ERROR, CF_ERROR_UNAVAILABLE,
        "there is no CUDA device %d: the highest is %d", id, CF_LATE_DEVICE_COUNT - 1);
    return NULL;
  }
  return cf_device_share (&keys[id], create_device, &id, error);
}

CfLateCounts
cf_late_counts (void)
{
  LOCK_SCOPE ();

  return counts;
}
