/* What the network is shown of the thumbnail, as network_inputs() in training/network.py has it. */
#pragma once

#include "ops/dehaze/adaptive/adaptive.h"

#define CF_FEATURES 8
#define CF_FEATURES_SIZE (CF_CELLS / 2)

/* Also fills in the estimate's level and pooled rows. */
void cf_features_make_cpu (CfEstimate *estimate, float *features);

CF_INLINE float
cf_mean_level (float light, float weight)
{
  return cf_max (cf_divide (light, cf_max (weight, 1)), 0.002f);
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
