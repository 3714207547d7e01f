/* Part of the source in shared memory, with the picture's edge repeated. */
#pragma once

#include "image/resample/kernels.cuh"

#include <cuda_pipeline.h>

/* The texels between texel @x and the vector before it. A crop's corner need not start one. */
template <typename Word>
static __device__ __forceinline__ int
cf_vector_lead (const CfTexelGroup &group, int x)
{
  return ((uintptr_t) group.src.data / sizeof (Word) + x) % (CF_VECTOR_BYTES / sizeof (Word));
}

/* Whether the vector from texel @x, which has no lead, can be read at once. */
template <typename Word>
static __device__ __forceinline__ bool
cf_has_vector (const CfTexelGroup &group, int x)
{
  return group.step == sizeof (Word) && group.whole && group.src.stride % CF_VECTOR_BYTES == 0 &&
      x >= 0 && x + (int) (CF_VECTOR_BYTES / sizeof (Word)) <= group.src.width;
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
cf_load_patch (uint8_t *patch, int pitch, const CfTexelGroup &group, CfRect area)
{
  constexpr int PER_VECTOR = CF_VECTOR_BYTES / sizeof (Word);
  constexpr int LANES = sizeof (Word) == 4 ? 16 : 8, ROWS = Threads / LANES;
  const CfTexels &src = group.src;
  int lead = cf_vector_lead<Word> (group, area.x);

#pragma unroll 1
  for (int along = threadIdx.x % LANES * PER_VECTOR; along < lead + area.width;
       along += LANES * PER_VECTOR) {
    int x = area.x - lead + along, y = area.y + threadIdx.x / LANES, end = area.y + area.height;
    uint8_t *to = patch + threadIdx.x / LANES * pitch + along * sizeof (Word);
    auto row = [&] { return min (max (y, 0), src.height - 1); };

    if (cf_has_vector<Word> (group, x)) {
      const uint8_t *top = src.data + x * sizeof (Word);

#pragma unroll 1
      for (; y < end; y += ROWS, to += ROWS * pitch)
        __pipeline_memcpy_async (to, top + row () * src.stride, CF_VECTOR_BYTES);
    } else {
#pragma unroll 1
      for (; y < end; y += ROWS, to += ROWS * pitch)
        *(uint4 *) to = cf_assemble_vector<Word> (group, x, row ());
    }
  }
  __pipeline_commit ();
  __pipeline_wait_prior (0);
  return lead * sizeof (Word);
}
