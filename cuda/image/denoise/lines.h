/* The CPU's way between a frame and the denoiser's channels, a piece of a row at a time. */
#pragma once

#include "image/denoise/channels.h"
#include "image/strip.h"

G_BEGIN_DECLS

#define CF_LINE_CELLS (CF_STRIP_WIDTH / 2)

/* A line that comes in: two samples in a word, as in the history. */
typedef union {
  _Alignas(64) uint16_t samples[CF_STRIP_WIDTH];
  uint32_t pairs[CF_LINE_CELLS];
} CfLineIn;

/* A line that goes out, in the frame's own sample values. */
typedef struct {
  const float *even, *odd;
} CfLineOut;

/* Channels that lie in one plane, or are made of each other, go together. */
typedef struct {
  int first, count;
} CfChannelSet;

/* @x and @columns are in pixels, and @y is a row of the set's planes. There is a line for each
 * channel of the set. */
void cf_lines_load (
    const CfFrame *src, CfChannelSet set, int x, int y, int columns, CfLineIn *const lines[3]);
/* Rounds and clips. Alpha comes from @src. */
void cf_lines_store (const CfFrame *src, const CfFrame *dst, CfChannelSet set, int x, int y,
    int columns, const CfLineOut lines[3]);

/* A strip's rows are too short for the processor to foresee them. */
void cf_lines_prefetch (const CfFrame *frame, CfChannelSet set, int x, int y, int columns);

static inline void
cf_prefetch (const void *start, int bytes)
{
  for (int i = 0; i < bytes; i += 64)
    __builtin_prefetch ((const uint8_t *) start + i, 0, 2);
}

G_END_DECLS
