/* The network of training/network.py, as data: a table of layers, their weights, and the features
 * that it is shown. Tensor 0 holds the features and tensor i + 1 the output of layer i, by row,
 * column and channel. */
#pragma once

#include "ops/dehaze/adaptive/adaptive.h"

#define CF_FEATURES 8
#define CF_FEATURES_SIZE (CF_CELLS / 2)
/* The global layer looks at a tensor of 8 x 8 places. */
#define CF_PLACES 64

typedef enum {
  /* Adds the tensor `coarse`, doubled bilinearly, to the tensor `source`, and convolves that. The
   * global outputs from `context` on add to the biases. Either is left out if it is negative. The
   * weights are in blocks of 16 outputs by 16 inputs, ordered by output, input, row and column, and
   * the biases follow. */
  CF_LAYER_CONV,
  /* Pools `source`, and gives that to two dense layers. Each has a row of weights for each input,
   * and then one of biases. */
  CF_LAYER_GLOBAL,
} CfLayerKind;

typedef struct {
  CfLayerKind kind;
  int kernel, stride, size; /* the size is the output's */
  int inputs, hidden, outputs;
  bool relu;
  int source, coarse, context;
  int weights; /* where they begin */
} CfLayer;

#define CF_WEIGHT_BLOCK 16

#ifdef __cplusplus
#define CF_CONSTEXPR constexpr
#else
#define CF_CONSTEXPR
#endif

static CF_CONSTEXPR const CfLayer cf_layers[] = {
#include "ops/dehaze/adaptive/model/layers.inc"
};

#define CF_LAYERS ((int) G_N_ELEMENTS (cf_layers))

/* The first of the global outputs; the rest are context. */
enum {
  CF_GLOBAL_AIRLIGHT,                      /* a factor on all its channels, then one on each */
  CF_GLOBAL_CAST = CF_GLOBAL_AIRLIGHT + 4, /* red, green and blue, for each head */
  CF_GLOBAL_FOG = CF_GLOBAL_CAST + 6,
  CF_GLOBAL_VISIBLE,
};

static inline CF_CONSTEXPR int
cf_tensor_channels (int tensor)
{
  return tensor ? cf_layers[tensor - 1].outputs : CF_FEATURES;
}

/* In elements. The last tensor lies in the estimate, so its offset is the size of all before. */
static inline CF_CONSTEXPR int
cf_tensor_offset (int tensor)
{
  int offset = 0;

  for (int i = 0; i < tensor; i++) {
    int size = i ? cf_layers[i - 1].size : CF_FEATURES_SIZE;

    offset += (size * size * cf_tensor_channels (i) + 63) / 64 * 64;
  }
  return offset;
}

/* There is space for floats; a GPU keeps halves. */
static inline void *
cf_network_activations (const CfAdaptive *adaptive, int estimate)
{
  return (float *) (adaptive->scratch + 1) + (gsize) estimate * cf_tensor_offset (CF_LAYERS);
}

CF_INLINE float
cf_mean_level (float light, float weight)
{
  return cf_max (cf_divide (light, cf_max (weight, 1)), 0.002f);
}

/* The column that stands for @x, which may lie one beyond an edge. */
CF_INLINE int
cf_tensor_column (int x, int size, bool wraps)
{
  return wraps ? (x + size) % size : CLAMP (x, 0, size - 1);
}

/* The second nearest index of a tensor that is doubled. It counts a quarter, and @index / 2 the
 * rest. */
CF_INLINE int
cf_doubling_neighbour (int index, int size, bool wraps)
{
  return cf_tensor_column (index / 2 + index % 2 * 2 - 1, size / 2, wraps);
}

/* A cell's colour relative to the mean @level, so that no feature depends on the exposure.
 * Highlights are compressed. */
CF_INLINE CfRgb
cf_cell_normalize (CfRgb color, float level)
{
  float scale = cf_reciprocal (level + cf_max (level, 0.5f * cf_luma (color.r, color.g, color.b)));
  CfRgb result = { cf_min (color.r * scale, 3), cf_min (color.g * scale, 3),
    cf_min (color.b * scale, 3) };

  return result;
}

/* What the features are made of, all times the weight. Over 2 x 2 cells, the last two are maxima
 * and the others sums. The first four are the thumbnail's own. */
enum {
  CF_TERM_LUMA = CF_WEIGHT + 1,
  CF_TERM_RED,
  CF_TERM_GREEN,
  CF_TERM_LEAST,
  CF_TERM_DETAIL,
  CF_TERM_DARKEST,
  CF_TERM_BRIGHTEST,
  CF_TERMS
};

/* @around is the sum of normalized luma times weight over 3 x 3 cells, and @total that of weight.
 */
CF_INLINE void
cf_cell_terms (CfRgb color, CfRgb own, float weight, float around, float total, float *terms)
{
  float gray = cf_luma (own.r, own.g, own.b), least = cf_least_of (own.r, own.g, own.b);
  float count = cf_max (total, 1e-3f), detail = fabsf (gray * count - around);
  float values[CF_TERMS] = { color.r, color.g, color.b, 1, gray, own.r - own.b,
    2 * own.g - own.r - own.b, least, detail * cf_reciprocal (detail + 0.025f * count),
    cf_reciprocal (least + 0.2f), gray };

  CF_UNROLL (16)
  for (int i = 0; i < CF_TERMS; i++)
    terms[i] = values[i] * weight;
}

CF_INLINE float
cf_terms_combine (int term, float a, float b)
{
  return term < CF_TERM_DARKEST ? a + b : cf_max (a, b);
}

/* The colour of 2 x 2 cells, and the signs of haze: faint colour, faint detail and no black. */
CF_INLINE void
cf_features_of (const float *terms, float *features)
{
  float weight = terms[CF_WEIGHT] / 4, luma = terms[CF_TERM_LUMA] / 4;

  features[0] = luma - 0.5f * weight;
  features[1] = terms[CF_TERM_RED] / 2;
  features[2] = terms[CF_TERM_GREEN] / 2;
  features[3] = terms[CF_TERM_LEAST] - terms[CF_TERM_LUMA];
  features[4] = terms[CF_TERM_DETAIL] / 2 - 0.7f * weight;
  features[5] = 0.4f * terms[CF_TERM_DARKEST] - 0.8f * weight;
  features[6] = 2 * (terms[CF_TERM_BRIGHTEST] - luma);
  features[7] = 0.5f * weight;
}

/* The mean of a plane over a place; colour is times weight. */
CF_INLINE float
cf_place_mean (const CfEstimate *estimate, int place, int plane)
{
  float sum = 0;

  CF_UNROLL (8)
  for (int row = 0; row < 8; row++)
    sum += estimate->pooled[place / 8 * 8 + row][place % 8][plane];
  return sum * (1 / 256.0f);
}

/* Adds a place's vote on the airlight to @sums: of red, green and blue, and of the votes. */
CF_INLINE void
cf_place_vote (const float *means, float attention, float *sums)
{
  float vote = cf_exp (cf_min (attention, 15)) * (means[CF_WEIGHT] + 1e-9f);

  for (int c = 0; c < 3; c++)
    sums[c] += vote * cf_divide (means[c], cf_max (means[CF_WEIGHT], 1e-4f));
  sums[3] += vote;
}

/* Makes the last four inputs of the global layer, of the @sums of the votes. */
CF_INLINE void
cf_global_describe_light (CfEstimate *estimate, const float *sums, float *inputs)
{
  float level = estimate->level;

  for (int c = 0; c < 3; c++) {
    float seen = estimate->seen[c] = cf_divide (sums[c], sums[3]);

    inputs[c] = cf_min (cf_divide (seen, level), 4) - 1;
  }
  inputs[3] = 4 * level - 2;
}
