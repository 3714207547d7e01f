/* The denoiser sees any format as luma and two chroma channels, with samples scaled to 16 bits.
 * RGB becomes YCoCg, since colour bears more smoothing than luma does. */
#pragma once

#include "image/frame.h"

#define CF_CHANNEL_MIDDLE 32768.0f
#define CF_CHANNEL_MAX 65535.0f
/* One level of 8 bits. */
#define CF_CHANNEL_LEVEL 256.0f

CF_INLINE int
cf_channel_count (const CfFormat *format)
{
  return format->model == CF_MODEL_GRAY ? 1 : 3;
}

CF_INLINE int
cf_channel_width (const CfFrame *frame, int channel)
{
  return cf_shift_up (frame->width, channel ? frame->format.x_shift : 0);
}

CF_INLINE int
cf_channel_height (const CfFrame *frame, int channel)
{
  return channel ? cf_frame_chroma_rows (frame) : frame->height;
}

/* What a sample is multiplied by. */
CF_INLINE float
cf_channel_unit (const CfFormat *format)
{
  return (float) (1 << (16 - format->depth));
}

CF_INLINE float
cf_channel_from_rgb (int channel, float red, float green, float blue)
{
  if (channel == 0)
    return (red + blue + 2 * green) / 4;
  return channel == 1 ? (red - blue) / 2 + CF_CHANNEL_MIDDLE
                      : (2 * green - (red + blue)) / 4 + CF_CHANNEL_MIDDLE;
}

/* The weight of red, green or blue in that. */
CF_INLINE float
cf_channel_weight (int channel, int component)
{
  return cf_channel_from_rgb (channel, component == 0, component == 1, component == 2) -
      cf_channel_from_rgb (channel, 0, 0, 0);
}

CF_INLINE float
cf_channel_get_luma (const CfFrame *frame, int x, int y)
{
  float luma = (float) cf_frame_get (frame, 0, x, y);

  if (frame->format.model == CF_MODEL_RGB)
    luma = cf_channel_from_rgb (
        0, luma, (float) cf_frame_get (frame, 1, x, y), (float) cf_frame_get (frame, 2, x, y));
  return luma * cf_channel_unit (&frame->format);
}

/* Red, green or blue, in any unit. Chroma counts from @middle. */
CF_INLINE float
cf_channel_to_rgb (int component, float luma, float orange, float green, float middle)
{
  if (component == 1)
    return luma + (green - middle);
  return component == 0 ? luma - green + orange : luma - green + (2 * middle - orange);
}

/* The variance in a channel of noise whose variance is 1 in each of the format's components. */
CF_INLINE float
cf_channel_variance (const CfFormat *format, int channel)
{
  return format->model != CF_MODEL_RGB ? 1 : channel == 1 ? 0.5f : 0.375f;
}
