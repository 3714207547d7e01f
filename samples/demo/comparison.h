#pragma once

#include <gst/gst.h>

/* Writes a PNG with @before on the left and @after, a frame of the same size, on the right. */
gboolean comparison_save (GstSample *before, GstSample *after, const char *path, GError **error);
