/* The temporal filter: how far a frame moves what is smoothed. A cut replaces all of it. Otherwise
 * a node follows the network at once where the picture changes, and slowly where it stands still,
 * so that motion leaves no trail and noise no flicker. Only the thumbnails are needed, so a GPU
 * does this while the network runs. */
#pragma once

#include "ops/dehaze/adaptive/network.h"
#include "ops/dehaze/adaptive/thumbnail.h"

typedef struct {
  float sums[2][CF_SCENE_LEVELS]; /* of luma times weight, and of weight */
  float zones[CF_SCENE_LEVELS];
  float weight; /* of this frame, for the scene as a whole */
  float held, level;
  float change[CF_GRID_SIZE + 2][CF_GRID_SIZE + 2]; /* of each node, in a margin */
} CfTemporalShared;

/* What the filter knows of the nodes in this frame. */
typedef struct {
  float luma[CF_PER_THREAD], scenery[CF_PER_THREAD]; /* the latter is a share of the node */
  float motion[CF_PER_THREAD], weight[CF_PER_THREAD];
  float view_motion; /* 0 in a fixed view, whatever crosses it, and 1 in one that moves */
} CfNodeViews;

CF_INLINE bool
cf_borders_differ (const CfBorders *now, const CfBorders *before)
{
  return now->white != before->white ||
      50 * abs (now->picture.width - before->picture.width) > now->picture.width ||
      50 * abs (now->picture.height - before->picture.height) > now->picture.height;
}

/* In the mean luma of one of the @parts of an @area. Noise reaches half of it only at four standard
 * deviations. A codec's is alike over whole blocks, so more pixels than two hold do not help. */
CF_INLINE float
cf_least_change (const CfRect *area, int parts, float level)
{
  float pixels = cf_min ((float) area->width * (float) area->height / (float) parts, 2 * 16 * 16);

  return cf_max (CF_CHANGE * level, cf_divide (8 * CF_NOISE, cf_square_root (pixels)));
}

/* Something that passes by changes some of the region's zones, and says nothing new of the haze. */
CF_BLOCK void
cf_temporal_weigh_zones (const CfAdaptive *adaptive, CfTemporalShared *shared)
{
  const CfDehazeJob *job = &adaptive->job;
  const CfSummary *before = &adaptive->scratch->before;
  bool afresh = cf_adaptive_starts_afresh (job) ||
      cf_borders_differ (&before->borders, &before->last_borders) ||
      cf_scene_is_cut (before->zones, shared->zones);
  float light = 0, weight = 0;
  int strays = 0;

  for (int zone = 0; zone < CF_SCENE_LEVELS; zone++) {
    light += shared->sums[0][zone];
    weight += shared->sums[1][zone];
  }
  shared->level = cf_mean_level (light, weight);

  float least_change = cf_least_change (&job->settings.roi, CF_SCENE_LEVELS, shared->level);

  for (int zone = 0; zone < CF_SCENE_LEVELS; zone++)
    strays += fabsf (shared->zones[zone] - before->quiet_zones[zone]) > least_change;

  float held = afresh || strays == 0 ? 0 : before->held + job->elapsed;
  bool holds = held > 0 && held < CF_LONGEST_HOLD * job->settings.smoothing &&
      4 * strays <= 3 * CF_SCENE_LEVELS;

  shared->weight = afresh ? 1 : holds ? 0 : adaptive->pace;
  shared->held = held;
}

/* Changes no state. */
CF_BLOCK void
cf_temporal_weigh_scene (const CfAdaptive *adaptive, CfTemporalShared *shared)
{
  const CfThumbnail *thumbnail = &adaptive->scratch->estimates[0].thumbnail;
  const int across = CF_SCENE_ZONES_ACROSS, rows = CF_CELLS / across;

  CF_BLOCK_FOR (zone, CF_SCENE_LEVELS) {
    float light = 0, weight = 0;

    CF_UNROLL (16)
    for (int row = 0; row < rows; row++) {
      light += thumbnail->piece_sums[(zone / across * rows + row) * across + zone % across][0];
      weight += thumbnail->piece_sums[(zone / across * rows + row) * across + zone % across][1];
    }
    shared->sums[0][zone] = light;
    shared->sums[1][zone] = weight;
    shared->zones[zone] = cf_mean_level (light, weight);
  }
  cf_block_sync ();
  if (CF_IS_THREAD_0)
    cf_temporal_weigh_zones (adaptive, shared);
  cf_block_sync ();
}

CF_BLOCK void
cf_temporal_store_scene (const CfAdaptive *adaptive, const CfTemporalShared *shared)
{
  CfSummary *summary = &adaptive->job.state->adaptive.summary;

  CF_BLOCK_FOR (zone, CF_SCENE_LEVELS) {
    summary->zones[zone] = shared->zones[zone];
    summary->quiet_zones[zone] =
        cf_dehaze_smooth (summary->quiet_zones[zone], shared->zones[zone], shared->weight);
  }
  if (CF_IS_THREAD_0) {
    summary->held = shared->held;
    summary->last_borders = adaptive->scratch->before.borders;
    summary->relight = adaptive->draws ? adaptive->job.settings.relight : -1;
  }
}

/* Whether the smoothed nodes are of no use for this frame. */
CF_INLINE bool
cf_temporal_drops_nodes (const CfAdaptive *adaptive, const CfTemporalShared *shared)
{
  return shared->weight >= 1 || adaptive->scratch->before.relight != adaptive->job.settings.relight;
}

/* A node is in motion if it or a neighbour differs from what its smoothed outputs were made of. */
CF_BLOCK void
cf_temporal_weigh_nodes (const CfAdaptive *adaptive, CfTemporalShared *shared, CfNodeViews *views)
{
  const CfThumbnail *thumbnail = &adaptive->scratch->estimates[adaptive->estimates - 1].thumbnail;
  CfAdaptiveState *state = &adaptive->job.state->adaptive;
  const int size = CF_GRID_SIZE;
  bool afresh = cf_temporal_drops_nodes (adaptive, shared), wraps = adaptive->job.settings.wrap;
  float per_change = cf_reciprocal (
            cf_least_change (&adaptive->scratch->before.borders.picture, CF_NODES, shared->level)),
        least_weight = afresh ? 1 : shared->weight;
  float settling = adaptive->settling, most = afresh ? 0 : 1, moving = 0;

  CF_BLOCK_FOR_NODES (i, x, y)
  {
    float light, scenery = cf_thumbnail_pool (thumbnail, x, y, CF_CELLS / size, &light);

    views->scenery[CF_OWN (i)] = scenery;
    views->luma[CF_OWN (i)] = cf_divide (light, cf_max (scenery, 1e-4f));
    shared->change[y + 1][x + 1] = fabsf (light - scenery * state->luma[i]);
  }
  cf_block_sync ();
  CF_BLOCK_FOR (i, size + 2) {
    bool repeats = wraps && i > 0 && i <= size;

    shared->change[i][0] = repeats ? shared->change[i][size] : 0;
    shared->change[i][size + 1] = repeats ? shared->change[i][1] : 0;
    if (i > 0 && i <= size)
      shared->change[0][i] = shared->change[size + 1][i] = 0;
  }
  cf_block_sync ();
  CF_BLOCK_FOR_NODES (i, x, y)
  {
    float change = 0;

    CF_UNROLL (9)
    for (int j = 0; j < 9; j++)
      change = cf_max (change, shared->change[y + j / 3][x + j % 3]);

    float motion = cf_clamp (change * per_change - 0.5f, state->motion[i] * settling, most);
    float weight = views->weight[CF_OWN (i)] = cf_max (motion, least_weight);

    views->motion[CF_OWN (i)] = state->motion[i] = motion;
    state->luma[i] = cf_dehaze_smooth (state->luma[i], views->luma[CF_OWN (i)], weight);
    moving += motion;
  }
  cf_block_sum (&moving, 1);
  views->view_motion = cf_ramp (moving / CF_NODES, CF_MOVING_VIEW * 2 / 3, CF_MOVING_VIEW);
}
