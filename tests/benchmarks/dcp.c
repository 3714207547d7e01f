/* The dark channel prior at full resolution, with the recovery, on frames that are in place. */
#include "reference/dcp.h"
#include "benchmarks/support/bench.h"
#include "ops/dehaze/dehaze.h"

static double
time_dcp (Bench *bench, GstVideoFormat format, int width, int height)
{
  GstVideoInfo info = cf_test_info (format, width, height);
  g_autoptr (Picture) scene = dcp_hazy_scene (&info, (double[]){ 0.78, 0.82, 0.88 }, 1);
  g_autoptr (GstBuffer) content = gst_buffer_new_allocate (NULL, info.size, NULL);
  const DcpParameters defaults = DCP_DEFAULTS;
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];
  CfDehazeJob jobs[BENCH_FRAMES];

  picture_write (scene, content);
  bench_frames (bench, &info, content, src);
  bench_frames (bench, &info, content, dst);

  CfDehazeJob job = {
    .src = src[0],
    .settings = { .method = CF_DEHAZE_DCP,
        .strength = 1,
        .min_transmission = 0.1f,
        .smoothing = 1,
        .roi = { 0, 0, width, height },
        .patch_radius = defaults.patch_radius,
        .guide_radius = defaults.guide_radius,
        .omega = (float) defaults.omega,
        .airlight_fraction = (float) defaults.airlight_fraction,
        .guide_epsilon = (float) defaults.guide_epsilon },
    .elapsed = 1.0f / 30,
    .state = bench_alloc (bench, CF_MEMORY_DEVICE, sizeof (CfDehazeState)),
  };
  job.scratch = bench_alloc (bench, CF_MEMORY_DEVICE, cf_dcp_scratch_size (&job));
  for (int i = 0; i < BENCH_FRAMES; i++) {
    jobs[i] = job;
    jobs[i].src = src[i];
    jobs[i].dst = dst[i];
  }
  return bench_time_jobs (bench, &cf_dcp_operation, jobs);
}

static void
on_gpu (const gchar *name, GstVideoFormat format, int width, int height, double budget)
{
  if (bench_wants (name) && bench_has_gpu ()) {
    g_autoptr (Bench) bench = bench_new_gpu ();

    bench_report_budget (name, time_dcp (bench, format, width, height), budget);
  }
}

static void
on_cpu (const gchar *name, guint threads)
{
  if (bench_wants (name)) {
    g_autoptr (Bench) bench = bench_new_cpu (threads);

    bench_report (name, time_dcp (bench, GST_VIDEO_FORMAT_NV12, 1920, 1080), NULL, 0, 0);
  }
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  on_gpu ("dcp, 1080p NV12 on the device", GST_VIDEO_FORMAT_NV12, 1920, 1080, 150);
  on_gpu ("dcp, 4K NV12 on the device", GST_VIDEO_FORMAT_NV12, 3840, 2160, 500);
  on_cpu ("dcp, 1080p NV12 on the CPU, two threads", 2);
  if (g_get_num_processors () >= 8)
    on_cpu ("dcp, 1080p NV12 on the CPU, eight threads", 8);
  return 0;
}
