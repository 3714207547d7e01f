#include "library/private.h"

#include <string.h>

/* cudaStreamLegacy. To the engine, NULL is no stream at all. */
#define DEFAULT_STREAM ((CfStream *) 1)

typedef struct {
  guintptr start;
  gsize size;
  CfMemoryKind kind;
} Allocation;

/* Allocations that overlap are equal, so a single byte finds the one that it lies in. */
static int
compare_allocations (gconstpointer left, gconstpointer right, gpointer unused)
{
  const Allocation *a = left, *b = right;

  return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

static gboolean
read_settings (const char *const *texts, CfDeviceSettings *settings, GError **error)
{
  cf_settings_init (cf_device_settings, settings);
  for (; texts && *texts; texts++) {
    g_auto (GStrv) parts = g_strsplit (*texts, "=", 2);
    const CfSetting *setting = cf_settings_find (cf_device_settings, parts[0]);

    if (!setting || !parts[1])
      return cf_refuse (error, "\"%s\" is not NAME=VALUE for a setting of a context", *texts);
    if (!cf_setting_parse (setting, settings, parts[1], error))
      return FALSE;
  }
  return TRUE;
}

static CfDevice *
open_gpu (const CfDeviceSettings *settings, void *cuda_context, GError **error)
{
  if (!cuda_context)
    return cf_cuda_device_open (MAX (settings->device_id, 0), error);

  g_autoptr (CfDevice) device = cf_cuda_device_adopt (cuda_context, NULL, NULL, error);
  if (!device || settings->device_id < 0 || settings->device_id == device->id)
    return g_steal_pointer (&device);
  cf_refuse (error, "cuda_context is on GPU %d, but cuda-device-id is %d", device->id,
      settings->device_id);
  return NULL;
}

CfContext *
cf_context_open (const char *const *settings, void *cuda_context)
{
  CfDeviceSettings chosen;
  CfDevice *device = NULL;
  GError *error = NULL;

  if (!read_settings (settings, &chosen, &error)) {
    cf_status_take (error);
    return NULL;
  }
  if (chosen.backend != CF_BACKEND_CPU)
    device = open_gpu (&chosen, cuda_context, &error);
  /* Whoever names a CUDA context has pictures there, which the CPU could not read. */
  if (error && (chosen.backend == CF_BACKEND_CUDA || cuda_context)) {
    g_prefix_error (&error, "Cannot use the GPU: ");
    cf_status_take (error);
    return NULL;
  }

  CfContext *context = g_atomic_rc_box_new0 (CfContext);

  context->device = device ? device : cf_cpu_device_new ();
  context->settings = chosen;
  context->why_no_gpu = error ? g_strdup (error->message) : NULL;
  context->allocations = g_tree_new_full (compare_allocations, NULL, g_free, NULL);
  g_mutex_init (&context->lock);
  g_clear_error (&error);
  return context;
}

CfContext *
cf_context_ref (CfContext *context)
{
  return g_atomic_rc_box_acquire (context);
}

static void
clear_context (gpointer data)
{
  CfContext *context = data;

  g_tree_unref (context->allocations);
  g_mutex_clear (&context->lock);
  g_free (context->why_no_gpu);
  cf_device_unref (context->device);
}

void
cf_context_close (CfContext *context)
{
  if (context)
    g_atomic_rc_box_release_full (context, clear_context);
}

CfContextInfo
cf_context_get_info (CfContext *context)
{
  CF_RETURN_IF_NULL (context, ((CfContextInfo){ -1, "none" }));

  return (CfContextInfo){ context->device->id, context->device->name, context->why_no_gpu,
    context->pictures_moved[CF_UPLOADS], context->bytes_moved[CF_UPLOADS],
    context->pictures_moved[CF_DOWNLOADS], context->bytes_moved[CF_DOWNLOADS] };
}

gboolean
cf_context_reaches (CfContext *context, gconstpointer data)
{
  if (context->device->is_remote)
    return context->device->ops->reaches (context->device, data);

  g_mutex_lock (&context->lock);
  gboolean is_ours =
      g_tree_lookup (context->allocations, &(Allocation){ (guintptr) data, 1 }) != NULL;
  g_mutex_unlock (&context->lock);
  return is_ours;
}

CfStream *
cf_context_find_stream (const CfContext *context, gboolean is_on_device, void *given)
{
  if (!is_on_device || !context->device->is_remote)
    return NULL;
  return given ? given : DEFAULT_STREAM;
}

void *
cf_memory_alloc (CfContext *context, size_t size, bool is_on_device)
{
  CF_RETURN_IF_NULL (context, NULL);

  Allocation wanted = { 0, MAX (size, 1), is_on_device ? CF_MEMORY_DEVICE : CF_MEMORY_PINNED };
  GError *error = NULL;
  void *memory = cf_device_alloc (context->device, wanted.kind, wanted.size, &error);

  if (!memory) {
    cf_status_take (error);
    return NULL;
  }
  wanted.start = (guintptr) memory;

  Allocation *allocation = g_memdup2 (&wanted, sizeof wanted);
  g_mutex_lock (&context->lock);
  g_tree_insert (context->allocations, allocation, allocation);
  g_mutex_unlock (&context->lock);
  cf_context_ref (context);
  return memory;
}

void
cf_memory_free (CfContext *context, void *memory)
{
  if (!context || !memory)
    return;

  g_mutex_lock (&context->lock);
  const Allocation *found =
      g_tree_lookup (context->allocations, &(Allocation){ (guintptr) memory, 1 });
  Allocation allocation = found ? *found : (Allocation){ 0 };
  gboolean is_ours = allocation.start == (guintptr) memory;
  if (is_ours)
    g_tree_remove (context->allocations, &allocation);
  g_mutex_unlock (&context->lock);

  if (!is_ours) {
    cf_status_refuse ("memory is not from this context's cf_memory_alloc()");
    return;
  }
  cf_device_free (context->device, allocation.kind, memory, allocation.size);
  cf_context_close (context);
}

void *
cf_stream_open (CfContext *context)
{
  CF_RETURN_IF_NULL (context, NULL);

  GError *error = NULL;
  CfStream *stream = context->device->ops->new_stream (context->device, &error);

  if (stream)
    cf_context_ref (context);
  cf_status_take (error);
  return stream;
}

void
cf_stream_close (CfContext *context, void *stream)
{
  if (!context || !stream)
    return;
  context->device->ops->free_stream (context->device, stream);
  cf_context_close (context);
}
