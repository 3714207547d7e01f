/* The counts behind `stats`, for one run of an element. Frames hold them too, because a download
 * may happen when the frame is far downstream and the element is gone. Any thread may call these
 * functions. */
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

typedef struct GstCfStats GstCfStats;

GstCfStats *gst_cf_stats_new (void);
GstCfStats *gst_cf_stats_ref (GstCfStats *stats);
void gst_cf_stats_unref (GstCfStats *stats);

void gst_cf_stats_add (GstCfStats *stats, GstCfCount count, guint64 amount);
/* These count nothing for no bytes. */
void gst_cf_stats_add_upload (GstCfStats *stats, gsize bytes);
void gst_cf_stats_add_download (GstCfStats *stats, gsize bytes);
/* Sets a field for each count; zeros if @stats is NULL. */
void gst_cf_stats_describe (GstCfStats *stats, GstStructure *fields, gboolean with_times);

G_END_DECLS
