/* The usual formats of 8 bits stay integers. The rest go through strip.h. */
#include "image/denoise/lines.h"

typedef uint16_t Pair __attribute__ ((aligned (1), may_alias));
typedef uint32_t Word __attribute__ ((aligned (1), may_alias));

typedef enum {
  PACKING_BYTES,     /* a plane for each channel */
  PACKING_CHROMA,    /* U and V in turn */
  PACKING_RGB_WORDS, /* 32 bits a pixel */
  PACKING_OTHER,
} Packing;

static Packing
find_packing (const CfFormat *format, CfChannelSet set)
{
  int step = format->component[set.first].step;

  if (format->sample_bytes > 1)
    return PACKING_OTHER;
  if (format->model == CF_MODEL_RGB)
    return step == 4 ? PACKING_RGB_WORDS : PACKING_OTHER;
  return step == 1 ? PACKING_BYTES : set.count == 2 ? PACKING_CHROMA : PACKING_OTHER;
}

static bool
has_plane (const CfFormat *format, CfChannelSet set, int plane)
{
  for (int c = set.first; c < set.first + set.count; c++) {
    if (format->component[c].plane == plane)
      return true;
  }
  return false;
}

/* The first byte of pixel @x in the plane of component @c. */
static uint8_t *
find_start (const CfFrame *frame, int c, int x, int y)
{
  return cf_frame_address (frame, c, x >> (c ? frame->format.x_shift : 0), y) -
      frame->format.component[c].offset;
}

static int
count_samples (const CfFormat *format, int c, int columns)
{
  return cf_shift_up (columns, c ? format->x_shift : 0);
}

void
cf_lines_prefetch (const CfFrame *frame, CfChannelSet set, int x, int y, int columns)
{
  const CfComponent *component = frame->format.component;

  for (int c = set.first; c < set.first + set.count; c++) {
    if (c == set.first || component[c].plane != component[c - 1].plane)
      cf_prefetch (find_start (frame, c, x, y),
          count_samples (&frame->format, c, columns) * component[c].step);
  }
}

CF_VECTORISED static void
load_bytes (const uint8_t *restrict from, int count, uint16_t *restrict to)
{
  for (int i = 0; i < count; i++)
    to[i] = (uint16_t) (from[i] << 8);
}

CF_VECTORISED static void
load_chroma (const Pair *from, int count, uint16_t *restrict first, uint16_t *restrict second)
{
  for (int i = 0; i < count; i++) {
    first[i] = (uint16_t) (from[i] << 8);
    second[i] = from[i] & 0xff00;
  }
}

CF_VECTORISED static void
load_rgb_words (const Word *from, const CfFormat *format, int count, CfLineIn *const lines[3])
{
  uint16_t *restrict luma = lines[0]->samples, *restrict orange = lines[1]->samples;
  uint16_t *restrict green = lines[2]->samples;
  int shifts[3] = { 8 * format->component[0].offset, 8 * format->component[1].offset,
    8 * format->component[2].offset };

#pragma GCC ivdep
  for (int i = 0; i < count; i++) {
    uint16_t r = from[i] >> shifts[0] & 0xff, g = from[i] >> shifts[1] & 0xff;
    uint16_t b = from[i] >> shifts[2] & 0xff;

    /* cf_channel_from_rgb(), which is exact for bytes. */
    luma[i] = (uint16_t) ((r + b + 2 * g) * 64);
    orange[i] = (uint16_t) ((r - b) * 128 + 32768);
    green[i] = (uint16_t) ((2 * g - r - b) * 64 + 32768);
  }
}

CF_VECTORISED static void
load_floats (float (*floats)[CF_STRIP_WIDTH], const CfFormat *format, int channel, int count,
    uint16_t *restrict to)
{
  float unit = cf_channel_unit (format), weights[3],
        offset = cf_channel_from_rgb (channel, 0, 0, 0);

  if (format->model != CF_MODEL_RGB) {
    for (int i = 0; i < count; i++)
      to[i] = (uint16_t) (int) (floats[channel][i] * unit);
    return;
  }
  for (int c = 0; c < 3; c++)
    weights[c] = cf_channel_weight (channel, c) * unit;
  for (int i = 0; i < count; i++)
    to[i] = (uint16_t) (int) (weights[0] * floats[0][i] + weights[1] * floats[1][i] +
        weights[2] * floats[2][i] + offset);
}

void
cf_lines_load (
    const CfFrame *src, CfChannelSet set, int x, int y, int columns, CfLineIn *const lines[3])
{
  const CfFormat *format = &src->format;
  int count = count_samples (format, set.first, columns);
  int swaps = format->component[1].offset > format->component[2].offset;
  _Alignas(64) float floats[4][CF_STRIP_WIDTH];

  switch (find_packing (format, set)) {
    case PACKING_BYTES:
      for (int c = 0; c < set.count; c++)
        load_bytes (find_start (src, set.first + c, x, y), count, lines[c]->samples);
      break;
    case PACKING_CHROMA:
      load_chroma ((const Pair *) find_start (src, 1, x, y), count, lines[swaps]->samples,
          lines[!swaps]->samples);
      break;
    case PACKING_RGB_WORDS:
      load_rgb_words ((const Word *) find_start (src, 0, x, y), format, count, lines);
      break;
    case PACKING_OTHER:
      for (int p = 0; p < format->n_planes; p++) {
        if (has_plane (format, set, p))
          cf_row_load (
              src, p, x, y, columns, (float *[]){ floats[0], floats[1], floats[2], floats[3] });
      }
      for (int c = set.first; c < set.first + set.count; c++)
        load_floats (
            floats, format, c, count_samples (format, c, columns), lines[c - set.first]->samples);
  }
}

CF_INLINE uint32_t
to_byte (float value)
{
  int rounded = (int) (value + 0.5f);

  return (uint32_t) MIN (MAX (rounded, 0), 255);
}

CF_VECTORISED static void
store_bytes (CfLineOut line, int cells, Pair *to)
{
#pragma GCC ivdep
  for (int i = 0; i < cells; i++)
    to[i] = (uint16_t) (to_byte (line.even[i]) | to_byte (line.odd[i]) << 8);
}

CF_VECTORISED static void
store_chroma (CfLineOut first, CfLineOut second, int cells, Word *to)
{
#pragma GCC ivdep
  for (int i = 0; i < cells; i++)
    to[i] = to_byte (first.even[i]) | to_byte (second.even[i]) << 8 | to_byte (first.odd[i]) << 16 |
        to_byte (second.odd[i]) << 24;
}

CF_INLINE uint32_t
to_rgb_word (float luma, float orange, float green, const int shifts[3])
{
  return to_byte (cf_channel_to_rgb (0, luma, orange, green, 128)) << shifts[0] |
      to_byte (cf_channel_to_rgb (1, luma, orange, green, 128)) << shifts[1] |
      to_byte (cf_channel_to_rgb (2, luma, orange, green, 128)) << shifts[2];
}

CF_VECTORISED static void
store_rgb_words (
    const CfLineOut lines[3], const CfFormat *format, size_t cells, const Word *from, Word *to)
{
  CfLineOut luma = lines[0], orange = lines[1], green = lines[2];
  int shifts[3] = { 8 * format->component[0].offset, 8 * format->component[1].offset,
    8 * format->component[2].offset };
  uint32_t alpha = 0xffu << 8 * format->component[3].offset;

#pragma GCC ivdep
  for (size_t i = 0; i < cells; i++) {
    uint32_t even = to_rgb_word (luma.even[i], orange.even[i], green.even[i], shifts);
    uint32_t odd = to_rgb_word (luma.odd[i], orange.odd[i], green.odd[i], shifts);

    to[2 * i] = even | (from[2 * i] & alpha);
    to[2 * i + 1] = odd | (from[2 * i + 1] & alpha);
  }
}

CF_VECTORISED static void
store_floats (const CfFrame *src, const CfFrame *dst, CfChannelSet set, int x, int y, int columns,
    const CfLineOut lines[3])
{
  const CfFormat *format = &dst->format;
  _Alignas(64) float floats[4][CF_STRIP_WIDTH];
  float *lanes[4] = { floats[0], floats[1], floats[2], floats[3] };
  float middle = CF_CHANNEL_MIDDLE / cf_channel_unit (format);

  if (format->n_components == 4)
    cf_row_load (src, 0, x, y, columns, lanes);
  for (int c = set.first; c < set.first + set.count; c++) {
    CfLineOut line = lines[c - set.first];
    size_t cells = cf_shift_up (count_samples (format, c, columns), 1);

    for (size_t i = 0; i < cells; i++) {
      floats[c][2 * i] = line.even[i];
      floats[c][2 * i + 1] = line.odd[i];
    }
  }
  for (int i = 0, count = format->model == CF_MODEL_RGB ? columns : 0; i < count; i++) {
    float luma = floats[0][i], orange = floats[1][i], green = floats[2][i];

    floats[0][i] = cf_channel_to_rgb (0, luma, orange, green, middle);
    floats[1][i] = cf_channel_to_rgb (1, luma, orange, green, middle);
    floats[2][i] = cf_channel_to_rgb (2, luma, orange, green, middle);
  }
  for (int p = 0; p < format->n_planes; p++) {
    if (has_plane (format, set, p))
      cf_row_store (dst, p, x, y, columns, lanes);
  }
}

void
cf_lines_store (const CfFrame *src, const CfFrame *dst, CfChannelSet set, int x, int y, int columns,
    const CfLineOut lines[3])
{
  const CfFormat *format = &dst->format;
  int count = count_samples (format, set.first, columns);
  int swaps = format->component[1].offset > format->component[2].offset;

  switch (count % 2 ? PACKING_OTHER : find_packing (format, set)) {
    case PACKING_BYTES:
      for (int c = 0; c < set.count; c++)
        store_bytes (lines[c], count / 2, (Pair *) find_start (dst, set.first + c, x, y));
      break;
    case PACKING_CHROMA:
      store_chroma (lines[swaps], lines[!swaps], count / 2, (Word *) find_start (dst, 1, x, y));
      break;
    case PACKING_RGB_WORDS:
      store_rgb_words (lines, format, count / 2, (const Word *) find_start (src, 0, x, y),
          (Word *) find_start (dst, 0, x, y));
      break;
    case PACKING_OTHER:
      store_floats (src, dst, set, x, y, columns, lines);
  }
}
