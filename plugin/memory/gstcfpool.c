#include "memory/gstcfpool.h"

#include "memory/gstcfmemory.h"

/* Rows that are a multiple of it then start on cache lines. */
#define CACHE_LINE 64

typedef struct {
  GstVideoBufferPool parent;
} GstCfPool;

typedef struct {
  GstVideoBufferPoolClass parent_class;
} GstCfPoolClass;

static GType gst_cf_pool_get_type (void);
G_DEFINE_TYPE (GstCfPool, gst_cf_pool, GST_TYPE_VIDEO_BUFFER_POOL)

/* Not on release: the pool may find then that somebody still shares the memory. */
static GstFlowReturn
gst_cf_pool_acquire_buffer (
    GstBufferPool *pool, GstBuffer **buffer, GstBufferPoolAcquireParams *params)
{
  GstFlowReturn flow =
      GST_BUFFER_POOL_CLASS (gst_cf_pool_parent_class)->acquire_buffer (pool, buffer, params);
  CfBlock *block = flow == GST_FLOW_OK ? gst_cf_buffer_get_block (*buffer) : NULL;

  if (block)
    cf_block_discard (block);
  return flow;
}

static void
gst_cf_pool_class_init (GstCfPoolClass *klass)
{
  GST_BUFFER_POOL_CLASS (klass)->acquire_buffer = gst_cf_pool_acquire_buffer;
}

static void
gst_cf_pool_init (GstCfPool *self)
{
}

GstBufferPool *
gst_cf_pool_new (GstAllocator *allocator, GstCaps *caps)
{
  GstBufferPool *pool = gst_object_ref_sink (g_object_new (gst_cf_pool_get_type (), NULL));
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstAllocationParams params = { .align = CACHE_LINE - 1 };
  GstVideoInfo info;

  /* A pool hands out its buffers in turn, so on the CPU a spare one only pushes the other out of
   * the cache. */
  gst_buffer_pool_config_set_params (config, caps,
      gst_video_info_from_caps (&info, caps) ? (guint) info.size : 0,
      allocator ? GST_CF_POOL_MIN_BUFFERS : 1, 0);
  gst_buffer_pool_config_set_allocator (config, allocator, &params);
  /* A sink may keep the last layout that it saw for a frame that has no meta, as glupload does. */
  gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config (pool, config))
    gst_clear_object (&pool);
  return pool;
}
