#include "image/convert/pixel.h"
#include "runtime/launch.cuh"

static __global__ void
convert (const __grid_constant__ CfConvertPass pass)
{
  int x = (int) (blockIdx.x * blockDim.x + threadIdx.x);

  if (x < pass.dst.width)
    cf_convert_at (&pass, x, (int) blockIdx.y);
}

gboolean
cf_convert_run_cuda (const void *data, CfStream *stream, GError **error)
{
  CfConvertPass passes[2];
  int count = cf_convert_plan (static_cast<const CfConvertJob *> (data), passes);

  for (int i = 0; i < count; i++) {
    dim3 grid (cf_divide_up (passes[i].dst.width, 256), passes[i].dst.height);

    if (!cf_launch<convert> ({ grid, 256 }, stream, error, passes[i]))
      return FALSE;
  }
  return TRUE;
}
