#pragma once

#include <glib.h>

/* The bytes of a regular file that is not empty. They are read only as they are used. */
GBytes *input_file_map (const char *path, GError **error);
