/* What the bus and the GPU's memory allow. */
#include "benchmarks/support/pass.h"
#include "benchmarks/support/private.h"

#define STREAMS 4

typedef struct {
  gsize size, size_down, spacing;
  int slots, next_slot;
  uint8_t *device, *host;
  CfStream *streams[STREAMS];
} Rig;

static const CfOperation pass = { sizeof (BenchPassJob), NULL, CF_IF_CUDA (bench_pass_run_cuda) };

static void
copy (Bench *bench, CfStream *stream, uint8_t *to, const uint8_t *from, gsize size)
{
  CfCopy whole = { .to = to, .from = from, .row_bytes = size, .rows = 1 };

  BENCH_MUST (bench->device->ops->copy, bench->device, stream, &whole);
}

static void
round_trip (Bench *bench, const Rig *rig, CfStream *stream, int slot)
{
  uint8_t *host = rig->host + slot * rig->spacing;
  BenchPassJob job = { rig->device + slot * rig->spacing, rig->size };

  copy (bench, stream, job.data, host, rig->size);
  BENCH_MUST (bench->device->ops->run, bench->device, stream, &pass, &job, NULL);
  copy (bench, stream, host, job.data, rig->size_down);
}

static void
one_way (Bench *bench, int index, gpointer data)
{
  const Rig *rig = data;
  gsize offset = index % STREAMS * rig->spacing;

  copy (bench, bench->stream, rig->device + offset, rig->host + offset, rig->size);
}

/* Waiting for the oldest frame keeps the host, and so the clock, in step with the streams. */
static void
overlapped (Bench *bench, int index, gpointer data)
{
  Rig *rig = data;
  CfStream *stream = rig->streams[index % STREAMS];

  BENCH_MUST (bench->device->ops->finish, bench->device, stream);
  round_trip (bench, rig, stream, rig->next_slot++ % rig->slots);
}

static void
serial (Bench *bench, int index, gpointer data)
{
  round_trip (bench, data, bench->stream, index % STREAMS);
  BENCH_MUST (bench->device->ops->finish, bench->device, bench->stream);
}

static void
in_place (Bench *bench, int index, gpointer data)
{
  const Rig *rig = data;

  bench_run (bench, &pass, &(BenchPassJob){ rig->device + index * rig->spacing, rig->size });
}

static void
device_copy (Bench *bench, int index, gpointer data)
{
  const Rig *rig = data;

  copy (bench, bench->stream, rig->device + (BENCH_FRAMES + index) * rig->spacing,
      rig->device + index * rig->spacing, rig->size);
}

static const struct {
  const gchar *name;
  BenchFunc func;
  int device_frames, pinned_frames;
} limits[BENCH_N_LIMITS] = {
  [BENCH_LIMIT_ONE_WAY] = { "one way over the bus", one_way, STREAMS, STREAMS },
  [BENCH_LIMIT_OVERLAPPED] = { "overlapped round trip", overlapped, STREAMS, STREAMS },
  [BENCH_LIMIT_SERIAL] = { "serial round trip", serial, STREAMS, STREAMS },
  [BENCH_LIMIT_PAGEABLE] = { "pageable round trip", serial, STREAMS },
  [BENCH_LIMIT_IN_PLACE] = { "in-place pass", in_place, BENCH_FRAMES },
  [BENCH_LIMIT_DEVICE_COPY] = { "device copy", device_copy, 2 * BENCH_FRAMES },
};

/* @spread multiplies the frames that are used in turn. */
static double
measure (BenchLimit limit, gsize size, gsize size_down, int spread)
{
  g_autoptr (Bench) bench = bench_new_gpu ();
  g_autofree uint8_t *pageable = NULL;
  Rig rig = { size, size_down, GST_ROUND_UP_N (MAX (size, size_down), (gsize) 4096),
    spread * STREAMS };
  gsize room = spread * rig.spacing;
  GError *error = NULL;

  rig.device = bench_alloc (bench, CF_MEMORY_DEVICE, limits[limit].device_frames * room);
  if (limit == BENCH_LIMIT_PAGEABLE)
    rig.host = pageable = memset (g_malloc (STREAMS * rig.spacing), 1, STREAMS * rig.spacing);
  else if (limits[limit].pinned_frames > 0)
    rig.host = bench_alloc (bench, CF_MEMORY_PINNED, limits[limit].pinned_frames * room);
  for (int i = 0; i < STREAMS; i++) {
    rig.streams[i] = bench->device->ops->new_stream (bench->device, &error);
    g_assert_no_error (error);
  }

  double time = bench_time (bench, limits[limit].func, &rig);
  for (int i = 0; i < STREAMS; i++)
    bench->device->ops->free_stream (bench->device, rig.streams[i]);
  return time;
}

double
bench_limit (BenchLimit limit, gsize size)
{
  static GHashTable *known;
  gpointer key = GSIZE_TO_POINTER (size * BENCH_N_LIMITS + limit);

  if (!known)
    known = g_hash_table_new (NULL, NULL);
  if (!g_hash_table_contains (known, key))
    g_hash_table_insert (
        known, key, g_memdup2 (&(double){ measure (limit, size, size, 1) }, sizeof (double)));
  return *(double *) g_hash_table_lookup (known, key);
}

double
bench_overlapped_copies (gsize up, gsize down)
{
  return measure (BENCH_LIMIT_OVERLAPPED, up, down, 1);
}

double
bench_overlapped_cameras (gsize size, int cameras)
{
  return measure (BENCH_LIMIT_OVERLAPPED, size, size, cameras);
}

const gchar *
bench_limit_name (BenchLimit limit)
{
  return limits[limit].name;
}

void
bench_report_limit (const gchar *name, double time, BenchLimit limit, gsize size, double target)
{
  bench_report (name, time, limits[limit].name, bench_limit (limit, size), target);
}
