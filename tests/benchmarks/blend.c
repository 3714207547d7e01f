/* cudablend beside NPP, the bus, cudacompositor and compositor. */
#include "ops/blend/blend.h"
#include "benchmarks/support/bench.h"

#define NPP_ALPHA_OVER 0

typedef int (*NppConstantBlend) (const uint8_t *front, int front_stride, uint8_t front_alpha,
    const uint8_t *back, int back_stride, uint8_t back_alpha, uint8_t *result, int result_stride,
    NppiSize size, int operation, NppStreamContext context);
typedef int (*NppPixelBlend) (const uint8_t *front, int front_stride, const uint8_t *back,
    int back_stride, uint8_t *result, int result_stride, NppiSize size, int operation,
    NppStreamContext context);

typedef enum {
  NO_PEER,
  NPP_CONSTANT_ALPHA,
  NPP_PIXEL_ALPHA,
} Peer;

typedef struct {
  const gchar *name;
  GstVideoFormat frame, overlay;
  CfBlendSettings settings;
  Peer peer;
  gboolean is_still;
  double budget; /* on an H100 */
} KernelCase;

#define FORMATS(frame, overlay) GST_VIDEO_FORMAT_##frame, GST_VIDEO_FORMAT_##overlay

static const KernelCase kernel_cases[] = {
  { "RGBx, constant alpha", FORMATS (RGBx, RGBx), { 0.5 }, NPP_CONSTANT_ALPHA },
  { "RGBA, constant times per-pixel alpha", FORMATS (RGBA, RGBA), { 0.5 }, NPP_CONSTANT_ALPHA },
  { "RGBA, per-pixel alpha", FORMATS (RGBA, RGBA), { 1 }, NPP_PIXEL_ALPHA },
  { "NV12", FORMATS (NV12, NV12), { 0.5 } },
  { "NV12, wipe", FORMATS (NV12, NV12), { 1, .mask = CF_MASK_WIPE, .position = 0.5 } },
  { "NV12, multiply", FORMATS (NV12, NV12), { 1, CF_BLEND_MULTIPLY } },
  { "NV12, RGBA still", FORMATS (NV12, RGBA), { 1 }, .is_still = TRUE },
  { "NV12, RGBA video", FORMATS (NV12, RGBA), { 1 }, .budget = 40 },
  { "NV12, video at half size", FORMATS (NV12, NV12), { 1, .place = { 0, 0, 1920, 1080 } },
      .budget = 30 },
  { "NV12, translucent video at half size", FORMATS (NV12, NV12),
      { 0.8, .place = { 101, 51, 1920, 1080 } } },
  { "NV12, RGBA video at half size", FORMATS (NV12, RGBA), { 1, .place = { 0, 0, 1920, 1080 } } },
};

typedef struct {
  const KernelCase *kernel;
  CfFrame frames[BENCH_FRAMES], overlays[BENCH_FRAMES];
  uint8_t *scratch;
  gpointer npp_function;
} Scene;

static CfBlendPlan
plan_blend (const Scene *scene, int index)
{
  CfRect whole = { 0, 0, scene->frames->width, scene->frames->height };
  CfBlendSettings settings = scene->kernel->settings;

  if (!settings.place.width)
    settings.place = whole;

  CfBlendPlan plan = cf_blend_plan (&settings, &scene->frames[index], settings.place,
      &scene->overlays[scene->kernel->is_still ? 0 : index], whole, true);
  cf_preparation_lay_out (&plan.preparation, scene->scratch);
  return plan;
}

static void
prepare (Bench *bench, const CfPreparation *preparation)
{
  for (int i = 0; i < preparation->n_steps; i++) {
    CfBlendStep step = cf_preparation_step (preparation, i);

    bench_run (bench, step.operation, &step.job);
  }
}

static void
blend (Bench *bench, int index, gpointer data)
{
  const Scene *scene = data;
  CfBlendPlan plan = plan_blend (scene, index);
  const CfFrame *frame = &scene->frames[index];
  CfBlendStep step;

  if (!cf_blend_find_shortcut (&plan, frame, &step)) {
    if (!scene->kernel->is_still)
      prepare (bench, &plan.preparation);
    step = cf_blend_last_step (&plan, frame, frame);
  }
  bench_run (bench, step.operation, &step.job);
}

static void
blend_with_npp (Bench *bench, int index, gpointer data)
{
  const Scene *scene = data;
  uint8_t *back = scene->frames[index].plane[0].data, *front = scene->overlays[index].plane[0].data;
  int stride = (int) scene->frames->plane[0].stride;
  NppiSize size = { scene->frames->width, scene->frames->height };
  int status = scene->kernel->peer == NPP_CONSTANT_ALPHA
      ? ((NppConstantBlend) scene->npp_function) (front, stride, 128, back, stride, 255, back,
            stride, size, NPP_ALPHA_OVER, bench_npp_context (bench))
      : ((NppPixelBlend) scene->npp_function) (front, stride, back, stride, back, stride, size,
            NPP_ALPHA_OVER, bench_npp_context (bench));

  g_assert_cmpint (status, ==, 0);
}

static void
time_kernel (const KernelCase *kernel)
{
  static const gchar *const npp_names[] = { [NPP_CONSTANT_ALPHA] = "nppiAlphaCompC_8u_C4R_Ctx",
    [NPP_PIXEL_ALPHA] = "nppiAlphaComp_8u_AC4R_Ctx" };
  g_autofree gchar *name = g_strdup_printf ("cudablend kernels, 4K %s", kernel->name);
  GstVideoInfo frame = cf_test_info (kernel->frame, 3840, 2160);
  GstVideoInfo overlay = cf_test_info (kernel->overlay, 3840, 2160);
  Scene scene = { kernel };

  if (!bench_wants (name))
    return;

  g_autoptr (Bench) bench = bench_new_gpu ();
  bench_frames (bench, &frame, NULL, scene.frames);
  bench_frames (bench, &overlay, NULL, scene.overlays);

  CfBlendPlan plan = plan_blend (&scene, 0);
  scene.scratch = bench_alloc (
      bench, CF_MEMORY_DEVICE, MAX (cf_preparation_lay_out (&plan.preparation, NULL), 1));
  cf_preparation_lay_out (&plan.preparation, scene.scratch);
  prepare (bench, &plan.preparation);
  if (kernel->peer != NO_PEER)
    scene.npp_function = bench_npp_function ("nppial", npp_names[kernel->peer]);

  double time = bench_time (bench, blend, &scene);
  if (scene.npp_function)
    bench_report (name, time,
        kernel->peer == NPP_PIXEL_ALPHA ? "NPP, per-pixel alpha" : "NPP, constant alpha",
        bench_time (bench, blend_with_npp, &scene), 1);
  else if (kernel->budget > 0)
    bench_report_budget (name, time, kernel->budget);
  else
    bench_report_limit (name, time, BENCH_LIMIT_IN_PLACE, frame.size, 0);
}

typedef struct {
  const gchar *name;
  GstVideoFormat frame, overlay;
  int width, height;
} Video;

static const Video videos[] = {
  { "1080p NV12", FORMATS (NV12, NV12), 1920, 1080 },
  { "4K NV12", FORMATS (NV12, NV12), 3840, 2160 },
  { "4K RGBA", FORMATS (RGBA, RGBA), 3840, 2160 },
};

static double
time_two_videos (const Video *video, gboolean cuda_memory, const gchar *element,
    const gchar *main_pad, const gchar *overlay_pad)
{
  GstVideoInfo frame = cf_test_info (video->frame, video->width, video->height);
  GstVideoInfo overlay = cf_test_info (video->overlay, video->width, video->height);
  const gchar *caps = bench_caps (&frame, cuda_memory);

  return bench_pipeline ("%s ! %s ! benchsink benchsrc ! %s ! b.%s benchsrc ! %s ! b.%s", element,
      caps, caps, main_pad, bench_caps (&overlay, cuda_memory), overlay_pad);
}

static void
time_system_memory (const Video *video)
{
  g_autofree gchar *both = g_strdup_printf ("cudablend, system memory, two %s", video->name);
  g_autofree gchar *logo = g_strdup_printf ("cudablend, system memory, logo on %s", video->name);
  GstVideoInfo info = cf_test_info (video->frame, video->width, video->height);

  /* The download runs beside the uploads. */
  if (bench_wants (both))
    bench_report (both,
        time_two_videos (video, FALSE,
            "cudablend name=b backend=cuda alpha=0.5 ! queue max-size-buffers=4 max-size-bytes=0",
            "sink", "overlay"),
        "one upload and the overlapped round trip",
        bench_limit (BENCH_LIMIT_ONE_WAY, info.size) +
            bench_limit (BENCH_LIMIT_OVERLAPPED, info.size),
        1.3);
  if (bench_wants (logo))
    bench_report_limit (logo,
        bench_pipeline ("benchsrc ! %s ! cudablend name=b backend=cuda xpos=41 ypos=41 ! queue "
                        "max-size-buffers=4 max-size-bytes=0 ! benchsink benchsrc num-buffers=1 ! "
                        "video/x-raw,format=RGBA,width=256,height=128 ! b.overlay",
            bench_caps (&info, FALSE)),
        BENCH_LIMIT_OVERLAPPED, info.size, 0);
}

static void
time_cuda_memory (const Video *video)
{
  g_autofree gchar *name = g_strdup_printf ("cudablend, CUDAMemory, two %s", video->name);

  if (bench_wants (name) && bench_has_cuda_memory ())
    bench_report (name,
        time_two_videos (video, TRUE, "cudablend name=b backend=cuda alpha=0.5", "sink", "overlay"),
        "cudacompositor",
        time_two_videos (
            video, TRUE, "cudacompositor name=b sink_1::alpha=0.5", "sink_0", "sink_1"),
        video->height == 2160 ? 1 / 3.0 : 0.5);
}

/* Whatever max-threads says, compositor scales and converts on every core. Only for rows that
 * convert: a configuration adds a converter where there was none. */
#define CONVERT_ON_ONE_THREAD " sink_1::converter-config=config,GstVideoConverter.threads=(uint)1"

static void
time_cpu (const Video *video, const gchar *properties, const gchar *compositor_properties)
{
  g_autofree gchar *name =
      g_strdup_printf ("cudablend, one CPU thread, two %s, %s", video->name, properties);
  g_autofree gchar *ours =
      g_strconcat ("cudablend name=b backend=cpu n-threads=1 ", properties, NULL);
  g_autofree gchar *theirs =
      g_strconcat ("compositor name=b max-threads=1 ", compositor_properties, NULL);

  if (bench_wants (name))
    bench_report (name, time_two_videos (video, FALSE, ours, "sink", "overlay"), "compositor",
        time_two_videos (video, FALSE, theirs, "sink_0", "sink_1"), 1);
}

static void
time_beside_normal (const Video *video, const gchar *properties)
{
  const gchar *plain = "cudablend name=b backend=cpu n-threads=1 alpha=0.5";
  g_autofree gchar *name =
      g_strdup_printf ("cudablend, one CPU thread, two %s, %s", video->name, properties);
  g_autofree gchar *ours = g_strconcat (plain, " ", properties, NULL);

  if (bench_wants (name))
    bench_report (name, time_two_videos (video, FALSE, ours, "sink", "overlay"), "mode=normal",
        time_two_videos (video, FALSE, plain, "sink", "overlay"), 2);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  for (gsize i = 0; i < G_N_ELEMENTS (kernel_cases) && bench_has_gpu (); i++)
    time_kernel (&kernel_cases[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (videos); i++) {
    if (bench_has_gpu ()) {
      time_system_memory (&videos[i]);
      time_cuda_memory (&videos[i]);
    }
    time_cpu (&videos[i], "alpha=0.5", "sink_1::alpha=0.5");
  }
  time_cpu (&videos[0], "width=960 height=540",
      "sink_1::width=960 sink_1::height=540" CONVERT_ON_ONE_THREAD);
  time_cpu (&(Video){ "1080p, I420 on NV12", FORMATS (NV12, I420), 1920, 1080 }, "alpha=0.5",
      "sink_1::alpha=0.5" CONVERT_ON_ONE_THREAD);
  time_cpu (&(Video){ "1080p, RGBx on NV12", FORMATS (NV12, RGBx), 1920, 1080 }, "alpha=0.5",
      "sink_1::alpha=0.5" CONVERT_ON_ONE_THREAD);
  time_beside_normal (&videos[0], "mode=multiply");
  time_beside_normal (&videos[0], "mask=wipe softness=0.1");
  time_beside_normal (&(Video){ "1080p RGBx", FORMATS (RGBx, RGBx), 1920, 1080 }, "mode=multiply");
  return 0;
}
