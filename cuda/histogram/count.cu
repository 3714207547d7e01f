/* One launch: every block counts in shared memory and adds to the job's counters, and the block
 * that finishes last makes the tally and the report. */
#include "histogram/count.h"
#include "histogram/counters.cuh"
#include "histogram/pixels.cuh"

/* Luma, or the three samples of an RGB pixel. */
template <typename Pixels, int Channels>
struct FirstPlane : Pixels {
  static constexpr int CHANNELS = Channels, BATCH = 4;

  __device__ __forceinline__ void fetch (const CfCountJob &job, int x, int y, int begin, int end)
  {
    this->load (job.frame, x, y, begin, end);
  }

  __device__ __forceinline__ int value (const CfCountJob &job, int i, int channel) const
  {
    return Channels == 1 ? this->luma (job.frame.format, i)
                         : this->get (job.frame.format, i, channel);
  }
};

/* Any three channels of any format, for two pixels. */
template <typename Sample>
struct Converted {
  static constexpr int CHANNELS = 3, BATCH = 4, WIDTH = 2;
  static constexpr bool IS_WIDE = sizeof (Sample) == 2;

  Sample sample[WIDTH][3];

  __device__ __forceinline__ void fetch (const CfCountJob &job, int x, int y, int begin, int end)
  {
    const CfFrame &frame = job.frame;
    int chroma_row = cf_frame_chroma_row (&frame, job.interlaced, y);
    int columns[WIDTH] = { x + begin, x + end - 1 };

#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      sample[i][0] = *(const Sample *) cf_frame_address (&frame, 0, columns[i], y);
#pragma unroll
      for (int c = 1; c < 3; c++)
        sample[i][c] = frame.format.model == CF_MODEL_GRAY
            ? 0
            : *(const Sample *) cf_frame_address (
                  &frame, c, columns[i] >> frame.format.x_shift, chroma_row);
    }
  }

  __device__ __forceinline__ int value (const CfCountJob &job, int i, int channel) const
  {
    const CfFormat &format = job.frame.format;
    auto stored = [&] (int c) {
      return IS_WIDE ? sample[i][c] >> format.shift & cf_format_max_value (&format) : sample[i][c];
    };

    return cf_channels_convert (&job.channels, channel, stored (0), stored (1), stored (2));
  }
};

CF_INLINE int
count_entries (const CfChannels &channels)
{
  return channels.count << channels.depth;
}

/* The channels are summed as one list. Each warp takes a stretch of it. */
static __device__ __forceinline__ void
make_tally (const CfCountJob &job, uint32_t *shared)
{
  int depth = job.channels.depth, entries = count_entries (job.channels);
  int stretch = cf_divide_up (entries, CF_COUNT_THREADS) * CF_WARP;
  int begin = threadIdx.x / CF_WARP * stretch + threadIdx.x % CF_WARP;
  int end = min (entries, (int) (threadIdx.x / CF_WARP + 1) * stretch);
  uint32_t total = cf_rect_area (job.region), old_total = job.tally->total, own = 0;
  bool is_scene_cut = false;

  for (int i = begin; i < end; i += CF_WARP)
    own += job.counters[i];

  uint32_t earlier = cf_block_scan (own, shared).earlier_warps;

  for (int i = begin; i < end; i += CF_WARP) {
    int channel = i >> depth;
    uint32_t count = job.counters[i], old_up_to = job.tally->up_to[i];
    uint32_t running = earlier + cf_warp_scan (count), up_to = running - channel * total;

    earlier = __shfl_sync (CF_ALL_LANES, running, CF_WARP - 1);
    if (job.report)
      cf_report_level (&job, channel, i - (channel << depth), up_to - count, up_to);
    is_scene_cut |= cf_is_scene_cut (up_to, total, old_up_to, old_total);
    job.tally->up_to[i] = up_to;
    job.counters[i] = 0;
  }
  is_scene_cut = __syncthreads_or (is_scene_cut);
  if (threadIdx.x == 0) {
    job.tally->total = total;
    job.tally->is_scene_cut = is_scene_cut;
  }
}

static __device__ __forceinline__ void
make_report (const CfCountJob &job, uint64_t *shared)
{
  int depth = job.channels.depth;

  if (threadIdx.x == 0)
    cf_report_header (&job);
  for (int c = 0; c < job.channels.count; c++) {
    const uint32_t *up_to = job.tally->up_to + (c << depth);
    uint64_t sum = 0;

    if (threadIdx.x < job.bins)
      job.report->channel[c].counts[threadIdx.x] =
          cf_bin_count (up_to, threadIdx.x, job.bins, depth);
    for (int level = threadIdx.x; level < 1 << depth; level += CF_COUNT_THREADS)
      sum += cf_rect_area (job.region) - up_to[level];
    sum = cf_block_scan (sum, shared + c * CF_WARP).total;
    if (threadIdx.x == 0)
      job.report->channel[c].sum = sum;
  }
}

/* Sixteen bits have more levels than shared memory holds: each row of blocks takes a window. */
template <typename Source>
static __global__ void
__launch_bounds__ (CF_COUNT_THREADS, 1) count (const __grid_constant__ CfCountJob job)
{
  __shared__ __align__ (16) uint32_t shared[CF_SHARED_WORDS];
  int depth = Source::IS_WIDE ? job.channels.depth : 8, entries = Source::CHANNELS << depth;
  int window = Source::IS_WIDE ? blockIdx.y * CF_SHARED_WORDS : 0;
  CfSharedCounters counters (shared, min (entries - window, CF_SHARED_WORDS));

  cf_walk<Source, Source::BATCH> (
      job.region, blockIdx.x * CF_COUNT_THREADS + threadIdx.x, gridDim.x * CF_COUNT_THREADS,
      [&] (Source &source, int x, int y, int begin, int end) {
        source.fetch (job, x, y, begin, end);
      },
      [&] (const Source &source, int i) {
#pragma unroll
        for (int c = 0; c < Source::CHANNELS; c++) {
          int entry = (c << depth) + source.value (job, i, c) - window;

          if (!Source::IS_WIDE || (unsigned) entry < CF_SHARED_WORDS)
            counters.add (entry);
        }
      });
  __syncthreads ();

  for (int i = threadIdx.x; i < counters.entries; i += CF_COUNT_THREADS) {
    if (uint32_t total = counters.total (i))
      atomicAdd (&job.counters[window + i], total);
  }
  __syncthreads ();

  /* The word after the counters counts the finished blocks, and wraps to zero at the last. */
  bool is_last = false;
  if (threadIdx.x == 0) {
    unsigned others = gridDim.x * gridDim.y - 1;

    __threadfence ();
    is_last = atomicInc (&job.counters[entries], others) == others;
    if (is_last)
      __threadfence ();
  }
  if (!__syncthreads_or (is_last))
    return;
  make_tally (job, shared);
  if (job.report)
    make_report (job, (uint64_t *) shared);
}

template <typename Source>
static gboolean
launch (const CfCountJob &job, CfStream *stream, GError **error)
{
  int device, processors;

  if (!CF_CUDA (cudaGetDevice (&device), error) ||
      !CF_CUDA (
          cudaDeviceGetAttribute (&processors, cudaDevAttrMultiProcessorCount, device), error))
    return FALSE;

  int windows = cf_divide_up (count_entries (job.channels), CF_SHARED_WORDS);
  int runs = cf_runs_across (job.region, Source::WIDTH) * job.region.height;
  int blocks = MIN (cf_divide_up (runs, CF_COUNT_THREADS), processors / windows);

  return cf_launch<count<Source>> (
      { dim3 (MAX (blocks, 1), windows), dim3 (CF_COUNT_THREADS) }, stream, error, job);
}

gboolean
cf_count_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfCountJob *> (data);
  const CfFormat &format = job.frame.format;

  if (job.channels.count == 3 && !cf_channels_are_stored (&job.channels, &format))
    return format.sample_bytes == 2 ? launch<Converted<uint16_t>> (job, stream, error)
                                    : launch<Converted<uint8_t>> (job, stream, error);

  return cf_with_pixels (format, [&] (auto pixels) {
    using Pixels = decltype (pixels);

    if constexpr (Pixels::IS_RGB) {
      if (job.channels.count == 3)
        return launch<FirstPlane<Pixels, 3>> (job, stream, error);
    }
    return launch<FirstPlane<Pixels, 1>> (job, stream, error);
  });
}
