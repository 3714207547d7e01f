/* What is counted: a pixel's luma, RGB or YUV as exact integers, whatever the frame stores. */
#pragma once

#include "image/frame.h"

G_BEGIN_DECLS

#define CF_CHANNEL_UNIT 10000

typedef enum {
  CF_CHANNELS_LUMA,
  CF_CHANNELS_RGB,
  CF_CHANNELS_YUV,
} CfChannelSet;

typedef struct {
  CfChannelSet set;
  int count;
  int depth;
  int matrix[3][4];       /* from stored samples, over CF_CHANNEL_UNIT; the last column is added */
  int low[3], high[3];    /* the nominal range */
  bool skips_transparent; /* only for luma, and never for a report */
} CfChannels;

CfChannels cf_channels_new (const CfFormat *format, CfChannelSet set);

/* Luma, of the pixels that can be seen. */
CfChannels cf_channels_new_visible_luma (const CfFormat *format);

/* For the CPU: the channels of @count pixels from @x, @y on. */
#define CF_CHANNEL_SPAN 512
void cf_channels_read (const CfChannels *channels, const CfFrame *frame, bool interlaced, int x,
    int y, int count, uint16_t values[][CF_CHANNEL_SPAN]);

/* The same for one component as it is stored. @x and @y count its own samples. */
void cf_samples_read (uint16_t *to, const CfFrame *frame, int component, int x, int y, int count);

CF_INLINE bool
cf_channels_skip (const CfChannels *channels, const CfFrame *frame, int x, int y)
{
  return channels->skips_transparent && cf_frame_get (frame, 3, x, y) == 0;
}

CF_INLINE int
cf_channels_levels (const CfChannels *channels)
{
  return 1 << channels->depth;
}

/* Whether the channels are samples as they lie in the frame. */
CF_INLINE bool
cf_channels_are_stored (const CfChannels *channels, const CfFormat *format)
{
  return channels->set == (format->model == CF_MODEL_RGB ? CF_CHANNELS_RGB : CF_CHANNELS_LUMA);
}

CF_INLINE int
cf_channels_convert (const CfChannels *channels, int channel, int first, int second, int third)
{
  const int *m = channels->matrix[channel];
  int sum = m[0] * first + m[1] * second + m[2] * third + m[3];
  int value = (int) ((unsigned) MAX (sum, 0) / CF_CHANNEL_UNIT);

  return MIN (value, cf_channels_levels (channels) - 1);
}

CF_INLINE int
cf_rgb_luma (int red, int green, int blue)
{
  return (int) ((unsigned) (2126 * red + 7152 * green + 722 * blue + 5000) / CF_CHANNEL_UNIT);
}

CF_INLINE int
cf_frame_luma (const CfFrame *frame, int x, int y)
{
  if (frame->format.model != CF_MODEL_RGB)
    return cf_frame_get (frame, 0, x, y);
  return cf_rgb_luma (
      cf_frame_get (frame, 0, x, y), cf_frame_get (frame, 1, x, y), cf_frame_get (frame, 2, x, y));
}

/* The chroma row of pixel row @y. Interlaced 4:2:0 alternates between the fields' chroma. */
CF_INLINE int
cf_frame_chroma_row (const CfFrame *frame, bool interlaced, int y)
{
  if (!interlaced || !frame->format.y_shift)
    return y >> frame->format.y_shift;

  int row = y / 4 * 2 + y % 2;

  return row < cf_shift_up (frame->height, 1) ? row : MAX (row - 2, 0);
}

G_END_DECLS
