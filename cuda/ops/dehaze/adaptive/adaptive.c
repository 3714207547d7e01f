/* The adaptive method's plan for a frame, and its steps on the CPU. */
#include "ops/dehaze/adaptive/fast-math.h"

#include "ops/dehaze/adaptive/grid.h"

#include <string.h>

/* @to_rgb and @from_rgb are between samples and SDR's primaries, for colours near gray. */
static CfSamples
describe_samples (const CfFormat *format, CfMatrix to_rgb, CfMatrix from_rgb)
{
  const float per_green = 1 / cf_luma (0, 1, 0);
  bool is_rgb = format->model == CF_MODEL_RGB;
  const CfRgb axes[2][2] = { { { 0, 1, 0 }, { 0, 0, 1 } },
    { { 0, -cf_luma (0, 0, 1) * per_green, 1 }, { 1, -cf_luma (1, 0, 0) * per_green, 0 } } };
  CfSamples samples = { cf_format_range (format), cf_format_from_rgb (format).m[1][3] };

  for (int c = 0; c < 3; c++)
    to_rgb.m[c][3] = 0;
  for (int i = 0; i < 2; i++) {
    CfRgb color = cf_matrix_apply (&to_rgb, axes[is_rgb][i]);
    float luma = cf_luma (color.r, color.g, color.b), channels[3] = { color.r, color.g, color.b };

    samples.to_luma[i] = luma * (samples.range.high[0] - samples.range.low[0]);
    for (int c = 0; c < 3; c++) {
      float gray = cf_luma (from_rgb.m[0][c], from_rgb.m[1][c], from_rgb.m[2][c]);

      samples.to_color[c][i] = channels[c] - luma;
      samples.from_color[i][c] = is_rgb ? from_rgb.m[2 - 2 * i][c] - gray : from_rgb.m[1 + i][c];
    }
  }
  return samples;
}

static CfScratch *
find_scratch (const CfDehazeJob *job)
{
  return (CfScratch *) (job->scratch + -(guintptr) job->scratch % _Alignof(CfScratch));
}

CfAdaptive
cf_adaptive_plan (const CfDehazeJob *job)
{
  const CfFormat *format = &job->src.format;
  const CfDehazeSettings *settings = &job->settings;
  const CfFormat sdr = {
    .model = CF_MODEL_RGB, .transfer = CF_TRANSFER_SDR, .primaries = CF_PRIMARIES_BT709
  };
  CfRgb airlight = { cf_dehaze_given_airlight (settings, 0), cf_dehaze_given_airlight (settings, 1),
    cf_dehaze_given_airlight (settings, 2) };
  CfAdaptive adaptive = {
    .job = *job,
    .scratch = find_scratch (job),
    .draws = job->dst.width > 0 && !cf_dehaze_map_is_given (job),
    .pace = settings->smoothing > 0 ? 1 - expf (-job->elapsed / settings->smoothing) : 1,
    .settling = expf (-job->elapsed / CF_SETTLING),
    .to_rgb = cf_format_to_rgb (format),
    .to_sdr = { .primaries = CF_MATRIX_IDENTITY },
    .from_sdr = CF_MATRIX_IDENTITY,
    .recovery = cf_recovery (job),
  };

  adaptive.estimates = adaptive.draws && !cf_adaptive_sees_all (&adaptive, 0) ? 2 : 1;
  if (cf_transfer_is_hdr (format->transfer)) {
    adaptive.to_sdr = cf_color_map (format, &sdr);
    adaptive.from_sdr = cf_color_map (&sdr, format).primaries;
    adaptive.curves = cf_hdr_curves (format->transfer);
    airlight = cf_color_map_apply (&adaptive.to_sdr, airlight);
  } else {
    adaptive.may_lack_bits =
        format->model == CF_MODEL_GRAY && format->depth == 16 && format->full_range;
  }
  adaptive.samples =
      describe_samples (format, cf_matrix_chain (adaptive.to_rgb, adaptive.to_sdr.primaries),
          cf_matrix_chain (adaptive.from_sdr, adaptive.recovery.from_rgb));
  memcpy (adaptive.given_airlight, &airlight, sizeof airlight);
  return adaptive;
}

gsize
cf_adaptive_scratch_size (const CfDehazeJob *job)
{
  return _Alignof(CfScratch) + sizeof (CfScratch) +
      2 * sizeof (float) * cf_tensor_offset (CF_LAYERS);
}

const bool *
cf_adaptive_idle_flag (const CfDehazeJob *job)
{
  return &find_scratch (job)->tone.is_idle;
}

CfFrame
cf_adaptive_dark_channel (const CfAdaptive *adaptive)
{
  return (CfFrame){
    .format = { CF_MODEL_GRAY, 1, 1, { { 0, 0, 1 } }, .sample_bytes = 1, .depth = 8,
        .full_range = true },
    .width = CF_CELLS,
    .height = CF_CELLS,
    .plane = { { adaptive->scratch->dark_channel[0], CF_CELLS, CF_CELLS, CF_CELLS } },
  };
}

CF_VECTORISED static void
find_borders (const CfAdaptive *adaptive)
{
  CfBordersShared shared;

  cf_borders_find (adaptive, &shared);
}

typedef struct {
  const CfAdaptive *adaptive;
  CfTemporalShared *shared;
  CfNodeViews *views;
  float *weights;
} Stages;

CF_VECTORISED static void
run_beside_network (const Stages *stages)
{
  const CfAdaptive *adaptive = stages->adaptive;
  CfDehazeReport *report = adaptive->job.report;

  if (!cf_adaptive_starts_afresh (&adaptive->job))
    find_borders (adaptive);
  cf_temporal_weigh_scene (adaptive, stages->shared);
  cf_temporal_store_scene (adaptive, stages->shared);
  cf_scene_weigh_nodes (adaptive, stages->weights);
  if (adaptive->draws)
    cf_temporal_weigh_nodes (adaptive, stages->shared, stages->views);
  for (int y = 0; adaptive->job.wants_luma && y < CF_CELLS; y++) {
    for (int x = 0; x < CF_CELLS; x++)
      report->luma[y][x] =
          cf_thumbnail_report_luma (&adaptive->scratch->estimates[0].thumbnail, x, y);
  }
}

static void
run_network_or_beside (const void *data, int begin, int end, int worker)
{
  const Stages *stages = data;

  if (begin < stages->adaptive->estimates)
    cf_network_run_cpu (stages->adaptive, begin);
  else
    run_beside_network (stages);
}

CF_VECTORISED static void
make_grid (const CfAdaptive *adaptive, CfWorkers *workers)
{
  CfTemporalShared shared;
  CfNodeViews views;
  float weights[CF_NODES];
  Stages stages = { adaptive, &shared, &views, weights };

  cf_workers_run (workers, adaptive->estimates + 1, 1, run_network_or_beside, &stages);
  cf_scene_conclude (adaptive, &shared, weights);
  if (adaptive->draws)
    cf_grid_make (adaptive, &shared, &views);
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfDehazeJob *job = data;
  CfAdaptive adaptive = cf_adaptive_plan (job);

  if (job->part != CF_DEHAZE_RECOVER) {
    if (cf_adaptive_starts_afresh (job))
      find_borders (&adaptive);
    cf_thumbnail_make_cpu (&adaptive, workers);
    make_grid (&adaptive, workers);
  }
  if (job->dst.width == 0 || job->part == CF_DEHAZE_ESTIMATE)
    return;
  if (cf_dehaze_map_is_given (job)) {
    cf_dehaze_recover_cpu (job, &job->transmission, workers);
  } else if (job->settings.view == CF_DEHAZE_VIEW_DARK_CHANNEL) {
    CfFrame map = cf_adaptive_dark_channel (&adaptive);

    for (int i = 0; i < CF_CELLS * CF_CELLS; i++)
      cf_dark_channel_set (&adaptive, i % CF_CELLS, i / CF_CELLS);
    cf_dehaze_recover_cpu (job, &map, workers);
  } else {
    cf_adaptive_recover_cpu (&adaptive, workers);
  }
}

const CfOperation cf_adaptive_operation = { sizeof (CfDehazeJob), run_cpu,
  CF_IF_CUDA (cf_adaptive_run_cuda) };
