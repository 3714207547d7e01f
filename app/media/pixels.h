/* Pixel formats, and frames on their way between FFmpeg and GStreamer. */
#pragma once

#define format_depth old_format_depth
#define format_has_alpha old_format_has_alpha
#define format_is_yuv old_format_is_yuv
#define format_jpeg_variant old_format_jpeg_variant
#define format_nearest old_format_nearest
#define frame_direct_format old_frame_direct_format
#define frame_matrix old_frame_matrix
#define frame_range old_frame_range

#include <gst/video/video.h>

#include "media/libav.h"

#define LARGEST_SIDE 16384

int format_depth (enum AVPixelFormat format);
gboolean format_has_alpha (enum AVPixelFormat format);
gboolean format_is_yuv (enum AVPixelFormat format);

/* The one in a list, ended by AV_PIX_FMT_NONE, that loses least of this format. */
enum AVPixelFormat format_nearest (enum AVPixelFormat format, const enum AVPixelFormat *list);

/* The nearest that the elements take. With transposable, a quarter turn keeps all its chroma. */
enum AVPixelFormat format_for_elements (enum AVPixelFormat format, gboolean transposable);

/* FFmpeg's old way to say that YUV has the full range. */
enum AVPixelFormat format_jpeg_variant (enum AVPixelFormat format);

/* Says the range in the frame's tag, and not in its format. */
void frame_normalise_range (AVFrame *frame);

/* The frame's format; for a palette, the one that its colours need. */
enum AVPixelFormat frame_direct_format (const AVFrame *frame);

/* The frame's tags, or what players assume without them. */
enum AVColorSpace frame_matrix (const AVFrame *frame);
enum AVColorRange frame_range (const AVFrame *frame);

/* These two take frames in a format from format_for_elements(). */
GstVideoInfo frame_video_info (const AVFrame *frame);
GstBuffer *frame_to_buffer (const AVFrame *frame);

/* Copies the samples, side by side, into a new frame that has no tags. */
AVFrame *frame_from_samples (GstSample *const *samples, int count, GError **error);

/* Tags the frame with the colours that a sample's caps give. */
void frame_tag_from_caps (AVFrame *frame, const GstCaps *caps);

/* Caps for all the formats that frame_from_samples() takes. */
GstCaps *frame_sample_caps (void);
