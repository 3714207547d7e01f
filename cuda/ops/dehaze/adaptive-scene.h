/* The adaptive method's figures for the scene as a whole, and how they follow it through time. */
#pragma once

#include "ops/dehaze/adaptive-pixels.h"

/* The places in CfDehazeState.figures. */
enum {
  CF_FIGURE_LEVEL,    /* the luma of the estimated airlight */
  CF_FIGURE_FLOOR,    /* the dark channel of the scene's shadows, as a share of that */
  CF_FIGURE_GATE,     /* from 0 in a clear scene to 1 in a hazy one */
  CF_FIGURE_LOSS,     /* how much darker the picture comes out */
  CF_FIGURE_EXPOSURE, /* at strength 1 */
  CF_FIGURE_WAITED,   /* seconds since the airlight leapt */
};

/* The means over a band of ranks are summed with eight more bits than the tally has. */
#define CF_BAND_SCALE 256.0f

/* Below this, 1 over a level would amplify nothing but noise. */
#define CF_LEAST_LEVEL 0.002f

typedef struct {
  uint32_t light[CF_BIN_LUMA + 1]; /* the airlight's channels and luma */
  uint32_t floor, daylight;
} CfBands;

typedef struct {
  CfDehazeState state;
  CfTone tone;
  float weight; /* of this frame in the smoothed figures */
  bool waits;   /* for something bright to pass */
} CfScene;

/* Kernels add to a sum from many threads at once; the CPU from one. */
CF_INLINE void
cf_tally_add (uint32_t *sum, uint32_t value)
{
#ifdef __CUDA_ARCH__
  atomicAdd (sum, value);
#else
  *sum += value;
#endif
}

CF_INLINE uint32_t
cf_to_fixed (float value)
{
  return (uint32_t) (cf_clamp (value, 0, 1) * CF_FIXED_ONE + 0.5f);
}

CF_INLINE float
cf_fixed_mean (uint32_t sum, uint32_t count)
{
  return count ? cf_divide ((float) sum, (float) count * CF_FIXED_ONE) : 0;
}

/* How much of the band of ranks from @from to @to is filled by @count cells that follow @before
 * others, out of @total. Tied cells share a bin, and so count alike. */
CF_INLINE float
cf_band_share (uint32_t before, uint32_t count, uint32_t total, float from, float to)
{
  float begin = from * (float) total, end = to * (float) total;

  return cf_divide (
      cf_max (cf_min ((float) (before + count), end) - cf_max ((float) before, begin), 0),
      end - begin);
}

CF_INLINE void
cf_band_add (uint32_t *band, float share, uint32_t sum, uint32_t count)
{
  if (share > 0)
    cf_tally_add (
        band, (uint32_t) (share * CF_BAND_SCALE * cf_divide ((float) sum, (float) count) + 0.5f));
}

/* @before counts the cells in lower bins. */
CF_INLINE void
cf_bands_add_bin (CfBands *bands, const CfRegionSums *tally, int bin, uint32_t before)
{
  uint32_t count = tally->bin_cells[bin];

  if (count == 0)
    return;

  float light = cf_band_share (before, count, tally->cells, CF_AIRLIGHT_RANKS);
  float floor = cf_band_share (before, count, tally->cells, CF_FLOOR_RANKS);
  float daylight = cf_band_share (before, count, tally->cells, CF_DAYLIGHT_RANKS);

  for (int i = 0; i <= CF_BIN_LUMA; i++)
    cf_band_add (&bands->light[i], light, tally->bin_sums[i][bin], count);
  cf_band_add (&bands->floor, floor, tally->bin_sums[CF_BIN_DARK][bin], count);
  cf_band_add (&bands->daylight, daylight, tally->bin_sums[CF_BIN_LUMA][bin], count);
}

CF_INLINE float
cf_band_mean (uint32_t band)
{
  return cf_min ((float) band * (1 / (CF_BAND_SCALE * CF_FIXED_ONE)), 1);
}

CF_INLINE float
cf_zone_luma (const CfRegionSums *tally, int zone)
{
  return cf_fixed_mean (tally->zone_luma[zone], tally->zone_cells[zone]);
}

/* Decides how much this frame counts. Something white that passes by makes the airlight leap while
 * most of the picture stays as it was; the figures then stand still for a while. */
CF_INLINE void
cf_scene_weigh (CfScene *scene, const CfDehazeJob *job, const float *zones, float level)
{
  CfDehazeState *state = &scene->state;
  float *waited = &state->figures[CF_FIGURE_WAITED];

  scene->weight = cf_dehaze_frame_weight (job, zones);

  bool leaps = scene->weight < 1 && level > state->figures[CF_FIGURE_LEVEL] + CF_LEAP;

  *waited = leaps ? *waited + job->elapsed : 0;
  scene->waits = leaps && *waited < CF_PATIENCE * job->settings.smoothing &&
      !cf_dehaze_is_cut (state->quiet_zones, zones);
  if (scene->waits)
    scene->weight = 0;
  for (int i = 0; i < CF_DEHAZE_ZONES; i++) {
    state->zones[i] = zones[i];
    if (!leaps)
      state->quiet_zones[i] = zones[i];
  }
}

CF_INLINE void
cf_scene_follow (const CfScene *scene, float *figure, float now)
{
  *figure = cf_dehaze_smooth (*figure, now, scene->weight);
}

/* Takes the airlight from the property or from the estimate. */
CF_INLINE void
cf_scene_set_airlight (CfScene *scene, const CfAdaptive *adaptive)
{
  const CfDehazeSettings *settings = &adaptive->job.settings;
  const CfFormat *format = &adaptive->job.src.format;
  float *rgb = scene->state.current.airlight;
  CfTone *tone = &scene->tone;

  for (int c = 0; c < 3; c++)
    rgb[c] = settings->airlight ? cf_dehaze_given_airlight (settings, c) : scene->state.light[c];

  float gray = format->kr * rgb[0] + (1 - format->kr - format->kb) * rgb[1] + format->kb * rgb[2];

  tone->level = settings->airlight ? gray : scene->state.figures[CF_FIGURE_LEVEL];
  tone->per_level = cf_reciprocal (cf_max (tone->level, CF_LEAST_LEVEL));
  tone->per_headroom = cf_reciprocal (cf_max (1 - tone->level, CF_LEAST_LEVEL));
  tone->guard_slope = -CF_DEEPEST_CUT * tone->per_level;
  tone->guard_offset = 1 - tone->guard_slope * CF_SHADOW;
  tone->per_least = cf_reciprocal (cf_max (cf_least_of (rgb[0], rgb[1], rgb[2]), CF_LEAST_LEVEL));
  for (int c = 0; c < 3; c++) {
    const float *row = adaptive->recovery.from_rgb.m[c];

    tone->tint[c] = (settings->airlight ? 1 : CF_TINT_SHARE) *
        (row[0] * (rgb[0] - gray) + row[1] * (rgb[1] - gray) + row[2] * (rgb[2] - gray));
  }
}

/* Moves scene->state, which is the last frame's, on to this frame. */
CF_INLINE void
cf_scene_judge (CfScene *scene, const CfAdaptive *adaptive, const CfRegionSums *tally,
    const CfBands *bands, const float *zones)
{
  float *figures = scene->state.figures;
  float level = cf_band_mean (bands->light[CF_BIN_LUMA]);
  float per_level = cf_reciprocal (cf_max (level, CF_LEAST_LEVEL));
  float floor = cf_band_mean (bands->floor) * per_level;
  float roughness =
      cf_min (cf_fixed_mean (tally->roughness, tally->cells) * per_level, CF_GATE_ROUGHEST);
  float hazy = CF_GATE_BASE + CF_GATE_PER_FLOOR * floor - CF_GATE_PER_ROUGHNESS * roughness;
  float day = cf_ramp (cf_band_mean (bands->daylight), CF_DAYLIGHT_LEVELS);

  cf_scene_weigh (scene, &adaptive->job, zones, level);
  for (int c = 0; c < 3; c++)
    cf_scene_follow (scene, &scene->state.light[c], cf_band_mean (bands->light[CF_BIN_RED + c]));
  cf_scene_follow (scene, &figures[CF_FIGURE_LEVEL], level);
  cf_scene_follow (scene, &figures[CF_FIGURE_FLOOR], floor);
  cf_scene_follow (scene, &figures[CF_FIGURE_GATE], cf_clamp (hazy, 0, 1) * day);
  cf_scene_set_airlight (scene, adaptive);
}

/* For a positive base. One thread of a kernel runs this, and powf() is much longer. */
CF_INLINE float
cf_power (float base, float exponent)
{
  return exp2f (exponent * log2f (base));
}

CF_INLINE float
cf_odds (float level)
{
  level = cf_clamp (level, CF_LEAST_LEVEL, 1 - CF_LEAST_LEVEL);
  return cf_divide (level, 1 - level);
}

/* Sets the exposure. What is smoothed is the light that the picture loses, and the exposure makes
 * up the rest in each frame. So the output's mean level moves no more than the input's. */
CF_INLINE void
cf_scene_expose (CfScene *scene, const CfRegionSums *tally, const CfOutcome *outcome)
{
  float *loss = &scene->state.figures[CF_FIGURE_LOSS];
  float *exposure = &scene->state.figures[CF_FIGURE_EXPOSURE];
  float before = cf_fixed_mean (tally->luma, tally->cells);
  float after = cf_fixed_mean (outcome->luma, tally->cells);
  /* The curve leaves black and white alone, so it moves a picture less than it would a flat gray.
   */
  float response =
      cf_divide (cf_max (cf_fixed_mean (outcome->midtones, tally->cells), CF_LEAST_LEVEL),
          cf_max (after * (1 - after), CF_LEAST_LEVEL));

  if (scene->waits) {
    *loss = before - after * cf_exposure_lift (cf_power (*exposure, response), after);
    return;
  }
  cf_scene_follow (scene, loss, before - cf_max (after, cf_min (before, CF_MID_GRAY)));
  *exposure = cf_clamp (
      cf_power (cf_divide (cf_odds (before - *loss), cf_odds (after)), cf_reciprocal (response)),
      CF_EXPOSURE_LIMITS);
}

/* Leaves the results for the recovery, the next frame and the message. */
CF_INLINE void
cf_scene_finish (CfScene *scene, const CfAdaptive *adaptive, const CfRegionSums *tally)
{
  const CfDehazeJob *job = &adaptive->job;
  CfGrid *grid = adaptive->grid;

  cf_scene_expose (scene, tally, &grid->outcome);
  cf_scene_follow (
      scene, &scene->state.current.haze, cf_fixed_mean (grid->outcome.haze, tally->cells));
  scene->tone.exposure =
      cf_power (scene->state.figures[CF_FIGURE_EXPOSURE], job->settings.strength);
  grid->tone = scene->tone;
  *job->state = scene->state;
  if (job->report)
    *job->report = scene->state.current;
}
