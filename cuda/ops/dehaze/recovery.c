#include "ops/dehaze/recovery.h"

#include "image/strip.h"

#include <string.h>

CfRecovery
cf_recovery (const CfDehazeJob *job)
{
  const CfDehazeSettings *settings = &job->settings;
  bool dark = settings->view == CF_DEHAZE_VIEW_DARK_CHANNEL;

  return (CfRecovery){
    .from_rgb = cf_format_from_rgb (&job->src.format),
    .range = cf_format_range (&job->src.format),
    .strength = dark ? 1 : settings->strength,
    .least = dark ? 0 : settings->min_transmission,
    .paints = dark || settings->view == CF_DEHAZE_VIEW_TRANSMISSION,
    .left = settings->view == CF_DEHAZE_VIEW_SPLIT ? job->src.width / 4 * 2 : 0,
  };
}

CfScaledMap
cf_scaled_map (const CfFrame *map, const CfFrame *frame)
{
  CfRange range = cf_format_range (&map->format);

  return (CfScaledMap){ *map, (float) map->width / (float) frame->width,
    (float) map->height / (float) frame->height, range.low[0], 1 / (range.high[0] - range.low[0]) };
}

typedef struct {
  const CfFrame *src;
  CfRecovery recovery;
  CfScaledMap map;
  float airlight[3];
} Pass;

/* The map's samples for the strip, in the layout of its `first`. */
static void
sample_map (const Pass *pass, const CfStrip *strip, CfStrip *samples)
{
  const CfScaledMap *map = &pass->map;
  bool same_size = map->frame.width == pass->src->width && map->frame.height == pass->src->height;

  for (int r = (1 << pass->src->format.y_shift) - 1; r >= 0; r--) {
    int row = strip->y + MIN (r, strip->rows - 1);

    if (same_size) {
      cf_strip_load (samples, &map->frame, strip->x, row);
    } else {
      CfNeighbours y = cf_between (row, map->y_scale, map->frame.height);

      for (int i = 0; i < strip->columns + strip->columns % 2; i++) {
        int column = strip->x + MIN (i, strip->columns - 1);

        samples->first[0][i] =
            cf_scaled_map_sample (map, cf_between (column, map->x_scale, map->frame.width), y);
      }
    }
    if (r > 0)
      memcpy (samples->first[r], samples->first[0], sizeof samples->first[0]);
  }
}

CF_INLINE void
recover (Pass pass, CfStrip *restrict strip, const CfStrip *restrict samples, int width, int height,
    bool paints)
{
  int groups = cf_divide_up (strip->columns, width);

  for (int i = MAX (pass.recovery.left - strip->x, 0) / width; i < groups; i++) {
    float t[CF_GROUP_PIXELS];
    CfGroup group;

    CF_GROUP_LOAD (group, *strip, i, width, height);
    CF_UNROLL_GROUP
    for (int j = 0; j < width * height; j++)
      t[j] = cf_recovery_transmission (
          &pass.recovery, &pass.map, samples->first[j / width][i * width + j % width]);
    if (paints)
      cf_group_paint (&group, width * height, &pass.recovery, t);
    else
      cf_group_recover (&group, width * height, &pass.recovery, pass.airlight, t);
    CF_GROUP_STORE (group, *strip, i, width, height);
  }
}

CF_INLINE void
recover_format (const Pass *pass, CfStrip *strip, const CfStrip *samples, bool paints)
{
  if (pass->src->format.y_shift)
    recover (*pass, strip, samples, 2, 2, paints);
  else if (pass->src->format.x_shift)
    recover (*pass, strip, samples, 2, 1, paints);
  else
    recover (*pass, strip, samples, 1, 1, paints);
}

CF_VECTORISED static void
recover_strip (const void *data, CfStrip *strip, int worker)
{
  const Pass *pass = data;
  CfStrip samples;

  sample_map (pass, strip, &samples);
  if (pass->recovery.paints)
    recover_format (pass, strip, &samples, true);
  else
    recover_format (pass, strip, &samples, false);
}

void
cf_dehaze_recover_cpu (const CfDehazeJob *job, const CfFrame *map, CfWorkers *workers)
{
  if (job->dst.width == 0)
    return;

  Pass pass = { &job->src, cf_recovery (job), cf_scaled_map (map, &job->src) };

  cf_recovery_airlight (&pass.recovery, job->state, pass.airlight);
  cf_strips_run (workers, &job->src, &job->dst, NULL, recover_strip, &pass);
}
