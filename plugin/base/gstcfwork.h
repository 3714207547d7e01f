/* One frame's work, as an element sees it. */
#pragma once

#include "base/gstcfformat.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

#define GST_CF_SCRATCH_SLOTS 8

typedef enum {
  GST_CF_ACCESS_NONE,    /* the frame passes untouched */
  GST_CF_ACCESS_READ,    /* it is read, and passes untouched; there is no dst */
  GST_CF_ACCESS_UPDATE,  /* some of it changes; dst is src */
  GST_CF_ACCESS_REWRITE, /* every sample of dst, alpha too, is written; dst may be src */
  GST_CF_ACCESS_PRODUCE, /* dst is another frame, of the output caps, and is written in full */
} GstCfAccess;

typedef struct GstCfSubmission GstCfSubmission;

typedef struct {
  const void *settings;
  GstBuffer *input;
  GstClockTime running_time; /* may be GST_CLOCK_TIME_NONE */
  gboolean wants_report;     /* for a message or a meta; plan() may also set it, for watch() */

  /* They have one format, which the base class converts from and to. plan() sees only that and
   * their sizes. Input that is not video is one row of bytes. */
  CfFrame src, dst;
  /* What reports describe: the input as it came, where src has been converted. Read it first. */
  CfFrame measured;
  /* What a crop meta leaves of src: all of it, unless the meta is smaller than the caps. */
  CfRect crop;

  /* Set by plan(). READ, UPDATE and PRODUCE may narrow the rest, which start as the whole frame:
   * only those planes and rows of src are moved, and only they may be touched. */
  GstCfAccess access;
  guint planes; /* a bit for each plane of src */
  int top, bottom;

  /*< private >*/
  GstCfSubmission *submission;
} GstCfWork;

/* The rest is for process(). After a failure, which is reported, they return FALSE or NULL. */

/* Operations run in the order of these calls, also from one frame to the next. */
gboolean gst_cf_work_run (GstCfWork *work, const CfOperation *operation, const void *job);

/* Memory on the device, which only operations may touch, and which keeps its content between
 * frames. It starts as zeros, and does so again when @size outgrows it. @fresh, unless NULL, says
 * that the content is not from the frame before: the memory is new, @size has changed, or there
 * was a flush, a new stream or new caps. */
gpointer gst_cf_work_scratch (GstCfWork *work, guint slot, gsize size, gboolean *fresh);

/* Where an operation writes this frame's report, if `wants_report`. It holds an old one, and lies
 * across the bus: write each field once, and read none. */
gpointer gst_cf_work_report (GstCfWork *work);

/* Makes a second frame, in any memory, readable by this frame's operations. Once for each frame. */
gboolean gst_cf_work_import (
    GstCfWork *work, GstBuffer *buffer, const GstVideoInfo *info, CfFrame *frame);

/* What a crop meta leaves of that frame, like `crop`. gst_cf_work_import() refuses a bad one. */
CfRect gst_cf_buffer_get_crop (GstBuffer *buffer, const GstVideoInfo *info);

/* Whether operations run as kernels, and how many threads they have if not. */
gboolean gst_cf_work_is_on_gpu (const GstCfWork *work);
int gst_cf_work_thread_count (const GstCfWork *work);

G_END_DECLS
