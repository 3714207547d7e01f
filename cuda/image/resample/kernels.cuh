/* What the kernels of the three methods share. */
#pragma once

#include "image/resample/outline.h"
#include "runtime/launch.cuh"

#include <cuda_pipeline.h>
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
gboolean cf_resample_warp_cuda (
    const CfResampleJob &job, unsigned &pending, CfStream *stream, GError **error);

/* The texels of a warp, whose taps lie close together at any angle. */
constexpr int CF_WARP_WIDTH = 8, CF_WARP_HEIGHT = 4;

/* A texel as the kernels hold it. Three channels are held as four. */
template <typename Sample, int Channels>
struct CfTexelType {
  static constexpr int CHANNELS = Channels, BYTES = Channels * sizeof (Sample);
  static constexpr bool NARROW = sizeof (Sample) == 1;
  using Word =
      std::conditional_t<BYTES == 1, uint8_t, std::conditional_t<BYTES == 2, uint16_t, uint32_t>>;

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

/* Adds each of the first bytes of @first and @second, by their two @weights, to its sum. */
template <int Count>
static __device__ __forceinline__ void
cf_add_weighted_bytes (int *sums, uint32_t first, uint32_t second, uint32_t weights)
{
#pragma unroll
  for (int i = 0; i < Count; i += 2) {
    uint32_t pairs = __byte_perm (first, second, i ? 0x7362 : 0x5140);

    sums[i] = cf_dot_pair<false> (weights, pairs, sums[i]);
    if constexpr (Count > 1)
      sums[i + 1] = cf_dot_pair<true> (weights, pairs, sums[i + 1]);
  }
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

/* For small values. Adding a large one rounds them into its low bits, faster than a conversion. */
static __device__ __forceinline__ int
cf_round (float value)
{
  constexpr float ROUNDER = 3 << 22;

  return __float_as_int (value + ROUNDER) - __float_as_int (ROUNDER);
}

/* Rounds and clips. */
template <typename Texel>
static __device__ __forceinline__ uint32_t
cf_pack_samples (const CfTexelGroup &group, const float (&samples)[Texel::CHANNELS])
{
  if constexpr (Texel::NARROW) {
    int rounded[Texel::CHANNELS];

#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c++)
      rounded[c] = cf_round (samples[c]);
    return cf_pack_bytes (rounded);
  } else {
    uint32_t texel = 0;

#pragma unroll
    for (int c = 0; c < Texel::CHANNELS; c++)
      texel |= cf_texel_from_sample (&group, Texel::kind (), c, samples[c]);
    return texel;
  }
}

static __device__ __noinline__ uint32_t
cf_blend_edge (const CfOutline &outline, const CfTexelGroup &group, int x, int y, uint32_t texel)
{
  return cf_outline_blend (&outline, &group, cf_texel_kind_of (&group), x, y, texel);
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

/* Part of the source in shared memory, with the picture's edge repeated. Pitch is in bytes. */
template <typename Word, int MaxWidth, int MaxHeight, int Pitch, int Threads>
struct CfTexelCache {
  static constexpr int PER_VECTOR = CF_VECTOR_BYTES / sizeof (Word);
  static constexpr int VECTORS = (MaxWidth + 2 * (PER_VECTOR - 1)) / PER_VECTOR;
  static_assert (VECTORS * CF_VECTOR_BYTES <= Pitch);

  /* Returns where the first texel of @area lies in @patch, in bytes. The block must then sync. */
  static __device__ __forceinline__ int load (
      uint8_t *patch, const CfTexelGroup &group, CfRect area)
  {
    int left = area.x & -PER_VECTOR, vectors = (area.x + area.width - left - 1) / PER_VECTOR + 1;

    if (cf_suits_vectors<Word> (group, group.src) && left >= 0 &&
        left + vectors * PER_VECTOR <= group.src.width)
      load_vectors (patch, group.src, { left, area.y, vectors, area.height });
    else
      load_texels (patch + (area.x - left) * sizeof (Word), group, area);
    return (area.x - left) * sizeof (Word);
  }

private:
  static __device__ __forceinline__ const uint4 *locate (const CfTexels &src, CfRect area, int y)
  {
    int row = min (max (area.y + y, 0), src.height - 1);

    return (const uint4 *) (src.data + row * src.stride + area.x * sizeof (Word));
  }

  static __device__ __forceinline__ void load_vectors (
      uint8_t *patch, const CfTexels &src, CfRect area)
  {
    constexpr int ROWS = Threads / VECTORS, ROUNDS = (MaxHeight + ROWS - 1) / ROWS;
    int x = threadIdx.x % VECTORS, top = threadIdx.x / VECTORS;

    if (x >= area.width || top >= ROWS)
      return;
    patch += x * CF_VECTOR_BYTES;
    if constexpr (Pitch % CF_VECTOR_BYTES == 0) {
#pragma unroll 2
      for (int y = top; y < area.height; y += ROWS)
        __pipeline_memcpy_async (patch + y * Pitch, locate (src, area, y) + x, CF_VECTOR_BYTES);
      __pipeline_commit ();
      __pipeline_wait_prior (0);
    } else {
      /* All loads are in flight before the first is used. */
      uint4 held[ROUNDS];

#pragma unroll
      for (int round = 0, y = top; round < ROUNDS; round++, y += ROWS) {
        if (y < area.height)
          held[round] = __ldg (locate (src, area, y) + x);
      }
#pragma unroll
      for (int round = 0, y = top; round < ROUNDS && y < area.height; round++, y += ROWS) {
        auto *to = (uint32_t *) (patch + y * Pitch);

        to[0] = held[round].x;
        to[1] = held[round].y;
        to[2] = held[round].z;
        to[3] = held[round].w;
      }
    }
  }

  static __device__ __forceinline__ void load_texels (
      uint8_t *patch, const CfTexelGroup &group, CfRect area)
  {
    constexpr int COLUMNS = 64, ROWS = Threads / COLUMNS, HELD = 4;

    for (int x = threadIdx.x % COLUMNS; x < area.width; x += COLUMNS) {
      int column = min (max (area.x + x, 0), group.src.width - 1);

#pragma unroll 1
      for (int top = threadIdx.x / COLUMNS; top < area.height; top += ROWS * HELD) {
        uint32_t held[HELD];

#pragma unroll
        for (int i = 0; i < HELD; i++)
          held[i] = cf_texel_read (&group, cf_word_kind<Word> (group), column,
              min (max (area.y + top + i * ROWS, 0), group.src.height - 1));
#pragma unroll
        for (int i = 0; i < HELD; i++) {
          if (top + i * ROWS < area.height)
            ((Word *) (patch + (top + i * ROWS) * Pitch))[x] = held[i];
        }
      }
    }
  }
};

/* Has the block write @tile, which lies inside the frame. fetch (x, y) gives its texels. */
template <typename Word, int Threads, typename Fetch>
static __device__ __forceinline__ void
cf_store_tile (const CfTexelGroup &group, CfRect tile, Fetch fetch)
{
  /* A warp writes 64 bytes of 8 rows, which keeps a turn's reads in different banks. */
  constexpr int PER_VECTOR = CF_VECTOR_BYTES / sizeof (Word), PER_INTEGER = PER_VECTOR / 4,
                LANES = 4;

  if (!cf_suits_vectors<Word> (group, group.dst) || (tile.x | tile.width) % PER_VECTOR) {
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
    for (int x = threadIdx.x % LANES * PER_VECTOR; x < tile.width; x += LANES * PER_VECTOR) {
      uint32_t out[4] = {};

#pragma unroll
      for (int i = 0; i < PER_VECTOR; i++)
        out[i / PER_INTEGER] |= (uint32_t) (Word) fetch (x + i, y)
            << i % PER_INTEGER * 8 * sizeof (Word);
      *(uint4 *) (row + x) = make_uint4 (out[0], out[1], out[2], out[3]);
    }
  }
}

template <typename Word, int Threads>
static __device__ __forceinline__ void
cf_store_background (const CfTexelGroup &group, CfRect tile)
{
  cf_store_tile<Word, Threads> (
      group, tile, [&] (int, int) { return (uint32_t) group.background; });
}
