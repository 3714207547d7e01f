/* Calls of the library, from the caller's side, beside the element and the bus. */
#include "benchmarks/support/bench.h"
#include "reference/fog.h"

#include <cudafilters/cudafilters.h>

#define CALLS 200
#define CALLS_ON_CPU 10
#define ROUNDS 7

typedef enum {
  ON_DEVICE,
  PINNED,
  PAGEABLE,
  ON_CPU
} Place;

static void
require (gboolean succeeded)
{
  if (!succeeded)
    g_error ("%s", cf_error_message ());
}

static double
time_calls (const GstVideoInfo *info, GstBuffer *content, Place place)
{
  CfContext *context = cf_context_open (
      (const char *[]){ place == ON_CPU ? "backend=cpu" : "backend=cuda", "n-threads=1", NULL },
      NULL);
  CfFilter *filter = cf_filter_open (context, "dehaze"),
           *copier = cf_filter_open (context, "color");
  g_autofree guint8 *fog = g_malloc (info->size);
  CfPicture given = { CF_FORMAT_NV12, info->width, info->height, { fog, fog + info->offset[1] },
    { info->stride[0], info->stride[1] } };
  CfPicture pictures[2] = { given, given };
  int calls = place == ON_CPU ? CALLS_ON_CPU : place == ON_DEVICE ? CALLS : CALLS / 10;
  double times[ROUNDS], haze;
  void *stream = cf_stream_open (context);

  require (filter && copier && stream);
  gst_buffer_extract (content, 0, fog, info->size);
  for (int i = 0; i < 2; i++) {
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
      require (cf_filter_process (filter, &pictures[0], &pictures[1], CF_NO_TIME) == CF_OK);
    require (cf_filter_get (filter, "haze", &haze, 1) == 1);
    times[round] = (double) (g_get_monotonic_time () - start) / calls;
  }

  cf_filter_close (filter);
  cf_filter_close (copier);
  for (int i = 0; i < 2; i++) {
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

int
main (int argc, char **argv)
{
  static const char *const places[] = { "on the device", "pinned memory", "pageable memory",
    "CPU, one thread" };
  static const int heights[] = { 240, 1080, 2160 };

  bench_init (argc, argv);
  for (gsize i = 0; i < G_N_ELEMENTS (heights); i++) {
    GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, heights[i] / 9 * 16, heights[i]);
    g_autoptr (Picture) fog = fog_picture (&info, FOG_SCENE);
    g_autoptr (GstBuffer) content = gst_buffer_new_allocate (NULL, info.size, NULL);

    picture_write (fog, content);
    for (Place place = 0; place <= ON_CPU; place++) {
      g_autofree gchar *name =
          g_strdup_printf ("cf_filter_process, dehaze, %dp NV12, %s", info.height, places[place]);

      if (!bench_wants (name) || (place != ON_CPU && !bench_has_gpu ()))
        continue;

      double time = time_calls (&info, content, place);
      if (place == PINNED || place == PAGEABLE)
        bench_report_limit (
            name, time, place == PINNED ? BENCH_LIMIT_SERIAL : BENCH_LIMIT_PAGEABLE, info.size, 0);
      else if (place == ON_CPU || bench_has_cuda_memory ())
        bench_report (name, time, "cudadehaze", time_element (&info, content, place), 0);
      else
        bench_report (name, time, NULL, 0, 0);
    }
  }
  return 0;
}
