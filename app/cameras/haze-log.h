/* The CSV file of --log. Any thread may append to it. */
#pragma once

#include <glib.h>

gboolean haze_log_open (const char *path, GError **error);
gboolean haze_log_append (
    const char *camera, double haze, double confidence, gboolean alarm, GError **error);
