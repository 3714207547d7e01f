#include "ops/rangeimage/projection.h"
#include "runtime/launch.cuh"

constexpr int THREADS = 256;

static __global__ void
project_points (const __grid_constant__ CfRangeImageJob job)
{
  int point = blockIdx.x * THREADS + threadIdx.x;
  float range;

  if (point >= job.cloud.count)
    return;

  int pixel = cf_range_image_project (&job, cf_cloud_get (&job.cloud, point, 0),
      cf_cloud_get (&job.cloud, point, 1), cf_cloud_get (&job.cloud, point, 2), &range);
  if (pixel >= 0)
    atomicMax (&job.nearest[pixel], cf_range_image_key (range, point));
}

static __global__ void
resolve_pixels (const __grid_constant__ CfRangeImageJob job)
{
  int pixel = blockIdx.x * THREADS + threadIdx.x;

  if (pixel < job.dst.width * job.dst.height)
    cf_range_image_resolve (&job, pixel % job.dst.width, pixel / job.dst.width);
}

static CfLaunch
thread_for_each (int items)
{
  return { dim3 (cf_divide_up (items, THREADS)), dim3 (THREADS) };
}

gboolean
cf_range_image_run_cuda (const void *data, CfStream *stream, GError **error)
{
  const auto &job = *static_cast<const CfRangeImageJob *> (data);

  if (job.cloud.count > 0 &&
      !cf_launch<project_points> (thread_for_each (job.cloud.count), stream, error, job))
    return FALSE;
  return cf_launch<resolve_pixels> (
      thread_for_each (job.dst.width * job.dst.height), stream, error, job);
}
