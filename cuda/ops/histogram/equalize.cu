#include "ops/histogram/clahe.h"
#include "ops/histogram/counters.cuh"
#include "ops/histogram/walk.cuh"

#include <cub/block/block_scan.cuh>

constexpr int CURVE_THREADS = 256;

static __global__ void
make_global_curve (const __grid_constant__ CfEqualizeJob job)
{
  cf_global_set_level (
      &job, blockIdx.x * CURVE_THREADS + threadIdx.x, cf_global_darkest_count (&job));
}

static __global__ void
set_points (const __grid_constant__ CfEqualizeJob job)
{
  cf_deep_set_point (&job, blockIdx.x * CURVE_THREADS + threadIdx.x);
}

static __global__ void
set_places (const __grid_constant__ CfEqualizeJob job)
{
  cf_deep_set_place (&job, blockIdx.x * CURVE_THREADS + threadIdx.x);
}

/* A block counts a tile; then each thread takes a point of its curve. */
template <typename Pixels>
static __global__ void
__launch_bounds__ (CF_COUNT_THREADS, 1) make_tile_curves (const __grid_constant__ CfEqualizeJob job)
{
  constexpr int POINTS = Pixels::IS_WIDE ? CF_MAX_POINTS : CF_CLIP_BINS;
  __shared__ __align__ (16) uint32_t shared[CF_SHARED_WORDS];
  const CfFormat &format = job.frame.format;
  int column = blockIdx.x, row = blockIdx.y, point = threadIdx.x;
  CfRect inside = cf_tile_inside (&job, column, row);
  int overhang = cf_tile_area (&job) - cf_rect_area (inside);
  float old_value = point < POINTS ? cf_tile_old_value (&job, column, row, point) : 0;
  CfSharedCounters<POINTS> counters (shared);
  auto add = [&] (int luma) {
    counters.add (Pixels::IS_WIDE ? cf_point_of_level (&job, luma) : luma);
  };

  cf_walk<Pixels, 4> (
      inside, threadIdx.x, CF_COUNT_THREADS,
      [&] (Pixels &pixels, int x, int y) { pixels.load (job.frame.plane, x, y); },
      [&] { counters.clear (); },
      [&] (const Pixels &pixels, int i) {
        if (!cf_pixels_skip (pixels, job.luma, format, i))
          add (cf_pixels_luma (pixels, format, i));
      },
      [&] (int x, int y) {
        if (!cf_channels_skip (&job.luma, &job.frame, x, y))
          add (cf_frame_luma (&job.frame, x, y));
      });
#pragma unroll 1
  for (int i = threadIdx.x; i < overhang; i += CF_COUNT_THREADS) {
    if (int mirrored = cf_tile_overhang_point (&job, column, row, inside, i); mirrored >= 0)
      counters.add (mirrored);
  }
  __syncthreads ();

  using Scan = cub::BlockScan<uint32_t, CF_COUNT_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  /* The counters fill shared memory, so the sums take their place. */
  uint32_t *up_to = shared, *kept_up_to = up_to + CF_COUNT_THREADS;
  Scan scan (*(Scan::TempStorage *) (kept_up_to + CF_COUNT_THREADS));
  uint32_t count = point < POINTS ? counters.total (point) : 0;

  __syncthreads ();
  scan.InclusiveSum (count, up_to[point]);
  __syncthreads ();
  scan.InclusiveSum (
      threadIdx.x < CF_CLIP_BINS ? cf_tile_clipped_count (&job, up_to, threadIdx.x) : 0,
      kept_up_to[threadIdx.x]);
  __syncthreads ();
  if (point < POINTS)
    cf_tile_set_point (
        &job, column, row, point, old_value, cf_tile_share (&job, up_to, kept_up_to, point));
}

template <typename Pixels, CfEqualizeMethod Method>
static __global__ void
apply_curves (const __grid_constant__ CfEqualizeJob job)
{
  constexpr int WIDTH = Pixels::WIDTH;
  const CfFormat &format = job.frame.format;
  const CfRect &picture = job.picture;
  int x = (picture.x / WIDTH + blockIdx.x * blockDim.x + threadIdx.x) * WIDTH;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int begin = max (picture.x - x, 0), end = min (picture.x + picture.width - x, WIDTH);
  Pixels pixels;

  if (end <= 0 || row >= picture.height)
    return;
  pixels.load (job.frame.plane, x, picture.y + row, end);

  CfTilePlace down = cf_tile_place (row, job.tiles_per_row, job.tiles);
  float column = x - picture.x;

#pragma unroll
  for (int i = 0; i < WIDTH; i++) {
    int luma = cf_pixels_luma (pixels, format, i);
    int mapped = Method == CF_EQUALIZE_GLOBAL
        ? ((const uint16_t *) job.table)[luma]
        : cf_clahe_luma (&job, Pixels::IS_WIDE ? format.depth : 8, column + i, down, luma);

    if constexpr (Pixels::IS_RGB) {
#pragma unroll
      for (int c = 0; c < 3; c++)
        pixels.set (format, i, c, cf_equalize_rgb (&job, pixels.get (format, i, c), mapped - luma));
    } else {
      pixels.set (format, i, 0, mapped);
    }
  }
  pixels.store (job.frame.plane, x, picture.y + row, begin, end);
}

gboolean
cf_equalize_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfEqualizeJob *> (data);

  return cf_with_pixels (job.frame.format, [&] (auto pixels) {
    using Pixels = decltype (pixels);
    /* A narrow warp mostly stays between the same tiles, and so within one table. */
    dim3 block (8, 32);
    CfLaunch runs = { dim3 (cf_divide_up (cf_runs_across (job.picture, Pixels::WIDTH), block.x),
                          cf_divide_up (job.picture.height, block.y)),
      block };
    CfLaunch levels = { dim3 ((1 << job.luma.depth) / CURVE_THREADS), dim3 (CURVE_THREADS) };
    CfLaunch points = { dim3 (CF_MAX_POINTS / CURVE_THREADS), dim3 (CURVE_THREADS) };
    CfLaunch tiles = { dim3 (job.tiles, job.tiles), dim3 (CF_COUNT_THREADS) };

    if (job.method == CF_EQUALIZE_GLOBAL)
      return cf_launch<make_global_curve> (levels, stream, error, job) &&
          cf_launch<apply_curves<Pixels, CF_EQUALIZE_GLOBAL>> (runs, stream, error, job);
    if (cf_equalize_needs_points (&job) &&
        !(cf_launch<set_points> (points, stream, error, job) &&
            cf_launch<set_places> (levels, stream, error, job)))
      return false;
    return cf_launch<make_tile_curves<Pixels>> (tiles, stream, error, job) &&
        cf_launch<apply_curves<Pixels, CF_EQUALIZE_CLAHE>> (runs, stream, error, job);
  });
}
