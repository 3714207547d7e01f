/* Counting 16-bit samples, which have more levels than shared memory holds. Each row of blocks
 * counts a window of them, and a second launch makes the tally, with a block for each stretch of
 * levels. */
#pragma once

#include "image/reduce.cuh"
#include "ops/histogram/sources.cuh"

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

constexpr int CF_DEEP_LEVELS = 1 << 16;
constexpr int CF_STRETCH = CF_COUNT_THREADS, CF_STRETCHES = CF_DEEP_LEVELS / CF_STRETCH;

/* It follows the levels in a job's counters, and like them is zeros between jobs. */
struct CfDeepTotals {
  unsigned long long sums[3];
  uint32_t stretches[3 * CF_STRETCHES];
  uint32_t is_scene_cut, finished;
};

static __device__ __forceinline__ CfDeepTotals &
cf_deep_totals (const CfCountJob &job)
{
  return *(CfDeepTotals *) (job.counters + job.channels.count * CF_DEEP_LEVELS);
}

/* @window is the number of counters in shared memory: a power of two, and whole stretches. */
template <typename Source>
static __global__ void
__launch_bounds__ (CF_COUNT_THREADS, 1)
    cf_count_window (const __grid_constant__ CfCountJob job, unsigned window)
{
  extern __shared__ __align__ (16) uint32_t counts[];
  unsigned first = blockIdx.y * window, lane = threadIdx.x % CF_WARP;

  cf_count_pixels<Source> (
      job,
      [&] {
        for (unsigned i = threadIdx.x; i < window / 4; i += CF_COUNT_THREADS)
          ((uint4 *) counts)[i] = uint4 ();
        __syncthreads ();
      },
      [&] (int channel, int value) {
        unsigned entry = channel * CF_DEEP_LEVELS + value - first;

        if (entry < window)
          atomicAdd (&counts[entry], 1);
      });
  __syncthreads ();

  /* A warp takes a stretch, and adds two counters at once: neither can carry. Blocks begin at
   * different places, so as not to queue for the same ones. */
  for (unsigned start = threadIdx.x / CF_WARP * CF_STRETCH; start < window;
       start += CF_COUNT_THREADS / CF_WARP * CF_STRETCH) {
    unsigned long long both = 0;

#pragma unroll
    for (unsigned i = 0; i < CF_STRETCH; i += 2 * CF_WARP) {
      unsigned at = start + (i + blockIdx.x * 2 * CF_WARP) % CF_STRETCH + 2 * lane;
      unsigned long long pair = *(const unsigned long long *) &counts[at];

      if (pair)
        atomicAdd ((unsigned long long *) &job.counters[first + at], pair);
      both += pair;
    }

    uint32_t total = cf_warp_sum ((uint32_t) both + (uint32_t) (both >> 32));
    if (lane == 0 && total)
      atomicAdd (&cf_deep_totals (job).stretches[(first + start) / CF_STRETCH], total);
  }
}

static __device__ __forceinline__ void
cf_finish_deep (const CfCountJob &job, uint32_t total)
{
  CfDeepTotals &totals = cf_deep_totals (job);

  for (int c = 0; job.report && c < job.channels.count && threadIdx.x < job.bins; c++)
    job.report->channel[c].counts[threadIdx.x] =
        cf_bin_count (job.tally->up_to + c * CF_DEEP_LEVELS, threadIdx.x, job.bins, 16);
  if (threadIdx.x < 3 * CF_STRETCHES)
    totals.stretches[threadIdx.x] = 0;

  /* The last warp has no bins to write, unless there are very many. */
  int channel = CF_COUNT_THREADS - 1 - threadIdx.x;
  if (channel < job.channels.count) {
    if (job.report)
      job.report->channel[channel].sum = totals.sums[channel];
    totals.sums[channel] = 0;
  } else if (channel == CF_WARP) {
    job.tally->total = total;
    job.tally->is_scene_cut = totals.is_scene_cut;
    totals.is_scene_cut = 0;
    if (job.report)
      cf_report_header (&job);
  }
}

/* A thread for each level, and a row of blocks for each channel. */
static __global__ void
__launch_bounds__ (CF_COUNT_THREADS, 1) cf_tally_deep (const __grid_constant__ CfCountJob job)
{
  using Scan = cub::BlockScan<uint32_t, CF_COUNT_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  using Reduce = cub::BlockReduce<unsigned long long, CF_COUNT_THREADS>;
  __shared__ Scan::TempStorage scanning;
  __shared__ Reduce::TempStorage reducing;
  CfDeepTotals &totals = cf_deep_totals (job);
  int channel = blockIdx.y, level = blockIdx.x * CF_STRETCH + threadIdx.x;
  int entry = channel * CF_DEEP_LEVELS + level;
  uint32_t count = job.counters[entry], old_up_to = job.tally->up_to[entry];
  uint32_t old_total = job.tally->total, earlier = 0, total = 0, up_to;

#pragma unroll
  for (unsigned i = 0; i < CF_STRETCHES; i += CF_WARP) {
    unsigned stretch = i + threadIdx.x % CF_WARP;
    uint32_t pixels = totals.stretches[channel * CF_STRETCHES + stretch];

    total += pixels;
    earlier += stretch < blockIdx.x ? pixels : 0;
  }
  cf_warp_running_sum (total, total); /* for the sum, in every lane */
  cf_warp_running_sum (earlier, earlier);
  Scan (scanning).InclusiveSum (count, up_to);
  up_to += earlier;

  job.tally->up_to[entry] = up_to;
  job.counters[entry] = 0;
  if (job.report)
    cf_report_level (&job, channel, level, up_to - count, up_to);

  unsigned long long sum = Reduce (reducing).Sum ((unsigned long long) count * level);
  bool is_scene_cut = __syncthreads_or (cf_is_scene_cut (up_to, total, old_up_to, old_total));
  if (threadIdx.x == 0) {
    atomicAdd (&totals.sums[channel], sum);
    if (is_scene_cut)
      atomicOr (&totals.is_scene_cut, 1);
  }
  if (cf_finishes_last (totals.finished))
    cf_finish_deep (job, total);
}

template <typename Source>
static gboolean
cf_count_deep (const CfCountJob &job, CfStream *stream, GError **error)
{
  int device, most_bytes, processors;

  g_assert (job.channels.depth == 16);
  if (!cf_count_processors (&processors, error) || !CF_CUDA (cudaGetDevice (&device), error) ||
      !CF_CUDA (
          cudaDeviceGetAttribute (&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
          error))
    return FALSE;

  unsigned window =
      MIN (1u << (g_bit_storage (most_bytes / sizeof (uint32_t)) - 1), CF_DEEP_LEVELS);
  int windows = Source::CHANNELS * CF_DEEP_LEVELS / window;
  CfLaunch counting = { dim3 (cf_count_blocks<Source> (job, processors / windows), windows),
    dim3 (CF_COUNT_THREADS), window * sizeof (uint32_t) };

  return CF_CUDA (cudaFuncSetAttribute (cf_count_window<Source>,
                      cudaFuncAttributeMaxDynamicSharedMemorySize, counting.shared_bytes),
             error) &&
      cf_launch<cf_count_window<Source>> (counting, stream, error, job, window) &&
      cf_launch<cf_tally_deep> (
          { dim3 (CF_STRETCHES, Source::CHANNELS), dim3 (CF_COUNT_THREADS) }, stream, error, job);
}
