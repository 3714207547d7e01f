/* The scene-cut detector. A frame is known by a few levels of luma, from 0 to 1: the means of 4 x 4
 * zones, or for an operation that has only a histogram, as many evenly spaced quantiles. */
#pragma once

#include "image/maths.h"

#define CF_SCENE_ZONES_ACROSS 4
#define CF_SCENE_LEVELS (CF_SCENE_ZONES_ACROSS * CF_SCENE_ZONES_ACROSS)

/* At a cut most levels change at once, by more than light or motion changes them between two
 * frames. Something that passes by changes only a few. Black bars have no say. */
CF_INLINE bool
cf_scene_is_cut (const float *before, const float *now)
{
  const float share_of_mean = 0.06f, least_change = 0.006f, black = 0.012f;
  float sum = 0;
  int changed = 0, lit = 0;

  for (int i = 0; i < CF_SCENE_LEVELS; i++)
    sum += now[i];

  float threshold = cf_max (sum * (share_of_mean / CF_SCENE_LEVELS), least_change);

  for (int i = 0; i < CF_SCENE_LEVELS; i++) {
    bool is_lit = cf_max (now[i], before[i]) > black;

    lit += is_lit;
    changed += is_lit && fabsf (now[i] - before[i]) > threshold;
  }
  return 2 * changed > lit;
}
