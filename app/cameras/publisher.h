/* Pushes a camera to a server by RTSP, SRT or RTMP, and reconnects. */
#pragma once

#include "address.h"
#include "cameras/output.h"
#include "options.h"

/* The URL of --publish, for the camera of that name. */
Address *publisher_address (const Options *options, const char *camera);

/* It stops waiting for the server once the flag is set. */
Output *publisher_new (const Options *options, Status *status, const gint *cancel);
