#include "cameras/server.h"
#include "failure.h"

const gboolean server_is_built = FALSE;

gboolean
server_start (GError **error)
{
  return fail (error, "--serve needs gst-rtsp-server, which this build lacks");
}

Channel *
server_add_channel (const char *name)
{
  g_assert_not_reached ();
}

void
channel_send (Channel *channel, const AVCodecContext *encoder, const AVPacket *packet)
{
  g_assert_not_reached ();
}
