#include "filter/denoise-stream.h"

gboolean
cf_denoise_stream_run (CfDenoiseStream *stream, CfWork *work, guint slot, CfDenoiseJob *job)
{
  gboolean fresh;

  if (!(job->state = cf_work_scratch (work, slot, cf_denoise_state_size (job), &fresh)))
    return FALSE;
  /* A crop may change with no new caps, and a frame that was only measured left no history. */
  if (fresh || stream->width != job->dst.width || stream->height != job->dst.height)
    *stream = (CfDenoiseStream){ 0, job->dst.width, job->dst.height, stream->is_photo };
  job->frame = stream->frames++;
  return cf_work_run (work, &cf_denoise_operation, job);
}

gboolean
cf_denoise_stream_correct (CfDenoiseStream *stream, CfWork *work, guint slot, const CfFrame *src,
    double strength, const bool *is_unused, CfFrame *correction)
{
  *correction = *src;
  if (!cf_work_scratch_frame (work, slot + 1, correction))
    return FALSE;

  CfDenoiseJob job = { *src, *correction, .writes_correction = true, .is_unused = is_unused,
    .strength = (float) strength, .temporal = !stream->is_photo };
  return cf_denoise_stream_run (stream, work, slot, &job);
}
