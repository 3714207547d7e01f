/* What the CPU's three methods share. */
#pragma once

#include "image/resample/outline.h"
#include "image/shuffle.h"

#include <string.h>

void cf_resample_move_cpu (const CfTexelGroup *group, CfWorkers *workers);
void cf_resample_scale_cpu (
    const CfTexelGroup *group, const CfOutline *outline, CfWorkers *workers);
void cf_resample_affine_cpu (
    const CfTexelGroup *group, const CfOutline *outline, CfWorkers *workers);

#define CF_CPU_TILE 32

/* Vector loops hold a texel as 32-bit words: one, or two for 64-bit formats. */
CF_INLINE int
cf_texel_words (const CfTexelGroup *group)
{
  return cf_texel_bytes (group) > 4 ? 2 : 1;
}

/* The group that one @word of each texel makes, for code that only moves them. */
CF_INLINE CfTexelGroup
cf_word_group (const CfTexelGroup *group, int word)
{
  CfTexelGroup part = *group;

  part.channels /= cf_texel_words (group);
  part.src.data += word * sizeof (uint32_t);
  part.dst.data += word * sizeof (uint32_t);
  part.background = (uint32_t) (group->background >> 32 * word);
  return part;
}

CF_INLINE float
cf_words_sample (const CfTexelGroup *group, CfTexelKind kind, int channel, const uint32_t words[2])
{
  int per_word = 4 / kind.sample_bytes;

  return cf_texel_sample (group, kind, channel % per_word, words[channel / per_word]);
}

CF_INLINE void
cf_pack_sums_as (const CfTexelGroup *restrict group, const float *restrict sums, int count,
    uint32_t *restrict low, uint32_t *restrict high, CfTexelKind kind, int alpha)
{
  int per_word = 4 / kind.sample_bytes;

#pragma GCC unroll 1
  for (int i = 0; i < count; i++) {
    float color_scale = alpha < 0 ? 1 : 1 / (fabsf (sums[alpha * count + i]) + CF_LEAST_SHARE);
    uint32_t words[2] = { 0, 0 };

#pragma GCC unroll 4
    for (int c = 0; c < kind.channels; c++)
      words[c / per_word] |= (uint32_t) cf_texel_from_sample (
          group, kind, c % per_word, sums[c * count + i] * (c == alpha ? 1 : color_scale));
    low[i] = words[0];
    if (kind.channels > per_word)
      high[i] = words[1];
  }
}

/* Turns @count sums of each channel into words. */
CF_INLINE void
cf_pack_sums (const CfTexelGroup *group, const float *sums, int count, uint32_t *low,
    uint32_t *high, CfTexelKind kind)
{
  if (kind.channels < 4 || !cf_weighs_by_alpha (group))
    cf_pack_sums_as (group, sums, count, low, high, kind, -1);
  else if (group->alpha_channel == 0)
    cf_pack_sums_as (group, sums, count, low, high, kind, 0);
  else
    cf_pack_sums_as (group, sums, count, low, high, kind, 3);
}

/* The texels of a tile, each word in an array of its own. */
typedef struct {
  uint32_t *word[2];
  ptrdiff_t pitch;
} CfTileWords;

void cf_resample_store (const CfTexelGroup *group, CfRect tile, CfTileWords texels);
/* Lays @texels, which it may change, over the background and writes them. They need not be set
 * where @coverage is none. */
void cf_resample_store_tile (const CfTexelGroup *group, const CfOutline *outline, CfRect tile,
    CfCoverage coverage, CfTileWords texels);

#define CF_SQUARE_BYTES 16

typedef uint8_t CfBytes __attribute__ ((vector_size (CF_SQUARE_BYTES)));

/* The low halves of @a and @b, then the high ones, alternating every @size bytes. */
CF_INLINE void
cf_interleave (CfBytes a, CfBytes b, int size, CfBytes out[2])
{
#define PICK(size, half, i) \
  ((i) / (size) % 2 * 16 + (half) *8 + (i) / (size) / 2 * (size) + (i) % (size))
#define PICK_4(size, half, i) \
  PICK (size, half, i), PICK (size, half, (i) + 1), PICK (size, half, (i) + 2), \
      PICK (size, half, (i) + 3)
#define HALF(size, half) \
  CF_SHUFFLE (CfBytes, a, b, PICK_4 (size, half, 0), PICK_4 (size, half, 4), \
      PICK_4 (size, half, 8), PICK_4 (size, half, 12))
  out[0] = size == 1 ? HALF (1, 0) : size == 2 ? HALF (2, 0) : HALF (4, 0);
  out[1] = size == 1 ? HALF (1, 1) : size == 2 ? HALF (2, 1) : HALF (4, 1);
#undef HALF
#undef PICK_4
#undef PICK
}

/* Transposes a square of elements of 1, 2 or 4 bytes, CF_SQUARE_BYTES wide, in registers. */
CF_INLINE void
cf_transpose_square (
    void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride, int size)
{
  int side = CF_SQUARE_BYTES / size;
  CfBytes rows[CF_SQUARE_BYTES], mixed[CF_SQUARE_BYTES];

#pragma GCC unroll 16
  for (int i = 0; i < side; i++)
    memcpy (&rows[i], (const uint8_t *) from + i * from_stride, CF_SQUARE_BYTES);
#pragma GCC unroll 4
  for (int round = 1; round < side; round *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < side / 2; i++)
      cf_interleave (rows[i], rows[i + side / 2], size, &mixed[2 * i]);
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
      rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; i++)
    memcpy ((uint8_t *) to + i * to_stride, &rows[i], CF_SQUARE_BYTES);
}

/* Calls function (..., bytes, step) with constants, for each layout of a group of words. */
#define CF_WITH_TEXEL_LAYOUT(group, function, ...) \
  do { \
    int bytes = cf_texel_bytes (group); \
    if ((group)->step == 8) \
      function (__VA_ARGS__, 4, 8); \
    else if (bytes == 4) \
      function (__VA_ARGS__, 4, 4); \
    else if (bytes == 3) \
      function (__VA_ARGS__, 3, 3); \
    else if (bytes == 2) \
      function (__VA_ARGS__, 2, 2); \
    else if ((group)->step == 1) \
      function (__VA_ARGS__, 1, 1); \
    else if ((group)->step == 2) \
      function (__VA_ARGS__, 1, 2); \
    else \
      function (__VA_ARGS__, 1, 4); \
  } while (0)

/* Texels as integers, at any alignment. */
CF_INLINE uint32_t
cf_texel_get (const uint8_t *from, int bytes)
{
  uint16_t two;
  uint32_t four;

  if (bytes == 1)
    return *from;
  if (bytes == 3)
    return from[0] | from[1] << 8 | from[2] << 16;
  if (bytes == 2) {
    memcpy (&two, from, 2);
    return two;
  }
  memcpy (&four, from, 4);
  return four;
}

CF_INLINE void
cf_texel_put (uint8_t *to, uint32_t texel, int bytes)
{
  uint16_t two = (uint16_t) texel;

  if (bytes == 4) {
    memcpy (to, &texel, 4);
  } else if (bytes == 2) {
    memcpy (to, &two, 2);
  } else {
    for (int i = 0; i < bytes; i++)
      to[i] = (uint8_t) (texel >> 8 * i);
  }
}

/* Between bytes that lie together, and a component of packed 4:2:2, whose @step is 2 or 4. */
void cf_resample_compact (uint8_t *to, const uint8_t *from, int count, int step);
void cf_resample_spread (uint8_t *to, const uint8_t *from, int count, int step);
