/* The filters of a warp. Each gives a texel from its first tap in a patch, and the fractions of its
 * position. */
#pragma once

#include "image/resample/warp-sums.cuh"

/* All six weights of the Lanczos filter, normalised: a third of the work of cf_lanczos() for each.
 * They are least-squares fits about the middle, within 1e-5, and mirror each other. */
static __device__ __forceinline__ void
cf_lanczos_weights (float fraction, float (&weights)[6])
{
  constexpr float FITS[3][8] = {
    { 0.0244573f, -0.0639172f, -0.0882173f, 0.3096070f, -0.0550279f, -0.2362443f, 0.0663668f,
        0.0820125f },
    { -0.1358684f, 0.1811415f, 0.5706231f, -0.8405650f, -0.1112537f, 0.5117545f, 0.0106910f,
        -0.1911504f },
    { 0.6114112f, -1.3366368f, -0.4824058f, 1.5434372f, 0.1662817f, -0.8830120f, -0.0770578f,
        0.3820274f },
  };
  float s = fraction - 0.5f, t = s * s;

#pragma unroll
  for (int i = 0; i < 3; i++) {
    float even = ((FITS[i][6] * t + FITS[i][4]) * t + FITS[i][2]) * t + FITS[i][0];
    float odd = ((FITS[i][7] * t + FITS[i][5]) * t + FITS[i][3]) * t + FITS[i][1];

    weights[i] = even + s * odd;
    weights[5 - i] = even - s * odd;
  }
}

/* From a filter's centre to its first tap, in the filter's units. */
static __device__ __forceinline__ float
cf_first_distance (const CfFilterAxis &axis, float fraction)
{
  return (1 - axis.reach) * axis.narrowing - fraction * axis.narrowing;
}

/* Any filter where the picture does not shrink, or a bilinear one that is Widened. */
template <int Taps, bool Widened>
struct CfFixedFilter {
  static constexpr int TAPS = Taps;

  template <typename Sum>
  static __device__ __forceinline__ uint32_t apply (
      const CfTexelGroup &group, const uint8_t *corner, int pitch, float x, float y)
  {
    float across[Taps], down[Taps];
    float total = find_weights (group.across, x, across) * find_weights (group.down, y, down);
    Sum sum;

    if constexpr (Widened) {
      float scale = cf_reciprocal (total);

#pragma unroll
      for (float &weight : down)
        weight *= scale;
    }
    sum.add (group, corner, pitch, across, down);
    return sum.template mean<true> (group, 1);
  }

private:
  /* Returns their total. */
  static __device__ __forceinline__ float find_weights (
      const CfFilterAxis &axis, float fraction, float (&weights)[Taps])
  {
    float total = 1;

    if constexpr (Widened) {
      float first = cf_first_distance (axis, fraction);

      total = weights[0] = __saturatef (1 - fabsf (first));
#pragma unroll
      for (int i = 1; i < Taps; i++)
        total += weights[i] = __saturatef (1 - fabsf (first + (float) i * axis.narrowing));
    } else if constexpr (Taps == 2) {
      weights[0] = 1 - fraction;
      weights[1] = fraction;
    } else if constexpr (Taps == 4) {
      weights[0] = cf_cubic_far (1 + fraction);
      weights[1] = cf_cubic_near (fraction);
      weights[2] = cf_cubic_near (1 - fraction);
      weights[3] = cf_cubic_far (2 - fraction);
    } else {
      cf_lanczos_weights (fraction, weights);
    }
    return total;
  }
};

/* Takes four columns at a time. Those past the filter have no weight, whatever the patch holds. */
struct CfAnyFilter {
  static constexpr int TAPS = 0, COLUMNS = 4;

  template <typename Sum>
  static __device__ __forceinline__ uint32_t apply (
      const CfTexelGroup &group, const uint8_t *corner, int pitch, float x, float y)
  {
    if (group.across.filter == CF_INTERPOLATION_BILINEAR)
      return apply_as<Sum, CF_INTERPOLATION_BILINEAR> (group, corner, pitch, x, y);
    if (group.across.filter == CF_INTERPOLATION_BICUBIC)
      return apply_as<Sum, CF_INTERPOLATION_BICUBIC> (group, corner, pitch, x, y);
    if (group.across.filter == CF_INTERPOLATION_LANCZOS)
      return apply_as<Sum, CF_INTERPOLATION_LANCZOS> (group, corner, pitch, x, y);
    return *(const typename Sum::Word *) corner;
  }

private:
  template <typename Sum, CfInterpolation Filter>
  static __device__ __forceinline__ uint32_t apply_as (
      const CfTexelGroup &group, const uint8_t *corner, int pitch, float x, float y)
  {
    float left = cf_first_distance (group.across, x), total = 0;
    Sum sum;

#pragma unroll 1
    for (int column = 0; column < group.across.taps; column += COLUMNS) {
      const uint8_t *row = corner + column * sizeof (typename Sum::Word);
      float across[COLUMNS], row_total = 0, distance = cf_first_distance (group.down, y);

#pragma unroll
      for (float &weight : across) {
        row_total += weight = cf_filter_weight (Filter, left);
        left += group.across.narrowing;
      }
#pragma unroll 1
      for (int j = 0; j < group.down.taps; j++, row += pitch) {
        const float down[] = { cf_filter_weight (Filter, distance) };

        sum.add (group, row, pitch, across, down);
        total += down[0] * row_total;
        distance += group.down.narrowing;
      }
    }
    return sum.template mean<false> (group, cf_reciprocal (total));
  }
};
