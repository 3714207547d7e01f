/* The adaptive method's recovery on the GPU. */
#include "image/tile.cuh"
#include "ops/dehaze/adaptive/recover.h"

constexpr int WARPS = 4;

/* The grid along the row that a warp's tiles lie in. Each lane works out one column. */
struct GridRow {
  CfNode nodes[CF_GRID_SIZE], steps[CF_GRID_SIZE];

  /* Only the columns under the warp's @groups from @x on are read. */
  __device__ __forceinline__ void fill (
      const CfScratch *scratch, const CfTone &tone, int x, int groups, int y)
  {
    static_assert (CF_GRID_SIZE == 32);
    int first = __float2int_rd (cf_grid_column (&tone, x));
    int count = __float2int_rd (cf_grid_column (&tone, x + groups - 1)) - first + 1;
    int column = (first + min ((int) threadIdx.x, count)) & 31;
    CfNeighbours rows = cf_grid_rows (&tone, y);
    CfNode own = {}, step = {};

#pragma unroll
    for (int f = 0; f < CF_NODE_FIELDS; f++) {
      own.field[f] = cf_mix (cf_grid_at (scratch, f, column, rows.first),
          cf_grid_at (scratch, f, column, rows.second), rows.weight);
      step.field[f] = __shfl_sync (~0u, own.field[f], threadIdx.x + 1) - own.field[f];
    }
    if ((int) threadIdx.x < count) {
      nodes[column] = own;
      steps[column] = step;
    }
    __syncwarp ();
  }

  __device__ __forceinline__ CfNode at (const CfTone &tone, int x) const
  {
    constexpr float BIAS = 1.5f * CF_INTEGER_BIAS;
    float place = cf_grid_column (&tone, x), biased = __fadd_rd (place, BIAS);
    float way = place - (biased - BIAS);
    unsigned column = __float_as_uint (biased) % CF_GRID_SIZE;
    CfNode node = nodes[column], step = steps[column];

#pragma unroll
    for (int f = 0; f < CF_NODE_FIELDS; f++)
      node.field[f] += way * step.field[f];
    return node;
  }
};

/* A bit for each group that holds scenery. */
template <typename Tile>
static __device__ __forceinline__ unsigned
find_scenery (const CfAdaptive &adaptive, const Tile &tile)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT;
  const CfBorders *borders = &adaptive.job.state->adaptive.summary.borders;
  unsigned scenery = 0;

#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    CfGroup group = { { tile.first[0][i * WIDTH] }, tile.second[i], tile.third[i] };

    scenery |= cf_group_is_scenery (&adaptive, borders, &group, tile.x + i * WIDTH, tile.y) << i;
  }
  return scenery;
}

/* @groups has a bit for each that is to change. */
template <typename Tile>
static __device__ __forceinline__ void
denoise (
    const CfDehazeJob &job, const GridRow &row, const CfTone &tone, unsigned groups, Tile &tile)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT;
  Tile corrections;

  corrections.place (job.correction, tile.x, tile.y);
  corrections.load (job.correction);
#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    float gain = row.at (tone, (tile.x >> Tile::X_SHIFT) + i).field[CF_NODE_GAIN];
    CfGroup group, correction;

    CF_GROUP_LOAD (group, tile, i, WIDTH, Tile::HEIGHT);
    CF_GROUP_LOAD (correction, corrections, i, WIDTH, Tile::HEIGHT);
    cf_group_denoise (
        &group, WIDTH * Tile::HEIGHT, &correction, &job.src.format, groups >> i & 1 ? gain : 1);
    CF_GROUP_STORE (group, tile, i, WIDTH, Tile::HEIGHT);
  }
}

/* Whole and aligned tiles in the usual view have kernels without the others' branches. */
enum class Case {
  SDR,
  HDR,
  ANY
};

/* With nine blocks on each multiprocessor, an H100 takes all of a 1080p frame in 4:2:0 at once. */
template <typename Tile, Case Kind>
constexpr int RESIDENT_BLOCKS = Kind == Case::ANY ? 4
    : Kind == Case::SDR &&Tile::Y_SHIFT           ? 9
                                                  : 7;

template <typename Tile, Case Kind>
static __global__ void __launch_bounds__ (
    32 * WARPS, cf_resident_blocks (32 * WARPS, RESIDENT_BLOCKS<Tile, Kind>))
    recover (const __grid_constant__ CfAdaptive adaptive)
{
  constexpr int WIDTH = 1 << Tile::X_SHIFT, PIXELS = WIDTH * Tile::HEIGHT;
  constexpr int GROUPS = 32 * Tile::CHROMA_WIDTH;
  const CfDehazeJob &job = adaptive.job;
  __shared__ GridRow rows[WARPS];
  Tile tile;
  bool is_inside = tile.claim (job.src);

  /* The stages before this only read the frame. */
  if (is_inside)
    tile.load (job.src);
  cf_await_kernel_before ();

  const CfBorders *borders = &job.state->adaptive.summary.borders;
  CfTone tone = adaptive.scratch->tone;
  bool has_borders = borders->has_surround | (borders->picture.width < job.src.width) |
      (borders->picture.height < job.src.height);

  rows[threadIdx.y].fill (
      adaptive.scratch, tone, blockIdx.x * GROUPS, GROUPS, tile.y >> Tile::Y_SHIFT);
  if (!is_inside)
    return;

  unsigned scenery = tone.is_idle ? 0 : has_borders ? find_scenery (adaptive, tile) : ~0u;
  unsigned changes = scenery;
  bool is_hdr = Kind == Case::HDR || (Kind == Case::ANY && adaptive.to_sdr.needed);

#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    if (Kind == Case::ANY && tile.x + i * WIDTH < adaptive.recovery.left)
      changes &= ~(1u << i);
    if (Tile::COMPONENTS == 4 && job.src.format.has_alpha && tile.fourth[i] == 0)
      changes &= ~(1u << i);
  }
  if (job.correction.width > 0 && changes)
    denoise (job, rows[threadIdx.y], tone, changes, tile);
#pragma unroll
  for (int i = 0; i < Tile::CHROMA_WIDTH; i++) {
    CfNode node = rows[threadIdx.y].at (tone, (tile.x >> Tile::X_SHIFT) + i);
    CfGroup group = {};

    CF_GROUP_LOAD (group, tile, i, WIDTH, Tile::HEIGHT);
    if (Kind == Case::ANY && adaptive.recovery.paints)
      cf_adaptive_paint (&group, PIXELS, Tile::MODEL, &adaptive, &tone, &node, scenery >> i & 1);
    else if (changes >> i & 1 && is_hdr)
      cf_adaptive_recover (
          &group, PIXELS, Tile::MODEL, &adaptive.samples, &adaptive.curves, &tone, &node);
    else if (changes >> i & 1)
      cf_adaptive_recover (&group, PIXELS, Tile::MODEL, &adaptive.samples, NULL, &tone, &node);
    CF_GROUP_STORE (group, tile, i, WIDTH, Tile::HEIGHT);
  }
  tile.is_clipped = Kind != Case::ANY;
  tile.store (job.dst);
}

gboolean
cf_adaptive_recover_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error)
{
  const CfFrame &src = adaptive->job.src;

  return cf_with_tile (src.format, [&] (auto tile) {
    using Tile = decltype (tile);
    CfLaunch shape = Tile::cover (src.width, src.height, WARPS);
    bool is_usual = adaptive->job.settings.view == CF_DEHAZE_VIEW_RESULT &&
        src.width % Tile::WIDTH == 0 && Tile::is_aligned (src) &&
        Tile::is_aligned (adaptive->job.dst) && Tile::is_aligned (adaptive->job.correction);

    shape.starts_early = adaptive->is_alone;
    if (is_usual && !adaptive->to_sdr.needed)
      return cf_launch<recover<typename Tile::Aligned, Case::SDR>> (
          shape, stream, error, *adaptive);
    if constexpr (Tile::SAMPLE_BYTES == 2 && Tile::Y_SHIFT == 1) {
      if (is_usual)
        return cf_launch<recover<typename Tile::Aligned, Case::HDR>> (
            shape, stream, error, *adaptive);
    }
    return cf_launch<recover<Tile, Case::ANY>> (shape, stream, error, *adaptive);
  });
}
