/* Scaling. Columns and lines are the output's, named as they lie in the source: a quarter turn
 * swaps them only as they are stored.
 *
 * A block works out the weights of its tile, filters down from the source into shared memory, and
 * then across. */
#include "rotate/lines.cuh"

constexpr int THREADS = 256, LINES = CF_LINES, MAX_COLUMNS = 128, MIN_COLUMNS = 4;
constexpr int SHARED_BYTES = 28 << 10;
constexpr int STAGE_PITCH = LINES + 1;

/* A layer's tile, and where its parts lie in shared memory. Sizes are in bytes. */
struct Tiling {
  int columns;
  int across_taps, down_taps; /* rounded up to pairs */
  int row_bytes, line_pitch;
  int down_weights, lines, stage, size;
};

struct Tilings {
  Tiling of[CF_ROTATE_MAX_LAYERS];
};

static Tiling
plan_tiling (const CfRotateLayer &layer, int columns)
{
  Tiling tiling = { columns, (MIN (layer.across.taps, layer.across.length) + 1) & ~1,
    (MIN (layer.down.taps, layer.down.length) + 1) & ~1 };
  int texels = (int) MIN (cf_footprint_limit (&layer.across, columns), layer.across.length + 1);

  tiling.row_bytes = (cf_divide_up (texels * layer.step, CF_VECTOR_BYTES) + 1) * CF_VECTOR_BYTES;
  /* The last eight put the lines in different banks. */
  tiling.line_pitch = 2 * tiling.row_bytes + 8;
  tiling.down_weights = columns * tiling.across_taps * sizeof (float);
  tiling.lines = tiling.down_weights + LINES * tiling.down_taps * sizeof (float);
  tiling.stage = tiling.lines + LINES * tiling.line_pitch;
  tiling.size = tiling.stage + columns * STAGE_PITCH * sizeof (uint32_t);
  return tiling;
}

/* Returns the first source texel. */
static __device__ __forceinline__ int
find_weights (const CfRotateAxis &axis, int index, float *weights, int taps)
{
  CfWindow window = cf_window_of_line (&axis, index);
  float scale = cf_window_weights (&axis, &window, weights);

  if (window.count < taps)
    weights[window.count] = 0;
#pragma unroll 1
  for (int i = 0; i < taps; i += 2) {
    float2 &pair = *(float2 *) &weights[i];

    pair = make_float2 (pair.x * scale, pair.y * scale);
  }
  return window.first;
}

/* @Packed is for three channels, which are not aligned as four. */
template <typename Texel, bool Packed>
static __device__ __forceinline__ uint32_t
filter_across (
    const CfRotateLayer &layer, const float *weights, int taps, const uint8_t *from, int step)
{
  using Value = std::conditional_t<Texel::NARROW, __half, float>;
  constexpr int CHANNELS = Packed ? 3 : Texel::CHANNELS;
  struct alignas (Packed ? sizeof (Value) : 2 * Texel::BYTES) Values {
    Value channel[CHANNELS];
  };
  float sums[Texel::CHANNELS] = {};

#pragma unroll 2
  for (int tap = 0; tap < taps; tap += 2, from += 2 * step) {
    float2 pair = *(const float2 *) &weights[tap];
    Values left = *(const Values *) from, right = *(const Values *) (from + step);

#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      sums[c] = pair.y * (float) right.channel[c] + (pair.x * (float) left.channel[c] + sums[c]);
  }
  return cf_pack_samples<Texel> (layer, sums);
}

/* @line is this thread's, and starts at the source row's first byte. */
template <typename Texel, bool Packed>
static __device__ __forceinline__ void
fill_stage (const CfRotateLayer &layer, const float *weights, int taps, const int *first_column,
    int columns, const uint8_t *line, uint32_t *stage)
{
  int step = 2 * layer.step;

#pragma unroll 1
  for (int i = threadIdx.x / LINES; i < columns; i += THREADS / LINES)
    stage[i * STAGE_PITCH] = filter_across<Texel, Packed> (
        layer, weights + i * taps, taps, line + first_column[i] * step, step);
}

template <typename Sample>
static __global__ void
__launch_bounds__ (THREADS, 4)
    scale (const __grid_constant__ CfRotateBatch batch, const __grid_constant__ Tilings tilings)
{
  extern __shared__ __align__ (16) uint8_t shared[];
  __shared__ int first_column[MAX_COLUMNS], first_row[LINES];
  __shared__ CfCoverage coverage;
  const CfRotateLayer &layer = batch.layer ();
  const Tiling &tiling = tilings.of[batch.index ()];
  bool turned = layer.across.position.per_x == 0;
  int left = blockIdx.x * tiling.columns, top = batch.block_row () * LINES;
  int columns = min (tiling.columns, (turned ? layer.dst.height : layer.dst.width) - left);
  int lines = min (LINES, (turned ? layer.dst.width : layer.dst.height) - top);
  CfRect tile = turned ? CfRect{ top, left, lines, columns } : CfRect{ left, top, columns, lines };
  auto *across_weights = (float *) shared;
  auto *down_weights = (float *) (shared + tiling.down_weights);
  auto *stage = (uint32_t *) (shared + tiling.stage);

  if (columns <= 0)
    return;
  if (int i = threadIdx.x; i < columns) {
    first_column[i] = find_weights (
        layer.across, left + i, across_weights + i * tiling.across_taps, tiling.across_taps);
  } else if (i -= MAX_COLUMNS; i >= 0 && i < lines) {
    float *weights = down_weights + i * tiling.down_taps;

    first_row[i] = find_weights (layer.down, top + i, weights, tiling.down_taps);
    if constexpr (sizeof (Sample) == 1)
      cf_pair_up_weights (weights, tiling.down_taps, first_row[i]);
  } else if (threadIdx.x == THREADS - 1) {
    coverage = cf_outline_classify (&batch.job.outline, &layer, tile);
  }
  __syncthreads ();

  int begin = min (first_column[0], first_column[columns - 1]) * layer.step & -CF_VECTOR_BYTES;
  int end = (max (first_column[0], first_column[columns - 1]) + tiling.across_taps) * layer.step;
  CfLines all = { shared + tiling.lines - 2 * begin, tiling.line_pitch, lines, begin, end,
    down_weights, tiling.down_taps, first_row };

  if (coverage != CF_COVERAGE_NONE)
    cf_filter_down<Sample, THREADS> (layer, all);
  __syncthreads ();

  cf_with_texel<Sample> (layer, [&] (auto kind) {
    using Texel = decltype (kind);
    int line = threadIdx.x % LINES;
    int per_x = turned ? 1 : STAGE_PITCH, per_y = turned ? STAGE_PITCH : 1;

    if (line < lines && coverage != CF_COVERAGE_NONE) {
      auto fill = [&] (auto packed) {
        fill_stage<Texel, packed> (layer, across_weights, tiling.across_taps, first_column, columns,
            all.data + line * all.pitch, stage + line);
      };

      if (Texel::CHANNELS == 4 && layer.channels == 3)
        fill (std::bool_constant<Texel::CHANNELS == 4> ());
      else
        fill (std::false_type ());
    }
    if (line < lines && coverage != CF_COVERAGE_FULL) {
      for (int i = threadIdx.x / LINES; i < columns; i += THREADS / LINES) {
        uint32_t &texel = stage[i * STAGE_PITCH + line];

        texel = coverage == CF_COVERAGE_NONE
            ? layer.background
            : cf_blend_edge (batch.job.outline, layer, tile.x + (turned ? line : i),
                  tile.y + (turned ? i : line), texel);
      }
    }
    __syncthreads ();
    cf_store_tile<typename Texel::Word, THREADS> (
        layer, tile, [&] (int x, int y) { return stage[x * per_x + y * per_y]; });
  });
}

/* The widest tile that fits, or none. A wide one is trimmed so that each warp has one strip. */
static Tiling
choose_tiling (const CfRotateLayer &layer)
{
  const int wide = 32, one_strip_each = THREADS / 32 * CF_STRIP_BYTES;

  for (int columns = MAX_COLUMNS; columns >= MIN_COLUMNS;
       columns -= columns > wide ? MAX (CF_VECTOR_BYTES / layer.step, 8) : columns / 2) {
    Tiling tiling = plan_tiling (layer, columns);

    if (tiling.size <= SHARED_BYTES && (columns <= wide || tiling.row_bytes <= one_strip_each))
      return tiling;
  }
  return {};
}

gboolean
cf_rotate_scale_cuda (const CfRotateJob &job, unsigned &pending, CfStream *stream, GError **error)
{
  CfRotateBatch batch (job.outline);
  Tilings tilings = {};
  size_t size = 0;

  for (int i = 0; i < job.n_layers; i++) {
    const CfRotateLayer &layer = job.layer[i];
    bool turned = layer.across.position.per_x == 0;
    Tiling tiling = layer.method == CF_ROTATE_SCALE ? choose_tiling (layer) : Tiling ();

    if (tiling.size == 0)
      continue;
    tilings.of[batch.job.n_layers] = tiling;
    batch.add (layer, cf_divide_up (turned ? layer.dst.height : layer.dst.width, tiling.columns),
        cf_divide_up (turned ? layer.dst.width : layer.dst.height, LINES));
    size = MAX (size, (size_t) tiling.size);
    pending &= ~(1u << i);
  }
  if (size == 0)
    return TRUE;
  if (job.layer[0].sample_bytes == 1)
    return cf_launch<scale<uint8_t>> ({ batch.grid, THREADS, size }, stream, error, batch, tilings);
  return cf_launch<scale<uint16_t>> ({ batch.grid, THREADS, size }, stream, error, batch, tilings);
}
