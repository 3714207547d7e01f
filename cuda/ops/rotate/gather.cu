/* Whatever the other kernels leave: each texel is filtered straight from the source. */
#include "image/reduce.cuh"
#include "ops/rotate/gather.h"
#include "ops/rotate/kernels.cuh"

constexpr int THREADS = 128;
/* Whole warps share a texel that has this many taps in a row. */
constexpr int SHARED_TAPS = 64;
constexpr int GATHER_WIDTH = THREADS / CF_WARP_HEIGHT;

static __host__ __device__ bool
warps_share_texels (const CfRotateGroup &group)
{
  return group.across.taps >= SHARED_TAPS;
}

static __global__ void
__launch_bounds__ (THREADS) gather (const __grid_constant__ CfRotateBatch batch)
{
  const CfRotateGroup &group = batch.group ();
  bool shared = warps_share_texels (group);
  int warp = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  int x = shared ? warp : warp * CF_WARP_WIDTH + lane % CF_WARP_WIDTH;
  int y = shared ? batch.block_row () : batch.block_row () * CF_WARP_HEIGHT + lane / CF_WARP_WIDTH;

  if (x >= group.dst.width || y >= group.dst.height)
    return;

  float cover = cf_outline_cover_texel (&batch.job.outline, &group, x, y);
  uint32_t texel = 0;
  auto filter = [&] (auto kind) {
    constexpr int CHANNELS = decltype (kind)::CHANNELS;
    CfWeightedSum sum =
        cf_filter_gather (&group, CHANNELS, x, y, shared ? lane : 0, shared ? 32 : 1);

    if (shared) {
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        sum.channel[c] = cf_warp_sum (sum.channel[c]);
      sum.weight = cf_warp_sum (sum.weight);
    }
    texel = cf_filter_finish (&group, CHANNELS, &sum);
  };

  if (cover > 0 && group.across.filter == CF_INTERPOLATION_NEAREST)
    texel = cf_texel_read (&group,
        cf_window_at (&group.across, cf_linear_at (&group.across.position, x, y)).first,
        cf_window_at (&group.down, cf_linear_at (&group.down.position, x, y)).first);
  else if (cover > 0)
    cf_with_texel<uint8_t> (group, filter);
  if (!shared || lane == 0)
    cf_texel_write (&group, x, y, cf_outline_blend (&group, texel, cover));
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
  for (int i = 0; i < job.n_groups; i++) {
    if (!(pending >> i & 1))
      continue;
    if (warps_share_texels (job.group[i]))
      batch.add_tiles (job.group[i], THREADS / 32, 1);
    else
      batch.add_tiles (job.group[i], GATHER_WIDTH, CF_WARP_HEIGHT);
  }
  return batch.job.n_groups == 0 ||
      cf_launch<gather> ({ batch.grid, THREADS }, stream, error, batch);
}
