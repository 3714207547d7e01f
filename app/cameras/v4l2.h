/* A V4L2 camera in its best mode: the largest that runs smoothly. GStreamer only fetches its
 * packets. FFmpeg decodes them, since decodebin may choose a decoder whose memory we cannot read.
 */
#pragma once

#include "video/libav.h"

typedef struct V4l2Camera V4l2Camera;

V4l2Camera *v4l2_camera_open (const char *device, GError **error);
void v4l2_camera_close (V4l2Camera *camera);

/* These wait a moment for a frame, and give AVERROR (EAGAIN) if none has come. With any other
 * negative result they set the error. The first leaves its frame to be read. */
int v4l2_camera_describe (V4l2Camera *camera, AVStream *stream, GError **error);
int v4l2_camera_read (V4l2Camera *camera, AVPacket *packet, GError **error);
