/* The CSV file of --log. It is written by a thread of its own, and resumes after a failure. */
#pragma once

#include <glib.h>

gboolean haze_log_open (const char *path, GError **error);

/* Waits for the rows that are left. These three do nothing unless the log is open. */
void haze_log_close (void);

/* For after the file has been moved away. */
void haze_log_reopen (void);

/* Any thread may call it. The time is that of the monotonic clock. */
void haze_log_append (
    gint64 time, const char *camera, double haze, double confidence, gboolean alarm);
