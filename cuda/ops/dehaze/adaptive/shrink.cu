#include "image/tile.cuh"
#include "ops/dehaze/adaptive/shrink.h"

/* A block makes one piece of a row of cells. Each thread sums down one tile's columns. */
constexpr int THREADS = 128, BLOCK_COLUMNS = THREADS * CF_TILE_WIDTH;

static_assert (CF_PIECE_CELLS == 32, "one warp finishes a piece");

template <typename Tile>
static __device__ __forceinline__ void
sum_down (const CfAdaptive &adaptive, const CfSurvey &survey, const CfRect &area, int left,
    CfColumn *columns)
{
  constexpr int GROUP = 1 << Tile::X_SHIFT;
  const CfFrame &src = adaptive.job.src;
  float first[Tile::WIDTH] = {}, rest[Tile::CHROMA_WIDTH][3] = {};

  /* Each lane works out one row. All rows are asked for before the first is needed. */
  CfCellRow own =
      cf_cell_row (&area, Tile::Y_SHIFT, blockIdx.y, min (threadIdx.x % 32, CF_CELL_ROWS));

#pragma unroll
  for (int index = 1; index <= CF_CELL_ROWS; index++) {
    int y = __shfl_sync (~0u, own.y, index);

    for (int r = 0; r < Tile::HEIGHT; r++)
      cf_prefetch (cf_frame_address (&src, 0, left, min (y + r, src.height - 1)));
    for (int c = 1; c < Tile::PLANES; c++)
      cf_prefetch (cf_frame_address (&src, c, left / GROUP, y / Tile::HEIGHT));
  }
#pragma unroll 1
  for (int index = 0; index <= CF_CELL_ROWS; index++) {
    CfCellRow row = { __shfl_sync (~0u, own.y, index),
      { __shfl_sync (~0u, own.shares[0], index), __shfl_sync (~0u, own.shares[1], index) } };
    Tile tile;

    if (row.shares[0] + row.shares[1] == 0)
      break;
    tile.place (src, left, row.y);
    tile.load (src);
#pragma unroll
    for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
      float weight = 1;

      if constexpr (Tile::COMPONENTS == 4)
        weight = src.format.has_alpha
            ? cf_divide (tile.fourth[i], (float) cf_format_max_value (&src.format))
            : 1;
      if (survey.lens.width > 0 &&
          cf_is_surround (&survey, left + i * GROUP, row.y,
              cf_samples_to_rgb (&adaptive, survey.white, tile.first[0][i * GROUP], tile.second[i],
                  tile.third[i])))
        weight = 0;
#pragma unroll
      for (int j = 0; j < GROUP * Tile::HEIGHT; j++)
        first[i * GROUP + j % GROUP] +=
            weight * row.shares[j / GROUP] * tile.first[j / GROUP][i * GROUP + j % GROUP];
      weight *= row.shares[0] + row.shares[1];
      rest[i][0] += weight * tile.second[i];
      rest[i][1] += weight * tile.third[i];
      rest[i][2] += weight;
    }
  }
#pragma unroll
  for (int x = 0; x < Tile::WIDTH; x++)
    columns[x] = { { first[x], rest[x / GROUP][0], rest[x / GROUP][1], rest[x / GROUP][2] } };
}

/* Not inlined: one copy serves the kernels of all formats. */
static __device__ __noinline__ CfRgb
look_of (const CfColorMap &map, CfRgb color)
{
  return cf_color_map_apply (&map, color);
}

static __device__ __forceinline__ void
store_piece (const CfAdaptive &adaptive, float white, const CfRect &area, const CfColumn &sum)
{
  CfThumbnail *thumbnail = &adaptive.scratch->thumbnail;
  CfRgb color = cf_cell_color (&adaptive, white, &sum);

  if (adaptive.to_look.needed)
    color = look_of (adaptive.to_look, color);

  float weight = cf_cell_weight (&area, &sum, color);

  cf_cell_set (thumbnail, blockIdx.x * CF_PIECE_CELLS + threadIdx.x, blockIdx.y, color, weight);

  float light = cf_luma (color.r, color.g, color.b) * weight;

  for (int apart = 16; apart > 0; apart /= 2) {
    light += __shfl_xor_sync (~0u, light, apart);
    weight += __shfl_xor_sync (~0u, weight, apart);
  }
  if (threadIdx.x < 2)
    thumbnail->piece_sums[blockIdx.y * gridDim.x + blockIdx.x][threadIdx.x] =
        threadIdx.x ? weight : light;
}

/* Also clears the counters of the next kernel, and fills its outputs with NaN. */
template <typename Tile>
static __global__ void
__launch_bounds__ (THREADS, 4) shrink (const __grid_constant__ CfAdaptive adaptive)
{
  __shared__ CfColumn columns[CF_COLUMN (BLOCK_COLUMNS)];

  cf_await_kernel_before ();

  const CfSurvey survey = adaptive.job.state->adaptive.survey;
  CfRect area = cf_adaptive_area (&adaptive, &survey);
  int thread = threadIdx.x, first = blockIdx.x * CF_PIECE_CELLS;
  int end = (int) ceilf (cf_cell_edge (area.x, area.width, first + CF_PIECE_CELLS));
  int block = blockIdx.y * gridDim.x + blockIdx.x;
  CfColumn sum = {};

  static_assert (sizeof (CfFeatures) % sizeof (uint4) == 0 &&
      sizeof (CfFeatures) <= sizeof (uint4) * CF_PIECES * THREADS);
  if (block * THREADS + thread < (int) (sizeof (CfFeatures) / sizeof (uint4)))
    ((uint4 *) &adaptive.scratch->features)[block * THREADS + thread] = { ~0u, ~0u, ~0u, ~0u };

  for (int left = (int) cf_cell_edge (area.x, area.width, first) / Tile::WIDTH * Tile::WIDTH;
       left < end; left += BLOCK_COLUMNS) {
    int x = min (left + thread * Tile::WIDTH, (end - 1) / Tile::WIDTH * Tile::WIDTH);

    if (left + thread / 32 * 32 * Tile::WIDTH < end)
      sum_down<Tile> (adaptive, survey, area, x, &columns[CF_COLUMN (thread * Tile::WIDTH)]);
    __syncthreads ();
    if (thread < CF_PIECE_CELLS)
      cf_cell_gather (&area, first + thread, columns, left, BLOCK_COLUMNS, &sum);
    __syncthreads ();
  }
  if (thread < CF_PIECE_CELLS)
    store_piece (adaptive, survey.white, area, sum);

  if (thread == CF_PIECE_CELLS && block < CF_CELLS + 2)
    cf_thumbnail_clear_border (&adaptive.scratch->thumbnail, block);
  if (thread == CF_PIECE_CELLS && block < (int) G_N_ELEMENTS (adaptive.scratch->progress))
    adaptive.scratch->progress[block][0] = 0;
}

gboolean
cf_adaptive_shrink_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  CfLaunch shape = { dim3 (CF_CELLS / CF_PIECE_CELLS, CF_CELLS), dim3 (THREADS) };

  shape.starts_early = adaptive->is_alone;
  return cf_with_tile (adaptive->job.src.format, [&] (auto tile) {
    return cf_launch<shrink<decltype (tile)>> (shape, stream, error, *adaptive);
  });
}
