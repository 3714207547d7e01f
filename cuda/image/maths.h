/* What pixel maths needs to compile under both gcc and nvcc. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define CF_INLINE static __host__ __device__ __forceinline__
#elif defined(__OPTIMIZE__)
#define CF_INLINE static inline __attribute__ ((always_inline))
#else /* without constant folding, inlining every case takes gigabytes */
#define CF_INLINE static inline
#endif

/* CF_VECTORISED compiles a function for AVX-512, AVX2 and the baseline; the loader picks one.
 * ThreadSanitizer is not yet running when the loader picks. CF_LANES is the floats in a vector of
 * the one that is picked: gcc keeps longer vectors in memory, which is ten times as slow. */
#if !defined(__x86_64__) || defined(__SANITIZE_THREAD__) || __GNUC__ < 11 || \
    defined(CF_BASELINE_ONLY)
#define CF_VECTORISED
#ifndef CF_LANES
#define CF_LANES 4
#endif
#elif __GNUC__ == 11
#define CF_VECTORISED __attribute__ ((target_clones ("avx2", "default")))
#define CF_LANES (__builtin_cpu_supports ("avx2") ? 8 : 4)
#else
#define CF_VECTORISED \
  __attribute__ ((target_clones ("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define CF_LANES \
  (__builtin_cpu_supports ("avx512vl") ? 16 : __builtin_cpu_supports ("avx2") ? 8 : 4)
#endif

/* gcc vectorises a comparison but not fminf(); a GPU has fminf() as one instruction. */
CF_INLINE float
cf_min (float a, float b)
{
#ifdef __CUDA_ARCH__
  return fminf (a, b);
#else
  return a < b ? a : b;
#endif
}

CF_INLINE float
cf_max (float a, float b)
{
#ifdef __CUDA_ARCH__
  return fmaxf (a, b);
#else
  return a > b ? a : b;
#endif
}

CF_INLINE float
cf_clamp (float value, float low, float high)
{
  return cf_min (cf_max (value, low), high);
}

CF_INLINE float
cf_mix (float from, float to, float weight)
{
  return from + (to - from) * weight;
}

/* Good to two units in the last place, which spares a GPU the exact division's slow path. */
CF_INLINE float
cf_divide (float a, float b)
{
#ifdef __CUDA_ARCH__
  return __fdividef (a, b);
#else
  return a / b;
#endif
}

/* The same for 1 over a value that is never denormal: one instruction on a GPU, not five. */
CF_INLINE float
cf_reciprocal (float value)
{
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return 1 / value;
#endif
}

typedef union {
  float value;
  int32_t bits;
} CfFloatBits;

/* For a normal, positive @value. Unlike the C library's, these three vectorise. */
CF_INLINE float
cf_log2 (float value)
{
#ifdef __CUDA_ARCH__
  return __log2f (value);
#else
  /* A mantissa from sqrt(1/2) to sqrt(2) keeps the series of atanh short. */
  CfFloatBits mantissa = { value };
  int exponent = (mantissa.bits - 0x3f3504f3) >> 23;

  mantissa.bits -= exponent * (1 << 23);
  float t = (mantissa.value - 1) / (mantissa.value + 1), u = t * t;
  return (float) exponent + t * (2.88539008f + u * (0.96179669f + u * (0.57689f + u * 0.4259f)));
#endif
}

/* For a @value from -125 to 125. */
CF_INLINE float
cf_exp2 (float value)
{
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  int whole = (int) (value + 127.5f) - 127;
  float f = value - (float) whole;
  float tail = 0.05550411f + f * (0.00961813f + f * (0.00133904f + f * 0.00015404f));
  CfFloatBits result = { 1 + f * (0.69314718f + f * (0.24022651f + f * tail)) };

  result.bits += whole * (1 << 23);
  return result.value;
#endif
}

/* A @base of 0 or less counts as a tiny one. */
CF_INLINE float
cf_pow (float base, float exponent)
{
  return cf_exp2 (cf_max (cf_log2 (cf_max (base, 1e-30f)) * exponent, -100));
}

CF_INLINE int
cf_divide_up (int a, int b)
{
  return (a + b - 1) / b;
}

CF_INLINE int
cf_shift_up (int value, int shift)
{
  return (value + (1 << shift) - 1) >> shift;
}
