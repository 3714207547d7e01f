/* The GPU, opened once for all files and cameras. */
#pragma once

#include <gst/gst.h>

#include "media/libav.h"

/* Keeps the backend open until device_close(), and says which it is. */
gboolean device_open (GError **error);
void device_close (void);

/* For NVIDIA's decoders and encoders. NULL on the CPU backend. */
AVBufferRef *device_for_codecs (void);

/* Gives one of our elements those of the user's properties that choose a device. */
void device_assign (GstElement *element);
