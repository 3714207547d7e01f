/* The adaptive method's recovery on the GPU. */
#include "image/tile.cuh"
#include "ops/dehaze/adaptive/pixels.h"

constexpr int WARPS = 8;
constexpr float LAST_POINT = CF_POINTS - 1;

/* The maps along the row that a warp's tiles lie in. Each lane works out one column. */
struct MapRow {
  CfMaps points[CF_POINTS], steps[CF_POINTS];

  __device__ __forceinline__ void fill (const CfScratch *scratch, const CfTone &tone, int y)
  {
    static_assert (CF_POINTS == 32);
    CfMaps own = cf_maps_between_rows (scratch, threadIdx.x, cf_maps_rows (&tone, y));
    auto step = [] (float value) { return __shfl_down_sync (~0u, value, 1) - value; };

    points[threadIdx.x] = own;
    steps[threadIdx.x] = { step (own.offset), step (own.slope), step (own.detail),
      step (own.pivot) };
    __syncwarp ();
  }

  /* @share is how far along the row the place lies. Clamping that to 0..1 is free. */
  __device__ __forceinline__ CfMaps at (float share) const
  {
    float inside = __saturatef (share), biased = __fmaf_rd (inside, LAST_POINT, CF_INTEGER_BIAS);
    float way = fmaf (inside, LAST_POINT, CF_INTEGER_BIAS - biased);
    unsigned column = __float_as_uint (biased) % CF_POINTS;
    CfMaps point = points[column], step = steps[column];

    return { point.offset + way * step.offset, point.slope + way * step.slope,
      point.detail + way * step.detail, point.pivot + way * step.pivot };
  }
};

/* These are not inlined: one copy serves the kernels of all formats. */
static __device__ __noinline__ CfGroup
paint (const CfAdaptive &adaptive, CfMaps maps, CfGroup group)
{
  cf_adaptive_paint (&group, CF_GROUP_PIXELS, &adaptive, &adaptive.scratch->tone, maps,
      adaptive.scratch->survey.white);
  return group;
}

static __device__ __noinline__ CfRgb
hdr_change (const CfAdaptive &adaptive, CfMaps maps, CfRgb samples)
{
  CfTransfer transfer = adaptive.to_look.from == CF_TRANSFER_PQ ? CF_TRANSFER_PQ : CF_TRANSFER_HLG;
  float rolled;
  CfRgb light = cf_rgb_to_light (transfer, cf_hdr_value (&adaptive, samples));
  CfRgb before = cf_light_of_look (&adaptive, light, &rolled);
  CfRgb look = cf_recover_look (&adaptive.samples, &adaptive.scratch->tone, maps,
      cf_rgb_from_light (CF_TRANSFER_SDR, before));

  light = cf_light_less (
      &adaptive, light, cf_rgb_less (before, cf_rgb_to_light (CF_TRANSFER_SDR, look)), rolled);
  return cf_hdr_change (&adaptive, samples, cf_rgb_from_light (transfer, light));
}

template <int Pixels>
static __device__ __forceinline__ void
recover_hdr (const CfAdaptive &adaptive, CfMaps maps, CfGroup &group)
{
  const CfRange *range = &adaptive.recovery.range;
  float second = 0, third = 0;

#pragma unroll
  for (int j = 0; j < Pixels; j++) {
    CfRgb change = hdr_change (adaptive, maps, { group.first[j], group.second, group.third });

    group.first[j] = cf_range_clip (range, 0, group.first[j] + change.r, group.first[j]);
    second += change.g;
    third += change.b;
  }
  group.second = cf_range_clip (range, 1, group.second + second / Pixels, group.second);
  group.third = cf_range_clip (range, 2, group.third + third / Pixels, group.third);
}

/* A bit for each group that holds scenery. */
template <typename Tile>
static __device__ __forceinline__ unsigned
find_scenery (const CfAdaptive &adaptive, const Tile &tile)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT;
  unsigned scenery = 0;

#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    CfGroup group = { { tile.first[0][i * WIDTH] }, tile.second[i], tile.third[i] };

    scenery |= cf_group_is_scenery (
                   &adaptive, &adaptive.scratch->survey, &group, tile.x + i * WIDTH, tile.y)
        << i;
  }
  return scenery;
}

/* The usual view of SDR, in whole and aligned tiles, has a kernel without the others' branches. */
template <typename Tile, bool Usual>
static __global__ void __launch_bounds__ (32 * WARPS, Usual ? 4 : 2)
    recover (const __grid_constant__ CfAdaptive adaptive)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT, PIXELS = WIDTH * Tile::HEIGHT;
  const CfDehazeJob &job = adaptive.job;
  __shared__ MapRow rows[WARPS];
  Tile tile;
  bool is_inside = tile.claim (job.src);

  /* The estimate only reads the frame. */
  if (is_inside)
    tile.load (job.src);
  cf_await_kernel_before ();

  CfTone tone = adaptive.scratch->tone;
  bool is_framed = adaptive.scratch->is_framed;

  rows[threadIdx.y].fill (adaptive.scratch, tone, tile.y >> Tile::Y_SHIFT);
  if (!is_inside)
    return;

  unsigned scenery = tone.is_idle ? 0 : is_framed ? find_scenery (adaptive, tile) : ~0u;
  float pace = tone.x_scale * (1 / LAST_POINT);
  float start = (float) (tile.x >> Tile::X_SHIFT) * pace + tone.x_offset * (1 / LAST_POINT);

#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    CfMaps maps = rows[threadIdx.y].at (start + (float) i * pace);
    bool changes = scenery >> i & 1 && (Usual || tile.x + i * WIDTH >= adaptive.recovery.left);
    CfGroup group = {};

    if constexpr (Tile::COMPONENTS == 4)
      changes = changes && (!job.src.format.has_alpha || tile.fourth[i] > 0);
    CF_GROUP_LOAD (group, tile, i, WIDTH, Tile::HEIGHT);
    if (!Usual && adaptive.recovery.paints)
      group = paint (adaptive, scenery >> i & 1 ? maps : CfMaps{ 1 }, group);
    else if (!Usual && changes && adaptive.to_look.needed)
      recover_hdr<PIXELS> (adaptive, maps, group);
    else if (changes)
      cf_adaptive_recover (&group, PIXELS, Tile::MODEL, &adaptive.samples, &tone, maps);
    CF_GROUP_STORE (group, tile, i, WIDTH, Tile::HEIGHT);
  }
  tile.is_clipped = Usual;
  tile.store (job.dst);
}

gboolean
cf_adaptive_recover_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  const CfFrame &src = adaptive->job.src;

  return cf_with_tile (src.format, [&] (auto tile) {
    using Tile = decltype (tile);
    CfLaunch shape = Tile::cover (src.width, src.height, WARPS);

    shape.starts_early = adaptive->is_alone;
    if (adaptive->job.settings.view == CF_DEHAZE_VIEW_RESULT && !adaptive->to_look.needed &&
        src.width % Tile::WIDTH == 0 && Tile::is_aligned (src) &&
        Tile::is_aligned (adaptive->job.dst))
      return cf_launch<recover<typename Tile::Aligned, true>> (shape, stream, error, *adaptive);
    return cf_launch<recover<Tile, false>> (shape, stream, error, *adaptive);
  });
}
