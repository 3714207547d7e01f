/* Linear maps between positions in frames. */
#pragma once

#include "image/maths.h"

/* A linear function of a position. */
typedef struct {
  double per_x, per_y, origin;
} CfLinear;

/* Takes one frame's positions to another's. The first pixel reaches from 0 to 1. */
typedef struct {
  CfLinear x, y;
} CfAffine;

CF_INLINE double
cf_linear_at (const CfLinear *function, double x, double y)
{
  return function->origin + function->per_x * x + function->per_y * y;
}

CF_INLINE CfLinear
cf_linear_after (CfLinear function, CfAffine first)
{
  CfLinear result = { function.per_x * first.x.per_x + function.per_y * first.y.per_x,
    function.per_x * first.x.per_y + function.per_y * first.y.per_y,
    cf_linear_at (&function, first.x.origin, first.y.origin) };

  return result;
}

CF_INLINE CfAffine
cf_affine_after (CfAffine second, CfAffine first)
{
  CfAffine result = { cf_linear_after (second.x, first), cf_linear_after (second.y, first) };

  return result;
}

CF_INLINE double
cf_affine_determinant (CfAffine map)
{
  return map.x.per_x * map.y.per_y - map.x.per_y * map.y.per_x;
}

CF_INLINE CfAffine
cf_affine_invert (CfAffine map)
{
  double determinant = cf_affine_determinant (map);
  CfAffine inverse = { { map.y.per_y / determinant, -map.x.per_y / determinant, 0 },
    { -map.y.per_x / determinant, map.x.per_x / determinant, 0 } };

  inverse.x.origin = -cf_linear_at (&inverse.x, map.x.origin, map.y.origin);
  inverse.y.origin = -cf_linear_at (&inverse.y, map.x.origin, map.y.origin);
  return inverse;
}

CF_INLINE CfAffine
cf_affine_shift (double x, double y)
{
  CfAffine shift = { { 1, 0, x }, { 0, 1, y } };

  return shift;
}
