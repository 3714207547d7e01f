/* A frame's size, and the aspect ratio of its pixels. */
#pragma once

#include "image/maths.h"

typedef struct {
  int width, height;
  int par_n, par_d;
} CfShape;

CF_INLINE bool
cf_shape_equal (CfShape a, CfShape b)
{
  return a.width == b.width && a.height == b.height &&
      (gint64) a.par_n * b.par_d == (gint64) b.par_n * a.par_d;
}

CF_INLINE double
cf_shape_pixel_aspect (CfShape shape)
{
  return (double) shape.par_n / shape.par_d;
}

/* Whether @size is @exact, rounded to a whole number or to an even one. */
CF_INLINE bool
cf_size_is_rounded (int size, double exact)
{
  return fabs (size - exact) <= (size % 2 ? 0.5 : 1) + 1e-6;
}
