/* The adaptive method's two passes over the whole frame, on the GPU. */
#include "image/tile.cuh"
#include "ops/dehaze/adaptive-cells.h"

/* A block of the first pass averages this many cells of one row. */
constexpr int CELLS_PER_BLOCK = 16;
constexpr int SHRINK_THREADS_ACROSS = 32, SHRINK_THREADS_DOWN = 4;

/* The sums down the columns of a tile. Floats are exact: a cell has fewer than 256 rows. */
template <typename Tile>
struct ColumnSums {
  float first[Tile::WIDTH] = {}, second[Tile::CHROMA_WIDTH] = {}, third[Tile::CHROMA_WIDTH] = {};

  __device__ __forceinline__ void add (const Tile &tile)
  {
#pragma unroll
    for (int i = 0; i < Tile::HEIGHT * Tile::WIDTH; i++) {
      if (i / Tile::WIDTH < tile.rows)
        first[i % Tile::WIDTH] += tile.first[i / Tile::WIDTH][i % Tile::WIDTH];
    }
#pragma unroll
    for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
      second[i] += tile.second[i];
      third[i] += tile.third[i];
    }
  }

  /* Adds each column to its cell, if that is one of the @count that begin at @edges. */
  __device__ __forceinline__ void hand_in (
      int x, int width, int cell, const int *edges, int count, uint32_t (*sums)[3]) const
  {
    constexpr int GROUP = 1 << Tile::X_SHIFT;
    uint32_t run[3] = {};

#pragma unroll
    for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
      int group = x / GROUP + i;

      if (group < edges[0] || cell >= count)
        continue;
#pragma unroll
      for (int j = i * GROUP; j < (i + 1) * GROUP; j++)
        run[0] += x + j < width ? (uint32_t) first[j] : 0;
      run[1] += (uint32_t) second[i];
      run[2] += (uint32_t) third[i];
      if (i == Tile::CHROMA_WIDTH - 1 || group + 1 == edges[cell + 1]) {
#pragma unroll
        for (int c = 0; c < 3; c++) {
          atomicAdd (&sums[cell][c], run[c]);
          run[c] = 0;
        }
        cell++;
      }
    }
  }
};

/* Also clears the sums that the next kernel adds to. */
template <typename Tile>
static __global__ void
shrink (const __grid_constant__ CfAdaptive adaptive)
{
  __shared__ uint32_t sums[CELLS_PER_BLOCK][3];
  __shared__ int edges[CELLS_PER_BLOCK + 1];
  const CfFrame &src = adaptive.job.src;
  int thread = threadIdx.y * SHRINK_THREADS_ACROSS + threadIdx.x;
  int first = blockIdx.x * CELLS_PER_BLOCK, count = min (CELLS_PER_BLOCK, adaptive.columns - first);
  int top = cf_cell_edge (blockIdx.y, adaptive.rows, adaptive.groups_down);
  int bottom = cf_cell_edge (blockIdx.y + 1, adaptive.rows, adaptive.groups_down);

  if (thread <= count)
    edges[thread] = cf_cell_edge (first + thread, adaptive.columns, adaptive.groups_across);
  if (thread < CELLS_PER_BLOCK * 3)
    sums[thread / 3][thread % 3] = 0;
  if (blockIdx.x == 0 && blockIdx.y == 0) {
    for (int i = thread; i < (int) (sizeof (CfRegionSums) / 4); i += blockDim.x * blockDim.y)
      ((uint32_t *) &adaptive.grid->tally)[i] = 0;
    if (thread == 0)
      adaptive.grid->outcome = {};
  }
  __syncthreads ();

  for (int column = edges[0] / Tile::CHROMA_WIDTH + threadIdx.x;
       column * Tile::CHROMA_WIDTH < edges[count]; column += SHRINK_THREADS_ACROSS) {
    int group = max (column * Tile::CHROMA_WIDTH, edges[0]);
    int cell = ((group + 1) * adaptive.columns - 1) / adaptive.groups_across - first;
    ColumnSums<Tile> columns;

    for (int row = top + threadIdx.y; row < bottom; row += SHRINK_THREADS_DOWN) {
      Tile tile;

      tile.place (src, column * Tile::WIDTH, row * Tile::HEIGHT);
      tile.load (src);
      columns.add (tile);
    }
    columns.hand_in (column * Tile::WIDTH, src.width, cell, edges, count, sums);
  }
  __syncthreads ();

  if (thread < count)
    cf_cell_average (&adaptive, first + thread, blockIdx.y, sums[thread]);
}

gboolean
cf_adaptive_shrink_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  CfLaunch shape = { dim3 (cf_divide_up (adaptive->columns, CELLS_PER_BLOCK), adaptive->rows),
    dim3 (SHRINK_THREADS_ACROSS, SHRINK_THREADS_DOWN) };

  return cf_with_tile (adaptive->job.src.format, [&] (auto tile) {
    return cf_launch<shrink<decltype (tile)>> (shape, stream, error, *adaptive);
  });
}

/* The maps along a tile's row. A tile is seldom wider than a cell, so the two columns of the grid
 * that one group lies between mostly serve the next group too. */
struct MapWalk {
  const CfAdaptive &adaptive;
  CfBetween rows;
  float column;
  CfMaps left, right;

  __device__ __forceinline__ MapWalk (const CfAdaptive &adaptive, int x, int y)
      : adaptive (adaptive), rows (cf_between (y, adaptive.y_scale, adaptive.rows))
  {
    CfBetween columns = cf_between (x, adaptive.x_scale, adaptive.columns);

    column = (float) columns.before;
    left = cf_maps_between_rows (adaptive.grid, columns.before, rows);
    right = cf_maps_between_rows (adaptive.grid, columns.after, rows);
  }

  __device__ __forceinline__ CfMaps step_to (int x)
  {
    float position = cf_centre_among (x, adaptive.x_scale, adaptive.columns);

    if (position > column + 1) {
      column++;
      left = right;
      right = cf_maps_between_rows (adaptive.grid, (int) column + 1, rows);
    }
    return cf_maps_mix (left, right, position - column);
  }
};

/* The usual view has a kernel of its own, without the others' branches. */
template <typename Tile, bool AnyView>
static __global__ void __launch_bounds__ (256, AnyView ? 1 : 4)
    recover (const __grid_constant__ CfAdaptive adaptive)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT, PIXELS = WIDTH * Tile::HEIGHT;
  Tile tile;

  if (!tile.claim (adaptive.job.src))
    return;

  CfTone tone = adaptive.grid->tone;
  MapWalk walk (adaptive, tile.x / WIDTH, tile.y / Tile::HEIGHT);

  tile.load (adaptive.job.src);
#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    CfMaps maps = walk.step_to (tile.x / WIDTH + i);
    CfGroup group;

    CF_GROUP_LOAD (group, tile, i, WIDTH, Tile::HEIGHT);
    if (AnyView && adaptive.recovery.paints)
      cf_adaptive_paint (&group, PIXELS, Tile::MODEL, &adaptive, maps);
    else if (!AnyView || tile.x + i * WIDTH >= adaptive.recovery.left)
      cf_adaptive_recover (&group, PIXELS, Tile::MODEL, &adaptive, &tone, maps);
    CF_GROUP_STORE (group, tile, i, WIDTH, Tile::HEIGHT);
  }
  tile.store (adaptive.job.dst);
}

gboolean
cf_adaptive_recover_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  const CfFrame &src = adaptive->job.src;

  return cf_with_tile (src.format, [&] (auto tile) {
    using Tile = decltype (tile);
    CfLaunch shape = Tile::cover (src.width, src.height);

    if (adaptive->job.settings.view == CF_DEHAZE_VIEW_RESULT)
      return cf_launch<recover<Tile, false>> (shape, stream, error, *adaptive);
    return cf_launch<recover<Tile, true>> (shape, stream, error, *adaptive);
  });
}
