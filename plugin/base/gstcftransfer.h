/* Moving frames, and ordering the work on them. On the CPU most of this is nothing to do. */
#pragma once

#include "base/gstcfbackend.h"
#include "base/gstcfmapping.h"

G_BEGIN_DECLS

/* Copies @region with the CPU, to the host side of @to. */
gboolean gst_cf_stage (GstCfBackend *backend, const GstCfMapping *to, const CfFrame *from,
    CfRegion region, GError **error);

/* Sends @region of @from, which is pinned, straight to the device side of @to. @from must stay
 * as it is until @sent. */
gboolean gst_cf_upload_pinned (GstCfBackend *backend, const GstCfMapping *to, const CfFrame *from,
    CfRegion region, CfFence **sent, GError **error);
/* Brings @region of a block's device side up to date. */
gboolean gst_cf_upload (
    GstCfBackend *backend, const GstCfMapping *mapping, CfRegion region, GError **error);
/* Starts the download of whatever the host lacks, if @buffer has a block on this device. */
gboolean gst_cf_download (GstCfBackend *backend, GstBuffer *buffer, GError **error);

/* Keeps a reference to @buffer. */
void gst_cf_hold_buffer (GstCfBackend *backend, GstBuffer *buffer, CfFence *until);

/* Work on @stream that touches @mapping stands between these two. @done is recorded after it. */
gboolean gst_cf_begin_access (
    GstCfBackend *backend, const GstCfMapping *mapping, CfStream *stream, GError **error);
gboolean gst_cf_end_access (GstCfBackend *backend, const GstCfMapping *mapping, CfRegion region,
    CfFence *done, GError **error);

G_END_DECLS
