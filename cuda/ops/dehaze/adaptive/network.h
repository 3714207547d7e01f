/* The network of training/network.py, as data: a table of layers and their weights. Tensor 0 holds
 * the features and tensor i + 1 the output of layer i, by row, column and channel. */
#pragma once

#include "ops/dehaze/adaptive/features.h"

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
