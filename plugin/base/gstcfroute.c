#include "base/gstcfroute.h"

#include "memory/gstcfcudamemory.h"
#include "memory/gstcfforeign.h"
#include "memory/gstcfpool.h"

static gboolean
writes (const GstCfPassage *passage)
{
  return passage->work.access >= GST_CF_ACCESS_UPDATE;
}

static GstCfRegion
planned_region (const GstCfPassage *passage)
{
  const GstCfWork *work = &passage->work;

  if (work->access == GST_CF_ACCESS_READ || work->access == GST_CF_ACCESS_UPDATE)
    return (GstCfRegion){ work->planes, work->top, work->bottom };
  return GST_CF_REGION_ALL;
}

/* So little changes that the rest had better stay on the host. */
static gboolean
is_small_update (const GstCfPassage *passage)
{
  const GstCfWork *work = &passage->work;

  return work->access == GST_CF_ACCESS_UPDATE && !passage->output_format->is_cuda_memory &&
      work->bottom - work->top < work->src.height / 2;
}

static gboolean
is_ours_alone (GstBuffer *buffer)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, i);

    if (GST_MEMORY_IS_READONLY (memory) || !gst_memory_is_writable (memory))
      return FALSE;
  }
  return gst_buffer_is_writable (buffer);
}

static gboolean
is_regular_on_host (GstBuffer *buffer, const GstVideoInfo *info)
{
  GstCfView view = { 0 };
  gboolean regular = gst_cf_view_open (&view, buffer, info, GST_CF_PLACE_HOST, TRUE, NULL) &&
      gst_cf_view_is_regular (&view);

  gst_cf_view_close (&view);
  return regular;
}

static gboolean
can_write_in_place (const GstCfPassage *passage)
{
  GstBuffer *input = passage->work.input;
  const GstVideoInfo *info = &passage->input_info;
  CfDevice *device = passage->backend->device;
  GstCfPlace place = gst_cf_buffer_get_place (input, info, device);

  if (passage->work.access == GST_CF_ACCESS_PRODUCE || !is_ours_alone (input))
    return FALSE;
  /* CUDAMemory from no pool may be a decoder's own surface. */
  if (passage->output_format->is_cuda_memory)
    return place == GST_CF_PLACE_CUDA && input->pool && gst_cf_cuda_memory_get_stream (input);
  if (!gst_cf_buffer_has_default_layout (input, info) &&
      (!passage->downstream.takes_video_meta || gst_cf_buffer_is_cut_to_caps (input, info)))
    return FALSE;
  if (device->is_remote)
    return place == GST_CF_PLACE_BLOCK && !cf_block_is_mapped (gst_cf_buffer_get_block (input));
  return is_regular_on_host (input, info);
}

static GstBuffer *
check_allocated (GstCfPassage *passage, GstBuffer *buffer, const GstVideoInfo *info)
{
  if (!buffer)
    g_set_error (&passage->error, CF_ERROR, CF_ERROR_MEMORY,
        "There is no memory left for a frame of %" G_GSIZE_FORMAT " bytes.", info->size);
  return buffer;
}

static GstBuffer *
acquire_output (GstCfPassage *passage)
{
  GstCfBackend *backend = passage->backend;
  const GstCfPadFormat *format = passage->output_format;
  GstBuffer *output = NULL;

  if (!backend->output_pool)
    backend->output_pool = format->is_cuda_memory
        ? gst_cf_cuda_pool_new (backend->pool_stream, format->caps, passage->work.input)
        : gst_cf_pool_new (backend->allocator, format->caps);
  if (backend->output_pool && gst_buffer_pool_set_active (backend->output_pool, TRUE))
    gst_buffer_pool_acquire_buffer (backend->output_pool, &output, NULL);
  return check_allocated (passage, output, &format->info);
}

GstBuffer *
gst_cf_passage_choose_output (GstCfPassage *passage, gboolean adds_meta)
{
  GstBuffer *input = passage->work.input;

  passage->passes = writes (passage)
      ? can_write_in_place (passage)
      : passage->input_format->is_cuda_memory == passage->output_format->is_cuda_memory;
  if (!passage->passes)
    return acquire_output (passage);
  if (!adds_meta || gst_buffer_is_writable (input))
    return input;

  /* The copy shares the pixels, and keeps a pool from handing them out again meanwhile. */
  GstBuffer *copy = gst_buffer_copy (input);
  gst_buffer_add_parent_buffer_meta (copy, input);
  return copy;
}

static gboolean
open_view (GstCfPassage *passage, GstCfView *view, GstBuffer *buffer, const GstVideoInfo *info,
    gboolean write)
{
  return gst_cf_view_open (view, buffer, info,
      gst_cf_buffer_get_place (buffer, info, passage->backend->device), write, &passage->error);
}

/* Copies @region of the source's original into @copy, a writable buffer of ours, and opens that. */
static gboolean
stage (GstCfPassage *passage, GstCfSource *source, GstBuffer *copy, const GstVideoInfo *info,
    GstCfRegion region, gboolean stay_on_host)
{
  GstCfBackend *backend = passage->backend;
  GError **error = &passage->error;

  if (backend->device->is_remote && !stay_on_host && gst_cf_view_is_regular (&source->original) &&
      gst_cf_foreign_meet (source->original.buffer, backend->device, backend->ledger))
    return open_view (passage, &source->view, copy, info, TRUE) &&
        gst_cf_upload_pinned (
            backend, &source->view, &source->original, region, &source->sent, error);

  if (!gst_cf_view_open (&source->view, copy, info, GST_CF_PLACE_HOST, TRUE, error))
    return FALSE;
  gst_cf_copy_on_host (backend, &source->view, &source->original, region);
  gst_cf_ledger_add (backend->ledger, GST_CF_COUNT_STAGED, 1);
  gst_cf_view_close (&source->view);
  return open_view (passage, &source->view, copy, info, TRUE);
}

/* Leaves the copy in @keeper too. */
static gboolean
stage_aside (GstCfPassage *passage, GstCfSource *source, const GstVideoInfo *info,
    GstCfRegion region, GstBuffer **keeper)
{
  g_autoptr (GstBuffer) copy = check_allocated (passage,
      gst_buffer_new_allocate (passage->backend->allocator, MAX (info->size, 1), NULL), info);

  if (!copy || !stage (passage, source, copy, info, region, FALSE))
    return FALSE;
  source->view.write = FALSE;
  gst_buffer_replace (keeper, copy);
  return TRUE;
}

/* Opens the source's view if operations can read @buffer where it is, or else its original. */
static gboolean
open_source (GstCfPassage *passage, GstCfSource *source, GstBuffer *buffer,
    const GstVideoInfo *info, gboolean from_host)
{
  CfDevice *device = passage->backend->device;

  if (!from_host && gst_cf_buffer_get_place (buffer, info, device) != GST_CF_PLACE_HOST)
    return open_view (passage, &source->view, buffer, info, FALSE);
  if (!gst_cf_view_open (
          &source->original, buffer, info, GST_CF_PLACE_HOST, FALSE, &passage->error))
    return FALSE;
  if (!device->is_remote && gst_cf_view_is_regular (&source->original)) {
    source->view = source->original;
    source->original.buffer = NULL;
  }
  return TRUE;
}

static gboolean
upload (GstCfPassage *passage, GstCfSource *source, GstCfRegion region)
{
  GstCfBackend *backend = passage->backend;

  if (source->view.place != GST_CF_PLACE_BLOCK)
    return TRUE;
  if (!gst_cf_upload (backend, &source->view, region, &passage->error))
    return FALSE;
  /* Somebody who keeps a frame mapped can write to it again without waiting for us. */
  if (source->sent || !cf_block_is_mapped (gst_cf_buffer_get_block (source->view.buffer)))
    return TRUE;
  source->sent =
      cf_fence_record (backend->device, backend->upload, CF_EVENT_QUICK, &passage->error);
  return source->sent != NULL;
}

/* Opens the main view, and the target unless the result goes to the main view. */
static gboolean
open_frames (GstCfPassage *passage)
{
  GstCfSource *main = &passage->main;
  GstBuffer *input = passage->work.input;
  const GstVideoInfo *info = &passage->input_info;
  GstCfRegion region = planned_region (passage);
  GstCfRegion needed = passage->passes ? region : GST_CF_REGION_ALL;
  CfBlock *block = gst_cf_buffer_get_block (input);
  gboolean on_host = is_small_update (passage) && !gst_cf_cuda_memory_get_context (input) &&
      (!block || cf_block_host_is_current (block));

  passage->written = needed;
  if (passage->passes && writes (passage))
    return open_view (passage, &main->view, input, info, TRUE) && upload (passage, main, region);
  if (!open_source (passage, main, input, info, on_host))
    return FALSE;

  /* A frame that must be copied anyway is copied to the output, and changed there. */
  if (main->original.buffer && !passage->passes && passage->work.access != GST_CF_ACCESS_PRODUCE &&
      !passage->output_format->is_cuda_memory) {
    passage->written = region;
    return stage (passage, main, passage->output, info, needed, on_host) &&
        upload (passage, main, region);
  }
  if (main->original.buffer &&
      !stage_aside (passage, main, info, needed, &passage->backend->last_staged))
    return FALSE;
  return upload (passage, main, needed) &&
      (passage->passes ||
          open_view (
              passage, &passage->target, passage->output, &passage->output_format->info, TRUE));
}

/* CUDAMemory is worked on in its own stream, which spares every other ordering. */
static CfStream *
choose_stream (const GstCfPassage *passage)
{
  const GstCfView *views[] = { &passage->target, &passage->main.view };

  for (guint i = 0; i < G_N_ELEMENTS (views); i++) {
    if (views[i]->buffer && views[i]->place == GST_CF_PLACE_CUDA &&
        gst_cf_cuda_memory_get_stream (views[i]->buffer))
      return gst_cf_cuda_memory_get_stream (views[i]->buffer);
  }
  return passage->backend->compute;
}

gboolean
gst_cf_passage_begin (GstCfPassage *passage, GstBuffer *output)
{
  GstCfBackend *backend = passage->backend;
  GstCfWork *work = &passage->work;
  const GstCfView *source = &passage->main.view, *target = &passage->target;
  GError **error = &passage->error;

  passage->output = output;
  if (passage->passes && work->access == GST_CF_ACCESS_NONE)
    return TRUE;
  if (!open_frames (passage))
    return FALSE;

  CfStream *stream = passage->stream = choose_stream (passage);
  if (!cf_fence_order (backend->last_work, stream, error) ||
      !gst_cf_begin_access (backend, source, stream, error) ||
      (target->buffer && !gst_cf_begin_access (backend, target, stream, error)))
    return FALSE;

  work->src = work->measured = source->frame;
  work->dst = target->buffer ? target->frame : source->frame;
  if (!target->buffer || work->access >= GST_CF_ACCESS_REWRITE)
    return TRUE;
  work->src = work->dst;
  return gst_cf_copy_on_stream (backend, stream, target, source, GST_CF_REGION_ALL, error);
}

static gboolean
has_same_pixels (GstBuffer *a, GstBuffer *b)
{
  gboolean same = gst_buffer_n_memory (a) == gst_buffer_n_memory (b) &&
      (a == b || (!gst_buffer_get_video_crop_meta (a) && !gst_buffer_get_video_crop_meta (b)));

  for (guint i = 0; same && i < gst_buffer_n_memory (a); i++)
    same = gst_buffer_peek_memory (a, i) == gst_buffer_peek_memory (b, i);
  return same;
}

gboolean
gst_cf_passage_open_side (GstCfPassage *passage, GstBuffer *buffer, const GstVideoInfo *info)
{
  GstCfBackend *backend = passage->backend;
  GstCfSource *side = &passage->side;
  CfRect crop;

  if (!gst_cf_buffer_check (buffer, info, &crop, &passage->error))
    return FALSE;
  if (backend->side_original && has_same_pixels (buffer, backend->side_original) &&
      gst_video_info_is_equal (info, &backend->side_info))
    buffer = backend->side_staged;
  else
    gst_clear_buffer (&backend->side_original);

  if (!open_source (passage, side, buffer, info, FALSE))
    return FALSE;
  if (side->original.buffer) {
    if (!stage_aside (passage, side, info, GST_CF_REGION_ALL, &backend->side_staged))
      return FALSE;
    backend->side_original = gst_buffer_ref (buffer);
    backend->side_info = *info;
  }
  return upload (passage, side, GST_CF_REGION_ALL) &&
      gst_cf_begin_access (backend, &side->view, passage->stream, &passage->error);
}

static gboolean
end_accesses (GstCfPassage *passage)
{
  GstCfBackend *backend = passage->backend;
  const GstCfView *views[] = { &passage->side.view, &passage->main.view, &passage->target };
  GError **error = &passage->error;

  if (!gst_cf_backend_stop_timing (backend, passage->kernel_start, GST_CF_COUNT_KERNEL_TIME, error))
    return FALSE;

  g_autoptr (CfFence) done =
      cf_fence_record (backend->device, passage->stream, CF_EVENT_QUICK, error);
  if (!done)
    return FALSE;
  cf_fence_replace (&backend->last_work, done);
  for (guint i = 0; i < G_N_ELEMENTS (views); i++) {
    if (views[i]->buffer && !gst_cf_end_access (backend, views[i], passage->written, done, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_cf_passage_end (GstCfPassage *passage)
{
  GError **error = &passage->error;

  if (passage->stream && !end_accesses (passage))
    return FALSE;
  if (!passage->downstream.reads_on_device &&
      !gst_cf_download (passage->backend, passage->output, error))
    return FALSE;
  return cf_fence_wait (passage->main.sent, error) && cf_fence_wait (passage->side.sent, error);
}

static void
close_source (GstCfSource *source)
{
  gst_cf_view_close (&source->view);
  gst_cf_view_close (&source->original);
  g_clear_pointer (&source->sent, cf_fence_unref);
}

void
gst_cf_passage_clear (GstCfPassage *passage)
{
  GstCfBackend *backend = passage->backend;

  /* What was queued before a failure has no fence, and must not outlive its memory. */
  if (passage->error) {
    backend->device->ops->finish (backend->device, backend->upload, NULL);
    if (passage->stream)
      backend->device->ops->finish (backend->device, passage->stream, NULL);
  }
  if (!passage->side.view.buffer)
    gst_clear_buffer (&backend->side_original);
  close_source (&passage->main);
  close_source (&passage->side);
  gst_cf_view_close (&passage->target);
  g_clear_pointer (&passage->kernel_start, cf_fence_unref);
  g_clear_error (&passage->error);
}
