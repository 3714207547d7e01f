/* The recovery from a ready map, and what the adaptive method's own recovery shares with it. */
#pragma once

#include "image/resample/sample.h"
#include "ops/dehaze/dehaze.h"

G_BEGIN_DECLS

/* The most pixels that share their chroma. */
#define CF_GROUP_PIXELS 4

/* gcc vectorises a loop over groups only once the loops inside it are gone. */
#ifdef __CUDA_ARCH__
#define CF_UNROLL(count) _Pragma (G_STRINGIFY (unroll count))
#elif defined(__CUDACC__)
#define CF_UNROLL(count)
#else
#define CF_UNROLL(count) _Pragma (G_STRINGIFY (GCC unroll count))
#endif
#define CF_UNROLL_GROUP CF_UNROLL (4)

/* Pixels that share their chroma, as sample values. */
typedef struct {
  float first[CF_GROUP_PIXELS], second, third;
} CfGroup;

/* Group @i of a strip or a tile, whose groups are @width by @height pixels. */
#define CF_GROUP_LOAD(group, from, i, width, height) \
  G_STMT_START \
  { \
    CF_UNROLL_GROUP \
    for (int j_ = 0; j_ < (width) * (height); j_++) \
      (group).first[j_] = (from).first[j_ / (width)][(i) * (width) + j_ % (width)]; \
    (group).second = (from).second[i]; \
    (group).third = (from).third[i]; \
  } \
  G_STMT_END

#define CF_GROUP_STORE(group, to, i, width, height) \
  G_STMT_START \
  { \
    CF_UNROLL_GROUP \
    for (int j_ = 0; j_ < (width) * (height); j_++) \
      (to).first[j_ / (width)][(i) * (width) + j_ % (width)] = (group).first[j_]; \
    (to).second[i] = (group).second; \
    (to).third[i] = (group).third; \
  } \
  G_STMT_END

/* What is the same for every pixel of a frame. */
typedef struct {
  CfMatrix from_rgb;
  CfRange range;
  float strength, least; /* for the dark channel's view, 1 and 0 */
  bool paints;           /* the view shows the map, not the picture */
  int left;              /* columns before this one keep the input */
} CfRecovery;

CfRecovery cf_recovery (const CfDehazeJob *job);

/* Where the centre of @index falls among @points others, with @scale of them to each index. */
CF_INLINE CfNeighbours
cf_between (int index, float scale, int points)
{
  return cf_neighbours (((float) index + 0.5f) * scale - 0.5f, points);
}

/* A map that is scaled to the frame. */
typedef struct {
  CfFrame frame;
  float x_scale, y_scale;
  float black, per_sample;
} CfScaledMap;

CfScaledMap cf_scaled_map (const CfFrame *map, const CfFrame *frame);

CF_INLINE float
cf_scaled_map_sample (const CfScaledMap *map, CfNeighbours x, CfNeighbours y)
{
  const CfFrame *frame = &map->frame;
  float above = cf_mix ((float) cf_frame_get (frame, 0, x.first, y.first),
      (float) cf_frame_get (frame, 0, x.second, y.first), x.weight);
  float below = cf_mix ((float) cf_frame_get (frame, 0, x.first, y.second),
      (float) cf_frame_get (frame, 0, x.second, y.second), x.weight);

  return cf_mix (above, below, y.weight);
}

/* The transmission to use, for a sample of the map. */
CF_INLINE float
cf_recovery_transmission (const CfRecovery *recovery, const CfScaledMap *map, float sample)
{
  float t = cf_clamp ((sample - map->black) * map->per_sample, 0, 1);

  return cf_max (1 - recovery->strength * (1 - t), recovery->least);
}

/* The airlight as sample values. */
CF_INLINE void
cf_recovery_airlight (const CfRecovery *recovery, const CfDehazeState *state, float *airlight)
{
  const float *rgb = state->airlight;

  for (int c = 0; c < 3; c++)
    airlight[c] = cf_matrix_row (&recovery->from_rgb, c, rgb[0], rgb[1], rgb[2]);
}

/* Shows @values, from 0 to 1, as gray. */
CF_INLINE void
cf_group_paint (CfGroup *group, int pixels, const CfRecovery *recovery, const float *values)
{
  const CfMatrix *matrix = &recovery->from_rgb;

  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++)
    group->first[j] = cf_matrix_row (matrix, 0, values[j], values[j], values[j]);
  group->second = cf_matrix_row (matrix, 1, values[0], values[0], values[0]);
  group->third = cf_matrix_row (matrix, 2, values[0], values[0], values[0]);
}

CF_INLINE float
cf_recover_sample (
    const CfRecovery *recovery, const float *airlight, int component, float sample, float gain)
{
  return cf_range_clip (
      &recovery->range, component, cf_mix (airlight[component], sample, gain), sample);
}

/* J = (I - A) / t + A. Subsampled chroma takes the mean gain of its pixels. */
CF_INLINE void
cf_group_recover (
    CfGroup *group, int pixels, const CfRecovery *recovery, const float *airlight, const float *t)
{
  float mean_gain = 0;

  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++) {
    float gain = cf_divide (1, t[j]);

    group->first[j] = cf_recover_sample (recovery, airlight, 0, group->first[j], gain);
    mean_gain += gain * (1.0f / (float) pixels);
  }
  group->second = cf_recover_sample (recovery, airlight, 1, group->second, mean_gain);
  group->third = cf_recover_sample (recovery, airlight, 2, group->third, mean_gain);
}

G_END_DECLS
