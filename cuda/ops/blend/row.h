/* For the CPU: a row of a strip, with chroma and alpha for every pixel. */
#pragma once

#include "image/strip.h"
#include "ops/blend/pixel.h"

typedef struct {
  _Alignas(64) float first[CF_STRIP_WIDTH];
  float second[CF_STRIP_WIDTH], third[CF_STRIP_WIDTH], alpha[CF_STRIP_WIDTH];
} CfBlendRow;

void cf_blend_row_from_strip (
    CfBlendRow *row, const CfStrip *strip, int index, const CfFormat *format);
/* @rows has one for each row of @strip. Chroma takes the mean of its pixels. */
void cf_blend_rows_to_strip (const CfBlendRow *rows, CfStrip *strip, const CfFormat *format);

CF_INLINE CfBlendPixel
cf_blend_row_get (const CfBlendRow *row, int i)
{
  return (CfBlendPixel){ row->first[i], row->second[i], row->third[i], row->alpha[i] };
}

CF_INLINE void
cf_blend_row_set (CfBlendRow *row, int i, CfBlendPixel pixel)
{
  row->first[i] = pixel.first;
  row->second[i] = pixel.second;
  row->third[i] = pixel.third;
  row->alpha[i] = pixel.alpha;
}
