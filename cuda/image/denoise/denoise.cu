/* The denoiser's two kernels. From Hopper on, the filter runs beside the estimate for the next
 * frame, which is all latency. */
#include "image/denoise/filter.cuh"
#include "image/denoise/noise-steps.h"

constexpr int WARP = 32, ESTIMATE_THREADS = 64;
constexpr int RESIDENT_WARPS = 16;

/* Each thread takes a patch, and the last block to finish does the rest. */
static __global__ void
__launch_bounds__ (ESTIMATE_THREADS) estimate (const __grid_constant__ CfNoiseJob job)
{
  constexpr int WORDS = sizeof (CfNoiseCounts) / sizeof (int);
  __shared__ CfNoiseCounts counts;
  int thread = (int) threadIdx.x, *all_counts = (int *) &job.state->counts;

  cf_admit_next_kernel ();
  cf_noise_count_patch (&job, (int) blockIdx.x * ESTIMATE_THREADS + thread);
  __threadfence ();
  __syncthreads ();
  if (!__syncthreads_or (
          thread == 0 && atomicAdd (&job.state->counts.finished_blocks, 1) == (int) gridDim.x - 1))
    return;
  __threadfence ();
#pragma unroll 20
  for (int i = thread; i < WORDS; i += ESTIMATE_THREADS)
    ((int *) &counts)[i] = __ldcg (all_counts + i);
  for (int i = thread; i < WORDS; i += ESTIMATE_THREADS)
    all_counts[i] = 0;
  __syncthreads ();
  if (thread == 0)
    cf_noise_find_cut (&job, &counts);
  __syncthreads ();
  if (thread < CF_NOISE_GROUPS)
    cf_noise_update_group (&job, &counts, thread);
  __syncthreads ();
  if (thread < CF_NOISE_TABLE_SIZE)
    cf_noise_fill_table (&job, thread);
  else if (thread == CF_NOISE_TABLE_SIZE)
    cf_noise_conclude (&job, &counts);
}

template <typename Samples>
static __host__ __device__ int
count_strips (const CfDenoiseChannel &channel)
{
  return cf_divide_up (channel.columns, CF_DENOISE_OWNED_LANES * Samples::WIDTH);
}

template <typename Samples>
static __device__ __forceinline__ void
filter_strip (const CfDenoisePass &pass, int channel, int band_rows)
{
  int strip = (int) blockIdx.x, top = (int) blockIdx.y * band_rows,
      rows = pass.channel[channel].rows;

  if (strip < count_strips<Samples> (pass.channel[channel]) && top < rows)
    CfDenoiseStrip<Samples> (pass, channel, strip).run (top / 2, min (top + band_rows, rows) / 2);
}

/* A block is a warp. The grid's layers are the channels that are filtered apart. */
template <typename Luma, typename Chroma>
static __global__ void
__launch_bounds__ (WARP, Luma::IS_RGB ? 8 : RESIDENT_WARPS)
    filter (const __grid_constant__ CfDenoisePass pass, int band_rows)
{
  if (std::is_same_v<Luma, Chroma> || blockIdx.z == 0)
    filter_strip<Luma> (pass, (int) blockIdx.z, band_rows);
  else
    filter_strip<Chroma> (pass, 1, band_rows);
  /* So that what follows this kernel also follows the estimate. */
  if (blockIdx.x + blockIdx.y + blockIdx.z == 0)
    cf_await_kernel_before ();
}

static gboolean
launch_filter (const CfDenoisePass &pass, bool starts_early, CfStream *stream, GError **error)
{
  return cf_with_channel_runs (pass.src.format, [&] (auto luma, auto chroma) {
    using Luma = decltype (luma);
    using Chroma = decltype (chroma);
    int layers = 1 + (cf_channel_count (&pass.src.format) - Luma::CHANNELS) / Chroma::CHANNELS;
    int strips[2] = { count_strips<Luma> (pass.channel[0]),
      count_strips<Chroma> (pass.channel[1]) };
    auto count_warps = [&] (int rows) {
      return strips[0] * cf_divide_up (pass.channel[0].rows, rows) +
          (layers - 1) * strips[1] * cf_divide_up (pass.channel[1].rows, rows);
    };
    /* Short bands repeat more work at their ends, so they are only as short as fills the GPU. */
    int band_rows = CF_DENOISE_TILE;
    int room = cf_cuda_current_gpu ()->processors * (Luma::IS_RGB ? 8 : RESIDENT_WARPS);

    while (band_rows < 8 * CF_DENOISE_TILE && count_warps (band_rows) > room)
      band_rows += CF_DENOISE_TILE;

    CfLaunch shape = { dim3 (MAX (strips[0], strips[1]),
                           cf_divide_up (pass.channel[0].rows, band_rows), layers),
      WARP };
    shape.starts_early = starts_early;
    return cf_launch<filter<Luma, Chroma>> (shape, stream, error, pass, band_rows);
  });
}

static gboolean
run_plan (const CfDenoisePlan &plan, CfStream *stream, GError **error)
{
  const CfNoiseJob &job = plan.estimate;
  CfLaunch shape = { cf_noise_patch_count (&job.src.format) / ESTIMATE_THREADS, ESTIMATE_THREADS };

  if (job.restart &&
      !CF_CUDA (cudaMemsetAsync (job.state, 0, sizeof *job.state, (cudaStream_t) stream), error))
    return FALSE;
  if (!cf_launch<estimate> (shape, stream, error, job))
    return FALSE;
  for (int p = 0; p < plan.n_passes; p++) {
    if (!launch_filter (plan.pass[p], !job.restart, stream, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
cf_denoise_run_cuda (const void *job, CfStream *stream, GError **error)
{
  CfDenoisePlan plans[2];
  int count = cf_denoise_plan (static_cast<const CfDenoiseJob *> (job), plans);

  for (int i = 0; i < count; i++) {
    if (!run_plan (plans[i], stream, error))
      return FALSE;
  }
  return TRUE;
}
