#include "cameras/server.h"

#include <gst/app/app.h>
#include <gst/rtsp-server/rtsp-server.h>

#include "console.h"
#include "options.h"

#define MEDIA \
  "( appsrc name=input is-live=true do-timestamp=true format=time" \
  "    max-bytes=16000000 leaky-type=downstream" \
  "    caps=video/x-h264,stream-format=byte-stream,alignment=au" \
  "  ! rtph264pay name=pay0 pt=96 )"

const gboolean server_is_built = TRUE;

struct Channel {
  GMutex lock;
  GstElement *input; /* of the media that all clients share; NULL while there are none */
  GstRTSPMedia *media;
  gboolean has_sent_keyframe;
};

static GstRTSPServer *server;

static gboolean
expire_sessions (gpointer user_data)
{
  g_autoptr (GstRTSPSessionPool) sessions = gst_rtsp_server_get_session_pool (server);

  gst_rtsp_session_pool_cleanup (sessions);
  return G_SOURCE_CONTINUE;
}

gboolean
server_start (GError **error)
{
  g_autofree char *port = g_strdup_printf ("%d", options.port);

  server = g_object_new (GST_TYPE_RTSP_SERVER, "address",
      options.listen ? options.listen : "127.0.0.1", "service", port, NULL);

  g_autoptr (GSource) listener = gst_rtsp_server_create_source (server, NULL, error);
  g_autoptr (GstRTSPThreadPool) threads = gst_rtsp_server_get_thread_pool (server);

  if (!listener) {
    g_prefix_error (error, "Cannot serve: ");
    return FALSE;
  }
  /* A client of a camera that is down keeps its thread waiting. */
  gst_rtsp_thread_pool_set_max_threads (threads, -1);
  g_source_attach (listener, NULL);
  g_timeout_add_seconds (5, expire_sessions, NULL);
  return TRUE;
}

static void
on_unprepared (GstRTSPMedia *media, Channel *channel)
{
  g_mutex_lock (&channel->lock);
  if (channel->media == media)
    gst_clear_object (&channel->input);
  g_mutex_unlock (&channel->lock);
}

static void
on_media_configure (GstRTSPMediaFactory *factory, GstRTSPMedia *media, Channel *channel)
{
  g_autoptr (GstElement) bin = gst_rtsp_media_get_element (media);

  g_signal_connect (media, "unprepared", G_CALLBACK (on_unprepared), channel);
  g_mutex_lock (&channel->lock);
  gst_clear_object (&channel->input);
  channel->input = gst_bin_get_by_name (GST_BIN (bin), "input");
  channel->media = media;
  channel->has_sent_keyframe = FALSE;
  g_mutex_unlock (&channel->lock);
}

Channel *
server_add_channel (const char *name)
{
  Channel *channel = g_new0 (Channel, 1);
  g_autoptr (GstRTSPMountPoints) mounts = gst_rtsp_server_get_mount_points (server);
  GstRTSPMediaFactory *factory = gst_rtsp_media_factory_new ();
  g_autofree char *escaped = g_uri_escape_string (name, NULL, FALSE);
  g_autofree char *path = g_strconcat ("/", escaped, NULL);
  g_autofree char *address = gst_rtsp_server_get_address (server);

  gst_rtsp_media_factory_set_launch (factory, MEDIA);
  gst_rtsp_media_factory_set_shared (factory, TRUE);
  /* UDP would open further ports, on every address. */
  gst_rtsp_media_factory_set_protocols (factory, GST_RTSP_LOWER_TRANS_TCP);
  g_signal_connect (factory, "media-configure", G_CALLBACK (on_media_configure), channel);
  gst_rtsp_mount_points_add_factory (mounts, path, factory);
  console_say (
      strchr (address, ':') ? "%s: served as rtsp://[%s]:%d%s" : "%s: served as rtsp://%s:%d%s",
      name, address, gst_rtsp_server_get_bound_port (server), path);
  return channel;
}

void
channel_send (Channel *channel, const AVCodecContext *encoder, const AVPacket *packet)
{
  gboolean is_keyframe = (packet->flags & AV_PKT_FLAG_KEY) != 0;

  g_mutex_lock (&channel->lock);
  channel->has_sent_keyframe |= is_keyframe;
  if (channel->input && channel->has_sent_keyframe) {
    /* A client may join at any keyframe, and needs the parameter sets there. */
    gsize header = is_keyframe ? encoder->extradata_size : 0;
    GstBuffer *buffer = gst_buffer_new_allocate (NULL, header + packet->size, NULL);

    gst_buffer_fill (buffer, 0, encoder->extradata, header);
    gst_buffer_fill (buffer, header, packet->data, packet->size);
    if (!is_keyframe)
      GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);
    channel->has_sent_keyframe =
        gst_app_src_push_buffer (GST_APP_SRC (channel->input), buffer) == GST_FLOW_OK;
  }
  g_mutex_unlock (&channel->lock);
}
