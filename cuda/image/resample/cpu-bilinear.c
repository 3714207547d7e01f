/* Bilinear rotation of 8-bit samples that does not shrink, in 16-bit integers. Away from the
 * picture's edge it reads the source where it lies. */
#include "image/resample/cpu.h"

#define TILE CF_WARP_TILE
#define POINT 20 /* bits of a position's fraction */
#define CACHE_LINE 64
/* The most that a tile reads each way, at 45 degrees. */
#define PATCH_SIDE 48

/* Fixed-point positions along one axis, from the first texel that the tile reads. */
typedef struct {
  int corner, per_x, per_y;
} Steps;

/* Each texel of a row as two halves, so that one 16-bit lane holds two samples. */
typedef union {
  _Alignas(CACHE_LINE) uint32_t whole[TILE];
  uint16_t halves[2 * TILE];
} Row;

typedef struct {
  const uint8_t *first;
  ptrdiff_t stride;
  int row_bytes, rows;
} Area;

static Steps
find_steps (const CfFilterAxis *axis, CfFootprint footprint)
{
  const double unit = 1 << POINT;

  return (Steps){ (int) (footprint.corner * unit), (int) rint (axis->position.per_x * unit),
    (int) rint (axis->position.per_y * unit) };
}

/* @across is out of 256, and @down out of 65536. */
CF_INLINE uint16_t
interpolate (uint16_t top_left, uint16_t top_right, uint16_t bottom_left, uint16_t bottom_right,
    uint16_t across, uint16_t down)
{
  uint16_t top = (top_left << 8) + (top_right - top_left) * across;
  uint16_t bottom = (bottom_left << 8) + (bottom_right - bottom_left) * across;
  uint16_t leaving = (uint32_t) top * down >> 16, coming = (uint32_t) bottom * down >> 16;

  return (uint16_t) (top - leaving + coming + 128) >> 8;
}

/* Two neighbours, each as an integer. */
CF_INLINE void
fetch_pair (const uint8_t *from, uint32_t pair[2], int bytes, int step)
{
  if (bytes == 4) {
    memcpy (pair, from, 2 * sizeof *pair);
  } else {
    pair[0] = cf_texel_get (from, bytes);
    pair[1] = cf_texel_get (from + step, bytes);
  }
}

CF_INLINE void
filter_row (Area source, Steps u, Steps v, int y, uint32_t *restrict texels, int bytes, int step)
{
  _Alignas(CACHE_LINE) uint32_t upper[TILE][2], lower[TILE][2];
  Row offset, across, down, taps[4], out;

  for (int x = 0; x < TILE; x++) {
    uint32_t column = u.corner + y * u.per_y + x * u.per_x + (1 << (POINT - 9));
    uint32_t row = v.corner + y * v.per_y + x * v.per_x;
    uint32_t right = column >> (POINT - 8) & 0xff, below = row >> (POINT - 16) & 0xffff;

    offset.whole[x] = (row >> POINT) * (uint32_t) source.stride + (column >> POINT) * step;
    across.whole[x] = right | right << 16;
    down.whole[x] = below | below << 16;
  }
#pragma GCC unroll 8
  for (int x = 0; x < TILE; x++) {
    fetch_pair (source.first + offset.whole[x], upper[x], bytes, step);
    fetch_pair (source.first + source.stride + offset.whole[x], lower[x], bytes, step);
  }
  for (int x = 0; x < TILE; x++) {
    taps[0].whole[x] = upper[x][0];
    taps[1].whole[x] = upper[x][1];
    taps[2].whole[x] = lower[x][0];
    taps[3].whole[x] = lower[x][1];
  }
  for (int i = 0; i < 2 * TILE; i++) {
    uint16_t a = taps[0].halves[i], b = taps[1].halves[i];
    uint16_t c = taps[2].halves[i], d = taps[3].halves[i];

    out.halves[i] =
        interpolate (a & 0xff, b & 0xff, c & 0xff, d & 0xff, across.halves[i], down.halves[i]);
    if (bytes > 1)
      out.halves[i] |=
          interpolate (a >> 8, b >> 8, c >> 8, d >> 8, across.halves[i], down.halves[i]) << 8;
  }
  memcpy (texels, &out, sizeof out);
}

/* One row's share of @area. The hardware does not foresee a slanting walk. */
CF_INLINE void
prefetch_share (Area area, int y)
{
  for (int row = y; row < area.rows; row += TILE) {
    for (int i = 0; i < area.row_bytes + CACHE_LINE - 1; i += CACHE_LINE)
      __builtin_prefetch (area.first + row * area.stride + i, 0, 2);
  }
}

CF_INLINE void
filter_tile (
    Area source, Steps u, Steps v, const Area coming[2], uint32_t *texels, int bytes, int step)
{
  for (int y = 0; y < TILE; y++) {
    prefetch_share (coming[0], y);
    prefetch_share (coming[1], y);
    filter_row (source, u, v, y, texels + y * TILE, bytes, step);
  }
}

/* Empty unless all of it is in @texels. */
static Area
find_area (const CfTexelGroup *group, const CfTexels *texels, CfRect rect)
{
  if (rect.x < 0 || rect.y < 0 || rect.x + rect.width > texels->width ||
      rect.y + rect.height > texels->height)
    return (Area){ 0 };
  return (Area){ cf_texel_address (group, texels, rect.x, rect.y), texels->stride,
    rect.width * group->step, rect.height };
}

static Area
find_source (const CfTexelGroup *group, CfFootprint x, CfFootprint y)
{
  return find_area (group, &group->src, (CfRect){ x.first, y.first, x.count, y.count });
}

static bool
suits (const CfFilterAxis *axis)
{
  return axis->filter == CF_INTERPOLATION_BILINEAR && axis->narrowing == 1 &&
      cf_footprint_limit (axis, TILE) <= PATCH_SIDE;
}

CF_VECTORISED bool
cf_resample_bilinear_tile (const CfTexelGroup *group, CfRect tile, uint32_t *texels)
{
  if (group->sample_bytes > 1 || group->alpha_channel >= 0 || !suits (&group->across) ||
      !suits (&group->down) || group->src.stride > G_MAXINT / PATCH_SIDE)
    return false;

  CfFootprint x = cf_footprint (&group->across, tile.x, tile.y, TILE);
  CfFootprint y = cf_footprint (&group->down, tile.x, tile.y, TILE);
  Steps u = find_steps (&group->across, x), v = find_steps (&group->down, y);
  Area source = find_source (group, x, y);
  const Area coming[] = {
    find_source (group, cf_footprint (&group->across, tile.x + TILE, tile.y, TILE),
        cf_footprint (&group->down, tile.x + TILE, tile.y, TILE)),
    find_area (group, &group->dst, tile),
  };
  uint32_t patch[PATCH_SIDE][PATCH_SIDE];

  if (source.first) {
    CF_WITH_TEXEL_LAYOUT (group, filter_tile, source, u, v, coming, texels);
    return true;
  }
  for (int row = 0; row < y.count; row++)
    cf_resample_load_row (group, x.first, y.first + row, x.count, patch[row]);
  filter_tile ((Area){ (const uint8_t *) patch, sizeof *patch }, u, v, coming, texels, 4, 4);
  return true;
}
