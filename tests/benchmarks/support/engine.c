/* Timing work on a device. */
#include "base/gstcfformat.h"
#include "benchmarks/support/private.h"
#include "runtime/fence.h"

typedef struct {
  CfMemoryKind kind;
  gpointer data;
  gsize size;
} Allocation;

static Bench *
bench_new (CfDevice *device, guint threads)
{
  Bench *bench = g_new (Bench, 1);
  GError *error = NULL;

  *bench = (Bench){ device, device->ops->new_stream (device, &error), cf_workers_new (threads),
    g_array_new (FALSE, FALSE, sizeof (Allocation)) };
  g_assert_no_error (error);
  return bench;
}

Bench *
bench_new_gpu (void)
{
  GError *error = NULL;
  CfDevice *device = cf_cuda_device_open (0, &error);

  g_assert_no_error (error);
  return bench_new (device, 1);
}

Bench *
bench_new_cpu (guint threads)
{
  return bench_new (cf_cpu_device_new (), threads);
}

void
bench_free (Bench *bench)
{
  bench->device->ops->free_stream (bench->device, bench->stream);
  for (guint i = 0; i < bench->allocations->len; i++) {
    Allocation allocation = g_array_index (bench->allocations, Allocation, i);

    cf_device_free (bench->device, allocation.kind, allocation.data, allocation.size);
  }
  g_array_unref (bench->allocations);
  cf_workers_free (bench->workers);
  cf_device_unref (bench->device);
  g_free (bench);
}

gpointer
bench_alloc (Bench *bench, CfMemoryKind kind, gsize size)
{
  GError *error = NULL;
  Allocation allocation = { kind, cf_device_alloc (bench->device, kind, size, &error), size };

  g_assert_no_error (error);
  g_array_append_val (bench->allocations, allocation);
  return allocation.data;
}

static void
copy_now (Bench *bench, uint8_t *to, const uint8_t *from, gsize size)
{
  CfCopy copy = { .to = to, .from = from, .row_bytes = size, .rows = 1 };

  BENCH_MUST (bench->device->ops->copy, bench->device, bench->stream, &copy);
  BENCH_MUST (bench->device->ops->finish, bench->device, bench->stream);
}

gpointer
bench_upload (Bench *bench, gconstpointer data, gsize size)
{
  gpointer copy = bench_alloc (bench, CF_MEMORY_DEVICE, size);

  copy_now (bench, copy, data, size);
  return copy;
}

void
bench_frames (
    Bench *bench, const GstVideoInfo *info, GstBuffer *content, CfFrame frames[BENCH_FRAMES])
{
  g_autoptr (GstBuffer) buffer = content ? gst_buffer_ref (content) : bench_noise (info);
  gsize spacing = GST_ROUND_UP_N (info->size, (gsize) 4096);
  uint8_t *first = bench_alloc (bench, CF_MEMORY_DEVICE, spacing * BENCH_FRAMES);
  GstMapInfo map;

  if (!gst_buffer_map (buffer, &map, GST_MAP_READ) || map.size < info->size)
    g_error ("the content is not a whole frame");
  for (int i = 0; i < BENCH_FRAMES; i++) {
    uint8_t *data = first + i * spacing;

    copy_now (bench, data, i == 0 ? map.data : first, info->size);
    frames[i] = gst_cf_frame_describe (info);
    for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (info); c++)
      frames[i].plane[frames[i].format.component[c].plane].data =
          data + info->offset[GST_VIDEO_INFO_COMP_PLANE (info, c)];
  }
  gst_buffer_unmap (buffer, &map);
}

void
bench_run (Bench *bench, const CfOperation *operation, const void *job)
{
  BENCH_MUST (
      bench->device->ops->run, bench->device, bench->stream, operation, job, bench->workers);
}

static CfFence *
record (Bench *bench)
{
  GError *error = NULL;
  CfFence *fence = cf_fence_record (bench->device, bench->stream, CF_EVENT_TIMED, &error);

  g_assert_no_error (error);
  return fence;
}

static double
time_batch (Bench *bench, BenchFunc func, gpointer data, int calls, int *next)
{
  g_autoptr (CfFence) start = record (bench);
  guint64 ns;

  for (int i = 0; i < calls; i++)
    func (bench, (*next)++ % BENCH_FRAMES, data);

  g_autoptr (CfFence) end = record (bench);
  BENCH_MUST (cf_fence_elapsed, start, end, &ns);
  return (double) ns / 1000 / calls;
}

double
bench_time (Bench *bench, BenchFunc func, gpointer data)
{
  double times[BENCH_BATCHES];
  int next = 0;

  time_batch (bench, func, data, 1, &next);

  double estimate = time_batch (bench, func, data, bench->device->is_remote ? 16 : 1, &next);
  int calls = (int) (BENCH_BATCH_TIME / MAX (estimate, 5)) + 1;
  for (int i = 0; i < BENCH_BATCHES; i++)
    times[i] = time_batch (bench, func, data, calls, &next);
  return bench_median (times, BENCH_BATCHES);
}

typedef struct {
  const CfOperation *operation;
  const uint8_t *jobs;
} JobList;

static void
run_listed_job (Bench *bench, int index, gpointer data)
{
  const JobList *list = data;

  bench_run (bench, list->operation, list->jobs + index * list->operation->job_size);
}

double
bench_time_jobs (Bench *bench, const CfOperation *operation, const void *jobs)
{
  return bench_time (bench, run_listed_job, &(JobList){ operation, jobs });
}
