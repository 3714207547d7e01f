/* Part of the source in shared memory, with the picture's edge repeated. */
#pragma once

#include "image/resample/cuda/kernels.cuh"

#include <cuda_pipeline.h>

/* The texels between texel @x and the vector before it. A crop's corner need not start one. */
template <typename Word>
static __device__ __forceinline__ int
cf_vector_lead (const CfTexelGroup &group, int x)
{
  return ((uintptr_t) group.src.data / sizeof (Word) + x) % (CF_VECTOR_BYTES / sizeof (Word));
}

/* Whether the source can be read as vectors of Words, between its edges. */
static __host__ __device__ __forceinline__ bool
cf_reads_vectors (const CfTexelGroup &group)
{
  return group.step == cf_texel_bytes (&group) && group.whole &&
      group.src.stride % CF_VECTOR_BYTES == 0;
}

template <typename Word>
static __device__ __forceinline__ bool
cf_vector_is_inside (const CfTexelGroup &group, int x)
{
  return x >= 0 && x + (int) (CF_VECTOR_BYTES / sizeof (Word)) <= group.src.width;
}

/* The vector that starts at texel @x of row @y, for any layout and place. */
template <typename Word>
static __device__ __forceinline__ uint4
cf_assemble_vector (const CfTexelGroup &group, int x, int y)
{
  constexpr int PER_VECTOR = CF_VECTOR_BYTES / sizeof (Word);
  auto read = [&] (int column) {
    return (uint32_t) cf_texel_read (
        &group, cf_word_kind<Word> (group), min (max (column, 0), group.src.width - 1), y);
  };

  if (x <= -PER_VECTOR || x >= group.src.width)
    return cf_repeat_texel<Word> (read (x));
  return cf_pack_vector<Word> ([&] (int i) { return read (x + i); });
}

/* The bytes that a row of @width texels can take, as whole vectors. Rows are 12 or 20 banks apart,
 * which spreads a compact set of texels best. */
static inline int
cf_patch_pitch (int width, int word_bytes)
{
  int vectors = cf_divide_up ((width - 1) * word_bytes, CF_VECTOR_BYTES) + 1;

  while (vectors % 8 != 3 && vectors % 8 != 5)
    vectors++;
  return vectors * CF_VECTOR_BYTES;
}

/* Returns where the first texel of @area lies in @patch, in bytes. The block must then sync. */
template <typename Word, int Threads>
static __device__ __forceinline__ int
cf_load_patch (
    uint8_t *patch, int pitch, const CfTexelGroup &group, bool reads_vectors, CfRect area)
{
  constexpr int PER_VECTOR = CF_VECTOR_BYTES / sizeof (Word);
  constexpr int LANES = sizeof (Word) == 4 ? 16 : 8, ROWS = Threads / LANES;
  const CfTexels &src = group.src;
  int lead = cf_vector_lead<Word> (group, area.x), end = area.y + area.height;

#pragma unroll 1
  for (int along = threadIdx.x % LANES * PER_VECTOR; along < lead + area.width;
       along += LANES * PER_VECTOR) {
    int x = area.x - lead + along, y = area.y + threadIdx.x / LANES;
    uint8_t *to = patch + threadIdx.x / LANES * pitch + along * sizeof (Word);
    bool is_vector = reads_vectors && cf_vector_is_inside<Word> (group, x);
    auto copy = [&] (const uint8_t *from) { __pipeline_memcpy_async (to, from, CF_VECTOR_BYTES); };

    if (is_vector && area.y >= 0 && end <= src.height) {
      const uint8_t *from = cf_texel_address (&group, &src, x, y);

      /* Each run of copies costs three more instructions. */
#pragma unroll 1
      while (y < end) {
#pragma unroll
        for (int i = 0; i < 6; i++, y += ROWS, to += ROWS * pitch, from += ROWS * src.stride) {
          if (y < end)
            copy (from);
        }
      }
    } else {
#pragma unroll 1
      for (; y < end; y += ROWS, to += ROWS * pitch) {
        int row = min (max (y, 0), src.height - 1);

        if (is_vector)
          copy (cf_texel_address (&group, &src, x, row));
        else
          *(uint4 *) to = cf_assemble_vector<Word> (group, x, row);
      }
    }
  }
  __pipeline_commit ();
  __pipeline_wait_prior (0);
  return lead * sizeof (Word);
}
