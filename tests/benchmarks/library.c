/* Calls of the library, from the caller's side, beside the element and the bus. */
#include "benchmarks/support/bench.h"
#include "reference/fog.h"

#include <cudafilters/cudafilters.h>

#define CALLS 200
#define CALLS_ON_CPU 10
#define ROUNDS 7
#define NOISE 5 /* the most that a camera adds to a sample, either way */

typedef enum {
  ON_DEVICE,
  PINNED,
  PAGEABLE,
  ON_CPU
} Place;

static const char *const places[] = { "on the device", "pinned memory", "pageable memory",
  "CPU, one thread" };

static void
require (gboolean succeeded)
{
  if (!succeeded)
    g_error ("%s", cf_error_message ());
}

static GstBuffer *
new_town (const GstVideoInfo *info, double density)
{
  FogScene scene = FOG_SCENE;

  scene.density = density;

  g_autoptr (Picture) town = fog_picture (info, scene);
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info->size, NULL);

  picture_write (town, buffer);
  return buffer;
}

/* With @noise, each of BENCH_FRAMES sources has its own. The last picture is the result. */
static double
time_calls (const GstVideoInfo *info, GstBuffer *content, Place place, int noise, double denoise)
{
  CfContext *context = cf_context_open (
      (const char *[]){ place == ON_CPU ? "backend=cpu" : "backend=cuda", "n-threads=1", NULL },
      NULL);
  CfFilter *filter = cf_filter_open (context, "dehaze"),
           *copier = cf_filter_open (context, "color");
  g_autofree guint8 *fog = g_malloc (info->size);
  CfPicture given = { CF_FORMAT_NV12, info->width, info->height, { fog, fog + info->offset[1] },
    { info->stride[0], info->stride[1] } };
  CfPicture pictures[BENCH_FRAMES + 1];
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  int sources = noise ? BENCH_FRAMES : 1;
  int calls = place == ON_CPU ? CALLS_ON_CPU : place == ON_DEVICE ? CALLS : CALLS / 10;
  double times[ROUNDS], haze;
  void *stream = cf_stream_open (context);

  require (filter && copier && stream);
  require (cf_filter_set_numbers (filter, "denoise", &denoise, 1) == CF_OK);
  for (int i = 0; i <= sources; i++) {
    gst_buffer_extract (content, 0, fog, info->size);
    for (gsize n = 0; noise && n < info->size; n++)
      fog[n] += g_rand_int_range (rand, -noise, noise + 1);
    pictures[i] = given;

    size_t size = cf_picture_lay_out (&pictures[i], NULL);

    cf_picture_lay_out (&pictures[i],
        place == PAGEABLE ? g_malloc (size) : cf_memory_alloc (context, size, place == ON_DEVICE));
    pictures[i].is_on_device = place == ON_DEVICE;
    pictures[i].stream = stream;
    require (cf_filter_process (copier, &given, &pictures[i], CF_NO_TIME) == CF_OK);
  }
  for (int round = 0; round < ROUNDS; round++) {
    gint64 start = g_get_monotonic_time ();

    for (int i = 0; i < calls; i++)
      require (cf_filter_process (filter, &pictures[(round * calls + i) % sources],
                   &pictures[sources], CF_NO_TIME) == CF_OK);
    require (cf_filter_get (filter, "haze", &haze, 1) == 1);
    times[round] = (double) (g_get_monotonic_time () - start) / calls;
  }

  cf_filter_close (filter);
  cf_filter_close (copier);
  for (int i = 0; i <= sources; i++) {
    if (place == PAGEABLE)
      g_free (pictures[i].data[0]);
    else
      cf_memory_free (context, pictures[i].data[0]);
  }
  cf_stream_close (context, stream);
  cf_context_close (context);
  bench_sort (times, ROUNDS);
  return times[ROUNDS / 2];
}

static double
time_element (const GstVideoInfo *info, GstBuffer *content, Place place)
{
  GstElement *pipeline =
      bench_parse ("benchsrc name=source ! %s ! cudadehaze backend=%s n-threads=1 ! benchsink",
          bench_caps (info, place == ON_DEVICE), place == ON_CPU ? "cpu" : "cuda");

  bench_set_content (pipeline, "source", content);
  return bench_time_pipeline (pipeline);
}

/* The defaults on video as a camera gives it. Without noise, the denoiser has nothing to do. */
static void
report_noisy_camera (int height, Place place, gboolean is_foggy)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, height / 9 * 16, height);
  g_autofree gchar *name = g_strdup_printf (
      "a noisy camera in %s, %dp NV12, %s", is_foggy ? "fog" : "clear air", height, places[place]);

  if (!bench_wants (name) || (place != ON_CPU && !bench_has_gpu ()))
    return;

  g_autoptr (GstBuffer) content = new_town (&info, is_foggy ? FOG_SCENE.density : 0);
  double without = time_calls (&info, content, place, NOISE, 0);

  bench_report (name, time_calls (&info, content, place, NOISE, 1), "denoise=0", without,
      place == ON_CPU ? 1.5 : 1 + 25 / without);
}

int
main (int argc, char **argv)
{
  static const int heights[] = { 240, 1080, 2160 };

  bench_init (argc, argv);
  for (gsize i = 0; i < G_N_ELEMENTS (heights); i++) {
    GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, heights[i] / 9 * 16, heights[i]);
    g_autoptr (GstBuffer) content = new_town (&info, FOG_SCENE.density);

    for (Place place = 0; place <= ON_CPU; place++) {
      g_autofree gchar *name =
          g_strdup_printf ("cf_filter_process, dehaze, %dp NV12, %s", info.height, places[place]);

      if (!bench_wants (name) || (place != ON_CPU && !bench_has_gpu ()))
        continue;

      double time = time_calls (&info, content, place, 0, 1);
      if (place == PINNED || place == PAGEABLE)
        bench_report_limit (
            name, time, place == PINNED ? BENCH_LIMIT_SERIAL : BENCH_LIMIT_PAGEABLE, info.size, 0);
      else if (place == ON_CPU || bench_has_cuda_memory ())
        bench_report (name, time, "cudadehaze", time_element (&info, content, place), 0);
      else
        bench_report (name, time, NULL, 0, 0);
    }
  }
  for (int is_foggy = 0; is_foggy < 2; is_foggy++) {
    report_noisy_camera (1080, ON_DEVICE, is_foggy);
    report_noisy_camera (2160, ON_DEVICE, is_foggy);
    report_noisy_camera (1080, ON_CPU, is_foggy);
  }
  return 0;
}
