/* One frame's passage through an element: where its result goes, and how it gets there. */
#pragma once

#include "base/gstcftransfer.h"

G_BEGIN_DECLS

/* What negotiation settled for a pad. */
typedef struct {
  GstCaps *caps;
  GstVideoInfo info;
  gboolean is_video, is_cuda_memory;
} GstCfPadFormat;

/* What downstream said in the allocation query. */
typedef struct {
  gboolean takes_video_meta;
  gboolean reads_on_device;
} GstCfDownstream;

/* A frame on its way to where operations can reach it. */
typedef struct {
  GstCfView view;
  GstCfView original; /* on the host, if `view` is a copy */
  CfFence *sent;      /* the end of an upload from memory that we cannot guard */
} GstCfSource;

typedef struct {
  GstCfWork work;
  GstCfBackend *backend;
  GstVideoInfo input_info;
  const GstCfPadFormat *input_format, *output_format;
  GstCfDownstream downstream;
  gsize report_size;

  GstBuffer *output;
  gboolean passes; /* the output has the input's memory */
  GstCfRegion written;
  GstCfSource main, side;
  GstCfView target; /* closed if main is written in place, or nothing is */
  CfStream *stream;
  CfFence *kernel_start;
  gpointer report;
  GError *error;
} GstCfPassage;

/* In this order, after plan(), until one fails and sets `error`. The first returns the input
 * itself, or another buffer with a reference for the caller. */
GstBuffer *gst_cf_passage_choose_output (GstCfPassage *passage, gboolean adds_meta);
gboolean gst_cf_passage_begin (GstCfPassage *passage, GstBuffer *output);
gboolean gst_cf_passage_end (GstCfPassage *passage);
/* Always, last. */
void gst_cf_passage_clear (GstCfPassage *passage);

/* Makes @buffer readable as the second frame. */
gboolean gst_cf_passage_open_side (
    GstCfPassage *passage, GstBuffer *buffer, const GstVideoInfo *info);

G_END_DECLS
