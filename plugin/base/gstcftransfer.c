#include "base/gstcftransfer.h"

#include "memory/gstcfcudamemory.h"

gboolean
gst_cf_stage (GstCfBackend *backend, const GstCfMapping *to, const CfFrame *from, CfRegion region,
    GError **error)
{
  CfBlock *block = to->place == GST_CF_PLACE_BLOCK ? gst_cf_buffer_get_block (to->buffer) : NULL;
  CfFrame on_host = to->frame;
  gsize moved = 0;

  if (block) {
    uint8_t *host = cf_block_map (block, TRUE, &moved, error);

    if (!host)
      return FALSE;
    for (int p = 0; p < on_host.format.n_planes; p++)
      on_host.plane[p].data = host + (on_host.plane[p].data - to->origin);
  }
  cf_frame_copy_on_host (&(CfFrameCopy){ on_host, *from, region }, backend->workspace.workers);
  if (block)
    cf_block_unmap (block, TRUE);
  gst_cf_stats_add (backend->stats, GST_CF_COUNT_STAGED, 1);
  return TRUE;
}

gboolean
gst_cf_upload_pinned (GstCfBackend *backend, const GstCfMapping *to, const CfFrame *from,
    CfRegion region, CfFence **sent, GError **error)
{
  CfStream *stream = backend->upload;
  g_autoptr (CfFence) start = NULL;
  gsize moved = 0;

  if (!gst_cf_begin_access (backend, to, stream, error) ||
      !gst_cf_backend_start_timing (backend, stream, &start, error) ||
      !cf_frame_copy_queue (&(CfFrameCopy){ to->frame, *from, region, TRUE }, backend->device,
          stream, &moved, error) ||
      !gst_cf_backend_stop_timing (backend, start, GST_CF_COUNT_UPLOAD_TIME, error) ||
      !(*sent = cf_fence_record (backend->device, stream, CF_EVENT_QUICK, error)))
    return FALSE;
  gst_cf_stats_add_upload (backend->stats, moved);
  return gst_cf_end_access (backend, to, region, *sent, error);
}

/* A copy first waits for the block's other work, which is not the copy's time. */
static gboolean
start_timing_copy (
    GstCfBackend *backend, CfBlock *block, CfStream *stream, CfFence **start, GError **error)
{
  return !backend->profile ||
      (cf_block_begin (block, stream == backend->upload, stream, error) &&
          gst_cf_backend_start_timing (backend, stream, start, error));
}

gboolean
gst_cf_upload (GstCfBackend *backend, const GstCfMapping *mapping, CfRegion region, GError **error)
{
  CfBlock *block = gst_cf_buffer_get_block (mapping->buffer);
  g_autoptr (GArray) spans = gst_cf_mapping_get_spans (mapping, region);
  g_autoptr (CfFence) start = NULL;
  gsize moved = 0;

  if (!start_timing_copy (backend, block, backend->upload, &start, error) ||
      !cf_block_upload (block, spans, backend->upload, &moved, error))
    return FALSE;
  gst_cf_stats_add_upload (backend->stats, moved);
  return !moved || gst_cf_backend_stop_timing (backend, start, GST_CF_COUNT_UPLOAD_TIME, error);
}

gboolean
gst_cf_download (GstCfBackend *backend, GstBuffer *buffer, GError **error)
{
  CfBlock *block = gst_cf_buffer_get_block (buffer);
  g_autoptr (CfFence) start = NULL;
  gsize moved = 0;

  if (!block || cf_block_device (block) != backend->device || cf_block_host_is_current (block))
    return TRUE;
  if (!start_timing_copy (backend, block, backend->download, &start, error) ||
      !cf_block_download (block, backend->download, &moved, error))
    return FALSE;
  gst_cf_buffer_count_download (buffer, moved);
  return gst_cf_backend_stop_timing (backend, start, GST_CF_COUNT_DOWNLOAD_TIME, error);
}

gboolean
gst_cf_begin_access (
    GstCfBackend *backend, const GstCfMapping *mapping, CfStream *stream, GError **error)
{
  if (mapping->place == GST_CF_PLACE_BLOCK)
    return cf_block_begin (
        gst_cf_buffer_get_block (mapping->buffer), mapping->write, stream, error);
  if (mapping->place == GST_CF_PLACE_HOST ||
      gst_cf_cuda_memory_get_stream (mapping->buffer) == stream)
    return TRUE;

  g_autoptr (CfFence) produced = cf_fence_record (
      backend->device, gst_cf_cuda_memory_get_stream (mapping->buffer), CF_EVENT_QUICK, error);
  return produced && cf_fence_order (produced, stream, error);
}

static void
release_buffer (gpointer buffer, const GError *error)
{
  gst_buffer_unref (buffer);
}

void
gst_cf_hold_buffer (GstCfBackend *backend, GstBuffer *buffer, CfFence *until)
{
  gst_cf_backend_defer (backend, until, release_buffer, gst_buffer_ref (buffer));
}

/* Whoever uses CUDAMemory next does so on its stream, which therefore follows our work. Memory
 * with no stream, or that goes back to something other than a pool, is held instead. */
static gboolean
end_cuda_access (GstCfBackend *backend, GstBuffer *buffer, CfFence *done, GError **error)
{
  CfStream *stream = gst_cf_cuda_memory_get_stream (buffer);

  if (stream && !cf_fence_order (done, stream, error))
    return FALSE;
  if (!stream || !buffer->pool)
    gst_cf_hold_buffer (backend, buffer, done);
  return TRUE;
}

gboolean
gst_cf_end_access (GstCfBackend *backend, const GstCfMapping *mapping, CfRegion region,
    CfFence *done, GError **error)
{
  if (mapping->place == GST_CF_PLACE_CUDA)
    return end_cuda_access (backend, mapping->buffer, done, error);
  if (mapping->place == GST_CF_PLACE_HOST)
    return TRUE;

  g_autoptr (GArray) written = mapping->write ? gst_cf_mapping_get_spans (mapping, region) : NULL;
  cf_block_end (gst_cf_buffer_get_block (mapping->buffer), written, done);
  if (mapping->write)
    gst_cf_buffer_set_writer (mapping->buffer, backend->allocator);
  return TRUE;
}
