/* The request to finish, from SIGINT, SIGTERM or a fault that concerns every camera. */
#pragma once

#include <glib.h>

void stop_on_signals (void);
void stop_request (void);
gboolean stop_is_requested (void);

/* Sleeps until that monotonic time, or until the request. */
void stop_sleep_until (gint64 time);
