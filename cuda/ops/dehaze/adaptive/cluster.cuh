/* Where the GPU keeps the network's tensors, and how its blocks pass them on. For network.cu. */
#pragma once

#include "ops/dehaze/adaptive/block.h"
#include "ops/dehaze/adaptive/network.h"

#include <cuda_fp16.h>

constexpr int BLOCKS = 8, THREADS = 512, WARPS = THREADS / 32;

struct Run {
  CfEstimate *estimate;
  __half *activations;
  bool wraps;
  uint8_t *shared;
};

/* In a cluster, each block keeps its bands in shared memory, where the others read them. */
extern __shared__ uint4 bands[];

template <int Index>
struct Tensor {
  static constexpr int SIZE = Index ? cf_layers[MAX (Index - 1, 0)].size : CF_FEATURES_SIZE;
  static constexpr int CHANNELS = cf_tensor_channels (Index), OFFSET = cf_tensor_offset (Index);
  static constexpr int ROWS = SIZE / BLOCKS;

  static __device__ __forceinline__ __half *own_band (const Run &run)
  {
#if __CUDA_ARCH__ >= 900
    return (__half *) bands + OFFSET / BLOCKS;
#else
    return run.activations + OFFSET + blockIdx.x * ROWS * SIZE * CHANNELS;
#endif
  }

  static __device__ __forceinline__ const __half *at (
      const Run &run, unsigned x, unsigned y, unsigned channel)
  {
#if __CUDA_ARCH__ >= 900
    return (const __half *) __cluster_map_shared_rank (
        own_band (run) + (y % ROWS * SIZE + x) * CHANNELS + channel, y / ROWS);
#else
    return run.activations + OFFSET + (y * SIZE + x) * CHANNELS + channel;
#endif
  }
};

/* A fence for shared memory alone is far quicker than one that reaches the second cache. */
static __device__ __forceinline__ void
publish_tensor (bool wrote_global_memory = false)
{
#if __CUDA_ARCH__ >= 900
#if CUDART_VERSION >= 12080
  if (!wrote_global_memory) {
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;"
                 "barrier.cluster.arrive.relaxed.aligned;"
                 :
                 :
                 : "memory");
    return;
  }
#endif
  asm volatile("barrier.cluster.arrive.release.aligned;" : : : "memory");
#endif
}

static __device__ __forceinline__ void
await_cluster ()
{
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.wait.acquire.aligned;" : : : "memory");
#endif
}

/* Every block works out all of a global layer, and the last layer reads only its own band. */
template <int Index>
static __device__ __forceinline__ void
await_tensor ()
{
  if constexpr (cf_layers[MAX (Index - 1, 0)].kind == CF_LAYER_GLOBAL || Index == CF_LAYERS - 1)
    __syncthreads ();
  else
    await_cluster ();
}

/* Eight channels of a pixel. */
struct alignas (16) Channels {
  uint32_t bits[4];

  __device__ __forceinline__ __half2 &pair (int i)
  {
    return *(__half2 *) &bits[i];
  }
};
