#include "image/tile.cuh"
#include "ops/dehaze/adaptive/thumbnail.h"

/* A block makes one piece of a row of cells. Each thread sums down one tile's columns. */
constexpr int THREADS = 128, BLOCK_COLUMNS = THREADS * CF_TILE_WIDTH;

static_assert (CF_PIECE_CELLS == 32, "one warp finishes a piece");
static_assert (sizeof (CfSummary) <= THREADS * sizeof (float), "one block copies it");

/* Where a column lies in its array. Threads each write eight, and gaps keep them off each other's
 * banks. */
#define COLUMN(x) ((x) + (x) / 8u)

static __device__ __forceinline__ void
prefetch (const void *address)
{
  asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
}

template <typename Tile>
static __device__ __forceinline__ void
sum_down (const CfAdaptive &adaptive, const CfBorders &borders, const CfRect &area, int left,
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
      prefetch (cf_frame_address (&src, 0, left, min (y + r, src.height - 1)));
    for (int c = 1; c < Tile::PLANES; c++)
      prefetch (cf_frame_address (&src, c, left / GROUP, y / Tile::HEIGHT));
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
      if (borders.has_surround &&
          cf_is_surround (&borders, left + i * GROUP, row.y,
              cf_samples_to_rgb (&adaptive, borders.white, tile.first[0][i * GROUP], tile.second[i],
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

/* The part of cell @x in the @count columns that begin at pixel @left. */
static __device__ __forceinline__ void
sum_across (const CfRect *area, int x, const CfColumn *columns, int left, int count, CfColumn *sum)
{
  float from = cf_cell_edge (area->x, area->width, x) - (float) left;
  float to = cf_cell_edge (area->x, area->width, x + 1) - (float) left;
  int first = MAX ((int) floorf (from), 0), last = MIN ((int) ceilf (to), count) - 1;

  if (first > last)
    return;

  float head = cf_overlap (first, from, to), tail = last > first ? cf_overlap (last, from, to) : 0;

  for (int c = 0; c < 4; c++)
    sum->term[c] += columns[COLUMN (first)].term[c] * head + columns[COLUMN (last)].term[c] * tail;
  for (int i = first + 1; i < last; i++) {
    for (int c = 0; c < 4; c++)
      sum->term[c] += columns[COLUMN (i)].term[c];
  }
}

/* Not inlined: one copy serves the kernels of all formats. */
static __device__ __noinline__ CfRgb
to_sdr (const CfColorMap &map, CfRgb color)
{
  return cf_color_map_apply (&map, color);
}

static __device__ __forceinline__ void
store_piece (const CfAdaptive &adaptive, float white, const CfRect &area, const CfColumn &sum)
{
  CfThumbnail *thumbnail = &adaptive.scratch->estimates[blockIdx.z].thumbnail;
  CfRgb color = cf_cell_color (&adaptive, white, &sum);
  int x = blockIdx.x * CF_PIECE_CELLS + threadIdx.x;

  if (adaptive.to_sdr.needed)
    color = to_sdr (adaptive.to_sdr, color);

  float weight = cf_cell_weight (&area, &sum), light = cf_luma (color.r, color.g, color.b) * weight;

  cf_cell_set (thumbnail, x, blockIdx.y, color, weight);
  if (x == 0 || x == CF_CELLS - 1)
    cf_cell_set (thumbnail, x ? -1 : CF_CELLS, blockIdx.y, color,
        cf_adaptive_wraps (&adaptive, blockIdx.z) ? weight : 0);
  light = cf_sum_over_lanes (light);
  weight = cf_sum_over_lanes (weight);
  if (threadIdx.x < 2)
    thumbnail->piece_sums[blockIdx.y * gridDim.x + blockIdx.x][threadIdx.x] =
        threadIdx.x ? weight : light;
}

template <typename Tile>
static __global__ void
__launch_bounds__ (THREADS, 4) make_thumbnail (const __grid_constant__ CfAdaptive adaptive)
{
  __shared__ CfColumn columns[COLUMN (BLOCK_COLUMNS)];

  cf_await_kernel_before ();
  cf_admit_next_kernel ();

  const CfBorders borders = adaptive.job.state->adaptive.summary.borders;
  CfRect area = cf_thumbnail_area (&adaptive, &borders, blockIdx.z);
  int thread = threadIdx.x, first = blockIdx.x * CF_PIECE_CELLS;
  int end = (int) ceilf (cf_cell_edge (area.x, area.width, first + CF_PIECE_CELLS));
  int block = blockIdx.y * gridDim.x + blockIdx.x;
  CfColumn sum = {};

  for (int left = (int) cf_cell_edge (area.x, area.width, first) / Tile::WIDTH * Tile::WIDTH;
       left < end; left += BLOCK_COLUMNS) {
    int x = min (left + thread * Tile::WIDTH, (end - 1) / Tile::WIDTH * Tile::WIDTH);

    if (left + thread / 32 * 32 * Tile::WIDTH < end)
      sum_down<Tile> (adaptive, borders, area, x, &columns[COLUMN (thread * Tile::WIDTH)]);
    __syncthreads ();
    if (thread < CF_PIECE_CELLS)
      sum_across (&area, first + thread, columns, left, BLOCK_COLUMNS, &sum);
    __syncthreads ();
  }
  if (thread < CF_PIECE_CELLS)
    store_piece (adaptive, borders.white, area, sum);
  if (thread == CF_PIECE_CELLS && block < CF_CELLS + 2)
    cf_thumbnail_clear_margin (&adaptive.scratch->estimates[blockIdx.z].thumbnail, block);
  if (block + blockIdx.z == 0 && thread < (int) (sizeof (CfSummary) / sizeof (float)))
    ((float *) &adaptive.scratch->before)[thread] =
        ((const float *) &adaptive.job.state->adaptive.summary)[thread];
}

gboolean
cf_thumbnail_make_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  CfLaunch shape = { dim3 (CF_CELLS / CF_PIECE_CELLS, CF_CELLS, adaptive->estimates),
    dim3 (THREADS) };

  shape.starts_early = adaptive->is_alone;
  return cf_with_tile (adaptive->job.src.format, [&] (auto tile) {
    return cf_launch<make_thumbnail<decltype (tile)>> (shape, stream, error, *adaptive);
  });
}
