/* benchsrc: pushes frames that it filled once. */
#include "benchmarks/support/private.h"

#include <gst/base/gstpushsrc.h>
#ifdef GST_CF_HAVE_CUDA_MEMORY
#include <gst/cuda/gstcuda.h>
#endif

#define CUDA_FEATURE "memory:CUDAMemory"

typedef enum {
  MEMORY_POOL,
  MEMORY_RECYCLED,
  MEMORY_ONCE,
} Memory;

enum {
  PROP_MEMORY = 1,
  PROP_CONTENT,
  PROP_FRAMES,
};

typedef struct {
  GstPushSrc parent;
  Memory memory;
  int frames;
  GstBuffer *content;
  GstVideoInfo info; /* its finfo is NULL unless the caps are video */
  gboolean is_cuda, pool_is_new;
  GHashTable *filled; /* addresses in system memory, or CUDA memories */
  GstBuffer *ring[BENCH_SYSTEM_FRAMES];
  guint64 count;
#ifdef GST_CF_HAVE_CUDA_MEMORY
  GstCudaContext *context;
#endif
} BenchSrc;

typedef GstPushSrcClass BenchSrcClass;

G_DEFINE_TYPE (BenchSrc, bench_src, GST_TYPE_PUSH_SRC)

static GstCaps *
bench_src_fixate (GstBaseSrc *base, GstCaps *caps)
{
  caps = gst_caps_make_writable (gst_caps_truncate (caps));
  gst_structure_fixate_field_nearest_fraction (
      gst_caps_get_structure (caps, 0), "framerate", 30, 1);
  return gst_caps_fixate (caps);
}

/* Many sources start at once, and mostly with the same caps. */
static GstBuffer *
shared_noise (const GstVideoInfo *info)
{
  static GMutex lock;
  static GstVideoInfo last_info;
  static GstBuffer *noise;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (!noise || !gst_video_info_is_equal (info, &last_info)) {
    gst_clear_buffer (&noise);
    noise = bench_noise (info);
    last_info = *info;
  }
  return gst_buffer_ref (noise);
}

static gboolean
bench_src_set_caps (GstBaseSrc *base, GstCaps *caps)
{
  BenchSrc *self = (BenchSrc *) base;

  self->is_cuda = gst_caps_features_contains (gst_caps_get_features (caps, 0), CUDA_FEATURE);
  if (gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw")) {
    if (!gst_video_info_from_caps (&self->info, caps))
      return FALSE;
    if (!self->content)
      self->content = shared_noise (&self->info);
  }
  return self->content != NULL;
}

static int
count_frames (const BenchSrc *self)
{
  return self->frames ? self->frames : self->is_cuda ? BENCH_FRAMES : BENCH_SYSTEM_FRAMES;
}

static GstBufferPool *
new_pool (BenchSrc *self)
{
#ifdef GST_CF_HAVE_CUDA_MEMORY
  if (self->is_cuda) {
    if (!gst_cuda_ensure_element_context (GST_ELEMENT (self), 0, &self->context))
      g_error ("there is no CUDA context");
    return gst_cuda_buffer_pool_new (self->context);
  }
#endif
  return gst_buffer_pool_new ();
}

static gboolean
bench_src_decide_allocation (GstBaseSrc *base, GstQuery *query)
{
  BenchSrc *self = (BenchSrc *) base;
  gboolean takes_offer = self->memory == MEMORY_POOL;
  g_autoptr (GstBufferPool) pool = NULL;
  guint size = 0;

  self->pool_is_new = TRUE;
  if (takes_offer && gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, &pool, &size, NULL, NULL);
  if (!pool)
    pool = new_pool (self);
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  while (!takes_offer && gst_query_get_n_allocation_params (query) > 0)
    gst_query_remove_nth_allocation_param (query, 0);
  gst_query_add_allocation_pool (
      query, pool, MAX (size, gst_buffer_get_size (self->content)), count_frames (self), 0);
  return GST_BASE_SRC_CLASS (bench_src_parent_class)->decide_allocation (base, query);
}

static void
copy_content (BenchSrc *self, GstBuffer *buffer)
{
  GstVideoFrame from, to;

  if (!self->info.finfo) {
    GstMapInfo map;

    if (!gst_buffer_map (buffer, &map, GST_MAP_WRITE))
      g_error ("cannot map a buffer");
    gst_buffer_extract (self->content, 0, map.data, map.size);
    gst_buffer_unmap (buffer, &map);
    return;
  }
  if (!gst_video_frame_map (&from, &self->info, self->content, GST_MAP_READ) ||
      !gst_video_frame_map (&to, &self->info, buffer, GST_MAP_WRITE))
    g_error ("cannot map a frame");
  gst_video_frame_copy (&to, &from);
  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
}

/* The map has the effects of a real source's writing: it waits, and outdates any copy. */
static gpointer
touch (GstBuffer *buffer, GstMapFlags flags)
{
  GstMapInfo map;

  if (!gst_buffer_map (buffer, &map, flags))
    g_error ("cannot map a buffer");

  gpointer address = map.data;
  gst_buffer_unmap (buffer, &map);
  return address;
}

static GstFlowReturn
acquire_filled (BenchSrc *self, GstBuffer **buffer)
{
  g_autoptr (GstBufferPool) pool = gst_base_src_get_buffer_pool (GST_BASE_SRC (self));
  GstFlowReturn flow = gst_buffer_pool_acquire_buffer (pool, buffer, NULL);

  if (flow != GST_FLOW_OK)
    return flow;

  gpointer key =
      self->is_cuda ? gst_buffer_peek_memory (*buffer, 0) : touch (*buffer, GST_MAP_WRITE);
  if (g_hash_table_add (self->filled, key)) {
    copy_content (self, *buffer);
#ifdef GST_CF_HAVE_CUDA_MEMORY
    if (self->is_cuda)
      touch (*buffer, GST_MAP_READ | GST_MAP_CUDA);
#endif
  }
  return GST_FLOW_OK;
}

/* All at once, so that filling is not timed. */
static void
fill_pool (BenchSrc *self)
{
  g_autoptr (GstBufferList) held = gst_buffer_list_new ();
  GstBuffer *buffer;

  for (int i = 0; i < count_frames (self); i++) {
    if (acquire_filled (self, &buffer) == GST_FLOW_OK)
      gst_buffer_list_add (held, buffer);
  }
}

static GstBuffer *
wrap_anew (BenchSrc *self)
{
  GstBuffer **slot = &self->ring[self->count % BENCH_SYSTEM_FRAMES];

  if (!*slot)
    *slot = gst_buffer_copy_deep (self->content);

  gsize size = gst_buffer_get_size (*slot);
  return gst_buffer_new_wrapped_full (0, touch (*slot, GST_MAP_READ), size, 0, size,
      gst_buffer_ref (*slot), (GDestroyNotify) gst_buffer_unref);
}

static GstFlowReturn
bench_src_create (GstPushSrc *base, GstBuffer **buffer)
{
  BenchSrc *self = (BenchSrc *) base;

  if (self->memory == MEMORY_ONCE && !self->is_cuda) {
    *buffer = wrap_anew (self);
  } else {
    if (self->pool_is_new)
      fill_pool (self);
    self->pool_is_new = FALSE;

    GstFlowReturn flow = acquire_filled (self, buffer);
    if (flow != GST_FLOW_OK)
      return flow;
  }
  GST_BUFFER_PTS (*buffer) = self->count++ * GST_SECOND / 30;
  GST_BUFFER_DURATION (*buffer) = self->count * GST_SECOND / 30 - GST_BUFFER_PTS (*buffer);
  return GST_FLOW_OK;
}

#ifdef GST_CF_HAVE_CUDA_MEMORY
static void
bench_src_set_context (GstElement *element, GstContext *context)
{
  gst_cuda_handle_set_context (element, context, 0, &((BenchSrc *) element)->context);
  GST_ELEMENT_CLASS (bench_src_parent_class)->set_context (element, context);
}
#endif

static void
bench_src_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  BenchSrc *self = (BenchSrc *) object;

  if (id == PROP_MEMORY)
    self->memory = g_value_get_enum (value);
  else if (id == PROP_FRAMES)
    self->frames = g_value_get_int (value);
  else
    gst_buffer_replace (&self->content, g_value_get_boxed (value));
}

static void
bench_src_finalize (GObject *object)
{
  BenchSrc *self = (BenchSrc *) object;

  for (int i = 0; i < BENCH_SYSTEM_FRAMES; i++)
    gst_clear_buffer (&self->ring[i]);
  gst_clear_buffer (&self->content);
  g_hash_table_unref (self->filled);
#ifdef GST_CF_HAVE_CUDA_MEMORY
  gst_clear_object (&self->context);
#endif
  G_OBJECT_CLASS (bench_src_parent_class)->finalize (object);
}

static void
bench_src_class_init (BenchSrcClass *klass)
{
  static const GEnumValue memories[] = {
    { MEMORY_POOL, "From downstream's pool", "pool" },
    { MEMORY_RECYCLED, "From a pool of its own", "recycled" },
    { MEMORY_ONCE, "A new GstMemory each time", "once" },
    { 0 },
  };
  static GstStaticPadTemplate template =
      GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
          GST_STATIC_CAPS ("video/x-raw, framerate=[0/1, 1000/1]; "
                           "video/x-raw(" CUDA_FEATURE "), framerate=[0/1, 1000/1]; "
                           "application/x-pointcloud, framerate=[0/1, 1000/1]"));
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseSrcClass *base_class = GST_BASE_SRC_CLASS (klass);

  object_class->set_property = bench_src_set_property;
  object_class->finalize = bench_src_finalize;
#ifdef GST_CF_HAVE_CUDA_MEMORY
  GST_ELEMENT_CLASS (klass)->set_context = bench_src_set_context;
#endif
  base_class->fixate = bench_src_fixate;
  base_class->set_caps = bench_src_set_caps;
  base_class->decide_allocation = bench_src_decide_allocation;
  klass->create = bench_src_create;

  g_object_class_install_property (object_class, PROP_MEMORY,
      g_param_spec_enum ("memory", "Memory", "Where system memory comes from",
          g_enum_register_static ("BenchSrcMemory", memories), MEMORY_POOL, G_PARAM_WRITABLE));
  g_object_class_install_property (object_class, PROP_CONTENT,
      g_param_spec_boxed (
          "content", "Content", "What each buffer holds", GST_TYPE_BUFFER, G_PARAM_WRITABLE));
  g_object_class_install_property (object_class, PROP_FRAMES,
      g_param_spec_int ("frames", "Frames",
          "How many buffers its pool starts with; 0 is more than a cache holds", 0, BENCH_FRAMES, 0,
          G_PARAM_WRITABLE));
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &template);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Benchmark source", "Source",
      "Pushes frames that it filled once", "The cudafilters authors");
}

static void
bench_src_init (BenchSrc *self)
{
  self->filled = g_hash_table_new (NULL, NULL);
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
}
