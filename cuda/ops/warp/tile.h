/* The map over a tile of the output, as two bicubic polynomials. They cost a few multiplications a
 * texel whatever the lens, and show which tiles need nothing but a plain filter. */
#pragma once

#include "image/resample/outline.h"
#include "ops/warp/footprint.h"

#define CF_WARP_SIDE 32
/* A grid of four by four to fit, then the centre and three more to check the fit. */
#define CF_WARP_NODES 20
#define CF_WARP_CENTRE_NODE 16

/* A filter may read this many columns past its last. */
#define CF_WARP_SPARE_COLUMNS 3

/* A tile has the traits that both of its coordinates have. */
typedef enum {
  CF_TILE_SEEN = 1 << 0,    /* it may show some of the picture */
  CF_TILE_SMOOTH = 1 << 1,  /* the polynomials fit; if not, each texel is traced */
  CF_TILE_REGULAR = 1 << 2, /* smooth, and its filters read all their taps */
  CF_TILE_INSIDE = 1 << 3,  /* regular, and clear of the edge */
} CfTileTraits;

typedef struct __attribute__ ((aligned (16))) {
  float term[4];
} CfCubic;

/* One index of the source's texels, over a tile that reaches from -1 to 1 both ways. */
typedef struct {
  CfCubic across[4]; /* for each power of the way down */
  unsigned traits;
  float clearance; /* the least that it lies inside the picture */
  float ratio;     /* the most that it changes from one texel to the next */
} CfTileFit;

/* Where a tile lies along one axis, in texels. */
typedef struct {
  int first, count;
  float half, per_texel;
} CfTileSpan;

typedef struct {
  CfTileSpan columns, rows;
  CfTileFit x, y;
} CfWarpTile;

CF_INLINE CfTileSpan
cf_tile_span (int index, int length)
{
  int first = index * CF_WARP_SIDE, count = MIN (length - first, CF_WARP_SIDE);
  float half = 0.5f * (float) MAX (count - 1, 1);
  CfTileSpan span = { first, count, half, cf_reciprocal (half) };

  return span;
}

/* @texel counts from the tile's first. */
CF_INLINE float
cf_tile_span_at (const CfTileSpan *span, int texel)
{
  return (float) texel * span->per_texel - 1;
}

/* From -1 to 1. The checks lie where a cubic errs most. */
CF_INLINE CfWarpPoint
cf_tile_node (int node)
{
  CfWarpPoint grid = { (float) (node & 3) * (2.0f / 3) - 1, (float) (node >> 2) * (2.0f / 3) - 1 };
  CfWarpPoint check = { node & 1 ? node & 2 ? -0.75f : 0.75f : 0, node & 2 ? 0.75f : 0 };

  return node < CF_WARP_CENTRE_NODE ? grid : check;
}

/* In the output's pixels. */
CF_INLINE CfWarpPoint
cf_tile_node_position (const CfTexelGroup *group, CfTileSpan columns, CfTileSpan rows, int node)
{
  CfWarpPoint point = cf_tile_node (node);

  point.x = cf_sites_position (group->dst.x, columns.first) +
      group->dst.x.spacing * columns.half * (point.x + 1);
  point.y = cf_sites_position (group->dst.y, rows.first) +
      group->dst.y.spacing * rows.half * (point.y + 1);
  return point;
}

/* Through its values at -1, -1/3, 1/3 and 1. */
CF_INLINE CfCubic
cf_cubic_through (float a, float b, float c, float d)
{
  float square = ((a + d) - (b + c)) * (9.0f / 16), cube = ((d - a) - 3 * (c - b)) * (9.0f / 16);
  CfCubic cubic = { { (a + d) / 2 - square, (d - a) / 2 - cube, square, cube } };

  return cubic;
}

CF_INLINE float
cf_cubic_at (CfCubic c, float x)
{
  return ((c.term[3] * x + c.term[2]) * x + c.term[1]) * x + c.term[0];
}

CF_INLINE float
cf_cubic_slope (CfCubic c, float x)
{
  return (3 * c.term[3] * x + 2 * c.term[2]) * x + c.term[1];
}

CF_INLINE CfCubic
cf_fit_row (const CfTileFit *fit, float y)
{
  const CfCubic *c = fit->across;
  CfCubic row;

  for (int i = 0; i < 4; i++)
    row.term[i] = ((c[3].term[i] * y + c[2].term[i]) * y + c[1].term[i]) * y + c[0].term[i];
  return row;
}

/* How far an index lies inside the picture. */
CF_INLINE float
cf_index_depth (float index, int length)
{
  return cf_min (index, (float) (length - 1) - index);
}

/* How far from the picture's edge a texel's filter and cover are both clear of it, in texels. */
CF_INLINE float
cf_inner_margin (CfInterpolation filter, float ratio)
{
  return (float) MAX ((int) filter, 1) * cf_max (ratio, 1) + 1;
}

/* And how far outside it a texel shows only the background. */
CF_INLINE float
cf_outer_margin (float ratio)
{
  return 2 * ratio + 1;
}

CF_INLINE bool
cf_warp_has_edge (const CfWarpMap *map, bool is_y)
{
  return is_y ? !map->has_poles : map->period == 0;
}

/* The quick ways count bytes in 32 bits. */
CF_INLINE bool
cf_warp_has_short_offsets (const CfTexelGroup *group)
{
  return group->src.stride * group->src.height <= G_MAXINT;
}

/* For an index that stays within @spread of @middle, and changes by at most @ratio a texel. */
CF_INLINE unsigned
cf_smooth_traits (const CfWarpJob *job, const CfTexelGroup *group, float middle, float spread,
    float ratio, bool is_y)
{
  int length = is_y ? group->src.height : group->src.width;
  float depth = cf_index_depth (middle, length);
  float reach = cf_inner_margin (job->interpolation, ratio) + CF_WARP_SPARE_COLUMNS;

  if (cf_warp_has_edge (&job->map, is_y) && depth + spread < -cf_outer_margin (ratio))
    return CF_TILE_SMOOTH;
  if (ratio > CF_WARP_FULL_RATIO || length < 4 || !cf_warp_has_short_offsets (group))
    return CF_TILE_SEEN | CF_TILE_SMOOTH;
  return CF_TILE_SEEN | CF_TILE_SMOOTH | CF_TILE_REGULAR |
      (depth - spread >= reach) * CF_TILE_INSIDE;
}

/* @offset is that of each node from @centre, which keeps its digits. */
CF_INLINE CfTileFit
cf_tile_fit (const CfWarpJob *job, const CfTexelGroup *group, CfTileSpan columns, CfTileSpan rows,
    const float offset[CF_WARP_NODES], CfWarpPoint centre, bool is_y)
{
  const CfWarpMap *map = &job->map;
  float middle = is_y ? cf_sites_index (group->src.y, centre.y)
                      : cf_sites_index (group->src.x, cf_warp_wrap (map, centre.x));
  float spread = 0, across = 0, down = 0, error = 0;
  CfCubic line[4];
  CfTileFit fit;

  for (int j = 0; j < 4; j++, offset += 4)
    line[j] = cf_cubic_through (offset[0], offset[1], offset[2], offset[3]);
  for (int i = 0; i < 4; i++) {
    CfCubic terms =
        cf_cubic_through (line[0].term[i], line[1].term[i], line[2].term[i], line[3].term[i]);

    for (int j = 0; j < 4; j++) {
      fit.across[j].term[i] = terms.term[j];
      spread += fabsf (terms.term[j]);
      across += fabsf (terms.term[j]) * (float) i;
      down += fabsf (terms.term[j]) * (float) j;
    }
  }
  for (int i = 0; i < CF_WARP_NODES - CF_WARP_CENTRE_NODE; i++) {
    CfWarpPoint node = cf_tile_node (CF_WARP_CENTRE_NODE + i);

    error += fabsf (cf_cubic_at (cf_fit_row (&fit, node.y), node.x) - offset[i]);
  }
  fit.across[0].term[0] += middle;

  /* About 1/128 of a texel; less in a narrow tile, where an error tilts the slopes more. The second
   * term allows for the rounding of the nodes themselves. */
  float ratio = cf_length (across * columns.per_texel, down * rows.per_texel);
  float tolerance = ratio * cf_min (columns.half, rows.half) / 2000 +
      2e-6f * (float) MAX (map->width, map->height);

  fit.ratio = ratio;
  fit.clearance = cf_index_depth (middle, is_y ? group->src.height : group->src.width) - spread;
  fit.traits = CF_TILE_SEEN;
  if (error <= tolerance)
    fit.traits = cf_smooth_traits (job, group, middle, spread, ratio, is_y);
  return fit;
}

CF_INLINE bool
cf_tile_is (const CfWarpTile *tile, unsigned traits)
{
  return (tile->x.traits & tile->y.traits & traits) == traits;
}

CF_INLINE float
cf_tile_ratio (const CfWarpTile *tile)
{
  return cf_max (tile->x.ratio, tile->y.ratio);
}

/* One index along a row of the tile, and its change to the next row. */
typedef struct {
  CfCubic at, down;
} CfRowFit;

CF_INLINE CfRowFit
cf_row_fit (const CfWarpTile *tile, const CfTileFit *fit, int y)
{
  const CfCubic *c = fit->across;
  float down = cf_tile_span_at (&tile->rows, y), step = tile->rows.per_texel;
  CfRowFit row = { cf_fit_row (fit, down) };

  for (int i = 0; i < 4; i++)
    row.down.term[i] = c[1].term[i] * step + c[2].term[i] * (2 * down * step) +
        c[3].term[i] * (3 * down * down * step);
  return row;
}

CF_INLINE CfSlope
cf_row_slope (const CfWarpTile *tile, const CfRowFit *row, int x)
{
  float across = cf_tile_span_at (&tile->columns, x);
  CfSlope slope = { cf_cubic_at (row->at, across),
    cf_cubic_slope (row->at, across) * tile->columns.per_texel, cf_cubic_at (row->down, across) };

  return slope;
}

/* As cf_warp_wrap(), for an index of the source's texels, and with no branch. */
CF_INLINE float
cf_index_wrap (const CfWarpMap *map, const CfTexelGroup *group, float index)
{
  float period = map->period * (group->x_shift ? 0.5f : 1);
  float turns =
      (index - 0.5f * (float) (group->src.width - 1)) * cf_reciprocal (cf_max (period, 1));

  return index - period * rintf (turns);
}

/* For a texel at the indices @x and @y, which change by at most @ratio. It is full if a filter
 * that reads @spare more columns is clear of the edge. Brings @x round to the picture. */
CF_INLINE CfCoverage
cf_tile_classify (
    const CfWarpJob *job, const CfTexelGroup *group, float ratio, int spare, float *x, float y)
{
  float inner = cf_inner_margin (job->interpolation, ratio), outer = -cf_outer_margin (ratio);
  float across = cf_index_depth (*x = cf_index_wrap (&job->map, group, *x), group->src.width);
  float down = cf_index_depth (y, group->src.height);
  int is_full = (across >= inner + (float) spare) & (down >= inner);
  int has_sides = cf_warp_has_edge (&job->map, false), has_top = cf_warp_has_edge (&job->map, true);
  int is_none = (has_sides & (across < outer)) | (has_top & (down < outer));

  return (CfCoverage) (CF_COVERAGE_PARTIAL + is_full - is_none);
}

/* Of a smooth tile. @x and @y count from its corner. */
CF_INLINE CfSpot
cf_tile_spot (const CfWarpTile *tile, int x, int y)
{
  CfRowFit u = cf_row_fit (tile, &tile->x, y), v = cf_row_fit (tile, &tile->y, y);
  CfSpot spot = { cf_row_slope (tile, &u, x), cf_row_slope (tile, &v, x) };

  return spot;
}
