/* A million points into a range image. */
#include "ops/rangeimage/rangeimage.h"
#include "base/gstcfformat.h"
#include "benchmarks/support/bench.h"

#define POINTS 1000000
#define POINT_BYTES (4 * sizeof (float))
#define CLOUD_BYTES (POINTS * POINT_BYTES)

typedef enum {
  SCATTERED, /* all over the sphere, in no order */
  SWEPT,     /* ring after ring near the horizon, so that neighbours compete for a pixel */
} Order;

static float *
make_cloud (Order order)
{
  const int rings = 128, ring_points = cf_divide_up (POINTS, rings);
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  float *cloud = g_malloc (CLOUD_BYTES);

  for (gsize i = 0; i < POINTS; i++) {
    int ring = (int) i / ring_points;
    double around = order == SWEPT ? (double) i / ring_points : g_rand_double (rand);
    double up = order == SWEPT ? 0.05 - 0.45 * ring / rings : g_rand_double_range (rand, -1, 1);
    double range = g_rand_double_range (rand, 2, 80), level = range * sqrt (1 - up * up);

    cloud[4 * i] = (float) (level * cos (2 * G_PI * around));
    cloud[4 * i + 1] = (float) (level * sin (2 * G_PI * around));
    cloud[4 * i + 2] = (float) (range * up);
    cloud[4 * i + 3] = (float) g_rand_double (rand);
  }
  return cloud;
}

static double
time_engine (Bench *bench, Order order, GstVideoFormat format)
{
  const CfRangeImageSettings settings = { 90, -90, 256, CF_RANGE_IMAGE_BY_INTENSITY, 80, 1 };
  GstVideoInfo info = cf_test_info (format, 640, 480);
  g_autofree float *points = make_cloud (order);
  CfFrame dst[BENCH_FRAMES];
  CfRangeImageJob jobs[BENCH_FRAMES];

  bench_frames (bench, &info, NULL, dst);
  gpointer scratch = bench_alloc (bench, CF_MEMORY_DEVICE, cf_range_image_scratch_size (dst));
  for (int i = 0; i < BENCH_FRAMES; i++) {
    CfCloud cloud = { bench_upload (bench, points, CLOUD_BYTES), POINTS, POINT_BYTES };

    jobs[i] = cf_range_image_job (cloud, &dst[i], &settings, scratch);
  }
  return bench_time_jobs (bench, &cf_range_image_operation, jobs);
}

static void
on_gpu (const gchar *name, Order order, GstVideoFormat format)
{
  if (bench_wants (name) && bench_has_gpu ()) {
    g_autoptr (Bench) bench = bench_new_gpu ();

    bench_report_budget (name, time_engine (bench, order, format), 30);
  }
}

static void
on_cpu (const gchar *name, Order order)
{
  if (bench_wants (name)) {
    g_autoptr (Bench) bench = bench_new_cpu (2);

    bench_report (name, time_engine (bench, order, GST_VIDEO_FORMAT_GRAY16_LE), NULL, 0, 0);
  }
}

static void
from_pinned_memory (const gchar *name, const gchar *downstream)
{
  if (!bench_wants (name) || !bench_has_gpu ())
    return;

  g_autoptr (GstBuffer) content = gst_buffer_new_wrapped (make_cloud (SCATTERED), CLOUD_BYTES);
  GstElement *pipeline = bench_parse ("benchsrc name=source ! application/x-pointcloud,format=XYZI "
                                      "! cudarangeimage backend=cuda ! %s",
      downstream);

  bench_set_content (pipeline, "source", content);
  bench_report_limit (name, bench_time_pipeline (pipeline), BENCH_LIMIT_ONE_WAY, CLOUD_BYTES, 1.3);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  on_gpu ("rangeimage, 1M scattered points to GRAY16_LE on the device", SCATTERED,
      GST_VIDEO_FORMAT_GRAY16_LE);
  on_gpu (
      "rangeimage, 1M scattered points to RGBA on the device", SCATTERED, GST_VIDEO_FORMAT_RGBA);
  on_gpu (
      "rangeimage, a 1M-point sweep to GRAY16_LE on the device", SWEPT, GST_VIDEO_FORMAT_GRAY16_LE);
  from_pinned_memory ("rangeimage, 1M points from pinned memory, queue", "queue ! benchsink");
  from_pinned_memory ("rangeimage, 1M points from pinned memory, no queue", "benchsink");
  on_cpu ("rangeimage, 1M scattered points on the CPU, two threads", SCATTERED);
  on_cpu ("rangeimage, a 1M-point sweep on the CPU, two threads", SWEPT);
  return 0;
}
