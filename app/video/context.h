/* What one input's decoder, filter and encoder share: a CUDA stream, so that inputs do not wait for
 * each other, and pools of frames. It works on the CPU too, and any thread may use it. */
#pragma once

#include "effects/device.h"
#include "video/libav.h"

typedef struct VideoContext VideoContext;

VideoContext *video_context_new (Device *device, GError **error);
/* Free its decoders, filters and encoders first. Frames may outlive it. */
void video_context_free (VideoContext *context);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (VideoContext, video_context_free)

Device *video_context_device (const VideoContext *context);

/* FFmpeg's CUDA device with this context's stream, or NULL. */
AVBufferRef *video_context_codecs (const VideoContext *context);

/* Gives planes to a frame that has a format, in pinned memory with room for that size. */
int video_context_get_planes (VideoContext *context, AVFrame *frame, int width, int height);

/* A frame with no tags, in pinned memory or else of the format AV_PIX_FMT_CUDA. */
AVFrame *video_context_new_frame (VideoContext *context, enum AVPixelFormat format, int width,
    int height, gboolean is_on_gpu, GError **error);

/* Copies between two frames of one size and in the library's formats, to the colour of the second.
 */
gboolean video_context_convert (
    VideoContext *context, const AVFrame *from, AVFrame *to, GError **error);

/* A new reference to a frame that is on the host, or else a copy there. */
AVFrame *frame_to_host (VideoContext *context, const AVFrame *frame, GError **error);

/* The frame, which must have one of the library's formats, as the library sees it. */
CfPicture frame_to_picture (const AVFrame *frame);
