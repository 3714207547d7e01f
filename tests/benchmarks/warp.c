/* cudawarp beside its budgets on the device, and beside OpenCV on the CPU. */
#include "ops/warp/warp.h"
#include "benchmarks/support/bench.h"
#include "reference/opencv.h"

#define WIDTH 3840
#define HEIGHT 2160

/* A wide lens with a barrel distortion. */
#define BARREL .lens_fov = 90, .distortion = { 5, { -0.28, 0.09, 0.001, -0.0005, -0.01 } }

typedef struct {
  const gchar *name;
  CfWarpSettings settings;
  CfInterpolation interpolation;
  int height; /* of the output */
  double nv12_budget;
} Case;

static const Case correction = { "lens correction", { BARREL }, CF_INTERPOLATION_BILINEAR, HEIGHT };

static const Case views[] = {
  { "view into a fisheye", { CF_LENS_FISHEYE, .fov = 90 }, CF_INTERPOLATION_BILINEAR, HEIGHT },
  { "view into 360°", { CF_LENS_EQUIRECTANGULAR, .fov = 90 }, CF_INTERPOLATION_BILINEAR, HEIGHT },
};

static const Case others[] = {
  { "lens correction, bicubic", { BARREL }, CF_INTERPOLATION_BICUBIC, HEIGHT },
  { "lens correction to 1080p", { BARREL }, CF_INTERPOLATION_BILINEAR, 1080 },
  { "lens correction, rolled by 45°", { BARREL, .roll = 45, .fov = 60 }, CF_INTERPOLATION_BILINEAR,
      HEIGHT },
  { "pincushion correction", { .distortion = { 4, { 0.05 } } }, CF_INTERPOLATION_BILINEAR, HEIGHT },
  { "keystone", { .homography = { 9, { 1, 0.1, 0, 0, 1.1, 0, 0, 5e-5, 1 } } },
      CF_INTERPOLATION_BILINEAR, HEIGHT },
  { "fisheye to panorama", { CF_LENS_FISHEYE, CF_PROJECTION_PANORAMA }, CF_INTERPOLATION_BILINEAR,
      HEIGHT, 50 },
  { "1080p view of the pole", { CF_LENS_EQUIRECTANGULAR, .tilt = 90 }, CF_INTERPOLATION_BILINEAR,
      1080, 100 },
  { "360° tilted by 20°", { CF_LENS_EQUIRECTANGULAR, CF_PROJECTION_PANORAMA, .tilt = 20 },
      CF_INTERPOLATION_BILINEAR, HEIGHT },
  { "lens correction, nearest", { BARREL }, CF_INTERPOLATION_NEAREST, HEIGHT },
  { "lens correction to 360p", { BARREL }, CF_INTERPOLATION_BILINEAR, 360 },
};

typedef struct {
  const Case *what;
  gboolean moves;
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];
} Run;

/* All that the element does for a frame. */
static void
run_frame (Bench *bench, int index, gpointer data)
{
  const Run *run = data;
  CfWarpSettings settings = run->what->settings;
  CfFrame dst = run->dst[index];

  dst.height = run->what->height;
  dst.width = dst.height * WIDTH / HEIGHT;
  if (run->moves) {
    double phase = 2 * G_PI * index / BENCH_FRAMES;

    settings.pan = 40 * sin (phase);
    settings.tilt = 15 * cos (phase);
    settings.roll = 10 * sin (2 * phase);
    settings.fov += 10 * cos (2 * phase);
  }

  CfView view = cf_view_new (
      &settings, (CfShape){ WIDTH, HEIGHT, 1, 1 }, (CfShape){ dst.width, dst.height, 1, 1 });
  CfWarpJob job = cf_warp_job (&run->src[index], (CfRect){ 0, 0, WIDTH, HEIGHT }, &dst, &view.map,
      run->what->interpolation, 0xff000000);

  bench_run (bench, &cf_warp_operation, &job);
}

static double
time_case (Bench *bench, Run *run, const Case *what, gboolean moves)
{
  run->what = what;
  run->moves = moves;
  return bench_time (bench, run_frame, run);
}

/* The row's name, or NULL if it is not wanted. It is never freed. */
static const gchar *
name_row (const gchar *prefix, const Case *what, const GstVideoInfo *info)
{
  g_autofree gchar *name =
      g_strdup_printf ("cudawarp %s%s, 4K %s on the device", prefix, what->name, info->finfo->name);

  return bench_wants (name) ? g_intern_string (name) : NULL;
}

/* Lens correction is to take no longer than @budget. Returns its time. */
static double
time_kernels (GstVideoFormat format, double budget)
{
  g_autoptr (Bench) bench = bench_new_gpu ();
  GstVideoInfo info = cf_test_info (format, WIDTH, HEIGHT);
  const gchar *name = name_row ("", &correction, &info);
  double corrected = budget;
  Run run;

  bench_frames (bench, &info, NULL, run.src);
  bench_frames (bench, &info, NULL, run.dst);
  if (name) {
    corrected = time_case (bench, &run, &correction, FALSE);
    bench_report_budget (name, corrected, budget);
  }
  for (const Case *what = views; what < views + G_N_ELEMENTS (views); what++) {
    if ((name = name_row ("moving ", what, &info)))
      bench_report (name, time_case (bench, &run, what, TRUE), "a still view",
          time_case (bench, &run, what, FALSE), 1.3);
  }
  for (const Case *what = others; what < others + G_N_ELEMENTS (others); what++) {
    if (!(name = name_row ("", what, &info)))
      continue;
    if (what->nv12_budget > 0 && format == GST_VIDEO_FORMAT_NV12)
      bench_report_budget (name, time_case (bench, &run, what, FALSE), what->nv12_budget);
    else
      bench_report_limit (
          name, time_case (bench, &run, what, FALSE), BENCH_LIMIT_DEVICE_COPY, info.size, 0);
  }
  return corrected;
}

/* With fixed-point maps that are made beforehand. @planes lists each one's channels and scale. */
static double
time_opencv (const gchar *planes)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGBA, 1920, 1080);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (g_malloc0 (info.size), info.size);
  g_autofree gchar *statements = g_strdup_printf (
      "import timeit\n"
      "D = numpy.array([-0.28, 0.09, 0.001, -0.0005, -0.01])\n"
      "def prepare(channels, scale):\n"
      "  K = numpy.array([[960 / scale, 0, 960 / scale], [0, 960 / scale, 540 / scale], [0, 0, "
      "1]])\n"
      "  plane = image[::scale, ::scale, :channels].copy()\n"
      "  maps = cv2.initUndistortRectifyMap(K, D, None, K, plane.shape[1::-1], cv2.CV_16SC2)\n"
      "  return plane, *maps, cv2.INTER_LINEAR, plane.copy()\n"
      "jobs = [prepare(*plane) for plane in [%s]]\n"
      "times = timeit.repeat(lambda: [cv2.remap(*job) for job in jobs], number=1, repeat=%d)\n"
      "result = 1e6 * numpy.median(times)",
      planes, BENCH_FRAMES);
  g_autoptr (GBytes) answer = opencv_run (&info, buffer, statements);

  return *(const double *) g_bytes_get_data (answer, NULL);
}

static double
time_element (const GstVideoInfo *info, const gchar *properties)
{
  return bench_pipeline ("benchsrc ! %s ! cudawarp backend=cpu n-threads=1 "
                         "distortion=<-0.28,0.09,0.001,-0.0005,-0.01> %s ! benchsink",
      bench_caps (info, FALSE), properties);
}

static void
time_variation (GstVideoFormat format, const gchar *properties, double target)
{
  GstVideoInfo info = cf_test_info (format, 1920, 1080);
  g_autofree gchar *name = g_strdup_printf (
      "cudawarp lens correction, %s, on one CPU thread, 1080p %s", properties, info.finfo->name);

  if (bench_wants (name))
    bench_report (name, time_element (&info, properties), "plain lens correction",
        time_element (&info, ""), target);
}

static void
time_cpu (GstVideoFormat format, const gchar *planes)
{
  GstVideoInfo info = cf_test_info (format, 1920, 1080);
  g_autofree gchar *name =
      g_strdup_printf ("cudawarp lens correction on one CPU thread, 1080p %s", info.finfo->name);

  if (!bench_wants (name))
    return;

  double time = time_element (&info, "");

  if (opencv_is_present ())
    bench_report (name, time, "OpenCV remap", time_opencv (planes), 1);
  else
    bench_report (name, time, NULL, 0, 0);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  if (bench_has_gpu ())
    time_kernels (GST_VIDEO_FORMAT_NV12, time_kernels (GST_VIDEO_FORMAT_RGBA, 55));
  time_cpu (GST_VIDEO_FORMAT_RGBA, "(4, 1)");
  time_cpu (GST_VIDEO_FORMAT_BGRx, "(4, 1)");
  time_cpu (GST_VIDEO_FORMAT_RGB, "(3, 1)");
  time_cpu (GST_VIDEO_FORMAT_NV12, "(1, 1), (2, 2)");
  time_cpu (GST_VIDEO_FORMAT_GRAY8, "(1, 1),");
  for (int i = 0; i < 2; i++) {
    GstVideoFormat format = i ? GST_VIDEO_FORMAT_BGRx : GST_VIDEO_FORMAT_NV12;

    time_variation (format, "fov=110", 1.5);
    time_variation (format, "interpolation=bicubic", 3);
    time_variation (format, "interpolation=nearest", 1);
  }
  return 0;
}
