/* An input frame on its way to where operations can reach it. */
#pragma once

#include "base/gstcftransfer.h"

G_BEGIN_DECLS

typedef enum {
  GST_CF_FETCH_NONE,   /* nothing looks at the pixels */
  GST_CF_FETCH_DIRECT, /* operations use its own memory; a block's stale bytes go up first */
  GST_CF_FETCH_PINNED, /* it goes up from somebody's pinned memory, into a buffer of ours */
  GST_CF_FETCH_HELD,   /* the same, and it is held meanwhile, so that we need not wait */
  GST_CF_FETCH_STAGED, /* the CPU copies it into a buffer of ours */
} GstCfFetch;

typedef struct {
  GstCfBackend *backend;
  GstBuffer *buffer; /* checked against `info` */
  const GstVideoInfo *info;

  GstCfMapping reachable; /* for operations */
  GstCfMapping original;  /* on the host, if that is a copy */
  CfFence *sent;          /* the end of an upload from memory that we cannot guard */
} GstCfInput;

/* Finds the quickest fetch. The CPU backend has to map the buffer for that, to @write if so. */
gboolean gst_cf_input_probe (GstCfInput *input, gboolean write, GstCfFetch *fetch, GError **error);

/* Opens `reachable`. @region goes to @copy, a writable buffer of ours, if @fetch needs one. */
gboolean gst_cf_input_fetch (GstCfInput *input, GstCfFetch fetch, GstBuffer *copy, CfRegion region,
    gboolean write, GError **error);
/* Brings @region up to date on the device. */
gboolean gst_cf_input_upload (GstCfInput *input, CfRegion region, GError **error);
/* Replaces @slot with a buffer to fetch into. */
gboolean gst_cf_input_allocate_copy (const GstCfInput *input, GstBuffer **slot, GError **error);

/* All of the above for a second frame. Its copy serves for as long as its pixels are the same. */
gboolean gst_cf_input_open_side (GstCfInput *input, GError **error);

/* Returns when upstream can no longer spoil the upload. */
gboolean gst_cf_input_secure (GstCfInput *input, GstCfFetch fetch, GError **error);
void gst_cf_input_close (GstCfInput *input);

G_END_DECLS
