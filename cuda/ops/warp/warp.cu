/* One warp fits the map over a tile, and then its block draws the tile. */
#include "image/resample/bilinear.cuh"
#include "ops/warp/tile.h"

constexpr int THREADS = 128;
/* A thread draws a few texels of a row. The lanes of a warp make a patch whose taps lie close
 * together however the view is rolled. */
constexpr int LANES_ACROSS = 8, PER_ROW = CF_WARP_SIDE / LANES_ACROSS;
constexpr int ROWS_AT_ONCE = 32 / LANES_ACROSS;

/* The groups' rows of tiles are stacked in the grid. */
struct Stack {
  int first_row[CF_MAX_TEXEL_GROUPS];
};

static __device__ __forceinline__ CfWarpPoint
trace (const CfWarpMap &map, CfWarpPoint point)
{
  return cf_warp_trace (&map, map.projection, map.lens, point.x, point.y);
}

static __device__ __forceinline__ void
fit_tile (const CfWarpJob &job, const CfTexelGroup &group, int column, int row,
    float (&offsets)[2][32], CfWarpTile &tile)
{
  int lane = threadIdx.x % 32;
  CfTileSpan columns = cf_tile_span (column, group.dst.width);
  CfTileSpan rows = cf_tile_span (row, group.dst.height);
  CfWarpPoint node = trace (job.map, cf_tile_node_position (&group, columns, rows, lane));
  CfWarpPoint centre = { __shfl_sync (~0u, node.x, CF_WARP_CENTRE_NODE),
    __shfl_sync (~0u, node.y, CF_WARP_CENTRE_NODE) };

  offsets[0][lane] = cf_warp_shortest (&job.map, node.x - centre.x);
  offsets[1][lane] = node.y - centre.y;
  __syncwarp ();
  if (lane < 2) {
    (lane ? tile.rows : tile.columns) = lane ? rows : columns;
    (lane ? tile.y : tile.x) = cf_tile_fit (&job, &group, columns, rows, offsets[lane],
        lane ? centre.y : cf_warp_wrap (&job.map, centre.x), lane);
  }
}

/* Rounding down in the sum with 2^23 leaves the whole part in the low bits. */
static __device__ __forceinline__ unsigned
split (float index, float &fraction)
{
  float shifted = __fadd_rd (index, 0x1p23f);

  fraction = index - (shifted - 0x1p23f);
  return __float_as_uint (shifted) - __float_as_uint (0x1p23f);
}

template <int Bytes>
static __device__ __forceinline__ uint32_t
load (const uint8_t *from)
{
  if constexpr (Bytes == 3)
    return __ldg (from) | __ldg (from + 1) << 8 | __ldg (from + 2) << 16;
  else
    return __ldg ((const typename CfTexelType<uint8_t, Bytes>::Word *) from);
}

/* A thread's texels of one row of a tile that is inside. */
template <int Bytes, int Step, bool HasAlpha>
struct InsideRow {
  /* Neighbours that one thread writes as an integer. */
  static constexpr int TOGETHER = 4 / Bytes;

  static __device__ __forceinline__ int column (int i)
  {
    return (threadIdx.x % LANES_ACROSS + i / TOGETHER * LANES_ACROSS) * TOGETHER + i % TOGETHER;
  }

  static __device__ __forceinline__ void filter (
      const CfTexelGroup &group, const CfWarpTile &tile, int y, uint32_t (&texels)[PER_ROW])
  {
    const CfTexels &src = group.src;
    float down = cf_tile_span_at (&tile.rows, y), right[PER_ROW], below[PER_ROW];
    CfCubic u = cf_cubic_in_texels (cf_fit_row (&tile.x, down), src.x);
    CfCubic v = cf_cubic_in_texels (cf_fit_row (&tile.y, down), src.y);
    unsigned stride = src.stride, step = Step ? Step : group.step;
    uint32_t taps[PER_ROW][4];

#pragma unroll
    for (int i = 0; i < PER_ROW; i++) {
      float across = cf_tile_span_at (
          &tile.columns, tile.columns.first + min (column (i), tile.columns.count - 1));
      unsigned left = split (cf_cubic_at (u, across), right[i]);
      unsigned top = split (cf_cubic_at (v, across), below[i]);
      const uint8_t *corner = src.data + (top * stride + left * step);

#pragma unroll
      for (int k = 0; k < 4; k++)
        taps[i][k] = load<Bytes> (corner + k / 2 * stride + k % 2 * step);
    }
#pragma unroll
    for (int i = 0; i < PER_ROW; i++)
      texels[i] =
          cf_mix_bilinear<Bytes, HasAlpha> (taps[i], right[i], below[i], group.alpha_channel);
  }

  static __device__ __forceinline__ void store (
      const CfTexelGroup &group, const CfWarpTile &tile, int y, const uint32_t (&texels)[PER_ROW])
  {
    uint8_t *row = cf_texel_address (&group, &group.dst, tile.columns.first, y);

    if (Bytes == Step && Bytes != 3 && tile.columns.count == CF_WARP_SIDE &&
        (uintptr_t) row % 4 == 0) {
#pragma unroll
      for (int i = 0; i < PER_ROW; i += TOGETHER) {
        uint32_t word = 0;

#pragma unroll
        for (int k = 0; k < TOGETHER; k++)
          word |= texels[i + k] << k * 8 * Bytes;
        *(uint32_t *) (row + column (i) * Bytes) = word;
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < PER_ROW; i++) {
      for (int k = 0; k < Bytes && column (i) < tile.columns.count; k++)
        row[column (i) * (Step ? Step : group.step) + k] = texels[i] >> 8 * k;
    }
  }
};

/* A Step of 0 is the group's. */
template <int Warps, int Bytes, int Step = Bytes, bool HasAlpha = false>
static __device__ __forceinline__ void
draw_inside_as (const CfTexelGroup &group, const CfWarpTile &tile)
{
  using Row = InsideRow<Bytes, Step, HasAlpha>;

#pragma unroll 1
  for (int y = threadIdx.x % (32 * Warps) / LANES_ACROSS; y < tile.rows.count;
       y += Warps * ROWS_AT_ONCE) {
    uint32_t texels[PER_ROW];

    /* Holding the tile's terms from one row to the next would take half of the registers. */
    asm volatile("" ::: "memory");
    Row::filter (group, tile, tile.rows.first + y, texels);
    Row::store (group, tile, tile.rows.first + y, texels);
  }
}

static __device__ __forceinline__ bool
is_quick (const CfTexelGroup &group, const CfWarpTile &tile)
{
  return cf_tile_kind (&tile) == CF_TILE_INSIDE && (group.whole || group.channels == 3);
}

template <int Warps>
static __device__ __forceinline__ void
draw_inside (const CfTexelGroup &group, const CfWarpTile &tile)
{
  if (group.step == 1)
    draw_inside_as<Warps, 1> (group, tile);
  else if (group.channels == 1)
    draw_inside_as<Warps, 1, 0> (group, tile);
  else if (group.channels == 2)
    draw_inside_as<Warps, 2> (group, tile);
  else if (group.channels == 3)
    draw_inside_as<Warps, 3> (group, tile);
  else if (group.alpha_channel < 0)
    draw_inside_as<Warps, 4> (group, tile);
  else
    draw_inside_as<Warps, 4, 4, true> (group, tile);
}

static __device__ __noinline__ CfSpot
trace_spot (const CfWarpMap &map, const CfTexelGroup &group, int x, int y)
{
  CfWarpPoint cross[CF_CROSS_POINTS];

#pragma unroll
  for (int i = 0; i < CF_CROSS_POINTS; i++) {
    cross[i] = trace (map, cf_cross_point (&group, x, y, i));
    if (isnan (cross[0].x))
      return { { NAN }, { NAN } };
  }
  return cf_spot_from_cross (&map, cross);
}

static __device__ __forceinline__ void
draw_any_as (
    const CfWarpJob &job, const CfTexelGroup &group, const CfWarpTile &tile, CfTexelKind texel_kind)
{
  CfTileKind kind = cf_tile_kind (&tile);
  int column = threadIdx.x / 32 * LANES_ACROSS + threadIdx.x % LANES_ACROSS;

  if (column >= tile.columns.count)
    return;
#pragma unroll 1
  for (int row = threadIdx.x % 32 / LANES_ACROSS; row < tile.rows.count; row += ROWS_AT_ONCE) {
    int x = tile.columns.first + column, y = tile.rows.first + row;

    asm volatile("" ::: "memory");
    if (kind == CF_TILE_EMPTY)
      cf_texel_write (&group, texel_kind, x, y, group.background);
    else
      cf_warp_texel (&job, &group,
          kind == CF_TILE_ROUGH ? trace_spot (job.map, group, x, y) : cf_tile_spot (&tile, x, y), x,
          y, texel_kind);
  }
}

static __device__ __noinline__ void
draw_any (const CfWarpJob &job, const CfTexelGroup &group, const CfWarpTile &tile)
{
  CF_WITH_TEXEL_KIND (&group, draw_any_as, job, group, tile);
}

template <int TILES, int BLOCKS>
static __global__ void
__launch_bounds__ (THREADS, BLOCKS) warp (const __grid_constant__ CfWarpJob job, Stack stack)
{
  constexpr int WARPS = THREADS / 32 / TILES;
  __shared__ float offsets[TILES][2][32];
  __shared__ __align__ (16) CfWarpTile tiles[TILES];
  int row = blockIdx.y, index = (row >= stack.first_row[1]) + (row >= stack.first_row[2]);
  const CfTexelGroup &group = job.group[index];
  int first = blockIdx.x * TILES, own = threadIdx.x / 32 / WARPS;
  int count = min (cf_divide_up (group.dst.width, CF_WARP_SIDE) - first, TILES);

  row -= index == 2 ? stack.first_row[2] : index ? stack.first_row[1] : 0;
  if (own < count && threadIdx.x / 32 % WARPS == blockIdx.x % WARPS)
    fit_tile (job, group, first + own, row, offsets[own], tiles[own]);
  __syncthreads ();
  if (own < count && is_quick (group, tiles[own])) {
    draw_inside<WARPS> (group, tiles[own]);
  }
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    if (!is_quick (group, tiles[i]))
      draw_any (job, group, tiles[i]);
  }
}

template <int TILES, int BLOCKS>
static gboolean
launch (const CfWarpJob &job, CfStream *stream, GError **error)
{
  Stack stack = { { 0, INT_MAX, INT_MAX } };
  dim3 grid (cf_divide_up (job.width, CF_WARP_SIDE * TILES), 0);

  for (int i = 0; i < job.n_groups; i++) {
    stack.first_row[i] = grid.y;
    grid.y += cf_divide_up (job.group[i].dst.height, CF_WARP_SIDE);
  }
  return cf_launch<warp<TILES, BLOCKS>> ({ grid, THREADS }, stream, error, job, stack);
}

gboolean
cf_warp_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *(const CfWarpJob *) data;

  return launch<1, 12> (job, stream, error);
}
