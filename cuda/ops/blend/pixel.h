/* The maths of blending one pixel. */
#pragma once

#include "image/color.h"

typedef uint32_t CfWord __attribute__ ((aligned (1), may_alias));

/* Sample values, and an alpha from 0 to 1 that they are not multiplied by. */
typedef struct {
  float first, second, third, alpha;
} CfBlendPixel;

typedef enum {
  CF_BLEND_NORMAL,
  CF_BLEND_ADD,
  CF_BLEND_MULTIPLY,
  CF_BLEND_SCREEN,
  CF_BLEND_OVERLAY,
  CF_BLEND_DIFFERENCE,
  CF_BLEND_LIGHTEN,
  CF_BLEND_DARKEN,
} CfBlendMode;

/* Every mode is a weighted sum of the same five terms, so that none needs a branch. */
typedef struct {
  float back, front, product, distance, contrast;
} CfBlendFormula;

/* For a GPU: the byte shuffle that turns a word of 32-bit RGB into RGBA. */
CF_INLINE uint32_t
cf_blend_to_rgba_order (const CfFormat *format)
{
  return format->component[0].offset | format->component[1].offset << 4 |
      format->component[2].offset << 8 | format->component[3].offset << 12;
}

CF_INLINE float
cf_blend_channel (const CfBlendFormula *formula, float back, float front)
{
  float sum = formula->back * back + (formula->front + formula->product * back) * front +
      formula->distance * fabsf (back - front) +
      formula->contrast * (2 * front - 1) * cf_min (back, 1 - back);

  return cf_min (sum, 1);
}

CF_INLINE CfBlendPixel
cf_blend_transform (const CfMatrix *matrix, CfBlendPixel pixel)
{
  CfBlendPixel result = { cf_matrix_row (matrix, 0, pixel.first, pixel.second, pixel.third),
    cf_matrix_row (matrix, 1, pixel.first, pixel.second, pixel.third),
    cf_matrix_row (matrix, 2, pixel.first, pixel.second, pixel.third), pixel.alpha };

  return result;
}

CF_INLINE CfBlendPixel
cf_blend_clamp (CfBlendPixel pixel, float max)
{
  CfBlendPixel result = { cf_clamp (pixel.first, 0, max), cf_clamp (pixel.second, 0, max),
    cf_clamp (pixel.third, 0, max), pixel.alpha };

  return result;
}

/* Moves the colour of @from towards that of @to, and keeps its alpha. */
CF_INLINE CfBlendPixel
cf_blend_towards (CfBlendPixel from, CfBlendPixel to, float weight)
{
  CfBlendPixel result = { cf_mix (from.first, to.first, weight),
    cf_mix (from.second, to.second, weight), cf_mix (from.third, to.third, weight), from.alpha };

  return result;
}

/* Halfway between two pixels, whose colours count by their alphas. */
CF_INLINE CfBlendPixel
cf_blend_halfway (CfBlendPixel a, CfBlendPixel b)
{
  float sum = a.alpha + b.alpha;
  CfBlendPixel result = cf_blend_towards (a, b, b.alpha * cf_reciprocal (sum + 1e-20f));

  result.alpha = sum / 2;
  return result;
}

CF_INLINE CfBlendPixel
cf_blend_over (CfBlendPixel back, CfBlendPixel front, bool back_has_alpha)
{
  float alpha = cf_mix (back.alpha, 1, front.alpha);
  CfBlendPixel result = cf_blend_towards (
      back, front, back_has_alpha ? cf_divide (front.alpha, cf_max (alpha, 1e-20f)) : front.alpha);

  result.alpha = back_has_alpha ? alpha : back.alpha;
  return result;
}
