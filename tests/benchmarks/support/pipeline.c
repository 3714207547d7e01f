/* benchsink, and the timing of pipelines that end in it. */
#include "benchmarks/support/private.h"

#include <gst/base/gstbasesink.h>
#ifdef GST_CF_HAVE_CUDA_MEMORY
#include "runtime/cuda-support.h"

#include <gst/cuda/gstcuda.h>
#endif

/* Pools fill and memory is pinned over the first frames. Slow pipelines stop at the time limits. */
#define WARM_UP_FRAMES 40
#define FEWEST_WARM_UP_FRAMES 8
#define WARM_UP_TIME 30000
#define WARM_UP_TIME_LIMIT 300000
#define TIME_LIMIT 400000

/* Shared by a pipeline's sinks. */
typedef struct {
  GMutex lock;
  GCond all_warm;
  guint sinks, cold_sinks;
  gint64 start, batch_start;
  guint frames, batches;
  double times[BENCH_BATCHES];
  gboolean is_done;
} Meter;

typedef struct {
  GstBaseSink parent;
  Meter *meter;
  guint frames;
  gint64 first_frame;
  gboolean is_cuda, is_warm;
} BenchSink;

typedef GstBaseSinkClass BenchSinkClass;

G_DEFINE_TYPE (BenchSink, bench_sink, GST_TYPE_BASE_SINK)

static void
wait_for_device (GstBuffer *buffer)
{
#ifdef GST_CF_HAVE_CUDA_MEMORY
  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);
  GError *error = NULL;

  if (!gst_is_cuda_memory (memory))
    return;
  if (!gst_cuda_context_push (GST_CUDA_MEMORY_CAST (memory)->context))
    g_error ("cannot enter the CUDA context");
  if (!CF_CUDA (cudaDeviceSynchronize (), &error))
    g_error ("%s", error->message);
  gst_cuda_context_pop (NULL);
#endif
}

static void
map_system_memory (GstBuffer *buffer)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, i);
    GstMapInfo map;

    if (!gst_memory_map (memory, &map, GST_MAP_READ))
      g_error ("cannot map a frame");
    gst_memory_unmap (memory, &map);
  }
}

static void
warm_up (BenchSink *self, GstBuffer *buffer)
{
  Meter *meter = self->meter;

  if (self->frames++ == 0)
    self->first_frame = g_get_monotonic_time ();

  gint64 elapsed = g_get_monotonic_time () - self->first_frame;
  self->is_warm = self->frames >= FEWEST_WARM_UP_FRAMES &&
      elapsed >= (self->frames >= WARM_UP_FRAMES ? WARM_UP_TIME : WARM_UP_TIME_LIMIT);
  if (self->is_warm && --meter->cold_sinks == 0) {
    wait_for_device (buffer);
    meter->start = meter->batch_start = g_get_monotonic_time ();
    g_cond_broadcast (&meter->all_warm);
  }
  /* Streams that are running flat out would slow the allocations of the rest. */
  while (self->is_warm && meter->cold_sinks > 0)
    g_cond_wait (&meter->all_warm, &meter->lock);
}

static void
count_frame (BenchSink *self, GstBuffer *buffer)
{
  Meter *meter = self->meter;

  if (++meter->frames < 4 * meter->sinks ||
      g_get_monotonic_time () - meter->batch_start < BENCH_BATCH_TIME)
    return;
  wait_for_device (buffer);

  gint64 now = g_get_monotonic_time ();
  meter->times[meter->batches++] = (double) (now - meter->batch_start) / meter->frames;
  meter->batch_start = now;
  meter->frames = 0;
  meter->is_done = meter->batches == BENCH_BATCHES || now - meter->start > TIME_LIMIT;
  if (meter->is_done)
    gst_element_post_message (GST_ELEMENT (self),
        gst_message_new_application (GST_OBJECT (self), gst_structure_new_empty ("measured")));
}

static GstFlowReturn
bench_sink_render (GstBaseSink *base, GstBuffer *buffer)
{
  BenchSink *self = (BenchSink *) base;

  if (!self->is_cuda)
    map_system_memory (buffer);

  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->meter->lock);
  if (!self->is_warm)
    warm_up (self, buffer);
  else if (self->meter->cold_sinks == 0 && !self->meter->is_done)
    count_frame (self, buffer);
  /* A sink that always has a frame to render can keep a state change from its lock for long. */
  return self->meter->is_done ? GST_FLOW_EOS : GST_FLOW_OK;
}

static gboolean
bench_sink_set_caps (GstBaseSink *base, GstCaps *caps)
{
  ((BenchSink *) base)->is_cuda =
      gst_caps_features_contains (gst_caps_get_features (caps, 0), "memory:CUDAMemory");
  return TRUE;
}

static gboolean
bench_sink_propose_allocation (GstBaseSink *base, GstQuery *query)
{
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static void
bench_sink_class_init (BenchSinkClass *klass)
{
  static GstStaticPadTemplate template =
      GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

  klass->render = bench_sink_render;
  klass->set_caps = bench_sink_set_caps;
  klass->propose_allocation = bench_sink_propose_allocation;
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &template);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Benchmark sink", "Sink",
      "Maps and counts frames", "The cudafilters authors");
}

static void
bench_sink_init (BenchSink *self)
{
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
}

GstElement *
bench_parse (const gchar *format, ...)
{
  GError *error = NULL;
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *line = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  GstElement *pipeline = gst_parse_launch (line, &error);
  if (error)
    g_error ("%s: %s", line, error->message);
  return gst_object_ref_sink (pipeline);
}

void
bench_set_content (GstElement *pipeline, const gchar *source_name, GstBuffer *content)
{
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), source_name);

  g_assert_nonnull (source);
  g_object_set (source, "content", content, NULL);
}

static void
attach_meter (GstElement *element, Meter *meter)
{
  if (GST_IS_BIN (element)) {
    for (GList *link = GST_BIN_CHILDREN (element); link; link = link->next)
      attach_meter (link->data, meter);
  } else if (G_OBJECT_TYPE (element) == bench_sink_get_type ()) {
    ((BenchSink *) element)->meter = meter;
    meter->cold_sinks = ++meter->sinks;
  }
}

double
bench_time_pipeline (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  Meter meter = { 0 };

  g_mutex_init (&meter.lock);
  g_cond_init (&meter.all_warm);
  attach_meter (pipeline, &meter);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      bus, 30 * GST_SECOND, GST_MESSAGE_APPLICATION | GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
  if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    g_error ("%s", gst_structure_to_string (gst_message_get_structure (message)));
  if (!message || GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS)
    g_error ("the pipeline hangs, or ended before it was measured");

  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_object_unref (pipeline);
  g_cond_clear (&meter.all_warm);
  g_mutex_clear (&meter.lock);
  return bench_median (meter.times, meter.batches);
}

const gchar *
bench_caps (const GstVideoInfo *info, gboolean cuda_memory)
{
  g_autofree gchar *caps = g_strdup_printf ("video/x-raw%s,format=%s,width=%d,height=%d",
      cuda_memory ? "(memory:CUDAMemory)" : "", info->finfo->name, info->width, info->height);

  return g_intern_string (caps);
}

gboolean
bench_has_cuda_memory (void)
{
#ifdef GST_CF_HAVE_CUDA_MEMORY
  if (!bench_has_gpu () || !gst_cuda_load_library ())
    return FALSE;
  gst_cuda_memory_init_once ();
  return TRUE;
#else
  return FALSE;
#endif
}
