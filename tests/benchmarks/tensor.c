/* Frames to a detector's input of 640x640 halves, by the operation alone. */
#include "benchmarks/support/bench.h"
#include "ops/tensor/tensor-filter.h"

#define SIDE 640

static const struct {
  const gchar *name;
  GstVideoFormat format;
  int width, height;
  const gchar *colorimetry;
} videos[] = {
  { "4K NV12", GST_VIDEO_FORMAT_NV12, 3840, 2160, "bt709" },
  { "4K P010 in PQ", GST_VIDEO_FORMAT_P010_10LE, 3840, 2160, "bt2100-pq" },
  { "4K RGBA", GST_VIDEO_FORMAT_RGBA, 3840, 2160, "sRGB" },
  { "1080p NV12", GST_VIDEO_FORMAT_NV12, 1920, 1080, "bt709" },
  { "1080p RGB", GST_VIDEO_FORMAT_RGB, 1920, 1080, "sRGB" },
  { "1001x751 RGB", GST_VIDEO_FORMAT_RGB, 1001, 751, "sRGB" },
  { "240p YUY2", GST_VIDEO_FORMAT_YUY2, 320, 240, "bt601" },
};

/* Takes @bench. */
static double
time_filling (Bench *bench, const GstVideoInfo *info)
{
  g_autofree void *settings = g_malloc0 (cf_tensor_class.settings_size);
  const ptrdiff_t row = SIDE * sizeof (guint16), plane = SIDE * row;
  CfFrame frames[BENCH_FRAMES];
  CfTensorFillJob jobs[BENCH_FRAMES];

  cf_settings_init (cf_tensor_class.settings, settings);
  bench_frames (bench, info, NULL, frames);
  for (int i = 0; i < BENCH_FRAMES; i++) {
    CfTensor tensor = { CF_SAMPLE_FLOAT16, bench_alloc (bench, CF_MEMORY_DEVICE, 3 * plane),
      { 1, 3, SIDE, SIDE }, { 0, plane, row, sizeof (guint16) } };

    if (!cf_tensor_plan_fill (settings, &frames[i], (CfShape){ info->width, info->height, 1, 1 },
            &tensor, &jobs[i], NULL))
      g_error ("The tensor is refused");
  }

  double time = bench_time_jobs (bench, &cf_tensor_fill_operation, jobs);
  bench_free (bench);
  return time;
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  for (gsize i = 0; i < G_N_ELEMENTS (videos); i++) {
    GstVideoInfo info = cf_test_info (videos[i].format, videos[i].width, videos[i].height);
    g_autofree gchar *device = g_strdup_printf ("to_tensor, %s, on the device", videos[i].name);
    g_autofree gchar *cpu = g_strdup_printf ("to_tensor, %s, CPU, one thread", videos[i].name);

    gst_video_colorimetry_from_string (&info.colorimetry, videos[i].colorimetry);
    if (bench_wants (device) && bench_has_gpu ())
      bench_report_limit (
          device, time_filling (bench_new_gpu (), &info), BENCH_LIMIT_IN_PLACE, info.size, 0);
    if (bench_wants (cpu))
      bench_report (cpu, time_filling (bench_new_cpu (1), &info), NULL, 0, 0);
  }
  return 0;
}
