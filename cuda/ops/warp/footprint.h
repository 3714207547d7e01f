/* One texel of the output, from the part of the picture that it covers. */
#pragma once

#include "image/resample/sample.h"
#include "ops/warp/warp.h"

/* Up to this many source texels for one of the output, the filter is not widened. Most lenses
 * shrink that much somewhere, and it is too little to alias. */
#define CF_WARP_PLAIN_PACE 1.25f

/* Past these, taps are spread over the footprint, so that no texel takes long. */
#define CF_WARP_MOST_TAPS_A_SIDE 512
#define CF_WARP_MOST_TAPS 16384

/* One coordinate of the picture in pixels, and its change to the next texel across and down. */
typedef struct {
  float at, across, down;
} CfSlope;

typedef struct {
  CfSlope x, y; /* not a number where the lens does not see */
} CfSpot;

/* A texel's centre, and a quarter of a texel to its left, right, top and bottom. */
#define CF_CROSS_POINTS 5

CF_INLINE CfWarpPoint
cf_cross_point (const CfTexelGroup *group, int x, int y, int index)
{
  float offset = index & 1 ? -0.25f : 0.25f;
  CfWarpPoint point = { cf_sites_position (group->dst.x, x), cf_sites_position (group->dst.y, y) };

  point.x += index == 1 || index == 2 ? offset * group->dst.x.spacing : 0;
  point.y += index > 2 ? offset * group->dst.y.spacing : 0;
  return point;
}

/* The two steps of a cross's arm. They differ in sign over a pole, and one may be unseen. */
CF_INLINE float
cf_cross_slope (float before, float after)
{
  if (isnan (before))
    return isnan (after) ? 0 : 4 * after;
  return isnan (after) ? 4 * before : copysignf (2 * (fabsf (before) + fabsf (after)), after);
}

CF_INLINE CfSpot
cf_spot_from_cross (const CfWarpMap *map, const CfWarpPoint p[CF_CROSS_POINTS])
{
  CfSpot spot = {
    { p[0].x,
        cf_cross_slope (
            cf_warp_shortest (map, p[0].x - p[1].x), cf_warp_shortest (map, p[2].x - p[0].x)),
        cf_cross_slope (
            cf_warp_shortest (map, p[0].x - p[3].x), cf_warp_shortest (map, p[4].x - p[0].x)) },
    { p[0].y, cf_cross_slope (p[0].y - p[1].y, p[2].y - p[0].y),
        cf_cross_slope (p[0].y - p[3].y, p[4].y - p[0].y) },
  };

  return spot;
}

/* How much of an output pixel lies between two opposite edges of the picture. The pixel is @x and
 * @y pixels from the site of its texel. */
CF_INLINE float
cf_slope_cover (CfSlope slope, const CfTexelGroup *group, float x, float y, int length)
{
  float across = group->x_shift ? slope.across / 2 : slope.across;
  float down = group->y_shift ? slope.down / 2 : slope.down;
  float at = slope.at + across * x + down * y;
  float narrowing = cf_reciprocal (cf_max (cf_length (across, down), 1e-6f));

  return cf_clamp (cf_min (at, (float) length - at) * narrowing + 0.5f, 0,
      cf_min ((float) length * narrowing, 1));
}

CF_INLINE bool
cf_slope_is_well_inside (CfSlope slope, int length)
{
  return cf_min (slope.at, (float) length - slope.at) > fabsf (slope.across) + fabsf (slope.down);
}

/* The mean over the pixels that share the texel. */
CF_INLINE float
cf_spot_cover (const CfWarpJob *job, const CfTexelGroup *group, CfSpot spot, int x, int y)
{
  const CfWarpMap *map = &job->map;
  bool fills_across = map->wraps || cf_slope_is_well_inside (spot.x, map->width);
  bool fills_down = map->has_poles || cf_slope_is_well_inside (spot.y, map->height);
  int count = 1 << (group->x_shift + group->y_shift);
  float sum = 0;

  if (fills_across && fills_down)
    return 1;
  for (int i = 0; i < count; i++) {
    int column = MIN ((x << group->x_shift) + (i & group->x_shift), job->width - 1);
    int row = MIN ((y << group->y_shift) + (i >> group->x_shift), job->height - 1);
    float right = (float) column + 0.5f - cf_sites_position (group->dst.x, x);
    float below = (float) row + 0.5f - cf_sites_position (group->dst.y, y);

    sum += (fills_across ? 1 : cf_slope_cover (spot.x, group, right, below, map->width)) *
        (fills_down ? 1 : cf_slope_cover (spot.y, group, right, below, map->height));
  }
  return cf_divide (sum, (float) count);
}

/* The filter's width sets in gradually, so that no line shows where. */
CF_INLINE float
cf_slope_pace (CfSlope slope, CfSites sites)
{
  float pace = cf_divide (cf_length (slope.across, slope.down), sites.spacing);

  return cf_min (pace, 1 + 2 * (pace - CF_WARP_PLAIN_PACE));
}

/* A full sphere has no edge: past a pole lies the opposite longitude. */
CF_INLINE CfTexel
cf_warp_read (const CfWarpMap *map, const CfTexelGroup *group, CfTexelKind kind, int x, int y)
{
  int width = group->src.width, height = group->src.height;

  if (map->wraps && map->has_poles && (y < 0 || y >= height)) {
    y = y < 0 ? -1 - y : 2 * height - 1 - y;
    x += width / 2;
  }
  if (map->wraps && (x < 0 || x >= width))
    x = (x % width + width) % width;
  return cf_texel_read (group, kind, CLAMP (x, 0, width - 1), CLAMP (y, 0, height - 1));
}

/* For a footprint that crosses a seam or has too many taps. Spread taps are jittered, which leaves
 * faint noise where a regular choice would alias. */
CF_INLINE CfTexel
cf_warp_gather (
    const CfWarpJob *job, const CfTexelGroup *group, CfTexelKind kind, CfTaps across, CfTaps down)
{
  int width = across.last - across.first + 1, height = down.last - down.first + 1;
  int columns = MIN (width, CF_WARP_MOST_TAPS_A_SIDE), rows = MIN (height, CF_WARP_MOST_TAPS_A_SIDE);
  CfTexelSum sum = { { 0 }, 0, 0 };

  while (columns * rows > CF_WARP_MOST_TAPS) {
    if (columns > rows)
      columns = columns * 3 / 4;
    else
      rows = rows * 3 / 4;
  }
  for (int j = 0; j < rows; j++) {
    for (int i = 0; i < columns; i++) {
      uint32_t hash = (uint32_t) (j * columns + i + 1) * 2654435761u;

      hash = (hash ^ hash >> 15) * 2246822519u;

      int x = across.first + (columns == width ? i : (i * width + (int) (hash >> 20) * width / 4096) / columns);
      int y = down.first + (rows == height ? j : (j * height + (int) (hash >> 8 & 4095) * height / 4096) / rows);

      cf_sum_add (&sum, group, kind, cf_warp_read (&job->map, group, kind, x, y),
          cf_taps_weight (&across, job->interpolation, x) *
              cf_taps_weight (&down, job->interpolation, y));
    }
  }
  return cf_sum_mean (&sum, group, kind);
}

CF_INLINE CfTexel
cf_spot_sample (const CfWarpJob *job, const CfTexelGroup *group, CfTexelKind kind, CfSpot spot)
{
  const CfTexels *src = &group->src;
  CfInterpolation filter = job->interpolation;
  float x = cf_sites_index (src->x, spot.x.at), y = cf_sites_index (src->y, spot.y.at);
  float x_pace = cf_slope_pace (spot.x, src->x), y_pace = cf_slope_pace (spot.y, src->y);

  if (filter != CF_INTERPOLATION_NEAREST && (job->map.wraps || cf_max (x_pace, y_pace) > 16)) {
    CfTaps across = cf_taps (filter, x, x_pace, src->width);
    CfTaps down = cf_taps (filter, y, y_pace, src->height);
    int columns = across.last - across.first + 1, rows = down.last - down.first + 1;
    bool is_inside =
        across.first >= 0 && across.last < src->width && down.first >= 0 && down.last < src->height;

    if ((job->map.wraps && !is_inside) || MAX (columns, rows) > CF_WARP_MOST_TAPS_A_SIDE ||
        columns * rows > CF_WARP_MOST_TAPS)
      return cf_warp_gather (job, group, kind, across, down);
  }
  return cf_sample (group, kind, filter, x, y, x_pace, y_pace);
}

/* Writes the texel at @x and @y. */
CF_INLINE void
cf_warp_texel (
    const CfWarpJob *job, const CfTexelGroup *group, CfSpot spot, int x, int y, CfTexelKind kind)
{
  CfTexel texel = group->background;

  spot.x.at = cf_warp_wrap (&job->map, spot.x.at);

  float cover = isnan (spot.x.at) ? 0 : cf_spot_cover (job, group, spot, x, y);

  if (job->interpolation == CF_INTERPOLATION_NEAREST)
    cover = cover >= 0.5f ? 1 : 0;
  /* Rounding must neither dim the edge of a picture that just fills the frame, nor show its ghost. */
  cover = cover > 0.998f ? 1 : cover;
  if (cover > 0.002f)
    texel = cf_texel_over_background (group, kind, cf_spot_sample (job, group, kind, spot), cover);
  cf_texel_write (group, kind, x, y, texel);
}
