/* The interpolation filters. Beyond the picture, its edge texels repeat. */
#pragma once

#include "rotate/texel.h"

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

/* The texels that a filter spans. */
typedef struct {
  int start;        /* its first tap, which may lie outside the picture */
  float offset;     /* of that tap from the filter's centre */
  int first, count; /* texels of the picture that hold all the weight */
} CfWindow;

CF_INLINE CfWindow
cf_window_at (const CfRotateAxis *axis, double position)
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
cf_window_weight (const CfRotateAxis *axis, const CfWindow *window, int texel)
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
cf_window_weights (const CfRotateAxis *axis, const CfWindow *window, float *weights)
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
cf_window_of_line (const CfRotateAxis *axis, int index)
{
  return cf_window_at (axis, cf_linear_at (&axis->position, index, index));
}

typedef struct {
  float channel[CF_TEXEL_CHANNELS], weight;
} CfWeightedSum;

/* Filters one output texel straight from the source, however many taps that takes. Several callers
 * can share the work, each as one @part of @parts, and add up their sums. */
CF_INLINE CfWeightedSum
cf_filter_gather (const CfRotateLayer *layer, int channels, int x, int y, int part, int parts)
{
  enum {
    COLUMNS = 4
  };
  CfWindow across = cf_window_at (&layer->across, cf_linear_at (&layer->across.position, x, y));
  CfWindow down = cf_window_at (&layer->down, cf_linear_at (&layer->down.position, x, y));
  int end = across.first + across.count;
  CfWeightedSum total = { { 0 }, 0 };

  for (int left = across.first + part * COLUMNS; left < end; left += parts * COLUMNS) {
    float weights[COLUMNS], row_weight = 0;
    CfWeightedSum strip = { { 0 }, 0 };

    for (int i = 0; i < COLUMNS; i++) {
      weights[i] = left + i < end ? cf_window_weight (&layer->across, &across, left + i) : 0;
      row_weight += weights[i];
    }
    for (int row = down.first; row < down.first + down.count; row++) {
      float weight = cf_window_weight (&layer->down, &down, row);

      for (int i = 0; i < COLUMNS; i++) {
        uint32_t texel = cf_texel_read (layer, MIN (left + i, end - 1), row);

        for (int c = 0; c < channels; c++)
          strip.channel[c] += weight * weights[i] * cf_texel_sample (layer, c, texel);
      }
      strip.weight += weight * row_weight;
    }
    for (int c = 0; c < channels; c++)
      total.channel[c] += strip.channel[c];
    total.weight += strip.weight;
  }
  return total;
}

CF_INLINE uint32_t
cf_filter_finish (const CfRotateLayer *layer, int channels, const CfWeightedSum *sum)
{
  float scale = cf_divide (1, sum->weight);
  uint32_t texel = 0;

  for (int c = 0; c < channels; c++)
    texel |= cf_texel_from_sample (layer, c, sum->channel[c] * scale);
  return texel;
}

/* The source texels that a tile of the output reads along one axis. */
typedef struct {
  int first, count;
  float corner; /* the position of the tile's first texel, from `first` */
} CfFootprint;

/* The most that a tile of @side by @side can read. */
CF_INLINE double
cf_footprint_limit (const CfRotateAxis *axis, int side)
{
  return (fabs (axis->position.per_x) + fabs (axis->position.per_y)) * (side - 1) + axis->taps + 2;
}

CF_INLINE CfFootprint
cf_footprint (const CfRotateAxis *axis, int x, int y, int side)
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
