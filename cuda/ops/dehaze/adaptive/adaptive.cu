/* The adaptive method's launches: four for a usual frame. */
#include "ops/dehaze/adaptive/grid.h"
#include "runtime/launch.cuh"

#include <atomic>

static __global__ void
__launch_bounds__ (CF_BLOCK_THREADS) find_borders (const __grid_constant__ CfAdaptive adaptive)
{
  __shared__ CfBordersShared shared;

  cf_borders_find (&adaptive, &shared);
}

enum {
  SCENE_BLOCK,
  GRID_BLOCK,
  BORDERS_BLOCK,
  LUMA_BLOCK
};

/* Starts once the thumbnails are made, and each block waits for the network only when it must. */
static __global__ void
__launch_bounds__ (CF_BLOCK_THREADS) make_grid (const __grid_constant__ CfAdaptive adaptive)
{
  __shared__ CfTemporalShared temporal;
  __shared__ CfBordersShared borders;

  /* The denoiser may start now. A recovery could only wait, so the scene's block lets it in later.
   */
  if (blockIdx.x != SCENE_BLOCK || adaptive.job.part == CF_DEHAZE_ESTIMATE)
    cf_admit_next_kernel ();
  if (blockIdx.x <= GRID_BLOCK)
    cf_temporal_weigh_scene (&adaptive, &temporal);
  if (blockIdx.x == SCENE_BLOCK) {
    float weight;

    cf_temporal_store_scene (&adaptive, &temporal);
    cf_scene_weigh_nodes (&adaptive, &weight);
    cf_await_kernel_before ();
    cf_admit_next_kernel ();
    cf_scene_conclude (&adaptive, &temporal, &weight);
  } else if (blockIdx.x == GRID_BLOCK && adaptive.draws) {
    CfNodeViews views;

    cf_temporal_weigh_nodes (&adaptive, &temporal, &views);
    cf_await_kernel_before ();
    cf_grid_make (&adaptive, &temporal, &views);
  } else if (blockIdx.x == BORDERS_BLOCK && !cf_adaptive_starts_afresh (&adaptive.job)) {
    cf_borders_find (&adaptive, &borders);
  } else if (blockIdx.x == LUMA_BLOCK) {
#pragma unroll 4
    for (int y = threadIdx.x / CF_CELLS; y < CF_CELLS; y += CF_BLOCK_THREADS / CF_CELLS)
      adaptive.job.report->luma[y][threadIdx.x % CF_CELLS] = cf_thumbnail_report_luma (
          &adaptive.scratch->estimates[0].thumbnail, threadIdx.x % CF_CELLS, y);
  }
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

static gboolean
estimate (const CfAdaptive &adaptive, CfStream *stream, GError **error)
{
  CfLaunch grid = { dim3 (LUMA_BLOCK + adaptive.job.wants_luma), dim3 (CF_BLOCK_THREADS) };

  grid.starts_early = true;
  if (cf_adaptive_starts_afresh (&adaptive.job) &&
      !cf_launch<find_borders> ({ dim3 (1), dim3 (CF_BLOCK_THREADS) }, stream, error, adaptive))
    return FALSE;
  return cf_thumbnail_make_cuda (&adaptive, stream, error) &&
      cf_network_run_cuda (&adaptive, stream, error) &&
      cf_launch<make_grid> (grid, stream, error, adaptive);
}

gboolean
cf_adaptive_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const CfDehazeJob *job = (const CfDehazeJob *) data;
  CfAdaptive adaptive = cf_adaptive_plan (job);

  adaptive.is_alone = is_alone (stream);
  if (job->part != CF_DEHAZE_RECOVER && !estimate (adaptive, stream, error))
    return FALSE;
  if (job->dst.width == 0 || job->part == CF_DEHAZE_ESTIMATE)
    return TRUE;
  if (cf_dehaze_map_is_given (job))
    return cf_dehaze_recover_cuda (job, &job->transmission, stream, error);
  if (job->settings.view != CF_DEHAZE_VIEW_DARK_CHANNEL)
    return cf_adaptive_recover_cuda (&adaptive, stream, error);

  CfFrame map = cf_adaptive_dark_channel (&adaptive);

  return cf_launch<draw_dark_channel> (
             { dim3 (CF_CELLS), dim3 (CF_CELLS) }, stream, error, adaptive) &&
      cf_dehaze_recover_cuda (job, &map, stream, error);
}
