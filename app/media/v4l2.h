/* A V4L2 camera in its best mode: the largest that runs smoothly. */
#pragma once

#include "media/libav.h"

typedef struct V4l2 V4l2;

V4l2 *v4l2_open (const char *device, GError **error);
void v4l2_close (V4l2 *camera);

AVRational v4l2_frame_rate (const V4l2 *camera);

/* Waits a moment for the newest frame. Gives NULL with no error if none has come. */
AVFrame *v4l2_try_read (V4l2 *camera, GError **error);
