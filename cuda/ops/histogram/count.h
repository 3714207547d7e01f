/* Exact histograms. Every level is counted; reports, graphs and tone curves all follow from the
 * running totals. */
#pragma once

#include "image/scene-cut.h"
#include "ops/histogram/channels.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

#define CF_MAX_BINS 1024

typedef struct {
  uint64_t sum;
  uint32_t median, clipped_low, clipped_high;
  uint32_t counts[CF_MAX_BINS];
} CfChannelReport;

/* With a total of 0, only the counts are written for a channel. */
typedef struct {
  uint32_t total, depth, black, white;
  CfChannelReport channel[3];
} CfHistogramReport;

/* One frame's result, in device memory. */
typedef struct {
  uint32_t total;
  /* If the job detects cuts: from the frame that the tally held before. */
  uint32_t is_scene_cut;
  float quantiles[CF_SCENE_LEVELS];
  uint32_t up_to[]; /* for each channel and level, the pixels at or below it */
} CfCumulativeCounts;

typedef struct {
  CfFrame frame;
  bool interlaced;
  CfRect region; /* inside the frame; may be empty */
  CfChannels channels;
  int bins;
  bool detects_cuts;
  uint32_t *counters; /* zeros, before and after */
  CfCumulativeCounts *tally;
  CfHistogramReport *report; /* or NULL */
} CfCountJob;

extern const CfOperation cf_count_operation;

/* For 16 bits, a GPU's counters are this many words, and then bytes that need not be zeros. */
#define CF_DEEP_COUNTERS (3 * 65536 + 256)
#define CF_DEEP_BYTES (72 * 65536)

/* In bytes. A GPU counts as one thread. */
gsize cf_count_counters_size (const CfChannels *channels, int threads);
gsize cf_tally_size (const CfChannels *channels);

gboolean cf_count_run_cuda (const void *data, CfStream *stream, GError **error);

CF_INLINE uint32_t
cf_rect_area (CfRect rect)
{
  return (uint32_t) rect.width * (uint32_t) rect.height;
}

/* The pixels below @level, which may be one past the last. */
CF_INLINE uint32_t
cf_count_below (const uint32_t *up_to, int level)
{
  return level > 0 ? up_to[level - 1] : 0;
}

/* A level falls in bin (level * bins) >> depth. */
CF_INLINE int
cf_bin_first_level (int bin, int bins, int depth)
{
  return (int) ((((unsigned) bin << depth) + bins - 1) / (unsigned) bins);
}

CF_INLINE uint32_t
cf_bin_count (const uint32_t *up_to, int bin, int bins, int depth)
{
  return cf_count_below (up_to, cf_bin_first_level (bin + 1, bins, depth)) -
      cf_count_below (up_to, cf_bin_first_level (bin, bins, depth));
}

/* Quantile @index of the first channel, from 0 at black to 1 at white. */
CF_INLINE float
cf_count_quantile (const CfCountJob *job, const uint32_t *up_to, int index)
{
  int last = cf_channels_levels (&job->channels) - 1, black = job->channels.low[0], level = 0;
  uint32_t rank = up_to[last] / (2 * CF_SCENE_LEVELS) * (2 * index + 1);

  for (int step = (last + 1) / 2; step > 0; step /= 2)
    level += up_to[level + step - 1] <= rank ? step : 0;
  return (float) (level - black) / (float) (job->channels.high[0] - black);
}

/* Something that enters the picture moves every other level by a few ranks, so each quantile is
 * compared with the nearest level that was within those. */
CF_INLINE void
cf_count_detect_cut (CfCumulativeCounts *tally, const float quantiles[CF_SCENE_LEVELS])
{
  const int ranks = 3;
  float before[CF_SCENE_LEVELS];

  for (int i = 0; i < CF_SCENE_LEVELS; i++)
    before[i] = cf_clamp (quantiles[i], tally->quantiles[MAX (i - ranks, 0)],
        tally->quantiles[MIN (i + ranks, CF_SCENE_LEVELS - 1)]);
  tally->is_scene_cut = cf_scene_is_cut (before, quantiles);
  for (int i = 0; i < CF_SCENE_LEVELS; i++)
    tally->quantiles[i] = quantiles[i];
}

#ifdef __CUDACC__
/* For all of one warp. */
static __device__ __forceinline__ void
cf_warp_detect_cut (const CfCountJob &job, const uint32_t *up_to)
{
  float own = cf_count_quantile (&job, up_to, threadIdx.x % CF_SCENE_LEVELS);
  float quantiles[CF_SCENE_LEVELS];

#pragma unroll
  for (int i = 0; i < CF_SCENE_LEVELS; i++)
    quantiles[i] = __shfl_sync (~0u, own, i);
  if (threadIdx.x % warpSize == 0)
    cf_count_detect_cut (job.tally, quantiles);
}
#endif

CF_INLINE void
cf_report_header (const CfCountJob *job)
{
  job->report->total = cf_rect_area (job->region);
  job->report->depth = job->channels.depth;
  job->report->black = job->channels.low[0];
  job->report->white = job->channels.high[0];
}

/* Writes the fields that @level decides, given the pixels @below it and @up_to it. */
CF_INLINE void
cf_report_level (const CfCountJob *job, int channel, int level, uint32_t below, uint32_t up_to)
{
  CfChannelReport *report = &job->report->channel[channel];
  uint32_t total = cf_rect_area (job->region), half = (total + 1) / 2;

  if (below < half && up_to >= half)
    report->median = level;
  if (level == job->channels.low[channel])
    report->clipped_low = up_to;
  if (level == job->channels.high[channel])
    report->clipped_high = total - below;
}

G_END_DECLS
