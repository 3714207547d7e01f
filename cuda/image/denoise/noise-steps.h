/* The steps of the noise estimate, in their order. Within a step, the items are independent. */
#pragma once

#include "image/denoise/noise.h"

/* Fewer patches than this say nothing. */
#define CF_NOISE_LEAST_PATCHES 12
/* More than this, as a standard deviation, is taken for texture. */
#define CF_NOISE_LOUDEST (40 * CF_CHANNEL_LEVEL)

CF_INLINE void
cf_noise_add (int *count, int value)
{
#ifdef __CUDA_ARCH__
  atomicAdd (count, value);
#else
  *count += value;
#endif
}

CF_INLINE int
cf_noise_patch_count (const CfFormat *format)
{
  return format->model == CF_MODEL_GRAY ? CF_NOISE_LUMA_PATCHES : CF_NOISE_PATCHES;
}

CF_INLINE void
cf_noise_load_patch (const CfFrame *frame, int channel, int left, int top,
    float samples[CF_NOISE_PATCH_SIZE][CF_NOISE_PATCH_SIZE])
{
  int right = cf_channel_width (frame, channel) - 1;
  int bottom = cf_channel_height (frame, channel) - 1;
  float unit = cf_channel_unit (&frame->format);

  for (int r = 0; r < CF_NOISE_PATCH_SIZE; r++) {
    for (int i = 0; i < CF_NOISE_PATCH_SIZE; i++) {
      int x = MIN (left + i, right), y = MIN (top + r, bottom);

      samples[r][i] = frame->format.model == CF_MODEL_RGB
          ? cf_channel_from_rgb (channel, (float) cf_frame_get (frame, 0, x, y),
                (float) cf_frame_get (frame, 1, x, y), (float) cf_frame_get (frame, 2, x, y), unit)
          : (float) cf_frame_get (frame, channel, x, y) * unit;
    }
  }
}

CF_INLINE float
cf_noise_diagonal_energy (float top_left, float top_right, float bottom_left, float bottom_right)
{
  float detail = (top_left - top_right) - (bottom_left - bottom_right);

  return detail * detail / 4;
}

/* Keeps the patch's cells for the next frame, and returns its mean. */
CF_INLINE float
cf_noise_measure_patch (CfNoiseState *state, int patch,
    float s[CF_NOISE_PATCH_SIZE][CF_NOISE_PATCH_SIZE], float measures[CF_NOISE_MEASURES])
{
  float cells[CF_NOISE_PATCH_CELLS], changes[CF_NOISE_PATCH_CELLS];
  float fine = 0, coarse = 0, temporal = 0, sum = 0, mean_change = 0;

  for (int i = 0; i < CF_NOISE_PATCH_CELLS; i++) {
    int x = i % 4 * 2, y = i / 4 * 2;

    cells[i] = (s[y][x] + s[y][x + 1] + s[y + 1][x] + s[y + 1][x + 1]) / 2;
    fine += cf_noise_diagonal_energy (s[y][x], s[y][x + 1], s[y + 1][x], s[y + 1][x + 1]);
    if (x > 0 && y > 0)
      coarse += cf_noise_diagonal_energy (cells[i - 5], cells[i - 4], cells[i - 1], cells[i]);
    changes[i] = cells[i] - state->cells[i][patch];
    mean_change += changes[i] / CF_NOISE_PATCH_CELLS;
    sum += cells[i];
  }
  for (int i = 0; i < CF_NOISE_PATCH_CELLS; i++) {
    temporal += (changes[i] - mean_change) * (changes[i] - mean_change);
    state->cells[i][patch] = cells[i];
  }
  measures[CF_NOISE_FINE] = fine / CF_NOISE_PATCH_CELLS;
  measures[CF_NOISE_COARSE] = coarse / 9;
  measures[CF_NOISE_TEMPORAL] = temporal / (2 * (CF_NOISE_PATCH_CELLS - 1));
  return sum / (2 * CF_NOISE_PATCH_CELLS);
}

/* Step 1, for each patch. */
CF_INLINE void
cf_noise_count_patch (const CfNoiseJob *job, int patch)
{
  CfNoiseCounts *counts = &job->state->counts;
  bool is_luma = patch < CF_NOISE_LUMA_PATCHES;
  int channel = is_luma ? 0 : 1 + (patch - CF_NOISE_LUMA_PATCHES) / CF_NOISE_CHROMA_PATCHES;
  int across = is_luma ? 32 : 16, down = is_luma ? 16 : 8;
  int column = patch % across, row = patch / across % down;
  int spare_x = MAX (cf_channel_width (&job->src, channel) - CF_NOISE_PATCH_SIZE, 0);
  int spare_y = MAX (cf_channel_height (&job->src, channel) - CF_NOISE_PATCH_SIZE, 0);
  float samples[CF_NOISE_PATCH_SIZE][CF_NOISE_PATCH_SIZE], measures[CF_NOISE_MEASURES];

  /* Staggered, so that no pattern in the picture keeps step with the lattice. */
  cf_noise_load_patch (&job->src, channel, (column * 8 + row * 3 % 8) * spare_x / (across * 8),
      (row * 8 + column * 5 % 8) * spare_y / (down * 8), samples);

  float mean = cf_noise_measure_patch (job->state, patch, samples, measures);
  int by_level = 3 + MIN ((int) mean * CF_NOISE_LEVELS >> 16, CF_NOISE_LEVELS - 1);

  if (is_luma) {
    int zone = row * CF_SCENE_ZONES_ACROSS / down * CF_SCENE_ZONES_ACROSS +
        column * CF_SCENE_ZONES_ACROSS / across;

    cf_noise_add (&counts->zone_sum[zone], (int) mean);
  }
  /* Bars and a burnt-out sky have no noise, whatever the rest has. */
  if (is_luma && measures[CF_NOISE_FINE] == 0 && (by_level == 3 || by_level == CF_NOISE_GROUPS - 1))
    return;
  if (is_luma && measures[CF_NOISE_TEMPORAL] > 2.5f * job->state->group[by_level].variance)
    cf_noise_add (&counts->changed, 1);
  for (int m = 0; m < CF_NOISE_MEASURES; m++) {
    int bin = MIN ((int) (cf_log2 (measures[m] + 1) * CF_NOISE_BINS_PER_OCTAVE), CF_NOISE_BINS - 1);

    cf_noise_add (&counts->histogram[channel][m][bin], 1);
    if (is_luma)
      cf_noise_add (&counts->histogram[by_level][m][bin], 1);
  }
}

/* Step 2, once. */
CF_INLINE void
cf_noise_find_cut (const CfNoiseJob *job, const CfNoiseCounts *counts)
{
  const float zone_patches = (float) CF_NOISE_LUMA_PATCHES / CF_SCENE_LEVELS;
  CfNoiseState *state = job->state;
  float zones[CF_SCENE_LEVELS];

  for (int i = 0; i < CF_SCENE_LEVELS; i++)
    zones[i] = (float) counts->zone_sum[i] * (1 / (CF_CHANNEL_MAX * zone_patches));
  state->age =
      job->restart || cf_scene_is_cut (state->zones, zones) ? 0 : MIN (state->age + 1, 1000);
  for (int i = 0; i < CF_SCENE_LEVELS; i++)
    state->zones[i] = zones[i];
}

/* The variance that @rank patches lie below. */
CF_INLINE float
cf_noise_quantile (const int *histogram, float rank)
{
  float position = 0;

  for (int bin = 0, below = 0; bin < CF_NOISE_BINS; below += histogram[bin++]) {
    if ((float) below < rank && rank <= (float) (below + histogram[bin]))
      position = (float) bin + (rank - (float) below) / (float) histogram[bin];
  }
  return cf_exp2 (position / CF_NOISE_BINS_PER_OCTAVE) - 1;
}

/* Step 3, for each group. */
CF_INLINE void
cf_noise_update_group (const CfNoiseJob *job, const CfNoiseCounts *counts, int index)
{
  const int (*histogram)[CF_NOISE_BINS] = counts->histogram[index];
  CfNoiseGroup *group = &job->state->group[index];
  int patches = 0,
      age = group->patches < CF_NOISE_LEAST_PATCHES ? MIN (job->state->age, 1) : job->state->age;

  for (int bin = 0; bin < CF_NOISE_BINS; bin++)
    patches += histogram[CF_NOISE_FINE][bin];

  /* The divisors are the same quartiles of white noise. */
  float quarter = (float) patches / 4, unit = cf_channel_unit (&job->src.format);
  float fine = cf_noise_quantile (histogram[CF_NOISE_FINE], quarter) / 0.745f;
  float coarse = cf_noise_quantile (histogram[CF_NOISE_COARSE], quarter) / 0.54f;
  float temporal = cf_noise_quantile (histogram[CF_NOISE_TEMPORAL], quarter) / 0.736f;
  float spatial = cf_min (coarse, 1.3f * fine), variance = group->variance;
  /* Noise changes all patches about alike, and motion does not. */
  bool is_even = cf_noise_quantile (histogram[CF_NOISE_TEMPORAL], 2.5f * quarter) < 1.6f * temporal;
  float least = cf_min (spatial, unit * unit);

  if (age == 0) {
    variance = temporal = spatial;
  } else if (age == 1) {
    variance = is_even ? temporal : cf_min (temporal, spatial);
  } else if (temporal < variance / 2) {
    /* A codec repeats its noise until the next keyframe. */
    variance = cf_min (cf_mix (variance, temporal, 1.0f / 128), cf_max (2 * coarse, temporal));
  } else if (is_even) {
    variance =
        cf_mix (variance, temporal, temporal > 2 * variance ? 1 : 1.0f / (float) MIN (age, 8));
  } else if (temporal > 4 * group->temporal) {
    /* This may be that keyframe. If it starts a pan, the next frames take it back. */
    variance = cf_max (variance, cf_min (temporal, 2 * coarse));
  } else {
    variance = cf_mix (variance, cf_min (temporal, spatial), 0.25f);
  }
  /* Rounding is noise too. */
  group->variance =
      cf_clamp (variance, cf_max (least, unit * unit / 12), CF_NOISE_LOUDEST * CF_NOISE_LOUDEST);
  group->temporal = temporal;
  group->patches = patches;
}

CF_INLINE float
cf_noise_of_channel (const CfNoiseJob *job, int channel)
{
  const CfNoiseGroup *group = job->state->group;
  float unit = cf_channel_unit (&job->src.format);

  /* What is nearly all plain black or white is a drawing. */
  return group[0].patches < CF_NOISE_LUMA_PATCHES / 4 ? unit * unit / 12 : group[channel].variance;
}

CF_INLINE float
cf_noise_at_level (const CfNoiseJob *job, int level)
{
  const CfNoiseGroup *group = &job->state->group[3 + CLAMP (level, 0, CF_NOISE_LEVELS - 1)];
  float overall = cf_noise_of_channel (job, 0);

  /* One textured thing that moves may be all there is of a level. */
  return group->patches < CF_NOISE_LEAST_PATCHES ? overall : cf_min (group->variance, 6 * overall);
}

/* Step 4, for each entry of the table. */
CF_INLINE void
cf_noise_fill_table (const CfNoiseJob *job, int entry)
{
  float position = ((float) entry + 0.5f) * CF_NOISE_LEVELS / CF_NOISE_TABLE_SIZE + 0.5f;
  int above = (int) position;

  job->noise->variance[0][entry] = cf_mix (
      cf_noise_at_level (job, above - 1), cf_noise_at_level (job, above), position - (float) above);
  for (int channel = 1; channel < 3; channel++)
    job->noise->variance[channel][entry] = cf_noise_of_channel (job, channel);
}

/* Step 5, once. It needs nothing of step 4. */
CF_INLINE void
cf_noise_conclude (const CfNoiseJob *job, const CfNoiseCounts *counts)
{
  const CfNoiseState *state = job->state;
  const CfFormat *format = &job->src.format;

  job->noise->view_changes =
      !job->restart && (state->age == 0 || 5 * counts->changed > 3 * state->group[0].patches);
  for (int c = 0; c < 3; c++)
    job->noise->frozen[c] = cf_max (1 - 2 * state->group[c].temporal / state->group[c].variance, 0);
  if (job->report) {
    float luma = cf_noise_of_channel (job, 0);
    float chroma = format->model == CF_MODEL_GRAY
        ? 0
        : (cf_noise_of_channel (job, 1) + cf_noise_of_channel (job, 2)) / 2;

    /* Right both for noise that R, G and B share, and for noise that each has by itself. */
    if (format->model == CF_MODEL_RGB)
      luma += chroma * (10.0f / 7);
    job->report->noise = sqrtf (luma) / CF_CHANNEL_LEVEL;
    job->report->chroma_noise = sqrtf (chroma) / CF_CHANNEL_LEVEL;
  }
}
