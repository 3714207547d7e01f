#include "cameras/http.h"
#include "failure.h"

const gboolean http_is_built = FALSE;

gboolean
http_start (const char *address, int port, GError **error)
{
  return fail (error, "--http needs libmicrohttpd and JSON-GLib, which this build lacks");
}

void
http_stop (void)
{
}
