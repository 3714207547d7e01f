/* The statuses of the cameras, for programs. */
#pragma once

#include <glib.h>

/* In Prometheus's text format. */
char *reports_write_metrics (const GPtrArray *statuses);

/* An object of cameras by name. */
char *reports_write_json (const GPtrArray *statuses);
