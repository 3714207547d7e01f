#include "gstcfplacement.h"

#include "gstcfcudamemory.h"
#include "gstcfdebug.h"

#define FALLBACK_TEXT "Using the CPU, since the GPU cannot be used: %s"

static void
replace_backend (GstCfPlacement *placement, GstCfBackend *backend)
{
  GST_OBJECT_LOCK (placement->element);
  GstCfBackend *previous = placement->backend;
  placement->backend = backend;
  if (backend) {
    g_free (placement->device_name);
    placement->device_name = g_strdup (backend->device->name);
    placement->is_on_gpu = backend->device->is_remote;
    if (placement->early_stream && backend->device->owner == placement->cuda_context)
      gst_mini_object_replace (&backend->pool_stream, placement->early_stream);
  }
  GST_OBJECT_UNLOCK (placement->element);
  g_clear_pointer (&previous, gst_cf_backend_free);
}

static gboolean
ask_to_reconfigure (GstElement *element, GstPad *pad, gpointer data)
{
  gst_pad_push_event (pad, gst_event_new_reconfigure ());
  return TRUE;
}

/* Takes @device, which is NULL after a failure. */
static gboolean
move_to (GstCfPlacement *placement, CfDevice *device, GError **error)
{
  gboolean was_running = placement->backend != NULL;
  GstCfBackend *backend = device
      ? gst_cf_backend_new (device, placement->ledger, placement->settings.n_threads, error)
      : NULL;

  if (!backend)
    return FALSE;
  GST_INFO_OBJECT (placement->element, "running on %s, context %p", device->name, device->owner);
  replace_backend (placement, backend);
  /* The pools that upstream has are for the device that we left. */
  if (was_running)
    gst_element_foreach_sink_pad (placement->element, ask_to_reconfigure, NULL);
  return TRUE;
}

static void
look_for_context (GstCfPlacement *placement)
{
  GstElement *element = placement->element;
  g_autoptr (GstContext) given = gst_element_get_context (element, GST_CF_CUDA_CONTEXT_TYPE);

  gst_clear_object ((GstObject **) &placement->cuda_context);
  if (given)
    gst_cf_cuda_context_take (
        element, given, placement->settings.device_id, &placement->cuda_context);
  else if (gst_cf_cuda_memory_is_built ())
    gst_element_post_message (
        element, gst_message_new_need_context (GST_OBJECT (element), GST_CF_CUDA_CONTEXT_TYPE));
}

/* Making a context for each pipeline would cost time and memory, and keep pipelines from
 * overlapping, so without one from the pipeline the primary context serves. */
static gboolean
open_gpu (GstCfPlacement *placement, GError **error)
{
  look_for_context (placement);
  return move_to (placement,
      placement->cuda_context ? gst_cf_cuda_context_adopt (placement->cuda_context, error)
                              : cf_cuda_device_open (MAX (placement->settings.device_id, 0), error),
      error);
}

void
gst_cf_placement_init (GstCfPlacement *placement, GstElement *element)
{
  placement->element = element;
  g_mutex_init (&placement->context_lock);
}

gboolean
gst_cf_placement_start (GstCfPlacement *placement, const GstCfSettings *settings)
{
  GstElement *element = placement->element;
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (element);
  placement->settings = *settings;
  g_clear_pointer (&placement->ledger, gst_cf_ledger_unref);
  placement->ledger = gst_cf_ledger_new (element);
  g_clear_pointer (&placement->device_name, g_free);
  GST_OBJECT_UNLOCK (element);

  if (settings->backend != GST_CF_BACKEND_CPU && open_gpu (placement, &error))
    return TRUE;
  if (settings->backend == GST_CF_BACKEND_CUDA) {
    if (g_error_matches (error, CF_ERROR, CF_ERROR_MEMORY))
      GST_ELEMENT_ERROR (element, RESOURCE, NO_SPACE_LEFT,
          ("Cannot use the GPU, for lack of device memory: %s", error->message), (NULL));
    else
      GST_ELEMENT_ERROR (
          element, RESOURCE, NOT_FOUND, ("Cannot use the GPU: %s", error->message), (NULL));
    return FALSE;
  }
  /* gst-launch prints only the details of an info message. */
  if (error)
    GST_ELEMENT_INFO (element, RESOURCE, NOT_FOUND, (FALLBACK_TEXT, error->message),
        (FALLBACK_TEXT, error->message));
  return move_to (placement, cf_cpu_device_new (), NULL);
}

void
gst_cf_placement_stop (GstCfPlacement *placement)
{
  replace_backend (placement, NULL);
  gst_clear_mini_object (&placement->early_stream);
  g_mutex_lock (&placement->context_lock);
  gst_clear_object ((GstObject **) &placement->cuda_context);
  g_mutex_unlock (&placement->context_lock);
}

void
gst_cf_placement_clear (GstCfPlacement *placement)
{
  gst_clear_object ((GstObject **) &placement->cuda_context);
  g_clear_pointer (&placement->ledger, gst_cf_ledger_unref);
  g_clear_pointer (&placement->device_name, g_free);
  g_mutex_clear (&placement->context_lock);
}

gboolean
gst_cf_placement_need_context (GstCfPlacement *placement, GError **error)
{
  return placement->backend->device->owner ||
      (gst_cf_cuda_context_ensure (
           placement->element, placement->settings.device_id, &placement->cuda_context, error) &&
          move_to (placement, gst_cf_cuda_context_adopt (placement->cuda_context, error), error));
}

/* A bin does not tell its children of a context that one of them makes. If there is none to be
 * had, the branch's frames come through the host. */
void
gst_cf_placement_find_context (GstCfPlacement *placement)
{
  g_mutex_lock (&placement->context_lock);

  g_autoptr (CfDevice) device = gst_cf_placement_get_device (placement);
  if (device && device->is_remote && !device->owner && gst_cf_cuda_memory_is_built ())
    gst_cf_cuda_context_ensure (
        placement->element, placement->settings.device_id, &placement->cuda_context, NULL);
  g_mutex_unlock (&placement->context_lock);
}

static gboolean
may_use (const GstCfPlacement *placement, int id)
{
  return placement->settings.device_id < 0 || placement->settings.device_id == id;
}

gboolean
gst_cf_placement_follow (
    GstCfPlacement *placement, GstBuffer *input, gboolean needs_context, GError **error)
{
  CfDevice *device = placement->backend->device;
  CfBlock *block = gst_cf_buffer_get_block (input);
  gpointer context = gst_cf_cuda_memory_get_context (input);

  if (!device->is_remote)
    return TRUE;
  if (block && !cf_block_host_is_current (block)) {
    CfDevice *there = cf_block_device (block);

    if (there == device || !may_use (placement, there->id) || (needs_context && !there->owner))
      return TRUE;
    return move_to (placement, cf_device_ref (there), error);
  }

  /* A context that was found after the start is where a side branch's frames will come from. */
  if (!context && !device->owner)
    context = g_atomic_pointer_get (&placement->cuda_context);
  if (!context || context == device->owner ||
      !may_use (placement, gst_cf_cuda_context_get_id (context)))
    return TRUE;
  return move_to (placement, gst_cf_cuda_context_adopt (context, error), error);
}

CfDevice *
gst_cf_placement_get_device (GstCfPlacement *placement)
{
  GST_OBJECT_LOCK (placement->element);
  CfDevice *device = placement->backend ? cf_device_ref (placement->backend->device) : NULL;
  GST_OBJECT_UNLOCK (placement->element);
  return device;
}

/* Call with the object lock. */
static GstMiniObject *
stream_to_offer (GstCfPlacement *placement)
{
  gpointer context = g_atomic_pointer_get (&placement->cuda_context);

  if (placement->backend->pool_stream)
    return placement->backend->pool_stream;
  if (context && placement->is_on_gpu && !placement->early_stream)
    placement->early_stream = gst_cf_cuda_stream_new (context, NULL);
  return placement->early_stream;
}

gboolean
gst_cf_placement_get_offer (
    GstCfPlacement *placement, GstAllocator **allocator, GstMiniObject **pool_stream)
{
  GST_OBJECT_LOCK (placement->element);
  GstCfBackend *backend = placement->backend;
  if (backend) {
    gst_object_replace ((GstObject **) allocator, (GstObject *) backend->allocator);
    gst_mini_object_replace (pool_stream, stream_to_offer (placement));
  }
  GST_OBJECT_UNLOCK (placement->element);
  return backend != NULL;
}

GstStructure *
gst_cf_placement_get_stats (GstCfPlacement *placement, gboolean with_times)
{
  GST_OBJECT_LOCK (placement->element);
  const gchar *name = placement->device_name;
  const gchar *backend = placement->is_on_gpu ? "cuda" : "cpu";
  CfDeviceUsage usage =
      placement->backend ? cf_device_usage (placement->backend->device) : (CfDeviceUsage){ 0 };
  GstStructure *stats = gst_structure_new ("application/x-cudafilters-stats", "backend",
      G_TYPE_STRING, name ? backend : "none", "device", G_TYPE_STRING, name ? name : "none", NULL);
  gst_cf_ledger_describe (placement->ledger, stats, with_times);
  GST_OBJECT_UNLOCK (placement->element);

  guint64 pinned = usage.bytes[CF_MEMORY_PINNED], on_device = usage.bytes[CF_MEMORY_DEVICE];
  gst_structure_set (stats, "bytes-held", G_TYPE_UINT64, pinned + on_device, "pinned-bytes",
      G_TYPE_UINT64, pinned, "device-bytes", G_TYPE_UINT64, on_device, "allocations", G_TYPE_UINT64,
      usage.allocations, NULL);
  return stats;
}
