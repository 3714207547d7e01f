/* A frame's way from the sink pad to the source pad. */
#pragma once

#include "base/gstcfinput.h"
#include "filter/work.h"

#include <gst/base/gstbasetransform.h>

G_BEGIN_DECLS

typedef enum {
  GST_CF_RESULT_INPUT, /* the input buffer goes on, changed in place if at all */
  GST_CF_RESULT_COPY,  /* the input is fetched into a buffer of ours, and changed there */
  GST_CF_RESULT_APART, /* the input is only read, and a buffer of ours is written */
} GstCfResult;

typedef struct {
  CfAccess access;
  GstCfPlace place; /* of the input */
  GstCfFetch fetch;
  /* To the working format, and from it to the output's. */
  gboolean converts_first, converts_last;
  GstCfResult result;
  const gchar *reason; /* why the result is not the input; static */
  gboolean downloads;  /* at once, without waiting for a map */
} GstCfRoute;

/* The frame in hand. */
typedef struct {
  GstCfBackend *backend;
  CfWork work;
  GstCfRoute route;
  GstVideoInfo input_info;
  GstCfInput input;
  GstCfMapping target; /* open for GST_CF_RESULT_APART */
  GstCfInput side;
  CfFence *kernel_start;
  gboolean posts_message;
} GstCfTransit;

/* GstBaseTransform calls these in turn for each frame. */
GstFlowReturn gst_cf_filter_prepare_output_buffer (
    GstBaseTransform *transform, GstBuffer *input, GstBuffer **output);
gboolean gst_cf_filter_transform_meta (
    GstBaseTransform *transform, GstBuffer *output, GstMeta *meta, GstBuffer *input);
GstFlowReturn gst_cf_filter_transform (
    GstBaseTransform *transform, GstBuffer *input, GstBuffer *output);

G_END_DECLS
