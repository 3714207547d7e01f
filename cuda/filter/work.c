#include "filter/work.h"

#include "image/copy.h"
#include "image/formats.h"

#define USUAL_FRAME_TIME (G_GUINT64_CONSTANT (1000000000) / 30)

guint64
cf_work_elapsed (const CfWork *work, guint64 *last_time)
{
  guint64 elapsed = work->time != CF_TIME_NONE && work->time > *last_time ? work->time - *last_time
                                                                          : work->duration;

  *last_time = work->time;
  return elapsed == CF_TIME_NONE || elapsed == 0 ? USUAL_FRAME_TIME : elapsed;
}

gboolean
cf_work_run (CfWork *work, const CfOperation *operation, const void *job)
{
  CfDevice *device = work->workspace->device;

  if (!work->error && work->started && !*work->started)
    *work->started = cf_fence_record (device, work->stream, CF_EVENT_TIMED, &work->error);
  return !work->error &&
      device->ops->run (
          device, work->stream, operation, job, work->workspace->workers, &work->error);
}

gboolean
cf_work_copy (CfWork *work, const CfFrame *from, const CfFrame *to)
{
  CfFrameCopy plan = { *to, *from, CF_REGION_ALL, work->owns_padding };

  if (cf_work_is_on_gpu (work))
    return cf_frame_copy_queue (&plan, work->workspace->device, work->stream, NULL, &work->error);
  cf_frame_copy_on_host (&plan, work->workspace->workers);
  return TRUE;
}

gpointer
cf_work_scratch (CfWork *work, guint slot, gsize size, gboolean *fresh)
{
  g_assert (slot < CF_ALL_SLOTS);
  if (work->error)
    return NULL;
  return cf_workspace_get_scratch (work->workspace, work->stream, slot, size, fresh, &work->error);
}

gboolean
cf_work_scratch_frame (CfWork *work, guint slot, CfFrame *frame)
{
  uint8_t *memory = cf_work_scratch (work, slot, cf_frame_lay_out (frame, NULL), NULL);

  cf_frame_lay_out (frame, memory);
  return memory != NULL;
}

gpointer
cf_work_report (CfWork *work)
{
  if (work->wants_report && !work->report && !work->error)
    work->report = cf_workspace_next_report (work->workspace, work->report_size, &work->error);
  return work->report;
}

gboolean
cf_work_is_on_gpu (const CfWork *work)
{
  return work->workspace->device->is_remote;
}

int
cf_work_thread_count (const CfWork *work)
{
  return cf_workers_count (work->workspace->workers);
}
