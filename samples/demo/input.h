#pragma once

#include <gst/gst.h>

/* The URI of a file, a camera or a URI, as a user gave it. */
char *input_to_uri (const char *input, GError **error);

/* A file name, without folder or extension, for what is made from that URI. */
char *input_short_name (const char *uri);
