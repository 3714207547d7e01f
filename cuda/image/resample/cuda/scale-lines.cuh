/* What the two passes of scaling share. For 8-bit samples both are matrix products in halves. */
#pragma once

#include "image/resample/cuda/kernels.cuh"

#include <cuda_fp16.h>

constexpr int CF_LINES = 16;

/* A byte in the low bits of a half is that many times 2^-24, with no conversion. Large weights
 * bring it back to where halves are precise. */
constexpr float CF_HALF_WEIGHT_ONE = 1 << 15;
constexpr float CF_LEVEL_AFTER_BOTH_PASSES = CF_HALF_WEIGHT_ONE * CF_HALF_WEIGHT_ONE / (1 << 24);

/* Colour that is weighted by alpha is a product that halves hold well, so its weights are plain.
 * This much for a level of alpha keeps that product in their range. */
constexpr float CF_HALF_ALPHA_LEVEL = 0.25f;

/* Between the passes. A line takes twice the source's bytes: 8-bit samples become halves, 16-bit
 * ones floats. */
struct CfLines {
  uint8_t *data; /* where a row's first byte would go */
  int pitch;
  int begin, end; /* the bytes of a source row that are wanted */
};

/* The filters of consecutive lines or columns. */
struct CfFilters {
  const float *weights;
  const int *first; /* source texel of each; they may run backwards */
  int count, taps;  /* taps are even */

  /* The source texels that the filters from @from up to @to span. */
  __device__ __forceinline__ int begin (int from, int to) const
  {
    return min (first[from], first[to - 1]);
  }

  __device__ __forceinline__ int end (int from, int to) const
  {
    return max (first[from], first[to - 1]) + taps;
  }
};

/* Scales a filter's @count weights, and turns them in place into pairs of halves that each start
 * on an even texel. */
static __device__ __forceinline__ void
cf_pair_up_weights (float *weights, int taps, int first, int count, float scale)
{
  auto weight = [&] (int tap) { return tap >= 0 && tap < count ? weights[tap] * scale : 0; };

#pragma unroll 1
  for (int pair = 0, tap = -(first % 2); pair <= taps / 2; pair++, tap += 2) {
    __half2 halves = __floats2half2_rn (weight (tap), weight (tap + 1));

    weights[pair] = __uint_as_float ((uint32_t &) halves);
  }
}

/* One filter in that form. */
struct CfWeightPairs {
  const float *pairs;
  int first;
  unsigned last;

  __device__ __forceinline__ CfWeightPairs (const CfFilters &filters, int index)
      : pairs (filters.weights + min (index, filters.count - 1) * filters.taps),
        first (filters.first[min (index, filters.count - 1)] / 2), last (filters.taps / 2)
  {
  }

  /* Of the texels 2 * @pair and the next. */
  __device__ __forceinline__ uint32_t operator[] (int pair) const
  {
    return (unsigned) (pair - first) <= last ? __float_as_uint (pairs[pair - first]) : 0;
  }
};

/* Adds the product of the 16x8 @left and the 8x8 @right, all halves, to 16x8 @sums. Lane 4g + t
 * holds columns 2t and 2t + 1 of rows g and g + 8, but of @right rows 2t and 2t + 1 of column g. */
static __device__ __forceinline__ void
cf_add_matrix_product (float (&sums)[4], const uint32_t (&left)[2], uint32_t right)
{
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
               " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(left[0]), "r"(left[1]), "r"(right));
}
