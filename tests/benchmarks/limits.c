/* What this machine's bus and GPU allow, and what the benchmarks' own source and sink cost. */
#include "benchmarks/support/bench.h"

static void
report_frame (const gchar *label, GstVideoInfo info)
{
  g_autofree gchar *empty = g_strdup_printf ("empty pipeline, %s", label);

  for (BenchLimit limit = 0; bench_has_gpu () && limit < BENCH_N_LIMITS; limit++) {
    g_autofree gchar *name = g_strdup_printf ("%s, %s", bench_limit_name (limit), label);

    if (bench_wants (name))
      bench_report (name, bench_limit (limit, info.size), NULL, 0, 0);
  }
  if (bench_wants (empty))
    bench_report (
        empty, bench_pipeline ("benchsrc ! %s ! benchsink", bench_caps (&info, FALSE)), NULL, 0, 0);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  report_frame ("1080p NV12", cf_test_info (GST_VIDEO_FORMAT_NV12, 1920, 1080));
  report_frame ("4K NV12", cf_test_info (GST_VIDEO_FORMAT_NV12, 3840, 2160));
  report_frame ("4K RGBA", cf_test_info (GST_VIDEO_FORMAT_RGBA, 3840, 2160));
  return 0;
}
