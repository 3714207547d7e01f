/* The adaptive method's recovery of a pixel. */
#pragma once

#include "ops/dehaze/adaptive.h"

CF_INLINE CfMaps
cf_maps_mix (CfMaps from, CfMaps to, float weight)
{
  CfMaps maps = { cf_mix (from.slope, to.slope, weight), cf_mix (from.offset, to.offset, weight),
    cf_mix (from.sky, to.sky, weight), cf_mix (from.sky_base, to.sky_base, weight) };

  return maps;
}

CF_INLINE CfMaps
cf_maps_between_rows (const CfGrid *grid, int column, CfBetween rows)
{
  return cf_maps_mix (grid->maps[rows.before][column], grid->maps[rows.after][column], rows.weight);
}

/* Raises @t where the formula would clip: towards 1 at black, and from the airlight up to white. */
CF_INLINE float
cf_adaptive_guard (const CfTone *tone, float luma, float t)
{
  t = cf_clamp (cf_max (t, tone->guard_slope * luma + tone->guard_offset), 0, 1);
  return cf_mix (t, 1, cf_clamp ((luma - tone->level) * tone->per_headroom, 0, 1));
}

/* The factor on @luma of a curve that has the slope @exposure at black, and keeps white. */
CF_INLINE float
cf_exposure_lift (float exposure, float luma)
{
  return exposure * cf_reciprocal (1 + (exposure - 1) * cf_clamp (luma, 0, 1));
}

CF_INLINE float
cf_group_luma (const CfGroup *group, int pixel, CfModel model, const CfAdaptive *adaptive)
{
  const float *row = adaptive->to_luma;

  if (model == CF_MODEL_RGB)
    return row[0] * group->first[pixel] +
        (row[1] * group->second + (row[2] * group->third + row[3]));
  return row[0] * group->first[pixel] + row[3];
}

CF_INLINE float
cf_adaptive_transmission (const CfAdaptive *adaptive, CfMaps maps, float luma)
{
  return cf_max (cf_clamp (maps.slope * luma + maps.offset, 0, 1), adaptive->recovery.least);
}

CF_INLINE void
cf_adaptive_paint (
    CfGroup *group, int pixels, CfModel model, const CfAdaptive *adaptive, CfMaps maps)
{
  float t[CF_GROUP_PIXELS];

  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++)
    t[j] = cf_adaptive_transmission (adaptive, maps, cf_group_luma (group, j, model, adaptive));
  cf_group_paint (group, pixels, &adaptive->recovery, t);
}

/* How much a pixel looks like sky, and so keeps the colour that it has. */
CF_INLINE float
cf_adaptive_colour_kept (CfModel model, const CfAdaptive *adaptive, const CfTone *tone, float first,
    float second, float third)
{
  const CfMatrix *to_rgb = &adaptive->to_rgb;
  float least = model == CF_MODEL_RGB
      ? cf_least_of (first, second, third) * to_rgb->m[0][0] + to_rgb->m[0][3]
      : cf_least_of (cf_matrix_row (to_rgb, 0, first, second, third),
            cf_matrix_row (to_rgb, 1, first, second, third),
            cf_matrix_row (to_rgb, 2, first, second, third));

  return cf_ramp (least * tone->per_least, CF_SKY_COLOUR_LEVELS);
}

CF_INLINE void
cf_adaptive_recover (CfGroup *group, int pixels, CfModel model, const CfAdaptive *adaptive,
    const CfTone *tone, CfMaps maps)
{
  const CfRange *range = &adaptive->recovery.range;
  const float share = 1.0f / (float) pixels;
  float mean_first = 0, mean_lift = 0, mean_gain = 0;
  float gray_in = adaptive->neutral, gray_out = adaptive->neutral;

  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++) {
    float luma = cf_group_luma (group, j, model, adaptive);
    float t = cf_adaptive_guard (tone, luma, cf_adaptive_transmission (adaptive, maps, luma));
    float gain = cf_reciprocal (t);
    /* The formula adds (1 / t - 1) * (I - A). In sky the base stands for I, to spare the noise. */
    float smooth = luma + (maps.sky_base - maps.sky * luma);
    float clear = luma + (gain - 1) * (smooth - tone->level);
    float lift = cf_exposure_lift (tone->exposure, clear);
    float sample = clear * lift * adaptive->luma_unit + range->low[0];

    mean_first += group->first[j] * share;
    mean_lift += lift * share;
    mean_gain += lift * gain * share;
    if (model == CF_MODEL_RGB) {
      gray_in = luma * adaptive->luma_unit + range->low[0];
      gray_out = sample;
    } else {
      group->first[j] = cf_range_clip (range, 0, sample, group->first[j]);
    }
  }
  if (model == CF_MODEL_GRAY)
    return;

  /* Colour is the difference from gray, and goes through the same formula. */
  float kept =
      cf_adaptive_colour_kept (model, adaptive, tone, mean_first, group->second, group->third);
  float colour_gain = cf_mix (mean_gain, 1, kept), tint_gain = (mean_lift - mean_gain) * (1 - kept);
  float in[3] = { mean_first, group->second, group->third }, out[3];

  CF_UNROLL_GROUP
  for (int c = 0; c < 3; c++)
    out[c] = cf_range_clip (
        range, c, gray_out + (in[c] - gray_in) * colour_gain + tone->tint[c] * tint_gain, in[c]);
  if (model == CF_MODEL_RGB)
    group->first[0] = out[0];
  group->second = out[1];
  group->third = out[2];
}
