/* The paths that frames take: chains, foreign buffers and CUDAMemory. */
#include "benchmarks/support/bench.h"

#define DEHAZE "cudadehaze backend=cuda"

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
      "the same from our pool", pinned, 1.2);
  double once = time_source ("once", size);
  bench_report_limit (row_name ("cudadehaze, foreign buffers seen once", size), once,
      BENCH_LIMIT_PAGEABLE, size->info.size, 0.7);
}

static double
on_cuda_memory (const gchar *filters, const Size *size)
{
  const gchar *caps = bench_caps (&size->info, TRUE);

  return bench_pipeline ("benchsrc ! %s ! %s ! %s ! benchsink", caps, filters, caps);
}

static void
time_cuda_memory (const Size *size)
{
  static const gchar *const filters[] = { DEHAZE, "cudarotate backend=cuda angle=5",
    "cudahistogram backend=cuda", "cudacolor backend=cuda saturation=0.5" };
  g_autofree gchar *chain = g_strjoin (" ! ", filters[0], filters[1], filters[2], NULL);
  double slowest = 0;

  for (guint i = 0; i < G_N_ELEMENTS (filters); i++) {
    g_autofree gchar *what =
        g_strdup_printf ("%.*s on CUDAMemory", (int) strcspn (filters[i], " "), filters[i]);
    double time = on_cuda_memory (filters[i], size);

    bench_report_limit (row_name (what, size), time, BENCH_LIMIT_IN_PLACE, size->info.size, 0);
    slowest = MAX (slowest, time);
  }
  bench_report (row_name ("cudadehaze ! cudarotate ! cudahistogram on CUDAMemory", size),
      on_cuda_memory (chain, size), "its slowest element + 20 µs", slowest + 20,
      size->info.height == 1080 ? 1 : 0);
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
    if (bench_wants ("chain"))
      time_chain (&sizes[i]);
    if (bench_wants ("cuda-memory") && bench_has_cuda_memory ())
      time_cuda_memory (&sizes[i]);
  }
  return 0;
}
