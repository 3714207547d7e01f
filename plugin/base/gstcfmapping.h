/* A buffer, checked against its caps and mapped where its pixels lie. */
#pragma once

#include "base/gstcfformat.h"
#include "memory/gstcfmemory.h"
#include "runtime/spans.h"

G_BEGIN_DECLS

typedef enum {
  GST_CF_PLACE_HOST,
  GST_CF_PLACE_BLOCK, /* the device side of our own memory */
  GST_CF_PLACE_CUDA,  /* CUDAMemory */
} GstCfPlace;

/* Some rows of some planes. Rows count luma. */
typedef struct {
  guint planes;
  int top, bottom;
} GstCfRegion;

#define GST_CF_REGION_ALL ((GstCfRegion){ G_MAXUINT, 0, G_MAXINT / 2 })

typedef struct {
  GstBuffer *buffer; /* a reference; NULL while the view is closed */
  GstCfPlace place;
  gboolean write;
  CfFrame frame;
  GstVideoFrame map;
} GstCfView;

/* Where @device reaches @buffer without a copy. HOST, for a GPU, means that it does not. */
GstCfPlace gst_cf_buffer_get_place (GstBuffer *buffer, const GstVideoInfo *info, CfDevice *device);

/* Fails unless the buffer's size and metas fit @info. @crop is as in GstCfWork. */
gboolean gst_cf_buffer_check (
    GstBuffer *buffer, const GstVideoInfo *info, CfRect *crop, GError **error);
/* Whether a crop meta cuts a frame of the caps' size out of a larger one. Views show that part. */
gboolean gst_cf_buffer_is_cut_to_caps (GstBuffer *buffer, const GstVideoInfo *info);
/* Whether a reader that knows no metas finds the frame. */
gboolean gst_cf_buffer_has_default_layout (GstBuffer *buffer, const GstVideoInfo *info);

/* To write, @buffer must be writable. */
gboolean gst_cf_view_open (GstCfView *view, GstBuffer *buffer, const GstVideoInfo *info,
    GstCfPlace place, gboolean write, GError **error);
void gst_cf_view_close (GstCfView *view);

/* Operations need rows that run downwards, and aligned samples. */
gboolean gst_cf_view_is_regular (const GstCfView *view);

/* The rows of @plane in @region; none if the plane is not in it. */
CfPlane gst_cf_view_get_rows (const GstCfView *view, int plane, GstCfRegion region);
/* The bytes of the block that @region covers. */
CfSpans *gst_cf_view_get_spans (const GstCfView *view, GstCfRegion region);

G_END_DECLS
