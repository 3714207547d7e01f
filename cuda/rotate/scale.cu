/* Scaling. Columns and lines are the output's, named as they lie in the source: a quarter turn
 * swaps them only as they are stored.
 *
 * A block works out the weights of its tile, filters down from the source into shared memory, and
 * then across. The first pass does not care which sample is which channel. */
#include "rotate/kernels.cuh"

#include <cuda_fp16.h>

constexpr int THREADS = 256, LINES = 16, MAX_COLUMNS = 128, MIN_COLUMNS = 4;
constexpr int SHARED_BYTES = 28 << 10;
constexpr int STAGE_PITCH = LINES + 1;
constexpr float WEIGHT_ONE = 1 << 14;

/* A layer's tile, and where its parts lie in shared memory. Sizes are in bytes. */
struct Tiling {
  int columns;
  int across_taps, down_taps; /* rounded up to pairs */
  int line_pitch;
  int down_weights, lines, stage, size;
};

struct Tilings {
  Tiling of[CF_ROTATE_MAX_LAYERS];
};

/* A line takes twice the source's bytes: 8-bit samples become halves, 16-bit ones floats. */
static Tiling
plan_tiling (const CfRotateLayer &layer, int columns)
{
  Tiling tiling = { columns, (MIN (layer.across.taps, layer.across.length) + 1) & ~1,
    (MIN (layer.down.taps, layer.down.length) + 1) & ~1 };
  int texels = (int) MIN (cf_footprint_limit (&layer.across, columns), layer.across.length + 1);

  /* The last eight put the lines in different banks. */
  tiling.line_pitch =
      (cf_divide_up (texels * layer.step, CF_VECTOR_BYTES) + 1) * 2 * CF_VECTOR_BYTES + 8;
  tiling.down_weights = columns * tiling.across_taps * sizeof (float);
  tiling.lines = tiling.down_weights + LINES * tiling.down_taps * sizeof (float);
  tiling.stage = tiling.lines + LINES * tiling.line_pitch;
  tiling.size = tiling.stage + columns * STAGE_PITCH * sizeof (uint32_t);
  return tiling;
}

/* Returns the first source texel. */
static __device__ __forceinline__ int
find_weights (const CfRotateAxis &axis, int index, float *weights, int taps, bool as_integers)
{
  CfWindow window = cf_window_of_line (&axis, index);
  float scale = cf_window_weights (&axis, &window, weights), total = 0;
  int given = 0;

  if (window.count < taps)
    weights[window.count] = 0;
#pragma unroll 1
  for (int i = 0; i < taps; i += 2) {
    float2 &pair = *(float2 *) &weights[i];

    pair = make_float2 (pair.x * scale, pair.y * scale);
    if (as_integers) {
      /* Rounding the running total keeps the sum exact. */
      int middle = __float2int_rn ((total += pair.x) * WEIGHT_ONE);
      int end = __float2int_rn ((total += pair.y) * WEIGHT_ONE);

      pair.x = __uint_as_float (__byte_perm (middle - given, end - middle, 0x5410));
      given = end;
    }
  }
  return window.first;
}

/* Bytes outside the row read as zero. */
static __device__ __noinline__ uint4
read_bytes (const uint8_t *from, int count)
{
  uint32_t out[4] = {};

  if (count >= CF_VECTOR_BYTES && (uintptr_t) from % 4 == 0) {
#pragma unroll
    for (int i = 0; i < 4; i++)
      out[i] = __ldg ((const uint32_t *) from + i);
  } else {
#pragma unroll
    for (int i = 0; i < CF_VECTOR_BYTES; i++)
      out[i / 4] |= i < count ? (uint32_t) __ldg (from + i) << i % 4 * 8 : 0;
  }
  return make_uint4 (out[0], out[1], out[2], out[3]);
}

/* One vector of a line. read (tap) gives the source's. */
template <typename Sample, typename Read>
static __device__ __forceinline__ void
filter_down (const CfRotateLayer &layer, const float *weights, int taps, uint2 *to, Read read)
{
  constexpr int SAMPLES = CF_VECTOR_BYTES / sizeof (Sample);
  std::conditional_t<sizeof (Sample) == 1, int, float> sums[SAMPLES] = {};

#pragma unroll 2
  for (int tap = 0; tap < taps; tap += 2) {
    uint4 a = read (tap), b = read (tap + 1);
    const uint32_t upper[] = { a.x, a.y, a.z, a.w }, lower[] = { b.x, b.y, b.z, b.w };

#pragma unroll
    for (int i = 0; i < 4; i++) {
      if constexpr (sizeof (Sample) == 1) {
        cf_add_weighted_bytes<4> (&sums[4 * i], upper[i], lower[i], __float_as_uint (weights[tap]));
      } else {
#pragma unroll
        for (int half = 0; half < 2; half++)
          sums[2 * i + half] += weights[tap] * cf_texel_sample (&layer, half, upper[i]) +
              weights[tap + 1] * cf_texel_sample (&layer, half, lower[i]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    if constexpr (sizeof (Sample) == 1) {
      const int *four = &sums[4 * i];
      __half2 low = __floats2half2_rn (four[0] / WEIGHT_ONE, four[1] / WEIGHT_ONE);
      __half2 high = __floats2half2_rn (four[2] / WEIGHT_ONE, four[3] / WEIGHT_ONE);

      to[i] = make_uint2 ((uint32_t &) low, (uint32_t &) high);
    } else {
      to[i] = make_uint2 (__float_as_uint (sums[2 * i]), __float_as_uint (sums[2 * i + 1]));
    }
  }
}

template <typename Texel>
static __device__ __forceinline__ uint32_t
filter_across (const CfRotateLayer &layer, const float *weights, int taps, const uint8_t *from)
{
  using Value = std::conditional_t<Texel::NARROW, __half, float>;
  struct alignas (2 * Texel::BYTES) Values {
    Value channel[Texel::CHANNELS];
  };
  float sums[Texel::CHANNELS] = {};
  int step = 2 * layer.step;
  auto accumulate = [&] (auto read) {
#pragma unroll 2
    for (int tap = 0; tap < taps; tap += 2, from += 2 * step) {
      float2 pair = *(const float2 *) &weights[tap];
      Values left = read (from), right = read (from + step);

#pragma unroll
      for (int c = 0; c < Texel::CHANNELS; c++)
        sums[c] = pair.y * (float) right.channel[c] + (pair.x * (float) left.channel[c] + sums[c]);
    }
  };

  if (Texel::CHANNELS == 4 && layer.channels == 3) {
    accumulate ([] (const uint8_t *at) {
      Values values = {};

#pragma unroll
      for (int c = 0; c < Texel::CHANNELS - 1; c++)
        values.channel[c] = ((const Value *) at)[c];
      return values;
    });
  } else {
    accumulate ([] (const uint8_t *at) { return *(const Values *) at; });
  }
  return cf_pack_samples<Texel> (layer, sums);
}

/* Fills the lines from @begin to @end, which count the bytes of a source row. */
template <typename Sample>
static __device__ __forceinline__ void
fill_lines (const CfRotateLayer &layer, const Tiling &tiling, const int *first_row, int lines,
    int begin, int end, uint8_t *shared)
{
  /* Eight lanes read a cache line's worth of one row. */
  constexpr int LANES = 8;
  const CfTexels &src = layer.src;
  int row_bytes = (src.width - 1) * layer.step + cf_texel_bytes (&layer);
  bool aligned = ((uintptr_t) src.data | (uintptr_t) src.stride) % CF_VECTOR_BYTES == 0;
  int line = threadIdx.x / LANES % LINES, vector = threadIdx.x / (LANES * LINES) * LANES;

  if (line >= lines)
    return;

  const float *weights = (const float *) (shared + tiling.down_weights) + line * tiling.down_taps;
  int last_tap = src.height - 1 - first_row[line];

  for (int x = begin + (vector + threadIdx.x % LANES) * CF_VECTOR_BYTES; x < end;
       x += THREADS / LINES * CF_VECTOR_BYTES) {
    const uint8_t *from = src.data + first_row[line] * src.stride + x;
    auto *to = (uint2 *) (shared + tiling.lines + line * tiling.line_pitch + 2 * (x - begin));

    if (aligned && x + CF_VECTOR_BYTES <= row_bytes && tiling.down_taps - 1 <= last_tap)
      filter_down<Sample> (layer, weights, tiling.down_taps, to, [&] (int) {
        uint4 bytes = __ldg ((const uint4 *) from);

        from += src.stride;
        return bytes;
      });
    else
      filter_down<Sample> (layer, weights, tiling.down_taps, to, [&] (int tap) {
        return read_bytes (from + min (tap, last_tap) * src.stride, row_bytes - x);
      });
  }
}

template <typename Sample>
static __global__ void
__launch_bounds__ (THREADS)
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
  auto *stage = (uint32_t *) (shared + tiling.stage);

  if (columns <= 0)
    return;
  if (int i = threadIdx.x; i < columns)
    first_column[i] = find_weights (
        layer.across, left + i, across_weights + i * tiling.across_taps, tiling.across_taps, false);
  else if (i -= MAX_COLUMNS; i >= 0 && i < lines)
    first_row[i] = find_weights (layer.down, top + i,
        (float *) (shared + tiling.down_weights) + i * tiling.down_taps, tiling.down_taps,
        sizeof (Sample) == 1);
  else if (threadIdx.x == THREADS - 1)
    coverage = cf_outline_classify (&batch.job.outline, &layer, tile);
  __syncthreads ();

  int begin = min (first_column[0], first_column[columns - 1]) * layer.step & -CF_VECTOR_BYTES;
  int end = (max (first_column[0], first_column[columns - 1]) + tiling.across_taps) * layer.step;

  if (coverage != CF_COVERAGE_NONE)
    fill_lines<Sample> (layer, tiling, first_row, lines, begin, end, shared);
  __syncthreads ();

  cf_with_texel<Sample> (layer, [&] (auto kind) {
    using Texel = decltype (kind);
    int line = threadIdx.x % LINES;
    int per_x = turned ? 1 : STAGE_PITCH, per_y = turned ? STAGE_PITCH : 1;

    for (int i = threadIdx.x / LINES; i < columns && line < lines; i += THREADS / LINES) {
      uint32_t texel = layer.background;

      if (coverage != CF_COVERAGE_NONE)
        texel = filter_across<Texel> (layer, across_weights + i * tiling.across_taps,
            tiling.across_taps,
            shared + tiling.lines + line * tiling.line_pitch +
                2 * (first_column[i] * layer.step - begin));
      if (coverage == CF_COVERAGE_PARTIAL)
        texel = cf_blend_edge (batch.job.outline, layer, tile.x + (turned ? line : i),
            tile.y + (turned ? i : line), texel);
      stage[i * STAGE_PITCH + line] = texel;
    }
    __syncthreads ();
    cf_store_tile<typename Texel::Word, THREADS> (
        layer, tile, [&] (int x, int y) { return stage[x * per_x + y * per_y]; });
  });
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

    for (int columns = MAX_COLUMNS; layer.method == CF_ROTATE_SCALE && columns >= MIN_COLUMNS;
         columns /= 2) {
      Tiling tiling = plan_tiling (layer, columns);

      if (tiling.size > SHARED_BYTES)
        continue;
      tilings.of[batch.job.n_layers] = tiling;
      batch.add (layer, cf_divide_up (turned ? layer.dst.height : layer.dst.width, columns),
          cf_divide_up (turned ? layer.dst.width : layer.dst.height, LINES));
      size = MAX (size, (size_t) tiling.size);
      pending &= ~(1u << i);
      break;
    }
  }
  if (size == 0)
    return TRUE;
  if (job.layer[0].sample_bytes == 1)
    return cf_launch<scale<uint8_t>> ({ batch.grid, THREADS, size }, stream, error, batch, tilings);
  return cf_launch<scale<uint16_t>> ({ batch.grid, THREADS, size }, stream, error, batch, tilings);
}
