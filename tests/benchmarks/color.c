#include "ops/color/color.h"

#include "benchmarks/support/bench.h"

#define ELEMENT "cudacolor backend=cuda saturation=0.5 red-gain=1.1"

static double
time_operation (Bench *bench, const GstVideoInfo *info)
{
  const CfColorSettings settings = { 0.5, { 1.1, 1, 1 }, CF_MATRIX_IDENTITY };
  CfFrame frames[BENCH_FRAMES];
  CfColorJob jobs[BENCH_FRAMES];

  bench_frames (bench, info, NULL, frames);
  for (int i = 0; i < BENCH_FRAMES; i++)
    jobs[i] = cf_color_job (&frames[i], &frames[i], cf_color_fold (&settings, 0.2126f, 0.0722f));
  return bench_time_jobs (bench, &cf_color_operation, jobs);
}

static void
report_kernel (GstVideoFormat format)
{
  GstVideoInfo info = cf_test_info (format, 3840, 2160);
  g_autofree gchar *name = g_strdup_printf ("cudacolor, 4K %s, on the device", info.finfo->name);

  if (bench_wants (name) && bench_has_gpu ()) {
    g_autoptr (Bench) bench = bench_new_gpu ();

    bench_report_limit (name, time_operation (bench, &info), BENCH_LIMIT_IN_PLACE, info.size, 1.2);
  }
}

static void
report_system_memory (const gchar *name, GstVideoInfo info)
{
  if (bench_wants (name) && bench_has_gpu ())
    bench_report_limit (name,
        bench_pipeline (
            "benchsrc ! %s ! " ELEMENT " ! queue ! benchsink", bench_caps (&info, FALSE)),
        BENCH_LIMIT_OVERLAPPED, info.size, 0);
}

static void
report_cpu (const gchar *name, GstVideoInfo info)
{
  const gchar *caps = bench_caps (&info, FALSE);

  if (bench_wants (name))
    bench_report (name,
        bench_pipeline (
            "benchsrc ! %s ! cudacolor backend=cpu n-threads=2 saturation=0.5 ! benchsink", caps),
        "videobalance",
        bench_pipeline ("benchsrc ! %s ! videobalance saturation=0.5 ! benchsink", caps), 0);
}

int
main (int argc, char **argv)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_I420,
    GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_RGB,
    GST_VIDEO_FORMAT_RGBA };

  bench_init (argc, argv);

  GstVideoInfo hd = cf_test_info (GST_VIDEO_FORMAT_NV12, 1920, 1080);
  GstVideoInfo uhd = cf_test_info (GST_VIDEO_FORMAT_NV12, 3840, 2160);

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    report_kernel (formats[i]);
  report_system_memory ("cudacolor, 1080p NV12, system memory", hd);
  report_system_memory ("cudacolor, 4K NV12, system memory", uhd);
  report_cpu ("cudacolor, 1080p NV12, CPU, two threads", hd);
  return 0;
}
