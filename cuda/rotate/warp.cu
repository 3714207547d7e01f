/* Rotation by any angle, and whatever else the other kernels leave. */
#include "rotate/kernels.cuh"

/* A warp takes 8 by 4 texels, whose taps lie close together at any angle. */
constexpr int TILE = 32, THREADS = 128, WARP_WIDTH = 8, WARP_HEIGHT = 4;

/* Positions within a patch are fixed-point, with as many bits of fraction as a float. */
constexpr int POINT = 23;
/* 8-bit samples take integer weights. Two such factors and an overshooting sample fit an int. */
constexpr int WEIGHT_BITS = 11;

/* The side of the patch under a tile at 45 degrees. */
static constexpr __host__ __device__ int
patch_side (int taps)
{
  return 45 + taps;
}

/* Rows are 12 or 20 banks apart, which spreads a compact group of texels best. */
static constexpr __host__ __device__ int
patch_pitch (int word_bytes)
{
  return word_bytes == 4 ? 304 : word_bytes == 2 ? 176 : 80;
}

template <int Taps>
static __device__ __forceinline__ void
find_weights (int position, float (&weights)[Taps])
{
  float fraction = __int_as_float ((position & ((1 << POINT) - 1)) | 0x3f800000) - 1;

  if constexpr (Taps == 2) {
    weights[0] = 1 - fraction;
    weights[1] = fraction;
  } else if constexpr (Taps == 4) {
    weights[0] = cf_cubic_far (1 + fraction);
    weights[1] = cf_cubic_near (fraction);
    weights[2] = cf_cubic_near (1 - fraction);
    weights[3] = cf_cubic_far (2 - fraction);
  } else {
    float sum = 0;

#pragma unroll
    for (int i = 0; i < Taps; i++)
      sum += weights[i] = cf_lanczos (i - (Taps / 2 - 1) - fraction);
#pragma unroll
    for (float &weight : weights)
      weight *= cf_divide (1, sum);
  }
}

/* They add up to exactly one, so that flat areas and opaque alpha stay as they are. */
template <int Taps>
static __device__ __forceinline__ void
find_weights (int position, int (&weights)[Taps])
{
  constexpr int ONE = 1 << WEIGHT_BITS;

  if constexpr (Taps == 2) {
    weights[1] = position >> (POINT - WEIGHT_BITS) & (ONE - 1);
  } else {
    /* Adding this rounds a small float into the low bits. */
    constexpr float ROUNDER = 3 << 22;
    float exact[Taps];

    find_weights (position, exact);
#pragma unroll
    for (int i = 1; i < Taps; i++)
      weights[i] = __float_as_int (exact[i] * ONE + ROUNDER) - __float_as_int (ROUNDER);
  }
  weights[0] = ONE;
#pragma unroll
  for (int i = 1; i < Taps; i++)
    weights[0] -= weights[i];
}

/* @x and @y are the position of the first tap, plus the fraction. */
template <typename Texel, int Taps>
static __device__ __forceinline__ uint32_t
filter_patch (const CfRotateLayer &layer, const uint8_t *patch, int x, int y)
{
  using Word = typename Texel::Word;
  using Number = std::conditional_t<Texel::NARROW, int, float>;
  constexpr int PITCH = patch_pitch (sizeof (Word)), CHANNELS = Texel::CHANNELS;
  const uint8_t *corner = patch + (y >> POINT) * PITCH + (x >> POINT) * (int) sizeof (Word);
  Number across[Taps], down[Taps], sums[CHANNELS];

  find_weights (x, across);
  find_weights (y, down);
#pragma unroll
  for (Number &sum : sums)
    sum = Texel::NARROW ? 1 << (2 * WEIGHT_BITS - 1) : 0;
#pragma unroll
  for (int j = 0; j < Taps; j++) {
    const Word *row = (const Word *) (corner + j * PITCH);
    Number line[CHANNELS] = {};

#pragma unroll
    for (int i = 0; i < Taps; i += 2) {
      if constexpr (Texel::NARROW) {
        cf_add_weighted_bytes<CHANNELS> (
            line, row[i], row[i + 1], __byte_perm (across[i], across[i + 1], 0x5410));
      } else {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
          line[c] += across[i] * cf_texel_sample (&layer, c, row[i]) +
              across[i + 1] * cf_texel_sample (&layer, c, row[i + 1]);
      }
    }
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      sums[c] += down[j] * line[c];
  }

  if constexpr (Texel::NARROW) {
#pragma unroll
    for (int &sum : sums)
      sum >>= 2 * WEIGHT_BITS;
    return cf_pack_bytes (sums);
  } else {
    uint32_t texel = 0;

#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      texel |= cf_texel_from_sample (&layer, c, sums[c]);
    return texel;
  }
}

/* One axis of a tile's patch. */
struct Span {
  int first, count;
  int corner, per_x, per_y; /* fixed-point */
};

template <int Taps>
static __device__ __forceinline__ Span
find_span (const CfRotateAxis &axis, CfRect tile)
{
  constexpr double UNIT = 1 << POINT;
  CfFootprint footprint = cf_footprint (&axis, tile.x, tile.y, TILE);

  return { footprint.first, footprint.count,
    __float2int_rn ((footprint.corner - (Taps / 2 - 1)) * (float) UNIT),
    __double2int_rn (axis.position.per_x * UNIT), __double2int_rn (axis.position.per_y * UNIT) };
}

template <typename Texel, int Taps>
static __device__ __forceinline__ void
warp_tile (const CfRotateOutline &outline, const CfRotateLayer &layer, CfRect tile,
    CfCoverage coverage, Span across, Span down, uint8_t *patch)
{
  using Word = typename Texel::Word;
  using Patch =
      CfPatch<Word, patch_side (Taps), patch_side (Taps), patch_pitch (sizeof (Word)), THREADS>;

  if (coverage == CF_COVERAGE_NONE) {
    cf_store_background<Word, THREADS> (layer, tile);
    return;
  }
  patch += Patch::load (patch, layer, { across.first, down.first, across.count, down.count });
  __syncthreads ();

  int x = threadIdx.x / 32 * WARP_WIDTH + threadIdx.x % WARP_WIDTH,
      y = threadIdx.x % 32 / WARP_WIDTH;
  int u = across.corner + x * across.per_x + y * across.per_y;
  int v = down.corner + x * down.per_x + y * down.per_y;
  auto next = [&] {
    uint32_t texel = filter_patch<Texel, Taps> (layer, patch, u, v);

    u += WARP_HEIGHT * across.per_y;
    v += WARP_HEIGHT * down.per_y;
    return texel;
  };

  if (x >= tile.width)
    return;
  if (coverage == CF_COVERAGE_FULL && layer.whole && tile.height == TILE) {
    uint8_t *to = cf_texel_address (&layer, &layer.dst, tile.x + x, tile.y + y);
    ptrdiff_t stride = WARP_HEIGHT * layer.dst.stride;

#pragma unroll(Taps == 2 ? 4 : Taps == 4 ? 2 : 1)
    for (int i = 0; i < TILE / WARP_HEIGHT; i++, to += stride)
      *(Word *) to = next ();
    return;
  }
#pragma unroll 1
  for (; y < tile.height; y += WARP_HEIGHT) {
    uint32_t texel = next ();

    if (coverage == CF_COVERAGE_PARTIAL)
      texel = cf_blend_edge (outline, layer, tile.x + x, tile.y + y, texel);
    cf_texel_write (&layer, tile.x + x, tile.y + y, texel);
  }
}

/* For pictures that do not shrink: the source under a tile fits shared memory. */
template <typename Sample, int Taps>
static __global__ void
__launch_bounds__ (THREADS) warp (const __grid_constant__ CfRotateBatch batch)
{
  __shared__ __align__ (16) uint8_t patch[patch_side (Taps) * patch_pitch (4)];
  __shared__ Span spans[2];
  __shared__ CfCoverage coverage;
  const CfRotateLayer &layer = batch.layer ();
  int x = blockIdx.x * TILE, y = batch.block_row () * TILE;
  CfRect tile = { x, y, min (TILE, layer.dst.width - x), min (TILE, layer.dst.height - y) };

  if (tile.width <= 0)
    return;
  /* Doubles are slow on most GPUs, so each is worked out once. */
  if (threadIdx.x == 0)
    spans[0] = find_span<Taps> (layer.across, tile);
  else if (threadIdx.x == 32)
    spans[1] = find_span<Taps> (layer.down, tile);
  else if (threadIdx.x == 64)
    coverage = cf_outline_classify (&batch.job.outline, &layer, tile);
  __syncthreads ();
  cf_with_texel<Sample> (layer, [&] (auto kind) {
    warp_tile<decltype (kind), Taps> (
        batch.job.outline, layer, tile, coverage, spans[0], spans[1], patch);
  });
}

/* Whole warps share a texel that has this many taps in a row. */
constexpr int SHARED_TAPS = 64;
constexpr int GATHER_WIDTH = THREADS / WARP_HEIGHT;

static __host__ __device__ bool
warps_share_texels (const CfRotateLayer &layer)
{
  return layer.across.taps >= SHARED_TAPS;
}

/* For any placement at all: each texel is filtered straight from the source. */
static __global__ void
__launch_bounds__ (THREADS) gather (const __grid_constant__ CfRotateBatch batch)
{
  const CfRotateLayer &layer = batch.layer ();
  bool shared = warps_share_texels (layer);
  int warp = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  int x = shared ? warp : warp * WARP_WIDTH + lane % WARP_WIDTH;
  int y = shared ? batch.block_row () : batch.block_row () * WARP_HEIGHT + lane / WARP_WIDTH;

  if (x >= layer.dst.width || y >= layer.dst.height)
    return;

  float cover = cf_outline_cover_texel (&batch.job.outline, &layer, x, y);
  uint32_t texel = 0;
  auto filter = [&] (auto kind) {
    constexpr int CHANNELS = decltype (kind)::CHANNELS;
    CfWeightedSum sum =
        cf_filter_gather (&layer, CHANNELS, x, y, shared ? lane : 0, shared ? 32 : 1);

#pragma unroll 1
    for (int distance = 16; shared && distance > 0; distance /= 2) {
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        sum.channel[c] += __shfl_xor_sync (~0u, sum.channel[c], distance);
      sum.weight += __shfl_xor_sync (~0u, sum.weight, distance);
    }
    texel = cf_filter_finish (&layer, CHANNELS, &sum);
  };

  if (cover > 0 && layer.across.filter == CF_INTERPOLATION_NEAREST)
    texel = cf_texel_read (&layer,
        cf_window_at (&layer.across, cf_linear_at (&layer.across.position, x, y)).first,
        cf_window_at (&layer.down, cf_linear_at (&layer.down.position, x, y)).first);
  else if (cover > 0)
    cf_with_texel<uint8_t> (layer, filter);
  if (!shared || lane == 0)
    cf_texel_write (&layer, x, y, cf_outline_blend (&layer, texel, cover));
}

static bool
fits_patch (const CfRotateAxis &axis)
{
  return axis.filter != CF_INTERPOLATION_NEAREST && axis.narrowing == 1 &&
      hypot (axis.position.per_x, axis.position.per_y) < 1.001;
}

template <typename Sample>
static gboolean
launch_warp (const CfRotateBatch &batch, CfStream *stream, GError **error)
{
  CfLaunch shape = { batch.grid, THREADS };

  switch (batch.job.layer[0].across.taps) {
    case 2:
      return cf_launch<warp<Sample, 2>> (shape, stream, error, batch);
    case 4:
      return cf_launch<warp<Sample, 4>> (shape, stream, error, batch);
    default:
      return cf_launch<warp<Sample, 6>> (shape, stream, error, batch);
  }
}

gboolean
cf_rotate_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfRotateJob *> (data);
  unsigned pending = ~0u;
  CfRotateBatch patched (job.outline), gathered (job.outline);

  if (!cf_rotate_move_cuda (job, pending, stream, error) ||
      !cf_rotate_scale_cuda (job, pending, stream, error))
    return FALSE;
  for (int i = 0; i < job.n_layers; i++) {
    const CfRotateLayer &layer = job.layer[i];

    if (!(pending >> i & 1))
      continue;
    if (fits_patch (layer.across) && fits_patch (layer.down))
      patched.add_tiles (layer, TILE, TILE);
    else if (warps_share_texels (layer))
      gathered.add_tiles (layer, THREADS / 32, 1);
    else
      gathered.add_tiles (layer, GATHER_WIDTH, WARP_HEIGHT);
  }
  if (patched.job.n_layers > 0 &&
      !(job.layer[0].sample_bytes == 1 ? launch_warp<uint8_t> (patched, stream, error)
                                       : launch_warp<uint16_t> (patched, stream, error)))
    return FALSE;
  return gathered.job.n_layers == 0 ||
      cf_launch<gather> ({ gathered.grid, THREADS }, stream, error, gathered);
}
