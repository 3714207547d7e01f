/* Moving frames, and ordering the work on them. On the CPU most of this is nothing to do. */
#pragma once

#include "base/gstcfbackend.h"
#include "base/gstcfmapping.h"

G_BEGIN_DECLS

/* Copies @region with the CPU, between views on the host. */
void gst_cf_copy_on_host (
    GstCfBackend *backend, const GstCfView *to, const GstCfView *from, GstCfRegion region);
gboolean gst_cf_copy_on_stream (GstCfBackend *backend, CfStream *stream, const GstCfView *to,
    const GstCfView *from, GstCfRegion region, GError **error);

/* Sends @region of @from, which is pinned, straight to the device side of @to. The caller waits
 * for @sent before it lets go of @from. */
gboolean gst_cf_upload_pinned (GstCfBackend *backend, const GstCfView *to, const GstCfView *from,
    GstCfRegion region, CfFence **sent, GError **error);
/* Brings @region of a block's device side up to date. */
gboolean gst_cf_upload (
    GstCfBackend *backend, const GstCfView *view, GstCfRegion region, GError **error);
/* Starts the download of whatever the host lacks, if @buffer has a block on this device. */
gboolean gst_cf_download (GstCfBackend *backend, GstBuffer *buffer, GError **error);

/* Work on @stream that touches @view stands between these two. @done is recorded after it. */
gboolean gst_cf_begin_access (
    GstCfBackend *backend, const GstCfView *view, CfStream *stream, GError **error);
gboolean gst_cf_end_access (GstCfBackend *backend, const GstCfView *view, GstCfRegion region,
    CfFence *done, GError **error);

G_END_DECLS
