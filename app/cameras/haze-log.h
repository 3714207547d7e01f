/* The CSV file of --log. It is written by a thread of its own, and resumes after a failure. */
#pragma once

#include <glib.h>

gboolean haze_log_open (const char *path, GError **error);

/* The calls below do nothing unless the log is open. */

/* Gives the cameras' statuses their haze of the last 24 hours, in the background. */
void haze_log_recall_day (void);

/* Waits for the rows that are left. */
void haze_log_close (void);

/* For after the file has been moved away. */
void haze_log_reopen (void);

/* Any thread may call it. The time is that of the monotonic clock. */
void haze_log_append (
    gint64 time, const char *camera, double haze, double confidence, gboolean alarm);
