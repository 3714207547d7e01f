/* CUB's sums over a whole warp, which need no shared memory, as plain functions. */
#pragma once

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

constexpr int CF_WARP = 32;

/* Only the first lane gets the result. */
template <typename T, typename Operator>
static __device__ __forceinline__ T
cf_warp_reduce (T value, Operator combine)
{
  typename cub::WarpReduce<T>::TempStorage unused;

  return cub::WarpReduce<T> (unused).Reduce (value, combine);
}

/* Only the first lane gets the result. */
template <typename T>
static __device__ __forceinline__ T
cf_warp_sum (T value)
{
  typename cub::WarpReduce<T>::TempStorage unused;

  return cub::WarpReduce<T> (unused).Sum (value);
}

/* The sum over this lane and those before it. Every lane gets the @total. */
template <typename T>
static __device__ __forceinline__ T
cf_warp_running_sum (T value, T &total)
{
  typename cub::WarpScan<T>::TempStorage unused;

  cub::WarpScan<T> (unused).InclusiveSum (value, value, total);
  return value;
}
