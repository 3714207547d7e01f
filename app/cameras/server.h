/* Serves each camera's H.264 and AAC over RTSP. */
#pragma once

#include "cameras/output.h"

extern const gboolean server_is_built;

/* Listens on that address, from GLib's default main context. */
gboolean server_start (const char *address, int port, GError **error);

/* Prints its URL. It never waits, so a slow client loses frames, and it demands frames only while
 * it has a client. */
Output *server_add_camera (Status *status);
