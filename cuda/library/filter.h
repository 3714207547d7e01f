/* The library's filter, as its own files see it. */
#pragma once

#include "image/copy.h"
#include "library/private.h"

G_BEGIN_DECLS

/* A report that the device has yet to write, or the host to read. */
typedef struct {
  CfFence *written;
  const void *report;
  void *settings;
} CfPendingReport;

struct CfFilter {
  CfContext *context;
  const CfFilterClass *klass;
  void *settings, *state;
  gchar *warning;

  CfWorkspace workspace;
  CfStream *own_stream; /* for pictures on the host */
  CfFence *last_work;
  GThread *last_thread;
  CfCheckedPicture last_src, last_dst; /* only their descriptions count */
  CfSecondInput second;
  guint64 seconds_given;

  CfPendingReport pending[CF_MAX_PENDING_COMPLETIONS];
  guint64 reports_made, reports_read;
};

/* Reads reports in turn, waiting for each, until at most @left are pending. */
gboolean cf_filter_read_reports (CfFilter *filter, guint left, GError **error);

/* A call's work stands between these two. Without a @stream, it goes on the filter's own. The
 * second
 * @waits for the work, and takes its error. */
gboolean cf_filter_enter_stream (CfFilter *filter, CfWork *work, CfStream *stream);
CfStatus cf_filter_leave_stream (CfFilter *filter, CfWork *work, gboolean waits);
/* Has later work on @then wait for what @first holds, unless either is NULL. */
gboolean cf_work_order (CfWork *work, CfStream *first, CfStream *then);

gboolean cf_filter_cross_bus (
    CfFilter *filter, CfWork *work, CfBusDirection direction, const CfFrameCopy *copy);
/* Moves @src, which is on the host, to @place or else to scratch memory. The host's pixels are in
 * use until @done. */
gboolean cf_filter_upload (
    CfFilter *filter, CfWork *work, CfFrame *src, const CfFrame *place, CfFence **done);

G_END_DECLS
