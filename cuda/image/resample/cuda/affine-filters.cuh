/* The filters of an affine map. Each gives a texel from its first tap in a patch, and the fractions
 * of its position. */
#pragma once

#include "image/resample/cuda/affine-sums.cuh"

/* 1 plus a fraction, which is what the low bits of a fixed-point position make as a float. */
struct CfPhase {
  static constexpr int BITS = 23;
  float value;

  __device__ __forceinline__ CfPhase (float fraction) : value (1 + fraction)
  {
  }

  /* The compiler would take two instructions. */
  __device__ __forceinline__ explicit CfPhase (int position)
  {
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(position) : "n"((1 << BITS) - 1), "r"(0x3f800000));
    value = __int_as_float (position);
  }
};

/* From a filter's centre to a tap, in the filter's units. */
template <typename Axis>
static __device__ __forceinline__ float
cf_tap_distance (const Axis &axis, float phase, int tap)
{
  return fmaf (phase, -axis.narrowing, ((float) (tap + 2) - axis.reach) * axis.narrowing);
}

/* Any filter where the picture does not shrink, or one that is Widened: bilinear to 3 or 4 taps,
 * or bicubic to 5. */
template <int Taps, bool Widened>
struct CfFixedFilter {
  static constexpr int TAPS = Taps;

  template <typename Sum>
  static __device__ __forceinline__ uint32_t apply (
      const CfTexelGroup &group, const uint8_t *corner, int pitch, CfPhase x, CfPhase y)
  {
    return apply<Sum> (group, corner, pitch, x, y, group.across, group.down);
  }

  /* An Axis has the reach and the narrowing of a CfFilterAxis. */
  template <typename Sum, typename Axis>
  static __device__ __forceinline__ uint32_t apply (const CfTexelGroup &group,
      const uint8_t *corner, int pitch, CfPhase x, CfPhase y, const Axis &x_axis,
      const Axis &y_axis)
  {
    float across[Taps], down[Taps];
    Sum sum;

    if constexpr (Widened) {
      float total = widen (x_axis, x.value, across) * widen (y_axis, y.value, down);
      float gain = Sum::GAIN * cf_reciprocal (total);

#pragma unroll
      for (float &weight : across)
        weight *= gain;
    } else {
      find_weights (x.value, Sum::GAIN, across);
      find_weights (y.value, 1, down);
    }
    sum.template add<true> (group, corner, pitch, across, down);
    return sum.template mean<true, (Taps > (Widened ? 4 : 2))> (group, 1);
  }

private:
  /* Returns their total. */
  template <typename Axis>
  static __device__ __forceinline__ float widen (
      const Axis &axis, float phase, float (&weights)[Taps])
  {
    if constexpr (Taps == 3) {
      /* In texels, where only the last can lie outside the triangle. */
      weights[0] = 2 - phase;
      weights[1] = axis.reach - fabsf (3 - axis.reach - phase);
      weights[2] = __saturatef (2 * axis.reach - 4 + phase);
    } else {
#pragma unroll
      for (int i = 0; i < Taps; i++)
        weights[i] = Taps == 5
            ? cf_filter_weight (CF_INTERPOLATION_BICUBIC, cf_tap_distance (axis, phase, i))
            : __saturatef (1 - fabsf (cf_tap_distance (axis, phase, i)));
    }

    float total = weights[0];
#pragma unroll
    for (int i = 1; i < Taps; i++)
      total += weights[i];
    return total;
  }

  static __device__ __forceinline__ void find_weights (
      float phase, float gain, float (&weights)[Taps])
  {
    if constexpr (Taps == 2) {
      weights[0] = fmaf (phase, -gain, 2 * gain);
      weights[1] = fmaf (phase, gain, -gain);
    } else if constexpr (Taps == 4) {
      cf_cubic_weights (phase - 1, 2 - phase, gain, weights);
    } else {
      cf_lanczos_weights (phase - 1.5f, gain, weights);
    }
  }
};

/* Takes four columns at a time. Those past the filter have no weight, whatever the patch holds. */
struct CfAnyFilter {
  static constexpr int TAPS = 0, COLUMNS = 4;

  template <typename Sum>
  static __device__ __forceinline__ uint32_t apply (
      const CfTexelGroup &group, const uint8_t *corner, int pitch, CfPhase x, CfPhase y)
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
      const CfTexelGroup &group, const uint8_t *corner, int pitch, CfPhase x, CfPhase y)
  {
    float left = cf_tap_distance (group.across, x.value, 0), total = 0;
    Sum sum;

#pragma unroll 1
    for (int column = 0; column < group.across.taps; column += COLUMNS) {
      const uint8_t *row = corner + column * sizeof (typename Sum::Word);
      float across[COLUMNS], row_total = 0, distance = cf_tap_distance (group.down, y.value, 0);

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
