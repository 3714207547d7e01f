/* The dark channel prior on the GPU. */
#include "image/reduce.cuh"
#include "image/tile.cuh"
#include "ops/dehaze/dcp-maths.h"

#include <cub/block/block_reduce.cuh>

namespace
{

/* Eight 16-bit pixels, in pairs. */
struct alignas (16) Pairs {
  uint32_t word[4];

  __device__ uint32_t pixel (int i) const
  {
    return word[i / 2] >> i % 2 * 16 & 0xffff;
  }
};

__device__ bool
is_within (int position, int start, int length)
{
  return (unsigned) (position - start) < (unsigned) length;
}

/* Only the first thread gets the result. */
template <int Threads>
__device__ float
block_sum (float value)
{
  __shared__ typename cub::BlockReduce<float, Threads>::TempStorage storage;

  return cub::BlockReduce<float, Threads> (storage).Sum (value);
}

/* A block for each zone. It also clears what later kernels add to. */
__global__ void
__launch_bounds__ (CF_DCP_ZONE_GRID *CF_DCP_ZONE_GRID) measure_zones (
    const __grid_constant__ CfDehazeJob job, const CfMatrix to_rgb, CfDcpFindings *findings)
{
  float luma = block_sum<CF_DCP_ZONE_GRID * CF_DCP_ZONE_GRID> (
      cf_dcp_zone_share (&job, &to_rgb, blockIdx.x, threadIdx.x));

  if (threadIdx.x == 0)
    findings->zones[blockIdx.x] = luma;
  if (blockIdx.x == 0 && threadIdx.x < CF_DCP_LEVELS)
    findings->dark_levels[threadIdx.x] = findings->haze_levels[threadIdx.x] = 0;
  if (blockIdx.x == 0 && threadIdx.x == 0)
    findings->brightest = 0;
}

template <typename Tile>
__global__ void
reduce (const __grid_constant__ CfFrame src, const CfDcpPlanes planes, const CfDcpPass pass,
    int left, int top)
{
  const float gain[3] = { cf_dcp_gain (&pass, 0), cf_dcp_gain (&pass, 1), cf_dcp_gain (&pass, 2) };
  Tile tile;

  if (!tile.claim (src, left, top))
    return;
  tile.load (src);
#pragma unroll
  for (int row = 0; row < Tile::HEIGHT; row++) {
    size_t start = (tile.y + row) * planes.pitch + tile.x;
    Pairs darkest = {}, brightness = {};

#pragma unroll
    for (int i = 0; i < Tile::WIDTH; i++) {
      uint16_t low, bright;

      cf_dcp_reduce_pixel (&pass, gain, tile.first[row][i], tile.second[i >> Tile::X_SHIFT],
          tile.third[i >> Tile::X_SHIFT], &low, &bright);
      darkest.word[i / 2] |= (uint32_t) low << i % 2 * 16;
      brightness.word[i / 2] |= (uint32_t) bright << i % 2 * 16;
    }
    if (row < tile.rows) {
      *(Pairs *) (planes.darkest + start) = darkest;
      *(Pairs *) (planes.brightness + start) = brightness;
    }
  }
}

/* Each warp erodes four rows of 256 columns, less a margin on either side. */
constexpr int ERODE_WARPS = 8, ERODE_ROWS = 4, ERODE_COLUMNS = 256;

/* One pair of pixels from each of a warp's rows. */
struct alignas (16) Stack {
  uint32_t row[ERODE_ROWS];
};

/* The vertical minima for the eight columns from @x on. Those outside the area are white. */
__device__ void
erode_columns (const CfDcpPlanes &planes, const CfDcpPass &pass, int x, int y, Stack *stacks)
{
  const CfRect &area = pass.area;
  Stack least[4];

#pragma unroll
  for (int i = 0; i < 4 * ERODE_ROWS; i++)
    least[i % 4].row[i / 4] = UINT32_MAX;

  if (x + 8 > area.x && x < area.x + area.width) {
#pragma unroll 6
    for (int down = -pass.radius; down < pass.radius + ERODE_ROWS; down++) {
      int row = min (max (y + down, area.y), area.y + area.height - 1);
      Pairs pairs = *(const Pairs *) (planes.darkest + row * planes.pitch + x);

#pragma unroll
      for (int i = 0; i < 4 * ERODE_ROWS; i++) {
        if (abs (down - i / 4) <= pass.radius)
          least[i % 4].row[i / 4] = __vminu2 (least[i % 4].row[i / 4], pairs.word[i % 4]);
      }
    }
  }

#pragma unroll
  for (int i = 0; i < 4; i++) {
    uint32_t outside = (is_within (x + 2 * i, area.x, area.width) ? 0 : 0xffff) |
        (is_within (x + 2 * i + 1, area.x, area.width) ? 0 : 0xffff0000);

    for (uint32_t &pair : least[i].row)
      pair |= outside;
    stacks[i] = least[i];
  }
}

/* The horizontal minima for the pair at @centre. A shift makes the pairs that straddle two. */
__device__ Stack
erode_across (const Stack *centre, int radius)
{
  const Stack *next = centre - (radius + 1) / 2;
  int shift = radius % 2 * 16;
  Stack before = *next++, least = *centre;

  for (int i = 0; i <= radius; i++) {
    Stack after = *next++;
    int second_shift = i < radius ? shift + 16 : shift;

#pragma unroll
    for (int r = 0; r < ERODE_ROWS; r++)
      least.row[r] = __vminu2 (least.row[r],
          __vminu2 (__funnelshift_rc (before.row[r], after.row[r], shift),
              __funnelshift_rc (before.row[r], after.row[r], second_shift)));
    before = after;
  }
  return least;
}

__global__ void __launch_bounds__ (32 * ERODE_WARPS)
    erode (const CfDcpPlanes planes, const CfDcpPass pass, int margin)
{
  static_assert (32 * ERODE_WARPS == CF_DCP_LEVELS);
  __shared__ Stack all_stacks[ERODE_WARPS][ERODE_COLUMNS / 2 + 1];
  __shared__ uint32_t levels[CF_DCP_LEVELS];
  const CfRect &area = pass.area, &counted = pass.counted;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int left = (area.x & ~7) + blockIdx.x * (ERODE_COLUMNS - 2 * margin) - margin;
  int y = area.y + (blockIdx.y * ERODE_WARPS + warp) * ERODE_ROWS;
  int end = min (ERODE_COLUMNS - margin, area.x + area.width - left);
  Stack *stacks = all_stacks[warp];

  levels[threadIdx.x] = 0;
  erode_columns (planes, pass, left + 8 * lane, y, stacks + 4 * lane);
  __syncthreads ();

  for (int column = margin + 2 * lane; column < end; column += 64) {
    Stack least = erode_across (stacks + column / 2, pass.radius);
    int x = left + column;

#pragma unroll
    for (int r = 0; r < ERODE_ROWS; r++) {
      if (y + r < area.y + area.height)
        *(uint32_t *) (planes.dark + (y + r) * planes.pitch + x) = least.row[r];
#pragma unroll
      for (int i = 0; i < 2; i++) {
        if (is_within (y + r, counted.y, counted.height) &&
            is_within (x + i, counted.x, counted.width))
          atomicAdd (&levels[cf_dcp_level (&pass, least.row[r] >> 16 * i & 0xffff)], 1);
      }
    }
  }

  __syncthreads ();
  if (levels[threadIdx.x])
    atomicAdd (&pass.levels[threadIdx.x], levels[threadIdx.x]);
}

/* Each thread looks at eight columns of so many rows. */
constexpr int SEARCH_ROWS = 8, SEARCH_WARPS = CF_DCP_LEVELS / 32;

__global__ void
find_brightest (const CfDcpPlanes planes, const CfRect area, uint32_t candidates)
{
  __shared__ uint32_t levels[CF_DCP_LEVELS], threshold;
  int x = (area.x & ~7) + (blockIdx.x * 32 + threadIdx.x % 32) * 8;
  int top = area.y + (blockIdx.y * SEARCH_WARPS + threadIdx.x / 32) * SEARCH_ROWS;
  int rows = x < area.x + area.width ? area.y + area.height - top : 0;
  unsigned long long best = 0;
  Pairs dark[SEARCH_ROWS] = {};

  levels[threadIdx.x] = planes.findings->dark_levels[threadIdx.x];
#pragma unroll
  for (int r = 0; r < SEARCH_ROWS; r++) {
    if (r < rows)
      dark[r] = *(const Pairs *) (planes.dark + (top + r) * planes.pitch + x);
  }
  __syncthreads ();
  if (threadIdx.x == 0)
    threshold = cf_dcp_threshold (levels, candidates);
  __syncthreads ();

#pragma unroll
  for (int r = 0; r < SEARCH_ROWS; r++) {
    const uint32_t *word = dark[r].word;
    uint32_t highest = __vmaxu2 (__vmaxu2 (word[0], word[1]), __vmaxu2 (word[2], word[3]));

    if (r >= rows || max (highest >> 16, highest & 0xffff) < threshold)
      continue;

    Pairs brightness = *(const Pairs *) (planes.brightness + (top + r) * planes.pitch + x);
#pragma unroll
    for (int i = 0; i < 8; i++) {
      if (dark[r].pixel (i) >= threshold && is_within (x + i, area.x, area.width))
        best = max (best, cf_dcp_key (brightness.pixel (i), x + i, top + r));
    }
  }

  best = cf_warp_reduce (best, [] (auto a, auto b) { return max (a, b); });
  if (best && threadIdx.x % 32 == 0)
    atomicMax (&planes.findings->brightest, best);
}

__global__ void
settle_airlight (const __grid_constant__ CfDehazeJob job, const __grid_constant__ CfDcpPlan plan)
{
  cf_dcp_settle_airlight (&job, &plan);
}

/* A thread for each level. */
__global__ void
conclude (const __grid_constant__ CfDehazeJob job, const CfDcpFindings *findings)
{
  float haze = block_sum<CF_DCP_LEVELS> (cf_dcp_haze_share (&job, findings, threadIdx.x));

  if (threadIdx.x < CF_SCENE_LEVELS)
    job.state->zones[threadIdx.x] = findings->zones[threadIdx.x];
  if (threadIdx.x == 0)
    cf_dcp_conclude (&job, findings, haze);
}

gboolean
run_pass (const CfFrame &src, const CfDcpPlanes &planes, const CfDcpPass &pass, CfStream *stream,
    GError **error)
{
  const CfRect &area = pass.area;
  int left = area.x & ~7, top = area.y & ~1, width = area.x + area.width - left;
  int margin = cf_divide_up (pass.radius, 8) * 8;
  dim3 erode_grid (cf_divide_up (width, ERODE_COLUMNS - 2 * margin),
      cf_divide_up (area.height, ERODE_WARPS * ERODE_ROWS));
  auto launch_reduce = [&] (auto tile) {
    using Tile = decltype (tile);
    return cf_launch<reduce<Tile>> (Tile::cover (width, area.y + area.height - top), stream, error,
        src, planes, pass, left, top);
  };

  return cf_with_tile (src.format, launch_reduce) &&
      cf_launch<erode> ({ erode_grid, 32 * ERODE_WARPS }, stream, error, planes, pass, margin);
}

gboolean
find_airlight (const CfDehazeJob &job, const CfDcpPlan &plan, CfStream *stream, GError **error)
{
  const CfDcpPass &pass = plan.airlight_pass;
  dim3 search_grid (cf_divide_up (pass.area.x % 8 + pass.area.width, 32 * 8),
      cf_divide_up (pass.area.height, SEARCH_WARPS * SEARCH_ROWS));

  if (!cf_launch<measure_zones> ({ CF_SCENE_LEVELS, CF_DCP_ZONE_GRID * CF_DCP_ZONE_GRID }, stream,
          error, job, pass.to_rgb, plan.planes.findings))
    return FALSE;
  if (!job.settings.airlight &&
      !(run_pass (job.src, plan.planes, pass, stream, error) &&
          cf_launch<find_brightest> ({ search_grid, CF_DCP_LEVELS }, stream, error, plan.planes,
              pass.area, plan.candidates)))
    return FALSE;
  return cf_launch<settle_airlight> ({ 1, 1 }, stream, error, job, plan);
}

} // namespace

gboolean
cf_dcp_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfDehazeJob *> (data);
  const CfDcpPlan plan = cf_dcp_plan (&job);
  const CfDcpPlanes &planes = plan.planes;
  CfFrame map = job.transmission;

  if (!find_airlight (job, plan, stream, error) ||
      !run_pass (job.src, planes, plan.haze_pass, stream, error) ||
      !cf_launch<conclude> ({ 1, CF_DCP_LEVELS }, stream, error, job, planes.findings))
    return FALSE;

  if (job.settings.view == CF_DEHAZE_VIEW_DARK_CHANNEL) {
    if (!run_pass (job.src, planes, plan.view_pass, stream, error))
      return FALSE;
    map = cf_dcp_map (&planes, planes.dark);
  } else if (!cf_dehaze_map_is_given (&job)) {
    if (!cf_dcp_guide_cuda (&plan, stream, error))
      return FALSE;
    map = cf_dcp_map (&planes, planes.transmission);
  }
  return cf_dehaze_recover_cuda (&job, &map, stream, error);
}
