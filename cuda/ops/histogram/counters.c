#include "ops/histogram/counters.h"

#include "ops/histogram/rgb-bytes.h"

#include <string.h>

/* The CPU's own prefetching stops at the end of each page. */
#define PREFETCH_BYTES 1024

static int
count_copies (int depth)
{
  return depth == 8 ? CF_BYTE_COPIES : depth <= 10 ? 4 : 2;
}

static int
copy_pitch (int depth)
{
  return (1 << depth) + CF_COUNTER_SKEW;
}

int
cf_counters_size (int depth)
{
  return count_copies (depth) * copy_pitch (depth);
}

/* Counts 8-bit samples where they lie. Three channels use fewer copies, to fit the first cache. */
CF_INLINE void
add_bytes (
    uint32_t *const counters[3], size_t n_channels, const uint8_t *bytes, size_t step, size_t count)
{
  size_t copies = n_channels == 1 ? CF_BYTE_COPIES : CF_BYTE_COPIES / 2, i = 0;

  for (; i + copies <= count; i += copies) {
    __builtin_prefetch (bytes + i * step + PREFETCH_BYTES);
#pragma GCC unroll 12
    for (size_t j = 0; j < copies * n_channels; j++) {
      size_t copy = j / n_channels, c = j % n_channels;

      counters[c][copy * CF_BYTE_PITCH + bytes[(i + copy) * step + c]]++;
    }
  }
  for (; i < count; i++) {
    for (size_t c = 0; c < n_channels; c++)
      counters[c][bytes[i * step + c]]++;
  }
}

static void
add_stored_bytes (
    const CfCounters *counters, size_t n_channels, const CfFrame *frame, int x, int y, int count)
{
  const CfComponent *component = frame->format.component;
  bool is_reversed = n_channels == 3 && component[2].offset < component[0].offset;
  const uint8_t *bytes = cf_frame_address (frame, is_reversed ? 2 : 0, x, y);
  uint32_t *by_byte[3] = { NULL };

  for (size_t c = 0; c < n_channels; c++)
    by_byte[is_reversed ? 2 - c : c] = counters->data + c * cf_counters_size (8);
  if (component[0].step == 1) {
    for (size_t c = 0; c < n_channels; c++)
      add_bytes (&by_byte[c], 1, cf_frame_address (frame, (int) c, x, y), 1, count);
  } else if (n_channels == 3 && component[0].step == 4)
    add_bytes (by_byte, 3, bytes, 4, count);
  else if (n_channels == 3)
    add_bytes (by_byte, 3, bytes, 3, count);
  else
    add_bytes (by_byte, 1, bytes, 2, count);
}

static void
add_values (uint32_t *counters, int depth, const uint16_t *values, size_t count)
{
  uint32_t *copies[4];
  size_t i = 0;

  for (int copy = 0; copy < 4; copy++)
    copies[copy] = counters + (size_t) (copy % count_copies (depth)) * copy_pitch (depth);
  for (; i + 4 <= count; i += 4) {
#pragma GCC unroll 4
    for (size_t copy = 0; copy < 4; copy++)
      copies[copy][values[i + copy]]++;
  }
  for (; i < count; i++)
    counters[values[i]]++;
}

/* Moves the values of the pixels that can be seen to the front, and returns how many those are. */
static int
keep_visible (uint16_t *values, const CfFrame *frame, int x, int y, int count)
{
  uint16_t alpha[CF_CHANNEL_SPAN], least = UINT16_MAX;
  int kept = 0;

  cf_samples_read (alpha, frame, 3, x, y, count);
  for (int i = 0; i < count; i++)
    least = MIN (least, alpha[i]);
  if (least > 0)
    return count;
  for (int i = 0; i < count; i++) {
    values[kept] = values[i];
    kept += alpha[i] > 0;
  }
  return kept;
}

static void
add_span (const CfCounters *counters, const CfChannels *channels, const CfFrame *frame,
    bool interlaced, int x, int y, int count)
{
  uint16_t values[3][CF_CHANNEL_SPAN];

  cf_channels_read (channels, frame, interlaced, x, y, count, values);
  if (channels->skips_transparent)
    count = keep_visible (values[0], frame, x, y, count);
  for (int c = 0; c < channels->count; c++) {
    for (int i = 0; counters->places && i < count; i++)
      values[c][i] = (uint16_t) (counters->places[values[c][i]] >> 16);
    add_values (counters->data + (size_t) c * cf_counters_size (counters->depth), counters->depth,
        values[c], count);
  }
}

static void
add_any (const CfCounters *counters, const CfChannels *channels, const CfFrame *frame,
    bool interlaced, CfRect rect)
{
  for (int y = rect.y; y < rect.y + rect.height; y++) {
    for (int x = 0; x < rect.width; x += CF_CHANNEL_SPAN)
      add_span (counters, channels, frame, interlaced, rect.x + x, y,
          MIN (CF_CHANNEL_SPAN, rect.width - x));
  }
}

void
cf_counters_add (const CfCounters *counters, const CfChannels *channels, const CfFrame *frame,
    bool interlaced, CfRect rect)
{
  int right = rect.x + rect.width;

  if (channels->depth == 8 && cf_channels_are_stored (channels, &frame->format)) {
    for (int y = rect.y; y < rect.y + rect.height; y++)
      add_stored_bytes (counters, channels->count, frame, rect.x, y, rect.width);
  } else if (cf_rgb_bytes_can_count (channels, &frame->format) && !interlaced &&
      rect.width > CF_RGB_BLOCK_WIDTH && rect.height > 0) {
    int x = rect.x + rect.x % 2, y = rect.y + rect.y % 2, bottom = rect.y + rect.height;
    int width = (right - x) / CF_RGB_BLOCK_WIDTH * CF_RGB_BLOCK_WIDTH,
        height = (bottom - y) / 2 * 2;
    const CfRect margins[] = { { rect.x, rect.y, rect.width, y - rect.y },
      { rect.x, y, x - rect.x, height }, { x + width, y, right - x - width, height },
      { rect.x, y + height, rect.width, bottom - y - height } };

    cf_rgb_bytes_count (counters, channels, frame, (CfRect){ x, y, width, height });
    for (gsize i = 0; i < G_N_ELEMENTS (margins); i++)
      add_any (counters, channels, frame, false, margins[i]);
  } else {
    add_any (counters, channels, frame, interlaced, rect);
  }
}

void
cf_counters_drain (const CfCounters *counters, int channel, uint32_t *counts)
{
  size_t size = cf_counters_size (counters->depth), pitch = copy_pitch (counters->depth);
  size_t levels = (size_t) 1 << counters->depth;
  uint32_t *first = counters->data + channel * size;

  for (const uint32_t *copy = first; copy < first + size; copy += pitch) {
    for (size_t level = 0; level < levels; level++)
      counts[level] += copy[level];
  }
  memset (first, 0, size * sizeof *first);
}
