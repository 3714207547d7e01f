/* From the network's outputs to the report, and to the maps and the tone that the recovery reads.
 */
#pragma once

#include "ops/dehaze/adaptive/pixels.h"
#include "ops/dehaze/adaptive/scene.h"
#include "ops/dehaze/adaptive/shrink.h"

#include <string.h>

#define CF_ALL_POINTS (CF_POINTS * CF_POINTS)

/* Between these log odds of haze, dehazing sets in. */
#define CF_GATE -1.0f, 1.0f
/* Sky is bright beside the airlight, and no rougher than noise makes it. */
#define CF_SKY_LEVELS 0.5f, 0.8f
#define CF_SKY_ROUGHNESS 0.002f, 0.006f
/* A reading can be trusted if this share of the points shows anything, and in this much light. */
#define CF_SEEN_SHARES 0.005f, 0.04f
#define CF_SEEN_LEVELS 0.015f, 0.05f
/* Noise may grow to this share of the airlight. More grain than the loudest noise is texture. */
#define CF_BEARABLE_NOISE 0.15f
#define CF_LOUDEST_NOISE 0.025f

/* Relighting counts light up to this share of the airlight, and no more than mid-gray. */
#define CF_WELL_LIT (2.0f / 3)
#define CF_MID_GRAY 0.4f
/* It sets in as this share of the light in the darkened places is haze. */
#define CF_THICK_HAZE 0.2f, 0.65f
#define CF_MOST_RELIGHTING 4.0f
/* An estimate that errs least has too little contrast. Relighting adds this much to the gain on
 * detail, for each unit of haze, until the gain would look harsh. */
#define CF_SPARKLE 2.4f
#define CF_HARSH_GAIN 4.5f
/* It would draw a halo round steps of this height, as shares of the airlight. */
#define CF_HALO_STEPS 0.2f, 0.6f
/* The estimate leaves a little haze, and haze lights the scene. Relighting takes out this much
 * more of its colour. */
#define CF_LIT_BY_HAZE 0.12f
/* An airlight a little too high makes the sky dark round roofs, and one too low hardly shows. So
 * relighting lowers it by this share. */
#define CF_AIR_MARGIN 0.01f
/* To keep the mean level steady, the light that is taken out may change by this share. */
#define CF_STEADYING 0.35f

typedef struct {
  CfDehazeState state;
  float base[CF_ALL_POINTS], weight[CF_ALL_POINTS]; /* the mean luma; the share that is scenery */
  float roughness[CF_ALL_POINTS];                   /* beyond what noise explains */
  float step[CF_ALL_POINTS];   /* the most by which a neighbour's base differs */
  float darker[CF_ALL_POINTS]; /* how much the recovery takes off the base */
  union {
    float head[CF_ALL_POINTS][4];
    CfMaps maps[CF_ALL_POINTS];
  };
} CfMapsRoom;

/* What each thread of the team knows. */
typedef struct {
  float level, total; /* the smoothed mean luma, and the sum of the weights */
  float seen;         /* from 0 in a featureless picture to 1 */
  float noise;
  float airlight[3], air; /* these and the rest wait for the figures */
  float gate, least_t, most_gain;
} CfOverview;

CF_INLINE float
cf_sigmoid (float value)
{
  return cf_reciprocal (1 + cf_exp (-value));
}

/* Needs the points, and the outlook in the state; at a cut also this frame's survey. */
CF_TEAM CfOverview
cf_maps_prepare (const CfAdaptive *adaptive, CfMapsRoom *room)
{
  const CfDehazeJob *job = &adaptive->job;
  const CfPoint *points = adaptive->scratch->points;
  CfAdaptiveState *state = &room->state.adaptive;

  CF_TEAM_EACH (i, (int) (sizeof room->state / sizeof (float)))
    memcpy ((float *) &room->state + i, (const float *) job->state + i, sizeof (float));
  cf_team_sync ();

  CfOverview view = { state->levels[adaptive->draws] };
  CfRect area = cf_adaptive_area (adaptive, &state->survey);
  float noise =
      cf_min (state->weight < 1 ? cf_mix (state->noise, state->survey.noise, state->weight)
                                : adaptive->scratch->survey.noise,
          CF_LOUDEST_NOISE);
  float rows = cf_clamp ((float) area.height / CF_CELLS, 1, CF_CELL_ROWS);
  float cell_noise = 0.75f * noise / sqrtf (rows * cf_max ((float) area.width / CF_CELLS, 1));
  float sums[2] = { 0, 0 };

  CF_TEAM_ALL (i, CF_ALL_POINTS) {
    room->base[i] = cf_point_luma (points[i]);
    room->weight[i] = points[i].weight;
    room->darker[i] = points[i].detail; /* for now */
  }
  cf_team_sync ();
  CF_TEAM_EACH (i, CF_ALL_POINTS) {
    float detail = 0, weight = 0, step = 0, bend = 0;

    CF_UNROLL (9)
    for (int j = 0; j < 9; j++) {
      int x = CLAMP (i % CF_POINTS + j % 3 - 1, 0, CF_POINTS - 1);
      int y = CLAMP (i / CF_POINTS + j / 3 - 1, 0, CF_POINTS - 1);
      float share = (float) ((1 + j % 3 % 2) * (1 + j / 3 % 2));
      int near = y * CF_POINTS + x;

      detail += share * room->darker[near];
      weight += share * room->weight[near];
      bend += share * room->weight[near] * (room->base[near] - room->base[i]);
      step = cf_max (step, room->weight[near] * fabsf (room->base[near] - room->base[i]));
    }
    room->step[i] = step;
    room->roughness[i] = cf_divide (detail, cf_max (weight, 1e-4f)) - cell_noise;
    sums[0] += room->weight[i];

    /* Coarse shapes show through noise that hides fine ones. At the rim, shading bends too. */
    bool is_inside = (i + 1) % CF_POINTS > 1 && i > CF_POINTS && i < CF_ALL_POINTS - CF_POINTS;
    float coarse = is_inside && weight > 15 ? 0.5f * fabsf (bend / 16) - 0.25f * cell_noise : 0;

    sums[1] += room->weight[i] *
        cf_ramp (cf_divide (
                     cf_max (room->roughness[i] - cell_noise, coarse), cf_max (view.level, 0.25f)),
            CF_SKY_ROUGHNESS);
  }
  cf_team_sum (sums, 2);

  view.total = cf_max (sums[0], 1e-4f);
  view.seen = cf_ramp (sums[1] / view.total, CF_SEEN_SHARES);
  view.noise = noise;
  if (CF_TEAM_LEADER && adaptive->is_last)
    job->state->adaptive.noise = noise;
  return view;
}

typedef struct {
  float haze, all;
} CfLight;

/* The light that is haze is A * (1 - t). */
CF_TEAM CfLight
cf_maps_sum_light (const CfMapsRoom *room)
{
  const float *estimated = room->state.adaptive.figures + CF_FIGURE_AIRLIGHT;
  float air = cf_luma (estimated[0], estimated[1], estimated[2]), sums[2] = { 0, 0 };

  CF_TEAM_ALL (i, CF_ALL_POINTS) {
    sums[0] += room->weight[i] * cf_min (air * cf_sigmoid (room->head[i][3]), room->base[i]);
    sums[1] += room->weight[i] * room->base[i];
  }
  cf_team_sum (sums, 2);

  CfLight light = { sums[0], sums[1] };

  return light;
}

CF_TEAM void
cf_maps_report (
    const CfAdaptive *adaptive, const CfOverview *view, CfLight light, const CfMapsRoom *room)
{
  const CfDehazeJob *job = &adaptive->job;
  const CfAdaptiveState *state = &room->state.adaptive;
  CfDehazeReport report = { { 0, 0, 0 }, 0,
    view->seen * cf_ramp (cf_divide (light.all, view->total), CF_SEEN_LEVELS), job->elapsed };
  CfRgb airlight = { view->airlight[0], view->airlight[1], view->airlight[2] };

  airlight =
      cf_airlight_in_frame (adaptive, cf_rgb_clip (cf_rgb_scale (airlight, state->survey.white)));
  report.airlight[0] = airlight.r;
  report.airlight[1] = airlight.g;
  report.airlight[2] = airlight.b;
  for (int c = 0; job->settings.airlight && c < 3; c++)
    report.airlight[c] = cf_dehaze_given_airlight (&job->settings, c);
  report.haze = cf_dehaze_smooth (room->state.current.haze,
      view->gate * cf_divide (light.haze, cf_max (light.all, 1e-6f)), state->weight);
  job->state->current = report;
  if (job->report)
    *job->report = report;
}

CF_INLINE float
cf_head_depth (const float *head)
{
  return cf_clamp (0.5f + head[0], -1, 4);
}

/* The optical depth of the nearest scenery, beyond which haze counts as distant. */
CF_TEAM float
cf_maps_near_depth (const CfMapsRoom *room)
{
  float sums[2] = { 0, 0 };

  CF_TEAM_EACH (i, CF_ALL_POINTS) {
    float depth = cf_max (cf_head_depth (room->head[i]), 0);
    float say = room->weight[i] * cf_exp (-6 * depth) *
        (cf_ramp (room->roughness[i], CF_SKY_ROUGHNESS) + 0.001f);

    sums[0] += say * depth;
    sums[1] += say;
  }
  cf_team_sum (sums, 2);
  return sums[0] / cf_max (sums[1], 1e-30f);
}

/* Returns the share of haze that is removed at point @i. */
CF_TEAM float
cf_maps_draw (
    const CfAdaptive *adaptive, const CfOverview *view, float near, int i, CfMapsRoom *room)
{
  const CfDehazeSettings *settings = &adaptive->job.settings;
  const float *head = room->head[i];
  float base = room->base[i], depth = cf_head_depth (head), per_air = cf_reciprocal (view->air);
  float far = settings->far_strength * (1 / CF_DEHAZE_FAR_STRENGTH);
  float estimate = cf_exp (-cf_min (depth, near) - far * cf_max (depth - near, 0));
  float sky = cf_ramp (base * per_air, CF_SKY_LEVELS) *
      (1 - cf_ramp (room->roughness[i] * per_air, CF_SKY_ROUGHNESS));
  float strength = settings->strength * view->gate, t = 1 - strength * (1 - estimate);
  float slope = strength * (1 - sky) * estimate * cf_divide (head[1], 2 * view->level);
  float used = cf_clamp (t, view->least_t, 1), extra = cf_reciprocal (used) - 1;
  float air = settings->airlight ? view->air : view->air * (1 + 0.1f * head[2]);
  float sparkle = CF_SPARKLE * settings->relight * used * room->weight[i] *
      (1 - cf_ramp (room->step[i] * per_air * (1 + extra), CF_HALO_STEPS));
  float most = cf_min (cf_reciprocal (view->least_t), cf_max (CF_HARSH_GAIN, 1 + extra));
  /* In sky only the base is amplified, which spares noise and the blocks of compression. */
  float detail = (1 - sky) * cf_min (1 + sparkle, cf_divide (most - 1 + 1e-6f, extra + 1e-6f));
  CfMaps maps = { t - slope * base, slope, detail, air - base * (1 - detail) };

  room->maps[i] = maps;
  room->darker[i] = cf_clamp (extra * (air - base),
      -cf_min (CF_HIGHLIGHT_ROOM * (1 - base), fabsf (base - view->air) + CF_SKY_ROOM * sky),
      CF_DEEPEST_CUT * cf_max (base - CF_SHADOW * view->air, 0));
  return 1 - used;
}

CF_INLINE float
cf_odds (float level)
{
  level = cf_clamp (level, CF_LEAST_LEVEL, 1 - CF_LEAST_LEVEL);
  return cf_divide (level, 1 - level);
}

/* Draws the maps, and returns the exposure. Relighting restores half the mean level, and in thick
 * haze the places that lose most light. */
CF_TEAM float
cf_maps_expose (const CfAdaptive *adaptive, const CfOverview *view, CfMapsRoom *room)
{
  enum {
    REMOVED,
    SAY,
    WANTED,
    LEFT,
    HAZE,
    BEFORE,
    AFTER,
    SUMS
  };
  const CfDehazeSettings *settings = &adaptive->job.settings;
  const CfAdaptiveState *state = &room->state.adaptive;
  float near = settings->far_strength == CF_DEHAZE_FAR_STRENGTH ? 0 : cf_maps_near_depth (room);
  float well_lit = cf_min (CF_WELL_LIT * view->air, CF_MID_GRAY);
  float sums[SUMS] = { 0 };

  CF_TEAM_ALL (i, CF_ALL_POINTS) {
    float removed = cf_maps_draw (adaptive, view, near, i, room);
    float wanted = cf_min (room->base[i], well_lit);
    float left = room->base[i] - room->darker[i];
    float lost = cf_max (1 - cf_divide (left, cf_max (wanted, CF_LEAST_LEVEL)), 0);
    float say = room->weight[i] * lost * lost;

    sums[REMOVED] += room->weight[i] * removed;
    sums[BEFORE] += room->weight[i] * room->base[i];
    sums[AFTER] += room->weight[i] * left;
    sums[SAY] += say;
    sums[WANTED] += say * wanted;
    sums[LEFT] += say * left;
    sums[HAZE] += say * removed;
  }
  cf_team_sum (sums, SUMS);

  float per_say = cf_reciprocal (cf_max (sums[SAY], 1e-6f));
  float full = cf_divide (
      cf_odds (settings->relight * sums[WANTED] * per_say), cf_odds (sums[LEFT] * per_say));
  float most = cf_clamp (view->most_gain / 2.5f, 1, CF_MOST_RELIGHTING);
  float whole = cf_divide (cf_odds (cf_min (cf_divide (sums[BEFORE], view->total), well_lit)),
      cf_odds (cf_divide (sums[AFTER], view->total)));
  /* In octaves. A few dark places do not light the whole picture. */
  float for_darkest = cf_log2 (cf_clamp (full, 1, most)) *
      cf_ramp (sums[HAZE] * per_say, CF_THICK_HAZE) * cf_divide (sums[SAY], sums[SAY] + 2);
  float relighting = cf_dehaze_smooth (state->relighting,
      cf_max (for_darkest, 0.5f * settings->relight * cf_log2 (cf_clamp (whole, 1, most))),
      adaptive->job.retune ? 1 : state->weight);
  float own = 0.5f * 1.44269504f * state->figures[CF_FIGURE_EXPOSURE];

  if (CF_TEAM_LEADER)
    adaptive->job.state->adaptive.relighting = relighting;
  return cf_exp2 (cf_ramp (cf_divide (sums[REMOVED], view->total), 0, 0.1f) * (relighting + own));
}

/* The share of light that the picture loses is smoothed, and each frame's maps make up the
 * difference, so the mean level moves no more than the input's. Sky loses none, and so is not
 * moved. */
CF_TEAM void
cf_maps_steady (
    const CfAdaptive *adaptive, const CfOverview *view, float per_exposure, CfMapsRoom *room)
{
  const CfAdaptiveState *state = &room->state.adaptive;
  float sums[3] = { 0, 0, 0 };

  CF_TEAM_ALL (i, CF_ALL_POINTS) {
    float left = room->base[i] - room->darker[i], lift = cf_exposure_lift (per_exposure, left);

    sums[0] += room->weight[i] * (room->base[i] - left * lift);
    sums[1] += room->weight[i] * room->darker[i] * lift * lift * per_exposure;
    sums[2] += room->weight[i] * room->base[i];
  }
  cf_team_sum (sums, 3);

  float per_light = cf_reciprocal (cf_max (sums[2], 1e-4f));
  float loss = sums[0] * per_light, response = cf_max (sums[1] * per_light, 1e-4f);
  float steady = cf_dehaze_smooth (
      state->loss, loss, adaptive->job.retune ? 1 : cf_max (state->weight, adaptive->pace));
  /* What crosses a fixed view is not to pump the rest of it. */
  float more = state->is_crossed && !adaptive->job.retune
      ? state->steadying
      : cf_clamp (cf_divide (steady - loss, response), -CF_STEADYING, CF_STEADYING);

  CF_TEAM_ALL (i, CF_ALL_POINTS) {
    CfMaps maps = room->maps[i];

    maps.pivot += more * (maps.pivot - maps.detail * room->base[i]);
    adaptive->scratch->maps[i / CF_POINTS][i % CF_POINTS] = maps;
  }
  if (CF_TEAM_LEADER) {
    adaptive->job.state->adaptive.loss = loss + more * response;
    adaptive->job.state->adaptive.steadying =
        state->is_crossed ? more * (1 - adaptive->pace) : more;
  }
}

/* A colour's difference from gray, in sample values. */
CF_INLINE void
cf_samples_of_color (const CfSamples *samples, float white, const float *rgb, float *out)
{
  float gray = cf_luma (rgb[0], rgb[1], rgb[2]);

  for (int c = 0; c < 3; c++) {
    const float *row = samples->from_rgb.m[c];

    out[c] =
        white * (row[0] * (rgb[0] - gray) + row[1] * (rgb[1] - gray) + row[2] * (rgb[2] - gray));
  }
}

CF_INLINE CfTone
cf_tone (const CfAdaptive *adaptive, const CfOverview *view, const CfAdaptiveState *state)
{
  const CfFormat *format = &adaptive->job.src.format;
  const CfSamples *samples = &adaptive->samples;
  const CfRect *area = &state->survey.picture;
  const float *air = view->airlight, white = state->survey.white;
  float cast[3] = { 0.1f * state->figures[CF_FIGURE_RED_CAST], 0,
    0.1f * state->figures[CF_FIGURE_BLUE_CAST] };
  float across = cf_divide (CF_POINTS, (float) area->width),
        down = cf_divide (CF_POINTS, (float) area->height);
  CfTone tone = { white * (samples->range.high[0] - samples->range.low[0]) };

  for (int c = 0; c < 3; c++)
    cast[c] -= CF_LIT_BY_HAZE * adaptive->job.settings.relight * cf_divide (air[c], view->air);
  tone.per_unit = cf_reciprocal (tone.unit);
  tone.least_t = view->least_t;
  cf_samples_of_color (samples, white, air, tone.tint);
  cf_samples_of_color (samples, adaptive->job.settings.airlight ? 0 : white, cast, tone.cast);
  tone.shadow = CF_DEEPEST_CUT * CF_SHADOW * view->air;
  tone.paleness = CF_PALER * adaptive->job.settings.relight;
  tone.air = view->air;
  tone.per_air = cf_reciprocal (view->air);
  for (int c = 0; c < 3; c++)
    tone.balance[c] = cf_divide (view->air, cf_max (air[c], 0.25f * view->air));
  tone.x_scale = across * (float) (1 << format->x_shift);
  tone.y_scale = down * (float) (1 << format->y_shift);
  tone.x_offset = 0.5f * tone.x_scale - across * (float) area->x - 0.5f;
  tone.y_offset = 0.5f * tone.y_scale - down * (float) area->y - 0.5f;
  tone.is_idle = view->gate == 0 && !adaptive->recovery.paints;
  return tone;
}

/* Needs the figures in the room's state, and the head's outputs in the place of its maps. Running
 * again undoes all that it does. */
CF_TEAM void
cf_maps_finish (const CfAdaptive *adaptive, CfOverview view, CfMapsRoom *room)
{
  const CfDehazeJob *job = &adaptive->job;
  const CfAdaptiveState *state = &room->state.adaptive;

  for (int c = 0; c < 3; c++)
    view.airlight[c] = job->settings.airlight
        ? cf_divide (adaptive->given_airlight[c], state->survey.white)
        : state->figures[CF_FIGURE_AIRLIGHT + c];
  view.air = cf_max (cf_luma (view.airlight[0], view.airlight[1], view.airlight[2]) *
          (job->settings.airlight ? 1 : 1 - CF_AIR_MARGIN * job->settings.relight),
      CF_LEAST_LEVEL);
  view.gate = cf_ramp (state->figures[CF_FIGURE_FOG], CF_GATE) * cf_ramp (view.seen, 0, 0.25f);
  view.most_gain =
      cf_max (cf_divide (CF_BEARABLE_NOISE * view.air, cf_max (view.noise, 1e-4f)), 1.5f);
  view.least_t = cf_max (job->settings.min_transmission, cf_reciprocal (view.most_gain));

  CF_TEAM_EACH (i, CF_FIGURES)
    job->state->adaptive.figures[i] = state->figures[i];

  CfLight light = { 0, 0 };

  if (adaptive->judges)
    light = cf_maps_sum_light (room);
  if (adaptive->draws) {
    float per_exposure = cf_reciprocal (cf_maps_expose (adaptive, &view, room));

    cf_maps_steady (adaptive, &view, per_exposure, room);
    if (CF_TEAM_LEADER) {
      CfTone tone = cf_tone (adaptive, &view, state);

      tone.per_exposure = per_exposure;
      adaptive->scratch->tone = tone;
    }
  }
  if (CF_TEAM_DEPUTY && adaptive->judges)
    cf_maps_report (adaptive, &view, light, room);
}
