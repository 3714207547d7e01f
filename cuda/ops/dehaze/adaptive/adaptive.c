/* The adaptive method's plan for a frame, and its steps on the CPU. */
#include "ops/dehaze/adaptive/shrink.h"

#include <string.h>

static const CfFormat sdr = { .transfer = CF_TRANSFER_SDR,
  .primaries = { { 0.64f, 0.33f }, { 0.3f, 0.6f }, { 0.15f, 0.06f }, { 0.3127f, 0.329f } } };

static CfSamples
describe_samples (const CfFormat *format, const CfMatrix *to_rgb)
{
  CfSamples samples = { cf_format_range (format), cf_format_from_rgb (format) };
  float unit = samples.range.high[0] - samples.range.low[0];

  samples.neutral = samples.from_rgb.m[1][3];
  for (int i = 0; i < 2; i++) {
    samples.luma[i] =
        unit * cf_luma (to_rgb->m[0][i + 1], to_rgb->m[1][i + 1], to_rgb->m[2][i + 1]);
    for (int c = 0; c < 3; c++)
      samples.color[c][i] = unit * to_rgb->m[c][i + 1] - samples.luma[i];
  }
  return samples;
}

static CfAdaptive
plan_pass (const CfDehazeJob *job)
{
  const CfFormat *format = &job->src.format;
  CfRgb airlight = { cf_dehaze_given_airlight (&job->settings, 0),
    cf_dehaze_given_airlight (&job->settings, 1), cf_dehaze_given_airlight (&job->settings, 2) };
  CfAdaptive pass = {
    .job = *job,
    .scratch = (CfScratch *) job->scratch,
    .judges = true,
    .is_last = true,
    .pace = job->settings.smoothing > 0 ? 1 - expf (-job->elapsed / job->settings.smoothing) : 1,
    .to_rgb = cf_format_to_rgb (format),
    .recovery = cf_recovery (job),
  };

  if (cf_transfer_is_hdr (format->transfer)) {
    pass.to_look = cf_color_map (format, &sdr);
    pass.from_look = cf_primaries_matrix (&sdr.primaries, &format->primaries);
    pass.samples = (CfSamples){ { { 0, 0, 0 }, { 1, 1, 1 } }, CF_MATRIX_IDENTITY };
    airlight = cf_color_map_apply (&pass.to_look, airlight);
  } else {
    pass.samples = describe_samples (format, &pass.to_rgb);
    pass.may_lack_bits =
        format->model == CF_MODEL_GRAY && format->depth == 16 && format->full_range;
  }
  memcpy (pass.given_airlight, &airlight, sizeof airlight);
  return pass;
}

int
cf_adaptive_plan (const CfDehazeJob *job, CfAdaptive *passes)
{
  bool has_region = memcmp (&job->settings.roi, &job->visible, sizeof (CfRect)) != 0;

  passes[0] = plan_pass (job);
  passes[0].draws = !has_region;
  if (!has_region || job->dst.width == 0 || cf_dehaze_map_is_given (job))
    return 1;
  passes[1] = passes[0];
  passes[0].is_last = passes[1].judges = false;
  passes[1].draws = true;
  return 2;
}

gsize
cf_adaptive_scratch_size (const CfDehazeJob *job)
{
  return sizeof (CfScratch);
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

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfDehazeJob *job = data;
  CfAdaptive passes[2];
  int count = cf_adaptive_plan (job, passes);
  const CfAdaptive *last = &passes[count - 1];

  if (cf_adaptive_starts_afresh (job)) {
    CfSurveyRoom room;

    cf_survey (last, true, &room);
  }
  for (int i = 0; i < count; i++) {
    cf_adaptive_shrink_cpu (&passes[i], workers);
    cf_adaptive_estimate_cpu (&passes[i], workers);
  }

  if (job->dst.width == 0)
    return;
  if (cf_dehaze_map_is_given (job)) {
    cf_dehaze_recover_cpu (job, &job->transmission, workers);
  } else if (job->settings.view == CF_DEHAZE_VIEW_DARK_CHANNEL) {
    CfFrame map = cf_adaptive_dark_channel (last);

    for (int i = 0; i < CF_CELLS * CF_CELLS; i++)
      cf_dark_channel_set (last, i % CF_CELLS, i / CF_CELLS);
    cf_dehaze_recover_cpu (job, &map, workers);
  } else {
    cf_adaptive_recover_cpu (last, workers);
  }
}

const CfOperation cf_adaptive_operation = { sizeof (CfDehazeJob), run_cpu,
  CF_IF_CUDA (cf_adaptive_run_cuda) };
