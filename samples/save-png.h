#pragma once

#include <gst/gst.h>

gboolean save_png (GstSample *frame, const char *path, GError **error);
