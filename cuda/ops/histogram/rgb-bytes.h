/* The CPU's quick way from 8-bit YUV to the exact values of cf_channels_convert(). */
#pragma once

#include "ops/histogram/channels.h"

G_BEGIN_DECLS

#define CF_RGB_BYTES_SPAN 512

/* For red, green and blue, a byte for each pixel, in no particular order. */
typedef uint16_t CfRgbBytes[3][CF_RGB_BYTES_SPAN];

CF_INLINE bool
cf_rgb_bytes_can_read (const CfChannels *channels, const CfFormat *format)
{
  return channels->set == CF_CHANNELS_RGB && format->model == CF_MODEL_YUV && format->depth == 8 &&
      format->x_shift && format->n_planes > 1;
}

/* Converts @count pixels in each of @rows rows, one or two, that share @chroma_row. @x and @count
 * are even. */
void cf_rgb_bytes_read (CfRgbBytes rgb, const CfChannels *channels, const CfFrame *frame, int x,
    int y, int chroma_row, int count, int rows);

G_END_DECLS
