/* What the user reads. Any thread may print. */
#pragma once

#include <glib.h>

/* One line each, on standard output and standard error. */
void console_say (const char *format, ...) G_GNUC_PRINTF (1, 2);
void console_warn (const char *format, ...) G_GNUC_PRINTF (1, 2);

typedef struct {
  const char *label, *unit;
  gint64 started, shown;
} Progress;

Progress progress_start (const char *label, const char *unit);

/* count is in the unit. fraction is negative if the end is unknown. */
void progress_show (Progress *progress, gint64 count, double fraction);
