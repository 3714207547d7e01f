/* The adaptive method's launches: three for a usual frame. */
#include "ops/dehaze/adaptive/shrink.h"
#include "runtime/launch.cuh"

#include <atomic>

static __global__ void
survey (const __grid_constant__ CfAdaptive adaptive)
{
  __shared__ CfSurveyRoom room;

  cf_survey (&adaptive, true, &room);
}

static __global__ void
draw_dark_channel (const __grid_constant__ CfAdaptive adaptive)
{
  cf_dark_channel_set (&adaptive, threadIdx.x, blockIdx.x);
}

/* Whether the last few frames were all of this stream. A wrong guess costs only time. */
static bool
is_alone (CfStream *stream)
{
  constexpr unsigned FEW = 8;
  static std::atomic<CfStream *> last;
  static std::atomic<unsigned> repeats;

  if (last.exchange (stream) != stream)
    repeats = 0;
  return repeats++ >= FEW;
}

gboolean
cf_adaptive_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const CfDehazeJob *job = (const CfDehazeJob *) data;
  CfAdaptive passes[2];
  int count = cf_adaptive_plan (job, passes);
  const CfAdaptive *last = &passes[count - 1];

  passes[0].is_alone = passes[1].is_alone = is_alone (stream);
  if (cf_adaptive_starts_afresh (job) &&
      !cf_launch<survey> ({ dim3 (1), dim3 (CF_TEAM_THREADS) }, stream, error, *last))
    return FALSE;
  for (int i = 0; i < count; i++) {
    if (!cf_adaptive_shrink_cuda (&passes[i], stream, error) ||
        !cf_adaptive_estimate_cuda (&passes[i], stream, error))
      return FALSE;
  }

  if (job->dst.width == 0)
    return TRUE;
  if (cf_dehaze_map_is_given (job))
    return cf_dehaze_recover_cuda (job, &job->transmission, stream, error);
  if (job->settings.view != CF_DEHAZE_VIEW_DARK_CHANNEL)
    return cf_adaptive_recover_cuda (last, stream, error);

  CfFrame map = cf_adaptive_dark_channel (last);

  return cf_launch<draw_dark_channel> (
             { dim3 (CF_CELLS), dim3 (CF_CELLS) }, stream, error, *last) &&
      cf_dehaze_recover_cuda (job, &map, stream, error);
}
