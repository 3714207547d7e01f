/* Counting 16-bit samples, which have more levels than shared memory holds. Each row of blocks
 * counts a window of them, and a second launch makes the tally, with a block for each stretch of
 * levels.
 *
 * Adding every block's counts to the job's would take as long as counting. So a block stores the
 * low byte of each for the second launch to add up, and adds only what is left over. */
#pragma once

#include "image/reduce.cuh"
#include "ops/histogram/sources.cuh"

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

constexpr int CF_DEEP_LEVELS = 1 << 16;
constexpr int CF_STRETCH = CF_COUNT_THREADS, CF_STRETCHES = CF_DEEP_LEVELS / CF_STRETCH;

static_assert (CF_DEEP_BYTES / CF_DEEP_LEVELS * 255 <= UINT16_MAX);

/* It follows the levels in a job's counters, and like them is zeros between jobs. */
struct CfDeepTotals {
  unsigned long long sums[3];
  uint32_t stretches[3 * CF_STRETCHES];
  uint32_t finished;
};

static_assert (3 * CF_DEEP_LEVELS + sizeof (CfDeepTotals) / 4 <= CF_DEEP_COUNTERS);

static __device__ __forceinline__ CfDeepTotals &
cf_deep_totals (const CfCountJob &job)
{
  return *(CfDeepTotals *) (job.counters + job.channels.count * CF_DEEP_LEVELS);
}

/* Four levels to a word. Each column of blocks has a row of them. */
static __device__ __forceinline__ uint32_t *
cf_low_bytes (const CfCountJob &job, unsigned row, unsigned entry)
{
  return job.counters + CF_DEEP_COUNTERS + (row * job.channels.count * CF_DEEP_LEVELS + entry) / 4;
}

/* @window is the number of counters in shared memory, in whole stretches. One more takes the values
 * outside it, which is quicker than a branch. */
template <typename Source>
static __global__ void
__launch_bounds__ (CF_COUNT_THREADS, 1)
    cf_count_window (const __grid_constant__ CfCountJob job, unsigned window)
{
  extern __shared__ __align__ (16) uint32_t counts[];
  unsigned first = blockIdx.y * window, lane = threadIdx.x % CF_WARP;

  __builtin_assume (job.frame.format.depth == 16);
  __builtin_assume (job.frame.format.shift == 0);
  cf_count_pixels<Source> (
      job,
      [&] {
        for (unsigned i = threadIdx.x; i < window / 4; i += CF_COUNT_THREADS)
          ((uint4 *) counts)[i] = uint4 ();
        __syncthreads ();
      },
      [&] (int channel, int value) {
        atomicAdd (&counts[min (channel * CF_DEEP_LEVELS + value - first, window)], 1);
      });
  __syncthreads ();

  /* A warp takes a stretch. */
  for (unsigned start = threadIdx.x / CF_WARP * CF_STRETCH;
       start < min (window, Source::CHANNELS * CF_DEEP_LEVELS - first);
       start += CF_COUNT_THREADS / CF_WARP * CF_STRETCH) {
    uint32_t total = 0;

#pragma unroll
    for (unsigned i = 0; i < CF_STRETCH; i += 4 * CF_WARP) {
      unsigned at = start + i + 4 * lane;
      uint4 four = *(const uint4 *) &counts[at];
      uint32_t each[] = { four.x, four.y, four.z, four.w }, sum = four.x + four.y + four.z + four.w;

      *cf_low_bytes (job, blockIdx.x, first + at) = __byte_perm (
          __byte_perm (four.x, four.y, 0x40), __byte_perm (four.z, four.w, 0x40), 0x5410);
      total += sum;
      if (sum <= 255)
        continue;
#pragma unroll
      for (int j = 0; j < 4; j++) {
        if (each[j] > 255)
          atomicAdd (&job.counters[first + at + j], each[j] & ~255u);
      }
    }
    total = cf_warp_sum (total);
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

  if (job.detects_cuts && threadIdx.x / CF_WARP == CF_COUNT_THREADS / CF_WARP - 3)
    cf_warp_detect_cut (job, job.tally->up_to);

  /* The last warp has no bins to write, unless there are very many. */
  int channel = CF_COUNT_THREADS - 1 - threadIdx.x;
  if (channel < job.channels.count) {
    if (job.report)
      job.report->channel[channel].sum = totals.sums[channel];
    totals.sums[channel] = 0;
  } else if (channel == CF_WARP) {
    job.tally->total = total;
    if (job.report)
      cf_report_header (&job);
  }
}

/* The sum over @rows of the low bytes for this thread's level, in the stretch from @first on. The
 * whole block calls this. A thread adds up four levels of every fourth row, in halves of words. */
static __device__ __forceinline__ uint32_t
cf_sum_low_bytes (const CfCountJob &job, unsigned rows, unsigned first)
{
  constexpr unsigned WORDS = CF_STRETCH / 4, MOST_ROWS = CF_DEEP_BYTES / CF_DEEP_LEVELS;
  __shared__ __align__ (8) uint16_t sums[4][CF_STRETCH];
  unsigned part = threadIdx.x / WORDS, word = threadIdx.x % WORDS;
  uint32_t words[MOST_ROWS / 4];
  uint2 sum = {};

#pragma unroll
  for (unsigned i = 0; i < MOST_ROWS / 4; i++)
    words[i] = 4 * i + part < rows ? *cf_low_bytes (job, 4 * i + part, first + 4 * word) : 0;
#pragma unroll
  for (uint32_t bytes : words) {
    sum.x += __byte_perm (bytes, 0, 0x4140);
    sum.y += __byte_perm (bytes, 0, 0x4342);
  }
  ((uint2 *) sums[part])[word] = sum;
  __syncthreads ();
  return sums[0][threadIdx.x] + sums[1][threadIdx.x] + sums[2][threadIdx.x] + sums[3][threadIdx.x];
}

/* A thread for each level, and a row of blocks for each channel. */
static __global__ void
__launch_bounds__ (CF_COUNT_THREADS, 1)
    cf_tally_deep (const __grid_constant__ CfCountJob job, unsigned rows)
{
  using Scan = cub::BlockScan<uint32_t, CF_COUNT_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  using Reduce = cub::BlockReduce<unsigned long long, CF_COUNT_THREADS>;
  __shared__ Scan::TempStorage scanning;
  __shared__ Reduce::TempStorage reducing;
  CfDeepTotals &totals = cf_deep_totals (job);
  int channel = blockIdx.y, level = blockIdx.x * CF_STRETCH + threadIdx.x;
  int entry = channel * CF_DEEP_LEVELS + level;
  uint32_t count = job.counters[entry], earlier = 0, total = 0, up_to;

#pragma unroll
  for (unsigned i = 0; i < CF_STRETCHES; i += CF_WARP) {
    unsigned stretch = i + threadIdx.x % CF_WARP;
    uint32_t pixels = totals.stretches[channel * CF_STRETCHES + stretch];

    total += pixels;
    earlier += stretch < blockIdx.x ? pixels : 0;
  }
  count += cf_sum_low_bytes (job, rows, entry - threadIdx.x);
  cf_warp_running_sum (total, total); /* for the sum, in every lane */
  cf_warp_running_sum (earlier, earlier);
  Scan (scanning).InclusiveSum (count, up_to);
  up_to += earlier;

  job.tally->up_to[entry] = up_to;
  job.counters[entry] = 0;
  if (job.report)
    cf_report_level (&job, channel, level, up_to - count, up_to);

  unsigned long long sum = Reduce (reducing).Sum ((unsigned long long) count * level);
  if (threadIdx.x == 0)
    atomicAdd (&totals.sums[channel], sum);
  if (cf_finishes_last (totals.finished))
    cf_finish_deep (job, total);
}

template <typename Source>
static gboolean
cf_count_deep (const CfCountJob &job, CfStream *stream, GError **error)
{
  const CfGpu *gpu = cf_cuda_current_gpu ();

  g_assert (job.channels.depth == 16);

  int stretches = Source::CHANNELS * CF_STRETCHES;
  int windows =
      cf_divide_up (stretches, (gpu->most_shared_bytes / (int) sizeof (uint32_t) - 1) / CF_STRETCH);
  unsigned window = cf_divide_up (stretches, windows) * CF_STRETCH;
  unsigned columns = cf_count_blocks<Source> (
      job, MIN (gpu->processors / windows, CF_DEEP_BYTES / (stretches * CF_STRETCH)));
  CfLaunch counting = { dim3 (columns, windows), dim3 (CF_COUNT_THREADS),
    (window + 1) * sizeof (uint32_t) };

  return CF_CUDA (cudaFuncSetAttribute (cf_count_window<Source>,
                      cudaFuncAttributeMaxDynamicSharedMemorySize, counting.shared_bytes),
             error) &&
      cf_launch<cf_count_window<Source>> (counting, stream, error, job, window) &&
      cf_launch<cf_tally_deep> ({ dim3 (CF_STRETCHES, Source::CHANNELS), dim3 (CF_COUNT_THREADS) },
          stream, error, job, columns);
}
