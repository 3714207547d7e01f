#include "ops/warp/crowded.cuh"

#include "runtime/launch.cuh"

constexpr int THREADS = 128, TILE_TEXELS = CF_WARP_SIDE * CF_WARP_SIDE;
/* A filter of more columns for each of its lanes takes the whole warp. */
constexpr int MOST_COLUMNS = 48;

static __device__ __forceinline__ CfTaps
broadcast (CfTaps taps, int lane)
{
  return { __shfl_sync (~0u, taps.first, lane), __shfl_sync (~0u, taps.last, lane),
    __shfl_sync (~0u, taps.centre, lane), __shfl_sync (~0u, taps.narrowing, lane) };
}

/* Each of the @lanes gets the sum of all. */
static __device__ __forceinline__ void
join (CfTexelSum &sum, int lanes, CfTexelKind kind)
{
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    for (int c = 0; c < kind.channels; c++)
      sum.channel[c] += __shfl_xor_sync (~0u, sum.channel[c], distance);
    sum.weight += __shfl_xor_sync (~0u, sum.weight, distance);
    sum.share += __shfl_xor_sync (~0u, sum.share, distance);
  }
}

/* Each of a texel's @lanes traces one point of its cross. */
static __device__ __forceinline__ CfSpot
trace_together (const CfWarpMap &map, const CfTexelGroup &group, int x, int y, int lanes)
{
  CfWarpPoint own = cf_trace (map, cf_cross_point (&group, x, y, threadIdx.x & (lanes - 1)));
  CfWarpPoint cross[CF_CROSS_POINTS];

#pragma unroll
  for (int i = 0; i < CF_CROSS_POINTS; i++)
    cross[i] = { __shfl_sync (~0u, own.x, i, lanes), __shfl_sync (~0u, own.y, i, lanes) };
  return cf_spot_from_cross (&map, &group, cross);
}

/* The whole warp calls this. Where @cover is below 0, there is no texel. */
static __device__ __forceinline__ void
draw_texel (const CfWarpJob &job, const CfTexelGroup &group, CfTaps across, CfTaps down,
    float cover, int x, int y, int lanes, CfTexelKind kind)
{
  int lane = threadIdx.x % 32;
  bool is_wide = cover > 0 && across.last - across.first > MOST_COLUMNS * lanes;
  unsigned waiting = __ballot_sync (~0u, is_wide && lane % lanes == 0);
  CfTexel texel = 0;

  /* First the narrow filters side by side, and then each wide one in turn. */
#pragma unroll 1
  for (int owner = -1;; owner = __ffs (waiting) - 1, waiting &= waiting - 1) {
    int source = owner < 0 ? lane : owner, parts = owner < 0 ? lanes : 32;
    CfTaps columns = broadcast (across, source), rows = broadcast (down, source);
    CfTexelSum sum = {};

    if (owner >= 0 || (cover > 0 && !is_wide))
      sum = cf_warp_gather (&job, &group, kind, columns, rows, lane & (parts - 1), parts);
    join (sum, parts, kind);
    if (lane == source)
      texel = cf_sum_mean (&sum, &group, kind);
    if (!waiting)
      break;
  }
  if (cover >= 0 && lane % lanes == 0)
    cf_texel_write (&group, kind, x, y, cf_texel_over_background (&group, kind, texel, cover));
}

static __global__ void
__launch_bounds__ (THREADS)
    crowded (const __grid_constant__ CfWarpJob job, const __grid_constant__ CfCrowdedAreas areas)
{
  int index = areas.count - 1;

  while (areas.of[index].first_block > (int) blockIdx.x)
    index--;

  const auto &area = areas.of[index];
  const CfTexelGroup &group = job.group[area.group];
  int texel = ((blockIdx.x - area.first_block) * THREADS + threadIdx.x) / area.lanes,
      tile = texel / TILE_TEXELS;
  int column = area.tiles.x + tile % area.tiles.width, row = area.tiles.y + tile / area.tiles.width;

  if (areas.find (area.group, column, row) != index)
    return;

  /* The four texels of a warp lie apart, so that few of them are wide. */
  int x = column * CF_WARP_SIDE + texel % 4 * 8 + texel / 4 % 8;
  int y = row * CF_WARP_SIDE + texel / CF_WARP_SIDE % CF_WARP_SIDE;
  CfSpot spot = area.lanes < CF_CROSS_POINTS ? cf_trace_spot (job.map, group, x, y)
                                             : trace_together (job.map, group, x, y, area.lanes);
  float cover =
      x < group.dst.width && y < group.dst.height ? cf_spot_cover (&job, &group, &spot, x, y) : -1;
  CfTaps across =
      cf_taps (job.interpolation, spot.x.at, cf_slope_stretch (spot.x), group.src.width);
  CfTaps down = cf_taps (job.interpolation, spot.y.at, cf_slope_stretch (spot.y), group.src.height);

  CF_WITH_TEXEL_KIND (&group, draw_texel, job, group, across, down, cover, x, y, area.lanes);
}

/* The tiles along one axis that are within @radius pixels of @centre. */
static void
find_tiles (float centre, float radius, int shift, int length, int &first, int &count)
{
  float side = (float) (CF_WARP_SIDE << shift), all = (float) cf_divide_up (length, CF_WARP_SIDE);

  first = (int) cf_clamp (floorf ((centre - radius) / side), 0, all);
  count = (int) cf_clamp (ceilf ((centre + radius) / side), 0, all) - first;
}

/* Returns the blocks of all areas so far. */
static int
add_area (CfCrowdedAreas &areas, const CfWarpJob &job, CfWarpPoint centre, CfWarpPoint radius,
    int lanes, int blocks)
{
  for (int i = 0; i < job.n_groups; i++) {
    const CfTexelGroup &group = job.group[i];
    CfRect tiles;

    find_tiles (centre.x, radius.x, group.x_shift, group.dst.width, tiles.x, tiles.width);
    find_tiles (centre.y, radius.y, group.y_shift, group.dst.height, tiles.y, tiles.height);
    if (tiles.width * tiles.height > 0)
      areas.of[areas.count++] = { i, lanes, tiles, blocks };
    blocks += tiles.width * tiles.height * (TILE_TEXELS / THREADS) * lanes;
  }
  return blocks;
}

/* The areas where a row of the source shrinks by more than @ratio. */
static int
add_poles (CfCrowdedAreas &areas, const CfWarpJob &job, float ratio, int lanes, int blocks)
{
  const CfWarpMap &map = job.map;
  /* A circle around the pole holds a whole row. */
  float reach = map.period / CF_RADIANS_PER_TURN / ratio, turn = 0;
  CfWarpPoint radius = { reach, reach };

  /* A panorama stretches the circle, and may part it. The less it is tilted, the more alike its
   * rows and the source's are. */
  if (map.projection == CF_PROJECTION_PANORAMA) {
    float tilt = cf_max (hypotf (map.turn.y.x, map.turn.y.z), 1e-4f);
    float per_radian =
        fabsf (map.to_view.z.z) / cf_max (hypotf (map.to_view.x.x, map.to_view.x.y), 1e-12f);

    turn = CF_RADIANS_PER_TURN * per_radian;
    radius.y = cf_min (reach, sqrtf (reach * tilt * per_radian));
    radius.x = radius.y / tilt;
  }
  for (CfWarpPoint pole : map.poles) {
    if (!isfinite (pole.x + pole.y + radius.x + radius.y))
      continue;
    blocks = add_area (areas, job, pole, radius, lanes, blocks);
    pole.x += pole.x < 0.5f * (float) job.width ? turn : -turn;
    if (turn > 0)
      blocks = add_area (areas, job, pole, radius, lanes, blocks);
  }
  return blocks;
}

gboolean
cf_warp_draw_crowded (const CfWarpJob &job, CfCrowdedAreas &areas, CfStream *stream, GError **error)
{
  const int lanes = 8, thumbnail = 12; /* times smaller than the picture */
  int blocks;

  areas = {};
  if (job.interpolation == CF_INTERPOLATION_NEAREST)
    return TRUE;
  if (job.map.width > thumbnail * job.width && job.map.height > thumbnail * job.height)
    blocks = add_area (areas, job, { 0, 0 }, { CF_MAX_SIZE, CF_MAX_SIZE }, lanes, 0);
  else
    blocks = add_poles (areas, job, 4.5f, 1, add_poles (areas, job, 24, lanes, 0));
  return blocks == 0 || cf_launch<crowded> ({ dim3 (blocks), THREADS }, stream, error, job, areas);
}
