/* cudarotate beside NPP, a copy on the device, and the stock elements. */
#include "base/gstcfformat.h"
#include "benchmarks/support/bench.h"
#include "image/convert.h"
#include "image/resample/resample.h"
#include "ops/rotate/geometry.h"

#define WIDTH 3840
#define HEIGHT 2160

enum {
  NPPI_INTER_LINEAR = 2,
  NPPI_INTER_CUBIC = 4,
  NPPI_INTER_LANCZOS = 16
};

typedef int (*NppRotate) (const uint8_t *src, NppiSize src_size, int src_step, NppiRect src_roi,
    uint8_t *dst, int dst_step, NppiRect dst_roi, double angle, double shift_x, double shift_y,
    int interpolation, NppStreamContext context);
typedef int (*NppResize) (const uint8_t *src, int src_step, NppiSize src_size, NppiRect src_roi,
    uint8_t *dst, int dst_step, NppiSize dst_size, NppiRect dst_roi, int interpolation,
    NppStreamContext context);

typedef struct {
  const gchar *name;
  CfInterpolation interpolation;
  CfGeometry geometry; /* a zoom of 0 is 1 */
  int height;          /* of the output, if it is scaled */
  int npp_interpolation;
  double target; /* beside NPP, which has only RGBA, or else beside a copy */
  double rgba_budget, nv12_budget;
} Case;

static const Case cases[] = {
  { "quarter turn", CF_INTERPOLATION_BILINEAR, { CF_DIRECTION_RIGHT }, .target = 1.3 },
  { "mirror", CF_INTERPOLATION_BILINEAR, { CF_DIRECTION_FLIP_HORIZONTAL } },
  { "30° bilinear", CF_INTERPOLATION_BILINEAR, { .angle = 30 }, 0, NPPI_INTER_LINEAR, 1 / 1.5,
      .nv12_budget = 25 },
  { "30° bicubic", CF_INTERPOLATION_BICUBIC, { .angle = 30 }, 0, NPPI_INTER_CUBIC, 1 / 2.0 },
  { "30° Lanczos", CF_INTERPOLATION_LANCZOS, { .angle = 30 } },
  { "5° bilinear, contain", CF_INTERPOLATION_BILINEAR, { .angle = 5, .fit = CF_FIT_CONTAIN },
      .rgba_budget = 45, .nv12_budget = 35 },
  { "5° bicubic, contain", CF_INTERPOLATION_BICUBIC, { .angle = 5, .fit = CF_FIT_CONTAIN } },
  { "30° bilinear to 1080p", CF_INTERPOLATION_BILINEAR, { .angle = 30 }, 1080 },
  { "bilinear to 1080p", CF_INTERPOLATION_BILINEAR, { 0 }, 1080 },
  { "bilinear, zoom 0.99", CF_INTERPOLATION_BILINEAR, { .zoom = 0.99 } },
  { "nearest to 1080p", CF_INTERPOLATION_NEAREST, { 0 }, 1080 },
  { "bilinear to 360p", CF_INTERPOLATION_BILINEAR, { 0 }, 360 },
  { "Lanczos to 1080p", CF_INTERPOLATION_LANCZOS, { 0 }, 1080, NPPI_INTER_LANCZOS, 1 / 2.0 },
};

typedef struct {
  const Case *what;
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];
  gpointer npp_function;
  NppStreamContext npp_context;
} Run;

static void
call_npp (Bench *bench, int index, gpointer data)
{
  const Run *run = data;
  const CfFrame *src = &run->src[index], *dst = &run->dst[index];
  NppiSize size = { src->width, src->height };
  NppiRect from = { 0, 0, src->width, src->height }, to = { 0, 0, dst->width, dst->height };
  /* NPP turns anticlockwise about the corner, and then shifts. */
  double angle = -run->what->geometry.angle, x = src->width / 2.0, y = src->height / 2.0;
  double sine = sin (angle * G_PI / 180), cosine = cos (angle * G_PI / 180);
  int status = run->what->height
      ? ((NppResize) run->npp_function) (src->plane[0].data, (int) src->plane[0].stride, size, from,
            dst->plane[0].data, (int) dst->plane[0].stride, (NppiSize){ to.width, to.height }, to,
            run->what->npp_interpolation, run->npp_context)
      : ((NppRotate) run->npp_function) (src->plane[0].data, size, (int) src->plane[0].stride, from,
            dst->plane[0].data, (int) dst->plane[0].stride, to, angle, x - cosine * x - sine * y,
            y + sine * x - cosine * y, run->what->npp_interpolation, run->npp_context);

  g_assert_cmpint (status, ==, 0);
}

/* Lays frames of another size over the memory of @frames, which has room for them. */
static void
reshape (CfFrame *to, const CfFrame *frames, const GstVideoInfo *info)
{
  for (int i = 0; i < BENCH_FRAMES; i++) {
    to[i] = gst_cf_frame_describe (info);
    for (int p = 0; p < to[i].format.n_planes; p++)
      to[i].plane[p].data = frames[i].plane[p].data;
  }
}

static void
time_case (Bench *bench, Run *run, const GstVideoInfo *info, const CfFrame *outputs)
{
  const Case *what = run->what;
  g_autofree gchar *name =
      g_strdup_printf ("cudarotate %s, 4K %s on the device", what->name, info->finfo->name);
  gboolean is_rgba = GST_VIDEO_INFO_FORMAT (info) == GST_VIDEO_FORMAT_RGBA;
  double budget = is_rgba ? what->rgba_budget : what->nv12_budget;
  CfShape input = { WIDTH, HEIGHT, 1, 1 };
  CfGeometry geometry = what->geometry;
  CfResampleJob jobs[BENCH_FRAMES];

  if (!bench_wants (name))
    return;
  geometry.zoom = geometry.zoom > 0 ? geometry.zoom : 1;

  CfShape output = what->height ? (CfShape){ what->height * WIDTH / HEIGHT, what->height, 1, 1 }
                                : cf_geometry_natural_shape (&geometry, input, &run->src[0].format);
  CfPlacement placement = cf_geometry_place (
      &geometry, input, (CfRect){ 0, 0, WIDTH, HEIGHT }, output, &run->src[0].format);
  CfResampling how = { placement.crop, placement.viewport, placement.to_input, what->interpolation,
    0xff000000 };
  GstVideoInfo output_info =
      cf_test_info (GST_VIDEO_INFO_FORMAT (info), output.width, output.height);

  reshape (run->dst, outputs, &output_info);
  for (int i = 0; i < BENCH_FRAMES; i++)
    jobs[i] = cf_resample_job (&run->src[i], &run->dst[i], &how);

  double time = bench_time_jobs (bench, &cf_resample_operation, jobs);

  run->npp_function = is_rgba && what->npp_interpolation
      ? bench_npp_function (
            "nppig", what->height ? "nppiResize_8u_C4R_Ctx" : "nppiRotate_8u_C4R_Ctx")
      : NULL;
  if (run->npp_function) {
    run->npp_context = bench_npp_context (bench);
    bench_report (name, time, "NPP", bench_time (bench, call_npp, run), what->target);
  } else if (budget > 0) {
    bench_report_budget (name, time, budget);
  } else {
    bench_report_limit (name, time, BENCH_LIMIT_DEVICE_COPY, info->size,
        what->npp_interpolation ? 0 : what->target);
  }
}

static void
time_kernels (GstVideoFormat format)
{
  g_autoptr (Bench) bench = bench_new_gpu ();
  GstVideoInfo info = cf_test_info (format, WIDTH, HEIGHT);
  CfFrame outputs[BENCH_FRAMES];
  Run run;

  bench_frames (bench, &info, NULL, run.src);
  bench_frames (bench, &info, NULL, outputs);
  for (run.what = cases; run.what < cases + G_N_ELEMENTS (cases); run.what++)
    time_case (bench, &run, &info, outputs);
}

typedef struct {
  CfResampleJob scale[BENCH_FRAMES];
  CfConvertJob convert[BENCH_FRAMES];
} DetectorJobs;

static void
feed_detector (Bench *bench, int index, gpointer data)
{
  const DetectorJobs *jobs = data;

  bench_run (bench, &cf_resample_operation, &jobs->scale[index]);
  bench_run (bench, &cf_convert_operation, &jobs->convert[index]);
}

static void
time_detector_input (void)
{
  const gchar *name = "cudarotate to 640x360 RGBP, 4K NV12 on the device";
  const int shrink = 6;

  if (!bench_wants (name))
    return;

  g_autoptr (Bench) bench = bench_new_gpu ();
  GstVideoInfo input = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);
  GstVideoInfo scaled = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH / shrink, HEIGHT / shrink);
  GstVideoInfo output = cf_test_info (GST_VIDEO_FORMAT_RGBP, scaled.width, scaled.height);
  CfResampling how = { { 0, 0, WIDTH, HEIGHT }, { 0, 0, scaled.width, scaled.height },
    { { shrink, 0 }, { 0, shrink } }, CF_INTERPOLATION_BILINEAR };
  CfFrame src[BENCH_FRAMES], between[BENCH_FRAMES], dst[BENCH_FRAMES];
  DetectorJobs jobs;

  scaled.colorimetry = input.colorimetry;
  scaled.chroma_site = input.chroma_site;
  output.colorimetry.primaries = input.colorimetry.primaries;
  bench_frames (bench, &input, NULL, src);
  bench_frames (bench, &scaled, NULL, between);
  bench_frames (bench, &output, NULL, dst);
  for (int i = 0; i < BENCH_FRAMES; i++) {
    jobs.scale[i] = cf_resample_job (&src[i], &between[i], &how);
    jobs.convert[i] = cf_convert_job (&between[i], &dst[i]);
  }
  bench_report_budget (name, bench_time (bench, feed_detector, &jobs), 25);
}

static gboolean
has_element (const gchar *name)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (name);

  return factory != NULL;
}

/* @ours and @peer stand between the source and the sink. @peer_name is one of its elements. */
static void
compare (const gchar *what, GstVideoFormat format, const gchar *memory, const gchar *ours,
    const gchar *peer_name, const gchar *peer, double target)
{
  GstVideoInfo info = cf_test_info (format, 1920, 1080);
  const gchar *caps = bench_caps (&info, FALSE);
  g_autofree gchar *name = g_strdup_printf ("cudarotate %s, 1080p %s", what, info.finfo->name);

  if (!bench_wants (name))
    return;

  double time =
      bench_pipeline ("benchsrc memory=%s ! %s ! cudarotate %s ! benchsink", memory, caps, ours);

  if (has_element (peer_name))
    bench_report (name, time, peer_name,
        bench_pipeline ("benchsrc memory=%s ! %s ! %s ! benchsink", memory, caps, peer), target);
  else
    bench_report (name, time, NULL, 0, 0);
}

#define ONE_THREAD "backend=cpu n-threads=1 "
#define OUR_TURN "backend=cuda video-direction=90r ! queue"
#define NVCODEC_TURN \
  "cudaupload ! cudaconvertscale video-direction=90r ! cudadownload ! video/x-raw ! queue"
#define TO_540P " ! video/x-raw,width=960,height=540"

static void
time_turn_over_the_bus (const gchar *what, const gchar *memory)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 1920, 1080);
  g_autofree gchar *name = g_strdup_printf ("cudarotate quarter turn, %s, 1080p NV12", what);

  if (bench_wants (name))
    bench_report_limit (name,
        bench_pipeline ("benchsrc memory=%s ! %s ! cudarotate " OUR_TURN " ! benchsink", memory,
            bench_caps (&info, FALSE)),
        BENCH_LIMIT_OVERLAPPED, info.size, 1.2);
}

#define ROTATE "cudarotate " ONE_THREAD
#define SCALING "benchsrc ! %s ! %s ! video/x-raw,width=%d,height=%d ! benchsink"
#define TO_1080P " ! video/x-raw,width=1920,height=1080"

/* Settings that ask a little more than plain bilinear rotation, beside that. */
static void
time_variations (GstVideoFormat format)
{
  static const struct {
    const gchar *name;
    int height;
    const gchar *caps, *ours, *peer_name, *peer;
    double target;
  } rows[] = {
    { "zoom 0.99", 1080, "", "zoom=0.99", "plain 3°", ROTATE "angle=3", 1.5 },
    { "contain", 1080, "", "fit=contain", "plain 3°", ROTATE "angle=3", 1.5 },
    { "non-square pixels", 1080, ",pixel-aspect-ratio=4/3", "", "plain 3°", ROTATE "angle=3", 1.5 },
    { "bicubic", 1080, "", "interpolation=bicubic", "plain 3°", ROTATE "angle=3", 3 },
    { "Lanczos", 1080, "", "interpolation=lanczos", "plain 3°", ROTATE "angle=3" },
    { "to 1080p", 2160, "", TO_1080P, "two elements", ROTATE TO_1080P " ! " ROTATE "angle=3", 1 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++) {
    GstVideoInfo info = cf_test_info (format, rows[i].height * WIDTH / HEIGHT, rows[i].height);
    const gchar *caps = bench_caps (&info, FALSE);
    g_autofree gchar *name = g_strdup_printf ("cudarotate 3°, %s, on one CPU thread, %s %s",
        rows[i].name, info.height == HEIGHT ? "4K" : "1080p", info.finfo->name);

    if (bench_wants (name))
      bench_report (name,
          bench_pipeline ("benchsrc ! %s%s ! " ROTATE "angle=3 %s ! benchsink", caps, rows[i].caps,
              rows[i].ours),
          rows[i].peer_name, bench_pipeline ("benchsrc ! %s ! %s ! benchsink", caps, rows[i].peer),
          rows[i].target);
  }
}

/* Beside the faster of videoscale and FFmpeg. */
static void
time_scaling (GstVideoFormat format, const gchar *ffmpeg_format, gboolean is_lanczos, int height)
{
  GstVideoInfo from = cf_test_info (format, 1920, 1080);
  GstVideoInfo to = cf_test_info (format, height * WIDTH / HEIGHT, height);
  g_autofree gchar *name = g_strdup_printf ("cudarotate %s to %dp on one CPU thread, 1080p %s",
      is_lanczos ? "Lanczos" : "nearest", height, from.finfo->name);

  if (!bench_wants (name))
    return;

  double ffmpeg = bench_time_swscale (
      &from, ffmpeg_format, &to, ffmpeg_format, is_lanczos ? BENCH_SWS_LANCZOS : BENCH_SWS_POINT);
  double stock = bench_pipeline (SCALING, bench_caps (&from, FALSE),
      is_lanczos ? "videoscale method=lanczos" : "videoscale method=nearest-neighbour", to.width,
      height);
  double ours = bench_pipeline (SCALING, bench_caps (&from, FALSE),
      is_lanczos ? ROTATE "interpolation=lanczos" : ROTATE "interpolation=nearest", to.width,
      height);

  bench_report (name, ours, ffmpeg < stock ? "FFmpeg" : "videoscale", MIN (ffmpeg, stock), 0.7);
}

int
main (int argc, char **argv)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_NV12 };

  bench_init (argc, argv);
  if (bench_has_gpu ()) {
    for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
      time_kernels (formats[i]);
    time_detector_input ();
    time_turn_over_the_bus ("the source's own buffers", "recycled");
    time_turn_over_the_bus ("the offered pool", "pool");
    compare ("quarter turn in system memory", GST_VIDEO_FORMAT_NV12, "pool", OUR_TURN,
        "cudaconvertscale", NVCODEC_TURN, 0);
  }
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    compare ("quarter turn on one CPU thread", formats[i], "pool", ONE_THREAD "video-direction=90r",
        "videoflip", "videoflip video-direction=90r", 1 / 3.0);
  }
  compare ("30° bilinear on one CPU thread", GST_VIDEO_FORMAT_RGBA, "pool", ONE_THREAD "angle=30",
      "rotate", "rotate angle=-0.5236", 1 / 2.0);
  compare ("Lanczos to 540p, by alpha, on one CPU thread", GST_VIDEO_FORMAT_RGBA, "pool",
      ONE_THREAD "interpolation=lanczos" TO_540P, "videoscale",
      "videoscale method=lanczos n-threads=1" TO_540P, 0.7);
  time_variations (GST_VIDEO_FORMAT_NV12);
  time_variations (GST_VIDEO_FORMAT_BGRx);
  for (int i = 0; i < 6 && has_element ("videoscale"); i++) {
    static const int heights[] = { 540, 720, 2160 };

    time_scaling (GST_VIDEO_FORMAT_NV12, "nv12", i / 3, heights[i % 3]);
    time_scaling (GST_VIDEO_FORMAT_I420, "yuv420p", i / 3, heights[i % 3]);
    time_scaling (GST_VIDEO_FORMAT_BGRx, "bgr0", i / 3, heights[i % 3]);
  }
  return 0;
}
