/* Launching kernels, with every launch checked and every kernel loaded before the first frame. */
#pragma once

#include "runtime/cuda-support.h"
#include "runtime/operation.h"

#include <cuda_runtime.h>

struct CfLaunch {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool cooperative = false; /* all blocks run at once, so that they can wait for each other */
};

/* For __launch_bounds__: @wanted blocks of @threads on a multiprocessor, or as many as fit. */
constexpr int
cf_resident_blocks (int threads, int wanted)
{
#if __CUDA_ARCH__ == 750
  return MIN (wanted, 1024 / threads);
#else
  return MIN (wanted, 1536 / threads);
#endif
}

/* The multiprocessors of the GPU that a launch would go to. */
static inline gboolean
cf_count_processors (int *count, GError **error)
{
  int device;

  return CF_CUDA (cudaGetDevice (&device), error) &&
      CF_CUDA (cudaDeviceGetAttribute (count, cudaDevAttrMultiProcessorCount, device), error);
}

template <auto Kernel>
struct CfKernel {
  static inline const gboolean registered = cf_cuda_register_kernel ((const void *) Kernel);
};

template <auto Kernel, typename... Arguments>
static gboolean
cf_launch (const CfLaunch &shape, CfStream *stream, GError **error, const Arguments &...arguments)
{
  cudaLaunchAttribute cooperative = {};
  cudaLaunchConfig_t config = {};

  (void) CfKernel<Kernel>::registered;
  cooperative.id = cudaLaunchAttributeCooperative;
  cooperative.val.cooperative = 1;
  config.gridDim = shape.grid;
  config.blockDim = shape.block;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = (cudaStream_t) stream;
  config.attrs = &cooperative;
  config.numAttrs = shape.cooperative ? 1 : 0;
  return CF_CUDA (cudaLaunchKernelEx (&config, Kernel, arguments...), error);
}
