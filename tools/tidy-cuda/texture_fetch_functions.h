/* For clang-tidy alone. A clang older than the toolkit includes this header, which CUDA 12 removed,
 * before each .cu file. So it is also the place for what that clang does not know. */
#pragma once

#define __noinline__ __attribute__ ((noinline))

template <typename T>
__device__ T __ldcs (const T *address);
