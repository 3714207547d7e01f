/* Rotation by any angle. A block copies the source under its tile to a patch in shared memory,
 * filters the tile into a stage there, and writes that along its rows. */
#include "image/resample/patch.cuh"
#include "image/resample/warp-filters.cuh"

constexpr int THREADS = 128, COLUMNS = THREADS / CF_WARP_HEIGHT;
/* For a tile of COLUMNS by COLUMNS it holds the footprint of every CfFixedFilter. */
constexpr int MAX_PATCH_SIDE = 96;
/* Positions within a patch are fixed-point, with as many bits of fraction as a float. */
constexpr int POINT = 23;

/* A group's square tile, and its parts of shared memory, which starts with the stage. */
struct Tiling {
  int side;
  int stage_pitch, patch_pitch, size; /* in bytes */
};

struct Tilings {
  Tiling of[CF_MAX_TEXEL_GROUPS];
};

/* One axis of a tile's patch. */
struct Span {
  int first, count;
  int corner, per_x, per_y; /* fixed-point: the first tap, plus the fraction */
};

/* What takes doubles. They are slow on most GPUs, so each part is worked out by one thread. */
struct Place {
  Span across, down;
  CfCoverage coverage;
  CfEdges edges;
};

static __device__ __forceinline__ Span
find_span (const CfFilterAxis &axis, CfRect tile, int side)
{
  constexpr double UNIT = 1 << POINT;
  CfFootprint footprint = cf_footprint (&axis, tile.x, tile.y, side);

  return { footprint.first, footprint.count,
    __float2int_rn ((footprint.corner - (axis.reach - 1)) * (float) UNIT),
    __double2int_rn (axis.position.per_x * UNIT), __double2int_rn (axis.position.per_y * UNIT) };
}

static __device__ __forceinline__ float
fraction_of (int position)
{
  return __int_as_float ((position & ((1 << POINT) - 1)) | 0x3f800000) - 1;
}

/* A thread's texels: every `rows`th from its first, in every COLUMNSth column. */
struct Share {
  int x, y, rows;

  __device__ __forceinline__ explicit Share (int side)
  {
    int shift = __ffs (min (side, COLUMNS)) - 1;
    int along = threadIdx.x / 32 * CF_WARP_WIDTH + threadIdx.x % CF_WARP_WIDTH;

    x = along & ((1 << shift) - 1);
    y = (along >> shift) * CF_WARP_HEIGHT + threadIdx.x % 32 / CF_WARP_WIDTH;
    rows = THREADS >> shift;
  }
};

/* Calls keep (place in the stage, texel) for each of the thread's. */
template <typename Filter, typename Sum, typename Keep>
static __device__ __forceinline__ void
filter_share (const CfTexelGroup &group, const Tiling &tiling, const Place &place, Share share,
    const uint8_t *patch, uint8_t *stage, Keep keep)
{
  using Word = typename Sum::Word;
  /* A write to the stage would hold back the reads after it. */
  constexpr int AT_ONCE = Filter::TAPS == 2 ? 4 : Filter::TAPS == 3 ? 2 : 1;
  const Span across = place.across, down = place.down;

#pragma unroll 1
  for (int x = share.x; x < tiling.side; x += COLUMNS) {
    int u = across.corner + x * across.per_x + share.y * across.per_y;
    int v = down.corner + x * down.per_x + share.y * down.per_y;
    uint8_t *to = stage + share.y * tiling.stage_pitch + x * sizeof (Word);

#pragma unroll 1
    for (int y = share.y; y < tiling.side; y += AT_ONCE * share.rows) {
      uint32_t texels[AT_ONCE];

#pragma unroll
      for (uint32_t &texel : texels) {
        texel = Filter::template apply<Sum> (group,
            patch + (v >> POINT) * tiling.patch_pitch + (u >> POINT) * sizeof (Word),
            tiling.patch_pitch, fraction_of (u), fraction_of (v));
        u += share.rows * across.per_y;
        v += share.rows * down.per_y;
      }
#pragma unroll
      for (uint32_t texel : texels) {
        keep (*(Word *) to, texel);
        to += share.rows * tiling.stage_pitch;
      }
    }
  }
}

template <typename Filter, typename Texel>
static __device__ __forceinline__ void
filter_tile (const CfTexelGroup &group, const Tiling &tiling, const Place &place, Share share,
    const uint8_t *patch, uint8_t *stage)
{
  using Word = typename Texel::Word;
  bool is_weighted = Texel::CHANNELS == 4 && cf_weighs_by_alpha (&group), lacks_colour = false;

  if constexpr (Texel::CHANNELS == 4) {
    if (is_weighted)
      filter_share<Filter, CfPatchSum<Texel, true>> (
          group, tiling, place, share, patch, stage, [&] (Word &staged, uint32_t texel) {
            staged = texel;
            lacks_colour |= texel == 0;
          });
  }
  /* An area with no alpha keeps its colour. */
  if (!is_weighted || lacks_colour)
    filter_share<Filter, CfPatchSum<Texel, false>> (
        group, tiling, place, share, patch, stage, [&] (Word &staged, uint32_t texel) {
          if (!is_weighted || staged == 0)
            staged = texel;
        });
}

template <typename Word>
static __device__ __forceinline__ void
store_stage (const CfTexelGroup &group, CfRect tile, const uint8_t *stage, int pitch)
{
  auto at = [&] (int x, int y) { return stage + y * pitch + x * sizeof (Word); };

  cf_store_tile<Word, THREADS> (
      group, tile, [&] (int x, int y) { return *(const Word *) at (x, y); },
      [&] (int x, int y) { return *(const uint4 *) at (x, y); });
}

template <typename Filter, typename Texel>
static __device__ __forceinline__ void
warp_tile (const CfOutline &outline, const CfTexelGroup &group, const Tiling &tiling, CfRect tile,
    const Place &place, uint8_t *stage)
{
  using Word = typename Texel::Word;
  uint8_t *patch = stage + tiling.side * tiling.stage_pitch;
  Share share (Filter::TAPS ? COLUMNS : tiling.side);

  if (place.coverage == CF_COVERAGE_NONE) {
    cf_store_background<Word, THREADS> (group, tile);
    return;
  }
  patch += cf_load_patch<Word, THREADS> (patch, tiling.patch_pitch, group,
      { place.across.first, place.down.first, place.across.count, place.down.count });
  __syncthreads ();
  filter_tile<Filter, Texel> (group, tiling, place, share, patch, stage);
  if (place.coverage == CF_COVERAGE_PARTIAL) {
    const CfEdges edges = place.edges;

#pragma unroll 1
    for (int x = share.x; x < tile.width; x += COLUMNS) {
#pragma unroll 1
      for (int y = share.y; y < tile.height; y += share.rows)
        cf_blend_edge<Texel> (
            outline, edges, group, x, y, ((Word *) (stage + y * tiling.stage_pitch))[x]);
    }
  }
  __syncthreads ();
  store_stage<Word> (group, tile, stage, tiling.stage_pitch);
}

template <typename Sample, typename Filter>
static __global__ void
__launch_bounds__ (THREADS)
    warp (const __grid_constant__ CfResampleBatch batch, const __grid_constant__ Tilings tilings)
{
  extern __shared__ __align__ (16) uint8_t shared[];
  __shared__ Place place;
  const CfTexelGroup &group = batch.group ();
  const Tiling &tiling = tilings.of[batch.index ()];
  int side = tiling.side, x = blockIdx.x * side, y = batch.block_row () * side;
  CfRect tile = { x, y, min (side, group.dst.width - x), min (side, group.dst.height - y) };

  if (tile.width <= 0)
    return;
  if (threadIdx.x == 0)
    place.across = find_span (group.across, tile, side);
  else if (threadIdx.x == 32)
    place.down = find_span (group.down, tile, side);
  else if (threadIdx.x == 64)
    place.coverage = cf_outline_classify (&batch.job.outline, &group, tile);
  else if (threadIdx.x == 96)
    place.edges = cf_outline_edges (&batch.job.outline, &group, tile);
  __syncthreads ();
  cf_with_texel<Sample> (group, [&] (auto type) {
    warp_tile<Filter, decltype (type)> (batch.job.outline, group, tiling, tile, place, shared);
  });
}

/* The largest tile whose patch fits, or one of no size. */
static Tiling
choose_tiling (const CfTexelGroup &group)
{
  int bytes = group.channels == 3 ? 4 : cf_texel_bytes (&group);

  for (int side = bytes == 1 ? 2 * COLUMNS : COLUMNS; side >= CF_WARP_WIDTH; side /= 2) {
    double width = cf_footprint_limit (&group.across, side);
    double height = cf_footprint_limit (&group.down, side);

    if (MAX (width, height) > MAX_PATCH_SIDE)
      continue;

    /* The padding keeps the rows of a warp in different banks. */
    Tiling tiling = { side,
      MAX (side * bytes, CF_VECTOR_BYTES) + MAX (CF_WARP_WIDTH * bytes, CF_VECTOR_BYTES),
      cf_patch_pitch ((int) width, bytes) };

    tiling.size = side * tiling.stage_pitch + (int) height * tiling.patch_pitch + CF_VECTOR_BYTES;
    return tiling;
  }
  return {};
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

    const Tiling &tiling = tilings.of[batch.job.n_groups] = choose_tiling (group);

    batch.add_tiles (group, tiling.side, tiling.side);
    shared_bytes = MAX (shared_bytes, (size_t) tiling.size);
  }

  CfLaunch shape = { batch.grid, THREADS, shared_bytes };
  if (job.group[0].sample_bytes == 1)
    return cf_launch<warp<uint8_t, Filter>> (shape, stream, error, batch, tilings);
  return cf_launch<warp<uint16_t, Filter>> (shape, stream, error, batch, tilings);
}

gboolean
cf_resample_warp_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error)
{
  CfInterpolation filter = job.group[0].across.filter;
  unsigned taken = 0;
  double pace = 0;
  bool is_widened = false;

  for (int i = 0; i < job.n_groups; i++) {
    const CfTexelGroup &group = job.group[i];

    if (!(pending >> i & 1) || cf_texel_bytes (&group) > 4 || choose_tiling (group).side == 0)
      continue;
    taken |= 1u << i;
    filter = group.across.filter;
    for (const CfFilterAxis *axis : { &group.across, &group.down }) {
      pace = MAX (pace, hypot (axis->position.per_x, axis->position.per_y));
      is_widened = is_widened || axis->narrowing < 1;
    }
  }
  if (!taken)
    return TRUE;
  pending &= ~taken;

  if (filter == CF_INTERPOLATION_NEAREST || (float) pace > 2)
    return launch<CfAnyFilter> (job, taken, stream, error);
  if (filter == CF_INTERPOLATION_BILINEAR && is_widened)
    return pace <= 1.5 ? launch<CfFixedFilter<3, true>> (job, taken, stream, error)
                       : launch<CfFixedFilter<4, true>> (job, taken, stream, error);
  if (is_widened)
    return launch<CfAnyFilter> (job, taken, stream, error);
  if (filter == CF_INTERPOLATION_BILINEAR)
    return launch<CfFixedFilter<2, false>> (job, taken, stream, error);
  if (filter == CF_INTERPOLATION_BICUBIC)
    return launch<CfFixedFilter<4, false>> (job, taken, stream, error);
  return launch<CfFixedFilter<6, false>> (job, taken, stream, error);
}
