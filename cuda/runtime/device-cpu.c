/* The CPU as a device: its memory is the host's, and its work is done when the call returns. */
#include "runtime/device.h"

#include <string.h>

struct CfEvent {
  gint64 time;
};

static void
cpu_destroy (CfDevice *device)
{
  g_free (device);
}

static gpointer
cpu_alloc (CfDevice *device, CfMemoryKind kind, gsize size, GError **error)
{
  gpointer data = g_try_malloc0 (size);

  if (!data)
    g_set_error_literal (error, CF_ERROR, CF_ERROR_MEMORY, "out of memory");
  return data;
}

static void
cpu_free (CfDevice *device, CfMemoryKind kind, gpointer data)
{
  g_free (data);
}

static gpointer
cpu_replace (CfDevice *device, CfStream *stream, gpointer old, gsize size, GError **error)
{
  g_free (old);
  return cpu_alloc (device, CF_MEMORY_DEVICE, size, error);
}

static CfStream *
cpu_new_stream (CfDevice *device, GError **error)
{
  return (CfStream *) device;
}

static void
cpu_free_stream (CfDevice *device, CfStream *stream)
{
}

static gboolean
cpu_finish (CfDevice *device, CfStream *stream, GError **error)
{
  return TRUE;
}

static gboolean
cpu_copy (CfDevice *device, CfStream *stream, const CfCopy *copy, GError **error)
{
  for (gsize y = 0; y < copy->rows; y++)
    memcpy (copy->to + y * copy->to_stride, copy->from + y * copy->from_stride, copy->row_bytes);
  return TRUE;
}

static gboolean
cpu_run (CfDevice *device, CfStream *stream, const CfOperation *operation, const void *job,
    CfWorkers *workers, GError **error)
{
  operation->run_cpu (job, workers);
  return TRUE;
}

static CfEvent *
cpu_new_event (CfDevice *device, CfEventKind kind, GError **error)
{
  return g_new0 (CfEvent, 1);
}

static void
cpu_free_event (CfDevice *device, CfEvent *event)
{
  g_free (event);
}

static gboolean
cpu_record (CfDevice *device, CfEvent *event, CfStream *stream, GError **error)
{
  event->time = g_get_monotonic_time ();
  return TRUE;
}

static gboolean
cpu_order (CfDevice *device, CfEvent *event, CfStream *stream, GError **error)
{
  return TRUE;
}

static gboolean
cpu_wait (CfDevice *device, CfEvent *event, CfWaitKind kind, GError **error)
{
  return TRUE;
}

static gboolean
cpu_elapsed (CfDevice *device, CfEvent *from, CfEvent *to, guint64 *ns, GError **error)
{
  *ns = (guint64) (to->time - from->time) * 1000;
  return TRUE;
}

CfDevice *
cf_cpu_device_new (void)
{
  static const CfDeviceOps ops = {
    .destroy = cpu_destroy,
    .alloc = cpu_alloc,
    .free = cpu_free,
    .replace = cpu_replace,
    .new_stream = cpu_new_stream,
    .free_stream = cpu_free_stream,
    .finish = cpu_finish,
    .copy = cpu_copy,
    .run = cpu_run,
    .new_event = cpu_new_event,
    .free_event = cpu_free_event,
    .record = cpu_record,
    .order = cpu_order,
    .wait = cpu_wait,
    .elapsed = cpu_elapsed,
  };
  CfDevice *device = g_new0 (CfDevice, 1);

  cf_device_init (device, &ops, "CPU", -1);
  return device;
}
