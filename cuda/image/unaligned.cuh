/* Reading a word of eight bytes at any alignment. */
#pragma once

#include <stdint.h>

/* It reads only the first @count bytes. The others are 0. */
static inline __device__ uint2
cf_load_bytes (const uint8_t *address, int count)
{
  uint64_t word = 0;

  for (int i = 0; i < count; i++)
    word |= (uint64_t) address[i] << 8 * i;
  return { (uint32_t) word, (uint32_t) (word >> 32) };
}

/* It reads up to three bytes before the word, and four after. */
static inline __device__ uint2
cf_load_unaligned (const uint8_t *address)
{
  unsigned skipped = (uintptr_t) address % 4;
  const auto *aligned = (const uint32_t *) (address - skipped);
  uint32_t a = __ldg (aligned), b = __ldg (aligned + 1), c = __ldg (aligned + 2);

  return { __funnelshift_r (a, b, 8 * skipped), __funnelshift_r (b, c, 8 * skipped) };
}
