/* The adaptive method's recovery on the CPU. */

/* No sample is NaN. Told so, gcc clamps with two instructions, not six. */
#ifndef __clang__
#pragma GCC optimize("finite-math-only", "no-signed-zeros")
#endif

#include "ops/dehaze/adaptive/pixels.h"

#include "image/strip.h"

/* Maps are expanded a whole vector at a time. */
#define LANES 16

/* The maps for each group of a strip. */
typedef struct {
  float offset[CF_STRIP_WIDTH + LANES], slope[CF_STRIP_WIDTH + LANES];
  float detail[CF_STRIP_WIDTH + LANES], pivot[CF_STRIP_WIDTH + LANES];
} StripMaps;

CF_INLINE CfMaps
maps_at (const StripMaps *maps, int i)
{
  return (CfMaps){ maps->offset[i], maps->slope[i], maps->detail[i], maps->pivot[i] };
}

/* Between two points the maps are straight lines. Each is drawn past its end, where the next one
 * overwrites it. */
CF_INLINE void
expand_maps (const CfScratch *scratch, int first, int groups, int y, StripMaps *restrict maps)
{
  CfTone tone = scratch->tone;
  CfNeighbours rows = cf_maps_rows (&tone, y);
  int column = (int) cf_maps_column (&tone, first);
  CfMaps right = cf_maps_between_rows (scratch, column, rows);

  for (int at = 0; at < groups; column++) {
    int next = (int) (((float) column + 1 - tone.x_offset) / tone.x_scale) + 1 - first;
    int end = column < CF_POINTS - 1 ? CLAMP (next, at, groups) : groups;
    CfMaps left = right;

    right = cf_maps_between_rows (scratch, column + 1, rows);
    for (; at < end; at += LANES) {
#pragma GCC unroll 1
      for (int i = 0; i < LANES; i++) {
        CfMaps mixed =
            cf_maps_mix (left, right, cf_maps_column (&tone, first + at + i) - (float) column);

        maps->offset[(size_t) at + i] = mixed.offset;
        maps->slope[(size_t) at + i] = mixed.slope;
        maps->detail[(size_t) at + i] = mixed.detail;
        maps->pivot[(size_t) at + i] = mixed.pivot;
      }
    }
    at = end;
  }
}

CF_INLINE void
recover (const CfAdaptive *adaptive, CfStrip *restrict strip, const StripMaps *restrict maps,
    CfModel model, int width, int height)
{
  int groups = cf_divide_up (strip->columns, width);
  CfTone tone = adaptive->scratch->tone;
  CfSamples samples = adaptive->samples;

  for (int i = 0; i < groups; i++) {
    CfGroup group;

    CF_GROUP_LOAD (group, *strip, i, width, height);
    cf_adaptive_recover (&group, width * height, model, &samples, &tone, maps_at (maps, i));
    CF_GROUP_STORE (group, *strip, i, width, height);
  }
}

typedef struct {
  float channel[3][CF_STRIP_WIDTH];
} Colors;

CF_INLINE CfRgb
get (const Colors *colors, int i)
{
  return (CfRgb){ colors->channel[0][i], colors->channel[1][i], colors->channel[2][i] };
}

CF_INLINE void
set (Colors *colors, int i, CfRgb color)
{
  colors->channel[0][i] = color.r;
  colors->channel[1][i] = color.g;
  colors->channel[2][i] = color.b;
}

/* One pixel of each group. Chroma comes back as a change, since the pixels share it. Short loops
 * are quicker than one long chain of powers. */
CF_INLINE void
recover_hdr (const CfAdaptive *restrict adaptive, CfTransfer transfer,
    const StripMaps *restrict maps, int groups, const CfStrip *restrict strip,
    float *restrict first, float (*restrict changes)[CF_STRIP_WIDTH])
{
  CfTone tone = adaptive->scratch->tone;
  Colors light, before, look;
  float rolled[CF_STRIP_WIDTH];

  for (int i = 0; i < groups; i++)
    set (
        &light, i, cf_hdr_value (adaptive, (CfRgb){ first[i], strip->second[i], strip->third[i] }));
  for (int i = 0; i < groups; i++)
    set (&light, i, cf_rgb_to_light (transfer, get (&light, i)));
  for (int i = 0; i < groups; i++)
    set (&before, i, cf_light_of_look (adaptive, get (&light, i), &rolled[i]));
  for (int i = 0; i < groups; i++)
    set (&look, i, cf_rgb_from_light (CF_TRANSFER_SDR, get (&before, i)));
  for (int i = 0; i < groups; i++)
    set (&look, i, cf_recover_look (&adaptive->samples, &tone, maps_at (maps, i), get (&look, i)));
  for (int i = 0; i < groups; i++)
    set (&look, i, cf_rgb_to_light (CF_TRANSFER_SDR, get (&look, i)));
  for (int i = 0; i < groups; i++)
    set (&light, i,
        cf_light_less (
            adaptive, get (&light, i), cf_rgb_less (get (&before, i), get (&look, i)), rolled[i]));
  for (int i = 0; i < groups; i++)
    set (&light, i, cf_rgb_from_light (transfer, get (&light, i)));
  for (int i = 0; i < groups; i++) {
    CfRgb change = cf_hdr_change (
        adaptive, (CfRgb){ first[i], strip->second[i], strip->third[i] }, get (&light, i));

    first[i] = cf_range_clip (&adaptive->recovery.range, 0, first[i] + change.r, first[i]);
    changes[0][i] += change.g;
    changes[1][i] += change.b;
  }
}

CF_VECTORISED static void
recover_hdr_strip (const CfAdaptive *adaptive, CfStrip *strip, const StripMaps *maps)
{
  const CfFormat *format = &adaptive->job.src.format;
  const CfRange *range = &adaptive->recovery.range;
  int width = 1 << format->x_shift, pixels = width << format->y_shift;
  int groups = cf_divide_up (strip->columns, width);
  float first[CF_STRIP_WIDTH], changes[2][CF_STRIP_WIDTH] = { 0 };

  for (int j = 0; j < pixels; j++) {
    float *row = strip->first[j / width] + j % width;

    for (int i = 0; i < groups; i++)
      first[i] = row[i * width];
    if (format->transfer == CF_TRANSFER_PQ)
      recover_hdr (adaptive, CF_TRANSFER_PQ, maps, groups, strip, first, changes);
    else
      recover_hdr (adaptive, CF_TRANSFER_HLG, maps, groups, strip, first, changes);
    for (int i = 0; i < groups; i++)
      row[i * width] = first[i];
  }
  for (int i = 0; i < groups; i++) {
    strip->second[i] = cf_range_clip (
        range, 1, strip->second[i] + changes[0][i] / (float) pixels, strip->second[i]);
    strip->third[i] =
        cf_range_clip (range, 2, strip->third[i] + changes[1][i] / (float) pixels, strip->third[i]);
  }
}

CF_INLINE void
paint (const CfAdaptive *restrict adaptive, CfStrip *restrict strip, const StripMaps *restrict maps,
    int width, int height)
{
  const CfSurvey *survey = &adaptive->scratch->survey;
  const CfMaps clear = { 1 };

  for (int i = 0; i < cf_divide_up (strip->columns, width); i++) {
    CfGroup group;

    CF_GROUP_LOAD (group, *strip, i, width, height);
    cf_adaptive_paint (&group, width * height, adaptive, &adaptive->scratch->tone,
        cf_group_is_scenery (adaptive, survey, &group, strip->x + i * width, strip->y)
            ? maps_at (maps, i)
            : clear,
        survey->white);
    CF_GROUP_STORE (group, *strip, i, width, height);
  }
}

/* Puts back the groups that are not to change. */
CF_INLINE void
restore (const CfAdaptive *restrict adaptive, const CfStrip *restrict input,
    CfStrip *restrict strip, int width, int height)
{
  CfSurvey survey = adaptive->scratch->survey;
  float least_alpha = adaptive->job.src.format.has_alpha ? 1 : 0;

  for (int i = 0; i < cf_divide_up (input->columns, width); i++) {
    int x = input->x + i * width;
    CfGroup before, after;

    CF_GROUP_LOAD (before, *input, i, width, height);
    CF_GROUP_LOAD (after, *strip, i, width, height);

    bool changes = cf_group_is_scenery (adaptive, &survey, &before, x, input->y) &
        (x >= adaptive->recovery.left) & ((least_alpha == 0) | (input->fourth[i] >= least_alpha));

    CF_UNROLL_GROUP
    for (int j = 0; j < width * height; j++)
      after.first[j] = changes ? after.first[j] : before.first[j];
    after.second = changes ? after.second : before.second;
    after.third = changes ? after.third : before.third;
    CF_GROUP_STORE (after, *strip, i, width, height);
  }
}

CF_INLINE bool
must_spare_some (const CfAdaptive *adaptive, const CfStrip *strip)
{
  const CfSurvey *survey = &adaptive->scratch->survey;
  const CfRect *picture = &survey->picture;
  int transparent = 0;

  for (int i = 0; i < (adaptive->job.src.format.has_alpha ? strip->columns : 0); i++)
    transparent += strip->fourth[i] < 1;
  return transparent || survey->lens.width > 0 ||
      strip->x < MAX (picture->x, adaptive->recovery.left) ||
      strip->x + strip->columns > picture->x + picture->width;
}

CF_INLINE void
recover_groups (const CfAdaptive *adaptive, CfStrip *strip, CfModel model, int width, int height)
{
  const CfRect *picture = &adaptive->scratch->survey.picture;
  StripMaps maps;
  CfStrip input;

  if (!adaptive->recovery.paints &&
      (adaptive->scratch->tone.is_idle || strip->y + height <= picture->y ||
          strip->y >= picture->y + picture->height))
    return;
  expand_maps (adaptive->scratch, strip->x / width, cf_divide_up (strip->columns, width),
      strip->y / height, &maps);
  if (adaptive->recovery.paints) {
    paint (adaptive, strip, &maps, width, height);
    return;
  }

  bool spares = must_spare_some (adaptive, strip);

  if (spares)
    input = *strip;
  if (adaptive->to_look.needed)
    recover_hdr_strip (adaptive, strip, &maps);
  else
    recover (adaptive, strip, &maps, model, width, height);
  if (spares)
    restore (adaptive, &input, strip, width, height);
}

CF_VECTORISED static void
recover_strip (const void *data, CfStrip *strip, int worker)
{
  const CfAdaptive *adaptive = data;
  const CfFormat *format = &adaptive->job.src.format;

  if (format->model == CF_MODEL_GRAY)
    recover_groups (adaptive, strip, CF_MODEL_GRAY, 1, 1);
  else if (format->model == CF_MODEL_RGB)
    recover_groups (adaptive, strip, CF_MODEL_RGB, 1, 1);
  else if (format->y_shift)
    recover_groups (adaptive, strip, CF_MODEL_YUV, 2, 2);
  else if (format->x_shift)
    recover_groups (adaptive, strip, CF_MODEL_YUV, 2, 1);
  else
    recover_groups (adaptive, strip, CF_MODEL_YUV, 1, 1);
}

void
cf_adaptive_recover_cpu (const CfAdaptive *adaptive, CfWorkers *workers)
{
  const CfDehazeJob *job = &adaptive->job;

  if (!adaptive->scratch->tone.is_idle || job->src.plane[0].data != job->dst.plane[0].data)
    cf_strips_run (workers, &job->src, &job->dst, NULL, recover_strip, adaptive);
}
