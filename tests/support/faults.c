#include "support/faults.h"

static GMutex lock;
static gboolean enabled;
static const CfDeviceOps *real;
static CfDeviceOps faulty;
static int objects;

typedef struct {
  CfFaultCalls calls;
  guint countdown, failures;
  gboolean lasting;
  const gchar *refusal;
} Plan;

static Plan plan;

static Plan
replace_plan (Plan next)
{
  g_mutex_lock (&lock);
  Plan previous = plan;
  plan = next;
  g_mutex_unlock (&lock);
  return previous;
}

void
cf_fault_inject (CfFaultCalls calls, guint nth)
{
  replace_plan ((Plan){ .calls = calls, .countdown = nth });
}

void
cf_fault_inject_lasting (CfFaultCalls calls, guint nth)
{
  replace_plan ((Plan){ .calls = calls, .countdown = nth, .lasting = TRUE });
}

void
cf_fault_refuse_open (const gchar *reason)
{
  replace_plan ((Plan){ .refusal = reason });
}

guint
cf_fault_clear (void)
{
  return replace_plan ((Plan){ 0 }).failures;
}

static gboolean
passes (CfFaultCalls call, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  gboolean allocates = (call & (CF_FAULT_DEVICE_ALLOC | CF_FAULT_PINNED_ALLOC)) != 0;

  if (!(plan.calls & call) || --plan.countdown > 0)
    return TRUE;
  plan.failures++;
  plan.countdown = 1;
  if (!plan.lasting)
    plan.calls = 0;
  g_set_error_literal (
      error, CF_ERROR, allocates ? CF_ERROR_MEMORY : CF_ERROR_FAULT, CF_FAULT_TEXT);
  return FALSE;
}

static gpointer
count (gpointer object)
{
  g_atomic_int_add (&objects, object != NULL);
  return object;
}

static void
uncount (void)
{
  g_atomic_int_add (&objects, -1);
}

int
cf_fault_count_objects (void)
{
  return g_atomic_int_get (&objects);
}

static gpointer
faulty_alloc (CfDevice *device, CfMemoryKind kind, gsize size, GError **error)
{
  CfFaultCalls call = kind == CF_MEMORY_PINNED ? CF_FAULT_PINNED_ALLOC : CF_FAULT_DEVICE_ALLOC;

  return passes (call, error) ? count (real->alloc (device, kind, size, error)) : NULL;
}

static void
counted_free (CfDevice *device, CfMemoryKind kind, gpointer data)
{
  real->free (device, kind, data);
  uncount ();
}

static gpointer
faulty_replace (CfDevice *device, CfStream *stream, gpointer old, gsize size, GError **error)
{
  uncount ();
  if (passes (CF_FAULT_DEVICE_ALLOC, error))
    return count (real->replace (device, stream, old, size, error));
  if (real->finish (device, stream, NULL))
    real->free (device, CF_MEMORY_DEVICE, old);
  return NULL;
}

static gboolean
faulty_pin (CfDevice *device, gpointer data, gsize size, GError **error)
{
  return passes (CF_FAULT_PIN, error) && real->pin (device, data, size, error) && count (data);
}

static void
counted_unpin (CfDevice *device, gpointer data)
{
  real->unpin (device, data);
  uncount ();
}

static CfStream *
faulty_new_stream (CfDevice *device, GError **error)
{
  return passes (CF_FAULT_CREATE, error) ? count (real->new_stream (device, error)) : NULL;
}

static void
counted_free_stream (CfDevice *device, CfStream *stream)
{
  real->free_stream (device, stream);
  uncount ();
}

static gboolean
faulty_finish (CfDevice *device, CfStream *stream, GError **error)
{
  return real->finish (device, stream, error) && passes (CF_FAULT_WAIT, error);
}

static gboolean
faulty_copy (CfDevice *device, CfStream *stream, const CfCopy *copy, GError **error)
{
  return passes (CF_FAULT_COPY, error) && real->copy (device, stream, copy, error);
}

static gboolean
faulty_run (CfDevice *device, CfStream *stream, const CfOperation *operation, const void *job,
    CfWorkers *workers, GError **error)
{
  return passes (CF_FAULT_RUN, error) && real->run (device, stream, operation, job, workers, error);
}

static CfEvent *
faulty_new_event (CfDevice *device, CfEventKind kind, GError **error)
{
  return passes (CF_FAULT_CREATE, error) ? count (real->new_event (device, kind, error)) : NULL;
}

static void
counted_free_event (CfDevice *device, CfEvent *event)
{
  real->free_event (device, event);
  uncount ();
}

static gboolean
faulty_record (CfDevice *device, CfEvent *event, CfStream *stream, GError **error)
{
  return passes (CF_FAULT_ORDER, error) && real->record (device, event, stream, error);
}

static gboolean
faulty_order (CfDevice *device, CfEvent *event, CfStream *stream, GError **error)
{
  return passes (CF_FAULT_ORDER, error) && real->order (device, event, stream, error);
}

static gboolean
faulty_wait (CfDevice *device, CfEvent *event, CfWaitKind kind, GError **error)
{
  return real->wait (device, event, kind, error) && passes (CF_FAULT_WAIT, error);
}

/* A process has one kind of remote device, so one table serves all. */
static void
intercept (CfDevice *device)
{
  if (!real) {
    real = device->ops;
    faulty = *real;
    faulty.alloc = faulty_alloc;
    faulty.free = counted_free;
    faulty.replace = faulty_replace;
    faulty.pin = faulty_pin;
    faulty.unpin = counted_unpin;
    faulty.new_stream = faulty_new_stream;
    faulty.free_stream = counted_free_stream;
    faulty.finish = faulty_finish;
    faulty.copy = faulty_copy;
    faulty.run = faulty_run;
    faulty.new_event = faulty_new_event;
    faulty.free_event = counted_free_event;
    faulty.record = faulty_record;
    faulty.order = faulty_order;
    faulty.wait = faulty_wait;
  }
  if (device->ops == real) {
    device->ops = &faulty;
    count (device->service);
  }
}

void
cf_fault_enable (void)
{
  enabled = TRUE;
}

gboolean
cf_fault_may_open (GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (plan.refusal) {
    plan.failures++;
    g_set_error_literal (error, CF_ERROR, CF_ERROR_UNAVAILABLE, plan.refusal);
  }
  return !plan.refusal;
}

CfDevice *
cf_fault_watch (CfDevice *device)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (device && enabled)
    intercept (device);
  return device;
}
