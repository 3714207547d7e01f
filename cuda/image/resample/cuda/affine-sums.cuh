/* Adding up the taps of one texel from a patch. Both sums have add(), for a block of taps, and
 * mean(), which takes 1 over the total of the weights unless they are Normalised. A filter that
 * can multiply its weights across by GAIN for free says that they are Gained. */
#pragma once

#include "image/resample/cuda/kernels.cuh"

/* An integer's bits are a denormal float, that many times 2^-149, which a GPU multiplies at full
 * speed. So a sample needs no conversion, if its weight is large and the result is made larger. */
constexpr float CF_DENORMAL_GAIN = 0x1p120f, CF_GAIN_LEFT = 0x1p29f;

static __device__ __forceinline__ float
cf_add_denormal (float weight, uint32_t sample, float sum)
{
  return __fmaf_ieee_rn (weight, __uint_as_float (sample), sum);
}

/* For one channel, and for 16-bit samples. */
template <typename Texel>
struct CfFloatSum {
  using Word = typename Texel::Word;
  static constexpr float GAIN = CF_DENORMAL_GAIN;
  float sums[Texel::CHANNELS] = {};

  template <bool Gained = false, int Columns, int Rows>
  __device__ __forceinline__ void add (const CfTexelGroup &group, const uint8_t *corner, int pitch,
      const float (&across)[Columns], const float (&down)[Rows])
  {
#pragma unroll
    for (int j = 0; j < Rows; j++) {
      const auto *row = (const Word *) (corner + j * pitch);

#pragma unroll
      for (int c = 0; c < Texel::CHANNELS; c++) {
        float line = 0;

#pragma unroll
        for (int i = 0; i < Columns; i++)
          line =
              cf_add_denormal (across[i] * (Gained ? 1 : GAIN), unshifted (group, row[i], c), line);
        sums[c] += down[j] * line;
      }
    }
  }

  template <bool Normalised, bool Overshoots = true>
  __device__ __forceinline__ uint32_t mean (const CfTexelGroup &group, float scale)
  {
    scale *= Texel::NARROW ? CF_GAIN_LEFT : (float) ((int) CF_GAIN_LEFT >> group.shift);
#pragma unroll
    for (float &sum : sums)
      sum *= scale;
    if (Texel::NARROW && !Overshoots)
      return (uint8_t) __float_as_uint (sums[0] + CF_ROUNDER);
    return cf_pack_samples<Texel> (group, sums);
  }

private:
  static __device__ __forceinline__ uint32_t unshifted (
      const CfTexelGroup &group, uint32_t texel, int channel)
  {
    if constexpr (Texel::NARROW)
      return texel;
    else
      return __byte_perm (texel, 0, (group.big_endian ? 0x4401 : 0x4410) + channel * 0x22) &
          group.max_value << group.shift;
  }
};

/* For several 8-bit channels: two taps at a time, by integer weights of 16 bits. If colour is
 * Weighted by alpha, that is part of a tap's weight, and the last sum is of the weights. */
template <typename Texel, bool Weighted>
struct CfByteSum {
  using Word = typename Texel::Word;
  static constexpr float GAIN = Weighted ? CF_DENORMAL_GAIN : 1;
  static constexpr int BITS = Weighted ? 7 : 14; /* of a weight's fraction */
  int sums[Texel::CHANNELS] = {};

  template <bool Gained = false, int Columns, int Rows>
  __device__ __forceinline__ void add (const CfTexelGroup &group, const uint8_t *corner, int pitch,
      const float (&across)[Columns], const float (&down)[Rows])
  {
    constexpr int TAPS = Columns * Rows;

#pragma unroll
    for (int tap = 0; tap < TAPS; tap += 2) {
      uint32_t texels[2] = {}, weights[2] = {};

#pragma unroll
      for (int k = 0; k < 2 && tap + k < TAPS; k++) {
        int i = (tap + k) % Columns, j = (tap + k) / Columns;

        texels[k] = ((const Word *) (corner + j * pitch))[i];
        weights[k] = weigh (group, texels[k], across[i] * (Gained ? 1 : GAIN), down[j]);
      }
      add_pair (group, texels, __byte_perm (weights[0], weights[1], 0x5410));
    }
  }

  /* If Weighted, all bits are zero where no tap has any alpha. */
  template <bool Normalised, bool Overshoots = true>
  __device__ __forceinline__ uint32_t mean (const CfTexelGroup &group, float scale)
  {
    if constexpr (Weighted) {
      return weighted_mean<Overshoots> (group, scale);
    } else {
#pragma unroll
      for (int &sum : sums)
        sum = Normalised ? (sum + (1 << (BITS - 1))) >> BITS
                         : cf_round ((float) sum * (scale / (1 << BITS)));
      return cf_pack_bytes (sums);
    }
  }

private:
  /* In the low half. */
  static __device__ __forceinline__ uint32_t weigh (
      const CfTexelGroup &group, uint32_t texel, float across, float down)
  {
    constexpr float ROUNDER = CF_ROUNDER / (1 << BITS) / (Weighted ? CF_GAIN_LEFT : 1);

    if constexpr (Weighted)
      across = cf_add_denormal (across, __byte_perm (texel, 0, 0x4440 + group.alpha_channel), 0);
    return __float_as_uint (fmaf (across, down, ROUNDER));
  }

  __device__ __forceinline__ void add_pair (
      const CfTexelGroup &group, const uint32_t (&texels)[2], uint32_t weights)
  {
    bool skips_alpha = Weighted && group.alpha_channel == 0;

#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c += 2) {
      uint32_t pairs = __byte_perm (texels[0], texels[1],
          c ? (skips_alpha ? 0x7373 : 0x7362) : (skips_alpha ? 0x6251 : 0x5140));

      sums[c] = cf_dot_pair<false> (weights, pairs, sums[c]);
      sums[c + 1] = cf_dot_pair<true> (weights, Weighted && c ? 0x01010101 : pairs, sums[c + 1]);
    }
  }

  template <bool Overshoots>
  __device__ __forceinline__ uint32_t weighted_mean (const CfTexelGroup &group, float scale)
  {
    float total = (float) sums[3], color_scale = cf_reciprocal (total + CF_LEAST_SHARE);
    uint32_t bits[4];

#pragma unroll
    for (int c = 0; c < 4; c++) {
      bits[c] = __float_as_uint (
          fmaf ((float) sums[c], c < 3 ? color_scale : scale / (1 << BITS), CF_ROUNDER));
      sums[c] = (int) (bits[c] - __float_as_uint (CF_ROUNDER));
    }
    if constexpr (Overshoots)
      return cf_put_alpha_back (group, cf_pack_bytes (sums));
    else
      return __byte_perm (__byte_perm (bits[0], bits[1], 0x40),
          __byte_perm (bits[2], bits[3], 0x40), group.alpha_channel ? 0x5410 : 0x4105);
  }
};

template <typename Texel, bool Weighted>
using CfPatchSum = std::conditional_t<Texel::NARROW && (Texel::CHANNELS > 1),
    CfByteSum<Texel, Weighted>, CfFloatSum<Texel>>;
