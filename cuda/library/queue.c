/* How a call's work gets onto a stream, and its pictures across the bus. */
#include "library/filter.h"

/* cudaStreamPerThread, which is another stream in each thread. */
#define PER_THREAD_STREAM ((CfStream *) 2)

gboolean
cf_work_order (CfWork *work, CfStream *first, CfStream *then)
{
  if (!first || !then || first == then)
    return TRUE;

  g_autoptr (CfFence) fence =
      cf_fence_record (work->workspace->device, first, CF_EVENT_QUICK, &work->error);
  return fence && cf_fence_order (fence, then, &work->error);
}

gboolean
cf_filter_enter_stream (CfFilter *filter, CfWork *work, CfStream *stream)
{
  gboolean is_other_thread = filter->last_thread != g_thread_self ();

  work->stream = stream ? stream : filter->own_stream;
  filter->last_thread = g_thread_self ();
  if (stream == PER_THREAD_STREAM && is_other_thread)
    return cf_fence_wait (filter->last_work, &work->error);
  return cf_fence_order (filter->last_work, work->stream, &work->error);
}

CfStatus
cf_filter_leave_stream (CfFilter *filter, CfWork *work, gboolean waits)
{
  CfDevice *device = filter->workspace.device;

  if (!work->error && device->is_remote) {
    g_autoptr (CfFence) done = cf_fence_record (device, work->stream, CF_EVENT_QUICK, &work->error);

    if (done)
      cf_fence_replace (&filter->last_work, done);
    if (done && waits)
      cf_fence_wait (done, &work->error);
  }
  if (work->error) {
    /* What was queued before a failure has no fence, and must not outlive its memory. */
    device->ops->finish (device, work->stream, NULL);
    cf_workspace_forget (&filter->workspace);
  }
  return cf_status_take (work->error);
}

gboolean
cf_filter_cross_bus (
    CfFilter *filter, CfWork *work, CfBusDirection direction, const CfFrameCopy *copy)
{
  gsize moved = 0;

  if (!cf_frame_copy_queue (copy, filter->workspace.device, work->stream, &moved, &work->error))
    return FALSE;
  filter->context->pictures_moved[direction]++;
  filter->context->bytes_moved[direction] += moved;
  return TRUE;
}

gboolean
cf_filter_upload (
    CfFilter *filter, CfWork *work, CfFrame *src, const CfFrame *place, CfFence **done)
{
  CfFrameCopy copy = { place ? *place : *src, *src, CF_REGION_ALL, .owns_padding = !place };

  if ((!place && !cf_work_scratch_frame (work, CF_SLOT_INPUT, &copy.to)) ||
      !cf_filter_cross_bus (filter, work, CF_UPLOADS, &copy))
    return FALSE;
  for (int p = 0; p < CF_MAX_PLANES; p++)
    src->plane[p] = copy.to.plane[p];
  return (*done = cf_fence_record (
              filter->workspace.device, work->stream, CF_EVENT_QUICK, &work->error)) != NULL;
}
