#include "image/convert.h"

#include "base/gstcfformat.h"
#include "benchmarks/support/bench.h"

#include <gmodule.h>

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

/* FFmpeg's scaler. It is opened at run time, so that the build does not need it. */
typedef struct {
  int (*find_format) (const char *name);
  gpointer (*open) (int, int, int, int, int, int, int flags, gpointer, gpointer, gpointer);
  const int *(*get_matrix) (int space);
  int (*set_colors) (gpointer, const int *, int, const int *, int, int, int, int);
  int (*scale) (gpointer, uint8_t **, const int *, int, int, uint8_t **, const int *);
  void (*close) (gpointer);
  gpointer context;
  const CfConvertJob *jobs;
} Swscale;

static gboolean
load_swscale (Swscale *sws)
{
  GModule *module = NULL;

  for (int major = 9; !module && major >= 5; major--) {
    g_autofree gchar *name = g_strdup_printf ("libswscale.so.%d", major);

    module = g_module_open (name, G_MODULE_BIND_LOCAL);
  }
  return module && g_module_symbol (module, "av_get_pix_fmt", (gpointer *) &sws->find_format) &&
      g_module_symbol (module, "sws_getContext", (gpointer *) &sws->open) &&
      g_module_symbol (module, "sws_getCoefficients", (gpointer *) &sws->get_matrix) &&
      g_module_symbol (module, "sws_setColorspaceDetails", (gpointer *) &sws->set_colors) &&
      g_module_symbol (module, "sws_scale", (gpointer *) &sws->scale) &&
      g_module_symbol (module, "sws_freeContext", (gpointer *) &sws->close);
}

static void
run_swscale (Bench *bench, int index, gpointer data)
{
  const Swscale *sws = data;
  const CfConvertJob *job = &sws->jobs[index];
  uint8_t *planes[2][4] = { 0 };
  int strides[2][4] = { 0 };

  for (int i = 0; i < 2 * CF_MAX_PLANES; i++) {
    const CfPlane *plane = &(i % 2 ? &job->dst : &job->src)->plane[i / 2];

    planes[i % 2][i / 2] = plane->data;
    strides[i % 2][i / 2] = (int) plane->stride;
  }
  sws->scale (sws->context, planes[0], strides[0], 0, job->src.height, planes[1], strides[1]);
}

/* With the flags of the ffmpeg program. It converts no primaries. */
static double
time_swscale (Bench *bench, const Pair *pair, const CfConvertJob *jobs)
{
  const int bicubic = 4, bt709 = 1, bt601 = 5, one = 1 << 16;
  const CfFrame *src = &jobs[0].src;
  Swscale sws = { .jobs = jobs };

  if (!pair->ffmpeg_from || !load_swscale (&sws))
    return G_MAXDOUBLE;
  sws.context = sws.open (src->width, src->height, sws.find_format (pair->ffmpeg_from), src->width,
      src->height, sws.find_format (pair->ffmpeg_to), bicubic, NULL, NULL, NULL);
  sws.set_colors (sws.context, sws.get_matrix (src->format.kr == 0.299f ? bt601 : bt709), 0,
      sws.get_matrix (bt709), 0, 0, one, one);

  double time = bench_time (bench, run_swscale, &sws);
  sws.close (sws.context);
  return time;
}

/* Beside the faster of videoconvert and FFmpeg. */
static void
report_cpu (const Pair *pair)
{
  g_autofree gchar *name = make_name (pair, "1080p", "CPU, one thread");
  GstVideoInfo from = make_info (pair->from, pair->from_colorimetry, 1080);
  GstVideoInfo to = make_info (pair->to, NULL, 1080);
  CfConvertJob jobs[BENCH_FRAMES];

  if (!bench_wants (name))
    return;

  g_autoptr (Bench) bench = bench_new_cpu (1);
  make_jobs (bench, &from, &to, jobs);

  g_autofree gchar *before = gst_video_colorimetry_to_string (&from.colorimetry);
  g_autofree gchar *after = gst_video_colorimetry_to_string (&to.colorimetry);
  double ffmpeg = time_swscale (bench, pair, jobs);
  double stock = bench_pipeline (
      "benchsrc ! %s,colorimetry=%s ! videoconvert n-threads=1 %s ! %s,colorimetry=%s ! benchsink",
      bench_caps (&from, FALSE), before,
      pair->ffmpeg_from ? "" : "gamma-mode=remap primaries-mode=fast", bench_caps (&to, FALSE),
      after);
  bench_report (name, bench_time_jobs (bench, &cf_convert_operation, jobs),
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
