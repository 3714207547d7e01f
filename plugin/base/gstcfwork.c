#include "base/gstcfwork.h"

#include "base/gstcfroute.h"

/* The work is a passage's first field. */
#define PASSAGE(work) ((GstCfPassage *) (work))

gboolean
gst_cf_work_run (GstCfWork *work, const CfOperation *operation, const void *job)
{
  GstCfPassage *passage = PASSAGE (work);
  GstCfBackend *backend = passage->backend;

  if (passage->error ||
      (!passage->kernel_start &&
          !gst_cf_backend_start_timing (
              backend, passage->stream, &passage->kernel_start, &passage->error)))
    return FALSE;
  return backend->device->ops->run (
      backend->device, passage->stream, operation, job, backend->workers, &passage->error);
}

gpointer
gst_cf_work_scratch (GstCfWork *work, guint slot, gsize size, gboolean *fresh)
{
  GstCfPassage *passage = PASSAGE (work);

  g_assert (slot < GST_CF_SCRATCH_SLOTS);
  if (passage->error)
    return NULL;
  return gst_cf_backend_get_scratch (
      passage->backend, passage->stream, slot, size, fresh, &passage->error);
}

gpointer
gst_cf_work_report (GstCfWork *work)
{
  GstCfPassage *passage = PASSAGE (work);

  if (work->wants_report && !passage->report && !passage->error)
    passage->report =
        gst_cf_backend_next_report (passage->backend, passage->report_size, &passage->error);
  return passage->report;
}

gboolean
gst_cf_work_import (GstCfWork *work, GstBuffer *buffer, const GstVideoInfo *info, CfFrame *frame)
{
  GstCfPassage *passage = PASSAGE (work);

  g_assert (!passage->side.view.buffer);
  if (passage->error || !gst_cf_passage_open_side (passage, buffer, info))
    return FALSE;
  *frame = passage->side.view.frame;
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
  return PASSAGE (work)->backend->device->is_remote;
}

int
gst_cf_work_thread_count (const GstCfWork *work)
{
  return cf_workers_count (PASSAGE (work)->backend->workers);
}
