/* One run of an element: its counts, and its way to the bus. Frames hold it too, because a
 * download may happen, or fail, when the frame is far downstream and the element is gone. Any
 * thread may call these functions. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_CF_COUNT_FRAMES,
  GST_CF_COUNT_UPLOADS,
  GST_CF_COUNT_DOWNLOADS,
  GST_CF_COUNT_BYTES_UPLOADED,
  GST_CF_COUNT_BYTES_DOWNLOADED,
  GST_CF_COUNT_STAGED,
  GST_CF_COUNT_UPLOAD_TIME,
  GST_CF_COUNT_KERNEL_TIME,
  GST_CF_COUNT_DOWNLOAD_TIME,
  GST_CF_COUNTS,
} GstCfCount;

typedef struct GstCfLedger GstCfLedger;

GstCfLedger *gst_cf_ledger_new (GstElement *element);
GstCfLedger *gst_cf_ledger_ref (GstCfLedger *ledger);
void gst_cf_ledger_unref (GstCfLedger *ledger);

void gst_cf_ledger_add (GstCfLedger *ledger, GstCfCount count, guint64 amount);
/* These count nothing for no bytes. */
void gst_cf_ledger_add_upload (GstCfLedger *ledger, gsize bytes);
void gst_cf_ledger_add_download (GstCfLedger *ledger, gsize bytes);
/* Sets a field for each count; zeros if @ledger is NULL. */
void gst_cf_ledger_describe (GstCfLedger *ledger, GstStructure *stats, gboolean with_times);

/* Each posts only on its first call. */
void gst_cf_ledger_fail (GstCfLedger *ledger, const GError *error);
void gst_cf_ledger_warn_pageable (GstCfLedger *ledger);
gboolean gst_cf_ledger_has_failed (GstCfLedger *ledger);

G_END_DECLS
