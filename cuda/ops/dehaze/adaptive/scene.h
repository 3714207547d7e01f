/* The scene as a whole: from the network's global outputs, smoothed, to the report and the tone. */
#pragma once

#include "ops/dehaze/adaptive/temporal.h"

CF_INLINE float
cf_sigmoid (float value)
{
  return cf_reciprocal (1 + cf_exp (-value));
}

/* From 0 to 1: whether there is any haze, and whether there is anything to be seen. */
CF_INLINE float
cf_scene_fog (const CfScene *scene)
{
  return cf_clamp (scene->fog / 2 + 0.5f, 0, 1);
}

CF_INLINE float
cf_scene_visible (const CfScene *scene)
{
  return cf_clamp (scene->visible / 2 + 1, 0, 1);
}

CF_INLINE CfScene
cf_scene_of_frame (const CfAdaptive *adaptive)
{
  const CfDehazeSettings *settings = &adaptive->job.settings;
  const CfEstimate *estimate = &adaptive->scratch->estimates[0];
  const float *light = estimate->globals + CF_GLOBAL_AIRLIGHT;
  const float *cast = estimate->globals + CF_GLOBAL_CAST;
  CfScene scene = { { 0 }, { 0 },
    cf_clamp (estimate->globals[CF_GLOBAL_FOG], -CF_SUREST, CF_SUREST),
    cf_clamp (estimate->globals[CF_GLOBAL_VISIBLE], -CF_SUREST, CF_SUREST) };

  for (int c = 0; c < 3; c++) {
    float estimated = estimate->seen[c] *
        cf_exp (cf_scene_visible (&scene) * (0.25f * light[0] + 0.05f * light[1 + c]));
    float given = cf_divide (adaptive->given_airlight[c], adaptive->scratch->before.borders.white);

    scene.airlight[c] = cf_max (settings->airlight ? given : estimated, 1e-3f);
    scene.cast[c] =
        settings->airlight ? 0 : 0.05f * cf_mix (cast[c], cast[3 + c], settings->relight);
  }
  return scene;
}

CF_INLINE CfScene
cf_scene_smooth (const CfAdaptive *adaptive, const CfTemporalShared *shared, CfScene now)
{
  const CfScene *before = &adaptive->scratch->before.scene;
  float cast_weight = cf_temporal_drops_nodes (adaptive, shared) ? 1 : shared->weight;

  for (int c = 0; c < 3; c++) {
    now.airlight[c] = cf_dehaze_smooth (before->airlight[c], now.airlight[c], shared->weight);
    now.cast[c] = cf_dehaze_smooth (before->cast[c], now.cast[c], cast_weight);
  }
  now.fog = cf_dehaze_smooth (before->fog, now.fog, shared->weight);
  now.visible = cf_dehaze_smooth (before->visible, now.visible, shared->weight);
  return now;
}

/* The airlight is given and reported in the frame's own colour space. */
CF_INLINE CfRgb
cf_airlight_in_frame (const CfAdaptive *adaptive, CfRgb sdr)
{
  if (!adaptive->to_sdr.needed)
    return sdr;

  const float headroom = 1 - CF_HIGHLIGHT_KNEE;
  CfRgb light = cf_rgb_to_light (CF_TRANSFER_SDR, sdr);
  float peak = cf_clamp (cf_most_of (light.r, light.g, light.b), CF_HIGHLIGHT_KNEE, 0.999f);
  float unrolled = cf_divide (headroom * headroom, 1 - peak) + CF_HIGHLIGHT_KNEE - headroom;

  return cf_rgb_from_light (adaptive->to_sdr.from,
      cf_matrix_apply (&adaptive->from_sdr, cf_rgb_scale (light, cf_divide (unrolled, peak))));
}

CF_INLINE void
cf_scene_report (const CfAdaptive *adaptive, const CfScene *scene, float haze, float confidence)
{
  const CfDehazeJob *job = &adaptive->job;
  CfRgb sdr = { scene->airlight[0], scene->airlight[1], scene->airlight[2] };
  CfRgb airlight = cf_airlight_in_frame (
      adaptive, cf_rgb_clip (cf_rgb_scale (sdr, adaptive->scratch->before.borders.white)));
  float estimated[3] = { airlight.r, airlight.g, airlight.b };

  for (int c = 0; c < 3; c++)
    job->state->airlight[c] =
        job->settings.airlight ? cf_dehaze_given_airlight (&job->settings, c) : estimated[c];
  job->state->haze = job->state->adaptive.summary.haze = haze;
  job->state->adaptive.summary.scene = *scene;
  cf_dehaze_report (job, confidence);
}

CF_INLINE CfTone
cf_scene_tone (const CfAdaptive *adaptive, const CfScene *scene)
{
  const CfFormat *format = &adaptive->job.src.format;
  const CfSamples *samples = &adaptive->samples;
  const CfBorders *borders = &adaptive->scratch->before.borders;
  const float *air = scene->airlight, *cast = scene->cast;
  float per_air = cf_reciprocal (cf_luma (air[0], air[1], air[2]));
  float across = cf_divide (CF_GRID_SIZE, (float) borders->picture.width);
  float down = cf_divide (CF_GRID_SIZE, (float) borders->picture.height);
  CfTone tone = { borders->white * (samples->range.high[0] - samples->range.low[0]) };

  tone.per_unit = cf_reciprocal (tone.unit);
  for (int c = 0; c < 3; c++) {
    float hue = air[c] * per_air, per_hue = cf_reciprocal (cf_max (hue, 0.5f));

    for (int i = 0; i < 2; i++) {
      tone.tint[i] += samples->from_color[i][c] * (hue - 1);
      tone.cast[i] += samples->from_color[i][c] * (cast[c] - cf_luma (cast[0], cast[1], cast[2]));
      tone.own[c][i] = samples->to_color[c][i] * per_hue;
    }
    tone.own[c][2] = (1 - hue) * per_hue;
  }
  tone.x_scale = across * (float) (1 << format->x_shift);
  tone.y_scale = down * (float) (1 << format->y_shift);
  tone.x_offset = 0.5f * tone.x_scale - across * (float) borders->picture.x - 0.5f;
  tone.y_offset = 0.5f * tone.y_scale - down * (float) borders->picture.y - 0.5f;
  tone.x_margin = adaptive->job.settings.wrap ? 0.5f : 0;
  tone.is_idle = cf_scene_fog (scene) * cf_scene_visible (scene) == 0 && !adaptive->recovery.paints;
  return tone;
}

/* How much of each node is scenery, in the region. */
CF_BLOCK void
cf_scene_weigh_nodes (const CfAdaptive *adaptive, float *weights)
{
  const CfThumbnail *thumbnail = &adaptive->scratch->estimates[0].thumbnail;

  CF_BLOCK_FOR_NODES (i, x, y)
  {
    float light;

    weights[CF_OWN (i)] = cf_thumbnail_pool (thumbnail, x, y, CF_CELLS / CF_GRID_SIZE, &light);
  }
}

CF_BLOCK void
cf_scene_conclude (const CfAdaptive *adaptive, const CfTemporalShared *shared, const float *weights)
{
  CfScratch *scratch = adaptive->scratch;
  float hazy = 0, total = 0;

  CF_BLOCK_FOR (i, CF_NODES) {
    hazy += weights[CF_OWN (i)] * cf_sigmoid (scratch->estimates[0].outputs[CF_OUTPUT_HAZE][i]);
    total += weights[CF_OWN (i)];
  }

  float sums[2] = { hazy, total };

  cf_block_sum (sums, 2);
  /* In two warps, side by side. */
  CF_BLOCK_FOR (i, 33) {
    if (i % 32)
      continue;

    CfScene now = cf_scene_of_frame (adaptive), scene = cf_scene_smooth (adaptive, shared, now);
    float haze = cf_scene_fog (&now) * cf_divide (sums[0], cf_max (sums[1], 1e-4f));

    if (i == 0)
      scratch->tone = cf_scene_tone (adaptive, &scene);
    else
      cf_scene_report (adaptive, &scene,
          cf_dehaze_smooth (scratch->before.haze, haze, shared->weight),
          cf_clamp (now.visible / 4 + 0.5f, 0, 1));
  }
}
