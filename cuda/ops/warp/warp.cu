/* One warp fits the map over a tile, and then its block draws the tile. */
#include "ops/warp/inside.cuh"

/* Enough to hide the wait for the fit, at the price of spills in tiles at the picture's edge. */
constexpr int BLOCKS_AT_ONCE = cf_resident_blocks (CF_TILE_THREADS, 10);

static __device__ __forceinline__ CfWarpPoint
trace (const CfWarpMap &map, CfWarpPoint point)
{
  return cf_warp_trace (&map, map.projection, map.lens, point.x, point.y);
}

static __device__ __forceinline__ void
fit_tile (const CfWarpJob &job, const CfTexelGroup &group, int column, int row, CfWarpTile &tile)
{
  __shared__ float offsets[2][32];
  int lane = threadIdx.x % 32;
  CfTileSpan columns = cf_tile_span (column, group.dst.width);
  CfTileSpan rows = cf_tile_span (row, group.dst.height);
  CfWarpPoint node = trace (job.map, cf_tile_node_position (&group, columns, rows, lane));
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

static __device__ __forceinline__ CfSpot
trace_spot (const CfWarpMap &map, const CfTexelGroup &group, int x, int y)
{
  CfWarpPoint cross[CF_CROSS_POINTS];

#pragma unroll 1
  for (int i = 0; i < CF_CROSS_POINTS; i++) {
    cross[i] = trace (map, cf_cross_point (&group, x, y, i));
    if (isnan (cross[0].x))
      return { { NAN }, { NAN } };
  }
  return cf_spot_from_cross (&map, &group, cross);
}

static __device__ __forceinline__ void
draw_any (const CfWarpJob &job, const CfTexelGroup &group, const CfWarpTile &tile)
{
  cf_for_each_texel (tile, [&] (int column, int row) {
    int x = tile.columns.first + column, y = tile.rows.first + row;
    CfSpot spot = { { NAN }, { NAN } };

    if (cf_tile_is (&tile, CF_TILE_SEEN | CF_TILE_SMOOTH))
      spot = cf_tile_spot (&tile, column, row);
    else if (cf_tile_is (&tile, CF_TILE_SEEN))
      spot = trace_spot (job.map, group, x, y);

    float cover = cf_spot_cover (&job, &group, &spot, x, y);

    CF_WITH_TEXEL_KIND (&group, cf_warp_texel, &job, &group, spot, cover, x, y);
  });
}

/* The groups' rows of tiles are stacked in the grid, from @second_row and @third_row on. */
template <bool Aligned>
static __global__ void
__launch_bounds__ (CF_TILE_THREADS, BLOCKS_AT_ONCE)
    warp (const __grid_constant__ CfWarpJob job, int second_row, int third_row)
{
  __shared__ CfWarpTile tile;
  int row = blockIdx.y, index = (row >= second_row) + (row >= third_row);
  const CfTexelGroup &group = job.group[index];

  if ((int) blockIdx.x * CF_WARP_SIDE >= group.dst.width)
    return;
  if (threadIdx.x / 32 == blockIdx.x % (CF_TILE_THREADS / 32))
    fit_tile (job, group, blockIdx.x, row - (index == 2 ? third_row : index * second_row), tile);
  __syncthreads ();

  auto draw_inside = [&] (auto layout) {
    if (cf_tile_is (&tile, CF_TILE_PLAIN))
      cf_draw_plain_tile<decltype (layout)> (group, tile);
    else
      cf_draw_wide_tile<decltype (layout)> (group, tile, job.interpolation);
  };

  if (!cf_tile_is (&tile, CF_TILE_INSIDE) || !cf_with_layout<Aligned> (group, draw_inside))
    draw_any (job, group, tile);
}

gboolean
cf_warp_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *(const CfWarpJob *) data;
  int first_row[] = { 0, INT_MAX, INT_MAX };
  dim3 grid (cf_divide_up (job.width, CF_WARP_SIDE), 0);
  bool is_aligned = true;

  for (int i = 0; i < job.n_groups; i++) {
    is_aligned &= job.group[i].whole || job.group[i].channels == 3;
    first_row[i] = grid.y;
    grid.y += cf_divide_up (job.group[i].dst.height, CF_WARP_SIDE);
  }

  auto launch = is_aligned ? cf_launch<warp<true>, CfWarpJob, int, int>
                           : cf_launch<warp<false>, CfWarpJob, int, int>;
  return launch ({ grid, CF_TILE_THREADS }, stream, error, job, first_row[1], first_row[2]);
}
