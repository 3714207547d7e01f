/* Subsampled 8-bit YUV, four samples to a word. It has so few bytes that a tile's arithmetic would
 * take longer than the pass over memory.
 *
 * Bits 16 to 23 of a float that is otherwise zero count evenly from 0 to 255, in units of 2^-133.
 * So a byte shuffle makes a float of a sample, and the upper half of a result is its sample again:
 * as a signed integer, it is negative or above 255 where the result is. Two are clipped at once. */
#pragma once

#include "image/tile.cuh"
#include "ops/color/color.h"

constexpr int WORDS = 4, WORDS_WIDTH = 4 * WORDS;
constexpr int LEVEL_EXPONENT = -133;

/* Chroma is in the order of its bytes. The limits are twice in a word. */
struct WordMaths {
  CfMatrix matrix;
  uint32_t low, high[2];
};

static __device__ __forceinline__ float
get_level (uint32_t word, int byte)
{
  return __uint_as_float (__byte_perm (word, 0, 0x4044 + (byte << 8)));
}

/* cf_range_clip() on four results. */
static __device__ __forceinline__ uint32_t
clip_word (const float (&results)[4], uint32_t input, uint32_t low, uint32_t high)
{
  uint32_t pairs[2];

#pragma unroll
  for (int i = 0; i < 2; i++) {
    uint32_t before = __byte_perm (input, 0, i ? 0x4341 : 0x4240);
    uint32_t after =
        __byte_perm (__float_as_uint (results[i]), __float_as_uint (results[i + 2]), 0x7632);

    pairs[i] = __vmins2 (__vmaxs2 (after, __vmins2 (low, before)), __vmaxs2 (high, before));
  }
  return pairs[0] + pairs[1] * 256;
}

/* Four pixels of each row, and their two pairs of chroma. */
template <int Rows>
static __device__ __forceinline__ void
recolor_words (const WordMaths &maths, uint32_t (&luma)[Rows], uint32_t &chroma)
{
  const auto &m = maths.matrix.m;
  float new_luma[Rows][4], new_chroma[4];

#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    float a = get_level (chroma, i), b = get_level (chroma, i + 1), sum = 0;
    float shared = m[0][1] * a + (m[0][2] * b + m[0][3]);

#pragma unroll
    for (int j = 0; j < 2 * Rows; j++) {
      float level = get_level (luma[j / 2], i + j % 2);

      new_luma[j / 2][i + j % 2] = m[0][0] * level + shared;
      sum = j ? sum + level : level;
    }
    new_chroma[i] = cf_matrix_row (&maths.matrix, 1, sum, a, b);
    new_chroma[i + 1] = cf_matrix_row (&maths.matrix, 2, sum, a, b);
  }
#pragma unroll
  for (int r = 0; r < Rows; r++)
    luma[r] = clip_word (new_luma[r], luma[r], maths.low, maths.high[0]);
  chroma = clip_word (new_chroma, chroma, maths.low, maths.high[1]);
}

template <int Bytes>
using Words = CfRun<uint8_t, Bytes, true>;

static __device__ __forceinline__ uint8_t *
find_words (const CfFrame &frame, int plane, int offset, int y)
{
  return frame.plane[plane].data + y * frame.plane[plane].stride + offset;
}

/* A thread takes 16 pixels of two rows. */
template <int Planes>
static __global__ void
recolor_420 (const __grid_constant__ CfColorJob job, const __grid_constant__ WordMaths maths)
{
  constexpr int CHROMA_BYTES = WORDS_WIDTH / (Planes - 1);
  int x = (int) (blockIdx.x * blockDim.x + threadIdx.x) * WORDS_WIDTH;
  int y = (int) (blockIdx.y * blockDim.y + threadIdx.y);
  Words<WORDS_WIDTH> luma[2];
  Words<CHROMA_BYTES> chroma[Planes - 1];

  if (x >= job.src.width || 2 * y >= job.src.height)
    return;
#pragma unroll
  for (int r = 0; r < 2; r++)
    luma[r].load (find_words (job.src, 0, x, 2 * y + r), 0);
#pragma unroll
  for (int p = 1; p < Planes; p++)
    chroma[p - 1].load (find_words (job.src, p, x / (Planes - 1), y), 0);

  auto mingle = [&] (uint32_t even, uint32_t odd) {
#pragma unroll
    for (int i = 0; Planes == 3 && i < WORDS / 2; i++) {
      uint32_t &first = chroma[0].word[i], &second = chroma[Planes - 2].word[i], old = first;

      first = __byte_perm (old, second, even);
      second = __byte_perm (old, second, odd);
    }
  };
  mingle (0x5140, 0x7362);
#pragma unroll
  for (int i = 0; i < WORDS; i++) {
    uint32_t rows[2] = { luma[0].word[i], luma[1].word[i] };

    recolor_words (maths, rows, chroma[i % (Planes - 1)].word[i / (Planes - 1)]);
    luma[0].word[i] = rows[0];
    luma[1].word[i] = rows[1];
  }
  mingle (0x6420, 0x7531);

#pragma unroll
  for (int r = 0; r < 2; r++)
    luma[r].store (find_words (job.dst, 0, x, 2 * y + r), 0);
#pragma unroll
  for (int p = 1; p < Planes; p++)
    chroma[p - 1].store (find_words (job.dst, p, x / (Planes - 1), y), 0);
}

/* A thread takes 8 pixels of two rows. */
static __global__ void
recolor_packed (const __grid_constant__ CfColorJob job, const __grid_constant__ WordMaths maths)
{
  int offset = (int) (blockIdx.x * blockDim.x + threadIdx.x) * WORDS_WIDTH;
  int y = (int) (blockIdx.y * blockDim.y + threadIdx.y) * 2;
  bool luma_is_odd = job.src.format.component[0].offset;
  Words<WORDS_WIDTH> rows[2];

  if (offset >= 2 * job.src.width || y >= job.src.height)
    return;
#pragma unroll
  for (int r = 0; r < 2; r++)
    rows[r].load (find_words (job.src, 0, offset, y + r), 0);
#pragma unroll
  for (int r = 0; r < 2; r++) {
#pragma unroll
    for (int i = 0; i < WORDS; i += 2) {
      uint32_t &left = rows[r].word[i], &right = rows[r].word[i + 1];
      uint32_t luma[1] = { __byte_perm (left, right, luma_is_odd ? 0x7531 : 0x6420) };
      uint32_t chroma = __byte_perm (left, right, luma_is_odd ? 0x6420 : 0x7531);

      recolor_words (maths, luma, chroma);
      left = __byte_perm (luma[0], chroma, luma_is_odd ? 0x1504 : 0x5140);
      right = __byte_perm (luma[0], chroma, luma_is_odd ? 0x3726 : 0x7362);
    }
    rows[r].store (find_words (job.dst, 0, offset, y + r), 0);
  }
}

static bool
suits_words (const CfColorJob &job)
{
  const CfFormat &format = job.src.format;

  for (int p = 0; p < format.n_planes; p++) {
    const CfPlane &from = job.src.plane[p], &to = job.dst.plane[p];

    if (((uintptr_t) from.data | (uintptr_t) to.data | from.stride | to.stride) %
        (p && format.n_planes == 3 ? WORDS_WIDTH / 2 : WORDS_WIDTH))
      return false;
  }
  return format.sample_bytes == 1 && format.x_shift && (format.y_shift || format.n_planes == 1) &&
      job.src.width % WORDS_WIDTH == 0 && job.src.height % 2 == 0;
}

static WordMaths
find_word_maths (const CfColorJob &job)
{
  const CfFormat &format = job.src.format;
  bool v_is_first = format.component[2].offset < format.component[1].offset;
  const int order[4] = { 0, v_is_first ? 2 : 1, v_is_first ? 1 : 2, 3 };
  auto twice = [] (float level) { return (uint32_t) level * 0x10001; };
  WordMaths maths = { {}, twice (job.range.low[0]),
    { twice (job.range.high[0]), twice (job.range.high[1]) } };

  for (int row = 0; row < 3; row++) {
    float *factors = maths.matrix.m[row];

    for (int column = 0; column < 4; column++)
      factors[column] = job.matrix.m[order[row]][order[column]];
    /* Chroma is given the sum of its luma, and results are cut off. */
    factors[0] /= row ? (float) (2 << format.y_shift) : 1;
    factors[3] = ldexpf (factors[3] + 0.5f, LEVEL_EXPONENT);
  }
  return maths;
}

static gboolean
run_words (const CfColorJob &job, CfStream *stream, GError **error)
{
  int planes = job.src.format.n_planes, row_bytes = job.src.width * (planes == 1 ? 2 : 1);
  dim3 block (16, 8);
  CfLaunch shape = { dim3 (cf_divide_up (row_bytes, WORDS_WIDTH * block.x),
                         cf_divide_up (job.src.height, 2 * block.y)),
    block };
  WordMaths maths = find_word_maths (job);

  return planes == 1 ? cf_launch<recolor_packed> (shape, stream, error, job, maths)
      : planes == 2  ? cf_launch<recolor_420<2>> (shape, stream, error, job, maths)
                     : cf_launch<recolor_420<3>> (shape, stream, error, job, maths);
}
