/* Whole jobs, from a camera's frames to what the next program needs. */
#include "benchmarks/support/bench.h"

#define DEHAZE "cudadehaze backend=cuda"
#define SHRINK "cudarotate backend=cuda"

typedef struct {
  const gchar *name, *memory, *filters;
  GstVideoFormat input, output;
  int width, height; /* of the output; 0 for the input's */
  double target;
} Job;

static const Job jobs[] = {
  { "USB camera to encoder", "recycled", DEHAZE, GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_NV12, 0, 0,
      1.4 },
  { "to a window", "pool", DEHAZE, GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_BGRx, 0, 0, 1.2 },
  { "to a detector", "pool", DEHAZE " ! " SHRINK, GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_RGBP, 640,
      360, 1.3 },
};

static void
time_job (const Job *job, const gchar *size, int width, int height)
{
  GstVideoInfo in = cf_test_info (job->input, width, height);
  GstVideoInfo out = cf_test_info (
      job->output, job->width ? job->width : width, job->height ? job->height : height);
  GstVideoInfo unconverted = cf_test_info (job->input, out.width, out.height);
  g_autofree gchar *name =
      g_strdup_printf ("job: %s, %s %s to %s", job->name, size, in.finfo->name, out.finfo->name);
  g_autofree gchar *beside = g_strdup_printf ("%s, beside videoconvert", name);

  if (!bench_wants (name))
    return;

  double time =
      bench_pipeline ("benchsrc memory=%s ! %s ! %s ! %s ! queue max-size-buffers=3 ! benchsink",
          job->memory, bench_caps (&in, FALSE), job->filters, bench_caps (&out, FALSE));
  bench_report (name, time, "overlapped copies of its bytes",
      bench_overlapped_copies (in.size, out.size), job->target);
  bench_report (beside, time, "videoconvert n-threads=4",
      bench_pipeline ("benchsrc memory=%s ! %s ! %s ! %s ! queue max-size-buffers=3 ! videoconvert "
                      "n-threads=4 ! %s ! queue ! benchsink",
          job->memory, bench_caps (&in, FALSE), job->filters, bench_caps (&unconverted, FALSE),
          bench_caps (&out, FALSE)),
      0);
}

static void
time_on_device (void)
{
  const gchar *name = "job: 4K NV12 to 640x360 RGBP, antialiased, CUDAMemory";
  GstVideoInfo in = cf_test_info (GST_VIDEO_FORMAT_NV12, 3840, 2160);
  GstVideoInfo out = cf_test_info (GST_VIDEO_FORMAT_RGBP, 640, 360);

  if (bench_wants (name) && bench_has_cuda_memory ())
    bench_report (name,
        bench_pipeline ("benchsrc ! %s ! " SHRINK " ! %s ! benchsink", bench_caps (&in, TRUE),
            bench_caps (&out, TRUE)),
        NULL, 0, 0);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  if (!bench_has_gpu ())
    return 0;
  for (guint i = 0; i < G_N_ELEMENTS (jobs); i++) {
    time_job (&jobs[i], "1080p", 1920, 1080);
    time_job (&jobs[i], "4K", 3840, 2160);
  }
  time_on_device ();
  return 0;
}
