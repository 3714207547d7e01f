#include "ops/rangeimage/projection.h"

#include <stdatomic.h>

#define POINTS_PER_TASK 16384
#define PIXELS_PER_TASK 65536
#define BATCH 256
/* In turns. A lidar's rays often lie on the edges of pixels, where a float's rounding would scatter
 * them to either side. This near to an edge counts as on it. */
#define EDGE_SLACK 1e-6

gsize
cf_range_image_scratch_size (const CfFrame *dst)
{
  return (gsize) dst->width * dst->height * sizeof (unsigned long long);
}

CfRangeImageJob
cf_range_image_job (
    CfCloud cloud, const CfFrame *dst, const CfRangeImageSettings *settings, gpointer scratch)
{
  double rows_per_degree = dst->height / (settings->fov_up - settings->fov_down);
  bool by_intensity = settings->coloring == CF_RANGE_IMAGE_BY_INTENSITY;

  return (CfRangeImageJob){
    .cloud = cloud,
    .dst = *dst,
    .nearest = scratch,
    .top = (float) (settings->fov_up / 360 + EDGE_SLACK),
    .bottom = (float) (settings->fov_down / 360 - EDGE_SLACK),
    .ahead = (float) (dst->width * (0.5 + EDGE_SLACK)),
    .horizon = (float) (settings->fov_up * rows_per_degree +
        MIN (EDGE_SLACK * 360 * rows_per_degree, 0.25)),
    .columns_per_turn = (float) (settings->mirror ? dst->width : -dst->width),
    .rows_per_turn = (float) (360 * rows_per_degree),
    .range_scale = (float) settings->range_scale,
    .coloring = settings->coloring,
    .color_scale = (float) (1 / (by_intensity ? settings->max_intensity : settings->max_range)),
  };
}

CF_INLINE void
keep_nearest (_Atomic unsigned long long *nearest, unsigned long long key)
{
  unsigned long long seen = atomic_load_explicit (nearest, memory_order_relaxed);

  while (key > seen && !atomic_compare_exchange_weak (nearest, &seen, key))
    continue;
}

/* In steps, so that the middle one, which is the most work, is vectorised. */
CF_VECTORISED static void
project_points (const void *data, int begin, int end, int worker)
{
  const CfRangeImageJob job = *(const CfRangeImageJob *) data;
  float x[BATCH], y[BATCH], z[BATCH], range[BATCH];
  int pixel[BATCH];

  for (int first = begin; first < end; first += BATCH) {
    int count = MIN (BATCH, end - first);

    for (int i = 0; i < count; i++) {
      x[i] = cf_cloud_get (&job.cloud, first + i, 0);
      y[i] = cf_cloud_get (&job.cloud, first + i, 1);
      z[i] = cf_cloud_get (&job.cloud, first + i, 2);
    }
    for (int i = 0; i < count; i++)
      pixel[i] = cf_range_image_project (&job, x[i], y[i], z[i], &range[i]);
    for (int i = 0; i < count; i++)
      __builtin_prefetch (&job.nearest[MAX (pixel[i], 0)]);
    for (int i = 0; i < count; i++) {
      if (pixel[i] >= 0)
        keep_nearest ((_Atomic unsigned long long *) &job.nearest[pixel[i]],
            cf_range_image_key (range[i], first + i));
    }
  }
}

CF_VECTORISED static void
resolve_rows (const void *data, int begin, int end, int worker)
{
  const CfRangeImageJob job = *(const CfRangeImageJob *) data;

  for (int y = begin; y < end; y++) {
    for (int x = 0; x < job.dst.width; x++)
      cf_range_image_resolve (&job, x, y);
  }
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfRangeImageJob *job = data;

  cf_workers_run (workers, job->cloud.count, POINTS_PER_TASK, project_points, job);
  cf_workers_run (
      workers, job->dst.height, cf_divide_up (PIXELS_PER_TASK, job->dst.width), resolve_rows, job);
}

const CfOperation cf_range_image_operation = { sizeof (CfRangeImageJob), run_cpu,
  CF_IF_CUDA (cf_range_image_run_cuda) };
