/* The paths that frames take: chains, foreign buffers, CUDAMemory and many pipelines. */
#include "benchmarks/support/bench.h"

#define DEHAZE "cudadehaze backend=cuda"
#define PIPELINES 32

typedef struct {
  const gchar *name;
  GstVideoInfo info;
  double chain_target;
} Size;

static const gchar *
row_name (const gchar *what, const Size *size)
{
  static gchar name[200];

  g_snprintf (name, sizeof name, "%s, %s NV12", what, size->name);
  return name;
}

static void
time_chain (const Size *size)
{
  double time = bench_pipeline (
      "benchsrc ! %s ! " DEHAZE " ! cudarotate backend=cuda angle=3"
      " ! cudablend backend=cuda name=blend xpos=64 ypos=64"
      " ! cudahistogram backend=cuda post-messages=false draw=overlay ! queue ! benchsink"
      " videotestsrc num-buffers=1 ! video/x-raw,format=RGBA,width=320,height=180 ! blend.overlay",
      bench_caps (&size->info, FALSE));

  bench_report_limit (row_name ("chain of four, system memory", size), time, BENCH_LIMIT_OVERLAPPED,
      size->info.size, size->chain_target);
}

static double
time_source (const gchar *memory, const Size *size)
{
  return bench_pipeline ("benchsrc memory=%s ! %s ! " DEHAZE " ! queue ! benchsink", memory,
      bench_caps (&size->info, FALSE));
}

static void
time_foreign (const Size *size)
{
  double pinned = time_source ("pool", size), recycled = time_source ("recycled", size);

  bench_report (row_name ("cudadehaze, foreign buffers that a pool recycles", size), recycled,
      "the same from our pool", pinned, 1.5);
  double once = time_source ("once", size);
  bench_report_limit (row_name ("cudadehaze, foreign buffers seen once", size), once,
      BENCH_LIMIT_PAGEABLE, size->info.size, 0.7);
}

static GstElement *
on_cuda_memory (const gchar *filter, const Size *size, gboolean profile)
{
  const gchar *caps = bench_caps (&size->info, TRUE);
  g_autofree gchar *overlay = g_str_has_prefix (filter, "cudablend")
      ? g_strdup_printf ("benchsrc ! %s ! filter.overlay", caps)
      : g_strdup ("");

  return bench_parse ("benchsrc ! %s ! %s backend=cuda name=filter profile=%d ! %s ! benchsink %s",
      caps, filter, profile, caps, overlay);
}

static double
kernel_time (GstElement *pipeline)
{
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  g_autoptr (GstStructure) stats = NULL;
  guint64 ns = 0, frames = 0;

  bench_time_pipeline (pipeline);
  g_object_get (filter, "stats", &stats, NULL);
  gst_structure_get (
      stats, "kernel-time", G_TYPE_UINT64, &ns, "frames", G_TYPE_UINT64, &frames, NULL);
  return (double) ns / (double) frames / 1000;
}

static void
time_cuda_memory (const Size *size)
{
  static const gchar *const filters[] = { "cudadehaze", "cudarotate angle=30",
    "cudablend alpha=0.5", "cudahistogram post-messages=false draw=overlay",
    "cudacolor saturation=0.5" };

  for (guint i = 0; i < G_N_ELEMENTS (filters); i++) {
    g_autofree gchar *what =
        g_strdup_printf ("%.*s on CUDAMemory", (int) strcspn (filters[i], " "), filters[i]);
    double kernels = kernel_time (on_cuda_memory (filters[i], size, TRUE));
    double time = bench_time_pipeline (on_cuda_memory (filters[i], size, FALSE));

    bench_report (row_name (what, size), time, "its kernels + 10 µs", kernels + 10, 1);
  }
}

static void
time_many (const Size *size)
{
  g_autoptr (GString) line = g_string_new (NULL);

  for (int i = 0; i < PIPELINES; i++)
    g_string_append_printf (line,
        "benchsrc ! %s ! " DEHAZE " ! queue max-size-buffers=2 ! benchsink ",
        bench_caps (&size->info, FALSE));

  double time = bench_pipeline ("%s", line->str);
  bench_report_limit (row_name ("32 streams of cudadehaze together", size), time,
      BENCH_LIMIT_OVERLAPPED, size->info.size, 1 / 0.8);
}

int
main (int argc, char **argv)
{
  bench_init (argc, argv);

  const Size sizes[] = {
    { "1080p", cf_test_info (GST_VIDEO_FORMAT_NV12, 1920, 1080), 2 },
    { "4K", cf_test_info (GST_VIDEO_FORMAT_NV12, 3840, 2160), 1.5 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (sizes) && bench_has_gpu (); i++) {
    if (bench_wants ("foreign"))
      time_foreign (&sizes[i]);
    if (bench_wants ("many"))
      time_many (&sizes[i]);
    if (bench_wants ("chain"))
      time_chain (&sizes[i]);
    if (bench_wants ("cuda-memory") && bench_has_cuda_memory ())
      time_cuda_memory (&sizes[i]);
  }
  return 0;
}
