/* A camera into one file, until it is stopped or lost. */
#pragma once

#include "cameras/connection.h"
#include "files/file-job.h"

/* What a lost camera has sent is kept. It fails with no error on a request to stop that comes
 * before the first frame. */
gboolean camera_write_file (const FileJob *job, Connection *connection, GError **error);
