/* The read-only server of --http. */
#pragma once

#include <glib.h>

extern const gboolean http_is_built;

/* Prints its URL, and answers from threads of its own. */
gboolean http_start (const char *address, int port, GError **error);

/* Does nothing unless it has been started. */
void http_stop (void);
