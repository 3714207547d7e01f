/* The guided filter on the GPU: two box filters. A block slides a window down a patch of the
 * frame. Each thread keeps the sums of four columns; for each row the block takes their prefix
 * sums, and a window's sum is the difference of two of those. */
#include "ops/dehaze/dcp-maths.h"
#include "runtime/launch.cuh"

#include <cub/block/block_scan.cuh>

namespace
{

constexpr int THREADS = 256, COLUMNS = 4;

__device__ void
operator+= (CfDcpMoments &a, const CfDcpMoments &b)
{
  a = { a.guide + b.guide, a.dark + b.dark, a.guide_guide + b.guide_guide,
    a.guide_dark + b.guide_dark };
}

__device__ CfDcpMoments
operator- (const CfDcpMoments &a, const CfDcpMoments &b)
{
  return { a.guide - b.guide, a.dark - b.dark, a.guide_guide - b.guide_guide,
    a.guide_dark - b.guide_dark };
}

__device__ void
operator+= (CfDcpLineSums &a, const CfDcpLineSums &b)
{
  a = { a.slope + b.slope, a.offset + b.offset };
}

__device__ CfDcpLineSums
operator- (const CfDcpLineSums &a, const CfDcpLineSums &b)
{
  return { a.slope - b.slope, a.offset - b.offset };
}

/* A thread's pixels of one row. */
template <typename Pixel>
struct alignas (COLUMNS * sizeof (Pixel)) Run {
  Pixel pixel[COLUMNS];
};

template <typename Pixel>
__device__ Run<Pixel> &
run_at (Pixel *plane, size_t index)
{
  return *(Run<Pixel> *) (plane + index);
}

/* The first filter: from the dark channel and the guide to a line for each window. */
struct Fit {
  using Sums = CfDcpMoments;
  struct Input {
    uint2 guide, dark;
  };

  const CfDcpPlanes &planes;
  const CfDcpGuide &guide;

  __device__ Input load (size_t index) const
  {
    return { *(const uint2 *) (planes.brightness + index), *(const uint2 *) (planes.dark + index) };
  }

  static __device__ Sums term (const Input &input, int i)
  {
    auto pixel = [i] (uint2 pairs) { return (i < 2 ? pairs.x : pairs.y) >> i % 2 * 16 & 0xffff; };

    return cf_dcp_moments (pixel (input.guide), pixel (input.dark));
  }

  __device__ void store (size_t index, const Sums *windows, const int *counts) const
  {
    Run<CfDcpLine> lines;

#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
      lines.pixel[i] = cf_dcp_fit_line (&guide, windows[i], counts[i]);
    run_at (planes.lines, index) = lines;
  }
};

/* The second: from the lines to the transmission. */
struct Apply {
  using Sums = CfDcpLineSums;
  using Input = Run<CfDcpLine>;

  const CfDcpPlanes &planes;
  const CfDcpGuide &guide;
  float depth = guide.omega / planes.findings->peak;

  __device__ Input load (size_t index) const
  {
    return run_at (planes.lines, index);
  }

  static __device__ Sums term (const Input &input, int i)
  {
    return { (uint64_t) input.pixel[i].slope, (uint64_t) input.pixel[i].offset };
  }

  __device__ void store (size_t index, const Sums *windows, const int *counts) const
  {
    Run<uint16_t> run = run_at (planes.brightness, index);

#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
      run.pixel[i] = cf_dcp_transmission (&guide, windows[i], counts[i], run.pixel[i], depth);
    run_at (planes.transmission, index) = run;
  }
};

/* The sum of @own over all the block's threads before this one. */
template <typename Sums>
__device__ Sums
sum_before (const Sums &own)
{
  using Scan = cub::BlockScan<Sums, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage storage;
  Sums sum;

  Scan (storage).InclusiveScan (own, sum, [] (Sums a, const Sums &b) {
    a += b;
    return a;
  });
  return sum - own;
}

struct Patches {
  int width, height;
  int margin; /* columns on either side that only feed the sums; more than the radius */
};

template <typename Stage>
__global__ void
__launch_bounds__ (THREADS, 2) box_filter (const __grid_constant__ CfDcpPlanes planes,
    const __grid_constant__ CfDcpGuide guide, const Patches patches)
{
  using Sums = typename Stage::Sums;
  using Input = typename Stage::Input;
  __shared__ Sums prefix[COLUMNS][THREADS];
  const Stage stage = { planes, guide };
  int radius = guide.radius, column = threadIdx.x * COLUMNS;
  int x = blockIdx.x * patches.width - patches.margin + column;
  int top = blockIdx.y * patches.height, bottom = min (top + patches.height, planes.height);
  bool is_in_frame = x >= 0 && x < planes.width;
  bool writes = is_in_frame && column >= patches.margin && column < patches.margin + patches.width;
  Sums sums[COLUMNS] = {};

  auto load = [&] (int y) {
    return is_in_frame && y >= 0 && y < planes.height ? stage.load (y * planes.pitch + x) : Input{};
  };
  auto prefix_at = [&] (unsigned at) -> const Sums & { return prefix[at % COLUMNS][at / COLUMNS]; };

#pragma unroll 10
  for (int y = top - radius; y < top + radius; y++) {
    Input input = load (y);

#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
      sums[i] += Stage::term (input, i);
  }

  Input entering = load (top + radius), leaving = {};
  for (int y = top; y < bottom; y++) {
    Sums own = {};

#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
      sums[i] += Stage::term (entering, i) - Stage::term (leaving, i);
      if (x + i >= planes.width)
        sums[i] = {};
      own += sums[i];
    }
    /* The next row's input arrives during the scan. */
    entering = load (y + 1 + radius);
    leaving = load (y - radius);

    Sums running = sum_before (own);
#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
      running += sums[i];
      prefix[i][threadIdx.x] = running;
    }
    __syncthreads ();
    if (!writes)
      continue;

    Sums windows[COLUMNS];
    int counts[COLUMNS];
#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
      windows[i] = prefix_at (column + i + radius) - prefix_at (column + i - radius - 1);
      counts[i] = cf_dcp_window_span (y, radius, planes.height) *
          cf_dcp_window_span (min (x + i, planes.width - 1), radius, planes.width);
    }
    stage.store (y * planes.pitch + x, windows, counts);
  }
}

} // namespace

gboolean
cf_dcp_guide_cuda (const CfDcpPlan *plan, CfStream *stream, GError **error)
{
  /* A patch first has to fill its window, so patches are as high as keeps a large GPU busy. */
  const int wanted_blocks = 264, least_height = 4;
  const CfDcpPlanes &planes = plan->planes;
  int margin = cf_divide_up (plan->guide.radius + 1, COLUMNS) * COLUMNS;
  int across = cf_divide_up (planes.width, THREADS * COLUMNS - 2 * margin);
  Patches patches = { cf_divide_up (planes.width, across * COLUMNS) * COLUMNS,
    MAX (cf_divide_up (planes.height, wanted_blocks / across), least_height), margin };
  CfLaunch shape = { dim3 (across, cf_divide_up (planes.height, patches.height)),
    dim3 (cf_divide_up (patches.width + 2 * margin, 32 * COLUMNS) * 32) };

  return cf_launch<box_filter<Fit>> (shape, stream, error, planes, plan->guide, patches) &&
      cf_launch<box_filter<Apply>> (shape, stream, error, planes, plan->guide, patches);
}
