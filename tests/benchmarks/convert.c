#include "image/convert.h"

#include "base/gstcfformat.h"
#include "benchmarks/support/bench.h"

typedef struct {
  const gchar *from, *to;
  double target;
  const gchar *from_colorimetry;        /* NULL for BT.709 */
  const gchar *ffmpeg_from, *ffmpeg_to; /* NULL if its scaler does not do the job */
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
  return g_strdup_printf ("convert, %s %s%s%s to %s, %s", size,
      pair->from_colorimetry ? pair->from_colorimetry : "", pair->from_colorimetry ? " " : "",
      pair->from, pair->to, place);
}

static void
make_jobs (Bench *bench, const GstVideoInfo *from, const GstVideoInfo *to, CfConvertJob *jobs)
{
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];

  bench_frames (bench, from, NULL, src);
  bench_frames (bench, to, NULL, dst);
  for (int i = 0; i < BENCH_FRAMES; i++)
    jobs[i] = cf_convert_job (&src[i], &dst[i]);
}

/* Beside a copy that reads and writes as many bytes, unless the target is a time. */
static void
report_gpu (const Pair *pair)
{
  g_autofree gchar *name = make_name (pair, "4K", "on the device");
  GstVideoInfo from = make_info (pair->from, pair->from_colorimetry, 2160);
  GstVideoInfo to = make_info (pair->to, NULL, 2160);
  CfConvertJob jobs[BENCH_FRAMES];

  if (!bench_wants (name) || !bench_has_gpu ())
    return;

  g_autoptr (Bench) bench = bench_new_gpu ();
  make_jobs (bench, &from, &to, jobs);

  double time = bench_time_jobs (bench, &cf_convert_operation, jobs);
  if (pair->target > 0)
    bench_report_budget (name, time, pair->target);
  else
    bench_report_limit (name, time, BENCH_LIMIT_DEVICE_COPY, (from.size + to.size) / 2, 0);
}

static double
time_element (const GstVideoInfo *from, const gchar *element, const GstVideoInfo *to)
{
  g_autofree gchar *before = gst_video_colorimetry_to_string (&from->colorimetry);
  g_autofree gchar *after = gst_video_colorimetry_to_string (&to->colorimetry);

  return bench_pipeline (
      "benchsrc ! %s,colorimetry=%s ! %s n-threads=1 ! %s,colorimetry=%s ! benchsink",
      bench_caps (from, FALSE), before, element, bench_caps (to, FALSE), after);
}

/* Beside the faster of videoconvert and FFmpeg, which has the flags of the ffmpeg program. */
static void
report_cpu (const Pair *pair)
{
  g_autofree gchar *name = make_name (pair, "1080p", "CPU, one thread");
  GstVideoInfo from = make_info (pair->from, pair->from_colorimetry, 1080);
  GstVideoInfo to = make_info (pair->to, NULL, 1080);

  if (!bench_wants (name))
    return;

  double ffmpeg = pair->ffmpeg_from
      ? bench_time_swscale (&from, pair->ffmpeg_from, &to, pair->ffmpeg_to, BENCH_SWS_BICUBIC)
      : G_MAXDOUBLE;
  double stock = time_element (&from,
      pair->ffmpeg_from ? "videoconvert" : "videoconvert gamma-mode=remap primaries-mode=fast",
      &to);

  bench_report (name, time_element (&from, "cudacolor backend=cpu", &to),
      ffmpeg < stock ? "FFmpeg" : "videoconvert", MIN (ffmpeg, stock), pair->target);
}

int
main (int argc, char **argv)
{
  /* From Y444 on, they take the general kernel. */
  static const Pair on_gpu[] = { { "NV12", "RGB", 24 }, { "NV12", "BGRx" }, { "NV12", "RGBP" },
    { "YUY2", "NV12" }, { "I420", "NV12" }, { "RGBA", "NV12" }, { "P010_10LE", "NV12" },
    { "I422_10LE", "I420" }, { "P010_10LE", "BGRx" }, { "Y444", "NV12" }, { "NV12", "GRAY8" },
    { "NV12", "P010_10LE" }, { "RGBA", "RGB" }, { "NV12", "NV12", 0, "bt601" },
    { "P010_10LE", "NV12", 45, "bt2100-pq" }, { "P010_10LE", "BGRx", 0, "bt2100-pq" },
    { "I420_10LE", "I420", 0, "bt2100-hlg" } };
  /* 2:4:0:0 is BT.601's matrix with no word on the primaries, which then stay. */
  static const Pair on_cpu[] = {
    { "YUY2", "NV12", 0.7, NULL, "yuyv422", "nv12" },
    { "YUY2", "I420", 0.7, NULL, "yuyv422", "yuv420p" },
    { "NV12", "BGRx", 0.7, NULL, "nv12", "bgr0" },
    { "I420", "BGR", 0.7, NULL, "yuv420p", "bgr24" },
    { "I420", "NV12", 0, NULL, "yuv420p", "nv12" },
    { "BGRx", "I420", 0.7, NULL, "bgr0", "yuv420p" },
    { "P010_10LE", "NV12", 0.7, NULL, "p010le", "nv12" },
    { "I422_10LE", "I420", 0.7, NULL, "yuv422p10le", "yuv420p" },
    { "I420", "I420", 0.7, "2:4:0:0", "yuv420p", "yuv420p" },
    { "I420", "I420", 0.7, "bt601", "yuv420p", "yuv420p" },
    { "P010_10LE", "NV12", 0, "bt2100-pq" },
  };

  bench_init (argc, argv);
  for (gsize i = 0; i < G_N_ELEMENTS (on_gpu); i++)
    report_gpu (&on_gpu[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (on_cpu); i++)
    report_cpu (&on_cpu[i]);
  return 0;
}
