/* Adaptive dehazing: by itself on frames that are in place, and in pipelines. */
#include "ops/dehaze/dehaze.h"

#include "benchmarks/support/bench.h"
#include "reference/fog.h"

typedef struct {
  const gchar *name;
  GstVideoFormat format;
  int width, height;
  double gpu_budget, cpu_budget; /* 0 for no target */
  double latency_ratio;          /* 0 for no pipelines */
} Video;

static const Video videos[] = {
  { "1080p NV12", GST_VIDEO_FORMAT_NV12, 1920, 1080, 40, 4000, 1.4 },
  { "4K NV12", GST_VIDEO_FORMAT_NV12, 3840, 2160, 60, 16000, 1.3 },
  { "1080p RGBA", GST_VIDEO_FORMAT_RGBA, 1920, 1080 },
};

static GstBuffer *
foggy_frame (const GstVideoInfo *info)
{
  g_autoptr (Picture) picture = fog_picture (info, FOG_SCENE);
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info->size, NULL);

  picture_write (picture, buffer);
  return buffer;
}

/* Takes @bench. */
static void
report_operation (
    const gchar *name, Bench *bench, const GstVideoInfo *info, GstBuffer *content, double budget)
{
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];
  CfDehazeJob jobs[BENCH_FRAMES];
  CfDehazeJob job = {
    .settings = { .strength = 1,
        .min_transmission = 0.1f,
        .smoothing = 2,
        .far_strength = 0.85f,
        .relight = 0.8f,
        .roi = { 0, 0, info->width, info->height } },
    .visible = { 0, 0, info->width, info->height },
    .elapsed = 1.0f / 30,
    .state = bench_alloc (bench, CF_MEMORY_DEVICE, sizeof (CfDehazeState)),
  };

  job.scratch = bench_alloc (bench, CF_MEMORY_DEVICE, cf_adaptive_scratch_size (&job));
  bench_frames (bench, info, content, src);
  bench_frames (bench, info, content, dst);
  for (int i = 0; i < BENCH_FRAMES; i++) {
    jobs[i] = job;
    jobs[i].src = src[i];
    jobs[i].dst = dst[i];
  }

  /* As with smoothing=0. This also fills the state. */
  for (int i = 0; i < BENCH_FRAMES; i++)
    jobs[i].restart = true;

  g_autofree gchar *first = g_strdup_printf ("%s, each frame by itself", name);

  bench_report (first, bench_time_jobs (bench, &cf_adaptive_operation, jobs), NULL, 0, 0);
  for (int i = 0; i < BENCH_FRAMES; i++)
    jobs[i].restart = false;

  double time = bench_time_jobs (bench, &cf_adaptive_operation, jobs);

  if (budget > 0)
    bench_report_budget (name, time, budget);
  else
    bench_report (name, time, NULL, 0, 0);

  /* As with strength=0 and post-messages=true. */
  for (int i = 0; i < BENCH_FRAMES; i++)
    jobs[i].dst.width = 0;

  g_autofree gchar *measuring = g_strdup_printf ("%s, measuring only", name);

  bench_report (measuring, bench_time_jobs (bench, &cf_adaptive_operation, jobs), NULL, 0, 0);
  bench_free (bench);
}

static double
time_pipeline (const GstVideoInfo *info, GstBuffer *content, const gchar *after)
{
  GstElement *pipeline = bench_parse (
      "benchsrc name=source ! %s ! cudadehaze backend=cuda ! %s", bench_caps (info, FALSE), after);

  bench_set_content (pipeline, "source", content);
  return bench_time_pipeline (pipeline);
}

static void
report_video (const Video *video)
{
  GstVideoInfo info = cf_test_info (video->format, video->width, video->height);
  g_autoptr (GstBuffer) content = foggy_frame (&info);
  g_autofree gchar *device = g_strdup_printf ("cudadehaze, %s, on the device", video->name);
  g_autofree gchar *queued = g_strdup_printf ("cudadehaze, %s, system memory, queue", video->name);
  g_autofree gchar *serial =
      g_strdup_printf ("cudadehaze, %s, system memory, no queue", video->name);
  g_autofree gchar *cpu = g_strdup_printf ("cudadehaze, %s, CPU, two threads", video->name);

  if (bench_wants (device) && bench_has_gpu ())
    report_operation (device, bench_new_gpu (), &info, content, video->gpu_budget);
  if (video->latency_ratio > 0 && bench_wants (queued) && bench_has_gpu ())
    bench_report_limit (queued, time_pipeline (&info, content, "queue ! benchsink"),
        BENCH_LIMIT_OVERLAPPED, info.size, 1.15);
  if (video->latency_ratio > 0 && bench_wants (serial) && bench_has_gpu ())
    bench_report_limit (serial, time_pipeline (&info, content, "benchsink"), BENCH_LIMIT_SERIAL,
        info.size, video->latency_ratio);
  if (bench_wants (cpu))
    report_operation (cpu, bench_new_cpu (2), &info, content, video->cpu_budget);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  for (gsize i = 0; i < G_N_ELEMENTS (videos); i++)
    report_video (&videos[i]);
  return 0;
}
