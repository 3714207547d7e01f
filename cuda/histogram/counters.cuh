/* A block's counters in shared memory, and sums over a block. */
#pragma once

#include "core/maths.h"

constexpr int CF_COUNT_THREADS = 1024;
constexpr int CF_WARP = 32;
constexpr unsigned CF_ALL_LANES = 0xffffffffu;

/* All the shared memory that a block gets on every GPU. */
constexpr int CF_SHARED_WORDS = 12288;

/* Each counter has as many copies as fit, up to one for each lane. They lie in different banks,
 * so that a warp counts at one speed whatever the picture shows. */
template <int Entries>
struct CfSharedCounters {
  static constexpr int ENTRIES = Entries, ROOM = CF_SHARED_WORDS / Entries;
  static constexpr int COPIES = ROOM >= 32 ? 32
      : ROOM >= 16                         ? 16
      : ROOM >= 8                          ? 8
      : ROOM >= 4                          ? 4
                                           : 1;

  uint32_t *words;
  uint32_t own; /* as an address in shared memory, from which a counter's is one instruction */

  __device__ __forceinline__ explicit CfSharedCounters (uint32_t *words)
      : words (words), own (__cvta_generic_to_shared (words + threadIdx.x % COPIES))
  {
  }

  /* The whole block calls this. */
  __device__ __forceinline__ void clear () const
  {
    static_assert (Entries * COPIES % (4 * CF_COUNT_THREADS) == 0);
#pragma unroll
    for (int i = 0; i < Entries * COPIES / 4; i += CF_COUNT_THREADS)
      ((uint4 *) words)[i + threadIdx.x] = uint4 ();
    __syncthreads ();
  }

  __device__ __forceinline__ void add (int entry) const
  {
    atomicAdd ((uint32_t *) __cvta_shared_to_generic (own + entry * COPIES * 4), 1);
  }

  __device__ __forceinline__ uint32_t total (int entry) const
  {
    uint32_t sum = COPIES == 1 ? words[entry] : 0;

#pragma unroll
    for (int i = 0; i + 4 <= COPIES; i += 4) {
      uint4 four = *(const uint4 *) &words[entry * COPIES + ((i + entry * 4) & (COPIES - 1))];

      sum += four.x + four.y + four.z + four.w;
    }
    return sum;
  }
};

/* The sum over this lane and those before it. */
template <typename T>
static __device__ __forceinline__ T
cf_warp_scan (T value)
{
#pragma unroll
  for (int reach = 1; reach < CF_WARP; reach *= 2) {
    T other = __shfl_up_sync (CF_ALL_LANES, value, reach);

    value += threadIdx.x % CF_WARP >= reach ? other : 0;
  }
  return value;
}

struct CfBlockSums {
  uint32_t running; /* over this thread and those before it */
  uint32_t total;
};

/* For a block of CF_COUNT_THREADS. @partial is one value for each warp, in shared memory that
 * nothing has used since the last barrier. */
static __device__ __forceinline__ CfBlockSums
cf_block_scan (uint32_t value, uint32_t *partial)
{
  int lane = threadIdx.x % CF_WARP, warp = threadIdx.x / CF_WARP;
  uint32_t in_warp = cf_warp_scan (value);

  if (lane == CF_WARP - 1)
    partial[warp] = in_warp;
  __syncthreads ();

  uint32_t own = partial[lane], warps = cf_warp_scan (own);

  return { __shfl_sync (CF_ALL_LANES, warps - own, warp) + in_warp,
    __shfl_sync (CF_ALL_LANES, warps, CF_WARP - 1) };
}
