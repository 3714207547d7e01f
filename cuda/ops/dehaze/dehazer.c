#include "ops/dehaze/dehazer.h"

#include "image/crop.h"

#include <string.h>

enum {
  STATE_SLOT,
  WORK_SLOT,
  DENOISE_SLOT,
  CORRECTION_SLOT
};

/* The crop, in the frame that cf_frame_crop_around() makes of it. */
static CfRect
find_visible (const CfWork *work)
{
  const CfFormat *format = &work->src.format;

  return (CfRect){ work->crop.x % (1 << format->x_shift), work->crop.y % (1 << format->y_shift),
    work->crop.width, work->crop.height };
}

/* A region that misses the frame stands for all of it. */
static CfRect
find_region (const CfWork *work)
{
  const CfDehazerSettings *settings = work->settings;
  CfRect visible = find_visible (work);
  CfRect region = cf_rect_clip (settings->roi, visible.width, visible.height);

  if (region.width == 0 || region.height == 0)
    return visible;
  region.x += visible.x;
  region.y += visible.y;
  return region;
}

static CfDehazeSettings
engine_settings (const CfWork *work)
{
  const CfDehazerSettings *settings = work->settings;

  return (CfDehazeSettings){
    .method = settings->method,
    .view = settings->view,
    .strength = (float) settings->strength,
    .min_transmission = (float) settings->min_transmission,
    .airlight = settings->airlight,
    .smoothing = (float) settings->smoothing,
    .roi = find_region (work),
    .far_strength = (float) settings->far_strength,
    .relight = (float) settings->relight,
    .wrap = settings->wrap,
    .patch_radius = settings->patch_radius,
    .guide_radius = settings->guide_radius,
    .omega = (float) settings->omega,
    .airlight_fraction = (float) settings->airlight_fraction,
    .guide_epsilon = (float) settings->guide_epsilon,
  };
}

/* Whether estimates made under one may be smoothed into those made under the other. A change of
 * settings should show at once. */
static gboolean
estimate_alike (const CfDehazeSettings *a, const CfDehazeSettings *b)
{
  return a->method == b->method && a->airlight == b->airlight &&
      a->min_transmission == b->min_transmission && a->far_strength == b->far_strength &&
      a->wrap == b->wrap && memcmp (&a->roi, &b->roi, sizeof a->roi) == 0;
}

static void
init (void *state)
{
  CfDehazer *self = state;

  self->last_time = CF_TIME_NONE;
  self->history = cf_history_new ();
}

static void
clear (void *state)
{
  cf_history_free (((CfDehazer *) state)->history);
}

static gchar *
take_warning (void *state)
{
  return cf_history_take_warning (((CfDehazer *) state)->history);
}

/* Half a frame early, so that rounded times do not put it off by a whole one. */
static gboolean
history_wants_frame (const CfDehazer *self, const CfDehazerSettings *settings, double elapsed)
{
  return settings->method == CF_DEHAZE_ADAPTIVE && self->until_history < elapsed / 2;
}

static gboolean
plan (void *state, CfWork *work, GError **error)
{
  const CfDehazerSettings *settings = work->settings;
  CfDehazer *self = state;
  double elapsed = (double) cf_work_elapsed (work, &self->last_time) / 1e9;
  gboolean has_alarm =
      settings->alarm_threshold > 0 || g_atomic_int_get (&self->reading.alarm.raised);
  gboolean is_read = work->is_watched || has_alarm ||
      (settings->history_location && settings->history_location[0]);
  gboolean changes = settings->strength > 0 || settings->view == CF_DEHAZE_VIEW_TRANSMISSION ||
      settings->view == CF_DEHAZE_VIEW_DARK_CHANNEL;

  self->unmeasured += elapsed;
  self->unreported += elapsed;
  self->until_history -= elapsed;
  self->wants_luma = is_read && history_wants_frame (self, settings, elapsed);
  work->wants_report |= has_alarm || self->wants_luma;
  if (changes && !work->only_measures) {
    gboolean is_whole =
        work->crop.width == work->src.width && work->crop.height == work->src.height;

    work->access = is_whole ? CF_ACCESS_REWRITE : CF_ACCESS_UPDATE;
  } else {
    /* Frames between two reports are skipped, and the next one stands for their time. */
    work->access = work->wants_report ? CF_ACCESS_READ : CF_ACCESS_NONE;
    self->was_measured &= is_read;
    self->denoise = (CfDenoiseStream){ 0 };
  }
  if (!is_read)
    self->unreported = 0;
  return TRUE;
}

/* dcp and a given transmission promise the plain formula. */
static gboolean
denoises (const CfWork *work)
{
  const CfDehazerSettings *settings = work->settings;

  return settings->method == CF_DEHAZE_ADAPTIVE && settings->denoise > 0 &&
      work->access != CF_ACCESS_READ && !work->second.serial &&
      (settings->view == CF_DEHAZE_VIEW_RESULT || settings->view == CF_DEHAZE_VIEW_SPLIT);
}

/* Nothing comes between the estimate and the denoiser, so that a GPU runs them side by side. */
static gboolean
denoise_and_dehaze (CfDehazer *self, CfWork *work, const CfOperation *dehaze, CfDehazeJob job)
{
  CfDenoiseJob denoise = { job.src, job.src, .writes_correction = true,
    .is_unused = cf_adaptive_idle_flag (&job),
    .strength = (float) ((const CfDehazerSettings *) work->settings)->denoise,
    .temporal = job.settings.smoothing > 0 };

  job.part = CF_DEHAZE_ESTIMATE;
  if (!cf_work_scratch_frame (work, CORRECTION_SLOT, &denoise.dst) ||
      !cf_denoise_stream_prepare (&self->denoise, work, DENOISE_SLOT, &denoise) ||
      !cf_work_run (work, dehaze, &job) || !cf_work_run (work, &cf_denoise_operation, &denoise))
    return FALSE;
  job.part = CF_DEHAZE_RECOVER;
  job.correction = denoise.dst;
  return cf_work_run (work, dehaze, &job);
}

static gboolean
process (void *state, CfWork *work)
{
  CfDehazer *self = state;
  CfDehazeJob job = { .src = cf_frame_crop_around (&work->src, work->crop),
    .settings = engine_settings (work) };
  const CfDehazeMethodInfo *method = &cf_dehaze_methods[job.settings.method];
  gboolean fresh;

  job.visible = find_visible (work);
  if (work->access != CF_ACCESS_READ) {
    job.dst = cf_frame_crop_around (&work->dst, work->crop);
    if (work->second.serial)
      job.transmission = cf_frame_crop_around (&work->second.frame, work->second.crop);
  }
  if (!(job.state = cf_work_scratch (work, STATE_SLOT, sizeof *job.state, &fresh)))
    return FALSE;
  job.scratch = cf_work_scratch (work, WORK_SLOT, method->scratch_size (&job), NULL);
  if (!job.scratch || (work->wants_report && !(job.report = cf_work_report (work))))
    return FALSE;

  job.restart =
      fresh || !self->was_measured || !estimate_alike (&job.settings, &self->last_settings);
  job.retune = job.settings.strength != self->last_settings.strength ||
      job.settings.relight != self->last_settings.relight;
  job.elapsed = (float) self->unmeasured;
  job.unreported = (float) self->unreported;
  job.wants_luma = self->wants_luma;
  self->unmeasured = 0;
  if (job.report)
    self->unreported = 0;
  if (job.wants_luma)
    self->until_history = CF_HISTORY_PERIOD;
  self->was_measured = TRUE;
  self->last_settings = job.settings;
  if (denoises (work))
    return denoise_and_dehaze (self, work, method->operation, job);
  self->denoise = (CfDenoiseStream){ 0 };
  return cf_work_run (work, method->operation, &job);
}

static gboolean
check_second (const CfFormat *format, GError **error)
{
  if (format->model == CF_MODEL_GRAY && !format->big_endian)
    return TRUE;
  g_set_error (error, CF_ERROR, CF_ERROR_INPUT, "a map of the transmission is GRAY8 or GRAY16_LE");
  return FALSE;
}

static void
read_report (void *state, const void *data, const void *frame_settings)
{
  const CfDehazerSettings *settings = frame_settings;
  const CfDehazeReport *report = data;
  CfDehazer *self = state;
  CfDehazerReading *reading = &self->reading;

  cf_history_set_location (self->history, settings->history_location);
  reading->haze = settings->method == CF_DEHAZE_ADAPTIVE
      ? cf_history_update (self->history, report->has_luma ? report->luma : NULL, report->haze,
            report->confidence, report->elapsed)
      : report->haze;
  reading->confidence = report->confidence;
  reading->airlight.count = 3;
  for (int c = 0; c < 3; c++)
    reading->airlight.value[c] = cf_clamp (report->airlight[c], 0, 1);
  reading->alarm_has_changed = cf_fog_alarm_update (&reading->alarm, reading->haze,
      reading->confidence, report->elapsed, settings->alarm_threshold, settings->alarm_delay);
}

static const CfSetting results[] = {
  CF_RESULT (CF_SETTING_NUMBER, CfDehazer, reading.haze, "haze"),
  CF_RESULT (CF_SETTING_NUMBER, CfDehazer, reading.confidence, "confidence"),
  CF_RESULT (CF_SETTING_LIST, CfDehazer, reading.airlight, "measured-airlight"),
  CF_RESULT (CF_SETTING_BOOLEAN, CfDehazer, reading.alarm.raised, "alarm"),
  { { 0 } },
};

const CfFilterClass cf_dehazer_class = {
  .name = "dehaze",
  .settings = cf_dehazer_settings,
  .settings_size = sizeof (CfDehazerSettings),
  .state_size = sizeof (CfDehazer),
  .plan = plan,
  .process = process,
  .init = init,
  .clear = clear,
  .take_warning = take_warning,
  .check_second = check_second,
  .read_report = read_report,
  .report_size = sizeof (CfDehazeReport),
  .results = results,
};
