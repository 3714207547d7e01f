/* Small stages are written once, for a thread block. On the CPU, one thread stands for the block.
 */
#pragma once

#include "image/maths.h"

#define CF_BLOCK_THREADS 1024
#define CF_BLOCK_MOST_SUMS 3

/* A loop has at most one turn for each thread; the grid has a node for each.
 * An array of CF_PER_THREAD elements, indexed by CF_OWN (i), gives each thread a register. */
#ifdef __CUDACC__
#define CF_BLOCK static __device__ __forceinline__
#define CF_BLOCK_FOR(i, count) \
  for (int i = (int) threadIdx.x, once_ = 1; once_ && i < (count); once_ = 0)
#define CF_BLOCK_FOR_NODES(i, x, y) \
  for (int i = (int) threadIdx.x, x = i % 32, y = i / 32, once_ = 1; once_; once_ = 0)
#define CF_IS_THREAD_0 (threadIdx.x == 0)
#define CF_PER_THREAD 1
#define CF_OWN(i) 0
#else
#define CF_BLOCK CF_INLINE
#define CF_BLOCK_FOR(i, count) _Pragma ("GCC ivdep") for (int i = 0; i < (count); i++)
#define CF_BLOCK_FOR_NODES(i, x, y) \
  for (int y = 0; y < 32; y++) \
  _Pragma ("GCC ivdep") for (int x = 0, i = 32 * y; x < 32; x++, i++)
#define CF_IS_THREAD_0 true
#define CF_PER_THREAD CF_BLOCK_THREADS
#define CF_OWN(i) (i)
#endif

CF_BLOCK void
cf_block_sync (void)
{
#ifdef __CUDACC__
  __syncthreads ();
#endif
}

#ifdef __CUDACC__
/* Over each run of so many @lanes, all of which get it. */
CF_BLOCK float
cf_sum_over_lanes (float value, int lanes = 32)
{
  for (int apart = lanes / 2; apart > 0; apart /= 2)
    value += __shfl_xor_sync (~0u, value, apart);
  return value;
}
#endif

/* Replaces each thread's @values with their sums over the block, which are the same in every run.
 */
CF_BLOCK void
cf_block_sum (float *values, int count)
{
#ifdef __CUDACC__
  __shared__ float of_warps[CF_BLOCK_MOST_SUMS][32];

  static_assert (CF_BLOCK_THREADS == 32 * 32);
  for (int i = 0; i < count; i++) {
    float sum = cf_sum_over_lanes (values[i]);

    if (threadIdx.x % 32 == 0)
      of_warps[i][threadIdx.x / 32] = sum;
  }
  __syncthreads ();
  for (int i = 0; i < count; i++)
    values[i] = cf_sum_over_lanes (of_warps[i][threadIdx.x % 32]);
  __syncthreads ();
#endif
}
