#include "runtime/device.h"

#include "runtime/block.h"

#include <unistd.h>

G_DEFINE_QUARK (cudafilters_error, cf_error)

static GMutex shared_lock; /* also guards every device's reference count */
static GSList *shared_devices;

static GMutex budget_lock;
static guint64 budget_used;

void
cf_device_init (CfDevice *device, const CfDeviceOps *ops, const gchar *name, int id)
{
  device->ops = ops;
  device->name = g_strdup (name);
  device->id = id;
  device->is_remote = id >= 0;
  device->references = 1;
  g_mutex_init (&device->lock);
  for (int kind = 0; kind < CF_EVENT_KINDS; kind++)
    device->spare_events[kind] = g_ptr_array_new ();
}

static CfDevice *
find_shared (gpointer key)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&shared_lock);

  for (GSList *link = shared_devices; link; link = link->next) {
    CfDevice *device = link->data;

    if (device->key == key) {
      device->references++;
      return device;
    }
  }
  return NULL;
}

CfDevice *
cf_device_share (gpointer key, CfDevice *(*create) (gpointer data, GError **error), gpointer data,
    GError **error)
{
  /* Creating takes long: running pipelines must not wait for it on the shared lock. */
  static GMutex create_lock;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&create_lock);
  CfDevice *device = find_shared (key);

  if (!device && (device = create (data, error))) {
    device->key = key;
    g_mutex_lock (&shared_lock);
    shared_devices = g_slist_prepend (shared_devices, device);
    g_mutex_unlock (&shared_lock);
  }
  return device;
}

CfDevice *
cf_device_ref (CfDevice *device)
{
  g_mutex_lock (&shared_lock);
  device->references++;
  g_mutex_unlock (&shared_lock);
  return device;
}

void
cf_device_unref (CfDevice *device)
{
  g_mutex_lock (&shared_lock);
  gboolean last = --device->references == 0;
  if (last)
    shared_devices = g_slist_remove (shared_devices, device);
  g_mutex_unlock (&shared_lock);
  if (!last)
    return;

  cf_block_drop_spares (device);
  for (int kind = 0; kind < CF_EVENT_KINDS; kind++) {
    for (guint i = 0; i < device->spare_events[kind]->len; i++)
      device->ops->free_event (device, device->spare_events[kind]->pdata[i]);
    g_ptr_array_unref (device->spare_events[kind]);
  }
  if (device->service)
    device->ops->free_stream (device, device->service);
  g_mutex_clear (&device->lock);
  g_free (device->name);
  device->ops->destroy (device);
}

static gpointer
note_allocation (CfDevice *device, CfMemoryKind kind, gpointer data, gsize size, GError **error)
{
  if (!data) {
    g_prefix_error (error, "Cannot allocate %" G_GSIZE_FORMAT " bytes of %s memory: ", size,
        kind == CF_MEMORY_PINNED ? "pinned" : "device");
    return NULL;
  }
  g_mutex_lock (&device->lock);
  device->usage.bytes[kind] += size;
  device->usage.allocations++;
  g_mutex_unlock (&device->lock);
  return data;
}

static void
note_release (CfDevice *device, CfMemoryKind kind, gsize size)
{
  g_mutex_lock (&device->lock);
  device->usage.bytes[kind] -= size;
  g_mutex_unlock (&device->lock);
}

gpointer
cf_device_alloc (CfDevice *device, CfMemoryKind kind, gsize size, GError **error)
{
  return note_allocation (
      device, kind, device->ops->alloc (device, kind, size, error), size, error);
}

void
cf_device_free (CfDevice *device, CfMemoryKind kind, gpointer data, gsize size)
{
  if (!data)
    return;
  device->ops->free (device, kind, data);
  note_release (device, kind, size);
}

gpointer
cf_device_replace (
    CfDevice *device, CfStream *stream, gpointer old, gsize old_size, gsize size, GError **error)
{
  note_release (device, CF_MEMORY_DEVICE, old_size);
  return note_allocation (device, CF_MEMORY_DEVICE,
      device->ops->replace (device, stream, old, size, error), size, error);
}

CfDeviceUsage
cf_device_usage (CfDevice *device)
{
  g_mutex_lock (&device->lock);
  CfDeviceUsage usage = device->usage;
  g_mutex_unlock (&device->lock);
  return usage;
}

static guint64
pinned_limit (void)
{
  const gchar *text = g_getenv ("CUDAFILTERS_PINNED_MIB");
  guint64 mib;

  if (text && g_ascii_string_to_unsigned (text, 10, 0, G_MAXUINT32, &mib, NULL))
    return mib << 20;
  return (guint64) sysconf (_SC_PHYS_PAGES) * sysconf (_SC_PAGESIZE) / 4;
}

gboolean
cf_pinned_budget_take (gsize size)
{
  guint64 limit = pinned_limit ();

  g_mutex_lock (&budget_lock);
  gboolean fits = budget_used + size <= limit;
  if (fits)
    budget_used += size;
  g_mutex_unlock (&budget_lock);
  return fits;
}

void
cf_pinned_budget_return (gsize size)
{
  g_mutex_lock (&budget_lock);
  budget_used -= size;
  g_mutex_unlock (&budget_lock);
}
