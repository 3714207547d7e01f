/* GStreamer's video formats, as caps and as the engine's descriptors. */
#pragma once

#include "image/frame.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

#define GST_CF_FORMATS \
  "{ NV12, NV21, I420, YV12, Y42B, Y444, YUY2, UYVY, P010_10LE, I420_10LE, RGBA, BGRA, ARGB, " \
  "ABGR, RGBx, BGRx, xRGB, xBGR, RGB, BGR, GRAY8, GRAY16_LE, RGBP, BGRP, GBR, " \
  "I422_10LE, Y444_10LE, NV16, YVYU, GRAY16_BE, RGBA64_LE, ARGB64 }"

typedef enum {
  GST_CF_SCAN_PROGRESSIVE,
  GST_CF_SCAN_ANY, /* also two fields woven into a frame */
} GstCfScan;

/* Template caps for @formats, such as GST_CF_FORMATS, in every memory that the build supports. */
GstCaps *gst_cf_video_caps (const gchar *formats, GstCfScan scan);

/* Like gst_video_info_from_caps(), but keeps each part of the colorimetry and the chroma site that
 * @caps give. A missing range, matrix or site is the usual one for the format and size; missing
 * primaries and a missing transfer function stay unknown, and so match any. */
gboolean gst_cf_video_info_from_caps (GstVideoInfo *info, const GstCaps *caps);

/* The layout of one of GST_CF_FORMATS, with its usual colours. */
CfFormat gst_cf_format_describe (const GstVideoFormatInfo *format);
/* The format, size and plane sizes of @info, with its default strides and no data. */
CfFrame gst_cf_frame_describe (const GstVideoInfo *info);
/* The same for the frame in @buffer. Interlaced 4:2:0 of a height such as 486 has one more row of
 * chroma if the buffer has room for it, as most of GStreamer's own layouts do. */
CfFrame gst_cf_frame_describe_buffer (const GstVideoInfo *info, GstBuffer *buffer);
/* GStreamer's number for a plane of that descriptor. */
int gst_cf_format_plane (const GstVideoFormatInfo *format, int plane);

/* Describes data that is not video as one row of gray, so that it travels like a frame. */
GstVideoInfo gst_cf_bytes_as_video (gsize size);

G_END_DECLS
