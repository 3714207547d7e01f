/* A buffer, checked against its caps and mapped where its pixels lie. */
#pragma once

#include "base/gstcfformat.h"
#include "image/copy.h"
#include "memory/gstcfmemory.h"
#include "runtime/spans.h"

G_BEGIN_DECLS

typedef enum {
  GST_CF_PLACE_HOST,
  GST_CF_PLACE_BLOCK, /* the device side of our own memory */
  GST_CF_PLACE_CUDA,  /* CUDAMemory */
} GstCfPlace;

typedef struct {
  GstBuffer *buffer; /* a reference; NULL while the mapping is closed */
  GstCfPlace place;
  gboolean write;
  CfFrame frame;
  GstVideoFrame map; /* not of a block, which orders its own accesses */
  uint8_t *origin;   /* of a block: its first byte on the device */
} GstCfMapping;

/* Where @device reaches @buffer without a copy. HOST, for a GPU, means that it does not. */
GstCfPlace gst_cf_buffer_get_place (GstBuffer *buffer, const GstVideoInfo *info, CfDevice *device);

/* Fails if @buffer, which was to hold a frame of @info, is NULL. */
gboolean gst_cf_check_allocated (const GstBuffer *buffer, const GstVideoInfo *info, GError **error);
/* Fails unless the buffer's size and metas fit @info. @crop is as in CfWork. */
gboolean gst_cf_buffer_check (
    GstBuffer *buffer, const GstVideoInfo *info, CfRect *crop, GError **error);
/* Whether a crop meta cuts a frame of the caps' size out of a larger one. Mappings show that part.
 */
gboolean gst_cf_buffer_is_cut_to_caps (GstBuffer *buffer, const GstVideoInfo *info);
/* Whether the video meta has a map function of its own, which alone knows where the pixels are. */
gboolean gst_cf_buffer_maps_itself (GstBuffer *buffer);
/* Whether a reader that knows no metas finds the frame. */
gboolean gst_cf_buffer_has_default_layout (GstBuffer *buffer, const GstVideoInfo *info);

/* @buffer has been checked. To write, it must be writable. */
gboolean gst_cf_mapping_open (GstCfMapping *mapping, GstBuffer *buffer, const GstVideoInfo *info,
    GstCfPlace place, gboolean write, GError **error);
void gst_cf_mapping_close (GstCfMapping *mapping);

/* Operations need rows that run downwards, and aligned samples. */
gboolean gst_cf_mapping_is_regular (const GstCfMapping *mapping);

/* The bytes of the block that @region covers. */
CfSpans *gst_cf_mapping_get_spans (const GstCfMapping *mapping, CfRegion region);

G_END_DECLS
