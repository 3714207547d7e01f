/* The network of training/network.py: its weights, its layers, and what it is shown. */
#pragma once

#include "ops/dehaze/adaptive/adaptive.h"

G_BEGIN_DECLS

#define CF_SIGNS 8   /* channels that describe a cell */
#define CF_COARSE 64 /* channels at 8 x 8, and of the summary */
#define CF_FINE 16   /* channels of the last convolution */
#define CF_HIDDEN 32

/* By tap, input and output; then a bias for each output. */
#define CF_CONVOLUTION(inputs, outputs) ((9 * (inputs) + 1) * (outputs))

typedef struct {
  float hidden[CF_FINE][CF_HIDDEN];
  float out[CF_HIDDEN + 1][4];
} CfHeadWeights;

/* In the order in which training/export.py writes them. A matrix has a row for each input, and one
 * more if it has biases. */
typedef struct {
  float down64[CF_CONVOLUTION (CF_SIGNS, 16)], down32[CF_CONVOLUTION (16, 32)];
  float down16[CF_CONVOLUTION (32, 32)], across16[CF_CONVOLUTION (32, 32)];
  float down8[CF_CONVOLUTION (32, CF_COARSE)], across8[CF_CONVOLUTION (CF_COARSE, CF_COARSE)];
  float up16[CF_CONVOLUTION (32, 32)], up32[CF_CONVOLUTION (32, CF_FINE)];
  CfHeadWeights head;
  float attention[CF_COARSE];
  float summary[2 * CF_COARSE + 1][CF_COARSE];
  float brightness[2][CF_COARSE];
  float figures[CF_COARSE + 1][CF_FIGURES + 1]; /* the last column is the airlight's level */
} CfWeights;

typedef union {
  float numbers[sizeof (CfWeights) / sizeof (float)];
  CfWeights weights;
} __attribute__ ((aligned (64))) CfWeightsFile;

typedef enum {
  CF_LAYER_DOWN64,
  CF_LAYER_DOWN32,
  CF_LAYER_DOWN16,
  CF_LAYER_DOWN8,
  CF_LAYER_ACROSS16,
  CF_LAYER_ACROSS8,
  CF_LAYER_UP16,
  CF_LAYER_UP32,
  CF_LAYERS
} CfLayerName;

/* A convolution of 3 x 3, with zeros beyond the edges, and then max (0, x). */
typedef struct {
  int size, stride, inputs, outputs; /* the size is the output's */
  int coarse_channels;               /* of a layer of half the size, which is added to the input */
} CfLayerShape;

typedef struct {
  const float *weights;
  const float *input, *coarse;
  float *output;
} CfLayerData;

#ifdef __CUDACC__
#define CF_CONSTEXPR constexpr
/* Other blocks are writing these; see network.cu. */
typedef const volatile float CfActivation;
#else
#define CF_CONSTEXPR
typedef const float CfActivation;
#endif

CF_INLINE CF_CONSTEXPR CfLayerShape
cf_layer_shape (CfLayerName name)
{
  const CfLayerShape shapes[CF_LAYERS] = { { 64, 2, CF_SIGNS, 16, 0 }, { 32, 2, 16, 32, 0 },
    { 16, 2, 32, 32, 0 }, { 8, 2, 32, CF_COARSE, 0 }, { 16, 1, 32, 32, 0 },
    { 8, 1, CF_COARSE, CF_COARSE, 0 }, { 16, 1, 32, 32, CF_COARSE }, { 32, 1, 32, CF_FINE, 32 } };

  return shapes[name];
}

/* The first layer's input is the thumbnail, and the last one's output goes straight to the head. */
CF_INLINE CfLayerData
cf_layer_data (CfLayerName name, const CfWeights *w, CfFeatures *f)
{
  const CfLayerData data[CF_LAYERS] = { { w->down64, NULL, NULL, f->down64 },
    { w->down32, f->down64, NULL, f->down32 }, { w->down16, f->down32, NULL, f->down16 },
    { w->down8, f->down16, NULL, f->down8 }, { w->across16, f->down16, NULL, f->across16 },
    { w->across8, f->down8, NULL, f->across8 }, { w->up16, f->across16, f->across8, f->up16 },
    { w->up32, f->down32, f->up16, NULL } };

  return data[name];
}

/* @x and @y are inside the input. The coarse layer is doubled bilinearly. */
CF_INLINE float
cf_layer_input (CfLayerShape shape, const CfLayerData *data, int x, int y, int channel)
{
  int size = shape.size * shape.stride, half = size / 2, step = shape.coarse_channels;
  float value = ((CfActivation *) data->input)[(y * size + x) * shape.inputs + channel];

  if (step == 0)
    return value;

  int near_x = x / 2 * step, far_x = CLAMP (x / 2 + x % 2 * 2 - 1, 0, half - 1) * step;
  CfActivation *near = data->coarse + y / 2 * half * step + channel;
  CfActivation *far =
      data->coarse + CLAMP (y / 2 + y % 2 * 2 - 1, 0, half - 1) * half * step + channel;

  return value + 0.5625f * near[near_x] + 0.1875f * (near[far_x] + far[near_x]) +
      0.0625f * far[far_x];
}

CF_INLINE CfRgb
cf_cell_scaled (const CfThumbnail *thumbnail, int x, int y, float scale)
{
  CfRgb color = { cf_min (thumbnail->rgb[0][y + 1][x + 1] * scale, 2),
    cf_min (thumbnail->rgb[1][y + 1][x + 1] * scale, 2),
    cf_min (thumbnail->rgb[2][y + 1][x + 1] * scale, 2) };

  return color;
}

/* Writes a cell's signs @step apart. @scale is 1 over twice the level. */
CF_INLINE void
cf_cell_describe (const CfThumbnail *thumbnail, int x, int y, float scale, float *signs, int step)
{
  float light = 0, total = 0;

  CF_UNROLL (9)
  for (int i = 0; i < 9; i++) {
    CfRgb near = cf_cell_scaled (thumbnail, x + i % 3 - 1, y + i / 3 - 1, scale);
    float weight = thumbnail->weight[y + i / 3][x + i % 3];

    light += cf_luma (near.r, near.g, near.b) * weight;
    total += weight;
  }

  CfRgb own = cf_cell_scaled (thumbnail, x, y, scale);
  float gray = cf_luma (own.r, own.g, own.b), least = cf_least_of (own.r, own.g, own.b);
  float detail = fabsf (gray - light * cf_reciprocal (cf_max (total, 9e-4f)));
  float weight = thumbnail->weight[y + 1][x + 1];
  float values[CF_SIGNS] = { own.r - 0.5f, own.g - 0.5f, own.b - 0.5f, 4 * (least - gray),
    2 * (own.r - own.b), 2 * detail * cf_reciprocal (detail + 0.025f) - 0.7f,
    0.4f * cf_reciprocal (least + 0.2f) - 0.8f, 0.5f };

  CF_UNROLL (8)
  for (int i = 0; i < CF_SIGNS; i++)
    signs[i * step] = values[i] * weight;
}

/* What a cell adds to its point. */
CF_INLINE CfPoint
cf_cell_share (const CfThumbnail *thumbnail, int x, int y)
{
  const float part = (float) (CF_POINTS * CF_POINTS) / (CF_CELLS * CF_CELLS);
  float light = 0, total = 0, weight = thumbnail->weight[y + 1][x + 1] * part;

  CF_UNROLL (9)
  for (int i = 0; i < 9; i++) {
    light += thumbnail->light[y + i / 3][x + i % 3];
    total += thumbnail->weight[y + i / 3][x + i % 3];
  }

  float around = light * cf_reciprocal (cf_max (total, 9e-4f));
  CfPoint share = { { thumbnail->rgb[0][y + 1][x + 1] * weight,
                        thumbnail->rgb[1][y + 1][x + 1] * weight,
                        thumbnail->rgb[2][y + 1][x + 1] * weight },
    weight, fabsf (thumbnail->light[y + 1][x + 1] * part - around * weight) };

  return share;
}

CF_INLINE void
cf_point_add (CfPoint *sum, CfPoint share)
{
  for (int c = 0; c < 3; c++)
    sum->rgb[c] += share.rgb[c];
  sum->weight += share.weight;
  sum->detail += share.detail;
}

G_END_DECLS
