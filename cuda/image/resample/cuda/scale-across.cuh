/* The second pass of scaling: lines are filtered across into texels, column after column. */
#pragma once

#include "image/resample/cuda/scale-lines.cuh"

constexpr int CF_STAGE_PITCH = CF_LINES + 1;

/* A texel of a line. Three channels are not aligned as four. */
template <typename Value, int Channels>
struct alignas (Channels == 3 ? sizeof (Value) : MIN (Channels * sizeof (Value), 8)) CfLineTexel {
  Value channel[Channels];
};

/* A warp multiplies all lines, a channel at a time, by the weights of eight columns. */
template <typename Texel, int Channels, bool Weighted>
static __device__ __forceinline__ void
cf_filter_columns (const CfTexelGroup &group, const CfFilters &across, const CfLines &lines,
    int left, uint32_t *stage)
{
  using LineTexel = CfLineTexel<__half, Channels>;
  int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4, step = 2 * group.step;
  int right = min (left + 8, across.count);
  int begin = across.begin (left, right), end = across.end (left, right);
  const CfWeightPairs filter (across, left + g);
  const uint8_t *upper = lines.data + g * lines.pitch, *lower = upper + 8 * lines.pitch;
  float sums[Texel::CHANNELS][4] = {};

#pragma unroll 2
  for (int start = begin & ~1; start < end; start += 8) {
    /* No weight times what was never written need not be zero. */
    int x = start + 2 * t, even = min (max (x, begin), end - 1) * step;
    int odd = min (x + 1, end - 1) * step;
    LineTexel a = *(const LineTexel *) (upper + even), b = *(const LineTexel *) (upper + odd);
    LineTexel c = *(const LineTexel *) (lower + even), d = *(const LineTexel *) (lower + odd);
    uint32_t weights = filter[x / 2];

#pragma unroll
    for (int i = 0; i < Channels; i++) {
      __half2 top = { a.channel[i], b.channel[i] }, bottom = { c.channel[i], d.channel[i] };

      cf_add_matrix_product (sums[i], { (uint32_t &) top, (uint32_t &) bottom }, weights);
    }
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    int column = left + 2 * t + i % 2;
    float samples[Texel::CHANNELS], scale = 1 / CF_LEVEL_AFTER_BOTH_PASSES;

    if constexpr (Weighted)
      scale = cf_reciprocal (cf_max (sums[3][i], CF_LEAST_SHARE));
#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c++)
      samples[c] = sums[c][i] * (Weighted && c == 3 ? 1 / CF_HALF_ALPHA_LEVEL : scale);

    uint32_t texel = cf_pack_samples<Texel> (group, samples);
    if (column < right)
      stage[column * CF_STAGE_PITCH + g + i / 2 * 8] =
          Weighted ? cf_put_alpha_back (group, texel) : texel;
  }
}

template <typename Texel, bool Weighted>
static __device__ __forceinline__ typename Texel::Register
cf_filter_wide_texel (
    const CfTexelGroup &group, const CfFilters &across, const uint8_t *line, int column)
{
  const float *weights = across.weights + column * across.taps;
  float sums[Texel::CHANNELS] = {};
  auto *texels = (const CfLineTexel<float, Texel::CHANNELS> *) line + across.first[column];

#pragma unroll 2
  for (int tap = 0; tap < across.taps; tap++) {
#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c++)
      sums[c] += weights[tap] * texels[tap].channel[c];
  }
  if constexpr (Weighted) {
    float scale = cf_reciprocal (cf_max (group.alpha_channel ? sums[3] : sums[0], CF_LEAST_SHARE));

#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c++)
      sums[c] *= c == group.alpha_channel ? 1 : scale;
  }
  return cf_pack_samples<Texel> (group, sums);
}

/* The whole block calls this. Lines past the tile's last give texels that nobody reads. */
template <typename Texel, bool Weighted, int Threads>
static __device__ __forceinline__ void
cf_filter_across (const CfTexelGroup &group, const CfFilters &across, const CfLines &lines,
    typename Texel::Register *stage)
{
  if constexpr (Texel::NARROW) {
#pragma unroll 1
    for (int left = threadIdx.x / 32 * 8; left < across.count; left += Threads / 32 * 8) {
      if (Texel::CHANNELS == 4 && !Weighted && group.channels == 3)
        cf_filter_columns<Texel, MIN (Texel::CHANNELS, 3), false> (
            group, across, lines, left, stage);
      else
        cf_filter_columns<Texel, Texel::CHANNELS, Weighted> (group, across, lines, left, stage);
    }
  } else {
    int line = threadIdx.x % CF_LINES;

#pragma unroll 1
    for (int column = threadIdx.x / CF_LINES; column < across.count; column += Threads / CF_LINES)
      stage[column * CF_STAGE_PITCH + line] = cf_filter_wide_texel<Texel, Weighted> (
          group, across, lines.data + line * lines.pitch, column);
  }
}
