#include "image/resample/cpu/kernels.h"

#ifdef CF_HAVE_AVX2_KERNELS
#pragma GCC target("avx2,fma")

#include "image/resample/cpu/simd-run.h"
#include "image/resample/cpu/simd-scale.h"

const CfCpuKernels cf_avx2_kernels = { filter_run, scale_tile, pick_row };
#endif
