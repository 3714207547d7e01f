/* Conversions between a format's samples and gamma-encoded RGB from 0 to 1. */
#pragma once

#include "image/frame.h"

G_BEGIN_DECLS

/* Affine: the last column is added. */
typedef struct {
  float m[3][4];
} CfMatrix;

#define CF_MATRIX_IDENTITY ((CfMatrix){ { { 1 }, { 0, 1 }, { 0, 0, 1 } } })

/* The nominal range of each component, in sample values. */
typedef struct {
  float low[3], high[3];
} CfRange;

CfRange cf_format_range (const CfFormat *format);

/* Gray has one sample: the other two inputs of the first matrix are ignored, and the other two
 * outputs of the second are zero. */
CfMatrix cf_format_to_rgb (const CfFormat *format);
CfMatrix cf_format_from_rgb (const CfFormat *format);

/* The matrix that applies @first, then @second. */
CfMatrix cf_matrix_chain (CfMatrix first, CfMatrix second);
/* True if it changes no 16-bit sample. */
bool cf_matrix_is_identity (CfMatrix matrix);

CF_INLINE float
cf_matrix_row (const CfMatrix *matrix, int row, float a, float b, float c)
{
  const float *m = matrix->m[row];

  return m[0] * a + (m[1] * b + (m[2] * c + m[3]));
}

/* Clips to the nominal range, widened to hold @input: a filter never pushes a sample out of
 * range, and does not clip the super-whites that it was given. */
CF_INLINE float
cf_range_clip (const CfRange *range, int component, float value, float input)
{
  return cf_clamp (
      value, cf_min (range->low[component], input), cf_max (range->high[component], input));
}

G_END_DECLS
