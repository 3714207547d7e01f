/* Records a camera in segments, each named by the time of its first picture. */
#pragma once

#include "cameras/output.h"
#include "options.h"

/* Makes the camera's folder, and fails unless it can be written to. */
gboolean recorder_check_folder (const Options *options, const char *camera, GError **error);

Output *recorder_new (const Options *options, Status *status);

/* The start of the segment that has this file name, or NULL if no segment has such a name. A
 * segment is locked with flock() while it is written. */
GDateTime *recorder_parse_name (const char *name);
