/* The library's filter, as its own files see it. */
#pragma once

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

G_END_DECLS
