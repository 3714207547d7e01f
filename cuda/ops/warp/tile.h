/* The map over a tile of the output, as two bicubic polynomials. They cost a few multiplications a
 * texel whatever the lens, and show which tiles need nothing but a plain filter. */
#pragma once

#include "ops/warp/footprint.h"

#define CF_WARP_SIDE 32
/* A grid of four by four to fit, then the centre and three more to check the fit. */
#define CF_WARP_NODES 20
#define CF_WARP_CENTRE_NODE 16

/* A filter may read this many columns past its last. */
#define CF_WARP_SPARE_COLUMNS 3

/* A tile has the traits that both of its coordinates have. */
typedef enum {
  CF_TILE_SEEN = 1 << 0,   /* it may show some of the picture */
  CF_TILE_SMOOTH = 1 << 1, /* the polynomials fit; if not, each texel is traced */
  CF_TILE_PLAIN = 1 << 2,  /* smooth, and bilinear with no widening */
  CF_TILE_INSIDE = 1 << 3, /* smooth, and its filters read all their taps, clear of the edge */
} CfTileTraits;

typedef struct __attribute__ ((aligned (16))) {
  float term[4];
} CfCubic;

/* One index of the source's texels, over a tile that reaches from -1 to 1 both ways. */
typedef struct {
  CfCubic across[4]; /* for each power of the way down */
  unsigned traits;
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
cf_fit_column (const CfTileFit *fit, float x)
{
  CfCubic column;

  for (int j = 0; j < 4; j++)
    column.term[j] = cf_cubic_at (fit->across[j], x);
  return column;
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

/* For an index that stays within @spread of @middle, and changes by at most @ratio a texel. */
CF_INLINE unsigned
cf_smooth_traits (const CfWarpJob *job, const CfTexelGroup *group, float middle, float spread,
    float ratio, bool is_y)
{
  int length = is_y ? group->src.height : group->src.width;
  float depth = cf_min (middle, (float) (length - 1) - middle);
  bool has_edge = is_y ? !job->map.has_poles : job->map.period == 0;
  bool is_plain = job->interpolation == CF_INTERPOLATION_BILINEAR && ratio <= CF_WARP_PLAIN_RATIO;
  float reach = (float) job->interpolation * cf_max (ratio, 1) + CF_WARP_SPARE_COLUMNS + 1;

  if (has_edge && depth + spread + 2 * ratio + 1 < 0)
    return CF_TILE_SMOOTH;
  /* The quick ways count bytes in 32 bits. */
  if (job->interpolation == CF_INTERPOLATION_NEAREST || ratio > CF_WARP_FULL_RATIO || length < 4 ||
      group->src.stride * group->src.height > G_MAXINT)
    return CF_TILE_SEEN | CF_TILE_SMOOTH;
  return CF_TILE_SEEN | CF_TILE_SMOOTH | is_plain * CF_TILE_PLAIN |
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

CF_INLINE CfSlope
cf_fit_slope (const CfWarpTile *tile, const CfTileFit *fit, int x, int y)
{
  float across = cf_tile_span_at (&tile->columns, x), down = cf_tile_span_at (&tile->rows, y);
  CfCubic row = cf_fit_row (fit, down);
  CfSlope slope = { cf_cubic_at (row, across),
    cf_cubic_slope (row, across) * tile->columns.per_texel,
    cf_cubic_slope (cf_fit_column (fit, across), down) * tile->rows.per_texel };

  return slope;
}

/* Of a smooth tile. @x and @y count from its corner. */
CF_INLINE CfSpot
cf_tile_spot (const CfWarpTile *tile, int x, int y)
{
  CfSpot spot = { cf_fit_slope (tile, &tile->x, x, y), cf_fit_slope (tile, &tile->y, x, y) };

  return spot;
}
