#include "memory/gstcfmemory.h"

#include <string.h>

#define GST_TYPE_CF_ALLOCATOR (gst_cf_allocator_get_type ())
G_DECLARE_FINAL_TYPE (GstCfAllocator, gst_cf_allocator, GST, CF_ALLOCATOR, GstAllocator)

struct _GstCfAllocator {
  GstAllocator parent;
  CfDevice *device;
  GstCfStats *stats;
};

typedef struct {
  GstMemory parent;
  CfBlock *block;         /* owned by the memory that has no parent */
  GstCfAllocator *writer; /* set only in that memory */
} GstCfMemory;

static guint map_failed_signal, pinning_failed_signal;

G_DEFINE_TYPE (GstCfAllocator, gst_cf_allocator, GST_TYPE_ALLOCATOR)

static GstCfMemory *
root_of (GstMemory *memory)
{
  return (GstCfMemory *) (memory->parent ? memory->parent : memory);
}

static gpointer
memory_map (GstMemory *memory, GstMapInfo *info, gsize maxsize)
{
  GstCfMemory *root = root_of (memory);
  g_autoptr (GError) error = NULL;
  gsize moved = 0;
  uint8_t *data = cf_block_map (root->block, (info->flags & GST_MAP_WRITE) != 0, &moved, &error);

  gst_cf_stats_add_download (root->writer->stats, moved);
  if (!data)
    g_signal_emit (root->writer, map_failed_signal, 0, error);
  return data;
}

static void
memory_unmap (GstMemory *memory, GstMapInfo *info)
{
  cf_block_unmap (root_of (memory)->block, (info->flags & GST_MAP_WRITE) != 0);
}

static GstMemory *
memory_share (GstMemory *memory, gssize offset, gssize size)
{
  GstCfMemory *root = root_of (memory);
  GstCfMemory *part = g_new0 (GstCfMemory, 1);

  gst_memory_init (&part->parent, GST_MINI_OBJECT_FLAGS (root) | GST_MEMORY_FLAG_READONLY,
      memory->allocator, &root->parent, memory->maxsize, memory->align, memory->offset + offset,
      size == -1 ? memory->size - offset : (gsize) size);
  part->block = root->block;
  return &part->parent;
}

static gboolean
zero_margins (GstMemory *memory)
{
  GstMapInfo map;

  if (!GST_MEMORY_IS_ZERO_PREFIXED (memory) && !GST_MEMORY_IS_ZERO_PADDED (memory))
    return TRUE;
  if (!gst_memory_map (memory, &map, GST_MAP_WRITE))
    return FALSE;
  memset (map.data - memory->offset, 0, memory->offset);
  memset (map.data + map.size, 0, map.maxsize - map.size);
  gst_memory_unmap (memory, &map);
  return TRUE;
}

static GstMemory *
gst_cf_allocator_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  GstCfAllocator *self = GST_CF_ALLOCATOR (allocator);
  gsize maxsize = params->prefix + size + params->padding;

  if (params->align >= CF_BLOCK_ALIGNMENT)
    return gst_allocator_alloc (NULL, size, params);

  CfBlock *block = cf_block_new (self->device, maxsize);
  if (!block)
    return NULL;
  if (!cf_block_is_pinned (block))
    g_signal_emit (self, pinning_failed_signal, 0);

  GstCfMemory *memory = g_new (GstCfMemory, 1);
  gst_memory_init (&memory->parent, params->flags, allocator, NULL, maxsize, params->align,
      params->prefix, size);
  memory->block = block;
  memory->writer = gst_object_ref (self);
  if (zero_margins (&memory->parent))
    return &memory->parent;
  gst_memory_unref (&memory->parent);
  return NULL;
}

static void
gst_cf_allocator_free (GstAllocator *allocator, GstMemory *memory)
{
  GstCfMemory *self = (GstCfMemory *) memory;

  if (self->writer) {
    cf_block_free (self->block);
    gst_object_unref (self->writer);
  }
  g_free (self);
}

static void
gst_cf_allocator_finalize (GObject *object)
{
  GstCfAllocator *self = GST_CF_ALLOCATOR (object);

  cf_device_unref (self->device);
  gst_cf_stats_unref (self->stats);
  G_OBJECT_CLASS (gst_cf_allocator_parent_class)->finalize (object);
}

static void
gst_cf_allocator_class_init (GstCfAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_cf_allocator_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = gst_cf_allocator_alloc;
  GST_ALLOCATOR_CLASS (klass)->free = gst_cf_allocator_free;
  map_failed_signal = g_signal_new ("map-failed", GST_TYPE_CF_ALLOCATOR, G_SIGNAL_RUN_LAST, 0, NULL,
      NULL, NULL, G_TYPE_NONE, 1, G_TYPE_ERROR);
  pinning_failed_signal = g_signal_new ("pinning-failed", GST_TYPE_CF_ALLOCATOR, G_SIGNAL_RUN_LAST,
      0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void
gst_cf_allocator_init (GstCfAllocator *self)
{
  GstAllocator *allocator = GST_ALLOCATOR (self);

  allocator->mem_type = "CudaFiltersMemory";
  allocator->mem_map_full = memory_map;
  allocator->mem_unmap_full = memory_unmap;
  allocator->mem_share = memory_share;
}

GstAllocator *
gst_cf_allocator_new (CfDevice *device, GstCfStats *stats)
{
  GstCfAllocator *self = gst_object_ref_sink (g_object_new (GST_TYPE_CF_ALLOCATOR, NULL));

  self->device = cf_device_ref (device);
  self->stats = gst_cf_stats_ref (stats);
  return GST_ALLOCATOR (self);
}

CfBlock *
gst_cf_buffer_get_block (GstBuffer *buffer)
{
  GstMemory *memory = gst_buffer_n_memory (buffer) == 1 ? gst_buffer_peek_memory (buffer, 0) : NULL;

  return memory && GST_IS_CF_ALLOCATOR (memory->allocator) ? root_of (memory)->block : NULL;
}

void
gst_cf_buffer_set_writer (GstBuffer *buffer, GstAllocator *allocator)
{
  gst_object_replace (
      (GstObject **) &root_of (gst_buffer_peek_memory (buffer, 0))->writer, GST_OBJECT (allocator));
}

void
gst_cf_buffer_count_download (GstBuffer *buffer, gsize bytes)
{
  gst_cf_stats_add_download (root_of (gst_buffer_peek_memory (buffer, 0))->writer->stats, bytes);
}
