/* From the network's outputs for each node, smoothed, and the settings to the bilateral grid. */
#pragma once

#include "ops/dehaze/adaptive/recover.h"
#include "ops/dehaze/adaptive/scene.h"

G_STATIC_ASSERT (CF_NODES == CF_BLOCK_THREADS);

/* What a block keeps of the nodes while it makes the grid. */
typedef float CfNodePlanes[CF_NODE_FIELDS][CF_PER_THREAD];

/* Mixes the two heads, smooths them, and gives the nodes with their optical depth in place of t.
 * @air is this frame's airlight, as luma. */
CF_BLOCK void
cf_grid_smooth (const CfAdaptive *adaptive, const CfNodeViews *views, float air, CfNodePlanes nodes)
{
  const CfEstimate *estimate = &adaptive->scratch->estimates[adaptive->estimates - 1];
  CfAdaptiveState *state = &adaptive->job.state->adaptive;
  float relight = adaptive->job.settings.relight,
        glow = adaptive->job.settings.airlight ? 0 : 0.25f;

  CF_BLOCK_FOR (i, CF_NODES) {
    float outputs[CF_HEAD_OUTPUTS];

    CF_UNROLL (16)
    for (int c = 0; c < CF_HEAD_OUTPUTS; c++) {
      float now =
          cf_mix (estimate->outputs[c][i], estimate->outputs[CF_HEAD_OUTPUTS + c][i], relight);

      if (c == CF_OUTPUT_GLOW)
        now = air * cf_exp (glow * cf_clamp (now, -10, 10));
      outputs[c] = cf_dehaze_smooth (state->outputs[c][i], now, views->weight[CF_OWN (i)]);
    }
    CF_UNROLL (16)
    for (int c = 0; c < CF_HEAD_OUTPUTS; c++)
      state->outputs[c][i] = outputs[c];
    CF_UNROLL (4)
    for (int bin = 0; bin < CF_BINS; bin++) {
      nodes[CF_NODE_T + bin][CF_OWN (i)] = cf_clamp (0.5f + outputs[CF_OUTPUT_DEPTH + bin], 0, 3);
      nodes[CF_NODE_SATURATION + bin][CF_OWN (i)] =
          1.5f * cf_sigmoid (outputs[CF_OUTPUT_SATURATION + bin]);
    }
    nodes[CF_NODE_AIR][CF_OWN (i)] = outputs[CF_OUTPUT_GLOW];
    nodes[CF_NODE_EXPOSURE][CF_OWN (i)] = 0.5f * cf_clamp (outputs[CF_OUTPUT_EXPOSURE], -2, 3);
  }
}

/* The optical depth of the nearest scenery, beyond which haze counts as distant. Sky has no say. */
CF_BLOCK float
cf_grid_near_depth (const CfNodeViews *views, CfNodePlanes nodes)
{
  float sums[2] = { 0, 0 };

  CF_BLOCK_FOR (i, CF_NODES) {
    float depth = nodes[CF_NODE_T + 1][CF_OWN (i)];
    float darker =
        cf_max (1 - cf_divide (views->luma[CF_OWN (i)], nodes[CF_NODE_AIR][CF_OWN (i)]), 0);
    float weight = views->scenery[CF_OWN (i)] * darker * cf_exp (-6 * depth);

    sums[0] += weight * depth;
    sums[1] += weight;
  }
  cf_block_sum (sums, 2);
  return cf_divide (sums[0], cf_max (sums[1], 1e-20f));
}

/* Turns the depths into t, and the exposure's logarithm into a factor. */
CF_BLOCK void
cf_grid_apply_strength (
    const CfDehazeSettings *settings, const CfNodeViews *views, float strength, CfNodePlanes nodes)
{
  float far = settings->far_strength * (1 / CF_DEHAZE_FAR_STRENGTH);
  float near =
      settings->far_strength == CF_DEHAZE_FAR_STRENGTH ? 0 : cf_grid_near_depth (views, nodes);
  /* Light is given back only as far as haze may be removed. */
  float relit = cf_min (strength, 1) * cf_min (2 * (1 - settings->min_transmission), 1);

  CF_BLOCK_FOR (i, CF_NODES) {
    CF_UNROLL (4)
    for (int bin = 0; bin < CF_BINS; bin++) {
      float *t = &nodes[CF_NODE_T + bin][CF_OWN (i)];

      *t = cf_clamp (1 - strength * (1 - cf_exp (-*t + (1 - far) * cf_max (*t - near, 0))), 0, 1);
    }
    nodes[CF_NODE_EXPOSURE][CF_OWN (i)] = cf_exp (relit * nodes[CF_NODE_EXPOSURE][CF_OWN (i)]);
  }
}

/* Node @i as the recovery takes it. @more is the share by which to raise the haze that is removed.
 */
CF_BLOCK CfNode
cf_grid_node (CfNodePlanes nodes, int i, float least_t, float more)
{
  CfNode node;

  CF_UNROLL (16)
  for (int f = 0; f < CF_NODE_GAIN; f++)
    node.field[f] = nodes[f][CF_OWN (i)];
  CF_UNROLL (4)
  for (int f = CF_NODE_T; f < CF_NODE_T + CF_BINS; f++)
    node.field[f] =
        cf_max (node.field[f] * cf_reciprocal (1 + more * (1 - node.field[f])), least_t);
  CF_UNROLL (4)
  for (int bin = CF_BINS - 1; bin > 0; bin--) {
    node.field[CF_NODE_T + bin] -= node.field[CF_NODE_T + bin - 1];
    node.field[CF_NODE_SATURATION + bin] -= node.field[CF_NODE_SATURATION + bin - 1];
  }
  return node;
}

/* In a view that moves, the nodes follow the network, whose errors would make the whole picture
 * flicker. So the share of brightness that it loses is smoothed. Returns how much more haze the
 * nodes in motion must remove to make up the difference. */
CF_BLOCK float
cf_grid_steady (const CfAdaptive *adaptive, const CfTemporalShared *shared,
    const CfNodeViews *views, CfNodePlanes nodes)
{
  float light = 0, lost = 0, response = 0;
  float least_t = adaptive->job.settings.min_transmission;

  CF_BLOCK_FOR (i, CF_NODES) {
    float gray = views->luma[CF_OWN (i)], scenery = views->scenery[CF_OWN (i)];
    CfNode node = cf_grid_node (nodes, i, least_t, 0);
    CfLuma luma = cf_recover_luma (&node, gray, 0);

    light += scenery * gray;
    lost += scenery * (gray - luma.clear * luma.lift);
    response += scenery * views->motion[CF_OWN (i)] * (gray - luma.clear) *
        cf_divide (luma.lift * luma.lift, node.field[CF_NODE_EXPOSURE]);
  }

  float sums[3] = { light, lost, response };

  cf_block_sum (sums, 3);

  float per_light = cf_reciprocal (cf_max (sums[0], 1e-4f)), loss = sums[1] * per_light;
  float slope = cf_max (sums[2] * per_light, 1e-4f);
  float most = CF_STEADYING * views->view_motion;
  bool afresh = cf_temporal_drops_nodes (adaptive, shared) || adaptive->job.retune ||
      !adaptive->scratch->before.has_loss;
  float steady =
      cf_dehaze_smooth (adaptive->scratch->before.loss, loss, afresh ? 1 : adaptive->pace);
  float more = cf_clamp (cf_divide (steady - loss, slope), -most, most);

  if (CF_IS_THREAD_0)
    adaptive->job.state->adaptive.summary.loss = loss + more * slope;
  return more;
}

CF_BLOCK void
cf_grid_make (const CfAdaptive *adaptive, const CfTemporalShared *shared, const CfNodeViews *views)
{
  const CfDehazeSettings *settings = &adaptive->job.settings;
  CfScene now = cf_scene_of_frame (adaptive), scene = cf_scene_smooth (adaptive, shared, now);
  float (*grid)[CF_NODES] = adaptive->scratch->grid, least_t = settings->min_transmission;
  CfNodePlanes nodes;

  cf_grid_smooth (
      adaptive, views, cf_luma (now.airlight[0], now.airlight[1], now.airlight[2]), nodes);
  cf_grid_apply_strength (settings, views,
      settings->strength * cf_scene_fog (&scene) * cf_scene_visible (&scene), nodes);

  float more = views->view_motion > 0 ? cf_grid_steady (adaptive, shared, views, nodes) : 0;

  if (CF_IS_THREAD_0)
    adaptive->job.state->adaptive.summary.has_loss = views->view_motion > 0;
  CF_BLOCK_FOR (i, CF_NODES) {
    CfNode node = cf_grid_node (nodes, i, least_t, more * views->motion[CF_OWN (i)]);
    CfLuma luma = cf_recover_luma (&node, views->luma[CF_OWN (i)], 0);

    node.field[CF_NODE_GAIN] = (1 + luma.extra) * luma.lift;
    CF_UNROLL (16)
    for (int f = 0; f < CF_NODE_FIELDS; f++)
      grid[f][i] = node.field[f];
  }
}
