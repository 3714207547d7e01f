/* Bilinear rotation of 8-bit samples that does not shrink, in 16-bit integers. Away from the
 * picture's edge it reads the source where it lies. */
#include "image/resample/cpu/tiles.h"

#define TILE CF_CPU_TILE
#define POINT 16      /* bits of a position's fraction */
#define STEP_POINT 20 /* and of a step's */
#define FRACTION ((1 << POINT) - 1)
#define CACHE_LINE 64
/* The most that a tile reads each way, at 45 degrees. */
#define PATCH_SIDE 48

/* Fixed-point positions along one axis, from the first texel that the tile reads. */
typedef struct {
  int corner, per_x, per_y;
} Steps;

typedef uint32_t Eight __attribute__ ((vector_size (32)));
typedef float EightFloats __attribute__ ((vector_size (32))); /* x86 shuffles these best */
typedef uint64_t FourPairs __attribute__ ((vector_size (32)));

/* Each texel of a row as two halves, so that one 16-bit lane holds two samples. */
typedef union {
  _Alignas(CACHE_LINE) uint32_t whole[TILE];
  uint16_t halves[2 * TILE];
  Eight eights[TILE / 8];
} Row;

/* The four taps of each texel of a row: as upper and lower pairs, and one by one. */
typedef struct {
  union {
    uint32_t narrow[2][TILE];
    uint64_t wide[2][TILE];
    uint32_t words[2][TILE][2];
  };
  Row parted[4];
} Taps;

typedef struct {
  const uint8_t *first;
  ptrdiff_t stride;
  int row_bytes, rows;
} Area;

static Steps
find_steps (const CfFilterAxis *axis, CfFootprint footprint)
{
  const double unit = 1 << STEP_POINT;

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

CF_INLINE void
mix_plain (
    const Row taps[4], const int32_t *columns, const int32_t *rows, uint32_t *texels, int bytes)
{
  Row across, down, out;

  for (int x = 0; x < TILE; x++) {
    uint32_t right = ((columns[x] & FRACTION) + 128) >> 8, below = rows[x] & FRACTION;

    across.whole[x] = right | right << 16;
    down.whole[x] = below | below << 16;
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

/* Weights that add up to one, each times its tap's alpha. Short loops keep the CPU's queue of
 * instructions from filling while it waits for a division. */
CF_INLINE void
mix_by_alpha (const Row taps[4], const int32_t *columns, const int32_t *rows,
    uint32_t *restrict texels, int alpha_shift)
{
  _Alignas(CACHE_LINE) float shares[4][TILE], totals[TILE], scales[TILE];
  Row weights[4], out;

  for (int x = 0; x < TILE; x++) {
    float right = (float) (columns[x] & FRACTION) / (1 << POINT);
    float below = (float) (rows[x] & FRACTION) / (1 << POINT), both = right * below;
    const float plain[] = { 1 - right - (below - both), right - both, below - both, both };

    for (int i = 0; i < 4; i++)
      shares[i][x] =
          plain[i] * ((float) (int) (taps[i].whole[x] >> alpha_shift & 0xff) + CF_LEAST_ALPHA);
    totals[x] = (shares[0][x] + shares[1][x]) + (shares[2][x] + shares[3][x]);
  }
  for (int x = 0; x < TILE; x++)
    scales[x] = 65535 / totals[x];
  for (int x = 0; x < TILE; x++) {
    for (int i = 0; i < 4; i++) {
      uint32_t weight = (int) (shares[i][x] * scales[x]);

      weights[i].whole[x] = weight | weight << 16;
    }
  }
  for (int x = 0; x < 2 * TILE; x++) {
    uint16_t low = 130, high = 130;

    for (int i = 0; i < 4; i++) {
      low += (uint32_t) (uint16_t) (taps[i].halves[x] << 8) * weights[i].halves[x] >> 16;
      high += (uint32_t) (uint16_t) (taps[i].halves[x] & 0xff00) * weights[i].halves[x] >> 16;
    }
    out.halves[x] = low >> 8 | (high & 0xff00);
  }
  for (int x = 0; x < TILE; x++)
    texels[x] = (out.whole[x] & ~(0xffu << alpha_shift)) |
        (uint32_t) (int) (totals[x] + 0.5f) << alpha_shift;
}

/* Two neighbours, each in a half. */
CF_INLINE uint64_t
fetch_pair (const uint8_t *from, int bytes, int step)
{
  uint64_t pair;

  if (bytes == 3)
    return (cf_texel_get (from, 4) & 0xffffff) | (uint64_t) (cf_texel_get (from + 2, 4) >> 8) << 32;
  if (step != 4 || bytes != 4)
    return cf_texel_get (from, bytes) | (uint64_t) cf_texel_get (from + step, bytes) << 32;
  memcpy (&pair, from, sizeof pair);
  return pair;
}

/* Whether two neighbours fit one word. */
CF_INLINE bool
is_narrow (int bytes, int step)
{
  return bytes == step && bytes <= 2;
}

/* Eight pairs, in an order that lets them part within the halves of a vector. */
CF_INLINE void
fetch_eight (
    const uint8_t *corner, const uint32_t *offsets, Eight *left, Eight *right, int bytes, int step)
{
#define PAIR(i) fetch_pair (corner + offsets[i], bytes, step)
  EightFloats one = (EightFloats) (FourPairs){ PAIR (0), PAIR (1), PAIR (4), PAIR (5) };
  EightFloats other = (EightFloats) (FourPairs){ PAIR (2), PAIR (3), PAIR (6), PAIR (7) };
#undef PAIR

  *left = (Eight) CF_SHUFFLE (Eight, one, other, 0, 2, 8, 10, 4, 6, 12, 14);
  *right = (Eight) CF_SHUFFLE (Eight, one, other, 1, 3, 9, 11, 5, 7, 13, 15);
}

CF_INLINE bool
is_opaque (const Row taps[4], int alpha_shift)
{
  uint32_t all = taps[0].whole[0];

  if ((all >> alpha_shift & 0xff) != 0xff)
    return false;
  for (int x = 0; x < TILE; x++)
    all &= taps[0].whole[x] & taps[1].whole[x] & taps[2].whole[x] & taps[3].whole[x];
  return (all >> alpha_shift & 0xff) == 0xff;
}

/* Plain stores leave the vector units free, where a vector can then part the pairs cheaply. */
CF_INLINE bool
stores_pairs (int bytes, int step)
{
  return is_narrow (bytes, step) || CF_LANES == 16;
}

/* @columns and @rows have POINT bits of fraction. */
CF_INLINE void
fetch_taps (
    Area source, const int32_t *columns, const int32_t *rows, Taps *taps, int bytes, int step)
{
  Row offset;
  /* Or gcc takes these through the lanes of vectors. */
  const volatile uint32_t *offsets = offset.whole;
  volatile Taps *one_by_one = taps;

  for (int x = 0; x < TILE; x++)
    offset.whole[x] = (rows[x] >> POINT) * (uint32_t) source.stride + (columns[x] >> POINT) * step;
  if (stores_pairs (bytes, step)) {
#pragma GCC unroll 32
    for (int x = 0; x < TILE; x++) {
      const uint8_t *from = source.first + offsets[x];

      for (int row = 0; row < 2; row++, from += source.stride) {
        if (is_narrow (bytes, step))
          one_by_one->narrow[row][x] = cf_texel_get (from, 2 * bytes);
        else
          one_by_one->wide[row][x] = fetch_pair (from, bytes, step);
      }
    }
    return;
  }
#pragma GCC unroll 1
  for (ptrdiff_t i = 0; i < TILE / 8; i++) {
    for (ptrdiff_t row = 0; row < 2; row++)
      fetch_eight (source.first + row * source.stride, &offset.whole[8 * i],
          &taps->parted[2 * row].eights[i], &taps->parted[2 * row + 1].eights[i], bytes, step);
  }
}

CF_INLINE void
mix_taps (Taps *taps, const int32_t *columns, const int32_t *rows, uint32_t *texels,
    int alpha_channel, int bytes, int step)
{
  if (stores_pairs (bytes, step)) {
    for (int x = 0; x < TILE; x++) {
      for (int i = 0; i < 4; i++)
        taps->parted[i].whole[x] = is_narrow (bytes, step)
            ? taps->narrow[i / 2][x] >> i % 2 * 8 * bytes & (bytes == 1 ? 0xff : 0xffff)
            : taps->words[i / 2][x][i % 2];
    }
  }
  if (bytes < 4 || alpha_channel < 0 || is_opaque (taps->parted, 8 * alpha_channel))
    mix_plain (taps->parted, columns, rows, texels, bytes);
  else if (alpha_channel == 0)
    mix_by_alpha (taps->parted, columns, rows, texels, 0);
  else
    mix_by_alpha (taps->parted, columns, rows, texels, 24);
}

CF_INLINE void
filter_row (Area source, const int32_t *columns, const int32_t *rows, uint32_t *texels,
    int alpha_channel, int bytes, int step)
{
  Taps taps;

  fetch_taps (source, columns, rows, &taps, bytes, step);
  mix_taps (&taps, columns, rows, texels, alpha_channel, bytes, step);
}

CF_VECTORISED void
cf_resample_bilinear_row (
    const CfTexelGroup *group, const int32_t x[TILE], const int32_t y[TILE], uint32_t texels[TILE])
{
  CF_WITH_TEXEL_LAYOUT (group, filter_row, (Area){ group->src.data, group->src.stride }, x, y,
      texels, group->alpha_channel);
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
filter_tile (Area source, Steps u, Steps v, const Area coming[2], CfTileWords texels,
    int alpha_channel, int bytes, int step)
{
  _Alignas(CACHE_LINE) int32_t columns[2][TILE], rows[2][TILE];
  Taps taps[2];

  /* A row is mixed after the next is fetched: a vector cannot be read from stores still pending. */
#pragma GCC unroll 1
  for (int y = 0; y <= TILE; y++) {
    int next = y % 2, last = 1 - next;

    if (y < TILE) {
      prefetch_share (coming[0], y);
      prefetch_share (coming[1], y);
      for (int x = 0; x < TILE; x++) {
        columns[next][x] = (u.corner + y * u.per_y + x * u.per_x) >> (STEP_POINT - POINT);
        rows[next][x] = (v.corner + y * v.per_y + x * v.per_x) >> (STEP_POINT - POINT);
      }
      fetch_taps (source, columns[next], rows[next], &taps[next], bytes, step);
    }
    if (y > 0)
      mix_taps (&taps[last], columns[last], rows[last], texels.word[0] + (y - 1) * texels.pitch,
          alpha_channel, bytes, step);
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
cf_resample_bilinear_tile (const CfTexelGroup *group, CfRect tile, CfTileWords texels)
{
  if (group->sample_bytes > 1 || !suits (&group->across) || !suits (&group->down) ||
      group->src.stride > G_MAXINT / PATCH_SIDE)
    return false;

  CfFootprint x = cf_footprint (&group->across, tile.x, tile.y, TILE);
  CfFootprint y = cf_footprint (&group->down, tile.x, tile.y, TILE);
  Steps u = find_steps (&group->across, x), v = find_steps (&group->down, y);
  Area source = find_source (group, x, y);
  const Area coming[] = {
    find_source (group, cf_footprint (&group->across, tile.x + TILE, tile.y, TILE),
        cf_footprint (&group->down, tile.x + TILE, tile.y, TILE)),
    find_area (group, &group->dst, (CfRect){ tile.x + TILE, tile.y, TILE, tile.height }),
  };
  uint32_t patch[PATCH_SIDE][PATCH_SIDE];

  if (source.first) {
    CF_WITH_TEXEL_LAYOUT (group, filter_tile, source, u, v, coming, texels, group->alpha_channel);
    return true;
  }
  for (int row = 0; row < y.count; row++)
    cf_resample_load_row (group, x.first, y.first + row, x.count, patch[row]);
  filter_tile ((Area){ (const uint8_t *) patch, sizeof *patch }, u, v, coming, texels,
      group->alpha_channel, 4, 4);
  return true;
}
