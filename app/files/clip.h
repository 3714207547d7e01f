/* A clip into one file: read, decode, filter, encode, write. */
#pragma once

#include "cameras/connection.h"
#include "files/file-job.h"

/* Reads from the connection, or without one from the job's path. It fails with no error on a
 * request to stop. A clip of which some frames cannot be read is written, and fails. */
gboolean clip_write_file (const FileJob *job, Connection *connection, GError **error);
