/* CLAHE's tiles and their curves.
 *
 * Counts are clipped in the 256 bins of 8-bit video at any depth, so that a limit gives the same
 * contrast. Finer levels share out their bin's part of the curve by their own counts.
 *
 * Sixteen bits have too many levels for a point each. Every bin then has one point, and the others
 * go to the levels that the picture uses most. Between points, a curve is straight. */
#pragma once

#include "ops/histogram/equalize.h"

G_BEGIN_DECLS

#define CF_CLIP_BINS 256
#define CF_MAX_POINTS (1 << CF_MAX_TILE_DEPTH)
#define CF_PLACE_UNIT 32768
/* A tile with fewer visible pixels says too little of its tones, and its curve grows straighter. */
#define CF_FEWEST_PIXELS 256

/* Points for 16-bit levels */

CF_INLINE int
cf_deep_point (const CfEqualizeJob *job, int level)
{
  uint64_t below = cf_count_below (job->tally->up_to, level);

  return (level >> 8) +
      (int) (below * (CF_MAX_POINTS - CF_CLIP_BINS) / MAX (job->tally->total, 1u));
}

/* A point that no level falls to repeats the one before. */
CF_INLINE void
cf_deep_set_point (const CfEqualizeJob *job, int point)
{
  int level = 0;

  for (int step = 1 << 15; step > 0; step /= 2)
    level += cf_deep_point (job, level + step) <= point ? step : 0;
  job->points->last_level[point] = level;
  job->points->old_place[point] = job->points->places[level];
}

/* After every point is set. */
CF_INLINE void
cf_deep_set_place (const CfEqualizeJob *job, int level)
{
  int point = cf_deep_point (job, level), last = (int) job->points->last_level[point];
  int before = point > 0 ? (int) job->points->last_level[point - 1] : -1;

  job->points->places[level] = point << 16 | (level - before) * CF_PLACE_UNIT / (last - before);
}

CF_INLINE float
cf_place_fraction (uint32_t place)
{
  return (float) (int) (place & 0xffff) * (1.0f / CF_PLACE_UNIT);
}

CF_INLINE int
cf_point_of_level (const CfEqualizeJob *job, int level)
{
  return cf_equalize_needs_points (job) ? (int) (job->points->places[level] >> 16) : level;
}

/* Tiles */

/* The part of a tile that lies in the picture. The last tiles may overhang it. */
CF_INLINE CfRect
cf_tile_inside (const CfEqualizeJob *job, int column, int row)
{
  CfRect tile = { column * job->tile_width, row * job->tile_height, job->tile_width,
    job->tile_height };
  CfRect inside = cf_rect_clip (tile, job->picture.width, job->picture.height);

  inside.x += job->picture.x;
  inside.y += job->picture.y;
  return inside;
}

CF_INLINE int
cf_tile_area (const CfEqualizeJob *job)
{
  return job->tile_width * job->tile_height;
}

CF_INLINE int
cf_mirror (int position, int size)
{
  int period = MAX (2 * size - 2, 1), folded = position % period;

  return folded < size ? folded : period - folded;
}

/* The point of overhanging pixel @i of a tile, which mirrors the picture; -1 if it is skipped. */
CF_INLINE int
cf_tile_overhang_point (const CfEqualizeJob *job, int column, int row, CfRect inside, int i)
{
  int beside = (job->tile_width - inside.width) * job->tile_height;
  int x = i < beside ? inside.width + i / job->tile_height : (i - beside) % inside.width;
  int y = i < beside ? i % job->tile_height : inside.height + (i - beside) / inside.width;

  x = job->picture.x + cf_mirror (column * job->tile_width + x, job->picture.width);
  y = job->picture.y + cf_mirror (row * job->tile_height + y, job->picture.height);
  if (cf_channels_skip (&job->luma, &job->frame, x, y))
    return -1;
  return cf_point_of_level (job, cf_frame_luma (&job->frame, x, y));
}

/* Curves. @up_to has a tile's pixels at or below each point. */

CF_INLINE int
cf_bin_of_level (const CfEqualizeJob *job, int level)
{
  return level >> (job->luma.depth - 8);
}

CF_INLINE int
cf_bin_last_level (const CfEqualizeJob *job, int bin)
{
  return (bin + 1) * (1 << (job->luma.depth - 8)) - 1;
}

CF_INLINE int
cf_nominal_bins (const CfEqualizeJob *job)
{
  return cf_bin_of_level (job, job->luma.high[0]) - cf_bin_of_level (job, job->luma.low[0]) + 1;
}

CF_INLINE uint32_t
cf_tile_visible (const CfEqualizeJob *job, const uint32_t *up_to)
{
  return up_to[(1 << job->curve_depth) - 1];
}

/* How many pixels the curve is made for. */
CF_INLINE int
cf_tile_weight (const CfEqualizeJob *job, const uint32_t *up_to)
{
  return MAX ((int) cf_tile_visible (job, up_to), MIN (cf_tile_area (job), CF_FEWEST_PIXELS));
}

/* Like cf_equalize_up_to(), for the last level of a point. */
CF_INLINE uint32_t
cf_tile_up_to (const CfEqualizeJob *job, const uint32_t *up_to, int level)
{
  if (level < job->luma.low[0])
    return 0;
  return level < job->luma.high[0] ? up_to[cf_point_of_level (job, level)]
                                   : cf_tile_visible (job, up_to);
}

CF_INLINE uint32_t
cf_tile_clipped_count (const CfEqualizeJob *job, const uint32_t *up_to, int bin)
{
  uint32_t count = cf_tile_up_to (job, up_to, cf_bin_last_level (job, bin)) -
      cf_tile_up_to (job, up_to, cf_bin_last_level (job, bin - 1));
  double limit = job->clip_limit * cf_tile_weight (job, up_to) / cf_nominal_bins (job);

  return job->clip_limit > 0 && count > limit ? MIN (count, MAX ((uint32_t) limit, 1u)) : count;
}

/* What was clipped is dealt out evenly over the bins. This is the part of those up to @bin. */
CF_INLINE int
cf_dealt_up_to (const CfEqualizeJob *job, int excess, int bin)
{
  int bins = cf_nominal_bins (job), odd = excess % bins;
  int passed = CLAMP (bin - cf_bin_of_level (job, job->luma.low[0]) + 1, 0, bins);

  return excess / bins * passed + (odd ? MIN (odd, cf_divide_up (passed, bins / odd)) : 0);
}

/* The curve at @point, from 0 to 1. @kept_up_to has the running sums of the clipped counts. */
CF_INLINE float
cf_tile_share (
    const CfEqualizeJob *job, const uint32_t *up_to, const uint32_t *kept_up_to, int point)
{
  int level = cf_equalize_needs_points (job) ? (int) job->points->last_level[point] : point;
  int bin = cf_bin_of_level (job, level), weight = cf_tile_weight (job, up_to);
  int excess = weight - (int) kept_up_to[CF_CLIP_BINS - 1];
  int before = cf_bin_last_level (job, bin - 1), last = cf_bin_last_level (job, bin);
  float kept = (float) kept_up_to[bin], dealt = (float) cf_dealt_up_to (job, excess, bin);

  if (level < last && level < job->luma.high[0]) {
    uint32_t below = cf_tile_up_to (job, up_to, before);
    uint32_t count = cf_tile_up_to (job, up_to, last) - below;

    kept = cf_mix ((float) cf_count_below (kept_up_to, bin), kept,
        (float) (cf_tile_up_to (job, up_to, level) - below) / (float) MAX (count, 1u));
    dealt = cf_mix ((float) cf_dealt_up_to (job, excess, bin - 1), dealt,
        (float) (level - before) / (float) (last - before));
  }
  return (kept + dealt) / (float) weight;
}

CF_INLINE int
cf_tile_curve_start (const CfEqualizeJob *job, int column, int row)
{
  return (row * job->tiles + column) << job->curve_depth;
}

/* The last frame's curve at @point, which may have moved. Read all before setting any. */
CF_INLINE float
cf_tile_old_value (const CfEqualizeJob *job, int column, int row, int point)
{
  const float *curve = job->curves + cf_tile_curve_start (job, column, row);

  if (!cf_equalize_needs_points (job))
    return curve[point];

  uint32_t place = job->points->old_place[point], above = place >> 16;
  return cf_mix (above > 0 ? curve[above - 1] : (float) job->luma.low[0], curve[above],
      cf_place_fraction (place));
}

CF_INLINE void
cf_tile_set_point (
    const CfEqualizeJob *job, int column, int row, int point, float old_value, float share)
{
  float value = cf_equalize_ease (job, cf_tile_curve_start (job, column, row) + point, old_value,
      cf_mix ((float) job->luma.low[0], (float) job->luma.high[0], share));
  uint16_t scaled = (uint16_t) (value * (float) (1 << (16 - job->luma.depth)) + 0.5f);

  for (int corner = 0; corner < 4; corner++) {
    int x = column - corner % 2, y = row - corner / 2;

    if (x >= 0 && y >= 0)
      ((uint16_t *) job->table)[(cf_tile_curve_start (job, x, y) + point) * 4 + corner] = scaled;
  }
}

/* Pixels */

/* A pixel's place between the centres of two tiles. */
typedef struct {
  int tile;
  float towards_next;
} CfTilePlace;

/* Floats convert slowly on a GPU; adding 2^23 leaves a small integer in the low bits instead. */
CF_INLINE int
cf_floor_small (float value)
{
#ifdef __CUDA_ARCH__
  return __float_as_int (__fadd_rd (value, 0x1p23f)) - 0x4b000000;
#else
  return (int) value;
#endif
}

CF_INLINE float
cf_small_to_float (uint32_t value)
{
#ifdef __CUDA_ARCH__
  return __uint_as_float (value | 0x4b000000) - 0x1p23f;
#else
  return (float) (int) value;
#endif
}

CF_INLINE CfTilePlace
cf_tile_place (float position, float tiles_per_pixel, int tiles)
{
  float place = cf_clamp (position * tiles_per_pixel - 0.5f, 0, (float) (tiles - 1));
  int tile = cf_floor_small (place);
  CfTilePlace result = { tile, place - cf_small_to_float (tile) };

  return result;
}

CF_INLINE float
cf_clahe_blend (const CfEqualizeJob *job, CfTilePlace across, CfTilePlace down, int point)
{
  int index = cf_tile_curve_start (job, across.tile, down.tile) + point;
  CfCorners corners = ((const CfCorners *) job->table)[index];
  float upper = cf_mix (cf_small_to_float (corners.upper & 0xffff),
      cf_small_to_float (corners.upper >> 16), across.towards_next);
  float lower = cf_mix (cf_small_to_float (corners.lower & 0xffff),
      cf_small_to_float (corners.lower >> 16), across.towards_next);

  return cf_mix (upper, lower, down.towards_next);
}

/* @x counts from the picture's edge. @depth is the job's, for callers that have it as a constant.
 */
CF_INLINE int
cf_clahe_luma (const CfEqualizeJob *job, int depth, float x, CfTilePlace down, int luma)
{
  CfTilePlace across = cf_tile_place (x, job->tiles_per_column, job->tiles);
  uint32_t place = depth > CF_MAX_TILE_DEPTH ? job->points->places[luma] : 0;
  int point = depth > CF_MAX_TILE_DEPTH ? (int) (place >> 16) : luma;
  float value = cf_clahe_blend (job, across, down, point);

  if (depth > CF_MAX_TILE_DEPTH) {
    float below = cf_clahe_blend (job, across, down, MAX (point - 1, 0));

    value = cf_mix (point > 0 ? below : (float) job->luma.low[0], value, cf_place_fraction (place));
  }
  return cf_floor_small (value * ((float) (1 << depth) / 65536) + 0.5f);
}

G_END_DECLS
