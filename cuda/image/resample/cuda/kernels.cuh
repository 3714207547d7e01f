/* What the kernels of the three methods share. */
#pragma once

#include "image/resample/outline.h"
#include "runtime/launch.cuh"

#include <type_traits>

/* The groups that one launch handles. Their rows of blocks are stacked in the grid. */
struct CfResampleBatch {
  CfResampleJob job;
  int first_block_row[CF_MAX_TEXEL_GROUPS];
  dim3 grid;

  explicit CfResampleBatch (const CfOutline &outline) : job (), grid (0, 0)
  {
    job.outline = outline;
    for (int &row : first_block_row)
      row = INT_MAX;
  }

  void add (const CfTexelGroup &group, int block_columns, int block_rows)
  {
    first_block_row[job.n_groups] = grid.y;
    job.group[job.n_groups++] = group;
    grid.x = MAX ((int) grid.x, block_columns);
    grid.y += block_rows;
  }

  void add_tiles (const CfTexelGroup &group, int width, int height)
  {
    add (group, cf_divide_up (group.dst.width, width), cf_divide_up (group.dst.height, height));
  }

  __device__ __forceinline__ int index () const
  {
    return ((int) blockIdx.y >= first_block_row[1]) + ((int) blockIdx.y >= first_block_row[2]);
  }

  __device__ __forceinline__ const CfTexelGroup &group () const
  {
    return job.group[index ()];
  }

  __device__ __forceinline__ int block_row () const
  {
    return blockIdx.y - first_block_row[index ()];
  }
};

/* Each launches the groups of @job that it suits and that are still in @pending, a bit for each,
 * and takes them out. */
gboolean cf_resample_move_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error);
gboolean cf_resample_scale_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error);
gboolean cf_resample_affine_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error);

/* The texels of a warp, whose taps lie close together at any angle. */
constexpr int CF_WARP_WIDTH = 8, CF_WARP_HEIGHT = 4;

/* A texel as the kernels hold it. Three channels are held as four. */
template <typename Sample, int Channels>
struct CfTexelType {
  static constexpr int CHANNELS = Channels, BYTES = Channels * sizeof (Sample);
  static constexpr bool NARROW = sizeof (Sample) == 1;
  using Register = std::conditional_t<BYTES == 8, uint64_t, uint32_t>;
  using Word =
      std::conditional_t<BYTES == 1, uint8_t, std::conditional_t<BYTES == 2, uint16_t, Register>>;

  static __device__ __forceinline__ CfTexelKind kind ()
  {
    return { Channels, sizeof (Sample) };
  }
};

template <typename Sample, typename Function>
static __device__ __forceinline__ void
cf_with_texel (const CfTexelGroup &group, Function function)
{
  if (group.channels == 1)
    function (CfTexelType<Sample, 1> ());
  else if (group.channels == 2 || sizeof (Sample) == 2)
    function (CfTexelType<Sample, 2> ());
  else if constexpr (sizeof (Sample) == 1)
    function (CfTexelType<Sample, 4> ());
}

/* Enough of a kind to read and write texels that are held as Words. */
template <typename Word>
static __device__ __forceinline__ CfTexelKind
cf_word_kind (const CfTexelGroup &group)
{
  return { sizeof (Word) == 4 && group.channels == 3 ? 3 : (int) sizeof (Word), 1 };
}

/* Adds two products to @sum: two signed 16-bit @weights, and the low or the high two of @bytes. */
template <bool High>
static __device__ __forceinline__ int
cf_dot_pair (uint32_t weights, uint32_t bytes, int sum)
{
  if constexpr (High)
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  else
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  return sum;
}

/* Clips integers to bytes, and packs them. */
template <int Count>
static __device__ __forceinline__ uint32_t
cf_pack_bytes (const int (&values)[Count])
{
  uint32_t packed = 0;

#pragma unroll
  for (int i = (Count - 1) & ~1; i >= 0; i -= 2)
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
        : "+r"(packed)
        : "r"(Count > 1 ? values[(i + 1) % Count] : 0), "r"(values[i]));
  return packed;
}

/* Adding this rounds a small value into a float's low bits, faster than a conversion. */
constexpr float CF_ROUNDER = 3 << 22;

static __device__ __forceinline__ int
cf_round (float value)
{
  return __float_as_int (value + CF_ROUNDER) - __float_as_int (CF_ROUNDER);
}

/* Filters that weigh colour by alpha hold it as the last of four bytes. */
static __device__ __forceinline__ uint32_t
cf_put_alpha_back (const CfTexelGroup &group, uint32_t texel)
{
  return __byte_perm (texel, 0, group.alpha_channel ? 0x3210 : 0x2103);
}

/* Rounds and clips. */
template <typename Texel>
static __device__ __forceinline__ typename Texel::Register
cf_pack_samples (const CfTexelGroup &group, const float (&samples)[Texel::CHANNELS])
{
  if constexpr (Texel::NARROW) {
    int rounded[Texel::CHANNELS];

#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c++)
      rounded[c] = cf_round (samples[c]);
    return cf_pack_bytes (rounded);
  } else {
    typename Texel::Register texel = 0;

#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c++)
      texel |= cf_texel_from_sample (&group, Texel::kind (), c, samples[c]);
    return texel;
  }
}

/* Lays a texel of a tile over the background. */
template <typename Texel, typename Word>
static __device__ __forceinline__ void
cf_blend_edge (const CfOutline &outline, const CfEdges &edges, const CfTexelGroup &group, int x,
    int y, Word &texel)
{
  float cover = cf_edges_cover (&outline, &edges, &group, x, y);

  if (cover < 1)
    texel = (Word) cf_texel_over_background (&group, Texel::kind (), texel, cover);
}

constexpr int CF_VECTOR_BYTES = sizeof (uint4);

/* Whether the rows of @texels are nothing but Words, and start on a vector. */
template <typename Word>
static __device__ __forceinline__ bool
cf_suits_vectors (const CfTexelGroup &group, const CfTexels &texels)
{
  return group.step == sizeof (Word) &&
      ((uintptr_t) texels.data | (uintptr_t) texels.stride) % CF_VECTOR_BYTES == 0;
}

/* fetch (i) gives its texels. */
template <typename Word, typename Fetch>
static __device__ __forceinline__ uint4
cf_pack_vector (Fetch fetch)
{
  using Part = std::conditional_t<sizeof (Word) == 8, uint64_t, uint32_t>;
  constexpr int PER_PART = sizeof (Part) / sizeof (Word);
  union {
    Part parts[CF_VECTOR_BYTES / sizeof (Part)];
    uint4 vector;
  } out = {};

#pragma unroll
  for (int i = 0; i < (int) (CF_VECTOR_BYTES / sizeof (Word)); i++)
    out.parts[i / PER_PART] |= (Part) (Word) fetch (i) << i % PER_PART * 8 * sizeof (Word);
  return out.vector;
}

template <typename Word>
static __device__ __forceinline__ uint4
cf_repeat_texel (Word texel)
{
  return cf_pack_vector<Word> ([=] (int) { return texel; });
}

/* Has the block write @tile, which lies inside the frame. fetch (x, y) gives its texels, and
 * fetch_vector (x, y) as many of them as fill a vector. */
template <typename Word, int Threads, typename Fetch, typename FetchVector>
static __device__ __forceinline__ void
cf_store_tile (const CfTexelGroup &group, CfRect tile, Fetch fetch, FetchVector fetch_vector)
{
  /* A warp writes 64 bytes of 8 rows, which keeps a turn's reads in different banks. */
  constexpr int PER_VECTOR = CF_VECTOR_BYTES / sizeof (Word), LANES = 4;

  if (!cf_suits_vectors<Word> (group, group.dst) || (tile.x | tile.width) % PER_VECTOR) {
#pragma unroll 1
    for (int y = threadIdx.x / 32; y < tile.height; y += Threads / 32) {
#pragma unroll 1
      for (int x = threadIdx.x % 32; x < tile.width; x += 32)
        cf_texel_write (&group, cf_word_kind<Word> (group), tile.x + x, tile.y + y, fetch (x, y));
    }
    return;
  }
#pragma unroll 1
  for (int y = threadIdx.x / LANES; y < tile.height; y += Threads / LANES) {
    auto *row = (Word *) (group.dst.data + (tile.y + y) * group.dst.stride) + tile.x;

#pragma unroll 1
    for (int x = threadIdx.x % LANES * PER_VECTOR; x < tile.width; x += LANES * PER_VECTOR)
      *(uint4 *) (row + x) = fetch_vector (x, y);
  }
}

template <typename Word, int Threads, typename Fetch>
static __device__ __forceinline__ void
cf_store_tile (const CfTexelGroup &group, CfRect tile, Fetch fetch)
{
  cf_store_tile<Word, Threads> (group, tile, fetch, [&] (int x, int y) {
    return cf_pack_vector<Word> ([&] (int i) { return fetch (x + i, y); });
  });
}

template <typename Word, int Threads>
static __device__ __forceinline__ void
cf_store_background (const CfTexelGroup &group, CfRect tile)
{
  cf_store_tile<Word, Threads> (group, tile, [&] (int, int) { return (Word) group.background; });
}
