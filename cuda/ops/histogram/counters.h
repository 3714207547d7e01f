/* The CPU's counters. Neighbouring pixels go to different copies of a counter, so that in a flat
 * picture an increment does not wait for the one before. */
#pragma once

#include "ops/histogram/channels.h"

G_BEGIN_DECLS

/* Keeps a counter's copies from lying a multiple of 4 KiB apart, which a CPU takes for a clash. */
#define CF_COUNTER_SKEW 16
#define CF_BYTE_COPIES 8
#define CF_BYTE_PITCH (256 + CF_COUNTER_SKEW)
/* Enough for one channel of up to 1024 levels. */
#define CF_COUNTERS_SMALL_SIZE (4 * (1024 + CF_COUNTER_SKEW))

typedef struct {
  uint32_t *data;
  int depth;
  const uint32_t *places; /* unless NULL, a value's counter is the high half of its entry here */
} CfCounters;

/* How many words `data` holds for each channel. */
int cf_counters_size (int depth);

void cf_counters_add (const CfCounters *counters, const CfChannels *channels, const CfFrame *frame,
    bool interlaced, CfRect rect);

/* Adds the counts of @channel to @counts, one for each level, and zeroes its counters. */
void cf_counters_drain (const CfCounters *counters, int channel, uint32_t *counts);

G_END_DECLS
