#include "memory/gstcfforeign.h"

/* Pinning costs about as much as one copy, so it waits for a sign that it will pay. */
#define MEETINGS_BEFORE_PINNING 2
#define SMALLEST_WORTH_PINNING ((gsize) 64 * 1024)

typedef struct {
  gconstpointer seer; /* only one counts, or a `tee` would look like a pool */
  guint meetings;
  gboolean tried;
  CfDevice *device; /* set if the memory is pinned */
  gpointer data;
  gsize size;
} Acquaintance;

static GMutex lock;

static GQuark acquaintance_quark (void);
G_DEFINE_QUARK (cudafilters_acquaintance, acquaintance)

/* Runs when the memory is finalized, before its data is freed. No copy is running then: the
 * streaming thread keeps its input until the upload has ended. */
static void
forget (gpointer data)
{
  Acquaintance *known = data;

  if (known->device) {
    known->device->ops->unpin (known->device, known->data);
    cf_pinned_budget_return (known->size);
    cf_device_unref (known->device);
  }
  g_free (known);
}

static void
pin (GstMemory *memory, Acquaintance *known, CfDevice *device)
{
  GstMapInfo map;

  if (!gst_memory_map (memory, &map, GST_MAP_READ))
    return;
  known->data = map.data - memory->offset;
  known->size = memory->maxsize;
  gst_memory_unmap (memory, &map);
  if (!cf_pinned_budget_take (known->size))
    return;
  if (device->ops->pin (device, known->data, known->size, NULL))
    g_atomic_pointer_set (&known->device, cf_device_ref (device));
  else
    cf_pinned_budget_return (known->size);
}

static gboolean
meet (GstMemory *memory, CfDevice *device, gconstpointer seer)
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
  Acquaintance *known = gst_mini_object_get_qdata (root, acquaintance_quark ());
  if (!known) {
    known = g_new0 (Acquaintance, 1);
    known->seer = seer;
    gst_mini_object_set_qdata (root, acquaintance_quark (), known, forget);
  }
  if (known->seer == seer)
    known->meetings++;
  gboolean due = !known->tried && known->meetings > MEETINGS_BEFORE_PINNING;
  known->tried |= due;
  g_mutex_unlock (&lock);

  if (due)
    pin (memory, known, device);
  return g_atomic_pointer_get (&known->device) != NULL;
}

gboolean
gst_cf_foreign_meet (GstBuffer *buffer, CfDevice *device, gconstpointer seer)
{
  gboolean pinned = gst_buffer_n_memory (buffer) > 0;

  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++)
    pinned &= meet (gst_buffer_peek_memory (buffer, i), device, seer);
  return pinned;
}
