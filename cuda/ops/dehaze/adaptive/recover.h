/* The recovery of a pixel from the bilateral grid, as training/recovery.py has it. Pixels that
 * share their chroma share their place in the grid, but each has its own bin. */
#pragma once

#include "image/denoise/correction.h"
#include "ops/dehaze/adaptive/borders.h"

/* These take the place of a group. Column -1 is the last, and the one after the last is 0. */
CF_INLINE float
cf_grid_column (const CfTone *tone, int x)
{
  return cf_clamp ((float) x * tone->x_scale + tone->x_offset, -tone->x_margin,
      CF_GRID_SIZE - 1 + tone->x_margin);
}

CF_INLINE CfNeighbours
cf_grid_rows (const CfTone *tone, int y)
{
  return cf_neighbours ((float) y * tone->y_scale + tone->y_offset, CF_GRID_SIZE);
}

CF_INLINE float
cf_grid_at (const CfScratch *scratch, int field, int column, int row)
{
  return scratch->grid[field][row * CF_GRID_SIZE + (column & (CF_GRID_SIZE - 1))];
}

/* Whether a group, whose first pixel is at @x and @y, holds any scenery. */
CF_INLINE bool
cf_group_is_scenery (
    const CfAdaptive *adaptive, const CfBorders *borders, const CfGroup *group, int x, int y)
{
  const CfFormat *format = &adaptive->job.src.format;
  const CfRect *picture = &borders->picture;
  CfRgb color =
      cf_samples_to_rgb (adaptive, borders->white, group->first[0], group->second, group->third);

  return (x + format->x_shift >= picture->x) & (x < picture->x + picture->width) &
      (y + format->y_shift >= picture->y) & (y < picture->y + picture->height) &
      !(borders->has_surround & cf_is_surround (borders, x, y, color));
}

/* Takes out as much noise as @gain would show. */
CF_INLINE void
cf_group_denoise (
    CfGroup *group, int pixels, const CfGroup *correction, const CfFormat *format, float gain)
{
  float amount = cf_denoise_amount (gain);

  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++)
    group->first[j] += amount * cf_denoise_correction (correction->first[j], format);
  group->second += amount * cf_denoise_correction (correction->second, format);
  group->third += amount * cf_denoise_correction (correction->third, format);
}

/* The bins lie evenly from a fifth of the airlight to all of it. */
CF_INLINE float
cf_node_slice (const CfNode *node, int field, float luma)
{
  const float per_bin = (CF_BINS - 1) / 0.8f;
  float scale = per_bin * cf_reciprocal (node->field[CF_NODE_AIR]), value = node->field[field];

  CF_UNROLL (4)
  for (int bin = 1; bin < CF_BINS; bin++)
    value += node->field[field + bin] *
        cf_clamp (luma * scale - (0.2f * per_bin + (float) (bin - 1)), 0, 1);
  return value;
}

typedef struct {
  float extra;       /* 1 / t - 1 */
  float clear, lift; /* without the haze; the factor that relights that */
} CfLuma;

/* A pixel holds no more haze than its least channel, which lies @least above its luma. So shadows
 * and captions stay. What is brighter than the airlight goes at most halfway to white. */
CF_INLINE CfLuma
cf_recover_luma (const CfNode *node, float luma, float least)
{
  float extra = cf_reciprocal (cf_node_slice (node, CF_NODE_T, luma)) - 1;
  float clear = luma +
      cf_clamp (extra * (luma - node->field[CF_NODE_AIR]),
          -cf_clamp (0.9f * luma + 0.9f * least, 0, 1), cf_clamp (0.5f - 0.5f * luma, 0, 1));
  float per_exposure = cf_reciprocal (node->field[CF_NODE_EXPOSURE]);
  CfLuma result = { extra, clear,
    cf_reciprocal (per_exposure + (1 - per_exposure) * cf_clamp (clear, 0, 1)) };

  return result;
}

/* Two opposite corners stand for a group. */
CF_INLINE float
cf_group_middle (const float *values, int pixels)
{
  return pixels > 1 ? 0.5f * (values[0] + values[pixels - 1]) : values[0];
}

/* A group as luma from 0 to 1, still in the frame's transfer function, and chroma. */
CF_INLINE void
cf_group_split (const CfGroup *group, int pixels, CfModel model, const CfSamples *samples,
    const CfTone *tone, float *luma, float *chroma)
{
  float gray = cf_luma (group->first[0], group->second, group->third);

  chroma[0] = model == CF_MODEL_GRAY ? 0
      : model == CF_MODEL_RGB        ? group->third - gray
                                     : group->second - samples->neutral;
  chroma[1] = model == CF_MODEL_GRAY ? 0
      : model == CF_MODEL_RGB        ? group->first[0] - gray
                                     : group->third - samples->neutral;

  float offset = -samples->range.low[0];

  if (model != CF_MODEL_GRAY)
    offset += samples->to_luma[0] * chroma[0] + samples->to_luma[1] * chroma[1];
  offset *= tone->per_unit;
  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++)
    luma[j] = (model == CF_MODEL_RGB ? gray : group->first[j]) * tone->per_unit + offset;
}

CF_INLINE void
cf_group_join (CfGroup *group, int pixels, CfModel model, const CfSamples *samples,
    const CfTone *tone, const float *luma, const float *chroma)
{
  const CfRange *range = &samples->range;
  float offset = range->low[0];

  if (model != CF_MODEL_GRAY)
    offset -= samples->to_luma[0] * chroma[0] + samples->to_luma[1] * chroma[1];
  if (model == CF_MODEL_RGB) {
    float gray = luma[0] * tone->unit + offset;
    float green = gray - cf_luma (chroma[1], 0, chroma[0]) * (1 / cf_luma (0, 1, 0));

    group->first[0] = cf_range_clip (range, 0, gray + chroma[1], group->first[0]);
    group->second = cf_range_clip (range, 1, green, group->second);
    group->third = cf_range_clip (range, 2, gray + chroma[0], group->third);
    return;
  }
  if (model == CF_MODEL_YUV) {
    group->second = cf_range_clip (range, 1, samples->neutral + chroma[0], group->second);
    group->third = cf_range_clip (range, 2, samples->neutral + chroma[1], group->third);
  }
  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++)
    group->first[j] = cf_range_clip (range, 0, luma[j] * tone->unit + offset, group->first[j]);
}

/* In place, on SDR's @luma and @chroma. */
CF_INLINE void
cf_recover_sdr (const CfNode *node, const CfTone *tone, int pixels, float *luma, float *chroma)
{
  float gray = cf_group_middle (luma, pixels), own[3];
  float extras[CF_GROUP_PIXELS], clears[CF_GROUP_PIXELS], lifts[CF_GROUP_PIXELS];
  float apart[CF_GROUP_PIXELS], moved[CF_GROUP_PIXELS];

  CF_UNROLL (3)
  for (int c = 0; c < 3; c++)
    own[c] = tone->own[c][0] * chroma[0] + tone->own[c][1] * chroma[1] + tone->own[c][2] * gray;
  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++) {
    CfLuma result = cf_recover_luma (node, luma[j], cf_least_of (own[0], own[1], own[2]));

    extras[j] = result.extra;
    clears[j] = result.clear;
    lifts[j] = result.lift;
    apart[j] = fabsf (luma[j] - node->field[CF_NODE_AIR]);
    moved[j] = fabsf (result.clear - luma[j]);
    luma[j] = result.clear * result.lift;
  }

  /* Colour gets the gain that luma was allowed. */
  float extra = (cf_group_middle (moved, pixels) + 1e-5f * extras[0]) *
      cf_reciprocal (cf_group_middle (apart, pixels) + 1e-5f);
  float gain = 1 + extra * cf_node_slice (node, CF_NODE_SATURATION, gray);
  float clear = cf_group_middle (clears, pixels), lift = cf_group_middle (lifts, pixels);
  float tinted = clear - gray * gain, cast = clear * cf_clamp (4 * extra, 0, 1);

  CF_UNROLL (2)
  for (int i = 0; i < 2; i++)
    chroma[i] = lift * (chroma[i] * gain + tone->tint[i] * tinted + tone->cast[i] * cast);
}

/* Only the change goes back to HDR. Highlights hardly change in SDR, so they keep their light. */
CF_INLINE void
cf_recover_hdr (const CfNode *node, const CfTone *tone, const CfHdrCurves *curves, int pixels,
    float *signal, float *chroma)
{
  float slope = cf_hdr_slope (curves, cf_group_middle (signal, pixels));
  float level[CF_GROUP_PIXELS], before[CF_GROUP_PIXELS], luma[CF_GROUP_PIXELS];

  chroma[0] *= slope;
  chroma[1] *= slope;
  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++) {
    level[j] = cf_hdr_to_sdr (curves, signal[j]);
    luma[j] = before[j] = cf_hdr_roll_off (curves, level[j]);
  }
  cf_recover_sdr (node, tone, pixels, luma, chroma);
  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++)
    signal[j] += cf_hdr_from_sdr (curves, level[j] + (luma[j] - before[j])) -
        cf_hdr_from_sdr (curves, level[j]);
  /* Towards black the slope vanishes, and chroma would grow without bounds. */
  slope = cf_reciprocal (
      cf_max (cf_hdr_slope (curves, cf_group_middle (signal, pixels)), 0.25f * slope));
  chroma[0] *= slope;
  chroma[1] *= slope;
}

/* @curves is NULL for SDR. */
CF_INLINE void
cf_adaptive_recover (CfGroup *group, int pixels, CfModel model, const CfSamples *samples,
    const CfHdrCurves *curves, const CfTone *tone, const CfNode *node)
{
  float luma[CF_GROUP_PIXELS], chroma[2];

  cf_group_split (group, pixels, model, samples, tone, luma, chroma);
  if (curves)
    cf_recover_hdr (node, tone, curves, pixels, luma, chroma);
  else
    cf_recover_sdr (node, tone, pixels, luma, chroma);
  cf_group_join (group, pixels, model, samples, tone, luma, chroma);
}

/* Shows t as gray. */
CF_INLINE void
cf_adaptive_paint (CfGroup *group, int pixels, CfModel model, const CfAdaptive *adaptive,
    const CfTone *tone, const CfNode *node, bool is_scenery)
{
  float t[CF_GROUP_PIXELS], chroma[2];

  cf_group_split (group, pixels, model, &adaptive->samples, tone, t, chroma);
  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++) {
    float luma = adaptive->to_sdr.needed
        ? cf_hdr_roll_off (&adaptive->curves, cf_hdr_to_sdr (&adaptive->curves, t[j]))
        : t[j];

    t[j] = is_scenery ? cf_node_slice (node, CF_NODE_T, luma) : 1;
  }
  cf_group_paint (group, pixels, &adaptive->recovery, t);
}
