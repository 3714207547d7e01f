/* One texel of the output, from the part of the picture that it covers. */
#pragma once

#include "image/resample/sample.h"
#include "ops/warp/warp.h"

/* Up to this many source texels for one of the output, the filter is not widened. Most lenses
 * shrink that much somewhere, and it is too little to alias. */
#define CF_WARP_PLAIN_RATIO 1.25f

/* Past these, taps are scattered over the footprint, so that no texel takes long. */
#define CF_WARP_MOST_TAPS 65536
#define CF_WARP_MOST_ROWS 256
/* Up to this ratio every filter stays well within them, and its sums within 31 bits. */
#define CF_WARP_FULL_RATIO 15

/* One index of the source's texels, and its change to the next texel across and down. */
typedef struct {
  float at, across, down;
} CfSlope;

typedef struct {
  CfSlope x, y; /* not a number where the lens does not see */
} CfSpot;

/* From one point of the picture to another, in the source's texels. */
CF_INLINE CfWarpPoint
cf_warp_offset (const CfWarpMap *map, const CfTexelGroup *group, CfWarpPoint from, CfWarpPoint to)
{
  CfWarpPoint offset = { cf_warp_shortest (map, to.x - from.x) * (group->x_shift ? 0.5f : 1),
    (to.y - from.y) * (group->y_shift ? 0.5f : 1) };

  return offset;
}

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
cf_spot_from_cross (
    const CfWarpMap *map, const CfTexelGroup *group, const CfWarpPoint p[CF_CROSS_POINTS])
{
  CfWarpPoint left = cf_warp_offset (map, group, p[1], p[0]),
              right = cf_warp_offset (map, group, p[0], p[2]);
  CfWarpPoint top = cf_warp_offset (map, group, p[3], p[0]),
              bottom = cf_warp_offset (map, group, p[0], p[4]);
  CfSpot spot = {
    { cf_sites_index (group->src.x, p[0].x), cf_cross_slope (left.x, right.x),
        cf_cross_slope (top.x, bottom.x) },
    { cf_sites_index (group->src.y, p[0].y), cf_cross_slope (left.y, right.y),
        cf_cross_slope (top.y, bottom.y) },
  };

  return spot;
}

CF_INLINE CfSlope
cf_slope_in_pixels (CfSlope slope, CfSites sites)
{
  CfSlope pixels = { sites.first + slope.at * sites.spacing, slope.across * sites.spacing,
    slope.down * sites.spacing };

  return pixels;
}

/* How much of an output pixel lies between two opposite edges of the picture. The pixel is @x and
 * @y pixels from the site of its texel. */
CF_INLINE float
cf_slope_cover (CfSlope pixels, const CfTexelGroup *group, float x, float y, int length)
{
  float across = group->x_shift ? pixels.across / 2 : pixels.across;
  float down = group->y_shift ? pixels.down / 2 : pixels.down;
  float at = pixels.at + across * x + down * y;
  float narrowing = cf_reciprocal (cf_max (cf_length (across, down), 1e-6f));

  return cf_clamp (cf_min (at, (float) length - at) * narrowing + 0.5f, 0,
      cf_min ((float) length * narrowing, 1));
}

/* 1 if all of a texel is between two opposite edges, -1 if none of it is, and 0 if in doubt. */
CF_INLINE int
cf_slope_side (CfSlope pixels, int length)
{
  float depth = cf_min (pixels.at, (float) length - pixels.at);
  float reach = fabsf (pixels.across) + fabsf (pixels.down);

  return (depth > reach) - (depth < -reach);
}

/* How much of the texel at @x and @y the picture covers: the mean over its pixels. Brings @spot
 * round to the picture if it is a turn away. */
CF_INLINE float
cf_spot_cover (const CfWarpJob *job, const CfTexelGroup *group, CfSpot *spot, int x, int y)
{
  const CfWarpMap *map = &job->map;
  CfSlope u = cf_slope_in_pixels (spot->x, group->src.x),
          v = cf_slope_in_pixels (spot->y, group->src.y);

  if (isnan (u.at))
    return 0;
  if (map->period > 0) {
    u.at = cf_warp_wrap (map, u.at);
    spot->x.at = cf_sites_index (group->src.x, u.at);
  }

  int across = map->wraps ? 1 : cf_slope_side (u, map->width);
  int down = map->has_poles ? 1 : cf_slope_side (v, map->height);
  int count = 1 << (group->x_shift + group->y_shift);
  float cover = 0;

  if (across < 0 || down < 0 || (across && down))
    return across > 0 && down > 0 ? 1 : 0;
  for (int i = 0; i < count; i++) {
    int column = MIN ((x << group->x_shift) + (i & group->x_shift), job->width - 1);
    int row = MIN ((y << group->y_shift) + (i >> group->x_shift), job->height - 1);
    float right = (float) column + 0.5f - cf_sites_position (group->dst.x, x);
    float below = (float) row + 0.5f - cf_sites_position (group->dst.y, y);

    cover += (across ? 1 : cf_slope_cover (u, group, right, below, map->width)) *
        (down ? 1 : cf_slope_cover (v, group, right, below, map->height));
  }
  cover = cf_divide (cover, (float) count);
  if (job->interpolation == CF_INTERPOLATION_NEAREST)
    return cover >= 0.5f ? 1 : 0;
  /* Rounding must neither dim the edge of a picture that just fills the frame, nor show a ghost. */
  return cover > 0.998f ? 1 : cover > 0.002f ? cover : 0;
}

/* The filter's width sets in gradually, so that no line shows where. */
CF_INLINE float
cf_warp_stretch (float ratio)
{
  return cf_max (cf_min (ratio, 2 * ratio + (1 - 2 * CF_WARP_PLAIN_RATIO)), 1);
}

CF_INLINE float
cf_slope_stretch (CfSlope slope)
{
  return cf_warp_stretch (cf_length (slope.across, slope.down));
}

/* Which of a filter's taps are read: all, or one from each of @count equal stretches. */
typedef struct {
  int count;
  float spacing;
} CfTapChoice;

CF_INLINE CfTapChoice
cf_choose_taps (CfTaps taps, int most)
{
  int all = taps.last - taps.first + 1;
  CfTapChoice choice = { MIN (all, most), all > most ? cf_divide ((float) all, (float) most) : 1 };

  return choice;
}

/* From 0 up to @spacing, and unlike that for the next @seed. */
CF_INLINE int
cf_scatter (int seed, float spacing)
{
  uint32_t hash = (uint32_t) (seed + 1) * 2654435761u;

  return (int) ((float) (int) ((hash ^ hash >> 15) * 2246822519u >> 16) * (spacing / 65536));
}

/* Writes down the place of one chosen tap, and returns its weight. */
CF_INLINE float
cf_chosen_tap (const CfWarpJob *job, CfTaps taps, CfTapChoice choice, int i, int *index)
{
  *index = taps.first +
      (choice.spacing > 1 ? (int) ((float) i * choice.spacing) + cf_scatter (i, choice.spacing)
                          : i);
  return i < choice.count ? cf_taps_weight (&taps, job->interpolation, *index) : 0;
}

/* A footprint may have too many taps to read, or be on a full sphere, where
 * past a pole lies the opposite longitude. Scattered taps leave faint noise where regular ones
 * would alias. Several callers can share the work, each as one @part of @parts. */
CF_INLINE CfTexelSum
cf_warp_gather (const CfWarpJob *job, const CfTexelGroup *group, CfTexelKind kind, CfTaps across,
    CfTaps down, int part, int parts)
{
  enum {
    COLUMNS = 4
  };
  const int width = group->src.width, height = group->src.height;
  const bool wraps = job->map.wraps;
  CfTapChoice rows = cf_choose_taps (down, CF_WARP_MOST_ROWS);
  CfTapChoice columns = cf_choose_taps (across, CF_WARP_MOST_TAPS / rows.count);
  bool is_simple =
      cf_max (rows.spacing, columns.spacing) <= 1 && down.first >= 0 && down.last < height;
  CfTexelSum sum = { { 0 }, 0, 0 };

  for (int left = part * COLUMNS; left < columns.count; left += parts * COLUMNS) {
    float weights[COLUMNS];
    int xs[COLUMNS], y;

    for (int i = 0; i < COLUMNS; i++) {
      weights[i] = cf_chosen_tap (job, across, columns, left + i, &xs[i]);
      if (wraps && (xs[i] < 0 || xs[i] >= width))
        xs[i] -= width * (int) floorf (cf_divide ((float) xs[i] + 0.5f, (float) width));
    }
    for (int j = 0; is_simple && j < rows.count; j++) {
      float weight = cf_taps_weight (&down, job->interpolation, down.first + j);

      for (int i = 0; i < COLUMNS; i++)
        cf_sum_add (&sum, group, kind,
            cf_texel_read (group, kind, CLAMP (xs[i], 0, width - 1), down.first + j),
            weight * weights[i]);
    }
    for (int j = 0; !is_simple && j < rows.count; j++) {
      float weight = cf_chosen_tap (job, down, rows, j, &y);
      int shift = 0;

      /* No two rows share their scattered columns. */
      if (columns.spacing > 1)
        shift =
            cf_scatter (~j - left * rows.count, columns.spacing) - (int) (columns.spacing - 1) / 2;
      if (wraps && job->map.has_poles && (y < 0 || y >= height)) {
        y = y < 0 ? -1 - y : 2 * height - 1 - y;
        shift += width / 2;
      }
      for (int i = 0; i < COLUMNS; i++) {
        int x = xs[i] + shift;

        x = wraps && x >= width ? x - width : x;
        cf_sum_add (&sum, group, kind,
            cf_texel_read (group, kind, CLAMP (x, 0, width - 1), CLAMP (y, 0, height - 1)),
            weight * weights[i]);
      }
    }
  }
  return sum;
}

CF_INLINE CfTexel
cf_spot_sample (const CfWarpJob *job, const CfTexelGroup *group, CfTexelKind kind, CfSpot spot)
{
  const CfTexels *src = &group->src;
  CfInterpolation filter = job->interpolation;
  float x_stretch = cf_slope_stretch (spot.x), y_stretch = cf_slope_stretch (spot.y);

  if (filter == CF_INTERPOLATION_NEAREST)
    return cf_sample_nearest (group, kind, spot.x.at, spot.y.at);
  if (filter == CF_INTERPOLATION_BILINEAR && cf_max (x_stretch, y_stretch) <= 1 && !job->map.wraps)
    return cf_sample_bilinear (group, kind, spot.x.at, spot.y.at);

  CfTaps across = cf_taps (filter, spot.x.at, x_stretch, src->width);
  CfTaps down = cf_taps (filter, spot.y.at, y_stretch, src->height);

  CfTexelSum sum = cf_warp_gather (job, group, kind, across, down, 0, 1);

  return cf_sum_mean (&sum, group, kind);
}

/* Writes the texel at @x and @y. */
CF_INLINE void
cf_warp_texel (const CfWarpJob *job, const CfTexelGroup *group, CfSpot spot, float cover, int x,
    int y, CfTexelKind kind)
{
  CfTexel texel = group->background;

  if (cover > 0)
    texel = cf_texel_over_background (group, kind, cf_spot_sample (job, group, kind, spot), cover);
  cf_texel_write (group, kind, x, y, texel);
}
