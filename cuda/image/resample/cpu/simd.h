/* Vectors of the widest kind that the including file is compiled for: AVX2, or else 16 bytes. An
 * AVX2 vector has two lanes of 16 bytes, and nothing here moves data from one to the other. */
#pragma once

#include "image/resample/cpu/tiles.h"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#ifdef __AVX2__
#define CF_SIMD_BYTES 32
#define CF_X86(name, ...) _mm256_##name (__VA_ARGS__)
typedef __m256i CfX86;
/* Indices for CF_SHUFFLE(), for vectors of @n elements in a lane. */
#define CF_EACH_LANE(indices, n) indices (0, 2 * (n)), indices (n, 3 * (n))
#else
#define CF_SIMD_BYTES 16
#define CF_EACH_LANE(indices, n) indices (0, n)
#ifdef __SSE2__
#define CF_X86(name, ...) _mm_##name (__VA_ARGS__)
typedef __m128i CfX86;
#endif
#endif

#define CF_WORDS (CF_SIMD_BYTES / 4)
#define CF_HALVES (CF_SIMD_BYTES / 2)

#define CF_SIMD(type) type __attribute__ ((vector_size (CF_SIMD_BYTES)))
typedef CF_SIMD (uint32_t) CfWords;
typedef CF_SIMD (int32_t) CfInts;
typedef CF_SIMD (float) CfFloats;
typedef CF_SIMD (int16_t) CfHalves;
typedef CF_SIMD (uint16_t) CfBits;

CF_INLINE CfWords
cf_simd_load (const void *from)
{
  CfWords words;

  memcpy (&words, from, sizeof words);
  return words;
}

/* 16 bytes for each lane. */
CF_INLINE CfWords
cf_simd_load_lanes (const void *first, const void *second)
{
#ifdef __AVX2__
  return (CfWords) _mm256_loadu2_m128i (second, first);
#else
  return cf_simd_load (first);
#endif
}

CF_INLINE void
cf_simd_store_lanes (void *first, void *second, CfWords words)
{
#ifdef __AVX2__
  _mm256_storeu2_m128i (second, first, (CfX86) words);
#else
  memcpy (first, &words, sizeof words);
#endif
}

/* The product over 2^15, rounded. */
CF_INLINE CfHalves
cf_simd_multiply (CfHalves a, CfHalves b)
{
#if defined(__SSSE3__)
  return (CfHalves) CF_X86 (mulhrs_epi16, (CfX86) a, (CfX86) b);
#elif defined(__SSE2__)
  CfBits high = (CfBits) _mm_mulhi_epi16 ((CfX86) a, (CfX86) b), low = (CfBits) a * (CfBits) b;

  return (CfHalves) (high + high + (((low >> 14) + 1) >> 1));
#elif defined(__aarch64__)
  return (CfHalves) vqrdmulhq_s16 ((int16x8_t) a, (int16x8_t) b);
#else
  for (int i = 0; i < CF_HALVES; i++)
    a[i] = (int16_t) ((a[i] * b[i] + (1 << 14)) >> 15);
  return a;
#endif
}

/* The sum of the two products in each word. */
CF_INLINE CfInts
cf_simd_multiply_pairs (CfHalves a, CfHalves b)
{
#if defined(__SSE2__)
  return (CfInts) CF_X86 (madd_epi16, (CfX86) a, (CfX86) b);
#elif defined(__aarch64__)
  int16x8_t x = (int16x8_t) a, y = (int16x8_t) b;

  return (CfInts) vpaddq_s32 (
      vmull_s16 (vget_low_s16 (x), vget_low_s16 (y)), vmull_high_s16 (x, y));
#else
  CfInts sums;

  for (int i = 0; i < CF_WORDS; i++)
    sums[i] = a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1];
  return sums;
#endif
}

/* To the range from 0 to @most. */
CF_INLINE CfBits
cf_simd_clamp (CfHalves value, int16_t most)
{
  CfHalves zero = { 0 }, limit = zero + most;

#ifdef __SSE2__
  return (CfBits) CF_X86 (
      min_epi16, CF_X86 (max_epi16, (CfX86) value, (CfX86) zero), (CfX86) limit);
#else
  return (CfBits) ((value & (value > zero) & (value < limit)) | (limit & (value >= limit)));
#endif
}

/* Picks bytes from the same lane by @indices. CF_NO_BYTE gives 0. */
CF_INLINE CfWords
cf_simd_pick (CfWords table, CfWords indices)
{
#if defined(__SSSE3__)
  return (CfWords) CF_X86 (shuffle_epi8, (CfX86) table, (CfX86) indices);
#elif defined(__aarch64__)
  return (CfWords) vqtbl1q_u8 ((uint8x16_t) table, (uint8x16_t) indices);
#else
  CfBytes from = (CfBytes) table, to = (CfBytes) indices;

  for (int i = 0; i < 16; i++)
    to[i] = to[i] < 16 ? from[to[i]] : 0;
  return (CfWords) to;
#endif
}

/* Within each lane, turns 8 rows of 8 halves into columns. */
CF_INLINE void
cf_simd_transpose (CfHalves rows[8])
{
#define LOW(a, b) (a), (b), (a) + 1, (b) + 1, (a) + 2, (b) + 2, (a) + 3, (b) + 3
#define HIGH(a, b) LOW ((a) + 4, (b) + 4)
#pragma GCC unroll 3
  for (int round = 0; round < 3; round++) {
    CfHalves mixed[8];

#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
      mixed[2 * i] = CF_SHUFFLE (CfHalves, rows[i], rows[i + 4], CF_EACH_LANE (LOW, 8));
      mixed[2 * i + 1] = CF_SHUFFLE (CfHalves, rows[i], rows[i + 4], CF_EACH_LANE (HIGH, 8));
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
      rows[i] = mixed[i];
  }
#undef HIGH
#undef LOW
}

/* Parts the words of @a and then @b into the even and the odd ones, lane by lane. */
CF_INLINE void
cf_simd_unzip (CfWords a, CfWords b, CfWords *even, CfWords *odd)
{
#define EVEN(a, b) (a), (a) + 2, (b), (b) + 2
#define ODD(a, b) EVEN ((a) + 1, (b) + 1)
  /* x86 shuffles floats best. */
  *even = (CfWords) CF_SHUFFLE (CfInts, (CfFloats) a, (CfFloats) b, CF_EACH_LANE (EVEN, 4));
  *odd = (CfWords) CF_SHUFFLE (CfInts, (CfFloats) a, (CfFloats) b, CF_EACH_LANE (ODD, 4));
#undef ODD
#undef EVEN
}

/* Fills a vector with @size bytes, 4 or 8, from each of several @offsets. The second lane's start
 * at the fifth. Gather instructions are slower than this on most CPUs. */
CF_INLINE CfWords
cf_simd_collect (const uint8_t *base, const uint32_t *offsets, int size)
{
  uint64_t pairs[4];

#ifdef __AVX2__
#define WORD(i) _mm256_set1_epi32 ((int) cf_texel_get (base + offsets[i], 4))
#define PAIR(i) (memcpy (pairs, base + offsets[i], 8), _mm256_set1_epi64x ((int64_t) pairs[0]))
#define BLEND _mm256_blend_epi32
  if (size == 4)
    return (CfWords) BLEND (
        BLEND (BLEND (WORD (0), WORD (1), 2), BLEND (WORD (2), WORD (3), 8), 12),
        BLEND (BLEND (WORD (4), WORD (5), 32), BLEND (WORD (6), WORD (7), 128), 192), 240);

  CfX86 a = PAIR (0), b = PAIR (1), c = PAIR (4), d = PAIR (5);

  return (CfWords) BLEND (BLEND (a, b, 12), BLEND (c, d, 192), 240);
#undef BLEND
#undef PAIR
#undef WORD
#else
  if (size == 4)
    return (CfWords){ cf_texel_get (base + offsets[0], 4), cf_texel_get (base + offsets[1], 4),
      cf_texel_get (base + offsets[2], 4), cf_texel_get (base + offsets[3], 4) };
  memcpy (&pairs[0], base + offsets[0], 8);
  memcpy (&pairs[1], base + offsets[1], 8);
  return (CfWords) (CF_SIMD (uint64_t)){ pairs[0], pairs[1] };
#endif
}

/* Reads @count words, 1, 2 or 4, at each of CF_WORDS @offsets. A vector gets the same one of all.
 */
CF_INLINE void
cf_simd_gather (const uint8_t *base, const uint32_t *offsets, int count, CfWords *words)
{
  CfWords rows[4], even[2], odd[2];

  if (count == 1) {
    words[0] = cf_simd_collect (base, offsets, 4);
  } else if (count == 2) {
    cf_simd_unzip (cf_simd_collect (base, offsets, 8), cf_simd_collect (base, offsets + 2, 8),
        &words[0], &words[1]);
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
      rows[i] = cf_simd_load_lanes (base + offsets[i], base + offsets[(i + 4) % CF_WORDS]);
    cf_simd_unzip (rows[0], rows[1], &even[0], &odd[0]);
    cf_simd_unzip (rows[2], rows[3], &even[1], &odd[1]);
    cf_simd_unzip (even[0], even[1], &words[0], &words[2]);
    cf_simd_unzip (odd[0], odd[1], &words[1], &words[3]);
  }
}

/* Filters in fixed point. A sample fills a signed half, and a weight of 1 is 2^14. After a pass
 * each way, a sum has 14 bits, and room for a filter's overshoot. */

typedef struct {
  int up;
  uint16_t mask;
} CfFixedFormat;

CF_INLINE CfFixedFormat
cf_fixed_format (const CfTexelGroup *group)
{
  int unused = __builtin_clz ((unsigned) group->max_value) - 16;

  return (CfFixedFormat){ unused - group->shift, (uint16_t) (group->max_value << unused) };
}

/* The even or the @odd bytes. */
CF_INLINE CfHalves
cf_fixed_from_bytes (CfWords words, bool odd)
{
  CfBits centred = (CfBits) words ^ 0x8080;

  return (CfHalves) (odd ? centred & 0xff00 : centred << 8);
}

CF_INLINE CfHalves
cf_fixed_from_halves (CfWords words, CfFixedFormat format)
{
  return (CfHalves) (((CfBits) words << format.up & format.mask) ^ 0x8000);
}

CF_INLINE CfWords
cf_fixed_to_bytes (CfHalves even, CfHalves odd)
{
  const int16_t bias = (1 << 13) + (1 << 5), most = (1 << 14) - 1;

  return (CfWords) (cf_simd_clamp (even + bias, most) >> 6 |
      (cf_simd_clamp (odd + bias, most) << 2 & 0xff00));
}

CF_INLINE CfWords
cf_fixed_to_halves (CfHalves sum, CfFixedFormat format)
{
  int16_t bias = (int16_t) ((1 << 13) + ((uint16_t) ~format.mask + 1) / 8);

  return (CfWords) ((cf_simd_clamp (sum + bias, (1 << 14) - 1) << 2 & format.mask) >> format.up);
}

/* Whether every texel of @words has full alpha. */
CF_INLINE bool
cf_simd_is_opaque (CfWords words, int alpha_channel)
{
  typedef CF_SIMD (uint64_t) Longs;
  Longs gaps = (Longs) (~words & 0xffu << 8 * alpha_channel);
  uint64_t any = 0;

  for (int i = 0; i < CF_WORDS / 2; i++)
    any |= gaps[i];
  return any == 0;
}
