#include "base/gstcfwork.h"

#include "base/gstcfsubmission.h"

gboolean
gst_cf_work_run (GstCfWork *work, const CfOperation *operation, const void *job)
{
  GstCfSubmission *submission = work->submission;
  GstCfBackend *backend = submission->backend;
  GError **error = &submission->error;

  if (*error ||
      (!submission->kernel_start &&
          !gst_cf_backend_start_timing (
              backend, submission->stream, &submission->kernel_start, error)))
    return FALSE;
  return backend->device->ops->run (
      backend->device, submission->stream, operation, job, backend->workers, error);
}

gpointer
gst_cf_work_scratch (GstCfWork *work, guint slot, gsize size, gboolean *fresh)
{
  GstCfSubmission *submission = work->submission;

  g_assert (slot < GST_CF_SCRATCH_SLOTS);
  if (submission->error)
    return NULL;
  return gst_cf_backend_get_scratch (
      submission->backend, submission->stream, slot, size, fresh, &submission->error);
}

gpointer
gst_cf_work_report (GstCfWork *work)
{
  GstCfSubmission *submission = work->submission;

  if (work->wants_report && !submission->report && !submission->error)
    submission->report = gst_cf_backend_next_report (
        submission->backend, submission->report_size, &submission->error);
  return submission->report;
}

gboolean
gst_cf_work_import (GstCfWork *work, GstBuffer *buffer, const GstVideoInfo *info, CfFrame *frame)
{
  GstCfSubmission *submission = work->submission;
  GstCfInput *side = &submission->side;
  GError **error = &submission->error;
  CfRect crop;

  g_assert (!side->buffer);
  *side = (GstCfInput){ submission->backend, buffer, info };
  if (*error || !gst_cf_buffer_check (buffer, info, &crop, error) ||
      !gst_cf_input_open_side (side, error) ||
      !gst_cf_begin_access (submission->backend, &side->reachable, submission->stream, error))
    return FALSE;
  *frame = side->reachable.frame;
  return TRUE;
}

CfRect
gst_cf_buffer_get_crop (GstBuffer *buffer, const GstVideoInfo *info)
{
  CfRect crop;

  gst_cf_buffer_check (buffer, info, &crop, NULL);
  return crop;
}

gboolean
gst_cf_work_is_on_gpu (const GstCfWork *work)
{
  return work->submission->backend->device->is_remote;
}

int
gst_cf_work_thread_count (const GstCfWork *work)
{
  return cf_workers_count (work->submission->backend->workers);
}
