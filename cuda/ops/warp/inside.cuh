/* Drawing the texels of a regular tile that are clear of the picture's edge, whose filters read the
 * source where it lies. */
#pragma once

#include "image/resample/cuda/affine-filters.cuh"
#include "ops/warp/tile.h"

constexpr int CF_TILE_THREADS = 128;
/* A small frame with wide filters has this many blocks for each tile, along the grid's z. */
constexpr int CF_TILE_SHARES = CF_WARP_SIDE * CF_WARP_SIDE / CF_TILE_THREADS;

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

/* The columns past the filter have no weight. */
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

/* A sampler gives a texel from its spot. It may read SPARE columns past its filter. */
struct CfNearestSampler {
  static constexpr int SPARE = 0;

  template <typename Layout>
  static __device__ __forceinline__ uint32_t sample (
      const CfTexelGroup &group, CfInterpolation filter, CfSpot spot)
  {
    typename Layout::Word texel[1];

    Layout::load (
        group, Layout::locate (group, (int) (spot.x.at + 0.5f), (int) (spot.y.at + 0.5f)), texel);
    return texel[0];
  }
};

/* As CfFixedFilter, but each texel has its own width. */
template <int Taps, bool Widened>
struct CfFixedSampler {
  static constexpr int SPARE = 0;

  struct Axis {
    float reach, narrowing, fraction;
    unsigned first;

    __device__ __forceinline__ explicit Axis (CfSlope slope)
    {
      reach = Widened ? cf_slope_stretch (slope) : 0.5f * Taps;
      narrowing = Widened && Taps > 3 ? cf_reciprocal (reach) : 1;
      first = cf_split_index (slope.at - reach + 1, fraction);
    }
  };

  template <typename Layout>
  static __device__ __forceinline__ uint32_t sample (
      const CfTexelGroup &group, CfInterpolation filter, CfSpot spot)
  {
    Axis x (spot.x), y (spot.y);
    const uint8_t *from = Layout::locate (group, x.first, y.first);
    typename Layout::Word taps[Taps][Taps];

#pragma unroll
    for (int j = 0; j < Taps; j++, from += (unsigned) group.src.stride)
      Layout::load (group, from, taps[j]);
    return Layout::apply ([&] (auto sum) {
      return CfFixedFilter<Taps, Widened>::template apply<decltype (sum)> (
          group, (const uint8_t *) taps, sizeof taps[0], x.fraction, y.fraction, x, y);
    });
  }
};

struct CfAnySampler {
  static constexpr int SPARE = CF_WARP_SPARE_COLUMNS;

  template <typename Layout>
  static __device__ __forceinline__ uint32_t sample (
      const CfTexelGroup &group, CfInterpolation filter, CfSpot spot)
  {
    CfTaps across = cf_taps (filter, spot.x.at, cf_slope_stretch (spot.x), group.src.width);
    CfTaps down = cf_taps (filter, spot.y.at, cf_slope_stretch (spot.y), group.src.height);

    return Layout::apply (
        [&] (auto sum) { return cf_filter_inside<Layout> (group, filter, across, down, sum); });
  }
};

/* The texels of a tile that are near the picture's edge. In a list they keep all lanes busy. */
struct CfEdgeTexels {
  unsigned count;
  uint16_t index[CF_WARP_SIDE * CF_WARP_SIDE];
};

template <typename Layout, typename Sampler>
static __device__ __forceinline__ void
cf_draw_sampled_tile (
    const CfWarpJob &job, const CfTexelGroup &group, const CfWarpTile &tile, CfEdgeTexels &edge)
{
  constexpr int ROWS = CF_TILE_THREADS / CF_WARP_WIDTH;
  bool is_inside = cf_tile_is (&tile, CF_TILE_INSIDE), is_shared = gridDim.z > 1;

#pragma unroll 1
  for (int row = threadIdx.x / CF_WARP_WIDTH + blockIdx.z % 2 * ROWS; row < tile.rows.count;
       row += is_shared ? CF_WARP_SIDE : ROWS) {
    asm volatile("" ::: "memory"); /* as above */
    CfRowFit u = cf_row_fit (&tile, &tile.x, row), v = cf_row_fit (&tile, &tile.y, row);
    uint8_t *line =
        cf_texel_address (&group, &group.dst, tile.columns.first, tile.rows.first + row);

#pragma unroll 1
    for (int column = threadIdx.x % CF_WARP_WIDTH + blockIdx.z / 2 * CF_WARP_WIDTH;
         column < tile.columns.count; column += is_shared ? CF_WARP_SIDE : CF_WARP_WIDTH) {
      CfSpot spot = { cf_row_slope (&tile, &u, column), cf_row_slope (&tile, &v, column) };
      uint8_t *to = line + column * Layout::step (group);

      if (!is_inside) {
        CfCoverage coverage = cf_tile_classify (
            &job, &group, cf_tile_ratio (&tile), Sampler::SPARE, &spot.x.at, spot.y.at);

        if (coverage == CF_COVERAGE_NONE)
          Layout::store (to, (uint32_t) group.background);
        else if (coverage == CF_COVERAGE_PARTIAL)
          edge.index[atomicAdd (&edge.count, 1)] = row * CF_WARP_SIDE + column;
        if (coverage != CF_COVERAGE_FULL)
          continue;
      }
      Layout::store (to, Sampler::template sample<Layout> (group, job.interpolation, spot));
    }
  }
}

template <typename Layout>
static __device__ __forceinline__ void
cf_draw_regular_tile (
    const CfWarpJob &job, const CfTexelGroup &group, const CfWarpTile &tile, CfEdgeTexels &edge)
{
  float ratio = cf_tile_ratio (&tile);
  bool is_bilinear = job.interpolation == CF_INTERPOLATION_BILINEAR;

  if (is_bilinear && ratio <= 1.5f)
    cf_draw_sampled_tile<Layout, CfFixedSampler<3, true>> (job, group, tile, edge);
  else if (is_bilinear && ratio <= 2)
    cf_draw_sampled_tile<Layout, CfFixedSampler<4, true>> (job, group, tile, edge);
  else if (job.interpolation == CF_INTERPOLATION_BICUBIC && ratio <= CF_WARP_PLAIN_RATIO)
    cf_draw_sampled_tile<Layout, CfFixedSampler<4, false>> (job, group, tile, edge);
  else if (job.interpolation == CF_INTERPOLATION_NEAREST)
    cf_draw_sampled_tile<Layout, CfNearestSampler> (job, group, tile, edge);
  else
    cf_draw_sampled_tile<Layout, CfAnySampler> (job, group, tile, edge);
}

template <typename Layout>
static __device__ __forceinline__ void
cf_draw_empty_tile (const CfTexelGroup &group, const CfWarpTile &tile)
{
  int column = threadIdx.x % CF_WARP_SIDE;
  int rows = column < tile.columns.count && blockIdx.z == 0 ? tile.rows.count : 0;

#pragma unroll 1
  for (int row = threadIdx.x / CF_WARP_SIDE; row < rows; row += CF_TILE_THREADS / CF_WARP_SIDE)
    Layout::store (
        cf_texel_address (&group, &group.dst, tile.columns.first + column, tile.rows.first + row),
        (uint32_t) group.background);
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
