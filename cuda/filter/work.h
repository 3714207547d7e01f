/* One frame's work, as a filter sees it. The elements and the library both make it. */
#pragma once

#include "filter/workspace.h"
#include "image/shape.h"

G_BEGIN_DECLS

#define CF_TIME_NONE G_MAXUINT64

typedef enum {
  CF_ACCESS_NONE,    /* the frame passes untouched */
  CF_ACCESS_READ,    /* it is read, and passes untouched; there is no dst */
  CF_ACCESS_UPDATE,  /* some of it changes; dst is src */
  CF_ACCESS_REWRITE, /* every sample of dst, alpha too, is written; dst may be src */
  CF_ACCESS_PRODUCE, /* dst is another frame, of the output's size, and is written in full */
} CfAccess;

/* What a filter may put into a frame that the input's format need not hold. If the output's format
 * does, the filter works in one that does too. Each of the others implies the first. */
typedef enum {
  CF_ADDS_LEVELS = 1 << 0,  /* values between the input's */
  CF_ADDS_COLOR = 1 << 1,   /* colour, to gray */
  CF_ADDS_DRAWING = 1 << 2, /* colour that may change from one pixel to the next */
  CF_ADDS_ALPHA = 1 << 3,
} CfAdds;

/* An overlay or a map, in any format. */
typedef struct {
  guint64 serial; /* 0 if there is none, and the same for as long as the picture is */
  CfFrame frame;  /* for process() */
  CfRect crop;
  double pixel_aspect;
} CfSecondInput;

typedef struct {
  const void *settings;
  guint64 time, duration; /* in nanoseconds, or CF_TIME_NONE */
  gboolean is_watched;    /* somebody takes reports, though perhaps not this frame's */
  gboolean wants_report;  /* plan() may also set it */
  gboolean only_measures; /* there is no output, so the access is at most READ */

  /* They have one format, which is converted from and to for the filter. plan() sees only that and
   * their sizes. Input that is not video is one row of bytes. */
  CfFrame src, dst;
  CfShape src_shape, dst_shape;
  /* What reports describe: the input as it came, where src has been converted. Read it first. */
  CfFrame measured;
  CfRect crop;             /* what is to be seen of src: all of it, unless a crop meta says less */
  gboolean is_progressive; /* this frame is, though its stream may mix it with interlaced ones */
  CfSecondInput second;

  /* Set by plan(). READ, UPDATE and PRODUCE may narrow the rest, which start as the whole frame:
   * only those planes and rows of src are moved, and only they may be touched. */
  CfAccess access;
  guint planes; /* a bit for each plane of src */
  int top, bottom;
  gboolean prefers_apart; /* for REWRITE: a dst that is src would cost the filter a copy */

  /* The rest belongs to whoever makes the work. */
  CfWorkspace *workspace;
  CfStream *stream; /* NULL while there is nothing to do */
  GError *error;
  CfFence **started;     /* unless NULL, it gets a timed fence before the first operation */
  gboolean owns_padding; /* copies may overwrite the bytes between the output's rows */
  gsize report_size;
  gpointer report;
  gboolean converts, works_in_input_format, works_in_output_format;
} CfWork;

/* The nanoseconds since the frame at @last_time, which is then brought up to date. Where times are
 * missing or do not rise, it is the frame's duration, or else 1/30 s. */
guint64 cf_work_elapsed (const CfWork *work, guint64 *last_time);

/* For process(). After a failure, which is kept in the work, they return FALSE or NULL. */

/* Operations run in the order of these calls, also from one frame to the next. */
gboolean cf_work_run (CfWork *work, const CfOperation *operation, const void *job);
/* Between frames of one format and size. */
gboolean cf_work_copy (CfWork *work, const CfFrame *from, const CfFrame *to);

/* Memory on the device, which only operations may touch, and which keeps its content between
 * frames. It starts as zeros, and does so again when @size outgrows it. @fresh, unless NULL, says
 * that the content is not from the frame before: the memory is new, @size has changed, or there
 * was a flush, a new stream, or another format or size. */
gpointer cf_work_scratch (CfWork *work, guint slot, gsize size, gboolean *fresh);
/* Gives @frame, which has a format and a size, planes in such memory. */
gboolean cf_work_scratch_frame (CfWork *work, guint slot, CfFrame *frame);

/* Where an operation writes this frame's report, if `wants_report`. It holds an old one, and lies
 * across the bus: write each field once, and read none. */
gpointer cf_work_report (CfWork *work);

/* Whether operations run as kernels, and how many threads they have if not. */
gboolean cf_work_is_on_gpu (const CfWork *work);
int cf_work_thread_count (const CfWork *work);

G_END_DECLS
