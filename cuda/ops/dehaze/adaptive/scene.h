/* The network's figures for the scene as a whole. */
#pragma once

#include "ops/dehaze/adaptive/network.h"
#include "ops/dehaze/adaptive/outlook.h"

/* The coarsest layer has 8 x 8 places. */
#define CF_PLACES 64
/* Sums of products are split, to keep a team busy. */
#define CF_PARTS 4

/* Certainty beyond these log odds would only delay a change of mind. */
#define CF_SUREST 4.0f
/* A flat picture is all airlight. This is the variance of luma, over the square of its mean. */
#define CF_FLAT 0.001f

typedef struct {
  CfPoint places[CF_PLACES];
  float before[CF_FIGURES], figures[CF_FIGURES];
  float features[CF_PLACES][CF_COARSE + 1]; /* padded, so that columns are as quick as rows */
  float votes[CF_PLACES], seen[3];
  float relief; /* from 0 in a flat picture to 1 */
  float pooled[2 * CF_COARSE];
  float summary[2][CF_COARSE]; /* without and with the knowledge of how bright the scene is */
  float parts[CF_PARTS][CF_FIGURES + 1];
} CfSceneRoom;

CF_INLINE float
cf_point_luma (CfPoint point)
{
  return cf_luma (point.rgb[0], point.rgb[1], point.rgb[2]) *
      cf_reciprocal (cf_max (point.weight, 1e-4f));
}

/* Needs only the points. */
CF_TEAM void
cf_scene_prepare (const CfAdaptive *adaptive, CfSceneRoom *room)
{
  CF_TEAM_EACH (place, CF_PLACES) {
    const CfPoint *points = &adaptive->scratch->points[place / 8 * 4 * CF_POINTS + place % 8 * 4];
    CfPoint sum = { { 0, 0, 0 }, 0, 0 };

    CF_UNROLL (4)
    for (int i = 0; i < 16; i++)
      cf_point_add (&sum, points[i / 4 * CF_POINTS + i % 4]);
    room->places[place] = sum;
  }
  CF_TEAM_EACH (i, CF_FIGURES)
    room->before[i] = adaptive->job.state->adaptive.figures[i];
}

/* Each channel's mean and peak, and each place's vote for showing the airlight. */
CF_TEAM void
cf_scene_pool (const CfWeights *weights, CfSceneRoom *room)
{
  CF_TEAM_EACH (i, CF_COARSE + CF_PLACES) {
    float sum = 0, peak = 0, total = 0;

    if (i >= CF_COARSE) {
      int place = i - CF_COARSE;

      CF_UNROLL (16)
      for (int c = 0; c < CF_COARSE; c++)
        sum += room->features[place][c] * weights->attention[c];
      room->votes[place] =
          cf_exp (cf_clamp (sum, -15, 15)) * (room->places[place].weight / 16 + 1e-9f);
      continue;
    }
    CF_UNROLL (16)
    for (int place = 0; place < CF_PLACES; place++) {
      float share = room->places[place].weight / 16, value = room->features[place][i] * share;

      sum += value;
      peak = cf_max (peak, value);
      total += share;
    }
    room->pooled[i] = cf_divide (sum, cf_max (total, 1e-4f));
    room->pooled[CF_COARSE + i] = peak;
  }
  cf_team_sync ();
}

CF_INLINE float
cf_sum_of_parts (const CfSceneRoom *room, int i)
{
  return room->parts[0][i] + room->parts[1][i] + room->parts[2][i] + room->parts[3][i];
}

CF_TEAM void
cf_scene_summarise (const CfWeights *weights, float level, CfSceneRoom *room)
{
  const int length = 2 * CF_COARSE / CF_PARTS;
  float seen[7] = { 0 }, *moments = seen + 4;

  CF_TEAM_EACH (i, CF_PARTS * CF_COARSE) {
    int part = i / CF_COARSE, out = i % CF_COARSE;
    float sum = part ? 0 : weights->summary[2 * CF_COARSE][out];

    CF_UNROLL (32)
    for (int j = 0; j < length; j++)
      sum += room->pooled[part * length + j] * weights->summary[part * length + j][out];
    room->parts[part][out] = sum;
  }
  CF_TEAM_EACH (place, CF_PLACES) {
    CfPoint point = room->places[place];
    float vote = room->votes[place], gray = cf_point_luma (point);

    for (int c = 0; c < 3; c++)
      seen[c] += cf_divide (point.rgb[c], cf_max (point.weight, 16e-4f)) * vote;
    seen[3] += vote;
    moments[0] += point.weight / 16;
    moments[1] += point.weight / 16 * gray;
    moments[2] += point.weight / 16 * gray * gray;
  }
  cf_team_sum (seen, 7);
  CF_TEAM_EACH (i, CF_COARSE) {
    float sum = cf_sum_of_parts (room, i);
    float air = cf_divide (cf_luma (seen[0], seen[1], seen[2]), seen[3]);

    room->summary[0][i] = cf_max (sum, 0);
    room->summary[1][i] = cf_max (sum + (4 * level - 2) * weights->brightness[0][i] +
            (4 * air - 2) * weights->brightness[1][i],
        0);
  }
  if (CF_TEAM_LEADER) {
    for (int c = 0; c < 3; c++)
      room->seen[c] = cf_divide (seen[c], seen[3]);
    room->relief =
        cf_ramp (cf_divide (moments[2] * moments[0], cf_max (moments[1] * moments[1], 1e-12f)) - 1,
            0, CF_FLAT);
  }
  cf_team_sync ();
}

/* From the room's features to its figures. */
CF_TEAM void
cf_scene_judge (const CfOutlook *outlook, const CfWeights *weights, CfSceneRoom *room)
{
  const int outputs = CF_FIGURES + 1, length = CF_COARSE / 2;

  cf_scene_pool (weights, room);
  cf_scene_summarise (weights, outlook->level, room);
  CF_TEAM_EACH (i, 2 * outputs) {
    int half = i / outputs, out = i % outputs;
    const float *summary = room->summary[out != CF_FIGURE_FOG] + half * length;
    float sum = half ? 0 : weights->figures[CF_COARSE][out];

    CF_UNROLL (32)
    for (int j = 0; j < length; j++)
      sum += summary[j] * weights->figures[half * length + j][out];
    room->parts[half][out] = sum;
  }
  cf_team_sync ();
  CF_TEAM_EACH (i, CF_FIGURES) {
    float figure = room->parts[0][i] + room->parts[1][i];
    float brighter = room->parts[0][CF_FIGURES] + room->parts[1][CF_FIGURES];

    if (i < CF_FIGURE_EXPOSURE)
      figure = room->seen[i] * cf_exp (room->relief * (0.25f * brighter + 0.05f * figure));
    if (i == CF_FIGURE_FOG)
      figure = cf_clamp (figure, -CF_SUREST, CF_SUREST);
    room->figures[i] = cf_dehaze_smooth (room->before[i], figure, outlook->weight);
  }
}
