/* The adaptive method's recovery of a pixel. */
#pragma once

#include "ops/dehaze/adaptive/survey.h"

/* A pixel holds no more haze than its least channel. Up to this share of the airlight that channel
 * is a shadow and stays, and it loses at most the deepest cut of the rest. */
#define CF_SHADOW 0.04f
#define CF_DEEPEST_CUT 0.92f
/* What is brighter than the airlight goes at most this far towards white. */
#define CF_HIGHLIGHT_ROOM 0.5f
/* Nor does a pixel rise by more than its distance from the airlight, which would be a halo. Flat
 * sky has this much more room. */
#define CF_SKY_ROOM 0.04f
/* As a pixel's least channel nears the airlight's, what colour it has is the sky's or noise, and
 * stays. Relighting has that begin sooner, which looks cleaner but is less true. */
#define CF_PALE_LEVELS 0.85f, 1.0f
#define CF_PALER 0.1f
/* Colour that followed the exposure in full would be garish. */
#define CF_COLOR_LIFT 0.5f

CF_INLINE CfMaps
cf_maps_mix (CfMaps from, CfMaps to, float weight)
{
  CfMaps maps = { cf_mix (from.offset, to.offset, weight), cf_mix (from.slope, to.slope, weight),
    cf_mix (from.detail, to.detail, weight), cf_mix (from.pivot, to.pivot, weight) };

  return maps;
}

/* These take the place of a group. */
CF_INLINE float
cf_maps_column (const CfTone *tone, int x)
{
  return cf_clamp ((float) x * tone->x_scale + tone->x_offset, 0, CF_POINTS - 1);
}

CF_INLINE CfNeighbours
cf_maps_rows (const CfTone *tone, int y)
{
  return cf_neighbours ((float) y * tone->y_scale + tone->y_offset, CF_POINTS);
}

CF_INLINE CfMaps
cf_maps_between_rows (const CfScratch *scratch, int column, CfNeighbours rows)
{
  column = MIN (column, CF_POINTS - 1);
  return cf_maps_mix (
      scratch->maps[rows.first][column], scratch->maps[rows.second][column], rows.weight);
}

/* Whether a group, whose first pixel is at @x and @y, holds any scenery. */
CF_INLINE bool
cf_group_is_scenery (
    const CfAdaptive *adaptive, const CfSurvey *survey, const CfGroup *group, int x, int y)
{
  const CfFormat *format = &adaptive->job.src.format;
  const CfRect *picture = &survey->picture;
  CfRgb color =
      cf_samples_to_rgb (adaptive, survey->white, group->first[0], group->second, group->third);

  return (x + format->x_shift >= picture->x) & (x < picture->x + picture->width) &
      (y + format->y_shift >= picture->y) & (y < picture->y + picture->height) &
      !((survey->lens.width > 0) & cf_is_surround (survey, x, y, color));
}

/* The factor on @level of a curve that keeps white. Its slope at black is 1 over @per_exposure. */
CF_INLINE float
cf_exposure_lift (float per_exposure, float level)
{
  return cf_reciprocal (per_exposure + (1 - per_exposure) * cf_clamp (level, 0, 1));
}

/* What a group's pixels share. */
typedef struct {
  float color[3];    /* differences from gray, in sample values */
  float luma;        /* less the part that each pixel's first sample gives */
  float least, most; /* how far the channels lie from luma; the least as if the haze were gray */
} CfShade;

CF_INLINE CfShade
cf_group_shade (const CfGroup *group, CfModel model, const CfSamples *samples, const CfTone *tone)
{
  CfShade shade = { { 0, 0, 0 }, -samples->range.low[0], 0, 0 };
  float rgb[3] = { 0, 0, 0 };

  if (model == CF_MODEL_RGB) {
    float gray = cf_luma (group->first[0], group->second, group->third);

    rgb[0] = shade.color[0] = group->first[0] - gray;
    rgb[1] = shade.color[1] = group->second - gray;
    rgb[2] = shade.color[2] = group->third - gray;
    shade.luma -= shade.color[0];
  } else if (model == CF_MODEL_YUV) {
    float u = shade.color[1] = group->second - samples->neutral;
    float v = shade.color[2] = group->third - samples->neutral;

    CF_UNROLL (3)
    for (int c = 0; c < 3; c++)
      rgb[c] = samples->color[c][0] * u + samples->color[c][1] * v;
    shade.luma += samples->luma[0] * u + samples->luma[1] * v;
  }
  shade.luma *= tone->per_unit;
  shade.most = cf_most_of (rgb[0], rgb[1], rgb[2]) * tone->per_unit;
  if (model == CF_MODEL_GRAY)
    return shade;

  float luma = group->first[0] * tone->per_unit + shade.luma;

  CF_UNROLL (3)
  for (int c = 0; c < 3; c++)
    rgb[c] = (rgb[c] * tone->per_unit + luma) * tone->balance[c];
  shade.least = cf_least_of (rgb[0], rgb[1], rgb[2]) - luma;
  return shade;
}

CF_INLINE float
cf_adaptive_transmission (const CfTone *tone, CfMaps maps, float luma)
{
  return cf_max (cf_clamp (maps.offset + maps.slope * luma, 0, 1), tone->least_t);
}

/* Two opposite corners stand for a group. */
CF_INLINE float
cf_group_middle (const float *values, int pixels)
{
  return pixels > 1 ? 0.5f * (values[0] + values[pixels - 1]) : values[0];
}

CF_INLINE void
cf_adaptive_recover (CfGroup *group, int pixels, CfModel model, const CfSamples *samples,
    const CfTone *tone, CfMaps maps)
{
  const CfRange *range = &samples->range;
  CfShade shade = cf_group_shade (group, model, samples, tone);
  float floor = CF_DEEPEST_CUT * shade.least - tone->shadow, lit[CF_GROUP_PIXELS];
  float sky = cf_clamp (1 - maps.detail, 0, 1);
  float lumas[CF_GROUP_PIXELS], lifts[CF_GROUP_PIXELS], apart[CF_GROUP_PIXELS],
      moved[CF_GROUP_PIXELS];

  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++) {
    float luma = lumas[j] = group->first[j] * tone->per_unit + shade.luma;
    float gain = cf_reciprocal (cf_adaptive_transmission (tone, maps, luma));
    float distance = maps.detail * luma - maps.pivot;
    float allowed =
        cf_clamp (gain * distance - distance, -cf_clamp (floor + CF_DEEPEST_CUT * luma, 0, 1),
            cf_min (cf_clamp (CF_HIGHLIGHT_ROOM - CF_HIGHLIGHT_ROOM * luma, 0, 1),
                fabsf (luma - tone->air) + CF_SKY_ROOM * sky));

    /* By the greatest channel, so that a caption in a pure colour stays as it is. */
    lifts[j] = cf_exposure_lift (tone->per_exposure, luma + allowed + shade.most);
    lit[j] = (luma + allowed) * lifts[j];
    apart[j] = fabsf (distance);
    moved[j] = fabsf (allowed);
  }

  float gray = range->low[0], out[3] = { 0, 0, 0 };

  if (model != CF_MODEL_GRAY) {
    float least = cf_group_middle (lumas, pixels) + shade.least;
    float kept = cf_ramp (least * tone->per_air + tone->paleness, CF_PALE_LEVELS);
    /* Colour gets the gain that luma was allowed. */
    float extra = (1 - kept) * cf_group_middle (moved, pixels) *
        cf_reciprocal (cf_group_middle (apart, pixels) + 1e-6f);
    float lift = 1 + (1 - kept) * CF_COLOR_LIFT * (cf_group_middle (lifts, pixels) - 1);
    float cast = cf_clamp (10 * extra, 0, 1) * cf_group_middle (lit, pixels);

    CF_UNROLL (3)
    for (int c = 0; c < 3; c++)
      out[c] =
          (shade.color[c] + extra * (shade.color[c] - tone->tint[c])) * lift + cast * tone->cast[c];
  }
  if (model == CF_MODEL_RGB) {
    gray += lit[0] * tone->unit;
    group->first[0] = cf_range_clip (range, 0, gray + out[0], group->first[0]);
    group->second = cf_range_clip (range, 1, gray + out[1], group->second);
    group->third = cf_range_clip (range, 2, gray + out[2], group->third);
    return;
  }
  if (model == CF_MODEL_YUV) {
    gray -= samples->luma[0] * out[1] + samples->luma[1] * out[2];
    group->second = cf_range_clip (range, 1, samples->neutral + out[1], group->second);
    group->third = cf_range_clip (range, 2, samples->neutral + out[2], group->third);
  }
  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++)
    group->first[j] = cf_range_clip (range, 0, gray + lit[j] * tone->unit, group->first[j]);
}

/* An HDR pixel's SDR look, as light, and the factor by which its highlights were rolled off. */
CF_INLINE CfRgb
cf_light_of_look (const CfAdaptive *adaptive, CfRgb light, float *rolled)
{
  CfRgb wide = cf_matrix_apply (&adaptive->to_look.primaries, light);
  CfRgb look = cf_roll_off_highlights (wide);

  *rolled = cf_divide (cf_max (cf_most_of (look.r, look.g, look.b), 1e-3f),
      cf_max (cf_most_of (wide.r, wide.g, wide.b), 1e-3f));
  return cf_rgb_clip (look);
}

CF_INLINE CfRgb
cf_rgb_less (CfRgb from, CfRgb what)
{
  CfRgb rest = { from.r - what.r, from.g - what.g, from.b - what.b };

  return rest;
}

CF_INLINE CfRgb
cf_recover_look (const CfSamples *samples, const CfTone *tone, CfMaps maps, CfRgb look)
{
  CfGroup group = { { look.r }, look.g, look.b };

  cf_adaptive_recover (&group, 1, CF_MODEL_RGB, samples, tone, maps);

  CfRgb recovered = { group.first[0], group.second, group.third };

  return recovered;
}

/* Takes from an HDR pixel's @light what its look has @lost. Highlights hardly change in that look,
 * so they keep their brightness. */
CF_INLINE CfRgb
cf_light_less (const CfAdaptive *adaptive, CfRgb light, CfRgb lost, float rolled)
{
  return cf_rgb_less (
      light, cf_rgb_scale (cf_matrix_apply (&adaptive->from_look, lost), cf_reciprocal (rolled)));
}

CF_INLINE CfRgb
cf_hdr_value (const CfAdaptive *adaptive, CfRgb samples)
{
  return cf_rgb_clip (cf_matrix_apply (&adaptive->to_rgb, samples));
}

/* As a change, which leaves alone what lay out of range. */
CF_INLINE CfRgb
cf_hdr_change (const CfAdaptive *adaptive, CfRgb samples, CfRgb value)
{
  const CfMatrix *from_rgb = &adaptive->recovery.from_rgb;

  return cf_rgb_less (cf_matrix_apply (from_rgb, value),
      cf_matrix_apply (from_rgb, cf_hdr_value (adaptive, samples)));
}

/* The airlight is given and reported in the frame's own colour space. */
CF_INLINE CfRgb
cf_airlight_in_frame (const CfAdaptive *adaptive, CfRgb look)
{
  if (!adaptive->to_look.needed)
    return look;

  const float room = 1 - CF_HIGHLIGHT_KNEE;
  CfRgb light = cf_rgb_to_light (CF_TRANSFER_SDR, look);
  float peak = cf_clamp (cf_most_of (light.r, light.g, light.b), CF_HIGHLIGHT_KNEE, 0.999f);
  float unrolled = cf_divide (room * room, 1 - peak) + CF_HIGHLIGHT_KNEE - room;

  return cf_rgb_from_light (adaptive->to_look.from,
      cf_matrix_apply (&adaptive->from_look, cf_rgb_scale (light, cf_divide (unrolled, peak))));
}

/* Shows t as gray. */
CF_INLINE void
cf_adaptive_paint (CfGroup *group, int pixels, const CfAdaptive *adaptive, const CfTone *tone,
    CfMaps maps, float white)
{
  float t[CF_GROUP_PIXELS];

  CF_UNROLL_GROUP
  for (int j = 0; j < pixels; j++) {
    CfRgb rgb = cf_samples_to_rgb (adaptive, white, group->first[j], group->second, group->third);

    if (adaptive->to_look.needed)
      rgb = cf_color_map_apply (&adaptive->to_look, rgb);
    t[j] = cf_adaptive_transmission (tone, maps, cf_luma (rgb.r, rgb.g, rgb.b));
  }
  cf_group_paint (group, pixels, &adaptive->recovery, t);
}
