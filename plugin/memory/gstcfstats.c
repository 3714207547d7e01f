#include "memory/gstcfstats.h"

#include <stdatomic.h>

struct GstCfStats {
  _Atomic guint64 count[GST_CF_COUNTS];
};

GstCfStats *
gst_cf_stats_new (void)
{
  return g_atomic_rc_box_new0 (GstCfStats);
}

GstCfStats *
gst_cf_stats_ref (GstCfStats *stats)
{
  return g_atomic_rc_box_acquire (stats);
}

void
gst_cf_stats_unref (GstCfStats *stats)
{
  g_atomic_rc_box_release (stats);
}

void
gst_cf_stats_add (GstCfStats *stats, GstCfCount count, guint64 amount)
{
  stats->count[count] += amount;
}

void
gst_cf_stats_add_upload (GstCfStats *stats, gsize bytes)
{
  gst_cf_stats_add (stats, GST_CF_COUNT_UPLOADS, bytes > 0);
  gst_cf_stats_add (stats, GST_CF_COUNT_BYTES_UPLOADED, bytes);
}

void
gst_cf_stats_add_download (GstCfStats *stats, gsize bytes)
{
  gst_cf_stats_add (stats, GST_CF_COUNT_DOWNLOADS, bytes > 0);
  gst_cf_stats_add (stats, GST_CF_COUNT_BYTES_DOWNLOADED, bytes);
}

void
gst_cf_stats_describe (GstCfStats *stats, GstStructure *fields, gboolean with_times)
{
  static const gchar *const names[GST_CF_COUNTS] = {
    [GST_CF_COUNT_FRAMES] = "frames",
    [GST_CF_COUNT_UPLOADS] = "uploads",
    [GST_CF_COUNT_DOWNLOADS] = "downloads",
    [GST_CF_COUNT_BYTES_UPLOADED] = "bytes-uploaded",
    [GST_CF_COUNT_BYTES_DOWNLOADED] = "bytes-downloaded",
    [GST_CF_COUNT_STAGED] = "staged",
    [GST_CF_COUNT_UPLOAD_TIME] = "upload-time",
    [GST_CF_COUNT_KERNEL_TIME] = "kernel-time",
    [GST_CF_COUNT_DOWNLOAD_TIME] = "download-time",
  };

  for (int i = 0; i < (with_times ? GST_CF_COUNTS : GST_CF_COUNT_UPLOAD_TIME); i++)
    gst_structure_set (fields, names[i], G_TYPE_UINT64, stats ? stats->count[i] : 0, NULL);
}
