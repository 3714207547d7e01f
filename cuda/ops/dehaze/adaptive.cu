/* The adaptive method's work on the grid, as one kernel: each step is quicker than a launch. */
#include "ops/dehaze/adaptive-cells.h"
#include "runtime/launch.cuh"

#include <cooperative_groups.h>
#include <cub/block/block_scan.cuh>

/* A thread has a column of the grid, and a bin of the histogram. */
constexpr int THREADS = CF_GRID_SIZE;
static_assert (CF_DARK_BINS == THREADS);


/* Calls @visit with the index of each word of a struct, shared out among the block. */
template <typename Struct, typename Visitor>
static __device__ __forceinline__ void
for_words (Visitor visit)
{
  constexpr int WORDS = sizeof (Struct) / sizeof (uint32_t);

#pragma unroll
  for (int first = 0; first < WORDS; first += THREADS) {
    if (first + (int) threadIdx.x < WORDS)
      visit (first + threadIdx.x);
  }
}

template <typename Struct>
static __device__ __forceinline__ void
clear (Struct &to)
{
  for_words<Struct> ([&] (int i) { ((uint32_t *) &to)[i] = 0; });
}

template <typename Struct>
static __device__ __forceinline__ void
copy (Struct &to, const Struct &from)
{
  for_words<Struct> ([&] (int i) { ((uint32_t *) &to)[i] = ((const uint32_t *) &from)[i]; });
}

template <typename Struct>
static __device__ __forceinline__ void
add (Struct &to, const Struct &from)
{
  for_words<Struct> ([&] (int i) {
    if (uint32_t value = ((const uint32_t *) &from)[i])
      atomicAdd ((uint32_t *) &to + i, value);
  });
}

/* Works out the shades of the rows above and below as well: that is quicker than waiting for the
 * blocks that own them. */
static __device__ __forceinline__ void
shade_column (const CfAdaptive &adaptive, int x, int y, CfTermRow &row)
{
  CfShade shades[CF_PATCH_SIZE];

#pragma unroll
  for (int i = 0; i < CF_PATCH_SIZE; i++)
    shades[i] = cf_cell_shade (&adaptive, x, y - CF_PATCH_RADIUS + i);
  adaptive.grid->shades[y][x] = shades[CF_PATCH_RADIUS];
  cf_cell_patch_down (&adaptive, x, y, shades, &row);
}

static __device__ __forceinline__ void
sum_across (int x, int y, const CfTermRow &row, CfRowSums &sums)
{
  CfTerms sum = {};
  float weight = 0;

#pragma unroll
  for (int i = 0; i <= 2 * CF_GUIDE_RADIUS; i++) {
    for (int t = 0; t < 4; t++)
      sum.term[t] += row.terms[x + i].term[t];
    weight += row.weights[x + i];
  }
  sums.terms[y][x] = sum;
  sums.weights[y][x] = weight;
}

/* Has no branches, so that all its loads are in flight at once. */
static __device__ __forceinline__ CfTerms
window_mean (const CfAdaptive &adaptive, int x, int y, const CfRowSums &sums)
{
  CfTerms sum = {};
  float weight = 0;

#pragma unroll
  for (int i = -CF_GUIDE_RADIUS; i <= CF_GUIDE_RADIUS; i++) {
    int line = cf_nearest_row (&adaptive, y + i);
    float share = cf_row_share (&adaptive, y + i);
    CfTerms terms = sums.terms[line][x];

    for (int t = 0; t < 4; t++)
      sum.term[t] += share * terms.term[t];
    weight += share * sums.weights[line][x];
  }
  return cf_window_mean (sum, weight);
}

/* The cells in the bins below this thread's. */
static __device__ __forceinline__ uint32_t
count_before (const CfRegionSums &tally)
{
  using Scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  uint32_t before;

  Scan (storage).ExclusiveSum (tally.bin_cells[threadIdx.x], before);
  return before;
}

/* Every block does this for itself, which spares the grid a wait. */
static __device__ __forceinline__ void
judge_scene (const CfAdaptive &adaptive, CfRegionSums &tally, CfScene &scene)
{
  __shared__ CfBands bands;
  __shared__ float zones[CF_DEHAZE_ZONES];

  copy (tally, adaptive.grid->tally);
  copy (scene.state, *adaptive.job.state);
  clear (bands);
  __syncthreads ();
  cf_bands_add_bin (&bands, &tally, threadIdx.x, count_before (tally));
  if (threadIdx.x < CF_DEHAZE_ZONES)
    zones[threadIdx.x] = cf_zone_luma (&tally, threadIdx.x);
  __syncthreads ();
  if (threadIdx.x == 0)
    cf_scene_judge (&scene, &adaptive, &tally, &bands, zones);
  __syncthreads ();
}

/* The last block also finishes the scene: it has no row if the GPU has room for one more. */
static __global__ void
__launch_bounds__ (THREADS, 1) analyse (const __grid_constant__ CfAdaptive adaptive)
{
  __shared__ CfRegionSums tally;
  __shared__ CfOutcome outcome;
  __shared__ CfScene scene;
  __shared__ CfTermRow row;
  auto all_blocks = cooperative_groups::this_grid ();
  CfGrid &grid = *adaptive.grid;
  int x = threadIdx.x;
  auto for_rows = [&] (auto... steps) {
    for (int y = blockIdx.x; y < adaptive.rows; y += gridDim.x)
      ((x < adaptive.columns ? steps (y) : void (), __syncthreads ()), ...);
  };

  clear (tally);
  clear (outcome);
  clear (row);
  __syncthreads ();
  for_rows ([&] (int y) { shade_column (adaptive, x, y, row); },
      [&] (int y) {
        cf_cell_patch (&adaptive, x, y, &row);
        cf_cell_tally (&adaptive, x, y, &tally);
      });
  add (grid.tally, tally);
  all_blocks.sync ();

  judge_scene (adaptive, tally, scene);
  for_rows ([&] (int y) { cf_cell_estimate (&adaptive, &scene, x, y, &row, &outcome); },
      [&] (int y) { sum_across (x, y, row, grid.moments); });
  all_blocks.sync ();

  for_rows (
      [&] (int y) {
        cf_cell_fit (
            &adaptive, &scene, x, y, window_mean (adaptive, x, y, grid.moments), &row, &outcome);
      },
      [&] (int y) { sum_across (x, y, row, grid.fits); });
  add (grid.outcome, outcome);
  all_blocks.sync ();

  for_rows ([&] (int y) {
    cf_cell_map (&adaptive, &scene, x, y, window_mean (adaptive, x, y, grid.fits));
  });
  if (blockIdx.x == gridDim.x - 1 && x == 0)
    cf_scene_finish (&scene, &adaptive, &tally);
}

static gboolean
run_analysis (const CfAdaptive &adaptive, CfStream *stream, GError **error)
{
  int processors;

  if (!cf_count_processors (&processors, error))
    return FALSE;
  /* Two blocks fit on any multiprocessor, whatever registers they use. */
  return cf_launch<analyse> (
      { dim3 (MIN (adaptive.rows + 1, 2 * processors)), dim3 (THREADS), 0, true }, stream, error,
      adaptive);
}

gboolean
cf_adaptive_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto *job = static_cast<const CfDehazeJob *> (data);
  CfAdaptive adaptive = cf_adaptive (job);

  if (!cf_adaptive_shrink_cuda (&adaptive, stream, error) ||
      !run_analysis (adaptive, stream, error))
    return FALSE;
  if (cf_dehaze_map_is_given (job))
    return cf_dehaze_recover_cuda (job, &job->transmission, stream, error);
  return job->dst.width == 0 || cf_adaptive_recover_cuda (&adaptive, stream, error);
}
