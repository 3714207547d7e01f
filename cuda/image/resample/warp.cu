/* Rotation by any angle. A block copies the source under its tile to a patch in shared memory. */
#include "image/resample/kernels.cuh"

constexpr int TILE = 32, THREADS = 128;
/* For a filter that shrinking has widened, and for nearest. Its tiles may be smaller. */
constexpr int ANY_TAPS = 0;

/* Positions within a patch are fixed-point, with as many bits of fraction as a float. */
constexpr int POINT = 23;
/* 8-bit samples take integer weights. Two such factors and an overshooting sample fit an int. */
constexpr int WEIGHT_BITS = 11;

/* The side of the patch under a tile at 45 degrees. */
static constexpr __host__ __device__ int
patch_side (int taps)
{
  return taps == ANY_TAPS ? 96 : 46 + taps;
}

/* Rows are 12 or 20 banks apart, which spreads a compact set of texels best. */
static constexpr __host__ __device__ int
patch_pitch (int taps, int texel_bytes)
{
  if (taps == ANY_TAPS)
    return texel_bytes > 2 ? 432 : texel_bytes == 2 ? 304 : 176;
  return texel_bytes > 2 ? 304 : texel_bytes == 2 ? 176 : 80;
}

static __device__ __forceinline__ float
fraction_of (int position)
{
  return __int_as_float ((position & ((1 << POINT) - 1)) | 0x3f800000) - 1;
}

static __device__ __forceinline__ int
to_fixed_point (float weight)
{
  return cf_round (weight * (1 << WEIGHT_BITS));
}

template <int Taps>
static __device__ __forceinline__ void
find_weights (int position, float (&weights)[Taps])
{
  float fraction = fraction_of (position);

  if constexpr (Taps == 2) {
    weights[0] = 1 - fraction;
    weights[1] = fraction;
  } else if constexpr (Taps == 4) {
    weights[0] = cf_cubic_far (1 + fraction);
    weights[1] = cf_cubic_near (fraction);
    weights[2] = cf_cubic_near (1 - fraction);
    weights[3] = cf_cubic_far (2 - fraction);
  } else {
    constexpr int taps_before = Taps / 2 - 1;
    float sum = 0;

#pragma unroll
    for (int i = 0; i < Taps; i++)
      sum += weights[i] = cf_lanczos (i - taps_before - fraction);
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
    float exact[Taps];

    find_weights (position, exact);
#pragma unroll
    for (int i = 1; i < Taps; i++)
      weights[i] = to_fixed_point (exact[i]);
  }
  weights[0] = ONE;
#pragma unroll
  for (int i = 1; i < Taps; i++)
    weights[0] -= weights[i];
}

/* Integers for 8-bit samples. */
template <typename Texel>
using Number = std::conditional_t<Texel::NARROW, int, float>;

template <typename Texel, int Taps>
static __device__ __forceinline__ void
filter_row (const CfTexelGroup &group, const uint8_t *from, const Number<Texel> (&weights)[Taps],
    Number<Texel> (&line)[Texel::CHANNELS])
{
  const auto *row = (const typename Texel::Word *) from;

#pragma unroll
  for (int i = 0; i < Taps; i += 2) {
    if constexpr (Texel::NARROW) {
      cf_add_weighted_bytes<Texel::CHANNELS> (
          line, row[i], row[i + 1], __byte_perm (weights[i], weights[i + 1], 0x5410));
    } else {
#pragma unroll
      for (int c = 0; c < Texel::CHANNELS; c++)
        line[c] += weights[i] * cf_texel_sample (&group, Texel::kind (), c, row[i]) +
            weights[i + 1] * cf_texel_sample (&group, Texel::kind (), c, row[i + 1]);
    }
  }
}

/* @corner is the first tap; only the fractions of @x and @y count. */
template <typename Texel, int Taps>
static __device__ __forceinline__ uint32_t
filter_plain (const CfTexelGroup &group, const uint8_t *corner, int x, int y)
{
  Number<Texel> across[Taps], down[Taps], sums[Texel::CHANNELS];

  find_weights (x, across);
  find_weights (y, down);
#pragma unroll
  for (auto &sum : sums)
    sum = Texel::NARROW ? 1 << (2 * WEIGHT_BITS - 1) : 0;
#pragma unroll
  for (int j = 0; j < Taps; j++) {
    Number<Texel> line[Texel::CHANNELS] = {};

    filter_row<Texel> (group, corner + j * patch_pitch (Taps, Texel::BYTES), across, line);
#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c++)
      sums[c] += down[j] * line[c];
  }

  if constexpr (Texel::NARROW) {
#pragma unroll
    for (int &sum : sums)
      sum >>= 2 * WEIGHT_BITS;
    return cf_pack_bytes (sums);
  } else {
    return cf_pack_samples<Texel> (group, sums);
  }
}

/* Takes four columns at a time. Those past the filter have no weight, whatever the patch holds. */
template <typename Texel, CfInterpolation Filter>
static __device__ __forceinline__ uint32_t
filter_widened (const CfTexelGroup &group, const uint8_t *corner, int x, int y)
{
  constexpr int COLUMNS = 4;
  const CfFilterAxis &across = group.across, &down = group.down;
  float left = (1 - across.reach - fraction_of (x)) * across.narrowing;
  float top = (1 - down.reach - fraction_of (y)) * down.narrowing;
  float sums[Texel::CHANNELS] = {}, total = 0;

#pragma unroll 1
  for (int column = 0; column < across.taps; column += COLUMNS) {
    const uint8_t *row = corner + column * Texel::BYTES;
    Number<Texel> weights[COLUMNS], row_total = 0;
    float distance = top, column_total = 0;

#pragma unroll
    for (auto &weight : weights) {
      float exact = cf_filter_weight (Filter, left);

      row_total += weight = Texel::NARROW ? to_fixed_point (exact) : (Number<Texel>) exact;
      left += across.narrowing;
    }
#pragma unroll 1
    for (int j = 0; j < down.taps; j++, row += patch_pitch (ANY_TAPS, Texel::BYTES)) {
      Number<Texel> line[Texel::CHANNELS] = {};
      float weight = cf_filter_weight (Filter, distance);

      filter_row<Texel> (group, row, weights, line);
#pragma unroll
      for (int c = 0; c < Texel::CHANNELS; c++)
        sums[c] += weight * (float) line[c];
      column_total += weight;
      distance += down.narrowing;
    }
    total += column_total * (float) row_total;
  }
#pragma unroll
  for (float &sum : sums)
    sum *= cf_divide (1, total);
  return cf_pack_samples<Texel> (group, sums);
}

/* @x and @y are the position of the first tap, plus the fraction. */
template <typename Texel, int Taps>
static __device__ __forceinline__ uint32_t
filter_patch (const CfTexelGroup &group, const uint8_t *patch, int x, int y)
{
  const uint8_t *corner =
      patch + (y >> POINT) * patch_pitch (Taps, Texel::BYTES) + (x >> POINT) * Texel::BYTES;

  if constexpr (Taps != ANY_TAPS)
    return filter_plain<Texel, Taps> (group, corner, x, y);
  else if (group.across.filter == CF_INTERPOLATION_BILINEAR)
    return filter_widened<Texel, CF_INTERPOLATION_BILINEAR> (group, corner, x, y);
  else if (group.across.filter == CF_INTERPOLATION_BICUBIC)
    return filter_widened<Texel, CF_INTERPOLATION_BICUBIC> (group, corner, x, y);
  else if (group.across.filter == CF_INTERPOLATION_LANCZOS)
    return filter_widened<Texel, CF_INTERPOLATION_LANCZOS> (group, corner, x, y);
  else
    return *(const typename Texel::Word *) corner;
}

/* One axis of a tile's patch. */
struct Span {
  int first, count;
  int corner, per_x, per_y; /* fixed-point */
};

static __device__ __forceinline__ Span
find_span (const CfFilterAxis &axis, CfRect tile, int side)
{
  constexpr double UNIT = 1 << POINT;
  CfFootprint footprint = cf_footprint (&axis, tile.x, tile.y, side);

  return { footprint.first, footprint.count,
    __float2int_rn ((footprint.corner - (axis.reach - 1)) * (float) UNIT),
    __double2int_rn (axis.position.per_x * UNIT), __double2int_rn (axis.position.per_y * UNIT) };
}

template <typename Texel, int Taps>
static __device__ __forceinline__ void
warp_tile (const CfOutline &outline, const CfTexelGroup &group, CfRect tile, int side,
    CfCoverage coverage, Span across, Span down, uint8_t *patch)
{
  using Word = typename Texel::Word;
  using Patch = CfTexelCache<Word, patch_side (Taps), patch_side (Taps),
      patch_pitch (Taps, Texel::BYTES), THREADS>;

  if (coverage == CF_COVERAGE_NONE) {
    cf_store_background<Word, THREADS> (group, tile);
    return;
  }
  patch += Patch::load (patch, group, { across.first, down.first, across.count, down.count });
  __syncthreads ();

  unsigned along = threadIdx.x / 32 * CF_WARP_WIDTH + threadIdx.x % CF_WARP_WIDTH;
  int x = along % side, y = along / side * CF_WARP_HEIGHT + threadIdx.x % 32 / CF_WARP_WIDTH;
  int rows = THREADS / side;
  int u = across.corner + x * across.per_x + y * across.per_y;
  int v = down.corner + x * down.per_x + y * down.per_y;
  auto next = [&] {
    uint32_t texel = filter_patch<Texel, Taps> (group, patch, u, v);

    u += rows * across.per_y;
    v += rows * down.per_y;
    return texel;
  };

  if (x >= tile.width)
    return;
  if (Taps != ANY_TAPS && coverage == CF_COVERAGE_FULL && group.whole && tile.height == TILE) {
    uint8_t *to = cf_texel_address (&group, &group.dst, tile.x + x, tile.y + y);
    ptrdiff_t stride = rows * group.dst.stride;

#pragma unroll(Taps == 2 ? 4 : Taps == 4 ? 2 : 1)
    for (int i = 0; i < TILE / CF_WARP_HEIGHT; i++, to += stride)
      *(Word *) to = next ();
    return;
  }
#pragma unroll 1
  for (; y < tile.height; y += rows) {
    uint32_t texel = next ();

    if (coverage == CF_COVERAGE_PARTIAL)
      texel = cf_blend_edge (outline, group, tile.x + x, tile.y + y, texel);
    cf_texel_write (&group, cf_word_kind<Word> (group), tile.x + x, tile.y + y, texel);
  }
}

template <typename Sample, int Taps>
static __global__ void
__launch_bounds__ (THREADS) warp (const __grid_constant__ CfResampleBatch batch, int any_side)
{
  extern __shared__ __align__ (16) uint8_t patch[];
  __shared__ Span spans[2];
  __shared__ CfCoverage coverage;
  const CfTexelGroup &group = batch.group ();
  int side = Taps == ANY_TAPS ? any_side : TILE;
  int x = blockIdx.x * side, y = batch.block_row () * side;
  CfRect tile = { x, y, min (side, group.dst.width - x), min (side, group.dst.height - y) };

  if (tile.width <= 0)
    return;
  /* Doubles are slow on most GPUs, so each is worked out once. */
  if (threadIdx.x == 0)
    spans[0] = find_span (group.across, tile, side);
  else if (threadIdx.x == 32)
    spans[1] = find_span (group.down, tile, side);
  else if (threadIdx.x == 64)
    coverage = cf_outline_classify (&batch.job.outline, &group, tile);
  __syncthreads ();
  cf_with_texel<Sample> (group, [&] (auto kind) {
    warp_tile<decltype (kind), Taps> (
        batch.job.outline, group, tile, side, coverage, spans[0], spans[1], patch);
  });
}

/* The largest tile whose patch fits, or 0. */
static int
choose_tile_side (const CfTexelGroup &group)
{
  for (int side = TILE; side >= CF_WARP_WIDTH; side /= 2) {
    if (MAX (cf_footprint_limit (&group.across, side), cf_footprint_limit (&group.down, side)) <=
        patch_side (ANY_TAPS))
      return side;
  }
  return 0;
}

static bool
has_plain_filter (const CfFilterAxis &axis)
{
  return axis.filter != CF_INTERPOLATION_NEAREST && axis.narrowing == 1 &&
      hypot (axis.position.per_x, axis.position.per_y) < 1.001;
}

template <int Taps>
static gboolean
launch (const CfResampleBatch &batch, int side, CfStream *stream, GError **error)
{
  CfLaunch shape = { batch.grid, THREADS };

  for (int i = 0; i < batch.job.n_groups; i++) {
    const CfTexelGroup &group = batch.job.group[i];
    size_t rows = (size_t) cf_footprint_limit (&group.down, side);

    shape.shared_bytes =
        MAX (shape.shared_bytes, rows * patch_pitch (Taps, cf_texel_bytes (&group)));
  }
  if (batch.job.group[0].sample_bytes == 1)
    return cf_launch<warp<uint8_t, Taps>> (shape, stream, error, batch, side);
  return cf_launch<warp<uint16_t, Taps>> (shape, stream, error, batch, side);
}

gboolean
cf_resample_warp_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error)
{
  CfResampleBatch batch (job.outline);
  unsigned taken = 0;
  int side = TILE;
  bool is_plain = true;

  for (int i = 0; i < job.n_groups; i++) {
    const CfTexelGroup &group = job.group[i];

    if (int fitting =
            pending >> i & 1 && group.method != CF_RESAMPLE_GATHER ? choose_tile_side (group) : 0) {
      taken |= 1u << i;
      side = MIN (side, fitting);
      is_plain = is_plain && has_plain_filter (group.across) && has_plain_filter (group.down);
    }
  }
  if (!taken)
    return TRUE;
  for (int i = 0; i < job.n_groups; i++) {
    if (taken >> i & 1)
      batch.add_tiles (job.group[i], side, side);
  }
  pending &= ~taken;

  switch (is_plain ? batch.job.group[0].across.taps : ANY_TAPS) {
    case 2:
      return launch<2> (batch, side, stream, error);
    case 4:
      return launch<4> (batch, side, stream, error);
    case 6:
      return launch<6> (batch, side, stream, error);
    default:
      return launch<ANY_TAPS> (batch, side, stream, error);
  }
}
