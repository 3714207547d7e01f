#include "ops/warp/poles.cuh"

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
    poles (const __grid_constant__ CfWarpJob job, const __grid_constant__ CfPoleAreas areas)
{
  const auto &area = areas.of[blockIdx.y];
  const CfTexelGroup &group = job.group[area.group];
  int texel = (blockIdx.x * THREADS + threadIdx.x) / area.lanes, tile = texel / TILE_TEXELS;
  int column = area.tiles.x + tile % area.tiles.width, row = area.tiles.y + tile / area.tiles.width;

  if (areas.find (area.group, column, row) != (int) blockIdx.y)
    return;

  /* The four texels of a warp lie apart, so that few of them are wide. */
  int x = column * CF_WARP_SIDE + texel % 4 * 8 + texel / 4 % 8;
  int y = row * CF_WARP_SIDE + texel / CF_WARP_SIDE % CF_WARP_SIDE;
  CfSpot spot = cf_trace_spot (job.map, group, x, y);
  float cover =
      x < group.dst.width && y < group.dst.height ? cf_spot_cover (&job, &group, &spot, x, y) : -1;
  CfTaps across = cf_taps (job.interpolation, spot.x.at, cf_slope_stretch (spot.x), group.src.width);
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

gboolean
cf_warp_draw_poles (const CfWarpJob &job, CfPoleAreas &areas, CfStream *stream, GError **error)
{
  static const struct {
    float ratio;
    int lanes;
  } rings[] = { { 24, 8 }, { 4.5f, 1 } };
  int blocks = 0;

  areas = {};
  for (int i = 0; i < 4 * job.n_groups && job.interpolation != CF_INTERPOLATION_NEAREST; i++) {
    const auto &ring = rings[i / 2 % 2];
    const CfTexelGroup &group = job.group[i / 4];
    CfWarpPoint pole = job.map.poles[i % 2];
    /* A circle around the pole holds a whole row of the source, shrunk by the ratio. */
    float radius = job.map.period / CF_RADIANS_PER_TURN / ring.ratio;
    CfRect tiles;

    if (isnan (pole.x + pole.y))
      continue;
    find_tiles (pole.x, radius, group.x_shift, group.dst.width, tiles.x, tiles.width);
    find_tiles (pole.y, radius, group.y_shift, group.dst.height, tiles.y, tiles.height);
    if (tiles.width * tiles.height == 0)
      continue;
    areas.of[areas.count++] = { i / 4, ring.lanes, tiles };
    blocks = MAX (blocks, tiles.width * tiles.height * TILE_TEXELS / THREADS * ring.lanes);
  }
  return areas.count == 0 ||
      cf_launch<poles> ({ dim3 (blocks, areas.count), THREADS }, stream, error, job, areas);
}
