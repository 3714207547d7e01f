#include "image/tile.cuh"
#include "ops/blend/mix.h"

constexpr int CHUNK = 16, THREADS = 320;

using Chunk = CfRun<uint8_t, CHUNK>;

static __device__ __forceinline__ uint32_t
from_rgba_order (const CfFormat &format)
{
  return 1 << format.component[1].offset * 4 | 2 << format.component[2].offset * 4 |
      3 << format.component[3].offset * 4;
}

static __device__ __forceinline__ CfBlendPixel
get_pixel (const Chunk &chunk, int i, const CfFormat &format)
{
  return { chunk.get (4 * i, format), chunk.get (4 * i + 1, format), chunk.get (4 * i + 2, format),
    chunk.get (4 * i + 3, format) };
}

/* A mix of two samples is never out of range, so these only round. */
static __device__ __forceinline__ uint32_t
pack_pair (float low, float high)
{
  return __byte_perm (
      __float_as_uint (low + CF_INTEGER_BIAS), __float_as_uint (high + CF_INTEGER_BIAS), 0x40);
}

template <CfMixKind Kind>
static __device__ __forceinline__ void
mix_chunk (const CfMixJob &job, Chunk &back, Chunk &front)
{
  if constexpr (Kind == CF_MIX_PIXELS) {
    back.shuffle (cf_blend_to_rgba_order (&job.back.format));
    front.shuffle (cf_blend_to_rgba_order (&job.front.format));
  }
#pragma unroll
  for (int i = 0; i < CHUNK / 4; i++) {
    if constexpr (Kind == CF_MIX_BYTES) {
      back.word[i] = cf_mix_bytes (&job, back.word[i], front.word[i]);
    } else if constexpr (Kind == CF_MIX_SHORTS) {
      back.word[i] = cf_mix_shorts (&job, back.word[i], front.word[i]);
    } else {
      CfBlendPixel pixel = cf_mix_pixel (&job, get_pixel (back, i, job.back.format),
          get_pixel (front, i, job.front.format), job.back.format.has_alpha);

      back.word[i] = __byte_perm (
          pack_pair (pixel.first, pixel.second), pack_pair (pixel.third, pixel.alpha), 0x5410);
    }
  }
  if constexpr (Kind == CF_MIX_PIXELS)
    back.shuffle (from_rgba_order (job.back.format));
}

/* The planes lie one under another in the grid. */
template <CfMixKind Kind>
static __global__ void
mix (const __grid_constant__ CfMixJob job)
{
  int y = (int) blockIdx.y, p = 0;

  while (y >= job.result.plane[p].rows)
    y -= job.result.plane[p++].rows;

  const CfPlane &plane = job.result.plane[p];
  /* Chunks start where the result is aligned, which may be before the row does. */
  int unit = job.result.format.n_components == 4 ? 4 : job.result.format.sample_bytes;
  int lead = (int) ((uintptr_t) plane.data & (CHUNK - unit));
  int x = (int) (blockIdx.x * THREADS + threadIdx.x) * CHUNK - lead;
  Chunk back, front;

  if (x >= plane.row_bytes)
    return;
  uint32_t mask = Chunk::mask (min (plane.row_bytes - x, CHUNK)) & Chunk::ALL << max (-x, 0);

  back.load (job.back.plane[p].data + y * job.back.plane[p].stride + x, mask);
  front.load (job.front.plane[p].data + y * job.front.plane[p].stride + x, mask);
  mix_chunk<Kind> (job, back, front);
  back.store (plane.data + y * plane.stride + x, mask);
}

gboolean
cf_mix_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfMixJob *> (data);
  CfLaunch shape = { dim3 (0, 0), dim3 (THREADS) };

  for (int p = 0; p < job.result.format.n_planes; p++) {
    const CfPlane &plane = job.result.plane[p];
    int bytes = plane.row_bytes + (int) ((uintptr_t) plane.data % CHUNK);

    shape.grid.x = MAX (shape.grid.x, (unsigned) cf_divide_up (bytes, THREADS * CHUNK));
    shape.grid.y += plane.rows;
  }
  if (job.kind == CF_MIX_BYTES)
    return cf_launch<mix<CF_MIX_BYTES>> (shape, stream, error, job);
  if (job.kind == CF_MIX_SHORTS)
    return cf_launch<mix<CF_MIX_SHORTS>> (shape, stream, error, job);
  return cf_launch<mix<CF_MIX_PIXELS>> (shape, stream, error, job);
}
