/* The denoiser's two kernels. From Hopper on, the filter runs beside the estimate for the next
 * frame, which is all latency. */
#include "image/denoise/filter.cuh"
#include "image/denoise/noise-steps.h"

#include <algorithm>

constexpr int WARP = 32, ESTIMATE_THREADS = 128;
/* The multiprocessors' worth of room that the filter leaves to kernels that run beside it. */
constexpr int ESTIMATE_PROCESSORS = 8, DEHAZER_PROCESSORS = 20;

/* What other blocks have written is not in this multiprocessor's cache. */
static __device__ __forceinline__ int4
load_past_cache (const int4 *address)
{
#ifdef __CUDA_ARCH__
  return __ldcg (address);
#else
  return *address;
#endif
}

/* Each thread of a block's first warp takes a patch: scattered loads are slow on one
 * multiprocessor. The last block to finish does the rest. */
static __global__ void
__launch_bounds__ (ESTIMATE_THREADS, 3) estimate (const __grid_constant__ CfNoiseJob job)
{
  constexpr int VECTORS = sizeof (CfNoiseCounts) / sizeof (int4);
  __shared__ CfNoiseCounts counts;
  __shared__ CfNoiseSummary summaries[CF_NOISE_GROUPS];
  int thread = (int) threadIdx.x;
  auto *all_counts = (int4 *) &job.state->counts;
  bool is_last = false;

  cf_admit_next_kernel ();
  if (thread < WARP) {
    cf_noise_count_patch (&job, (int) blockIdx.x * WARP + thread);
    __threadfence ();
    __syncwarp ();
    is_last =
        thread == 0 && atomicAdd (&job.state->counts.finished_blocks, 1) == (int) gridDim.x - 1;
    __threadfence ();
  }
  if (!__syncthreads_or (is_last))
    return;
#pragma unroll
  for (int i = 0; i < VECTORS; i += ESTIMATE_THREADS) {
    if (i + thread < VECTORS)
      ((int4 *) &counts)[i + thread] = load_past_cache (all_counts + i + thread);
  }
  __syncthreads ();
  if (thread < CF_NOISE_GROUPS * CF_NOISE_QUANTILES)
    cf_noise_summarize (&counts, thread, summaries);
  else if (thread == ESTIMATE_THREADS - 1)
    cf_noise_find_cut (&job, &counts);
  for (int i = thread; i < VECTORS; i += ESTIMATE_THREADS)
    all_counts[i] = {};
  __syncthreads ();
  if (thread < CF_NOISE_GROUPS) {
    CfNoiseGroup group = job.state->group[thread];

    cf_noise_update_group (&job, summaries, thread, &group);
    job.state->group[thread] = group;
  }
  __syncthreads ();
  if (thread < CF_NOISE_TABLE_SIZE)
    cf_noise_fill_table (&job, thread);
  else if (thread == CF_NOISE_TABLE_SIZE)
    cf_noise_conclude (&job, &counts);
  __syncthreads ();
  if (thread < CF_NOISE_LEVELS)
    cf_noise_fill_level (job.state, thread);
  /* So that what follows this kernel also follows one that it has started beside. */
  cf_await_kernel_before ();
}

/* As many as fit in a multiprocessor with no register spilt. */
template <typename Luma>
constexpr int RESIDENT_WARPS = Luma::IS_RGB ? 8
    : Luma::IS_PLAIN                        ? 16
                                            : 12;

template <typename Samples>
static __host__ __device__ int
count_strips (const CfDenoiseChannel &channel)
{
  return cf_divide_up (channel.columns, CF_DENOISE_OWNED_LANES * Samples::WIDTH);
}

/* A strip is cut into bands of whole tiles, as evenly as can be. */
struct Bands {
  int count;
  unsigned tiles; /* in one, times 65536 and rounded up */
};

template <typename Samples>
static __device__ __forceinline__ void
filter_band (const CfDenoisePass &pass, int channel, Bands bands,
    typename CfDenoiseStrip<Samples>::Stage *stages)
{
  auto find_row = [&] (unsigned band) {
    return (int) (band * bands.tiles >> 16) * CF_DENOISE_TILE_CELLS;
  };

  if ((int) blockIdx.x < count_strips<Samples> (pass.channel[channel]) &&
      (int) blockIdx.y < bands.count)
    CfDenoiseStrip<Samples> (pass, channel, (int) blockIdx.x)
        .run (stages, find_row (blockIdx.y), find_row (blockIdx.y + 1));
}

/* A block is a warp. The grid's layers are the channels that are filtered apart. */
template <typename Luma, typename Chroma>
static __global__ void
__launch_bounds__ (WARP, RESIDENT_WARPS<Luma>) filter (const __grid_constant__ CfDenoisePass pass,
    Bands luma_bands, Bands chroma_bands, bool is_first_frame)
{
  __shared__ union {
    typename CfDenoiseStrip<Luma>::Stage luma[CfDenoiseStrip<Luma>::STAGES];
    typename CfDenoiseStrip<Chroma>::Stage chroma[CfDenoiseStrip<Chroma>::STAGES];
  } stages;

  if (is_first_frame)
    cf_await_kernel_before ();
  if (std::is_same_v<Luma, Chroma> || blockIdx.z == 0)
    filter_band<Luma> (pass, (int) blockIdx.z, blockIdx.z ? chroma_bands : luma_bands, stages.luma);
  else
    filter_band<Chroma> (pass, 1, chroma_bands, stages.chroma);
  /* So that what follows this kernel also follows the estimate. */
  if (blockIdx.x + blockIdx.y + blockIdx.z == 0)
    cf_await_kernel_before ();
}

static gboolean
launch_filter (const CfDenoisePass &pass, bool is_first_frame, int busy_processors,
    CfStream *stream, GError **error)
{
  return cf_with_channel_runs (pass.src, pass.dst, [&] (auto luma, auto chroma) {
    using Luma = decltype (luma);
    using Chroma = decltype (chroma);
    int layers = 1 + (cf_channel_count (&pass.src.format) - Luma::CHANNELS) / Chroma::CHANNELS;
    int strips[2] = { count_strips<Luma> (pass.channel[0]),
      count_strips<Chroma> (pass.channel[1]) };
    int tiles[2] = { pass.channel[0].rows / CF_DENOISE_TILE,
      pass.channel[1].rows / CF_DENOISE_TILE };
    int processors = cf_cuda_current_gpu ()->processors;

    processors -= std::min (busy_processors, processors / 6);
    /* Each band repeats some work at its ends, so there are no more than run at once. */
    int room = processors * RESIDENT_WARPS<Luma>;
    int work = strips[0] * tiles[0] + (layers - 1) * strips[1] * tiles[1];
    auto cut = [&] (int i) {
      int count = std::max (std::min (tiles[i] * room / work, tiles[i]), 1);

      return Bands{ count, (unsigned) cf_divide_up (tiles[i] << 16, count) };
    };
    CfLaunch shape = { dim3 (std::max (strips[0], strips[1]), cut (0).count, layers), WARP };

    shape.starts_early = true;
    return cf_launch<filter<Luma, Chroma>> (
        shape, stream, error, pass, cut (0), cut (1), is_first_frame);
  });
}

static gboolean
run_plan (const CfDenoisePlan &plan, bool joins_dehazer, CfStream *stream, GError **error)
{
  const CfNoiseJob &job = plan.estimate;
  CfLaunch shape = { cf_noise_patch_count (&job.src.format) / WARP, ESTIMATE_THREADS };

  /* Unused. A multiprocessor cannot give more of its cache to shared memory while it is busy, so it
   * must start with as much as the filter's warps need. */
  shape.shared_bytes = 16384;

  shape.starts_early = joins_dehazer;
  if (!cf_launch<estimate> (shape, stream, error, job))
    return FALSE;
  for (int p = 0; p < plan.n_passes; p++) {
    if (!launch_filter (plan.pass[p], job.restart,
            joins_dehazer ? DEHAZER_PROCESSORS : ESTIMATE_PROCESSORS, stream, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
cf_denoise_clear_cuda (const void *data, CfStream *stream, GError **error)
{
  CfDenoisePlan plans[2];
  int count = cf_denoise_plan (static_cast<const CfDenoiseJob *> (data), plans);

  for (int i = 0; i < count; i++) {
    if (!CF_CUDA (cudaMemsetAsync (
                      plans[i].estimate.state, 0, sizeof (CfNoiseState), (cudaStream_t) stream),
            error))
      return FALSE;
  }
  return TRUE;
}

gboolean
cf_denoise_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto *job = static_cast<const CfDenoiseJob *> (data);
  CfDenoisePlan plans[2];
  int count = cf_denoise_plan (job, plans);

  for (int i = 0; i < count; i++) {
    if (!run_plan (plans[i], job->writes_correction && i == 0, stream, error))
      return FALSE;
  }
  return TRUE;
}
