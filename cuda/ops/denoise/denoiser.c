#include "ops/denoise/denoiser.h"

#include "image/crop.h"

enum {
  HISTORY_SLOT,
  COPY_SLOT
};

typedef struct {
  double strength, noise;
  gboolean temporal;
} Settings;

#define CF_SETTINGS Settings
static const CfSetting table[] = {
  CF_NUMBER (strength, "strength", "Strength",
      "0 leaves the picture alone, 1 takes out the noise, and more takes fine detail with it", 0, 2,
      1),
  CF_NUMBER (noise, "noise", "Noise",
      "Standard deviation of the noise, in 8-bit pixel levels; 0 estimates it", 0, 64, 0),
  CF_BOOLEAN (temporal, "temporal", "Temporal",
      "Average over time where nothing moves; otherwise only over space", TRUE),
  { { 0 } },
};

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  const Settings *settings = work->settings;
  bool is_whole = work->crop.width == work->src.width && work->crop.height == work->src.height;

  if (settings->strength > 0 && !work->only_measures) {
    work->access = is_whole ? CF_ACCESS_REWRITE : CF_ACCESS_UPDATE;
    work->prefers_apart = is_whole;
  } else if (work->is_watched) {
    work->access = CF_ACCESS_READ;
  } else {
    work->access = CF_ACCESS_NONE;
    ((CfDenoiser *) state)->stream = (CfDenoiseStream){ 0 };
  }
  return TRUE;
}

static gboolean
process (void *state, CfWork *work)
{
  const Settings *settings = work->settings;
  CfDenoiseJob job = { cf_frame_crop_around (&work->src, work->crop),
    .strength = (float) settings->strength, .noise = (float) settings->noise,
    .temporal = settings->temporal };

  if (work->access != CF_ACCESS_READ)
    job.dst = cf_frame_crop_around (&work->dst, work->crop);
  if (job.dst.plane[0].data == job.src.plane[0].data &&
      (!cf_work_scratch_frame (work, COPY_SLOT, &job.src) ||
          !cf_work_copy (work, &job.dst, &job.src)))
    return FALSE;
  if (work->wants_report && !(job.report = cf_work_report (work)))
    return FALSE;
  return cf_denoise_stream_prepare (&((CfDenoiser *) state)->stream, work, HISTORY_SLOT, &job) &&
      cf_work_run (work, &cf_denoise_operation, &job);
}

static void
read_report (void *state, const void *data, const void *settings)
{
  const CfNoiseReport *report = data;
  CfDenoiser *self = state;

  self->noise_level = report->noise;
  self->chroma_noise_level = report->chroma_noise;
}

static const CfSetting results[] = {
  CF_RESULT (CF_SETTING_NUMBER, CfDenoiser, noise_level, "noise-level"),
  CF_RESULT (CF_SETTING_NUMBER, CfDenoiser, chroma_noise_level, "chroma-noise-level"),
  { { 0 } },
};

const CfFilterClass cf_denoiser_class = {
  .name = "denoise",
  .settings = table,
  .settings_size = sizeof (Settings),
  .state_size = sizeof (CfDenoiser),
  .plan = plan,
  .process = process,
  .read_report = read_report,
  .report_size = sizeof (CfNoiseReport),
  .results = results,
};
