#include "image/resample/cpu/simd-run.h"
#include "image/resample/cpu/simd-scale.h"

const CfCpuKernels cf_baseline_kernels = { filter_run, scale_tile, pick_row };
