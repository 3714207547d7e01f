/* cudadenoise on a GPU. denoise-peers.py times it on the CPU, and library.c inside the dehazer. */
#include "image/denoise/denoise.h"

#include "benchmarks/support/bench.h"

typedef struct {
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];
  CfDenoiseJob job;
} Stream;

static void
run_frame (Bench *bench, int index, gpointer data)
{
  Stream *stream = data;

  stream->job.src = stream->src[index];
  stream->job.dst = stream->dst[index];
  if (stream->job.frame == 0)
    bench_run (bench, &cf_denoise_clear_operation, &stream->job);
  bench_run (bench, &cf_denoise_operation, &stream->job);
  stream->job.frame++;
}

static void
report_kernels (GstVideoFormat format, int height, double budget)
{
  GstVideoInfo info = cf_test_info (format, height * 16 / 9, height);
  g_autofree gchar *name = g_strdup_printf (
      "cudadenoise, %s %s, on the device", height == 2160 ? "4K" : "1080p", info.finfo->name);

  if (!bench_wants (name) || !bench_has_gpu ())
    return;

  g_autoptr (Bench) bench = bench_new_gpu ();
  Stream stream = { .job = { .strength = 1, .temporal = true } };

  bench_frames (bench, &info, NULL, stream.src);
  bench_frames (bench, &info, NULL, stream.dst);
  stream.job.src = stream.src[0];
  stream.job.state = bench_alloc (bench, CF_MEMORY_DEVICE, cf_denoise_state_size (&stream.job));

  double time = bench_time (bench, run_frame, &stream);
  if (budget > 0)
    bench_report_budget (name, time, budget);
  else
    bench_report_limit (name, time, BENCH_LIMIT_DEVICE_COPY, info.size, 0);
}

static double
time_element (const GstVideoInfo *info, gboolean cuda_memory, const gchar *element)
{
  return bench_pipeline ("benchsrc ! %s ! %s ! %s benchsink", bench_caps (info, cuda_memory),
      element, cuda_memory ? "" : "queue !");
}

static void
report_system_memory (const gchar *name, GstVideoInfo info)
{
  if (bench_wants (name) && bench_has_gpu ())
    bench_report_limit (name, time_element (&info, FALSE, "cudadenoise backend=cuda"),
        BENCH_LIMIT_OVERLAPPED, info.size, 1.1);
}

static void
report_cuda_memory (const gchar *name, GstVideoInfo info)
{
  if (bench_wants (name) && bench_has_gpu () && bench_has_cuda_memory ())
    bench_report_limit (name, time_element (&info, TRUE, "cudadenoise backend=cuda"),
        BENCH_LIMIT_DEVICE_COPY, info.size, 0);
}

int
main (int argc, char **argv)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YUY2,
    GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_RGBA };

  bench_init (argc, argv);

  GstVideoInfo hd = cf_test_info (GST_VIDEO_FORMAT_NV12, 1920, 1080);
  GstVideoInfo uhd = cf_test_info (GST_VIDEO_FORMAT_NV12, 3840, 2160);

  report_kernels (GST_VIDEO_FORMAT_NV12, 1080, 0);
  report_kernels (GST_VIDEO_FORMAT_NV12, 2160, 35);
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    report_kernels (formats[i], 2160, 0);
  report_cuda_memory ("cudadenoise on CUDAMemory, 4K NV12", uhd);
  report_system_memory ("cudadenoise, 1080p NV12, system memory", hd);
  report_system_memory ("cudadenoise, 4K NV12, system memory", uhd);
  return 0;
}
