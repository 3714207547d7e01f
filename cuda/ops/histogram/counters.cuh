/* A block's counters in shared memory. */
#pragma once

#include "image/maths.h"

#include <cuda/atomic>

constexpr int CF_COUNT_THREADS = 1024;

/* All the shared memory that a block gets on every GPU. */
constexpr int CF_SHARED_WORDS = 12288;

/* Each counter has as many copies as fit, up to one for each lane. They lie in different banks,
 * so that a warp counts at one speed whatever the picture shows. */
template <int Entries>
struct CfSharedCounters {
  static constexpr int ENTRIES = Entries, MOST_COPIES = CF_SHARED_WORDS / Entries;
  static constexpr int COPIES = MOST_COPIES >= 32 ? 32
      : MOST_COPIES >= 16                         ? 16
      : MOST_COPIES >= 8                          ? 8
      : MOST_COPIES >= 4                          ? 4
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

/* The word at @finished counts the blocks, and is zero again after the last. */
static __device__ __forceinline__ bool
cf_finishes_last (uint32_t &finished)
{
  bool is_last = false;

  __syncthreads ();
  if (threadIdx.x == 0) {
    cuda::atomic_ref<uint32_t, cuda::thread_scope_device> blocks (finished);

    is_last = blocks.fetch_add (1, cuda::memory_order_acq_rel) == gridDim.x * gridDim.y - 1;
    if (is_last)
      finished = 0;
  }
  return __syncthreads_or (is_last);
}
