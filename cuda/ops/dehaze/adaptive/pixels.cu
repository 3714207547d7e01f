/* The adaptive method's recovery on the GPU. */
#include "image/tile.cuh"
#include "ops/dehaze/adaptive/pixels.h"

/* The maps along a tile's row. The two columns that one group lies between mostly serve the next.
 */
struct MapWalk {
  const CfScratch *scratch;
  CfNeighbours rows;
  float column;
  CfMaps left, right;

  __device__ __forceinline__ MapWalk (const CfScratch *scratch, const CfTone &tone, int x, int y)
      : scratch (scratch), rows (cf_maps_rows (&tone, y))
  {
    go_to (cf_maps_column (&tone, x));
  }

  __device__ __forceinline__ void go_to (float position)
  {
    column = floorf (position);
    left = cf_maps_between_rows (scratch, (int) position, rows);
    right = cf_maps_between_rows (scratch, (int) position + 1, rows);
  }

  __device__ __forceinline__ CfMaps at (const CfTone &tone, int x)
  {
    float position = cf_maps_column (&tone, x);

    if (position > column + 1)
      go_to (position);
    return cf_maps_mix (left, right, position - column);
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

/* The usual view of SDR has a kernel of its own, without the others' branches. */
template <typename Tile, bool Usual>
static __global__ void __launch_bounds__ (256, Usual ? 4 : 2)
    recover (const __grid_constant__ CfAdaptive adaptive)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT, PIXELS = WIDTH * Tile::HEIGHT;
  const CfDehazeJob &job = adaptive.job;
  Tile tile;

  if (!tile.claim (job.src))
    return;

  CfTone tone = adaptive.scratch->tone;
  bool is_framed = adaptive.scratch->is_framed;

  tile.load (job.src);

  MapWalk walk (adaptive.scratch, tone, tile.x / WIDTH, tile.y / Tile::HEIGHT);
  unsigned scenery = tone.is_idle ? 0 : is_framed ? find_scenery (adaptive, tile) : ~0u;

#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    CfMaps maps = walk.at (tone, tile.x / WIDTH + i);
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
  tile.store (job.dst);
}

gboolean
cf_adaptive_recover_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  const CfFrame &src = adaptive->job.src;

  return cf_with_tile (src.format, [&] (auto tile) {
    using Tile = decltype (tile);
    CfLaunch shape = Tile::cover (src.width, src.height);

    if (adaptive->job.settings.view == CF_DEHAZE_VIEW_RESULT && !adaptive->to_look.needed)
      return cf_launch<recover<Tile, true>> (shape, stream, error, *adaptive);
    return cf_launch<recover<Tile, false>> (shape, stream, error, *adaptive);
  });
}
