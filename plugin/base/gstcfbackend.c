#include "base/gstcfbackend.h"

#include "memory/gstcfcudamemory.h"
#include "runtime/capture.h"

GstCfBackend *
gst_cf_backend_new (
    CfDevice *device, GstCfStats *stats, GstCfErrors *errors, guint n_threads, GError **error)
{
  GstCfBackend *backend = g_new0 (GstCfBackend, 1);

  backend->device = device;
  cf_block_add_user (device);
  backend->stats = gst_cf_stats_ref (stats);
  backend->errors = gst_cf_errors_ref (errors);
  if (device->is_remote) {
    backend->allocator = gst_cf_allocator_new (device, stats);
    gst_cf_errors_watch (errors, backend->allocator);
  }
  backend->workspace = (CfWorkspace){ device, cf_workers_new (n_threads) };
  backend->completions = cf_completions_new ();
  if (!(backend->upload = device->ops->new_stream (device, error)) ||
      !(backend->compute = device->ops->new_stream (device, error)) ||
      !(backend->download = device->ops->new_stream (device, error)) ||
      (device->owner && !(backend->pool_stream = gst_cf_cuda_stream_new (device->owner, error))))
    g_clear_pointer (&backend, gst_cf_backend_free);
  return backend;
}

void
gst_cf_backend_free (GstCfBackend *backend)
{
  CF_RELAX_CAPTURE_IN_SCOPE ();
  CfDevice *device = backend->device;
  CfStream *streams[] = { backend->upload, backend->compute, backend->download };

  cf_completions_free (backend->completions);
  cf_fence_wait (backend->last_work, NULL);
  cf_fence_unref (backend->last_work);
  cf_fence_unref (backend->held_upload);
  for (guint i = 0; i < G_N_ELEMENTS (streams) && streams[i]; i++)
    device->ops->free_stream (device, streams[i]);

  gst_cf_backend_drop_output_pool (backend);
  gst_clear_buffer (&backend->last_staged);
  gst_clear_buffer (&backend->side_original);
  gst_clear_buffer (&backend->side_staged);
  cf_workspace_clear (&backend->workspace);
  cf_workers_free (backend->workspace.workers);
  gst_clear_object (&backend->allocator);
  gst_clear_mini_object (&backend->pool_stream);
  gst_cf_stats_unref (backend->stats);
  gst_cf_errors_unref (backend->errors);
  cf_block_remove_user (device);
  cf_device_unref (device);
  g_free (backend);
}

gboolean
gst_cf_backend_finish (GstCfBackend *backend, GError **error)
{
  cf_completions_drain (backend->completions);
  return cf_fence_wait (backend->last_work, error) &&
      backend->device->ops->finish (backend->device, backend->download, error);
}

void
gst_cf_backend_drop_output_pool (GstCfBackend *backend)
{
  CF_RELAX_CAPTURE_IN_SCOPE ();
  if (backend->output_pool)
    gst_buffer_pool_set_active (backend->output_pool, FALSE);
  gst_clear_object (&backend->output_pool);
}

void
gst_cf_backend_defer (GstCfBackend *backend, CfFence *fence, CfCompletionFunc func, gpointer data)
{
  if (backend->device->is_remote)
    cf_completions_add (backend->completions, fence, func, data);
  else
    func (data, NULL);
}

gboolean
gst_cf_backend_start_timing (
    GstCfBackend *backend, CfStream *stream, CfFence **start, GError **error)
{
  if (backend->profile)
    *start = cf_fence_record (backend->device, stream, CF_EVENT_TIMED, error);
  return !backend->profile || *start;
}

typedef struct {
  const GstCfBackend *backend;
  GstCfCount count;
  CfFence *start, *stop;
} Timing;

static void
add_time (gpointer data, const GError *fault)
{
  g_autofree Timing *timing = data;
  g_autoptr (GError) error = NULL;
  guint64 ns;

  if (!fault && cf_fence_elapsed (timing->start, timing->stop, &ns, &error))
    gst_cf_stats_add (timing->backend->stats, timing->count, ns);
  else
    gst_cf_errors_post (timing->backend->errors, fault ? fault : error);
  cf_fence_unref (timing->start);
  cf_fence_unref (timing->stop);
}

gboolean
gst_cf_backend_stop_timing (GstCfBackend *backend, CfFence *start, GstCfCount count, GError **error)
{
  if (!start)
    return TRUE;

  CfFence *stop = cf_fence_record (backend->device, cf_fence_stream (start), CF_EVENT_TIMED, error);
  if (!stop)
    return FALSE;

  Timing timing = { backend, count, cf_fence_ref (start), stop };
  gst_cf_backend_defer (backend, stop, add_time, g_memdup2 (&timing, sizeof timing));
  return TRUE;
}
