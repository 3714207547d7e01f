/* The request to finish, from SIGINT, SIGTERM or a fault that concerns every camera. */
#pragma once

#include <glib.h>

void stop_on_signals (void);
void stop_request (void);
gboolean stop_is_requested (void);

/* The same, or that flag, if there is one, has been set. */
gboolean stop_is_requested_for (const gint *cancel);

/* Sleeps until that monotonic time, or until either request. */
void stop_sleep_until (gint64 time, const gint *cancel);
