/* Whatever the other kernels leave: each texel is filtered straight from the source. */
#include "image/reduce.cuh"
#include "image/resample/cuda/kernels.cuh"
#include "image/resample/gather.h"

constexpr int THREADS = 128;
/* Whole warps share a texel that has this many taps in a row. */
constexpr int SHARED_TAPS = 64;
constexpr int GATHER_WIDTH = THREADS / CF_WARP_HEIGHT;

static __host__ __device__ bool
warps_share_texels (const CfTexelGroup &group)
{
  return group.across.taps >= SHARED_TAPS;
}

static __device__ __forceinline__ void
gather_texel (const CfOutline &outline, const CfTexelGroup &group, int x, int y, CfTexelKind kind)
{
  bool shared = warps_share_texels (group);
  int lane = threadIdx.x % 32;
  CfEdges edges = cf_outline_edges (&outline, &group, { x, y, 1, 1 });
  float cover = cf_edges_cover (&outline, &edges, &group, 0, 0);
  CfTexel texel = 0;

  if (cover > 0 && group.across.filter == CF_INTERPOLATION_NEAREST) {
    texel = cf_gather_nearest (&group, kind, x, y);
  } else if (cover > 0) {
    CfTexelSum sum = cf_gather (&group, kind, x, y, shared ? lane : 0, shared ? 32 : 1);

    if (shared) {
      for (int c = 0; c < kind.channels; c++)
        sum.channel[c] = cf_warp_sum (sum.channel[c]);
      sum.weight = cf_warp_sum (sum.weight);
      sum.share = cf_warp_sum (sum.share);
    }
    texel = cf_sum_mean (&sum, &group, kind);
  }
  if (!shared || lane == 0)
    cf_texel_write (&group, kind, x, y, cf_texel_over_background (&group, kind, texel, cover));
}

static __global__ void
__launch_bounds__ (THREADS) gather (const __grid_constant__ CfResampleBatch batch)
{
  const CfTexelGroup &group = batch.group ();
  bool shared = warps_share_texels (group);
  int warp = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  int x = shared ? warp : warp * CF_WARP_WIDTH + lane % CF_WARP_WIDTH;
  int y = shared ? batch.block_row () : batch.block_row () * CF_WARP_HEIGHT + lane / CF_WARP_WIDTH;

  if (x < group.dst.width && y < group.dst.height)
    CF_WITH_TEXEL_KIND (&group, gather_texel, batch.job.outline, group, x, y);
}

gboolean
cf_resample_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfResampleJob *> (data);
  unsigned pending = ~0u;
  CfResampleBatch batch (job.outline);

  if (!cf_resample_move_cuda (job, pending, stream, error) ||
      !cf_resample_scale_cuda (job, pending, stream, error) ||
      !cf_resample_affine_cuda (job, pending, stream, error))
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
