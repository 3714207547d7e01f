/* The CPU's quick way to count the RGB of 8-bit YUV, with the values of cf_channels_convert(). */
#pragma once

#include "ops/histogram/counters.h"

G_BEGIN_DECLS

CF_INLINE bool
cf_rgb_bytes_can_count (const CfChannels *channels, const CfFormat *format)
{
  return channels->set == CF_CHANNELS_RGB && format->model == CF_MODEL_YUV && format->depth == 8 &&
      format->y_shift;
}

/* @rect is made of whole blocks, which begin at an even row and column of a progressive frame. */
#define CF_RGB_BLOCK_WIDTH 64
#define CF_RGB_BLOCK_HEIGHT 2
void cf_rgb_bytes_count (
    const CfCounters *counters, const CfChannels *channels, const CfFrame *frame, CfRect rect);

G_END_DECLS
