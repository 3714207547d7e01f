/* A layer: an overlay that is scaled, and converted to the colour space of the frame below it,
 * with chroma and alpha for every pixel and 16 bits for each. */
#pragma once

#include "ops/blend/pixel.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

typedef struct __attribute__ ((aligned (8))) {
  uint32_t first_and_second, third_and_alpha;
} CfLayerPixel;

/* One direction of a triangle filter, which widens to shrink without aliasing. */
typedef struct {
  int from_size, to_size;
  float sharpness; /* the weight lost for each step of cf_layer_distance() */
} CfLayerAxis;

typedef struct {
  CfFrame overlay;
  CfLayerAxis across, down;
  CfRect window; /* the part of the scaled overlay that the layer holds, without padding */
  CfLayerPixel *layer;
  CfMatrix matrix; /* from the overlay's sample values to the layer's */
  float max;
} CfLayerJob;

extern const CfOperation cf_layer_operation;

CfLayerAxis cf_layer_axis (int from_size, int to_size);
/* The sum of the weights of the taps of output pixel @to. */
float cf_layer_total_weight (const CfLayerAxis *axis, int to);

/* Scales @overlay to @width by @height. @layer has room for the pixels of @window. */
CfLayerJob cf_layer_job (const CfFrame *overlay, int width, int height, CfRect window,
    const CfFormat *format, CfLayerPixel *layer);

gboolean cf_layer_run_cuda (const void *data, CfStream *stream, GError **error);

CF_INLINE bool
cf_layer_is_scaled (const CfLayerAxis *across, const CfLayerAxis *down)
{
  return across->from_size != across->to_size || down->from_size != down->to_size;
}

/* From the centre of output pixel @to to that of input pixel @from. In steps of half an input
 * pixel over to_size it is a whole number, and so is exact at any size. */
CF_INLINE int
cf_layer_distance (const CfLayerAxis *axis, int from, int to)
{
  return (2 * from + 1) * axis->to_size - (2 * to + 1) * axis->from_size;
}

CF_INLINE float
cf_layer_weight (const CfLayerAxis *axis, int from, int to)
{
  return 1 - fabsf ((float) cf_layer_distance (axis, from, to)) * axis->sharpness;
}

/* The input pixels with any weight in @to run from the first tap up to the end. */
CF_INLINE int
cf_layer_first_tap (const CfLayerAxis *axis, int to)
{
  int reach = 2 * MAX (axis->from_size, axis->to_size);

  return MAX ((2 * to + 1) * axis->from_size - reach + axis->to_size, 0) / (2 * axis->to_size);
}

CF_INLINE int
cf_layer_end_tap (const CfLayerAxis *axis, int to)
{
  int reach = 2 * MAX (axis->from_size, axis->to_size);
  int end = ((2 * to + 1) * axis->from_size + reach + axis->to_size - 1) / (2 * axis->to_size);

  return MIN (end, axis->from_size);
}

/* Adds @pixel to a sum in which colour is weighted by alpha, so that what is hidden stays so. */
CF_INLINE CfBlendPixel
cf_layer_add (CfBlendPixel sum, CfBlendPixel pixel, float weight)
{
  float share = pixel.alpha * weight;
  CfBlendPixel result = { sum.first + pixel.first * share, sum.second + pixel.second * share,
    sum.third + pixel.third * share, sum.alpha + share };

  return result;
}

CF_INLINE CfBlendPixel
cf_layer_mean (CfBlendPixel sum, float total_weight)
{
  float scale = cf_divide (1, cf_max (sum.alpha, 1e-20f));
  CfBlendPixel result = { sum.first * scale, sum.second * scale, sum.third * scale,
    cf_divide (sum.alpha, total_weight) };

  return result;
}

/* A float from 2^23 on holds a rounded integer in its low bits, which saves a conversion. */
typedef union {
  float value;
  uint32_t bits;
} CfBiased;

CF_INLINE uint32_t
cf_layer_pack_pair (float low, float high)
{
  CfBiased pair[2] = { { low + 0x1p23f }, { high + 0x1p23f } };

  return (pair[0].bits & 0xffff) | pair[1].bits << 16;
}

CF_INLINE float
cf_layer_unpack_half (uint32_t half, float unit)
{
  CfBiased biased = { 0x1p23f };

  biased.bits |= half;
  return biased.value * unit - 0x1p23f * unit;
}

CF_INLINE CfLayerPixel
cf_layer_pack (const CfLayerJob *job, CfBlendPixel pixel)
{
  CfBlendPixel value = cf_blend_clamp (cf_blend_transform (&job->matrix, pixel), job->max);
  CfLayerPixel packed = { cf_layer_pack_pair (value.first, value.second),
    cf_layer_pack_pair (value.third, cf_min (value.alpha, 1) * 65535) };

  return packed;
}

/* The sample value of one step in a layer for @format. */
CF_INLINE float
cf_layer_unit (const CfFormat *format)
{
  return (float) (1 << format->depth) / 65536;
}

CF_INLINE CfBlendPixel
cf_layer_unpack (CfLayerPixel packed, float unit)
{
  CfBlendPixel pixel = { cf_layer_unpack_half (packed.first_and_second & 0xffff, unit),
    cf_layer_unpack_half (packed.first_and_second >> 16, unit),
    cf_layer_unpack_half (packed.third_and_alpha & 0xffff, unit),
    cf_layer_unpack_half (packed.third_and_alpha >> 16, 1) * (1.0f / 65535) };

  return pixel;
}

G_END_DECLS
