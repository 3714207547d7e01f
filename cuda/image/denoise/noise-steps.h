/* The steps of the noise estimate, in their order. Within a step, the items are independent. */
#pragma once

#include "image/denoise/noise.h"

/* Fewer patches than this say nothing. */
#define CF_NOISE_LEAST_PATCHES 12
/* More than this, as a standard deviation, is taken for texture. */
#define CF_NOISE_LOUDEST (40 * CF_CHANNEL_LEVEL)
#define CF_NOISE_LOUDEST_CODED (6 * CF_CHANNEL_LEVEL)

/* So that a GPU has all of a patch's loads on their way at once. */
#ifdef __CUDA_ARCH__
#define CF_NOISE_UNROLL _Pragma ("unroll")
#else
#define CF_NOISE_UNROLL
#endif

/* A low quantile of each measure, and a high one of the temporal. */
#define CF_NOISE_QUANTILES (CF_NOISE_MEASURES + 1)

typedef struct {
  int patches;
  float quantile[CF_NOISE_QUANTILES];
} CfNoiseSummary;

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

CF_INLINE int
cf_noise_get_wide (const CfFormat *format, const uint8_t *address)
{
  return cf_format_order_bytes (format, *(const uint16_t *) address) >> format->shift &
      cf_format_max_value (format);
}

/* Where the picture is smaller than a patch, its last row and column repeat. */
CF_INLINE void
cf_noise_load_patch (const CfFrame *frame, int channel, int left, int top,
    float samples[CF_NOISE_PATCH_SIZE][CF_NOISE_PATCH_SIZE])
{
  const CfFormat *format = &frame->format;
  bool is_rgb = format->model == CF_MODEL_RGB;
  int last_column = cf_channel_width (frame, channel) - 1 - left;
  int last_row = cf_channel_height (frame, channel) - 1 - top;
  float unit = cf_channel_unit (format);

  CF_NOISE_UNROLL
  for (int i = 0; i < CF_NOISE_PATCH_SAMPLES; i++)
    samples[i / 8][i % 8] = 0;
  for (int c = is_rgb ? 0 : channel; c <= (is_rgb ? 2 : channel); c++) {
    const uint8_t *corner = cf_frame_address (frame, c, left, top);
    ptrdiff_t stride = frame->plane[format->component[c].plane].stride;
    ptrdiff_t step = format->component[c].step;
    float weight = is_rgb ? cf_channel_weight (channel, c) * unit : unit;

    if (format->sample_bytes == 1) {
      CF_NOISE_UNROLL
      for (int i = 0; i < CF_NOISE_PATCH_SAMPLES; i++)
        samples[i / 8][i % 8] += weight *
            (float) corner[MIN (i / 8, last_row) * stride + MIN (i % 8, last_column) * step];
    } else {
      CF_NOISE_UNROLL
      for (int i = 0; i < CF_NOISE_PATCH_SAMPLES; i++)
        samples[i / 8][i % 8] += weight *
            (float) cf_noise_get_wide (format,
                corner + (MIN (i / 8, last_row) * stride + MIN (i % 8, last_column) * step));
    }
  }
}

CF_INLINE float
cf_noise_diagonal (float top_left, float top_right, float bottom_left, float bottom_right)
{
  return ((top_left - top_right) - (bottom_left - bottom_right)) / 2;
}

/* Half the variance of the changes from @before to @now, which then replaces it. A change that all
 * share, such as flicker, does not count. */
CF_INLINE float
cf_noise_measure_change (float (*before)[CF_NOISE_PATCHES], int patch, const float *now)
{
  float changes[CF_NOISE_PATCH_CELLS], mean = 0, squares = 0;

  CF_NOISE_UNROLL
  for (int i = 0; i < CF_NOISE_PATCH_CELLS; i++) {
    changes[i] = now[i] - before[i][patch];
    mean += changes[i] / CF_NOISE_PATCH_CELLS;
  }
  CF_NOISE_UNROLL
  for (int i = 0; i < CF_NOISE_PATCH_CELLS; i++) {
    squares += (changes[i] - mean) * (changes[i] - mean);
    before[i][patch] = now[i];
  }
  return squares / (2 * (CF_NOISE_PATCH_CELLS - 1));
}

/* Returns the patch's mean. */
CF_INLINE float
cf_noise_measure_patch (CfNoiseState *state, int patch,
    float s[CF_NOISE_PATCH_SIZE][CF_NOISE_PATCH_SIZE], float measures[CF_NOISE_MEASURES])
{
  float cells[CF_NOISE_PATCH_CELLS], samples[CF_NOISE_PATCH_CELLS], fine = 0, coarse = 0, sum = 0;

  CF_NOISE_UNROLL
  for (int i = 0; i < CF_NOISE_PATCH_CELLS; i++) {
    int x = i % 4 * 2, y = i / 4 * 2;

    samples[i] = s[y][x];
    cells[i] = (s[y][x] + s[y][x + 1] + s[y + 1][x] + s[y + 1][x + 1]) / 2;
    sum += cells[i];
    /* Roots leave little weight to the few cells that an edge crosses. */
    fine += sqrtf (fabsf (cf_noise_diagonal (s[y][x], s[y][x + 1], s[y + 1][x], s[y + 1][x + 1]))) /
        CF_NOISE_PATCH_CELLS;
    if (x > 0 && y > 0) {
      float detail = cf_noise_diagonal (cells[i - 5], cells[i - 4], cells[i - 1], cells[i]);

      coarse += detail * detail;
    }
  }
  measures[CF_NOISE_FINE] = fine * fine * fine * fine;
  measures[CF_NOISE_COARSE] = coarse / 9;
  measures[CF_NOISE_TEMPORAL] = cf_noise_measure_change (state->cells, patch, cells);
  measures[CF_NOISE_SAMPLES] = cf_noise_measure_change (state->samples, patch, samples);
  return sum / (2 * CF_NOISE_PATCH_CELLS);
}

/* A codec's grid of 8 runs through the middle of a patch. If that is flat, it votes on whether its
 * steps are larger there than two samples to either side. */
CF_INLINE void
cf_noise_vote_on_blocks (CfNoiseCounts *counts, float s[CF_NOISE_PATCH_SIZE][CF_NOISE_PATCH_SIZE])
{
  float margins[2] = { 0, 0 }, largest = 0;

  CF_NOISE_UNROLL
  for (int n = 0; n < 3 * CF_NOISE_PATCH_SIZE; n++) {
    int i = n / 3, line = n % 3 * 2 + 2;
    float across = fabsf (s[i][line] - s[i][line - 1]), down = fabsf (s[line][i] - s[line - 1][i]);

    margins[0] += across * (line == 4 ? 2.0f : -1.0f);
    margins[1] += down * (line == 4 ? 2.0f : -1.0f);
    largest = cf_max (largest, cf_max (across, down));
  }
  for (int way = 0; way < 2; way++) {
    if (largest <= 6 * CF_CHANNEL_LEVEL && margins[way] != 0)
      cf_noise_add (&counts->block_votes[way][margins[way] > 0], 1);
  }
}

CF_INLINE bool
cf_noise_has_fine_steps (const CfFormat *format, float s[CF_NOISE_PATCH_SIZE][CF_NOISE_PATCH_SIZE])
{
  float level =
      0.9f * CF_CHANNEL_LEVEL * (format->model == CF_MODEL_RGB ? cf_channel_weight (0, 0) : 1);
  bool found = false;

  CF_NOISE_UNROLL
  for (int i = 1; i < CF_NOISE_PATCH_SIZE; i++) {
    float step = fabsf (s[i][i] - s[i - 1][i - 1]);

    found |= step > 0 && step < level;
  }
  return found;
}

/* Of the @index of @count patches along @size samples, whose middle is to be on the grid. */
CF_INLINE int
cf_noise_place_patch (int index, int count, int size)
{
  int places = (size - CF_NOISE_PATCH_SIZE / 2) / CF_NOISE_PATCH_SIZE;

  return places > 0 ? index * places / count * CF_NOISE_PATCH_SIZE + CF_NOISE_PATCH_SIZE / 2 : 0;
}

/* Whether a corner of the patch is transparent. */
CF_INLINE bool
cf_noise_is_hidden (const CfFrame *frame, int left, int top)
{
  bool is_hidden = false;

  for (int i = 0; frame->format.has_alpha && i < 4; i++)
    is_hidden |=
        cf_frame_get (frame, 3, MIN (left + i % 2 * (CF_NOISE_PATCH_SIZE - 1), frame->width - 1),
            MIN (top + i / 2 * (CF_NOISE_PATCH_SIZE - 1), frame->height - 1)) == 0;
  return is_hidden;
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
  float samples[CF_NOISE_PATCH_SIZE][CF_NOISE_PATCH_SIZE], measures[CF_NOISE_MEASURES];

  /* Staggered, so that no pattern in the picture keeps step with the lattice. */
  int left = cf_noise_place_patch (
      column * 8 + row * 3 % 8, across * 8, cf_channel_width (&job->src, channel));
  int top = cf_noise_place_patch (
      row * 8 + column * 5 % 8, down * 8, cf_channel_height (&job->src, channel));

  if (cf_noise_is_hidden (&job->src, left, top))
    return;
  cf_noise_load_patch (&job->src, channel, left, top, samples);

  float mean = cf_noise_measure_patch (job->state, patch, samples, measures);
  int by_level = 3 + CLAMP ((int) mean * CF_NOISE_LEVELS >> 16, 0, CF_NOISE_LEVELS - 1);

  if (is_luma) {
    int zone = row * CF_SCENE_ZONES_ACROSS / down * CF_SCENE_ZONES_ACROSS +
        column * CF_SCENE_ZONES_ACROSS / across;

    cf_noise_add (&counts->zone_sum[zone], (int) mean);
    cf_noise_vote_on_blocks (counts, samples);
    if (job->src.format.depth > 8 && cf_noise_has_fine_steps (&job->src.format, samples))
      cf_noise_add (&counts->fine_patches, 1);
  }
  /* Bars and a burnt-out sky have no noise, whatever the rest has. */
  if (is_luma && measures[CF_NOISE_FINE] == 0 && (by_level == 3 || by_level == CF_NOISE_GROUPS - 1))
    return;
  if (is_luma && measures[CF_NOISE_TEMPORAL] > 1.7f * job->state->group[by_level].variance)
    cf_noise_add (&counts->changed, 1);
  for (int m = 0; m < CF_NOISE_MEASURES; m++) {
    int bin = MIN ((int) (cf_log2 (measures[m] + 1) * CF_NOISE_BINS_PER_OCTAVE), CF_NOISE_BINS - 1);

    cf_noise_add (&counts->histogram[channel][m][bin], 1);
    if (is_luma)
      cf_noise_add (&counts->histogram[by_level][m][bin], 1);
  }
}

CF_INLINE float
cf_noise_coded (const CfNoiseState *state)
{
  /* A scene may well have lines that keep to the grid one way. */
  return cf_clamp ((cf_min (state->blockiness[0], state->blockiness[1]) - 0.03f) / 0.05f, 0, 1);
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

  state->unit = counts->fine_patches > 0 ? cf_channel_unit (&job->src.format) : CF_CHANNEL_LEVEL;

  for (int way = 0; way < 2; way++) {
    const int *votes = counts->block_votes[way];
    /* A few votes decide nothing. */
    float margin = (float) (votes[1] - votes[0]) / (float) (votes[1] + votes[0] + 64);

    state->blockiness[way] =
        cf_mix (state->blockiness[way], margin, 1.0f / (float) MIN (state->age + 1, 16));
  }
}

/* Step 3, for each quantile of each group. It needs nothing of step 2. */
CF_INLINE void
cf_noise_summarize (
    const CfNoiseCounts *counts, int index, CfNoiseSummary summaries[CF_NOISE_GROUPS])
{
  int group = index / CF_NOISE_QUANTILES, which = index % CF_NOISE_QUANTILES;
  bool is_low = which < CF_NOISE_MEASURES;
  const int *histogram = counts->histogram[group][is_low ? which : CF_NOISE_TEMPORAL];
  int patches = 0, bin = 0, below = 0;

  for (int i = 0; i < CF_NOISE_BINS; i++)
    patches += histogram[i];

  /* Texture adds to the fine measure nearly everywhere. */
  int eighths = patches * (which == CF_NOISE_FINE ? 1 : is_low ? 2 : 5);
  for (int i = 0, sum = 0; i < CF_NOISE_BINS - 1; i++) {
    sum += histogram[i];
    bin += 8 * sum < eighths;
    below = 8 * sum < eighths ? sum : below;
  }

  float position =
      (float) bin + ((float) eighths / 8 - (float) below) / (float) MAX (histogram[bin], 1);
  summaries[group].quantile[which] = cf_exp2 (position / CF_NOISE_BINS_PER_OCTAVE) - 1;
  if (which == 0)
    summaries[group].patches = patches;
}

/* Follows the @temporal measure only where that is noise. Noise changes all patches about alike
 * (@is_even), and the spatial measures rise with it; motion does neither. */
CF_INLINE void
cf_noise_follow (
    CfNoiseGroup *group, int age, float temporal, bool is_even, float spatial, float coarse)
{
  float variance = group->variance;
  /* The quartile of a few patches jumps by itself. */
  bool is_sure = group->patches >= 4 * CF_NOISE_LEAST_PATCHES || coarse > 4 * group->coarse;

  if (age == 0) {
    group->variance = spatial;
  } else if (age == 1) {
    group->variance = is_even && temporal < 8 * coarse ? temporal : cf_min (temporal, spatial);
  } else if (temporal < group->temporal / 4 || temporal < variance / 2) {
    /* A codec shows its noise at a keyframe, and repeats it until the next. A cut differs by
     * far more than the detail within a frame. The quartile is of the blocks that kept least. */
    bool was_keyframe = age > 2 && group->live < variance / 2 && temporal < group->temporal / 4 &&
        group->temporal < 4 * coarse;
    float at_keyframe = was_keyframe
        ? cf_min (2 * group->temporal, CF_NOISE_LOUDEST_CODED * CF_NOISE_LOUDEST_CODED)
        : 0;

    group->variance = cf_min (cf_max (cf_mix (variance, temporal, 1.0f / 128), at_keyframe),
        cf_max (4 * coarse, temporal));
  } else if (temporal < 1.2f * variance) {
    group->variance = cf_mix (variance, temporal, 1.0f / (float) MIN (age, 8));
  } else if (is_sure && coarse > 1.5f * group->coarse) {
    group->variance = is_even ? temporal : cf_max (variance, cf_min (temporal, spatial));
  } else {
    group->variance *= is_even ? 1.003f : 1;
    return;
  }
  group->coarse = coarse;
}

/* Step 4, for each group. */
CF_INLINE void
cf_noise_update_group (
    const CfNoiseJob *job, const CfNoiseSummary *summaries, int index, CfNoiseGroup *group)
{
  const CfNoiseSummary *summary = &summaries[index], *whole = &summaries[index < 3 ? index : 0];
  int age = job->state->age;
  /* The divisors are the same quantiles of white noise. */
  float fine =
      cf_min (summary->quantile[CF_NOISE_FINE], 2 * whole->quantile[CF_NOISE_FINE]) / 0.27f;
  float coarse = summary->quantile[CF_NOISE_COARSE] / 0.54f;
  float temporal = summary->quantile[CF_NOISE_TEMPORAL] / 0.736f;
  float samples = summary->quantile[CF_NOISE_SAMPLES] / 0.736f;
  float unit = job->state->unit;
  float spatial = cf_min (coarse, fine);
  float level = unit * unit * cf_channel_variance (&job->src.format, index < 3 ? index : 0);
  bool is_even = summary->quantile[CF_NOISE_MEASURES] < 1.6f * temporal;

  group->patches = summary->patches;
  cf_noise_follow (group, age, temporal, is_even, spatial, coarse);
  /* Rounding is noise too, and so is up to a level of a codec's detail that never changes. */
  group->variance = cf_clamp (group->variance,
      cf_max (cf_min (spatial, level * cf_noise_coded (job->state)), level / 12),
      CF_NOISE_LOUDEST * CF_NOISE_LOUDEST);
  if (age == 0)
    group->fineness = 1;
  else if (is_even && fabsf (temporal - group->variance) < 0.2f * group->variance)
    group->fineness = cf_mix (
        group->fineness, cf_clamp (samples / temporal, 0.25f, 1), 1.0f / (float) MIN (age, 8));
  if (age == 0)
    temporal = group->temporal = group->variance;
  group->live = cf_min (cf_min (temporal, group->temporal), group->variance);
  group->temporal = temporal;
}

CF_INLINE float
cf_noise_of_channel (const CfNoiseJob *job, int channel)
{
  const CfNoiseGroup *group = job->state->group;
  float unit = job->state->unit;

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

/* Step 5, for each entry of the table. */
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

/* Step 6, for each level. One that has too few patches goes on from the frame as a whole. */
CF_INLINE void
cf_noise_fill_level (CfNoiseState *state, int level)
{
  if (state->group[3 + level].patches < CF_NOISE_LEAST_PATCHES)
    state->group[3 + level] = state->group[0];
}

CF_INLINE CfNoiseKind
cf_noise_kind (const CfNoiseJob *job, int first, int second)
{
  const CfNoiseGroup *a = &job->state->group[first], *b = &job->state->group[second];
  float unit = job->state->unit;
  float levels = (cf_noise_of_channel (job, first) + cf_noise_of_channel (job, second)) /
      (2 * unit * unit * cf_channel_variance (&job->src.format, first));
  CfNoiseKind kind = {
    (a->live + b->live) / 2,
    cf_max (1 - 2 * (a->live + b->live) / (a->variance + b->variance), 0),
    cf_clamp ((levels - 0.25f) / 0.25f, cf_noise_coded (job->state), 1),
    (a->fineness + b->fineness) / 2,
  };

  return kind;
}

/* Step 5 also, once. */
CF_INLINE void
cf_noise_conclude (const CfNoiseJob *job, const CfNoiseCounts *counts)
{
  const CfNoiseGroup *group = job->state->group;
  const CfFormat *format = &job->src.format;
  float changed = (float) counts->changed / (float) MAX (group[0].patches, 1);

  job->noise->view_change = job->state->age > 1 ? cf_clamp ((changed - 0.35f) / 0.45f, 0, 1) : 0;
  job->noise->kind[0] = cf_noise_kind (job, 0, 0);
  job->noise->kind[1] = cf_noise_kind (job, 1, 2);

  if (job->report) {
    float luma = cf_noise_of_channel (job, 0) * group[0].fineness, chroma = 0;

    for (int c = 1; c < cf_channel_count (format); c++)
      chroma += cf_noise_of_channel (job, c) * group[c].fineness / 2;
    /* Right both for noise that R, G and B share, and for noise that each has by itself. */
    if (format->model == CF_MODEL_RGB)
      luma += chroma * (10.0f / 7);
    job->report->noise = sqrtf (luma) / CF_CHANNEL_LEVEL;
    job->report->chroma_noise = sqrtf (chroma) / CF_CHANNEL_LEVEL;
  }
}
