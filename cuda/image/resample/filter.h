/* The interpolation filters. Beyond the picture, its edge texels repeat. */
#pragma once

#include "image/affine.h"

/* The value of a smooth filter is its radius. */
typedef enum {
  CF_INTERPOLATION_NEAREST,
  CF_INTERPOLATION_BILINEAR,
  CF_INTERPOLATION_BICUBIC,
  CF_INTERPOLATION_LANCZOS,
} CfInterpolation;

/* How one axis of the source is sampled. */
typedef struct {
  CfLinear position; /* from the index of an output texel to that of a source texel */
  int length;
  CfInterpolation filter;
  float narrowing; /* the filter's units for each texel: below 1 where the picture shrinks */
  float reach;     /* in texels, to either side */
  int taps;
} CfFilterAxis;

/* Catmull-Rom's spline, up to a distance of 1 and from there to 2. */
CF_INLINE float
cf_cubic_near (float x)
{
  return (1.5f * x - 2.5f) * (x * x) + 1;
}

CF_INLINE float
cf_cubic_far (float x)
{
  return ((-0.5f * x + 2.5f) * x - 4) * x + 2;
}

/* sinc(x) sinc(x/3) up to 3, as its zeros times a least-squares fit: within 2.2e-5, and with no
 * sine, which a CPU cannot vectorise and a GPU has few units for. */
CF_INLINE float
cf_lanczos (float x)
{
  float t = x * x, last_zero = 1 - t * (1 / 9.0f);
  float fit = -9.53661635e-6f * t + 3.43468949e-4f;

  fit = (((fit * t - 5.77226331e-3f) * t + 5.84985619e-2f) * t - 3.55332822e-1f) * t + 1;
  return fit * (1 - t) * (1 - t * 0.25f) * (last_zero * last_zero);
}

CF_INLINE float
cf_filter_weight (CfInterpolation filter, float distance)
{
  float x = fabsf (distance);

  switch (filter) {
    case CF_INTERPOLATION_BILINEAR:
      return cf_max (1 - x, 0);
    case CF_INTERPOLATION_BICUBIC:
      return x < 1 ? cf_cubic_near (x) : cf_cubic_far (cf_min (x, 2));
    case CF_INTERPOLATION_LANCZOS:
      return cf_lanczos (cf_min (x, 3));
    default:
      return 1;
  }
}

/* All four weights of Catmull-Rom's spline, each a straight line bent by the outer two. Its centre
 * lies @after the second tap, and @before the third. */
CF_INLINE void
cf_cubic_weights (float after, float before, float gain, float weights[4])
{
  float bend = after * before * (-0.5f * gain);

  weights[0] = bend * before;
  weights[3] = bend * after;
  weights[1] = before * gain + (weights[0] * -2 + weights[3]);
  weights[2] = after * gain + (weights[3] * -2 + weights[0]);
}

/* All six weights of the Lanczos filter, normalised: a third of the work of cf_lanczos() for each.
 * They are least-squares fits about the middle, within 1e-5, and mirror each other. @s is
 * the centre's distance from that middle. */
CF_INLINE void
cf_lanczos_weights (float s, float gain, float weights[6])
{
  const float fits[3][8] = {
    { 0.0244573f, -0.0639172f, -0.0882173f, 0.3096070f, -0.0550279f, -0.2362443f, 0.0663668f,
        0.0820125f },
    { -0.1358684f, 0.1811415f, 0.5706231f, -0.8405650f, -0.1112537f, 0.5117545f, 0.0106910f,
        -0.1911504f },
    { 0.6114112f, -1.3366368f, -0.4824058f, 1.5434372f, 0.1662817f, -0.8830120f, -0.0770578f,
        0.3820274f },
  };
  float t = s * s;

  for (int i = 0; i < 3; i++) {
    const float *fit = fits[i];
    float even = ((fit[6] * gain * t + fit[4] * gain) * t + fit[2] * gain) * t + fit[0] * gain;
    float odd = ((fit[7] * gain * t + fit[5] * gain) * t + fit[3] * gain) * t + fit[1] * gain;

    weights[i] = even + s * odd;
    weights[5 - i] = even - s * odd;
  }
}

/* The texels that a filter spans. */
typedef struct {
  int start;        /* its first tap, which may lie outside the picture */
  float offset;     /* of that tap from the filter's centre */
  int first, count; /* texels of the picture that hold all the weight */
} CfWindow;

CF_INLINE CfWindow
cf_window_at (const CfFilterAxis *axis, double position)
{
  double centre = CLAMP (position, -1.0 - axis->reach, axis->length + (double) axis->reach);
  double start = floor (centre - axis->reach) + 1;
  int count = MIN (axis->taps, axis->length);
  CfWindow window = { (int) start, (float) (start - centre), 0, count };

  window.first = CLAMP (window.start, 0, axis->length - count);
  return window;
}

/* Not normalised. An edge texel also takes the weight of the taps beyond it. */
CF_INLINE float
cf_window_weight (const CfFilterAxis *axis, const CfWindow *window, int texel)
{
  int tap = texel - window->start;
  int low = texel == 0 ? 0 : MAX (tap, 0);
  int high = texel == axis->length - 1 ? axis->taps - 1 : MIN (tap, axis->taps - 1);
  float sum = 0;

#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (int i = low; i <= high; i++)
    sum += cf_filter_weight (axis->filter, ((float) i + window->offset) * axis->narrowing);
  return sum;
}

/* Fills in the window's weights, and returns the factor that normalises them. */
CF_INLINE float
cf_window_weights (const CfFilterAxis *axis, const CfWindow *window, float *weights)
{
  bool is_inside = window->first == window->start && window->count == axis->taps;
  float sum = 0;

  for (int i = 0; i < window->count; i++) {
    weights[i] = is_inside
        ? cf_filter_weight (axis->filter, ((float) i + window->offset) * axis->narrowing)
        : cf_window_weight (axis, window, window->first + i);
    sum += weights[i];
  }
  return cf_divide (1, sum);
}

/* For an axis that follows only x or only y of the output: whichever it is, @index counts it. */
CF_INLINE CfWindow
cf_window_of_line (const CfFilterAxis *axis, int index)
{
  return cf_window_at (axis, cf_linear_at (&axis->position, index, index));
}

/* The source texels that a tile of the output reads along one axis. */
typedef struct {
  int first, count;
  float corner; /* the position of the tile's first texel, from `first` */
} CfFootprint;

/* The most that a tile of @side by @side can read. */
CF_INLINE double
cf_footprint_limit (const CfFilterAxis *axis, int side)
{
  return (fabs (axis->position.per_x) + fabs (axis->position.per_y)) * (side - 1) + axis->taps + 2;
}

CF_INLINE CfFootprint
cf_footprint (const CfFilterAxis *axis, int x, int y, int side)
{
  const double slack = 0.01; /* for positions that are worked out with fewer digits */
  double corner = cf_linear_at (&axis->position, x, y);
  double along_x = axis->position.per_x * (side - 1), along_y = axis->position.per_y * (side - 1);
  double first = floor (corner + (MIN (along_x, 0) + MIN (along_y, 0) - axis->reach - slack)) + 1;
  double last = floor (corner + (MAX (along_x, 0) + MAX (along_y, 0) - axis->reach + slack)) + 1;
  CfFootprint footprint = { (int) first, (int) (last - first) + axis->taps,
    (float) (corner - first) };

  return footprint;
}
