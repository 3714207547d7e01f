#include "ops/histogram/count.h"

#include "ops/histogram/counters.h"

#include <string.h>

#define PIXELS_PER_TASK 131072

/* The first channel-sized part of a job's counters takes the sum of the workers' parts. */
static gsize
counters_offset (const CfChannels *channels, int worker)
{
  return (gsize) (1 + worker * channels->count) * cf_counters_size (channels->depth);
}

gsize
cf_count_counters_size (const CfChannels *channels, int threads)
{
  gsize on_gpu =
      channels->depth == 16 ? CF_DEEP_COUNTERS * sizeof (uint32_t) + (gsize) CF_DEEP_BYTES : 0;

  return MAX (counters_offset (channels, threads) * sizeof (uint32_t), on_gpu);
}

gsize
cf_tally_size (const CfChannels *channels)
{
  return sizeof (CfCumulativeCounts) +
      sizeof (uint32_t) * channels->count * cf_channels_levels (channels);
}

static CfCounters
worker_counters (const CfCountJob *job, int worker)
{
  return (
      CfCounters){ job->counters + counters_offset (&job->channels, worker), job->channels.depth };
}

/* Rows go in pairs, which share their chroma in 4:2:0. */
static void
count_row_pairs (const void *data, int begin, int end, int worker)
{
  const CfCountJob *job = data;
  CfCounters counters = worker_counters (job, worker);
  int first = job->region.y / 2, top = MAX (2 * (first + begin), job->region.y);
  int bottom = MIN (2 * (first + end), job->region.y + job->region.height);

  cf_counters_add (&counters, &job->channels, &job->frame, job->interlaced,
      (CfRect){ job->region.x, top, job->region.width, bottom - top });
}

static void
report_channel (const CfCountJob *job, int channel, const uint32_t *up_to)
{
  CfChannelReport *report = &job->report->channel[channel];
  uint64_t sum = 0;

  for (int level = 0; level < cf_channels_levels (&job->channels); level++) {
    cf_report_level (job, channel, level, cf_count_below (up_to, level), up_to[level]);
    sum += cf_rect_area (job->region) - up_to[level];
  }
  report->sum = sum;
  for (int bin = 0; bin < job->bins; bin++)
    report->counts[bin] = cf_bin_count (up_to, bin, job->bins, job->channels.depth);
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfCountJob *job = data;
  CfCumulativeCounts *tally = job->tally;
  size_t levels = cf_channels_levels (&job->channels);
  uint32_t *counts = job->counters;
  float quantiles[CF_SCENE_LEVELS];

  if (cf_rect_area (job->region) > 0)
    cf_workers_run (workers, cf_divide_up (job->region.y % 2 + job->region.height, 2),
        cf_divide_up (PIXELS_PER_TASK / 2, job->region.width), count_row_pairs, job);

  for (int c = 0; c < job->channels.count; c++) {
    uint32_t *up_to = tally->up_to + c * levels, running = 0;

    for (int worker = 0; worker < cf_workers_count (workers); worker++) {
      CfCounters counters = worker_counters (job, worker);

      cf_counters_drain (&counters, c, counts);
    }
    for (size_t level = 0; level < levels; level++) {
      running += counts[level];
      up_to[level] = running;
    }
    memset (counts, 0, levels * sizeof *counts);
    if (job->report)
      report_channel (job, c, up_to);
  }
  tally->total = tally->up_to[levels - 1];
  if (job->detects_cuts) {
    for (int i = 0; i < CF_SCENE_LEVELS; i++)
      quantiles[i] = cf_count_quantile (job, tally->up_to, i);
    cf_count_detect_cut (tally, quantiles);
  }
  if (job->report)
    cf_report_header (job);
}

const CfOperation cf_count_operation = { sizeof (CfCountJob), run_cpu,
  CF_IF_CUDA (cf_count_run_cuda) };
