/* One warp fits the map over a tile, and then its block draws the tile. */
#include "ops/warp/crowded.cuh"
#include "ops/warp/inside.cuh"

/* Enough to hide the wait for the fit, at the price of spills in tiles at the picture's edge. */
constexpr int BLOCKS_AT_ONCE = cf_resident_blocks (CF_TILE_THREADS, 9);

static __device__ __forceinline__ void
fit_tile (const CfWarpJob &job, const CfTexelGroup &group, int column, int row, CfWarpTile &tile)
{
  __shared__ float offsets[2][32];
  int lane = threadIdx.x % 32;
  CfTileSpan columns = cf_tile_span (column, group.dst.width);
  CfTileSpan rows = cf_tile_span (row, group.dst.height);
  CfWarpPoint node = cf_trace (job.map, cf_tile_node_position (&group, columns, rows, lane));
  CfWarpPoint centre = { __shfl_sync (~0u, node.x, CF_WARP_CENTRE_NODE),
    __shfl_sync (~0u, node.y, CF_WARP_CENTRE_NODE) };
  CfWarpPoint offset = cf_warp_offset (&job.map, &group, centre, node);

  offsets[0][lane] = offset.x;
  offsets[1][lane] = offset.y;
  __syncwarp ();
  if (lane < 2) {
    (lane ? tile.rows : tile.columns) = lane ? rows : columns;
    (lane ? tile.y : tile.x) =
        cf_tile_fit (&job, &group, columns, rows, offsets[lane], centre, lane);
  }
}

/* Draws the texels of @edge, or all if that is NULL. A warp then has 8 by 4 at a time. */
static __device__ __forceinline__ void
draw_any (const CfWarpJob &job, const CfTexelGroup &group, const CfWarpTile &tile,
    const CfEdgeTexels *edge)
{
  constexpr int PATCHES_ACROSS = CF_WARP_SIDE / CF_WARP_WIDTH;

#pragma unroll 1
  for (unsigned i = threadIdx.x + (edge ? 0 : blockIdx.z * CF_TILE_THREADS);
       i < (edge ? edge->count : CF_WARP_SIDE * CF_WARP_SIDE); i += CF_TILE_THREADS * gridDim.z) {
    int column = edge ? edge->index[i] % CF_WARP_SIDE
                      : i / 32 % PATCHES_ACROSS * CF_WARP_WIDTH + i % CF_WARP_WIDTH;
    int row = edge ? edge->index[i] / CF_WARP_SIDE
                   : i / 32 / PATCHES_ACROSS * CF_WARP_HEIGHT + i % 32 / CF_WARP_WIDTH;
    int x = tile.columns.first + column, y = tile.rows.first + row;
    CfSpot spot = { { NAN }, { NAN } };

    /* Holding the tile's terms from one texel to the next would take most of the registers. */
    asm volatile("" ::: "memory");
    if (column >= tile.columns.count || row >= tile.rows.count)
      continue;
    if (cf_tile_is (&tile, CF_TILE_SEEN | CF_TILE_SMOOTH))
      spot = cf_tile_spot (&tile, column, row);
    else if (cf_tile_is (&tile, CF_TILE_SEEN))
      spot = cf_trace_spot (job.map, group, x, y);

    float cover = cf_spot_cover (&job, &group, &spot, x, y);

    CF_WITH_TEXEL_KIND (&group, cf_warp_texel, &job, &group, spot, cover, x, y);
  }
}

template <bool Aligned>
static __device__ __forceinline__ void
draw_tile (
    const CfWarpJob &job, const CfTexelGroup &group, const CfWarpTile &tile, CfEdgeTexels &edge)
{
  auto draw_plain = [&] (auto layout) { cf_draw_plain_tile<decltype (layout)> (group, tile); };

  /* Most tiles are plain, and would pay 5% for going the way of the others. */
  if (job.interpolation == CF_INTERPOLATION_BILINEAR &&
      cf_tile_is (&tile, CF_TILE_REGULAR | CF_TILE_INSIDE) &&
      cf_tile_ratio (&tile) <= CF_WARP_PLAIN_RATIO && gridDim.z == 1 &&
      cf_with_layout<Aligned> (group, draw_plain))
    return;

  bool is_regular = cf_tile_is (&tile, CF_TILE_REGULAR);
  bool is_drawn = (is_regular || !cf_tile_is (&tile, CF_TILE_SEEN)) &&
      cf_with_layout<Aligned> (group, [&] (auto layout) {
        if (is_regular)
          cf_draw_regular_tile<decltype (layout)> (job, group, tile, edge);
        else
          cf_draw_empty_tile<decltype (layout)> (group, tile);
      });

  if (is_drawn && (!is_regular || cf_tile_is (&tile, CF_TILE_INSIDE)))
    return;
  __syncthreads ();
  draw_any (job, group, tile, is_drawn ? &edge : nullptr);
}

/* The groups' rows of tiles are stacked in the grid: the last group first, and each from its top
 * and bottom inwards. So the slowest tiles, of chroma and at the edges, do not come last. */
struct Rows {
  int first[CF_MAX_TEXEL_GROUPS], count[CF_MAX_TEXEL_GROUPS];
};

template <bool Aligned>
static __global__ void
__launch_bounds__ (CF_TILE_THREADS, BLOCKS_AT_ONCE) warp (const __grid_constant__ CfWarpJob job,
    const __grid_constant__ Rows rows, const __grid_constant__ CfCrowdedAreas crowded)
{
  __shared__ CfWarpTile tile;
  __shared__ CfEdgeTexels edge;
  __shared__ bool is_crowded;
  int index = ((int) blockIdx.y < rows.first[0]) + ((int) blockIdx.y < rows.first[1]);
  int turn = blockIdx.y - rows.first[index];
  int row = turn % 2 ? rows.count[index] - 1 - turn / 2 : turn / 2;
  int role = (threadIdx.x + blockIdx.x * 32) % CF_TILE_THREADS;
  const CfTexelGroup &group = job.group[index];

  if ((int) blockIdx.x * CF_WARP_SIDE >= group.dst.width)
    return;
  if (role < 32) {
    fit_tile (job, group, blockIdx.x, row, tile);
  } else if (role == 32) {
    edge.count = 0;
    is_crowded = crowded.find (index, blockIdx.x, row) < crowded.count;
  }
  __syncthreads ();
  if (!is_crowded)
    draw_tile<Aligned> (job, group, tile, edge);
}

gboolean
cf_warp_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *(const CfWarpJob *) data;
  dim3 grid (cf_divide_up (job.width, CF_WARP_SIDE), 0);
  bool is_aligned = true;
  CfCrowdedAreas crowded;
  Rows rows = {};

  for (int i = job.n_groups - 1; i >= 0; i--) {
    is_aligned &= job.group[i].whole || job.group[i].channels == 3;
    rows.first[i] = grid.y;
    grid.y += rows.count[i] = cf_divide_up (job.group[i].dst.height, CF_WARP_SIDE);
  }
  if ((int) (grid.x * grid.y) < 4 * cf_cuda_current_gpu ()->processors &&
      job.map.width > 2 * job.width)
    grid.z = CF_TILE_SHARES;

  auto launch = is_aligned ? cf_launch<warp<true>, CfWarpJob, Rows, CfCrowdedAreas>
                           : cf_launch<warp<false>, CfWarpJob, Rows, CfCrowdedAreas>;

  return cf_warp_draw_crowded (job, crowded, stream, error) &&
      launch ({ grid, CF_TILE_THREADS }, stream, error, job, rows, crowded);
}
