/* The first pass of scaling: source rows are filtered down into lines in shared memory. It does not
 * care which sample is which channel. */
#pragma once

#include "image/resample/cuda/scale-lines.cuh"
#include "image/unaligned.cuh"

/* What a warp reads of each row at a time, from 8-bit samples. */
constexpr int CF_STRIP_BYTES = 64;

/* Eight bytes from @x of @row, which lies at any alignment. Nothing is read past byte @last, which
 * may be the last of the caller's memory. */
static __device__ __forceinline__ uint2
cf_read_unaligned (const uint8_t *row, int x, int last)
{
  return x + 11 > last ? cf_load_bytes (row + x, min (last + 1 - x, 8))
                       : cf_load_unaligned (row + x);
}

/* The four bytes of @upper and @lower, each with its like as two halves. */
static __device__ __forceinline__ void
cf_pair_up_bytes (uint32_t upper, uint32_t lower, uint32_t (&pairs)[4])
{
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    uint32_t both = __byte_perm (upper, lower, i ? 0x7632 : 0x5410);

    pairs[i] = both & 0x00ff00ff;
    pairs[i + 1] = __byte_perm (both, 0, 0x4341);
  }
}

/* The same for two texels with alpha, which comes last, and by which the others are multiplied. */
static __device__ __forceinline__ void
cf_pair_up_weighted (
    const CfTexelGroup &group, uint32_t upper, uint32_t lower, uint32_t (&pairs)[4])
{
  /* Below this high byte, a byte is a half that is BIAS more. */
  constexpr uint32_t HIGH_BYTES = 0x64646464;
  constexpr float BIAS = 1024;
  const uint32_t both[] = { __byte_perm (upper, lower, group.alpha_channel ? 0x5410 : 0x6521),
    __byte_perm (upper, lower, group.alpha_channel ? 0x7632 : 0x4703) };
  auto biased = [&] (int i) {
    uint32_t bits = __byte_perm (both[i / 2], HIGH_BYTES, i % 2 ? 0x4341 : 0x4240);

    return (__half2 &) bits;
  };
  __half2 alpha = __hfma2 (biased (3), __float2half2_rn (CF_HALF_ALPHA_LEVEL),
      __float2half2_rn (-BIAS * CF_HALF_ALPHA_LEVEL));

  alpha = __hadd2 (alpha, __float2half2_rn (CF_LEAST_ALPHA * CF_HALF_ALPHA_LEVEL));

  __half2 excess = __hmul2 (alpha, __float2half2_rn (-BIAS));
#pragma unroll
  for (int i = 0; i < 4; i++) {
    __half2 product = i < 3 ? __hfma2 (biased (i), alpha, excess) : alpha;

    pairs[i] = (uint32_t &) product;
  }
}

/* A warp multiplies the weights of all lines by a strip of the source, eight rows at a time, so
 * each byte is read once. read (row) gives this lane's eight bytes. */
template <bool Weighted, int Ahead, typename Read>
static __device__ __forceinline__ void
cf_filter_strip (
    const CfTexelGroup &group, const CfFilters &down, const CfLines &lines, int x, Read read)
{
  int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  int top = down.begin (0, down.count) & ~1, bottom = down.end (0, down.count);
  int last = min (bottom, group.src.height) - 1;
  const CfWeightPairs filters[] = { { down, g }, { down, g + 8 } };
  float sums[8][4] = {};

#pragma unroll 1
  for (; top < bottom; top += 8 * Ahead) {
    uint2 rows[Ahead][2];

#pragma unroll
    for (int i = 0; i < 2 * Ahead; i++)
      rows[i / 2][i % 2] = read (min (top + i / 2 * 8 + 2 * t + i % 2, last));
#pragma unroll
    for (int step = 0; step < Ahead; step++) {
      const uint2 &upper = rows[step][0], &lower = rows[step][1];
      int pair = top / 2 + step * 4 + t;
      const uint32_t weights[] = { filters[0][pair], filters[1][pair] };

#pragma unroll
      for (int word = 0; word < 2; word++) {
        uint32_t pairs[4];

        if constexpr (Weighted)
          cf_pair_up_weighted (group, word ? upper.y : upper.x, word ? lower.y : lower.x, pairs);
        else
          cf_pair_up_bytes (word ? upper.y : upper.x, word ? lower.y : lower.x, pairs);
#pragma unroll
        for (int i = 0; i < 4; i++)
          cf_add_matrix_product (sums[4 * word + i], weights, pairs[i]);
      }
    }
  }

  x += t * CF_VECTOR_BYTES;
  if (x >= lines.end)
    return;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    int sum = i / 2, byte = i % 2 * 4;
    __half2 low = __floats2half2_rn (sums[byte][sum], sums[byte + 1][sum]);
    __half2 high = __floats2half2_rn (sums[byte + 2][sum], sums[byte + 3][sum]);

    ((uint2 *) (lines.data + (g + i / 4 * 8) * lines.pitch + 2 * x))[i % 4] =
        make_uint2 ((uint32_t &) low, (uint32_t &) high);
  }
}

/* Four 16-bit samples of one line. If they are Weighted, they are one texel. */
template <bool Weighted, typename Read>
static __device__ __forceinline__ void
cf_filter_wide (const CfTexelGroup &group, const CfFilters &down, const CfLines &lines, int line,
    int x, Read read)
{
  const float *weights = down.weights + line * down.taps;
  auto *to = (float2 *) (lines.data + line * lines.pitch + 2 * x);
  int first = down.first[line];
  constexpr CfTexelKind kind = { 4, 2 };
  float sums[4] = {};

#pragma unroll 4
  for (int tap = 0; tap < down.taps; tap++) {
    uint2 bytes = read (min (first + tap, group.src.height - 1));
    CfTexel texel = bytes.x | (CfTexel) bytes.y << 32;
    float share = weights[tap];

    if constexpr (Weighted)
      share *= cf_texel_alpha (&group, kind, texel) + CF_LEAST_ALPHA;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      bool is_alpha = Weighted && i % 3 == 0 && i == group.alpha_channel;

      sums[i] += share * (is_alpha ? 1 : cf_texel_sample (&group, kind, i, texel));
    }
  }
  to[0] = make_float2 (sums[0], sums[1]);
  to[1] = make_float2 (sums[2], sums[3]);
}

/* The whole block calls this. */
template <typename Sample, bool Weighted, int Threads>
static __device__ __forceinline__ void
cf_filter_down (const CfTexelGroup &group, const CfFilters &down, const CfLines &lines)
{
  constexpr int READ = sizeof (uint2), PER_LINE = Threads / CF_LINES;
  const CfTexels &src = group.src;
  int last = (src.width - 1) * group.step + cf_texel_bytes (&group) - 1;
  bool aligned = ((uintptr_t) src.data | (uintptr_t) src.stride) % READ == 0;
  auto down_by = [&] (int row) { return (size_t) (unsigned) row * (unsigned) src.stride; };
  auto quickly = [&] (int x) {
    const uint8_t *top = src.data + min (x, last & -READ);

    return [=] (int row) { return __ldg ((const uint2 *) (top + down_by (row))); };
  };
  auto carefully = [&] (int x) {
    return [=] (int row) { return cf_read_unaligned (src.data + down_by (row), x, last); };
  };

  if constexpr (sizeof (Sample) == 1) {
    int own = threadIdx.x % 32 / 4 * READ;

    for (int x = lines.begin + threadIdx.x / 32 * CF_STRIP_BYTES; x < lines.end;
         x += Threads / 32 * CF_STRIP_BYTES) {
      if (aligned)
        cf_filter_strip<Weighted, 3> (group, down, lines, x, quickly (x + own));
      else
        cf_filter_strip<Weighted, 2> (group, down, lines, x, carefully (x + own));
    }
  } else if (int line = threadIdx.x / PER_LINE; line < down.count) {
    for (int x = lines.begin + threadIdx.x % PER_LINE * READ; x < lines.end; x += PER_LINE * READ) {
      if (aligned)
        cf_filter_wide<Weighted> (group, down, lines, line, x, quickly (x));
      else
        cf_filter_wide<Weighted> (group, down, lines, line, x, carefully (x));
    }
  }
}
