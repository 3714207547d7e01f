/* One launch: every block counts in shared memory and adds to the job's counters, and the block
 * that finishes last makes the tally and the report. */
#include "image/reduce.cuh"
#include "ops/histogram/counters.cuh"
#include "ops/histogram/sources.cuh"

#include <cuda/atomic>

constexpr int WARPS = CF_COUNT_THREADS / CF_WARP;
constexpr int SHARED_DEPTH = 10;

/* The last block's use of its shared memory. */
struct Totals {
  uint64_t sums[WARPS];
  uint32_t counts[WARPS];
  uint32_t up_to[3 << SHARED_DEPTH]; /* deeper samples are read back from the tally */
};

static_assert (sizeof (Totals) <= CF_SHARED_WORDS * sizeof (uint32_t));

/* The word at @finished counts the blocks, and is zero again after the last. */
static __device__ __forceinline__ bool
finishes_last (uint32_t &finished)
{
  bool is_last = false;

  __syncthreads ();
  if (threadIdx.x == 0) {
    cuda::atomic_ref<uint32_t, cuda::thread_scope_device> blocks (finished);

    is_last = blocks.fetch_add (1, cuda::memory_order_acq_rel) == gridDim.x * gridDim.y - 1;
    if (is_last)
      finished = 0;
  }
  return __syncthreads_or (is_last);
}

/* The rest of the GPU idles meanwhile, so this waits for memory as seldom as it can. Each warp
 * takes a stretch of one channel's levels, and loads AHEAD of them for each lane at a time. */
template <int Channels, int Depth>
static __device__ __forceinline__ void
finish (const CfCountJob &job, Totals &shared)
{
  constexpr int CHANNEL_WARPS = Channels == 1 && Depth > 8 ? WARPS : WARPS / 4;
  constexpr int STRETCH = (1 << Depth) / CHANNEL_WARPS, AHEAD = MIN (STRETCH / CF_WARP, 8);
  constexpr bool IS_SHARED = Depth <= SHARED_DEPTH;
  int lane = threadIdx.x % CF_WARP, warp = threadIdx.x / CF_WARP;
  int channel = warp / CHANNEL_WARPS, part = warp % CHANNEL_WARPS, first = part * STRETCH + lane;
  uint32_t *counters = job.counters + (channel << Depth) + first;
  uint32_t *tallied = job.tally->up_to + (channel << Depth) + first;
  uint32_t total = cf_rect_area (job.region), old_total = job.tally->total;
  uint32_t counts[AHEAD], old_up_to[AHEAD];
  bool is_scene_cut = false;
  auto load = [&] (int from) {
#pragma unroll
    for (int i = 0; i < AHEAD; i++) {
      counts[i] = counters[from + i * CF_WARP];
      old_up_to[i] = tallied[from + i * CF_WARP];
    }
  };

  if (channel < Channels) {
    uint32_t count = 0;
    uint64_t sum = 0;

    /* Backwards, so that the second pass finds its start loaded. */
    for (int from = STRETCH - AHEAD * CF_WARP; from >= 0; from -= AHEAD * CF_WARP) {
      load (from);
#pragma unroll
      for (int i = 0; i < AHEAD; i++) {
        count += counts[i];
        sum += (uint64_t) counts[i] * (unsigned) (first + from + i * CF_WARP);
      }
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
    for (int i = 0; i < CHANNEL_WARPS; i++)
      earlier += i < part ? shared.counts[channel * CHANNEL_WARPS + i] : 0;
#pragma unroll 1
    for (int from = 0; from < STRETCH; from += AHEAD * CF_WARP) {
      if (from > 0)
        load (from);
#pragma unroll
      for (int i = 0; i < AHEAD; i++) {
        int at = from + i * CF_WARP;
        uint32_t in_warp, up_to = earlier + cf_warp_running_sum (counts[i], in_warp);

        earlier += in_warp;
        if (job.report)
          cf_report_level (&job, channel, first + at, up_to - counts[i], up_to);
        is_scene_cut |= cf_is_scene_cut (up_to, total, old_up_to[i], old_total);
        if (IS_SHARED)
          shared.up_to[(channel << Depth) + first + at] = up_to;
        tallied[at] = up_to;
        counters[at] = 0;
      }
    }
  }
  is_scene_cut = __syncthreads_or (is_scene_cut);
  if (threadIdx.x == 0) {
    job.tally->total = total;
    job.tally->is_scene_cut = is_scene_cut;
  }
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
    job.report->channel[c].counts[threadIdx.x] = cf_bin_count (
        (IS_SHARED ? shared.up_to : job.tally->up_to) + (c << Depth), threadIdx.x, job.bins, Depth);
}

/* Sixteen bits have more levels than shared memory holds: each row of blocks takes a window. */
template <typename Source, int Depth>
static __global__ void
__launch_bounds__ (CF_COUNT_THREADS, 1) count (const __grid_constant__ CfCountJob job)
{
  constexpr int ENTRIES = Source::CHANNELS << Depth;
  constexpr bool HAS_WINDOWS = ENTRIES > CF_SHARED_WORDS;
  __shared__ __align__ (16) uint32_t shared[CF_SHARED_WORDS];
  int window = HAS_WINDOWS ? blockIdx.y * CF_SHARED_WORDS : 0;
  CfSharedCounters<MIN (ENTRIES, CF_SHARED_WORDS)> counters (shared);
  auto add = [&] (int channel, int value) {
    int entry = (channel << Depth) + value - window;

    if (!HAS_WINDOWS || (unsigned) entry < CF_SHARED_WORDS)
      counters.add (entry);
  };

  cf_walk<Source, Source::BATCH> (
      job.region, blockIdx.x * CF_COUNT_THREADS + threadIdx.x, gridDim.x * CF_COUNT_THREADS,
      [&] (Source &source, int x, int y) { source.fetch (job, x, y); }, [&] { counters.clear (); },
      [&] (const Source &source, int i) {
#pragma unroll
        for (int c = 0; c < Source::CHANNELS; c++)
          add (c, source.value (job, i, c));
      },
      [&] (int x, int y) {
#pragma unroll 1
        for (int c = 0; c < Source::CHANNELS; c++)
          add (c, cf_pixel_value (job, x, y, c));
      });
  __syncthreads ();

#pragma unroll 1
  for (int i = threadIdx.x; i < counters.ENTRIES; i += CF_COUNT_THREADS) {
    if (uint32_t total = counters.total (i))
      atomicAdd (&job.counters[window + i], total);
  }
  if (finishes_last (job.counters[ENTRIES]))
    finish<Source::CHANNELS, Depth> (job, *(Totals *) shared);
}

template <typename Source, int Depth>
static gboolean
launch (const CfCountJob &job, CfStream *stream, GError **error)
{
  int processors;

  g_assert (job.channels.depth == Depth);
  if (!cf_count_processors (&processors, error))
    return FALSE;

  int windows = cf_divide_up (Source::CHANNELS << Depth, CF_SHARED_WORDS);
  int runs = cf_runs_across (job.region, Source::WIDTH) * job.region.height;
  int blocks = MIN (cf_divide_up (runs, CF_COUNT_THREADS), processors / windows);

  return cf_launch<count<Source, Depth>> (
      { dim3 (MAX (blocks, 1), windows), dim3 (CF_COUNT_THREADS) }, stream, error, job);
}

gboolean
cf_count_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfCountJob *> (data);

  return cf_with_source (job, [&] (auto source) {
    using Source = decltype (source);

    if constexpr (!Source::IS_WIDE)
      return launch<Source, 8> (job, stream, error);
    else
      return job.channels.depth == 10 ? launch<Source, 10> (job, stream, error)
                                      : launch<Source, 16> (job, stream, error);
  });
}
