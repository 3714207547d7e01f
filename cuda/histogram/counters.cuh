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
struct CfSharedCounters {
  uint32_t *words, *own;
  int entries, copies;

  /* The whole block calls this. */
  __device__ __forceinline__ CfSharedCounters (uint32_t *words, int entries)
      : words (words), entries (entries), copies (CF_WARP)
  {
    while (entries * copies > CF_SHARED_WORDS)
      copies /= 2;
    own = words + (threadIdx.x & (copies - 1));
    for (int i = threadIdx.x; i < entries * copies / 4; i += CF_COUNT_THREADS)
      ((uint4 *) words)[i] = uint4 ();
    __syncthreads ();
  }

  __device__ __forceinline__ void add (int entry) const
  {
    atomicAdd (own + entry * copies, 1);
  }

  __device__ __forceinline__ uint32_t total (int entry) const
  {
    uint32_t sum = 0;

    if (copies < 4)
      return words[entry * copies] + (copies > 1 ? words[entry * copies + 1] : 0);
#pragma unroll 8
    for (int i = 0; i < copies; i += 4) {
      uint4 four = *(const uint4 *) &words[entry * copies + ((i + entry * 4) & (copies - 1))];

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

template <typename T>
struct CfBlockSums {
  T running; /* over this thread and those before it */
  T earlier_warps;
  T total;
};

/* For a block of CF_COUNT_THREADS. @partial is one value for each warp, in shared memory that
 * nothing has used since the last barrier. */
template <typename T>
static __device__ __forceinline__ CfBlockSums<T>
cf_block_scan (T value, T *partial)
{
  int lane = threadIdx.x % CF_WARP, warp = threadIdx.x / CF_WARP;
  T in_warp = cf_warp_scan (value);

  if (lane == CF_WARP - 1)
    partial[warp] = in_warp;
  __syncthreads ();

  T own = partial[lane], warps = cf_warp_scan (own);
  T earlier = __shfl_sync (CF_ALL_LANES, warps - own, warp);

  return { earlier + in_warp, earlier, __shfl_sync (CF_ALL_LANES, warps, CF_WARP - 1) };
}
