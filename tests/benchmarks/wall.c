/* A wall of 1080p cameras on one GPU. */
#include "benchmarks/support/bench.h"
#include "support/h264.h"

#include <glib/gstdio.h>
#include <gst/check/gstharness.h>
#include <time.h>

#define DEHAZE "cudadehaze backend=cuda"
#define CAMERAS 64
#define RUNS 5
#define DECODERS 14 /* two for each of an H100's */

#define FRAME_TIME 33333
#define WARM_UP_FRAMES 10
#define LIVE_FRAMES 45

static GstVideoInfo info;

static GstElement *
repeat (const gchar *branch, int count)
{
  g_autoptr (GString) line = g_string_new (NULL);

  for (int i = 0; i < count; i++)
    g_string_append_printf (line, "%s ", branch);
  return bench_parse ("%s", line->str);
}

static double
time_streams (gboolean cuda_memory)
{
  g_autofree gchar *branch =
      g_strdup_printf ("benchsrc frames=2 ! %s ! " DEHAZE " denoise=0 ! %sbenchsink",
          bench_caps (&info, cuda_memory), cuda_memory ? "" : "queue max-size-buffers=2 ! ");

  return bench_time_pipeline (repeat (branch, CAMERAS));
}

static void
time_system_memory (void)
{
  const gchar *name = "wall: 64 streams of cudadehaze, system memory, worst of five runs";
  double worst = 0;

  if (!bench_wants (name))
    return;
  for (int run = 0; run < RUNS; run++) {
    double time = time_streams (FALSE);

    worst = MAX (worst, time);
  }
  bench_report_limit (name, worst, BENCH_LIMIT_OVERLAPPED, info.size, 1.15);
  bench_report ("wall: the same, beside copies of as much memory", worst,
      "round trips of 256 frames in turn", bench_overlapped_cameras (info.size, CAMERAS), 0);
}

static void
time_cuda_memory (void)
{
  const gchar *name = "wall: 64 streams of cudadehaze, CUDAMemory";

  if (bench_wants (name) && bench_has_cuda_memory ())
    bench_report_budget (name, time_streams (TRUE), 15);
}

typedef struct {
  GstHarness *harness;
  GstBufferPool *pool; /* without it, each frame is new memory from the offered allocator */
  gint64 start;
  double *delays; /* from when each frame is due until its result is mapped */
} Camera;

static void
touch (GstBuffer *buffer, GstMapFlags flags)
{
  GstMapInfo map;

  if (!buffer || !gst_buffer_map (buffer, &map, flags))
    g_error ("a camera's frame is missing");
  gst_buffer_unmap (buffer, &map);
}

static void
sleep_until (gint64 time)
{
  gint64 now = g_get_monotonic_time ();

  if (time > now)
    g_usleep (time - now);
}

static GstBufferPool *
take_pool (GstHarness *harness)
{
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstBufferPool *pool = NULL;

  if (gst_pad_peer_query (harness->srcpad, query))
    gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, NULL, NULL);
  if (!pool || !gst_buffer_pool_set_active (pool, TRUE))
    g_error ("no pool is offered");
  return pool;
}

static void
shoot (const Camera *camera)
{
  GstBuffer *frame = NULL;

  if (camera->pool)
    gst_buffer_pool_acquire_buffer (camera->pool, &frame, NULL);
  else
    frame = gst_harness_create_buffer (camera->harness, info.size);
  touch (frame, GST_MAP_WRITE);
  frame = gst_harness_push_and_pull (camera->harness, frame);
  touch (frame, GST_MAP_READ);
  gst_buffer_unref (frame);
}

static gpointer
film (gpointer data)
{
  const Camera *camera = data;

  for (int i = -WARM_UP_FRAMES; i < LIVE_FRAMES; i++) {
    gint64 due = camera->start + (gint64) i * FRAME_TIME;

    sleep_until (due);
    shoot (camera);
    if (i >= 0)
      camera->delays[i] = (double) (g_get_monotonic_time () - due);
  }
  return NULL;
}

static int
count_threads (void)
{
  g_autoptr (GDir) tasks = g_dir_open ("/proc/self/task", 0, NULL);
  int count = 0;

  while (g_dir_read_name (tasks))
    count++;
  return count;
}

typedef struct {
  double usual_delay, longest_delay; /* the first is that of 99% of frames */
  double cpu_time;
  int threads;
} LiveResult;

typedef enum {
  SPREAD_WITH_POOLS,
  TOGETHER_WITHOUT_POOLS,
} Pacing;

static LiveResult
run_live (const gchar *filter, Pacing pacing)
{
  static double delays[CAMERAS * LIVE_FRAMES];
  Camera cameras[CAMERAS];
  GThread *threads[CAMERAS];

  int threads_before = count_threads ();
  for (int i = 0; i < CAMERAS; i++) {
    g_autoptr (GstElement) element = bench_parse ("%s", filter);

    cameras[i] = (Camera){ gst_harness_new_with_element (element, "sink", "src"),
      .delays = delays + i * LIVE_FRAMES };
    gst_harness_set_src_caps (cameras[i].harness, gst_video_info_to_caps (&info));
    if (pacing == SPREAD_WITH_POOLS)
      cameras[i].pool = take_pool (cameras[i].harness);
    for (int frame = 0; frame < 3; frame++)
      shoot (&cameras[i]);
  }

  gint64 start = g_get_monotonic_time () + (gint64) (WARM_UP_FRAMES + 1) * FRAME_TIME;
  for (int i = 0; i < CAMERAS; i++) {
    cameras[i].start = start + (pacing == SPREAD_WITH_POOLS ? i * FRAME_TIME / CAMERAS : 0);
    threads[i] = g_thread_new ("camera", film, &cameras[i]);
  }
  sleep_until (start);

  clock_t cpu_start = clock ();
  for (int i = 0; i < CAMERAS; i++)
    g_thread_join (threads[i]);

  double cpu_time = (double) (clock () - cpu_start) * G_USEC_PER_SEC / CLOCKS_PER_SEC / LIVE_FRAMES;
  int threads_kept = count_threads () - threads_before;
  for (int i = 0; i < CAMERAS; i++) {
    if (cameras[i].pool)
      gst_buffer_pool_set_active (cameras[i].pool, FALSE);
    gst_clear_object (&cameras[i].pool);
    gst_harness_teardown (cameras[i].harness);
  }

  bench_sort (delays, G_N_ELEMENTS (delays));
  return (LiveResult){ delays[G_N_ELEMENTS (delays) * 99 / 100], delays[G_N_ELEMENTS (delays) - 1],
    cpu_time, threads_kept };
}

static void
time_live (void)
{
  if (!bench_wants ("wall: 64 live cameras"))
    return;

  LiveResult idle = run_live (DEHAZE " strength=0", SPREAD_WITH_POOLS);
  LiveResult ours = run_live (DEHAZE " post-messages=true", SPREAD_WITH_POOLS);
  LiveResult in_step = run_live (DEHAZE " post-messages=true", TOGETHER_WITHOUT_POOLS);

  bench_report_budget ("wall: 64 live cameras, delay of 99% of frames", ours.usual_delay, 2000);
  bench_report ("wall: 64 live cameras, the same with nothing to do", idle.usual_delay, NULL, 0, 0);
  bench_report ("wall: 64 live cameras, longest delay", ours.longest_delay, "a frame's duration",
      FRAME_TIME, 1);
  bench_report ("wall: 64 live cameras, CPU time for a frame of each", ours.cpu_time, "one core",
      FRAME_TIME, 1);
  bench_report ("wall: 64 live cameras together and with no pool, longest delay",
      in_step.longest_delay, "a frame's duration", FRAME_TIME, 1);
  g_print ("The 64 idle elements keep %d threads.\n", ours.threads);
}

static double
time_decoders (const gchar *file, const gchar *filter)
{
  g_autofree gchar *branch = g_strdup_printf (
      "filesrc ! h264parse ! nvh264dec ! video/x-raw(memory:CUDAMemory) ! %s ! benchsink", filter);
  GstElement *pipeline = repeat (branch, DECODERS);

  for (GList *link = GST_BIN_CHILDREN (pipeline); link; link = link->next) {
    if (g_object_class_find_property (G_OBJECT_GET_CLASS (link->data), "location"))
      g_object_set (link->data, "location", file, NULL);
  }
  return bench_time_pipeline (pipeline);
}

static void
time_decoding (void)
{
  const gchar *name = "wall: 14 streams of nvh264dec ! cudadehaze";
  g_autoptr (GstElementFactory) decoder = gst_element_factory_find ("nvh264dec");

  if (!bench_wants (name) || !decoder || !bench_has_cuda_memory ())
    return;

  GstVideoInfo planar = cf_test_info (GST_VIDEO_FORMAT_I420, info.width, info.height);
  g_autoptr (Picture) picture = picture_new_noise (&planar, 1);
  g_autofree gchar *file = cf_test_write_h264 (picture, 20000);
  double alone = time_decoders (file, "identity");

  bench_report (name, time_decoders (file, DEHAZE), "the decoders alone", alone, 1 / 0.95);
  g_remove (file);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  info = cf_test_info (GST_VIDEO_FORMAT_NV12, 1920, 1080);
  if (!bench_has_gpu ())
    return 0;
  time_live ();
  time_system_memory ();
  time_cuda_memory ();
  time_decoding ();
  return 0;
}
