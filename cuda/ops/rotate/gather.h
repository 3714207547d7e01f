/* Filtering a texel straight from the source. */
#pragma once

#include "ops/rotate/texel.h"

typedef struct {
  float channel[CF_TEXEL_CHANNELS], weight;
} CfWeightedSum;

/* Filters one output texel straight from the source, however many taps that takes. Several callers
 * can share the work, each as one @part of @parts, and add up their sums. */
CF_INLINE CfWeightedSum
cf_filter_gather (const CfRotateGroup *group, int channels, int x, int y, int part, int parts)
{
  enum {
    COLUMNS = 4
  };
  CfWindow across = cf_window_at (&group->across, cf_linear_at (&group->across.position, x, y));
  CfWindow down = cf_window_at (&group->down, cf_linear_at (&group->down.position, x, y));
  int end = across.first + across.count;
  CfWeightedSum total = { { 0 }, 0 };

  for (int left = across.first + part * COLUMNS; left < end; left += parts * COLUMNS) {
    float weights[COLUMNS], row_weight = 0;
    CfWeightedSum strip = { { 0 }, 0 };

    for (int i = 0; i < COLUMNS; i++) {
      weights[i] = left + i < end ? cf_window_weight (&group->across, &across, left + i) : 0;
      row_weight += weights[i];
    }
    for (int row = down.first; row < down.first + down.count; row++) {
      float weight = cf_window_weight (&group->down, &down, row);

      for (int i = 0; i < COLUMNS; i++) {
        uint32_t texel = cf_texel_read (group, MIN (left + i, end - 1), row);

        for (int c = 0; c < channels; c++)
          strip.channel[c] += weight * weights[i] * cf_texel_sample (group, c, texel);
      }
      strip.weight += weight * row_weight;
    }
    for (int c = 0; c < channels; c++)
      total.channel[c] += strip.channel[c];
    total.weight += strip.weight;
  }
  return total;
}

CF_INLINE uint32_t
cf_filter_finish (const CfRotateGroup *group, int channels, const CfWeightedSum *sum)
{
  float scale = cf_divide (1, sum->weight);
  uint32_t texel = 0;

  for (int c = 0; c < channels; c++)
    texel |= cf_texel_from_sample (group, c, sum->channel[c] * scale);
  return texel;
}
