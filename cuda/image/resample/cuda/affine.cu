/* Rotation by any angle. A block copies the source under its tile to a patch in shared memory,
 * filters the tile into a stage there, and writes that along its rows. */
#include "image/resample/cuda/affine-tiling.cuh"

constexpr int THREADS = CF_TILE_SIDE * CF_WARP_HEIGHT;
/* Packed RGB with three taps gains more from warps than from registers. */
constexpr int THREE_TAP_BLOCKS = 12;

struct Tilings {
  CfAffineTiling of[CF_MAX_TEXEL_GROUPS];
};

/* A block's work. A thread takes every `rows`th texel from its first, in every CF_TILE_SIDEth
 * column. */
struct Work {
  const CfTexelGroup &group;
  const CfAffineTiling &tiling;
  int side;
  CfSpan across, down;
  int x, y, rows;
  const uint8_t *patch;
};

/* Where a tile's texels go. */
struct Target {
  uint8_t *corner;
  ptrdiff_t pitch;
};

/* Calls keep (place in the target, texel) for each of the thread's. */
template <typename Filter, typename Sum, typename Keep>
static __device__ __forceinline__ void
filter_texels (const Work &work, Target target, Keep keep)
{
  using Word = typename Sum::Word;
  /* A write would hold back the reads after it. */
  constexpr int AT_ONCE = Filter::TAPS == 2 ? 4 : Filter::TAPS == 3 && sizeof (Word) < 4 ? 2 : 1;
  const CfSpans &across = work.tiling.across, &down = work.tiling.down;
  int pitch = work.tiling.patch_pitch;

#pragma unroll 1
  for (int left = 0; left < work.side; left += CF_TILE_SIDE) {
    int x = left + work.x;
    int u = work.across.corner + x * across.per_x + work.y * across.per_y;
    int v = work.down.corner + x * down.per_x + work.y * down.per_y;
    uint8_t *to = target.corner + work.y * target.pitch + x * sizeof (Word);

#pragma unroll 1
    for (int y = work.y; y < work.side; y += AT_ONCE * work.rows) {
      uint32_t texels[AT_ONCE];

#pragma unroll
      for (uint32_t &texel : texels) {
        texel = Filter::template apply<Sum> (work.group,
            work.patch + (v >> CfPhase::BITS) * pitch + (u >> CfPhase::BITS) * sizeof (Word), pitch,
            CfPhase (u), CfPhase (v));
        u += work.rows * across.per_y;
        v += work.rows * down.per_y;
      }
#pragma unroll
      for (uint32_t texel : texels) {
        keep (*(Word *) to, texel);
        to += work.rows * target.pitch;
      }
    }
  }
}

template <typename Filter, typename Texel>
static __device__ __forceinline__ void
filter_tile (const Work &work, Target target)
{
  using Word = typename Texel::Word;
  bool is_weighted = Texel::CHANNELS == 4 && cf_weighs_by_alpha (&work.group);
  uint32_t least = is_weighted ? UINT_MAX : 0;

  if constexpr (Texel::CHANNELS == 4) {
    if (is_weighted)
      filter_texels<Filter, CfPatchSum<Texel, true>> (
          work, target, [&] (Word &place, uint32_t texel) {
            place = texel;
            least = min (least, texel);
          });
  }
  /* An area with no alpha keeps its colour. */
  if (least == 0)
    filter_texels<Filter, CfPatchSum<Texel, false>> (
        work, target, [&] (Word &place, uint32_t texel) {
          if (!is_weighted || place == 0)
            place = texel;
        });
}

template <typename Texel>
static __device__ __forceinline__ void
store_stage (
    const CfOutline &outline, const Work &work, CfRect tile, CfCoverage coverage, Target stage)
{
  using Word = typename Texel::Word;
  auto at = [&] (int x, int y) { return (Word *) (stage.corner + y * (int) stage.pitch) + x; };

  if (coverage == CF_COVERAGE_PARTIAL) {
    const CfEdges edges = cf_outline_edges (&outline, &work.group, tile);

#pragma unroll 1
    for (int x = work.x; x < tile.width; x += CF_TILE_SIDE) {
#pragma unroll 1
      for (int y = work.y; y < tile.height; y += work.rows)
        cf_blend_edge<Texel> (outline, edges, work.group, x, y, *at (x, y));
    }
  }
  __syncthreads ();
  cf_store_tile<Word, THREADS> (
      work.group, tile, [&] (int x, int y) { return *at (x, y); },
      [&] (int x, int y) { return *(const uint4 *) at (x, y); });
}

template <typename Filter, typename Texel>
static __device__ __forceinline__ void
affine_tile (
    const CfOutline &outline, const CfTexelGroup &group, const CfAffineTiling &tiling, int row)
{
  using Word = typename Texel::Word;
  extern __shared__ __align__ (16) uint8_t shared[];
  int side = Filter::TAPS && sizeof (Word) > 1 ? CF_TILE_SIDE : tiling.side;
  int left = blockIdx.x * side, top = row * side;
  CfRect tile = { left, top, min (side, group.dst.width - left),
    min (side, group.dst.height - top) };
  CfSpan across = tiling.across.of_tile (blockIdx.x, row);
  CfSpan down = tiling.down.of_tile (blockIdx.x, row);
  CfCoverage coverage = tiling.classify (outline, group, tile, across, down);

  if (tile.width <= 0)
    return;
  if (coverage == CF_COVERAGE_NONE) {
    cf_store_background<Word, THREADS> (group, tile);
    return;
  }

  Target stage = { shared, cf_stage_pitch (side, sizeof (Word)) };
  uint8_t *patch = shared + side * (int) stage.pitch;
  int lead = cf_load_patch<Word, THREADS> (patch, tiling.patch_pitch, group, tiling.reads_vectors,
      { across.first, down.first, across.count, down.count });
  unsigned columns = Filter::TAPS ? CF_TILE_SIDE : min (side, CF_TILE_SIDE);
  unsigned along = threadIdx.x / 32 * CF_WARP_WIDTH + threadIdx.x % CF_WARP_WIDTH;
  Work work = { group, tiling, side, across, down, (int) (along % columns),
    (int) ((Filter::TAPS ? 0 : along / columns * CF_WARP_HEIGHT) +
        threadIdx.x % 32 / CF_WARP_WIDTH),
    (int) (THREADS / columns), patch + lead };
  /* A warp's row of these fills a sector of memory by itself. */
  bool is_direct = Texel::CHANNELS == 4 && coverage == CF_COVERAGE_FULL && group.whole &&
      min (tile.width, tile.height) == side;

  __syncthreads ();
  filter_tile<Filter, Texel> (work,
      is_direct ? Target{ cf_texel_address (&group, &group.dst, left, top), group.dst.stride }
                : stage);
  if (!is_direct)
    store_stage<Texel> (outline, work, tile, coverage, stage);
}

/* Packed RGB is one group, whose settings then lie where an instruction reads them for free. */
template <typename Sample, typename Filter, bool Packed>
static __global__ void
__launch_bounds__ (
    THREADS, Packed &&Filter::TAPS == 3 ? cf_resident_blocks (THREADS, THREE_TAP_BLOCKS) : 0)
    affine (const __grid_constant__ CfResampleBatch batch, const __grid_constant__ Tilings tilings)
{
  const CfResampleJob &job = batch.job;

  if constexpr (Packed)
    affine_tile<Filter, CfTexelType<Sample, 4>> (
        job.outline, job.group[0], tilings.of[0], blockIdx.y);
  else if (batch.group ().channels == 1)
    affine_tile<Filter, CfTexelType<Sample, 1>> (
        job.outline, batch.group (), tilings.of[batch.index ()], batch.block_row ());
  else
    affine_tile<Filter, CfTexelType<Sample, 2>> (
        job.outline, batch.group (), tilings.of[batch.index ()], batch.block_row ());
}

template <typename Filter>
static gboolean
launch (const CfResampleJob &job, unsigned groups, CfStream *stream, GError **error)
{
  CfResampleBatch batch (job.outline);
  Tilings tilings = {};
  size_t shared_bytes = 0;

  for (int i = 0; i < job.n_groups; i++) {
    CfTexelGroup group = job.group[i];

    if (!(groups >> i & 1))
      continue;
    if (Filter::TAPS)
      group.across.taps = group.down.taps = Filter::TAPS;

    const CfAffineTiling &tiling = tilings.of[batch.job.n_groups] =
        CfAffineTiling (group, job.outline);

    batch.add_tiles (group, tiling.side, tiling.side);
    shared_bytes = MAX (shared_bytes, (size_t) tiling.shared_bytes);
  }

  CfLaunch shape = { batch.grid, THREADS, shared_bytes };
  if (job.group[0].channels > 2)
    return cf_launch<affine<uint8_t, Filter, true>> (shape, stream, error, batch, tilings);
  if (job.group[0].sample_bytes == 1)
    return cf_launch<affine<uint8_t, Filter, false>> (shape, stream, error, batch, tilings);
  return cf_launch<affine<uint16_t, Filter, false>> (shape, stream, error, batch, tilings);
}

gboolean
cf_resample_affine_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error)
{
  CfInterpolation filter = job.group[0].across.filter;
  unsigned taken = 0;
  double ratio = 0;
  bool is_widened = false;
  int taps = 0;

  for (int i = 0; i < job.n_groups; i++) {
    const CfTexelGroup &group = job.group[i];

    if (!(pending >> i & 1) || cf_texel_bytes (&group) > 4 || cf_choose_tile_side (group) == 0)
      continue;
    taken |= 1u << i;
    filter = group.across.filter;
    for (const CfFilterAxis *axis : { &group.across, &group.down }) {
      ratio = MAX (ratio, hypot (axis->position.per_x, axis->position.per_y));
      taps = MAX (taps, axis->taps);
      is_widened = is_widened || axis->narrowing < 1;
    }
  }
  if (!taken)
    return TRUE;
  pending &= ~taken;

  if (filter == CF_INTERPOLATION_NEAREST || (float) ratio > 2)
    return launch<CfAnyFilter> (job, taken, stream, error);
  if (filter == CF_INTERPOLATION_BILINEAR && is_widened)
    return ratio <= 1.5 ? launch<CfFixedFilter<3, true>> (job, taken, stream, error)
                        : launch<CfFixedFilter<4, true>> (job, taken, stream, error);
  if (filter == CF_INTERPOLATION_BICUBIC && taps == 5)
    return launch<CfFixedFilter<5, true>> (job, taken, stream, error);
  if (is_widened)
    return launch<CfAnyFilter> (job, taken, stream, error);
  if (filter == CF_INTERPOLATION_BILINEAR)
    return launch<CfFixedFilter<2, false>> (job, taken, stream, error);
  if (filter == CF_INTERPOLATION_BICUBIC)
    return launch<CfFixedFilter<4, false>> (job, taken, stream, error);
  return launch<CfFixedFilter<6, false>> (job, taken, stream, error);
}
