#include "filter/denoise-stream.h"

gboolean
cf_denoise_stream_prepare (CfDenoiseStream *stream, CfWork *work, guint slot, CfDenoiseJob *job)
{
  gboolean fresh;

  if (!(job->state = cf_work_scratch (work, slot, cf_denoise_state_size (job), &fresh)))
    return FALSE;
  /* A crop may change with no new caps, and a frame that was only measured left no history. */
  if (fresh || stream->width != job->dst.width || stream->height != job->dst.height ||
      stream->is_temporal != job->temporal)
    *stream = (CfDenoiseStream){ 0, job->dst.width, job->dst.height, job->temporal };
  job->frame = stream->frames++;
  return job->frame > 0 || cf_work_run (work, &cf_denoise_clear_operation, job);
}
