/* Bilinear between four texels of 8-bit samples, for a kernel that fetches them itself. */
#pragma once

#include "image/resample/kernels.cuh"

/* @texels are the upper two and the lower two; @right and @below go from 0 to 1. Alpha goes into
 * the weights, so colour costs no more with it than without. */
template <int Channels, bool HasAlpha>
static __device__ __forceinline__ uint32_t
cf_mix_bilinear (const uint32_t (&texels)[4], float right, float below, int alpha_channel)
{
  constexpr int BITS = 14;
  float both = right * below, scale = 1 << BITS, alpha = 0;
  float shares[4] = { 1 - right - (below - both), right - both, below - both, both };
  uint32_t weights[4]; /* in their low halves */
  int sums[Channels == 3 ? 4 : Channels];

  if constexpr (HasAlpha) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      /* A byte in the low bits of 2^23 is a float sooner than by a conversion. */
      float level = __uint_as_float (__byte_perm (texels[i], 0x4b000000, 0x7440 | alpha_channel));

      alpha += shares[i] *= level - 0x1p23f + CF_LEAST_ALPHA;
    }
    scale *= cf_reciprocal (alpha);
  }
#pragma unroll
  for (int i = 0; i < 4; i++)
    weights[i] = __float_as_uint (fmaf (shares[i], scale, CF_ROUNDER));
#pragma unroll
  for (int &sum : sums)
    sum = 1 << (BITS - 1);
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    uint32_t two = __byte_perm (weights[i], weights[i + 1], 0x5410);

#pragma unroll
    for (int c = 0; c < Channels; c++) {
      uint32_t pairs = __byte_perm (texels[i], texels[i + 1], c < 2 ? 0x5140 : 0x7362);

      sums[c] = c % 2 ? cf_dot_pair<true> (two, pairs, sums[c])
                      : cf_dot_pair<false> (two, pairs, sums[c]);
    }
  }
#pragma unroll
  for (int &sum : sums)
    sum >>= BITS;

  uint32_t mixed = cf_pack_bytes (sums);

  return HasAlpha ? __byte_perm (mixed, cf_round (alpha), alpha_channel ? 0x4210 : 0x3214) : mixed;
}
