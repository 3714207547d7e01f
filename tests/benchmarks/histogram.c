#include "benchmarks/support/bench.h"
#include "ops/histogram/equalize.h"
#include "ops/histogram/graph.h"
#include "reference/opencv.h"

#include <string.h>

#define WIDTH 3840
#define HEIGHT 2160
#define LEVELS 256

typedef enum {
  NOISE,
  FLAT,
} Content;

static const gchar *const content_names[] = { "noise", "flat" };
static const gchar *const channel_names[] = { "luma", "rgb", "yuv" };

/* What the element queues for each frame, with messages on. */
typedef struct {
  GstVideoInfo info;
  CfFrame frames[BENCH_FRAMES];
  CfCountJob count;
  CfEqualizeJob equalize;
  CfGraphJob graph;
} Work;

static GstBuffer *
make_content (const GstVideoInfo *info, Content content)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  guint32 *words = g_malloc (info->size);

  for (gsize i = 0; i < info->size / sizeof *words; i++)
    words[i] = content == FLAT ? 0x80808080 : g_rand_int (rand);
  return gst_buffer_new_wrapped (words, info->size);
}

static void
prepare (Work *work, Bench *bench, GstVideoFormat format, Content content, CfChannelSet set)
{
  CfCountJob *job = &work->count;

  *work = (Work){ cf_test_info (format, WIDTH, HEIGHT) };

  g_autoptr (GstBuffer) buffer = make_content (&work->info, content);

  bench_frames (bench, &work->info, buffer, work->frames);
  *job = (CfCountJob){ .region = { 0, 0, WIDTH, HEIGHT },
    .channels = cf_channels_new (&work->frames[0].format, set),
    .bins = LEVELS };
  job->counters = bench_alloc (bench, CF_MEMORY_DEVICE, cf_count_counters_size (&job->channels, 1));
  job->tally = bench_alloc (bench, CF_MEMORY_DEVICE, cf_tally_size (&job->channels));
  job->report = bench_alloc (bench, CF_MEMORY_PINNED, sizeof *job->report);
}

static void
run_frame (Bench *bench, int index, gpointer data)
{
  Work *work = data;

  work->count.frame = work->equalize.frame = work->graph.frame = work->frames[index];
  bench_run (bench, &cf_count_operation, &work->count);
  if (work->equalize.tally)
    bench_run (bench, &cf_equalize_operation, &work->equalize);
  if (work->graph.tally)
    bench_run (bench, &cf_graph_operation, &work->graph);
}

typedef int (*NppLumaSize) (NppiSize, int, size_t *, NppStreamContext);
typedef int (*NppLuma) (
    const void *, int, NppiSize, int *, int, int, int, void *, NppStreamContext);
typedef int (*NppRgbSize) (NppiSize, const int *, size_t *, NppStreamContext);
typedef int (*NppRgb) (const void *, int, NppiSize, int **, const int *, const int *, const int *,
    void *, NppStreamContext);

typedef struct {
  const Work *work;
  gpointer function;
  NppStreamContext context;
  int *counts[3];
  void *scratch;
} Npp;

static const NppiSize npp_size = { WIDTH, HEIGHT };
static const int npp_edges[3] = { LEVELS + 1, LEVELS + 1, LEVELS + 1 };

static void
run_npp (Bench *bench, int index, gpointer data)
{
  static const int low[3] = { 0 }, high[3] = { LEVELS, LEVELS, LEVELS };
  Npp *npp = data;
  const CfPlane *plane = &npp->work->frames[index].plane[0];
  int status = npp->work->count.channels.count == 1
      ? ((NppLuma) npp->function) (plane->data, (int) plane->stride, npp_size, npp->counts[0],
            npp_edges[0], low[0], high[0], npp->scratch, npp->context)
      : ((NppRgb) npp->function) (plane->data, (int) plane->stride, npp_size, npp->counts,
            npp_edges, low, high, npp->scratch, npp->context);

  if (status != 0)
    g_error ("NPP's histogram failed with status %d", status);
}

/* Returns 0 without NPP. */
static double
time_npp (Bench *bench, const Work *work)
{
  gboolean is_luma = work->count.channels.count == 1;
  gpointer get_size = bench_npp_function ("nppist",
      is_luma ? "nppiHistogramEvenGetBufferSize_8u_C1R_Ctx"
              : "nppiHistogramEvenGetBufferSize_8u_AC4R_Ctx");
  size_t size = 0;

  if (!get_size)
    return 0;

  Npp npp = { work,
    bench_npp_function (
        "nppist", is_luma ? "nppiHistogramEven_8u_C1R_Ctx" : "nppiHistogramEven_8u_AC4R_Ctx"),
    bench_npp_context (bench) };
  int status = is_luma ? ((NppLumaSize) get_size) (npp_size, npp_edges[0], &size, npp.context)
                       : ((NppRgbSize) get_size) (npp_size, npp_edges, &size, npp.context);

  if (status != 0)
    g_error ("NPP gave no buffer size: status %d", status);
  npp.scratch = bench_alloc (bench, CF_MEMORY_DEVICE, size);
  for (int c = 0; c < 3; c++)
    npp.counts[c] = bench_alloc (bench, CF_MEMORY_DEVICE, LEVELS * sizeof (int));
  return bench_time (bench, run_npp, &npp);
}

/* Returns 0 without OpenCV. */
static double
time_opencv (const Work *work, Content content)
{
  if (!opencv_is_present ()) {
    g_print ("OpenCV's Python module is not installed: its row has no peer.\n");
    return 0;
  }

  GstVideoInfo plane = cf_test_info (
      GST_VIDEO_INFO_IS_RGB (&work->info) ? GST_VIDEO_FORMAT_RGBA : GST_VIDEO_FORMAT_GRAY8, WIDTH,
      HEIGHT);
  g_autoptr (GstBuffer) buffer = make_content (&plane, content);
  g_autofree gchar *statements = g_strdup_printf (
      "import timeit\n"
      "def count(frame):\n"
      "  return [cv2.calcHist([frame], [c], None, [256], [0, 256]) for c in range(%d)]\n"
      "frames = [image.copy() for _ in range(%d)]\n"
      "result = 1e6 * numpy.median([timeit.timeit(lambda: count(f), number=1) for f in frames])",
      work->count.channels.count, BENCH_FRAMES);
  g_autoptr (GBytes) answer = opencv_run (&plane, buffer, statements);

  return *(const double *) g_bytes_get_data (answer, NULL);
}

static double
time_count (Work *work, Bench *bench, GstVideoFormat format, CfChannelSet set, Content content)
{
  prepare (work, bench, format, content, set);
  return bench_time (bench, run_frame, work);
}

/* @speedup is how many times as fast as its peer the count must be, or 0 if it has none. */
static void
report_count (
    gboolean on_gpu, GstVideoFormat format, CfChannelSet set, Content content, double speedup)
{
  g_autofree gchar *name = g_strdup_printf ("histogram %s, 4K %s %s, %s", channel_names[set],
      gst_video_format_to_string (format), content_names[content],
      on_gpu ? "on the device" : "one CPU thread");
  Work work;

  if (!bench_wants (name))
    return;

  g_autoptr (Bench) bench = on_gpu ? bench_new_gpu () : bench_new_cpu (1);
  double time = time_count (&work, bench, format, set, content), peer = 0;

  if (speedup > 0)
    peer = on_gpu ? time_npp (bench, &work) : time_opencv (&work, content);
  if (peer > 0)
    bench_report (name, time, on_gpu ? "NPP" : "OpenCV calcHist", peer, 1 / speedup);
  else if (on_gpu && format == GST_VIDEO_FORMAT_GRAY16_LE)
    bench_report_budget (name, time, 25);
  else if (!on_gpu && format == GST_VIDEO_FORMAT_NV12 && set == CF_CHANNELS_RGB)
    bench_report (name, time, "its luma histogram",
        time_count (&work, bench, format, CF_CHANNELS_LUMA, content), 4);
  else
    bench_report (name, time, NULL, 0, 0);
}

static void
report_equalize (gboolean on_gpu, CfEqualizeMethod method, double budget)
{
  g_autofree gchar *name = g_strdup_printf ("histogram equalize=%s, 4K NV12, %s",
      method == CF_EQUALIZE_CLAHE ? "clahe" : "global",
      on_gpu ? "on the device" : "one CPU thread");
  const CfEqualizeSettings settings = { method, .clip_limit = 2, .tiles = 8 };
  Work work;

  if (!bench_wants (name))
    return;

  g_autoptr (Bench) bench = on_gpu ? bench_new_gpu () : bench_new_cpu (1);
  CfEqualizeJob *job = &work.equalize;

  prepare (&work, bench, GST_VIDEO_FORMAT_NV12, NOISE, CF_CHANNELS_LUMA);
  *job = cf_equalize_job (&work.frames[0], work.count.region, &settings);
  job->tally = work.count.tally;
  job->curves = bench_alloc (bench, CF_MEMORY_DEVICE, cf_equalize_curves_size (job));
  job->table = bench_alloc (bench, CF_MEMORY_DEVICE, cf_equalize_table_size (job));
  /* Curves from a first frame keep the noise as it is; eased ones from zeros would blacken it. */
  job->weight = 1;
  run_frame (bench, 0, &work);
  job->weight = 0.06f;
  if (budget > 0)
    bench_report_budget (name, bench_time (bench, run_frame, &work), budget);
  else
    bench_report (name, bench_time (bench, run_frame, &work), NULL, 0, 0);
}

static void
report_overlay (gboolean on_gpu, CfChannelSet set)
{
  g_autofree gchar *name = g_strdup_printf ("histogram %s draw=overlay, 4K NV12, %s",
      channel_names[set], on_gpu ? "on the device" : "one CPU thread");
  const CfGraphSettings settings = { CF_DRAW_OVERLAY, CF_GRAPH_LINEAR, 0.97, 0.95, 0.3, 0.28, 0.7 };
  Work work;

  if (!bench_wants (name))
    return;

  g_autoptr (Bench) bench = on_gpu ? bench_new_gpu () : bench_new_cpu (1);

  prepare (&work, bench, GST_VIDEO_FORMAT_NV12, NOISE, set);
  work.graph =
      cf_graph_job (&work.frames[0], work.count.region, &work.count.channels, LEVELS, &settings);
  work.graph.tally = work.count.tally;
  work.graph.trace = bench_alloc (bench, CF_MEMORY_DEVICE, cf_graph_trace_size (&work.graph));
  bench_report (name, bench_time (bench, run_frame, &work), NULL, 0, 0);
}

static void
report_engine (gboolean on_gpu)
{
  for (Content content = NOISE; content <= FLAT; content++) {
    report_count (on_gpu, GST_VIDEO_FORMAT_NV12, CF_CHANNELS_LUMA, content, on_gpu ? 1.5 : 1);
    report_count (on_gpu, GST_VIDEO_FORMAT_RGBA, CF_CHANNELS_RGB, content, on_gpu ? 1.2 : 1);
  }
  report_count (on_gpu, GST_VIDEO_FORMAT_NV12, CF_CHANNELS_RGB, NOISE, 0);
  report_count (on_gpu, GST_VIDEO_FORMAT_P010_10LE, CF_CHANNELS_LUMA, NOISE, 0);
  report_count (on_gpu, GST_VIDEO_FORMAT_GRAY16_LE, CF_CHANNELS_LUMA, NOISE, 0);
  report_count (on_gpu, GST_VIDEO_FORMAT_GRAY16_LE, CF_CHANNELS_LUMA, FLAT, 0);
  report_equalize (on_gpu, CF_EQUALIZE_GLOBAL, 0);
  report_equalize (on_gpu, CF_EQUALIZE_CLAHE, on_gpu ? 50 : 0);
  report_overlay (on_gpu, CF_CHANNELS_LUMA);
}

static void
report_system_memory (GstVideoFormat format, CfChannelSet set)
{
  GstVideoInfo info = cf_test_info (format, WIDTH, HEIGHT);
  gsize needed = set == CF_CHANNELS_LUMA ? (gsize) info.stride[0] * HEIGHT : info.size;
  g_autofree gchar *name = g_strdup_printf ("histogram %s, 4K %s, from system memory",
      channel_names[set], gst_video_format_to_string (format));

  if (bench_wants (name))
    bench_report_limit (name,
        bench_pipeline ("benchsrc ! %s ! cudahistogram backend=cuda channels=%s ! benchsink",
            bench_caps (&info, FALSE), channel_names[set]),
        BENCH_LIMIT_ONE_WAY, needed, 1.3);
}

static double
time_drawing (const gchar *mode)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 1920, 1080);

  /* The tee keeps the element from drawing on its own earlier graphs. */
  return bench_pipeline ("benchsrc ! %s ! tee name=t ! cudahistogram backend=cpu n-threads=1 "
                         "post-messages=false draw=%s ! benchsink t. ! fakesink async=false",
      bench_caps (&info, FALSE), mode);
}

static void
report_graph (void)
{
  const gchar *name = "cudahistogram draw=graph, 1080p NV12 noise, one CPU thread";

  if (bench_wants (name))
    bench_report (name, time_drawing ("graph"), "draw=overlay", time_drawing ("overlay"), 2);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);
  if (bench_has_gpu ()) {
    report_engine (TRUE);
    report_system_memory (GST_VIDEO_FORMAT_NV12, CF_CHANNELS_LUMA);
    report_system_memory (GST_VIDEO_FORMAT_NV12, CF_CHANNELS_RGB);
    report_system_memory (GST_VIDEO_FORMAT_RGBA, CF_CHANNELS_RGB);
  }
  report_engine (FALSE);
  report_graph ();
  return 0;
}
