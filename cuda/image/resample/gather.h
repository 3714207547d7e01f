/* Filtering a texel of a job straight from the source. */
#pragma once

#include "image/resample/sample.h"

CF_INLINE void
cf_sum_join (CfTexelSum *sum, const CfTexelSum *more, CfTexelKind kind)
{
  for (int c = 0; c < kind.channels; c++)
    sum->channel[c] += more->channel[c];
  sum->weight += more->weight;
  sum->share += more->share;
}

/* It never takes more taps than the picture has texels. Several callers can
 * share the work, each as one @part of @parts, and join their sums. */
CF_INLINE CfTexelSum
cf_gather (const CfTexelGroup *group, CfTexelKind kind, int x, int y, int part, int parts)
{
  enum {
    COLUMNS = 4
  };
  CfWindow across = cf_window_at (&group->across, cf_linear_at (&group->across.position, x, y));
  CfWindow down = cf_window_at (&group->down, cf_linear_at (&group->down.position, x, y));
  int end = across.first + across.count;
  CfTexelSum total = { { 0 }, 0, 0 };

  for (int left = across.first + part * COLUMNS; left < end; left += parts * COLUMNS) {
    float weights[COLUMNS];
    CfTexelSum strip = { { 0 }, 0, 0 };

    for (int i = 0; i < COLUMNS; i++)
      weights[i] = left + i < end ? cf_window_weight (&group->across, &across, left + i) : 0;
    for (int row = down.first; row < down.first + down.count; row++) {
      float weight = cf_window_weight (&group->down, &down, row);

      for (int i = 0; i < COLUMNS; i++)
        cf_sum_add (&strip, group, kind, cf_texel_read (group, kind, MIN (left + i, end - 1), row),
            weight * weights[i]);
    }
    cf_sum_join (&total, &strip, kind);
  }
  return total;
}

CF_INLINE CfTexel
cf_gather_nearest (const CfTexelGroup *group, CfTexelKind kind, int x, int y)
{
  return cf_texel_read (group, kind,
      cf_window_at (&group->across, cf_linear_at (&group->across.position, x, y)).first,
      cf_window_at (&group->down, cf_linear_at (&group->down.position, x, y)).first);
}
