/* Trigonometry in turns, which gcc can vectorise. */
#pragma once

#include "image/maths.h"

/* atan2 (y, x) / 2 pi, to 4e-8, and exact on the axes and the diagonals. */
CF_INLINE float
cf_turns (float y, float x)
{
  float low = cf_min (fabsf (x), fabsf (y)), high = cf_max (fabsf (x), fabsf (y));
  float t = low / (high > 0 ? high : 1), square = t * t;
  /* A least-squares fit of what atan (t) / 2 pi has over t / 8. */
  float bulge = fmaf (0.000619952379f, square, -0.00276715428f);

  bulge = fmaf (bulge, square, 0.00599669878f);
  bulge = fmaf (bulge, square, -0.0092492609f);
  bulge = fmaf (bulge, square, 0.0128472777f);
  bulge = fmaf (bulge, square, -0.0188905767f);
  bulge = fmaf (bulge, square, 0.0341548185f);

  float turns = fmaf (t * fmaf (-t, t, 1), bulge, t / 8);
  turns = fabsf (y) > fabsf (x) ? 0.25f - turns : turns;
  turns = copysignf (1, x) < 0 ? 0.5f - turns : turns;
  return copysignf (turns, y);
}

/* sin (2 pi turns), to 2e-7. */
CF_INLINE float
cf_sine (float turns)
{
  float near = turns - rintf (turns);
  float x = copysignf (cf_min (fabsf (near), 0.5f - fabsf (near)), near) * (float) (2 * G_PI);
  float square = x * x;
  float series = (-1.0f / 39916800 * square + 1.0f / 362880) * square - 1.0f / 5040;

  return x + x * square * ((series * square + 1.0f / 120) * square - 1.0f / 6);
}

CF_INLINE float
cf_cosine (float turns)
{
  return cf_sine (0.25f - fabsf (turns));
}
