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
  { "1080p NV12", GST_VIDEO_FORMAT_NV12, 1920, 1080, 35, 4000, 1.4 },
  { "4K NV12", GST_VIDEO_FORMAT_NV12, 3840, 2160, 55, 16000, 1.3 },
  { "1080p RGBA", GST_VIDEO_FORMAT_RGBA, 1920, 1080 },
  { "1080p RGB", GST_VIDEO_FORMAT_RGB, 1920, 1080 },
  { "320x240 NV12", GST_VIDEO_FORMAT_NV12, 320, 240 },
};

static GstBuffer *
foggy_frame (const GstVideoInfo *info, FogScene scene)
{
  g_autoptr (Picture) picture = fog_picture (info, scene);
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info->size, NULL);

  picture_write (picture, buffer);
  return buffer;
}

/* Jobs with the default settings, and with a state that a first frame has filled. */
static void
make_jobs (Bench *bench, const GstVideoInfo *info, GstBuffer *content, CfDehazeJob *jobs)
{
  CfFrame src[BENCH_FRAMES], dst[BENCH_FRAMES];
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
    job.src = src[i];
    job.dst = dst[i];
    jobs[i] = job;
  }
  job.restart = true;
  bench_run (bench, &cf_adaptive_operation, &job);
}

typedef enum {
  USUAL,
  BY_ITSELF, /* as with smoothing=0 */
  MEASURING, /* as with strength=0 and post-messages=true */
  REGION,
} Variant;

static double
time_variant (Bench *bench, const CfDehazeJob *usual, Variant variant)
{
  CfDehazeJob jobs[BENCH_FRAMES];

  for (int i = 0; i < BENCH_FRAMES; i++) {
    int width = usual->src.width, height = usual->src.height;

    jobs[i] = usual[i];
    jobs[i].restart = variant == BY_ITSELF;
    if (variant == MEASURING)
      jobs[i].dst.width = 0;
    if (variant == REGION)
      jobs[i].settings.roi = (CfRect){ width / 4, height / 4, width / 2, height / 2 };
  }
  return bench_time_jobs (bench, &cf_adaptive_operation, jobs);
}

/* Takes @bench. */
static void
report_operation (
    const gchar *name, Bench *bench, const GstVideoInfo *info, GstBuffer *content, double budget)
{
  g_autofree gchar *first = g_strdup_printf ("%s, each frame by itself", name);
  g_autofree gchar *measuring = g_strdup_printf ("%s, measuring only", name);
  g_autofree gchar *region = g_strdup_printf ("%s, with a region", name);
  CfDehazeJob jobs[BENCH_FRAMES];

  make_jobs (bench, info, content, jobs);

  double time = time_variant (bench, jobs, USUAL);

  if (budget > 0)
    bench_report_budget (name, time, budget);
  else
    bench_report (name, time, NULL, 0, 0);
  bench_report (first, time_variant (bench, jobs, BY_ITSELF), NULL, 0, 0);
  bench_report (measuring, time_variant (bench, jobs, MEASURING), NULL, 0, 0);
  bench_report (region, time_variant (bench, jobs, REGION), "the whole frame", time,
      bench->device->is_remote ? 1.2 : 0);
  bench_free (bench);
}

/* The scene's samples stand for fog in each transfer function. */
static double
time_transfer (Bench *bench, int width, int height, const gchar *colorimetry, double light)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_P010_10LE, width, height);
  FogScene scene = FOG_SCENE;
  CfDehazeJob jobs[BENCH_FRAMES];

  scene.light = light;
  gst_video_colorimetry_from_string (&info.colorimetry, colorimetry);

  g_autoptr (GstBuffer) content = foggy_frame (&info, scene);

  make_jobs (bench, &info, content, jobs);
  return time_variant (bench, jobs, USUAL);
}

/* Takes @bench. */
static void
report_hdr (const gchar *name, Bench *bench, int width, int height, double target)
{
  g_autofree gchar *pq = g_strdup_printf ("%s, PQ", name), *hlg = g_strdup_printf ("%s, HLG", name);
  double sdr = time_transfer (bench, width, height, "bt709", 1);

  bench_report (pq, time_transfer (bench, width, height, "bt2100-pq", 0.65), "SDR", sdr, target);
  bench_report (hlg, time_transfer (bench, width, height, "bt2100-hlg", 0.8), "SDR", sdr, target);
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
  g_autoptr (GstBuffer) content = foggy_frame (&info, FOG_SCENE);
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
  const gchar *device_hdr = "cudadehaze, 4K P010, on the device";
  const gchar *cpu_hdr = "cudadehaze, 1080p P010, CPU, one thread";

  bench_init (argc, argv);
  for (gsize i = 0; i < G_N_ELEMENTS (videos); i++)
    report_video (&videos[i]);
  if (bench_wants (device_hdr) && bench_has_gpu ())
    report_hdr (device_hdr, bench_new_gpu (), 3840, 2160, 1.5);
  if (bench_wants (cpu_hdr))
    report_hdr (cpu_hdr, bench_new_cpu (1), 1920, 1080, 2);
  return 0;
}
