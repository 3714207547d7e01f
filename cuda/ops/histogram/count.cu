/* One launch: every block counts in shared memory and adds to the job's counters, and the block
 * that finishes last makes the tally and the report. */
#include "image/reduce.cuh"
#include "ops/histogram/count-deep.cuh"
#include "ops/histogram/sources.cuh"

constexpr int WARPS = CF_COUNT_THREADS / CF_WARP;

/* The last block's use of its shared memory. */
struct Totals {
  uint64_t sums[WARPS];
  uint32_t counts[WARPS];
  uint32_t up_to[3 << 10];
};

static_assert (sizeof (Totals) <= CF_SHARED_WORDS * sizeof (uint32_t));

/* The rest of the GPU idles meanwhile, so this waits for memory only once. Each warp takes a
 * stretch of one channel's levels. */
template <int Channels, int Depth>
static __device__ __forceinline__ void
finish (const CfCountJob &job, Totals &shared)
{
  constexpr int CHANNEL_WARPS = Channels == 1 && Depth > 8 ? WARPS : WARPS / 4;
  constexpr int STRETCH = (1 << Depth) / CHANNEL_WARPS, PER_LANE = STRETCH / CF_WARP;
  int lane = threadIdx.x % CF_WARP, warp = threadIdx.x / CF_WARP;
  int channel = warp / CHANNEL_WARPS, part = warp % CHANNEL_WARPS, first = part * STRETCH + lane;
  uint32_t *counters = job.counters + (channel << Depth) + first;
  uint32_t *tallied = job.tally->up_to + (channel << Depth) + first;
  uint32_t total = 0, counts[PER_LANE];

  if (channel < Channels) {
    uint32_t count = 0;
    uint64_t sum = 0;

#pragma unroll
    for (int i = 0; i < PER_LANE; i++) {
      counts[i] = counters[i * CF_WARP];
      count += counts[i];
      sum += (uint64_t) counts[i] * (unsigned) (first + i * CF_WARP);
    }
    count = cf_warp_sum (count);
    sum = cf_warp_sum (sum);
    if (lane == 0) {
      shared.counts[warp] = count;
      shared.sums[warp] = sum;
    }
  }
  __syncthreads ();

  if (channel < Channels) {
    uint32_t earlier = 0;

#pragma unroll
    for (int i = 0; i < CHANNEL_WARPS; i++) {
      earlier = i == part ? total : earlier;
      total += shared.counts[channel * CHANNEL_WARPS + i];
    }
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) {
      int at = i * CF_WARP;
      uint32_t in_warp, up_to = earlier + cf_warp_running_sum (counts[i], in_warp);

      earlier += in_warp;
      if (job.report)
        cf_report_level (&job, channel, first + at, up_to - counts[i], up_to);
      shared.up_to[(channel << Depth) + first + at] = up_to;
      tallied[at] = up_to;
      counters[at] = 0;
    }
  }
  __syncthreads ();
  if (threadIdx.x == 0)
    job.tally->total = total;
  if (job.detects_cuts && warp == WARPS - 2)
    cf_warp_detect_cut (job, shared.up_to);
  if (!job.report)
    return;

  /* The last warp has no bins to write, unless there are very many. */
  if (warp == WARPS - 1 && lane < Channels) {
    uint64_t sum = 0;

#pragma unroll
    for (int i = 0; i < CHANNEL_WARPS; i++)
      sum += shared.sums[lane * CHANNEL_WARPS + i];
    job.report->channel[lane].sum = sum;
    if (lane == 0)
      cf_report_header (&job);
  }
#pragma unroll
  for (int c = 0; c < Channels && threadIdx.x < job.bins; c++)
    job.report->channel[c].counts[threadIdx.x] =
        cf_bin_count (shared.up_to + (c << Depth), threadIdx.x, job.bins, Depth);
}

template <typename Source, int Depth>
static __global__ void
__launch_bounds__ (CF_COUNT_THREADS, 1) count (const __grid_constant__ CfCountJob job)
{
  constexpr int ENTRIES = Source::CHANNELS << Depth;
  __shared__ __align__ (16) uint32_t shared[CF_SHARED_WORDS];
  CfSharedCounters<ENTRIES> counters (shared);

  cf_count_pixels<Source> (
      job, [&] { counters.clear (); },
      [&] (int channel, int value) { counters.add ((channel << Depth) + value); });
  __syncthreads ();

#pragma unroll 1
  for (int i = threadIdx.x; i < ENTRIES; i += CF_COUNT_THREADS) {
    if (uint32_t total = counters.total (i))
      atomicAdd (&job.counters[i], total);
  }
  if (cf_finishes_last (job.counters[ENTRIES]))
    finish<Source::CHANNELS, Depth> (job, *(Totals *) shared);
}

template <typename Source, int Depth>
static gboolean
launch (const CfCountJob &job, CfStream *stream, GError **error)
{
  int processors = cf_cuda_current_gpu ()->processors;

  g_assert (job.channels.depth == Depth);
  return cf_launch<count<Source, Depth>> (
      { dim3 (cf_count_blocks<Source> (job, processors)), dim3 (CF_COUNT_THREADS) }, stream, error,
      job);
}

gboolean
cf_count_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfCountJob *> (data);

  return cf_with_source (job, [&] (auto source) {
    using Source = decltype (source);

    if constexpr (!Source::IS_WIDE)
      return launch<Source, 8> (job, stream, error);
    else if constexpr (Source::IS_YUV)
      return launch<Source, 10> (job, stream, error);
    else if constexpr (Source::IS_RGB || Source::CHANNELS == 3)
      return cf_count_deep<Source> (job, stream, error);
    else
      return job.channels.depth == 10 ? launch<Source, 10> (job, stream, error)
                                      : cf_count_deep<Source> (job, stream, error);
  });
}
