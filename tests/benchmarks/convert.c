#include "image/convert.h"

#include "base/gstcfformat.h"
#include "benchmarks/support/bench.h"

typedef struct {
  const gchar *from, *to;
  double target;
  const gchar *from_colorimetry; /* NULL for BT.709 */
} Pair;

static GstVideoInfo
make_info (const gchar *format, const gchar *colorimetry, int height)
{
  GstVideoInfo info = cf_test_info (gst_video_format_from_string (format), height * 16 / 9, height);

  if (GST_VIDEO_INFO_IS_YUV (&info))
    gst_video_colorimetry_from_string (&info.colorimetry, colorimetry ? colorimetry : "bt709");
  return info;
}

static gchar *
make_name (const Pair *pair, const gchar *size, const gchar *place)
{
  return g_strdup_printf ("convert, %s %s%s to %s, %s", size, pair->from_colorimetry ? "HDR " : "",
      pair->from, pair->to, place);
}

static double
time_operation (Bench *bench, const GstVideoInfo *from, const GstVideoInfo *to)
{
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];
  CfConvertJob jobs[BENCH_FRAMES];

  bench_frames (bench, from, NULL, src);
  bench_frames (bench, to, NULL, dst);
  for (int i = 0; i < BENCH_FRAMES; i++)
    jobs[i] = cf_convert_job (&src[i], &dst[i]);
  return bench_time_jobs (bench, &cf_convert_operation, jobs);
}

/* Beside a copy that reads and writes as many bytes, unless the target is a time. */
static void
report_gpu (const Pair *pair)
{
  g_autofree gchar *name = make_name (pair, "4K", "on the device");
  GstVideoInfo from = make_info (pair->from, pair->from_colorimetry, 2160);
  GstVideoInfo to = make_info (pair->to, NULL, 2160);

  if (!bench_wants (name) || !bench_has_gpu ())
    return;

  g_autoptr (Bench) bench = bench_new_gpu ();
  double time = time_operation (bench, &from, &to);
  if (pair->target > 0)
    bench_report_budget (name, time, pair->target);
  else
    bench_report_limit (name, time, BENCH_LIMIT_DEVICE_COPY, (from.size + to.size) / 2, 0);
}

static void
report_cpu (const Pair *pair)
{
  g_autofree gchar *name = make_name (pair, "1080p", "CPU, one thread");
  GstVideoInfo from = make_info (pair->from, pair->from_colorimetry, 1080);
  GstVideoInfo to = make_info (pair->to, NULL, 1080);

  if (!bench_wants (name))
    return;

  g_autoptr (Bench) bench = bench_new_cpu (1);
  bench_report (name, time_operation (bench, &from, &to), "videoconvert",
      bench_pipeline ("benchsrc ! %s ! videoconvert n-threads=1 %s ! %s ! benchsink",
          bench_caps (&from, FALSE),
          pair->from_colorimetry ? "gamma-mode=remap primaries-mode=fast" : "",
          bench_caps (&to, FALSE)),
      pair->target);
}

int
main (int argc, char **argv)
{
  /* The last two on the GPU, and three on the CPU, have no tuned code. */
  static const Pair on_gpu[] = { { "NV12", "RGB", 24 }, { "NV12", "BGRx" }, { "NV12", "RGBP" },
    { "YUY2", "NV12" }, { "I420", "NV12" }, { "RGBA", "NV12" }, { "P010_10LE", "NV12" },
    { "I422_10LE", "I420" }, { "P010_10LE", "BGRx" }, { "Y444", "NV12" },
    { "P010_10LE", "NV12", 0, "bt2100-pq" } };
  static const Pair on_cpu[] = { { "YUY2", "NV12", 1 / 1.5 }, { "NV12", "BGRx", 1 / 1.5 },
    { "I420", "RGB", 1 / 1.5 }, { "I420", "NV12" }, { "BGRx", "I420" }, { "I422_10LE", "I420" },
    { "P010_10LE", "NV12", 0, "bt2100-pq" } };

  bench_init (argc, argv);
  for (gsize i = 0; i < G_N_ELEMENTS (on_gpu); i++)
    report_gpu (&on_gpu[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (on_cpu); i++)
    report_cpu (&on_cpu[i]);
  return 0;
}
