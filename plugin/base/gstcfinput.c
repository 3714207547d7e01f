#include "base/gstcfinput.h"

#include "memory/gstcfforeign.h"

static gboolean
open_in_own_place (const GstCfInput *input, GstCfMapping *mapping, GstBuffer *buffer,
    gboolean write, GError **error)
{
  return gst_cf_mapping_open (mapping, buffer, input->info,
      gst_cf_buffer_get_place (buffer, input->info, input->backend->device), write, error);
}

static gboolean
has_rows_in_order (GstBuffer *buffer)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  for (guint p = 0; meta && p < meta->n_planes; p++) {
    if (meta->stride[p] <= 0)
      return FALSE;
  }
  return !gst_cf_buffer_maps_itself (buffer);
}

gboolean
gst_cf_input_probe (GstCfInput *input, gboolean write, GstCfFetch *fetch, GError **error)
{
  const GstCfBackend *backend = input->backend;
  GstBuffer *buffer = input->buffer;

  if (!backend->device->is_remote) {
    if (!gst_cf_mapping_open (
            &input->original, buffer, input->info, GST_CF_PLACE_HOST, write, error))
      return FALSE;
    *fetch =
        gst_cf_mapping_is_regular (&input->original) ? GST_CF_FETCH_DIRECT : GST_CF_FETCH_STAGED;
  } else if (gst_cf_buffer_get_place (buffer, input->info, backend->device) != GST_CF_PLACE_HOST) {
    *fetch = GST_CF_FETCH_DIRECT;
  } else if (has_rows_in_order (buffer) &&
      gst_cf_foreign_try_pin (buffer, backend->device, backend->stats)) {
    *fetch = GST_CF_FETCH_PINNED;
  } else {
    *fetch = GST_CF_FETCH_STAGED;
  }
  return TRUE;
}

gboolean
gst_cf_input_fetch (GstCfInput *input, GstCfFetch fetch, GstBuffer *copy, CfRegion region,
    gboolean write, GError **error)
{
  GstCfMapping *reachable = &input->reachable, *original = &input->original;

  if (fetch == GST_CF_FETCH_DIRECT && !original->buffer)
    return open_in_own_place (input, reachable, input->buffer, write, error);
  if (fetch == GST_CF_FETCH_DIRECT) {
    *reachable = *original;
    original->buffer = NULL;
    return TRUE;
  }

  if (!original->buffer &&
      !gst_cf_mapping_open (original, input->buffer, input->info, GST_CF_PLACE_HOST, FALSE, error))
    return FALSE;
  if (!open_in_own_place (input, reachable, copy, TRUE, error))
    return FALSE;

  gboolean copied = fetch != GST_CF_FETCH_STAGED
      ? gst_cf_upload_pinned (
            input->backend, reachable, &original->frame, region, &input->sent, error)
      : gst_cf_stage (input->backend, reachable, &original->frame, region, error);
  reachable->write = write;
  return copied;
}

gboolean
gst_cf_input_upload (GstCfInput *input, CfRegion region, GError **error)
{
  GstCfBackend *backend = input->backend;

  if (input->reachable.place != GST_CF_PLACE_BLOCK)
    return TRUE;
  if (!gst_cf_upload (backend, &input->reachable, region, error))
    return FALSE;
  /* Somebody who keeps a frame mapped can write to it again without waiting for us. */
  if (input->sent || !cf_block_is_mapped (gst_cf_buffer_get_block (input->reachable.buffer)))
    return TRUE;
  input->sent = cf_fence_record (backend->device, backend->upload, CF_EVENT_QUICK, error);
  return input->sent != NULL;
}

gboolean
gst_cf_input_allocate_copy (const GstCfInput *input, GstBuffer **slot, GError **error)
{
  GstBuffer *copy =
      gst_buffer_new_allocate (input->backend->allocator, MAX (input->info->size, 1), NULL);

  gst_clear_buffer (slot);
  *slot = copy;
  return gst_cf_check_allocated (copy, input->info, error);
}

static gboolean
has_same_pixels (GstBuffer *a, GstBuffer *b)
{
  gboolean same = gst_buffer_n_memory (a) == gst_buffer_n_memory (b) &&
      !gst_buffer_get_video_crop_meta (a) && !gst_buffer_get_video_crop_meta (b) &&
      !gst_cf_buffer_maps_itself (a);

  for (guint i = 0; same && i < gst_buffer_n_memory (a); i++)
    same = gst_buffer_peek_memory (a, i) == gst_buffer_peek_memory (b, i);
  return same || a == b;
}

gboolean
gst_cf_input_open_side (GstCfInput *input, GError **error)
{
  GstCfBackend *backend = input->backend;
  GstCfFetch fetch;

  if (backend->side_original && has_same_pixels (input->buffer, backend->side_original) &&
      gst_video_info_is_equal (input->info, &backend->side_info))
    input->buffer = backend->side_staged;
  else
    gst_clear_buffer (&backend->side_original);

  if (!gst_cf_input_probe (input, FALSE, &fetch, error) ||
      (fetch != GST_CF_FETCH_DIRECT &&
          !gst_cf_input_allocate_copy (input, &backend->side_staged, error)) ||
      !gst_cf_input_fetch (input, fetch, backend->side_staged, CF_REGION_ALL, FALSE, error))
    return FALSE;
  if (fetch != GST_CF_FETCH_DIRECT) {
    gst_buffer_replace (&backend->side_original, input->buffer);
    backend->side_info = *input->info;
  }
  return gst_cf_input_upload (input, CF_REGION_ALL, error);
}

/* Waiting for the frame before, and not for this one, keeps the bus busy and the source's pool
 * small. */
gboolean
gst_cf_input_secure (GstCfInput *input, GstCfFetch fetch, GError **error)
{
  GstCfBackend *backend = input->backend;

  if (fetch != GST_CF_FETCH_HELD)
    return cf_fence_wait (input->sent, error);
  gst_cf_hold_buffer (backend, input->buffer, input->sent);
  if (!cf_fence_wait (backend->held_upload, error))
    return FALSE;
  cf_fence_replace (&backend->held_upload, input->sent);
  return TRUE;
}

void
gst_cf_input_close (GstCfInput *input)
{
  gst_cf_mapping_close (&input->reachable);
  gst_cf_mapping_close (&input->original);
  g_clear_pointer (&input->sent, cf_fence_unref);
}
