/* The map over a tile of the output, as two bicubic polynomials. They cost a few multiplications a
 * texel whatever the lens, and show which tiles need nothing but a plain filter. */
#pragma once

#include "ops/warp/footprint.h"

#define CF_WARP_SIDE 32
/* A grid of four by four to fit, then the centre and three more to check the fit. */
#define CF_WARP_NODES 20
#define CF_WARP_CENTRE_NODE 16

/* In rising order: a tile is of the lower kind of its two coordinates, unless one is empty. */
typedef enum {
  CF_TILE_ROUGH, /* no polynomial fits, so each texel is traced */
  CF_TILE_SMOOTH,
  CF_TILE_PLAIN, /* smooth, and bilinear on 8-bit samples with no widening */
  CF_TILE_INSIDE, /* plain, and a texel or more from the picture's edge */
  CF_TILE_EMPTY,
} CfTileKind;

typedef struct __attribute__ ((aligned (16))) {
  float term[4];
} CfCubic;

/* One coordinate of the picture in pixels, over a tile that reaches from -1 to 1 both ways. */
typedef struct {
  CfCubic across[4]; /* for each power of the way down */
  CfTileKind kind;
} CfTileFit;

/* Where a tile lies along one axis, in texels. */
typedef struct {
  int first, count;
  float centre, half, per_texel;
} CfTileSpan;

typedef struct {
  CfTileSpan columns, rows;
  CfTileFit x, y;
} CfWarpTile;

CF_INLINE CfTileSpan
cf_tile_span (int index, int length)
{
  int first = index * CF_WARP_SIDE, count = MIN (length - first, CF_WARP_SIDE);
  float middle = 0.5f * (float) (count - 1), half = cf_max (middle, 0.5f);
  CfTileSpan span = { first, count, (float) first + middle, half, cf_reciprocal (half) };

  return span;
}

CF_INLINE float
cf_tile_span_at (const CfTileSpan *span, int texel)
{
  return ((float) texel - span->centre) * span->per_texel;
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

  point.x = group->dst.x.first + group->dst.x.spacing * (columns.centre + columns.half * point.x);
  point.y = group->dst.y.first + group->dst.y.spacing * (rows.centre + rows.half * point.y);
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

/* From pixels to the index of a texel. */
CF_INLINE CfCubic
cf_cubic_in_texels (CfCubic c, CfSites sites)
{
  float scale = sites.spacing == 1 ? 1 : 0.5f;
  CfCubic index = { { cf_sites_index (sites, c.term[0]), c.term[1] * scale, c.term[2] * scale,
      c.term[3] * scale } };

  return index;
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

/* @offset is the coordinate at each node less @centre, which keeps its digits. */
CF_INLINE CfTileFit
cf_tile_fit (const CfWarpJob *job, const CfTexelGroup *group, CfTileSpan columns, CfTileSpan rows,
    const float offset[CF_WARP_NODES], float centre, bool is_y)
{
  const CfWarpMap *map = &job->map;
  CfSites sites = is_y ? group->src.y : group->src.x;
  int texels = is_y ? group->src.height : group->src.width;
  float length = (float) (is_y ? map->height : map->width);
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
  fit.across[0].term[0] += centre;

  /* About 1/128 of a texel; less in a narrow tile, where an error tilts the slopes more. The second
   * term allows for the rounding of the nodes themselves. */
  float pace = cf_length (across * columns.per_texel, down * rows.per_texel);
  float tolerance = pace * cf_min (columns.half, rows.half) / 2000 +
      2e-6f * (float) MAX (map->width, map->height);
  bool has_edge = is_y ? !map->has_poles : map->period == 0;

  if (!(error <= tolerance))
    fit.kind = CF_TILE_ROUGH;
  else if (has_edge && cf_min (centre, length - centre) + spread + 2 * pace < 0)
    fit.kind = CF_TILE_EMPTY;
  else if (job->interpolation != CF_INTERPOLATION_BILINEAR || group->sample_bytes > 1 ||
      pace > CF_WARP_PLAIN_PACE * sites.spacing || texels < 4 ||
      group->src.stride * group->src.height > G_MAXINT)
    fit.kind = CF_TILE_SMOOTH;
  else if (cf_sites_index (sites, centre - spread) >= 1 &&
      cf_sites_index (sites, centre + spread) <= (float) (texels - 2))
    fit.kind = CF_TILE_INSIDE;
  else
    fit.kind = CF_TILE_PLAIN;
  return fit;
}

CF_INLINE CfTileKind
cf_tile_kind (const CfWarpTile *tile)
{
  if (tile->x.kind == CF_TILE_EMPTY || tile->y.kind == CF_TILE_EMPTY)
    return CF_TILE_EMPTY;
  return MIN (tile->x.kind, tile->y.kind);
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

/* Of a tile that is not rough. */
CF_INLINE CfSpot
cf_tile_spot (const CfWarpTile *tile, int x, int y)
{
  CfSpot spot = { cf_fit_slope (tile, &tile->x, x, y), cf_fit_slope (tile, &tile->y, x, y) };

  return spot;
}
