#include "base/gstcftransfer.h"

#include "memory/gstcfcudamemory.h"

#include <string.h>

#define BYTES_PER_TASK (256 * 1024)

typedef struct {
  CfPlane to, from;
  int pieces; /* of each row: data that is not video is one long row */
} HostCopy;

typedef struct {
  HostCopy plane[CF_MAX_PLANES];
  int end[CF_MAX_PLANES]; /* pieces are numbered through all planes */
} HostCopies;

static void
copy_pieces (const void *data, int begin, int end, int worker)
{
  const HostCopies *copies = data;

  for (int i = begin, p = 0; i < end; i++) {
    while (i >= copies->end[p])
      p++;

    const HostCopy *copy = &copies->plane[p];
    int piece = i - (p ? copies->end[p - 1] : 0), row = piece / copy->pieces;
    int left = piece % copy->pieces * BYTES_PER_TASK;
    memcpy (copy->to.data + row * copy->to.stride + left,
        copy->from.data + row * copy->from.stride + left,
        MIN (copy->to.row_bytes - left, BYTES_PER_TASK));
  }
}

/* For the row of chroma that @to has and @from lacks, the one before it in its field. */
static CfCopy
find_field_row (CfPlane to, CfPlane from)
{
  if (to.rows <= from.rows || from.rows == 0)
    return (CfCopy){ 0 };
  return (CfCopy){ to.data + from.rows * to.stride, from.data + (from.rows - 2) * from.stride,
    .row_bytes = to.row_bytes, .rows = 1 };
}

static void
copy_on_host (GstCfBackend *backend, const CfFrame *to, const CfFrame *from, GstCfRegion region)
{
  HostCopies copies = { 0 };
  int total = 0;

  for (int p = 0; p < to->format.n_planes; p++) {
    HostCopy *copy = &copies.plane[p];

    copy->to = gst_cf_frame_get_rows (to, p, region);
    copy->from = gst_cf_frame_get_rows (from, p, region);
    copy->pieces = (copy->to.row_bytes - 1) / BYTES_PER_TASK + 1;
    copies.end[p] = total += MIN (copy->to.rows, copy->from.rows) * copy->pieces;

    CfCopy last = find_field_row (copy->to, copy->from);
    if (last.rows > 0)
      memcpy (last.to, last.from, last.row_bytes);
  }
  cf_workers_run (backend->workers, total,
      MAX (BYTES_PER_TASK / MAX (to->plane[0].row_bytes, 1), 1), copy_pieces, &copies);
}

static gboolean
copy_planes (GstCfBackend *backend, CfStream *stream, const CfFrame *to, const CfFrame *from,
    GstCfRegion region, gsize *moved, GError **error)
{
  for (int p = 0; p < to->format.n_planes; p++) {
    CfPlane target = gst_cf_frame_get_rows (to, p, region);
    CfPlane source = gst_cf_frame_get_rows (from, p, region);
    CfCopy copy = { target.data, source.data, target.stride, source.stride, target.row_bytes,
      MIN (target.rows, source.rows) };
    CfCopy last = find_field_row (target, source);

    if (copy.rows == 0)
      continue;
    /* One run, padding and all, is quicker than many rows. */
    if (copy.to_stride == copy.from_stride) {
      copy.row_bytes += (copy.rows - 1) * copy.to_stride;
      copy.rows = 1;
    }
    *moved += copy.row_bytes * copy.rows;
    if (!backend->device->ops->copy (backend->device, stream, &copy, error) ||
        (last.rows > 0 && !backend->device->ops->copy (backend->device, stream, &last, error)))
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_cf_stage (GstCfBackend *backend, const GstCfMapping *to, const CfFrame *from,
    GstCfRegion region, GError **error)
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
  copy_on_host (backend, &on_host, from, region);
  if (block)
    cf_block_unmap (block, TRUE);
  gst_cf_stats_add (backend->stats, GST_CF_COUNT_STAGED, 1);
  return TRUE;
}

gboolean
gst_cf_copy_frame (
    GstCfBackend *backend, CfStream *stream, const CfFrame *to, const CfFrame *from, GError **error)
{
  gsize moved = 0;

  if (backend->device->is_remote)
    return copy_planes (backend, stream, to, from, GST_CF_REGION_ALL, &moved, error);
  copy_on_host (backend, to, from, GST_CF_REGION_ALL);
  return TRUE;
}

gboolean
gst_cf_upload_pinned (GstCfBackend *backend, const GstCfMapping *to, const CfFrame *from,
    GstCfRegion region, CfFence **sent, GError **error)
{
  CfStream *stream = backend->upload;
  g_autoptr (CfFence) start = NULL;
  gsize moved = 0;

  if (!gst_cf_begin_access (backend, to, stream, error) ||
      !gst_cf_backend_start_timing (backend, stream, &start, error) ||
      !copy_planes (backend, stream, &to->frame, from, region, &moved, error) ||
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
gst_cf_upload (
    GstCfBackend *backend, const GstCfMapping *mapping, GstCfRegion region, GError **error)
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
gst_cf_end_access (GstCfBackend *backend, const GstCfMapping *mapping, GstCfRegion region,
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
