#include "cameras/server.h"
#include "failure.h"

const gboolean server_is_built = FALSE;

gboolean
server_start (const char *address, int port, GError **error)
{
  return fail (error, "--serve needs gst-rtsp-server, which this build lacks");
}

Output *
server_add_camera (Status *status)
{
  g_assert_not_reached ();
}
