#include "memory/gstcfforeign.h"

/* Pinning costs about as much as one copy, so it waits for a sign that it will pay. */
#define USES_BEFORE_PINNING 2
#define SMALLEST_WORTH_PINNING ((gsize) 64 * 1024)

typedef struct {
  gconstpointer user; /* only one counts, or a `tee` would look like a pool */
  guint uses;
  gboolean tried;
  CfDevice *device; /* set if the memory is pinned */
  gpointer data;
  gsize size;
} PinRecord;

static GMutex lock;

static GQuark pin_record_quark (void);
G_DEFINE_QUARK (cudafilters_pin_record, pin_record)

/* Runs when the memory is finalized, before its data is freed. No copy is running then: an
 * element keeps its input until the upload has ended. */
static void
unpin (gpointer data)
{
  PinRecord *record = data;

  if (record->device) {
    record->device->ops->unpin (record->device, record->data);
    cf_pinned_budget_return (record->size);
    cf_device_unref (record->device);
  }
  g_free (record);
}

static void
pin (GstMemory *memory, PinRecord *record, CfDevice *device)
{
  GstMapInfo map;

  if (!gst_memory_map (memory, &map, GST_MAP_READ))
    return;
  record->data = map.data - memory->offset;
  record->size = memory->maxsize;
  gst_memory_unmap (memory, &map);
  if (!cf_pinned_budget_take (record->size))
    return;
  if (device->ops->pin (device, record->data, record->size, NULL))
    g_atomic_pointer_set (&record->device, cf_device_ref (device));
  else
    cf_pinned_budget_return (record->size);
}

static gboolean
try_pin (GstMemory *memory, CfDevice *device, gconstpointer user)
{
  GstMiniObject *root = GST_MINI_OBJECT (memory->parent ? memory->parent : memory);

  /* Other kinds, such as a camera's fd memory, may be unmapped behind our back. */
  if (!gst_memory_is_type (memory, GST_ALLOCATOR_SYSMEM) ||
      memory->maxsize < SMALLEST_WORTH_PINNING)
    return FALSE;
  /* A frame cut from a far larger memory, such as a whole file, should not pin it all. */
  if (memory->maxsize / 16 > memory->size)
    return FALSE;

  g_mutex_lock (&lock);
  PinRecord *record = gst_mini_object_get_qdata (root, pin_record_quark ());
  if (!record) {
    record = g_new0 (PinRecord, 1);
    record->user = user;
    gst_mini_object_set_qdata (root, pin_record_quark (), record, unpin);
  }
  if (record->user == user)
    record->uses++;
  gboolean due = !record->tried && record->uses > USES_BEFORE_PINNING;
  record->tried |= due;
  g_mutex_unlock (&lock);

  if (due)
    pin (memory, record, device);
  return g_atomic_pointer_get (&record->device) != NULL;
}

gboolean
gst_cf_foreign_try_pin (GstBuffer *buffer, CfDevice *device, gconstpointer user)
{
  gboolean pinned = gst_buffer_n_memory (buffer) > 0;

  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++)
    pinned &= try_pin (gst_buffer_peek_memory (buffer, i), device, user);
  return pinned;
}
