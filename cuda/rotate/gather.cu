/* Whatever the other kernels leave: each texel is filtered straight from the source. */
#include "rotate/kernels.cuh"

constexpr int THREADS = 128;
/* Whole warps share a texel that has this many taps in a row. */
constexpr int SHARED_TAPS = 64;
constexpr int GATHER_WIDTH = THREADS / CF_WARP_HEIGHT;

static __host__ __device__ bool
warps_share_texels (const CfRotateLayer &layer)
{
  return layer.across.taps >= SHARED_TAPS;
}

static __global__ void
__launch_bounds__ (THREADS) gather (const __grid_constant__ CfRotateBatch batch)
{
  const CfRotateLayer &layer = batch.layer ();
  bool shared = warps_share_texels (layer);
  int warp = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  int x = shared ? warp : warp * CF_WARP_WIDTH + lane % CF_WARP_WIDTH;
  int y = shared ? batch.block_row () : batch.block_row () * CF_WARP_HEIGHT + lane / CF_WARP_WIDTH;

  if (x >= layer.dst.width || y >= layer.dst.height)
    return;

  float cover = cf_outline_cover_texel (&batch.job.outline, &layer, x, y);
  uint32_t texel = 0;
  auto filter = [&] (auto kind) {
    constexpr int CHANNELS = decltype (kind)::CHANNELS;
    CfWeightedSum sum =
        cf_filter_gather (&layer, CHANNELS, x, y, shared ? lane : 0, shared ? 32 : 1);

#pragma unroll 1
    for (int distance = 16; shared && distance > 0; distance /= 2) {
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        sum.channel[c] += __shfl_xor_sync (~0u, sum.channel[c], distance);
      sum.weight += __shfl_xor_sync (~0u, sum.weight, distance);
    }
    texel = cf_filter_finish (&layer, CHANNELS, &sum);
  };

  if (cover > 0 && layer.across.filter == CF_INTERPOLATION_NEAREST)
    texel = cf_texel_read (&layer,
        cf_window_at (&layer.across, cf_linear_at (&layer.across.position, x, y)).first,
        cf_window_at (&layer.down, cf_linear_at (&layer.down.position, x, y)).first);
  else if (cover > 0)
    cf_with_texel<uint8_t> (layer, filter);
  if (!shared || lane == 0)
    cf_texel_write (&layer, x, y, cf_outline_blend (&layer, texel, cover));
}

gboolean
cf_rotate_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfRotateJob *> (data);
  unsigned pending = ~0u;
  CfRotateBatch batch (job.outline);

  if (!cf_rotate_move_cuda (job, pending, stream, error) ||
      !cf_rotate_scale_cuda (job, pending, stream, error) ||
      !cf_rotate_warp_cuda (job, pending, stream, error))
    return FALSE;
  for (int i = 0; i < job.n_layers; i++) {
    if (!(pending >> i & 1))
      continue;
    if (warps_share_texels (job.layer[i]))
      batch.add_tiles (job.layer[i], THREADS / 32, 1);
    else
      batch.add_tiles (job.layer[i], GATHER_WIDTH, CF_WARP_HEIGHT);
  }
  return batch.job.n_layers == 0 ||
      cf_launch<gather> ({ batch.grid, THREADS }, stream, error, batch);
}
