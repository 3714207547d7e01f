/* Scaling. Columns and lines are the output's, named as they lie in the source: a quarter turn
 * swaps them only as they are stored.
 *
 * A block works out the weights of a stack of tiles. For each, it filters down from the source into
 * shared memory, and then across. */
#include "image/resample/cuda/scale-across.cuh"
#include "image/resample/cuda/scale-down.cuh"

constexpr int THREADS = 256, LINES = CF_LINES, MAX_COLUMNS = 128, MIN_COLUMNS = 4;
constexpr int BLOCKS_PER_PROCESSOR = 3, MAX_STACK = 7;
constexpr int SHARED_BYTES = 40 << 10;

/* A group's tile, and where its parts lie in shared memory. Sizes are in bytes. */
struct Tiling {
  int columns, stack;
  int tiles, stacks;          /* from top to bottom; stacks differ in height by one at most */
  int across_taps, down_taps; /* rounded up to pairs */
  int row_bytes, line_pitch;
  int down_weights, lines, stage, size;
};

struct Tilings {
  Tiling of[CF_MAX_TEXEL_GROUPS];
};

static Tiling
plan_tiling (const CfTexelGroup &group, int columns, int stack)
{
  Tiling tiling = { columns, stack, 0, 0, (MIN (group.across.taps, group.across.length) + 1) & ~1,
    (MIN (group.down.taps, group.down.length) + 1) & ~1 };
  int texels = (int) MIN (cf_footprint_limit (&group.across, columns), group.across.length + 1);

  tiling.row_bytes = (cf_divide_up (texels * group.step, CF_VECTOR_BYTES) + 1) * CF_VECTOR_BYTES;
  /* The last eight put the lines in different banks. */
  tiling.line_pitch = 2 * tiling.row_bytes + 8;
  tiling.down_weights = columns * tiling.across_taps * sizeof (float);
  tiling.lines = tiling.down_weights + stack * LINES * tiling.down_taps * sizeof (float);
  tiling.stage = tiling.lines + LINES * tiling.line_pitch;
  tiling.size = tiling.stage + columns * CF_STAGE_PITCH * MAX (cf_texel_bytes (&group), 4);
  return tiling;
}

/* Returns the first source texel. */
template <typename Sample, bool Weighted>
static __device__ __forceinline__ int
find_weights (const CfFilterAxis &axis, int index, float *weights, int taps)
{
  CfWindow window = cf_window_of_line (&axis, index);
  float scale = cf_window_weights (&axis, &window, weights);

  if constexpr (sizeof (Sample) == 1) {
    cf_pair_up_weights (
        weights, taps, window.first, window.count, Weighted ? scale : scale * CF_HALF_WEIGHT_ONE);
  } else {
#pragma unroll 1
    for (int i = 0; i < taps; i++)
      weights[i] = i < window.count ? weights[i] * scale : 0;
  }
  return window.first;
}

static __host__ __device__ __forceinline__ bool
is_turned (const CfTexelGroup &group)
{
  return group.across.position.per_x == 0;
}

/* Lays the staged texels over the background, and writes them. */
template <typename Texel>
static __device__ __forceinline__ void
store_stage (const CfOutline &outline, const CfTexelGroup &group, CfRect tile, CfCoverage coverage,
    typename Texel::Register *stage)
{
  int per_x = is_turned (group) ? 1 : CF_STAGE_PITCH, per_y = CF_STAGE_PITCH + 1 - per_x;

  if (coverage == CF_COVERAGE_NONE) {
    cf_store_background<typename Texel::Word, THREADS> (group, tile);
    return;
  }
  if (coverage == CF_COVERAGE_PARTIAL) {
    const CfEdges edges = cf_outline_edges (&outline, &group, tile);

#pragma unroll 1
    for (int i = threadIdx.x; i < tile.width * tile.height; i += THREADS) {
      int x = i % tile.width, y = i / tile.width;

      cf_blend_edge<Texel> (outline, edges, group, x, y, stage[x * per_x + y * per_y]);
    }
    __syncthreads ();
  }
  cf_store_tile<typename Texel::Word, THREADS> (
      group, tile, [&] (int x, int y) { return stage[x * per_x + y * per_y]; });
}

template <typename Sample, bool Weighted>
static __global__ void
__launch_bounds__ (THREADS, BLOCKS_PER_PROCESSOR)
    scale (const __grid_constant__ CfResampleBatch batch, const __grid_constant__ Tilings tilings)
{
  extern __shared__ __align__ (16) uint8_t shared[];
  __shared__ int first_column[MAX_COLUMNS], first_row[MAX_STACK * LINES];
  __shared__ CfCoverage coverages[MAX_STACK];
  const CfTexelGroup &group = batch.group ();
  const Tiling &tiling = tilings.of[batch.index ()];
  bool turned = is_turned (group);
  auto top_of = [&] (unsigned stack) {
    return (int) (stack * tiling.tiles / tiling.stacks) * LINES;
  };
  int left = blockIdx.x * tiling.columns, top = top_of (batch.block_row ());
  int columns = min (tiling.columns, (turned ? group.dst.height : group.dst.width) - left);
  int all_lines =
      min (top_of (batch.block_row () + 1), turned ? group.dst.width : group.dst.height) - top;
  auto *across_weights = (float *) shared;
  auto *down_weights = (float *) (shared + tiling.down_weights);
  auto tile_from = [&] (int line) {
    int lines = min (LINES, all_lines - line);

    return turned ? CfRect{ top + line, left, lines, columns }
                  : CfRect{ left, top + line, columns, lines };
  };

  if (columns <= 0)
    return;
  if (int i = threadIdx.x; i < columns)
    first_column[i] = find_weights<Sample, Weighted> (
        group.across, left + i, across_weights + i * tiling.across_taps, tiling.across_taps);
  else if (i -= MAX_COLUMNS; i >= 0 && i < all_lines)
    first_row[i] = find_weights<Sample, Weighted> (
        group.down, top + i, down_weights + i * tiling.down_taps, tiling.down_taps);
  else if (i -= MAX_STACK * LINES; i >= 0 && i * LINES < all_lines)
    coverages[i] = cf_outline_classify (&batch.job.outline, &group, tile_from (i * LINES));
  __syncthreads ();

  CfFilters across = { across_weights, first_column, columns, tiling.across_taps };
  int begin = across.begin (0, columns) * group.step & -CF_VECTOR_BYTES;
  CfLines lines = { shared + tiling.lines - 2 * begin, tiling.line_pitch, begin,
    across.end (0, columns) * group.step };

#pragma unroll 1
  for (int line = 0; line < all_lines; line += LINES) {
    CfFilters down = { down_weights + line * tiling.down_taps, first_row + line,
      min (LINES, all_lines - line), tiling.down_taps };
    CfCoverage coverage = coverages[line / LINES];

    if (coverage != CF_COVERAGE_NONE)
      cf_filter_down<Sample, Weighted, THREADS> (group, down, lines);
    __syncthreads ();

    auto finish = [&] (auto type) {
      using Texel = decltype (type);
      auto *stage = (typename Texel::Register *) (shared + tiling.stage);

      if (coverage != CF_COVERAGE_NONE)
        cf_filter_across<Texel, Weighted, THREADS> (group, across, lines, stage);
      __syncthreads ();
      store_stage<Texel> (batch.job.outline, group, tile_from (line), coverage, stage);
    };
    if constexpr (Weighted)
      finish (CfTexelType<Sample, 4> ());
    else
      cf_with_texel<Sample> (group, finish);
  }
}

/* The widest tile that fits, or none. A wide one is trimmed so that each warp has one strip. */
static Tiling
choose_tiling (const CfTexelGroup &group)
{
  const int wide = 32, one_strip_each = THREADS / 32 * CF_STRIP_BYTES;

  for (int columns = MAX_COLUMNS; columns >= MIN_COLUMNS;
       columns -= columns > wide ? MAX (CF_VECTOR_BYTES / group.step, 8) : columns / 2) {
    Tiling tiling = plan_tiling (group, columns, 1);

    if (tiling.size <= SHARED_BYTES && (columns <= wide || tiling.row_bytes <= one_strip_each))
      return tiling;
  }
  return {};
}

/* There are @spread times as many stacks as their height asks for. */
static CfResampleBatch
stack_tiles (
    const CfResampleJob &job, const Tilings &single, int stack, double spread, Tilings &stacked)
{
  CfResampleBatch batch (job.outline);

  for (int i = 0; i < job.n_groups; i++) {
    const CfTexelGroup &group = job.group[i];
    int columns = single.of[i].columns, width = group.dst.width, height = group.dst.height;

    if (columns == 0)
      continue;

    Tiling tiling = plan_tiling (group, columns, stack);
    if (tiling.size > SHARED_BYTES)
      tiling = single.of[i];
    tiling.tiles = cf_divide_up (is_turned (group) ? width : height, LINES);
    tiling.stacks = MIN ((int) (cf_divide_up (tiling.tiles, tiling.stack) * spread), tiling.tiles);
    stacked.of[batch.job.n_groups] = tiling;
    batch.add (group, cf_divide_up (is_turned (group) ? height : width, columns), tiling.stacks);
  }
  return batch;
}

/* So few that the affine kernel is quicker with both axes at once, and as precise. */
static bool
has_few_taps (const CfResampleJob &job, const CfTexelGroup &group)
{
  return group.across.filter == CF_INTERPOLATION_BILINEAR &&
      MAX (group.across.taps, group.down.taps) <= 3 && group.alpha_channel < 0 &&
      group.max_value < 1 << 10 && !job.outline.is_endless;
}

gboolean
cf_resample_scale_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error)
{
  Tilings single = {}, tilings = {};
  int processors = cf_cuda_current_gpu ()->processors;

  for (int i = 0; i < job.n_groups; i++) {
    if (job.group[i].method == CF_RESAMPLE_SCALE && !has_few_taps (job, job.group[i]) &&
        (cf_texel_bytes (&job.group[i]) <= 4 || cf_weighs_by_alpha (&job.group[i])))
      single.of[i] = choose_tiling (job.group[i]);
    if (single.of[i].columns > 0)
      pending &= ~(1u << i);
  }

  CfResampleBatch batch = stack_tiles (job, single, 1, 1, tilings);
  if (batch.job.n_groups == 0)
    return TRUE;

  /* The lowest stacks with which all blocks run at once, spread over the slots that are left. */
  int stack = 1;
  auto free_slots = [&] {
    return (double) processors * BLOCKS_PER_PROCESSOR / (batch.grid.x * batch.grid.y);
  };
  while (stack < MAX_STACK && free_slots () < 1)
    batch = stack_tiles (job, single, ++stack, 1, tilings);
  batch = stack_tiles (job, single, stack, MAX (free_slots (), 1), tilings);

  CfLaunch shape = { batch.grid, THREADS };
  for (const Tiling &tiling : tilings.of)
    shape.shared_bytes = MAX (shape.shared_bytes, (size_t) tiling.size);
  if (cf_texel_bytes (&job.group[0]) == 8)
    return cf_launch<scale<uint16_t, true>> (shape, stream, error, batch, tilings);
  if (cf_weighs_by_alpha (&job.group[0]))
    return cf_launch<scale<uint8_t, true>> (shape, stream, error, batch, tilings);
  if (job.group[0].sample_bytes == 1)
    return cf_launch<scale<uint8_t, false>> (shape, stream, error, batch, tilings);
  return cf_launch<scale<uint16_t, false>> (shape, stream, error, batch, tilings);
}
