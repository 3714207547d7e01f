/* OpenCV as a peer, through its Python module. */
#pragma once

#include <gst/video/video.h>

gboolean opencv_is_present (void);

/* Runs @statements, which find @buffer's only plane in `image` and leave their answer in `result`,
 * and returns the answer's bytes. The samples have 8 bits. Whatever goes wrong aborts. */
GBytes *opencv_run (const GstVideoInfo *info, GstBuffer *buffer, const gchar *statements);
