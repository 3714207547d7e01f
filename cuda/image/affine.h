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
