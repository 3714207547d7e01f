#include "memory/gstcfmemory.h"

#include <string.h>

typedef struct {
  GstMemory parent;
  CfBlock *block;      /* owned by the memory that has no parent */
  GstCfLedger *writer; /* set only in that memory */
} GstCfMemory;

#define GST_TYPE_CF_ALLOCATOR (gst_cf_allocator_get_type ())
G_DECLARE_FINAL_TYPE (GstCfAllocator, gst_cf_allocator, GST, CF_ALLOCATOR, GstAllocator)

struct _GstCfAllocator {
  GstAllocator parent;
  CfDevice *device;
  GstCfLedger *ledger;
};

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
  uint8_t *data = info->flags & GST_CF_MAP_DEVICE
      ? cf_block_device_data (root->block, &error)
      : cf_block_map (root->block, (info->flags & GST_MAP_WRITE) != 0, &moved, &error);

  gst_cf_ledger_add_download (root->writer, moved);
  if (!data)
    gst_cf_ledger_fail (root->writer, error);
  return data;
}

static void
memory_unmap (GstMemory *memory, GstMapInfo *info)
{
  if (!(info->flags & GST_CF_MAP_DEVICE))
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
    gst_cf_ledger_warn_pageable (self->ledger);

  GstCfMemory *memory = g_new (GstCfMemory, 1);
  gst_memory_init (&memory->parent, params->flags, allocator, NULL, maxsize, params->align,
      params->prefix, size);
  memory->block = block;
  memory->writer = gst_cf_ledger_ref (self->ledger);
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
    gst_cf_ledger_unref (self->writer);
  }
  g_free (self);
}

static void
gst_cf_allocator_finalize (GObject *object)
{
  GstCfAllocator *self = GST_CF_ALLOCATOR (object);

  cf_device_unref (self->device);
  gst_cf_ledger_unref (self->ledger);
  G_OBJECT_CLASS (gst_cf_allocator_parent_class)->finalize (object);
}

static void
gst_cf_allocator_class_init (GstCfAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_cf_allocator_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = gst_cf_allocator_alloc;
  GST_ALLOCATOR_CLASS (klass)->free = gst_cf_allocator_free;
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
gst_cf_allocator_new (CfDevice *device, GstCfLedger *ledger)
{
  GstCfAllocator *self = gst_object_ref_sink (g_object_new (GST_TYPE_CF_ALLOCATOR, NULL));

  self->device = cf_device_ref (device);
  self->ledger = gst_cf_ledger_ref (ledger);
  return GST_ALLOCATOR (self);
}

CfBlock *
gst_cf_buffer_get_block (GstBuffer *buffer)
{
  GstMemory *memory = gst_buffer_n_memory (buffer) == 1 ? gst_buffer_peek_memory (buffer, 0) : NULL;

  return memory && GST_IS_CF_ALLOCATOR (memory->allocator) ? root_of (memory)->block : NULL;
}

GstCfLedger *
gst_cf_buffer_get_writer (GstBuffer *buffer)
{
  return root_of (gst_buffer_peek_memory (buffer, 0))->writer;
}

void
gst_cf_buffer_set_writer (GstBuffer *buffer, GstCfLedger *ledger)
{
  GstCfMemory *root = root_of (gst_buffer_peek_memory (buffer, 0));
  GstCfLedger *previous = root->writer;

  root->writer = gst_cf_ledger_ref (ledger);
  gst_cf_ledger_unref (previous);
}
