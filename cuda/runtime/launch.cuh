/* Launching kernels, with every launch checked and every kernel loaded before the first frame. */
#pragma once

#include "runtime/cuda-support.h"
#include "runtime/operation.h"

#include <cuda_runtime.h>

struct CfLaunch {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool cooperative = false;  /* all blocks run at once, so that they can wait for each other */
  bool starts_early = false; /* only for a kernel that calls cf_await_kernel_before() */
};

/* From Hopper on, a kernel may start while the one before it ends, which hides its launch. Until
 * this returns, it must touch nothing that the one before does. */
static __device__ __forceinline__ void
cf_await_kernel_before ()
{
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize ();
#endif
}

/* Such a kernel starts once all blocks of the one before have called this, or ended. */
static __device__ __forceinline__ void
cf_admit_next_kernel ()
{
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion ();
#endif
}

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

template <auto Kernel>
struct CfKernel {
  static inline const gboolean registered = cf_cuda_register_kernel ((const void *) Kernel);
};

template <auto Kernel, typename... Arguments>
static gboolean
cf_launch (const CfLaunch &shape, CfStream *stream, GError **error, const Arguments &...arguments)
{
  cudaLaunchAttribute attribute = {};
  cudaLaunchConfig_t config = {};

  (void) CfKernel<Kernel>::registered;
  if (shape.cooperative) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else if (shape.starts_early && cf_cuda_current_gpu ()->ptx_version >= 90) {
    /* Code that the driver has compiled from an older chip's PTX would not wait. */
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  config.gridDim = shape.grid;
  config.blockDim = shape.block;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = (cudaStream_t) stream;
  config.attrs = &attribute;
  config.numAttrs = attribute.id != cudaLaunchAttributeIgnore;
  return CF_CUDA (cudaLaunchKernelEx (&config, Kernel, arguments...), error);
}
