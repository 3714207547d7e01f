#include "ops/tensor/copy.h"
#include "runtime/launch.cuh"

constexpr int THREADS = 256;

static __global__ void
copy_pixels (const __grid_constant__ CfTensorCopyJob job)
{
  const CfTensor &from = job.from, &to = job.to;
  int picture = (int) blockIdx.x / to.shape[CF_AXIS_ROW],
      y = (int) blockIdx.x % to.shape[CF_AXIS_ROW];
  int x = (int) (blockIdx.y * THREADS + threadIdx.x);

  if (x >= to.shape[CF_AXIS_COLUMN])
    return;
  for (int c = 0; c < to.shape[CF_AXIS_CHANNEL]; c++) {
    float value = c < from.shape[CF_AXIS_CHANNEL]
        ? cf_sample_load (from.type, cf_tensor_address (&from, picture, c, y, x))
        : 1;

    cf_sample_store (to.type, cf_tensor_address (&to, picture, c, y, x), value);
  }
}

gboolean
cf_tensor_copy_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfTensorCopyJob *> (data);
  const int *shape = job.to.shape;
  dim3 grid (
      shape[CF_AXIS_PICTURE] * shape[CF_AXIS_ROW], cf_divide_up (shape[CF_AXIS_COLUMN], THREADS));

  return cf_launch<copy_pixels> ({ grid, dim3 (THREADS) }, stream, error, job);
}
