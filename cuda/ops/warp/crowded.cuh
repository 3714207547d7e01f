/* Tiles whose texels each cover a great many of the source: in a thumbnail, or around a pole of
 * 360-degree video, up to a whole row. A few blocks would hold up the frame, so these tiles have a
 * kernel with far more threads. */
#pragma once

#include "ops/warp/tile.h"

static __device__ __forceinline__ CfWarpPoint
cf_trace (const CfWarpMap &map, CfWarpPoint point)
{
  return cf_warp_trace (&map, map.projection, map.lens, point.x, point.y);
}

static __device__ __forceinline__ CfSpot
cf_trace_spot (const CfWarpMap &map, const CfTexelGroup &group, int x, int y)
{
  CfWarpPoint cross[CF_CROSS_POINTS];

#pragma unroll 1
  for (int i = 0; i < CF_CROSS_POINTS; i++) {
    cross[i] = cf_trace (map, cf_cross_point (&group, x, y, i));
    if (isnan (cross[0].x))
      return { { NAN }, { NAN } };
  }
  return cf_spot_from_cross (&map, &group, cross);
}

/* Rectangles of tiles: for each group, an inner and an outer one at each place of a pole. */
struct CfCrowdedAreas {
  int count;
  struct {
    int group, lanes; /* threads for each texel */
    CfRect tiles;
    int first_block;
  } of[2 * 4 * CF_MAX_TEXEL_GROUPS];

  /* The first that has the tile, or else @count. */
  __device__ __forceinline__ int find (int group, int column, int row) const
  {
    int i = 0;

#pragma unroll 1
    for (; i < count; i++) {
      const CfRect &tiles = of[i].tiles;

      if (of[i].group == group && (unsigned) (column - tiles.x) < (unsigned) tiles.width &&
          (unsigned) (row - tiles.y) < (unsigned) tiles.height)
        break;
    }
    return i;
  }
};

/* Finds the @areas, and draws them. */
gboolean cf_warp_draw_crowded (
    const CfWarpJob &job, CfCrowdedAreas &areas, CfStream *stream, GError **error);
