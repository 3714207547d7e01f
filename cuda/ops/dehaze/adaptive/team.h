/* Small steps are written once, for a team: a block of threads on the GPU, one thread on the CPU.
 * What a team shares lies in a struct that its caller provides. */
#pragma once

#include "image/maths.h"

#define CF_TEAM_THREADS 256
#define CF_TEAM_MOST_SUMS 8

#ifdef __CUDACC__
#define CF_TEAM static __device__ __forceinline__
#define CF_TEAM_EACH(i, count) \
  _Pragma ("unroll 1") for (int i = (int) threadIdx.x; i < (count); i += CF_TEAM_THREADS)
/* For a constant multiple of the team's size; a thread's turns overlap. */
#define CF_TEAM_ALL(i, count) \
  _Pragma ("unroll") for (int turn_ = 0, i = (int) threadIdx.x; turn_ < (count) / CF_TEAM_THREADS; \
                          turn_++, i += CF_TEAM_THREADS)
#define CF_TEAM_LEADER (threadIdx.x == 0)
#define CF_TEAM_DEPUTY (threadIdx.x == 32) /* works beside the leader */
#else
#define CF_TEAM CF_INLINE
#define CF_TEAM_EACH(i, count) for (int i = 0; i < (count); i++)
#define CF_TEAM_ALL CF_TEAM_EACH
#define CF_TEAM_LEADER true
#define CF_TEAM_DEPUTY true
#endif

CF_TEAM void
cf_team_sync (void)
{
#ifdef __CUDACC__
  __syncthreads ();
#endif
}

CF_TEAM void
cf_team_add (int *sum, int value)
{
#ifdef __CUDACC__
  atomicAdd (sum, value);
#else
  *sum += value;
#endif
}

CF_TEAM void
cf_team_lower (int *least, int value)
{
#ifdef __CUDACC__
  atomicMin (least, value);
#else
  *least = MIN (*least, value);
#endif
}

/* Replaces each thread's @values with their sums over the team, which are the same in every run. */
CF_TEAM void
cf_team_sum (float *values, int count)
{
#ifdef __CUDACC__
  __shared__ float of_warps[CF_TEAM_MOST_SUMS][CF_TEAM_THREADS / 32];

#pragma unroll
  for (int i = 0; i < count; i++) {
#pragma unroll
    for (int apart = 16; apart > 0; apart /= 2)
      values[i] += __shfl_xor_sync (~0u, values[i], apart);
    if (threadIdx.x % 32 == 0)
      of_warps[i][threadIdx.x / 32] = values[i];
  }
  __syncthreads ();
#pragma unroll
  for (int i = 0; i < count; i++) {
    values[i] = 0;
    for (float sum : of_warps[i])
      values[i] += sum;
  }
  __syncthreads ();
#endif
}

#ifdef __CUDACC__
CF_TEAM void
cf_prefetch (const void *address)
{
  asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
}
#endif
