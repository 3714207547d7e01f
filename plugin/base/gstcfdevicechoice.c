#include "base/gstcfdevicechoice.h"

#include "memory/gstcfcudamemory.h"
#include "memory/gstcfdebug.h"

#define FALLBACK_TEXT "Using the CPU, since the GPU cannot be used: %s"

static void
replace_backend (GstCfDeviceChoice *choice, GstCfBackend *backend)
{
  GST_OBJECT_LOCK (choice->element);
  GstCfBackend *previous = choice->backend;
  GstMiniObject *previous_stream = g_steal_pointer (&choice->main_stream);
  choice->backend = backend;
  if (backend) {
    g_free (choice->device_name);
    choice->device_name = g_strdup (backend->device->name);
    choice->is_on_gpu = backend->device->is_remote;
    if (choice->early_stream && backend->device->owner == choice->cuda_context)
      gst_mini_object_replace (&backend->pool_stream, choice->early_stream);
  }
  GST_OBJECT_UNLOCK (choice->element);
  gst_clear_mini_object (&previous_stream);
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
move_to (GstCfDeviceChoice *choice, CfDevice *device, const gchar *reason, GError **error)
{
  gboolean was_running = choice->backend != NULL;
  GstCfBackend *backend = device ? gst_cf_backend_new (device, choice->stats, choice->errors,
                                       choice->settings.n_threads, error)
                                 : NULL;

  if (!backend)
    return FALSE;
  GST_INFO_OBJECT (choice->element, "device: %s, because %s", device->name, reason);
  replace_backend (choice, backend);
  /* The pools that upstream has are for the device that we left. */
  if (was_running)
    gst_element_foreach_sink_pad (choice->element, ask_to_reconfigure, NULL);
  return TRUE;
}

static gboolean
adopt_context (GstCfDeviceChoice *choice, gpointer context, const gchar *reason, GError **error)
{
  return move_to (choice, gst_cf_cuda_context_adopt (context, error), reason, error);
}

static void
look_for_context (GstCfDeviceChoice *choice)
{
  GstElement *element = choice->element;
  g_autoptr (GstContext) given = gst_element_get_context (element, GST_CF_CUDA_CONTEXT_TYPE);

  gst_clear_object ((GstObject **) &choice->cuda_context);
  if (given)
    gst_cf_cuda_context_take (element, given, choice->settings.device_id, &choice->cuda_context);
  else if (gst_cf_cuda_memory_is_built ())
    gst_element_post_message (
        element, gst_message_new_need_context (GST_OBJECT (element), GST_CF_CUDA_CONTEXT_TYPE));
}

/* Making a context for each pipeline would cost time and memory, and keep pipelines from
 * overlapping, so without one from the pipeline the primary context serves. */
static gboolean
open_gpu (GstCfDeviceChoice *choice, GError **error)
{
  look_for_context (choice);
  if (choice->cuda_context)
    return adopt_context (
        choice, choice->cuda_context, "the pipeline has a CUDA context there", error);
  return move_to (choice, cf_cuda_device_open (MAX (choice->settings.device_id, 0), error),
      choice->settings.device_id < 0 ? "it is the first GPU" : "cuda-device-id names it", error);
}

void
gst_cf_device_choice_init (GstCfDeviceChoice *choice, GstElement *element)
{
  choice->element = element;
  g_mutex_init (&choice->context_lock);
}

gboolean
gst_cf_device_choice_start (GstCfDeviceChoice *choice, const CfDeviceSettings *settings)
{
  GstElement *element = choice->element;
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (element);
  choice->settings = *settings;
  g_clear_pointer (&choice->stats, gst_cf_stats_unref);
  g_clear_pointer (&choice->errors, gst_cf_errors_unref);
  choice->stats = gst_cf_stats_new ();
  choice->errors = gst_cf_errors_new (element);
  g_clear_pointer (&choice->device_name, g_free);
  GST_OBJECT_UNLOCK (element);

  if (settings->backend != CF_BACKEND_CPU && open_gpu (choice, &error))
    return TRUE;
  if (settings->backend == CF_BACKEND_CUDA) {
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
  return move_to (
      choice, cf_cpu_device_new (), error ? error->message : "backend=cpu is set", NULL);
}

void
gst_cf_device_choice_stop (GstCfDeviceChoice *choice)
{
  replace_backend (choice, NULL);
  gst_clear_mini_object (&choice->early_stream);
  g_mutex_lock (&choice->context_lock);
  gst_clear_object ((GstObject **) &choice->cuda_context);
  g_mutex_unlock (&choice->context_lock);
}

void
gst_cf_device_choice_clear (GstCfDeviceChoice *choice)
{
  gst_clear_object ((GstObject **) &choice->cuda_context);
  g_clear_pointer (&choice->stats, gst_cf_stats_unref);
  g_clear_pointer (&choice->errors, gst_cf_errors_unref);
  g_clear_pointer (&choice->device_name, g_free);
  g_mutex_clear (&choice->context_lock);
}

gboolean
gst_cf_device_choice_need_context (GstCfDeviceChoice *choice, GError **error)
{
  return choice->backend->device->owner ||
      (gst_cf_cuda_context_ensure (
           choice->element, choice->settings.device_id, &choice->cuda_context, error) &&
          adopt_context (choice, choice->cuda_context, "the caps have CUDAMemory", error));
}

/* A bin does not tell its children of a context that one of them makes. If there is none to be
 * had, the branch's frames come through the host. */
void
gst_cf_device_choice_find_context (GstCfDeviceChoice *choice)
{
  g_mutex_lock (&choice->context_lock);

  g_autoptr (CfDevice) device = gst_cf_device_choice_get_device (choice);
  if (device && device->is_remote && !device->owner && gst_cf_cuda_memory_is_built ())
    gst_cf_cuda_context_ensure (
        choice->element, choice->settings.device_id, &choice->cuda_context, NULL);
  g_mutex_unlock (&choice->context_lock);
}

static gboolean
may_use (const GstCfDeviceChoice *choice, int id)
{
  return choice->settings.device_id < 0 || choice->settings.device_id == id;
}

gboolean
gst_cf_device_choice_follow (
    GstCfDeviceChoice *choice, GstBuffer *input, gboolean needs_context, GError **error)
{
  CfDevice *device = choice->backend->device;
  CfBlock *block = gst_cf_buffer_get_block (input);
  gpointer context = gst_cf_cuda_memory_get_context (input);

  if (!device->is_remote)
    return TRUE;
  if (block && !cf_block_host_is_current (block)) {
    CfDevice *there = cf_block_device (block);

    if (there == device || !may_use (choice, there->id) || (needs_context && !there->owner))
      return TRUE;
    return move_to (choice, cf_device_ref (there), "the frames are there", error);
  }

  /* A context that was found after the start is where a side branch's frames will come from. */
  if (!context && !device->owner)
    context = g_atomic_pointer_get (&choice->cuda_context);
  if (!context || context == device->owner ||
      !may_use (choice, gst_cf_cuda_context_get_id (context)))
    return TRUE;
  return adopt_context (choice, context, "the frames are in a CUDA context there", error);
}

CfDevice *
gst_cf_device_choice_get_device (GstCfDeviceChoice *choice)
{
  GST_OBJECT_LOCK (choice->element);
  CfDevice *device = choice->backend ? cf_device_ref (choice->backend->device) : NULL;
  GST_OBJECT_UNLOCK (choice->element);
  return device;
}

/* Call with the object lock. */
static GstMiniObject *
stream_to_offer (GstCfDeviceChoice *choice)
{
  gpointer context = g_atomic_pointer_get (&choice->cuda_context);

  if (choice->backend->pool_stream)
    return choice->backend->pool_stream;
  if (context && choice->is_on_gpu && !choice->early_stream)
    choice->early_stream = gst_cf_cuda_stream_new (context, NULL);
  return choice->early_stream;
}

gboolean
gst_cf_device_choice_get_offer (
    GstCfDeviceChoice *choice, GstAllocator **allocator, GstMiniObject **pool_stream)
{
  GST_OBJECT_LOCK (choice->element);
  GstCfBackend *backend = choice->backend;
  if (backend) {
    gst_object_replace ((GstObject **) allocator, (GstObject *) backend->allocator);
    gst_mini_object_replace (pool_stream, stream_to_offer (choice));
  }
  GST_OBJECT_UNLOCK (choice->element);
  return backend != NULL;
}

/* A pad offers one stream only, for the sake of nvcodec's decoders: see `pool_stream`. */
void
gst_cf_device_choice_pass_on_stream (
    GstCfDeviceChoice *choice, GstMiniObject *downstream, GstMiniObject **pool_stream)
{
  if (!*pool_stream)
    return;

  gboolean fits = downstream &&
      gst_cf_cuda_stream_get_context (downstream) == gst_cf_cuda_stream_get_context (*pool_stream);

  GST_OBJECT_LOCK (choice->element);
  if (!choice->main_stream)
    choice->main_stream = gst_mini_object_ref (fits ? downstream : *pool_stream);
  gst_mini_object_replace (pool_stream, choice->main_stream);
  GST_OBJECT_UNLOCK (choice->element);
}

GstStructure *
gst_cf_device_choice_get_stats (GstCfDeviceChoice *choice, gboolean with_times)
{
  GST_OBJECT_LOCK (choice->element);
  const gchar *name = choice->device_name;
  const gchar *backend = choice->is_on_gpu ? "cuda" : "cpu";
  CfDeviceUsage usage =
      choice->backend ? cf_device_usage (choice->backend->device) : (CfDeviceUsage){ 0 };
  GstStructure *stats = gst_structure_new ("application/x-cudafilters-stats", "backend",
      G_TYPE_STRING, name ? backend : "none", "device", G_TYPE_STRING, name ? name : "none", NULL);
  gst_cf_stats_describe (choice->stats, stats, with_times);
  GST_OBJECT_UNLOCK (choice->element);

  guint64 pinned = usage.bytes[CF_MEMORY_PINNED], on_device = usage.bytes[CF_MEMORY_DEVICE];
  gst_structure_set (stats, "bytes-held", G_TYPE_UINT64, pinned + on_device, "pinned-bytes",
      G_TYPE_UINT64, pinned, "device-bytes", G_TYPE_UINT64, on_device, "allocations", G_TYPE_UINT64,
      usage.allocations, NULL);
  return stats;
}
