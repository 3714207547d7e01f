/* Drawing a tile that is inside the picture: no edge to mind, and every filter reads the source
 * where it lies. */
#pragma once

#include "image/resample/cuda/affine-filters.cuh"
#include "ops/warp/tile.h"

constexpr int CF_TILE_THREADS = 128;

/* How texels lie in memory. A Step of 0 is the group's. Three channels are held as four. Texels
 * that are not Aligned go byte by byte, through the same arithmetic. */
template <bool Aligned, typename Sample, int Channels, int Step = Channels * sizeof (Sample),
    bool HasAlpha = false>
struct CfLayout {
  using Texel = CfTexelType<Sample, Channels + (Channels == 3)>;
  using Word = typename Texel::Word;
  static constexpr int BYTES = Channels * sizeof (Sample);
  static constexpr bool IS_WHOLE = Channels == 1 || (Aligned && Channels != 3);

  static __device__ __forceinline__ unsigned step (const CfTexelGroup &group)
  {
    return Step ? Step : group.step;
  }

  static __device__ __forceinline__ const uint8_t *locate (
      const CfTexelGroup &group, unsigned x, unsigned y)
  {
    return group.src.data + (y * (unsigned) group.src.stride + x * step (group));
  }

  template <int Count>
  static __device__ __forceinline__ void load (
      const CfTexelGroup &group, const uint8_t *from, Word (&texels)[Count])
  {
#pragma unroll
    for (int i = 0; i < Count; i++, from += step (group)) {
      if constexpr (IS_WHOLE)
        texels[i] = __ldg ((const Word *) from);
      else
        texels[i] = __ldg (from) | __ldg (from + 1) << 8 |
            (BYTES > 2 ? __ldg (from + 2) << 16 : 0) |
            (BYTES > 3 ? (uint32_t) __ldg (from + 3) << 24 : 0);
    }
  }

  static __device__ __forceinline__ void store (uint8_t *to, uint32_t texel)
  {
    if constexpr (!IS_WHOLE) {
      for (int i = 0; i < BYTES; i++)
        to[i] = texel >> 8 * i;
    } else {
      *(Word *) to = texel;
    }
  }

  /* @filter takes an empty sum. Where there is no alpha to go by, colours count alike. */
  template <typename Filter>
  static __device__ __forceinline__ uint32_t apply (Filter filter)
  {
    uint32_t texel = filter (CfPatchSum<Texel, HasAlpha> ());

    return HasAlpha && texel == 0 ? filter (CfPatchSum<Texel, false> ()) : texel;
  }
};

/* Rounding down in the sum with 2^23 leaves the whole part in the low bits. */
static __device__ __forceinline__ unsigned
cf_split_index (float index, float &fraction)
{
  float shifted = __fadd_rd (index, 0x1p23f);

  fraction = index - (shifted - 0x1p23f);
  return __float_as_uint (shifted) - __float_as_uint (0x1p23f);
}

/* A thread draws every eighth texel of a row, and a warp has four rows. A load costs the cache a
 * cycle for each row that it touches, and such a patch touches few however the view is rolled. */
constexpr int CF_PER_THREAD = CF_WARP_SIDE / CF_WARP_WIDTH;

template <typename Layout>
static __device__ __forceinline__ void
cf_filter_plain_row (
    const CfTexelGroup &group, const CfWarpTile &tile, int row, uint32_t (&texels)[CF_PER_THREAD])
{
  float down = cf_tile_span_at (&tile.rows, row);
  float first = cf_tile_span_at (&tile.columns, threadIdx.x % CF_WARP_WIDTH);
  CfCubic u = cf_fit_row (&tile.x, down), v = cf_fit_row (&tile.y, down);
  float right[CF_PER_THREAD], below[CF_PER_THREAD];
  typename Layout::Word taps[CF_PER_THREAD][2][2];

#pragma unroll
  for (int i = 0; i < CF_PER_THREAD; i++) {
    float across = fminf (first + (float) (i * CF_WARP_WIDTH) * tile.columns.per_texel, 1);
    const uint8_t *corner =
        Layout::locate (group, cf_split_index (cf_cubic_at (u, across), right[i]),
            cf_split_index (cf_cubic_at (v, across), below[i]));

    Layout::load (group, corner, taps[i][0]);
    Layout::load (group, corner + (unsigned) group.src.stride, taps[i][1]);
  }
#pragma unroll
  for (int i = 0; i < CF_PER_THREAD; i++)
    texels[i] = Layout::apply ([&] (auto sum) {
      return CfFixedFilter<2, false>::apply<decltype (sum)> (
          group, (const uint8_t *) taps[i], sizeof taps[i][0], right[i], below[i]);
    });
}

template <typename Layout>
static __device__ __forceinline__ void
cf_draw_plain_tile (const CfTexelGroup &group, const CfWarpTile &tile)
{
  int column = threadIdx.x % CF_WARP_WIDTH;

#pragma unroll
  for (int top = 0; top < CF_WARP_SIDE; top += CF_TILE_THREADS / CF_WARP_WIDTH) {
    int row = top + threadIdx.x / CF_WARP_WIDTH;
    uint32_t texels[CF_PER_THREAD];

    if (row >= tile.rows.count)
      return;
    /* Holding the tile's terms from one row to the next would take most of the registers. */
    asm volatile("" ::: "memory");
    cf_filter_plain_row<Layout> (group, tile, row, texels);

    uint8_t *line = group.dst.data + (tile.rows.first + row) * group.dst.stride +
        tile.columns.first * Layout::step (group);

#pragma unroll
    for (int i = 0; i < CF_PER_THREAD; i++) {
      if (column + i * CF_WARP_WIDTH < tile.columns.count)
        Layout::store (line + (column + i * CF_WARP_WIDTH) * Layout::step (group), texels[i]);
    }
  }
}

/* As cf_sample(), but for the edge. The columns past the filter have no weight. */
template <typename Layout, typename Sum>
static __device__ __forceinline__ uint32_t
cf_filter_inside (
    const CfTexelGroup &group, CfInterpolation filter, CfTaps across, CfTaps down, Sum sum)
{
  constexpr int COLUMNS = CF_WARP_SPARE_COLUMNS + 1;
  float total = 0;

#pragma unroll 1
  for (int left = across.first; left <= across.last; left += COLUMNS) {
    const uint8_t *from = Layout::locate (group, left, down.first);
    float weights[COLUMNS], row_total = 0;

#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
      row_total += weights[i] = cf_taps_weight (&across, filter, left + i);
#pragma unroll 1
    for (int row = down.first; row <= down.last; row++, from += group.src.stride) {
      const float weight[] = { cf_taps_weight (&down, filter, row) };
      typename Layout::Word taps[COLUMNS];

      Layout::load (group, from, taps);
      sum.add (group, (const uint8_t *) taps, 0, weights, weight);
      total += weight[0] * row_total;
    }
  }
  return sum.template mean<false> (group, cf_reciprocal (total));
}

/* Calls draw (column, row) for a thread's share of a tile. A warp has 8 by 4 texels at a time. */
template <typename Draw>
static __device__ __forceinline__ void
cf_for_each_texel (const CfWarpTile &tile, Draw draw)
{
  constexpr int PATCHES_ACROSS = CF_WARP_SIDE / CF_WARP_WIDTH;

#pragma unroll 1
  for (unsigned i = threadIdx.x; i < CF_WARP_SIDE * CF_WARP_SIDE; i += CF_TILE_THREADS) {
    int column = i / 32 % PATCHES_ACROSS * CF_WARP_WIDTH + i % CF_WARP_WIDTH;
    int row = i / 32 / PATCHES_ACROSS * CF_WARP_HEIGHT + i % 32 / CF_WARP_WIDTH;

    asm volatile("" ::: "memory"); /* as above */
    if (column < tile.columns.count && row < tile.rows.count)
      draw (column, row);
  }
}

template <typename Layout>
static __device__ __forceinline__ void
cf_draw_wide_tile (const CfTexelGroup &group, const CfWarpTile &tile, CfInterpolation filter)
{
  cf_for_each_texel (tile, [&] (int column, int row) {
    CfSpot spot = cf_tile_spot (&tile, column, row);
    CfTaps across = cf_taps (filter, spot.x.at, cf_slope_ratio (spot.x), group.src.width);
    CfTaps down = cf_taps (filter, spot.y.at, cf_slope_ratio (spot.y), group.src.height);

    Layout::store (
        cf_texel_address (&group, &group.dst, tile.columns.first + column, tile.rows.first + row),
        Layout::apply ([&] (auto sum) {
          return cf_filter_inside<Layout> (group, filter, across, down, sum);
        }));
  });
}

/* Calls @function with the group's layout. Returns false if it has none. */
template <bool Aligned, typename Function>
static __device__ __forceinline__ bool
cf_with_layout (const CfTexelGroup &group, Function function)
{
  if (group.step == 1)
    function (CfLayout<Aligned, uint8_t, 1> ());
  else if (group.channels == 3)
    function (CfLayout<Aligned, uint8_t, 3> ());
  else if (group.step == 8)
    return false;
  else if (group.channels == 4 && group.alpha_channel >= 0)
    function (CfLayout<Aligned, uint8_t, 4, 4, true> ());
  else if (group.channels == 4)
    function (CfLayout<Aligned, uint8_t, 4> ());
  else if (group.sample_bytes == 1 && group.channels == 2)
    function (CfLayout<Aligned, uint8_t, 2> ());
  else if (group.sample_bytes == 1)
    function (CfLayout<Aligned, uint8_t, 1, 0> ());
  else if (group.channels == 2)
    function (CfLayout<Aligned, uint16_t, 2> ());
  else
    function (CfLayout<Aligned, uint16_t, 1> ());
  return true;
}
