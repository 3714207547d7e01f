#include "ops/histogram/channels.h"

#include "image/color.h"

#include <string.h>

#define HALF (CF_CHANNEL_UNIT / 2)

static void
set_yuv_to_rgb (CfChannels *channels, const CfFormat *format)
{
  CfRange range = cf_format_range (format);
  double kr = format->kr, kb = format->kb, kg = 1 - kr - kb;
  double full = (double) cf_format_max_value (format) * CF_CHANNEL_UNIT;
  double y = full / (range.high[0] - range.low[0]), c = full / (range.high[1] - range.low[1]);
  const double factors[3][3] = {
    { y, 0, 2 * (1 - kr) * c },
    { y, -2 * kb * (1 - kb) / kg * c, -2 * kr * (1 - kr) / kg * c },
    { y, 2 * (1 - kb) * c, 0 },
  };

  for (int row = 0; row < 3; row++) {
    int *m = channels->matrix[row];

    for (int column = 0; column < 3; column++)
      m[column] = (int) lround (factors[row][column]);
    m[3] = HALF - m[0] * (int) range.low[0] - (m[1] + m[2]) * (1 << (format->depth - 1));
  }
}

static void
set_matrix (CfChannels *channels, const CfFormat *format)
{
  const int one = CF_CHANNEL_UNIT, neutral = (one << (format->depth - 1)) + HALF;
  const int same[3][4] = { { one }, { 0, one }, { 0, 0, one } };
  const int gray_to_rgb[3][4] = { { one }, { one }, { one } };
  const int gray_to_yuv[3][4] = { { one }, { [3] = neutral }, { [3] = neutral } };
  const int rgb_to_yuv[3][4] = { { 2126, 7152, 722, HALF }, { -1146, -3854, 5000, neutral },
    { 5000, -4542, -458, neutral } };
  bool to_rgb = channels->set == CF_CHANNELS_RGB;

  if (format->model == CF_MODEL_GRAY)
    memcpy (channels->matrix, to_rgb ? gray_to_rgb : gray_to_yuv, sizeof same);
  else if (format->model == CF_MODEL_RGB)
    memcpy (channels->matrix, to_rgb ? same : rgb_to_yuv, sizeof same);
  else if (to_rgb)
    set_yuv_to_rgb (channels, format);
  else
    memcpy (channels->matrix, same, sizeof same);
}

CfChannels
cf_channels_new (const CfFormat *format, CfChannelSet set)
{
  CfChannels channels = { set, set == CF_CHANNELS_LUMA ? 1 : 3, format->depth };
  CfRange range = cf_format_range (format);

  set_matrix (&channels, format);
  for (int c = 0; c < channels.count; c++) {
    bool full =
        format->model == CF_MODEL_YUV ? set == CF_CHANNELS_RGB : set == CF_CHANNELS_YUV && c > 0;

    channels.low[c] = full ? 0 : (int) range.low[c];
    channels.high[c] = full ? cf_format_max_value (format) : (int) range.high[c];
  }
  return channels;
}

CfChannels
cf_channels_new_visible_luma (const CfFormat *format)
{
  CfChannels channels = cf_channels_new (format, CF_CHANNELS_LUMA);

  channels.skips_transparent = format->has_alpha;
  return channels;
}

CF_INLINE void
gather (uint16_t *restrict to, const uint8_t *restrict from, size_t count, int step, int bytes,
    int shift, int max)
{
  for (size_t i = 0; i < count; i++)
    to[i] = bytes == 1 ? from[i * step] : (*(const uint16_t *) (from + i * step) >> shift) & max;
}

/* Constant arguments give each packing a vector loop of its own. */
CF_VECTORISED static void
read_samples (uint16_t *to, const CfFrame *frame, int component, int x, int y, int count)
{
  const CfFormat *format = &frame->format;
  const uint8_t *from = cf_frame_address (frame, component, x, y);
  int step = format->component[component].step;

  if (format->big_endian) {
    gather (to, from, count, 2, 2, 0, 0xffff);
    for (int i = 0; i < count; i++)
      to[i] = (uint16_t) (to[i] << 8 | to[i] >> 8);
  } else if (step == 8)
    gather (to, from, count, 8, 2, 0, 0xffff);
  else if (format->sample_bytes == 2 && step == 2)
    gather (to, from, count, 2, 2, format->shift, cf_format_max_value (format));
  else if (format->sample_bytes == 2)
    gather (to, from, count, 4, 2, format->shift, cf_format_max_value (format));
  else if (step == 1)
    gather (to, from, count, 1, 1, 0, 0);
  else if (step == 2)
    gather (to, from, count, 2, 1, 0, 0);
  else if (step == 3)
    gather (to, from, count, 3, 1, 0, 0);
  else
    gather (to, from, count, 4, 1, 0, 0);
}

void
cf_samples_read (uint16_t *to, const CfFrame *frame, int component, int x, int y, int count)
{
  read_samples (to, frame, component, x, y, count);
}

CF_VECTORISED static void
read_halved_samples (uint16_t *to, const CfFrame *frame, int component, int x, int y, int count)
{
  uint16_t samples[CF_CHANNEL_SPAN / 2 + 1], doubled[CF_CHANNEL_SPAN + 2];
  int n_samples = cf_shift_up (x + count, 1) - x / 2;

  read_samples (samples, frame, component, x / 2, y, n_samples);
  for (size_t i = 0; i < (size_t) n_samples; i++)
    doubled[2 * i] = doubled[2 * i + 1] = samples[i];
  memcpy (to, doubled + x % 2, count * sizeof *to);
}

CF_VECTORISED static void
convert (CfChannels channels, uint16_t stored[restrict][CF_CHANNEL_SPAN], int count,
    uint16_t values[restrict][CF_CHANNEL_SPAN])
{
  for (int c = 0; c < channels.count; c++) {
    for (int i = 0; i < count; i++)
      values[c][i] =
          (uint16_t) cf_channels_convert (&channels, c, stored[0][i], stored[1][i], stored[2][i]);
  }
}

void
cf_channels_read (const CfChannels *channels, const CfFrame *frame, bool interlaced, int x, int y,
    int count, uint16_t values[][CF_CHANNEL_SPAN])
{
  const CfFormat *format = &frame->format;
  bool as_stored = cf_channels_are_stored (channels, format) ||
      (format->model == CF_MODEL_YUV && channels->set == CF_CHANNELS_YUV);
  uint16_t unconverted[3][CF_CHANNEL_SPAN];
  uint16_t (*stored)[CF_CHANNEL_SPAN] = as_stored ? values : unconverted;
  int chroma_row = cf_frame_chroma_row (frame, interlaced, y);

  read_samples (stored[0], frame, 0, x, y, count);
  for (int c = 1; c < (as_stored ? channels->count : 3); c++) {
    if (format->model == CF_MODEL_GRAY)
      memset (stored[c], 0, sizeof stored[c]);
    else if (format->x_shift)
      read_halved_samples (stored[c], frame, c, x, chroma_row, count);
    else
      read_samples (stored[c], frame, c, x, chroma_row, count);
  }
  if (!as_stored)
    convert (*channels, stored, count, values);
}
