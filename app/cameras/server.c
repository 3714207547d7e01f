#include "cameras/server.h"

#include <gst/app/app.h>
#include <gst/rtsp-server/rtsp-server.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "console.h"

#define SOURCE "appsrc is-live=true format=time max-bytes=16000000 leaky-type=downstream"
#define VIDEO \
  SOURCE " name=video caps=video/x-h264,stream-format=byte-stream,alignment=au" \
         " ! rtph264pay name=pay0 pt=96 "
#define AUDIO SOURCE " name=audio ! rtpmp4gpay name=pay1 pt=97 "
/* A camera with no frame for so long, or for three periods, is not waited for. */
#define LONGEST_SILENCE 3.0

const gboolean server_is_built = TRUE;

/* Its factory and its media hold references to it. */
typedef struct {
  Output output;
  Status *status;
  char *path;
  GstRTSPMediaFactory *factory; /* until the camera is removed */

  GMutex lock;
  Tracks *tracks;               /* of the latest stream */
  GstRTSPMedia *media;          /* that all clients share; only to compare with */
  GstElement *inputs[N_TRACKS]; /* NULL while there is no client */
  gboolean has_sent_keyframe, wants_keyframe;
} Mount;

static GstRTSPServer *server;

/* By default, URLs that differ in their query would get media of their own. */
typedef GstRTSPMediaFactory SharedFactory;
typedef GstRTSPMediaFactoryClass SharedFactoryClass;

G_DEFINE_TYPE (SharedFactory, shared_factory, GST_TYPE_RTSP_MEDIA_FACTORY)

static char *
make_one_key (GstRTSPMediaFactory *factory, const GstRTSPUrl *url)
{
  return g_strdup ("camera");
}

static void
shared_factory_class_init (SharedFactoryClass *klass)
{
  klass->gen_key = make_one_key;
}

static void
shared_factory_init (SharedFactory *factory)
{
  gst_rtsp_media_factory_set_shared (factory, TRUE);
  /* UDP would open further ports, on every address. */
  gst_rtsp_media_factory_set_protocols (factory, GST_RTSP_LOWER_TRANS_TCP);
}

static void
clear_inputs (Mount *mount)
{
  for (int i = 0; i < N_TRACKS; i++)
    gst_clear_object (&mount->inputs[i]);
}

static void
clear_mount (gpointer data)
{
  Mount *mount = data;

  clear_inputs (mount);
  g_clear_pointer (&mount->tracks, tracks_unref);
  status_unref (mount->status);
  g_free (mount->path);
}

static void
mount_unref (gpointer mount)
{
  g_atomic_rc_box_release_full (mount, clear_mount);
}

/* A new reference to the factory that a request is for, or NULL. */
static GstRTSPMediaFactory *
find_factory (const GstRTSPContext *request)
{
  g_autoptr (GstRTSPMountPoints) mounts = gst_rtsp_server_get_mount_points (server);

  return request->uri ? gst_rtsp_mount_points_match (mounts, request->uri->abspath, NULL) : NULL;
}

static GstRTSPStatusCode
refuse_if_down (GstRTSPClient *client, GstRTSPContext *request, gpointer user_data)
{
  g_autoptr (GstRTSPMediaFactory) factory = find_factory (request);

  if (!factory)
    return GST_RTSP_STS_OK;

  Mount *mount = g_object_get_data (G_OBJECT (factory), "mount");
  Figures figures = status_get (mount->status);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mount->lock);

  return figures.is_up && mount->tracks &&
          figures_lag (&figures) < MAX (LONGEST_SILENCE, 3 / av_q2d (mount->tracks->frame_rate))
      ? GST_RTSP_STS_OK
      : GST_RTSP_STS_SERVICE_UNAVAILABLE;
}

static void
on_play (GstRTSPClient *client, GstRTSPContext *request, gpointer user_data)
{
  g_autoptr (GstRTSPMediaFactory) factory = find_factory (request);

  if (factory) {
    Mount *mount = g_object_get_data (G_OBJECT (factory), "mount");
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mount->lock);

    mount->wants_keyframe = TRUE;
  }
}

static void
on_client (GstRTSPServer *unused, GstRTSPClient *client, gpointer user_data)
{
  GSocket *socket = gst_rtsp_connection_get_write_socket (gst_rtsp_client_get_connection (client));

  /* The end of a frame would otherwise wait for the client's acknowledgement. */
  g_socket_set_option (socket, IPPROTO_TCP, TCP_NODELAY, TRUE, NULL);
  g_signal_connect (client, "pre-describe-request", G_CALLBACK (refuse_if_down), NULL);
  g_signal_connect (client, "pre-setup-request", G_CALLBACK (refuse_if_down), NULL);
  g_signal_connect (client, "play-request", G_CALLBACK (on_play), NULL);
}

static gboolean
expire_sessions (gpointer user_data)
{
  g_autoptr (GstRTSPSessionPool) sessions = gst_rtsp_server_get_session_pool (server);

  gst_rtsp_session_pool_cleanup (sessions);
  return G_SOURCE_CONTINUE;
}

gboolean
server_start (const char *address, int port, GError **error)
{
  g_autofree char *service = g_strdup_printf ("%d", port);

  gst_init (NULL, NULL);
  server = g_object_new (GST_TYPE_RTSP_SERVER, "address", address, "service", service, NULL);

  g_autoptr (GSource) listener = gst_rtsp_server_create_source (server, NULL, error);
  g_autoptr (GstRTSPThreadPool) threads = gst_rtsp_server_get_thread_pool (server);

  if (!listener) {
    g_prefix_error (error, "Cannot serve: ");
    return FALSE;
  }
  /* A client's thread waits for its camera's next frame. */
  gst_rtsp_thread_pool_set_max_threads (threads, -1);
  g_signal_connect (server, "client-connected", G_CALLBACK (on_client), NULL);
  g_source_attach (listener, NULL);
  g_timeout_add_seconds (5, expire_sessions, NULL);
  return TRUE;
}

static void
describe_audio (Mount *mount)
{
  const AVCodecParameters *aac = mount->tracks->codecs[TRACK_AAC];

  if (!aac || !mount->inputs[TRACK_AAC])
    return;

  g_autoptr (GstBuffer) config = gst_buffer_new_memdup (aac->extradata, aac->extradata_size);
  g_autoptr (GstCaps) caps = gst_caps_new_simple ("audio/mpeg", "mpegversion", G_TYPE_INT, 4,
      "stream-format", G_TYPE_STRING, "raw", "codec_data", GST_TYPE_BUFFER, config, NULL);

  gst_app_src_set_caps (GST_APP_SRC (mount->inputs[TRACK_AAC]), caps);
}

static void
on_unprepared (GstRTSPMedia *media, Mount *mount)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mount->lock);

  if (mount->media == media)
    clear_inputs (mount);
}

static void
on_media_configure (GstRTSPMediaFactory *factory, GstRTSPMedia *media, Mount *mount)
{
  g_autoptr (GstElement) bin = gst_rtsp_media_get_element (media);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mount->lock);

  g_object_set_data_full (G_OBJECT (media), "mount", g_atomic_rc_box_acquire (mount), mount_unref);
  g_signal_connect (media, "unprepared", G_CALLBACK (on_unprepared), mount);
  clear_inputs (mount);
  mount->inputs[TRACK_VIDEO] = gst_bin_get_by_name (GST_BIN (bin), "video");
  mount->inputs[TRACK_AAC] = gst_bin_get_by_name (GST_BIN (bin), "audio");
  mount->media = media;
  mount->has_sent_keyframe = FALSE;
  describe_audio (mount);
}

static void
mount_start (Output *output, Tracks *tracks)
{
  Mount *mount = (Mount *) output;

  gst_rtsp_media_factory_set_launch (
      mount->factory, tracks->codecs[TRACK_AAC] ? "( " VIDEO AUDIO ")" : "( " VIDEO ")");
  g_mutex_lock (&mount->lock);
  g_clear_pointer (&mount->tracks, tracks_unref);
  mount->tracks = tracks_ref (tracks);
  describe_audio (mount);
  g_mutex_unlock (&mount->lock);
}

static void
mount_send (Output *output, const AVPacket *packet)
{
  Mount *mount = (Mount *) output;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mount->lock);
  GstElement *input = mount->inputs[packet->stream_index];
  gboolean is_video = packet->stream_index == TRACK_VIDEO, is_key = packet_is_keyframe (packet);

  if (!input || (is_video && !is_key && !mount->has_sent_keyframe))
    return;

  /* The pipeline runs on the same clock. Its packets are thus overdue, and leave at once. */
  GstClockTime base = gst_element_get_base_time (input);
  GstClockTimeDiff time = GST_CLOCK_DIFF (base, packet->pts * GST_USECOND);

  if (base == 0 || time < 0)
    return;

  /* A client may join at any keyframe, and needs the parameter sets there. */
  const AVCodecParameters *video = mount->tracks->codecs[TRACK_VIDEO];
  gsize header = is_key ? video->extradata_size : 0;
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, header + packet->size, NULL);

  gst_buffer_fill (buffer, 0, video->extradata, header);
  gst_buffer_fill (buffer, header, packet->data, packet->size);
  GST_BUFFER_PTS (buffer) = time;
  if (is_video && !is_key)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DELTA_UNIT);

  gboolean is_sent = gst_app_src_push_buffer (GST_APP_SRC (input), buffer) == GST_FLOW_OK;

  if (is_video)
    mount->has_sent_keyframe = is_sent;
  mount->wants_keyframe &= !is_key;
}

/* Clients stay, and go on when the camera is back. */
static void
mount_stop (Output *output)
{
}

static Demand
mount_demand (Output *output)
{
  Mount *mount = (Mount *) output;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&mount->lock);

  if (!mount->inputs[TRACK_VIDEO])
    return DEMAND_NONE;
  return mount->wants_keyframe || !mount->has_sent_keyframe ? DEMAND_KEYFRAME : DEMAND_FRAMES;
}

static GstRTSPFilterResult
find_media (GstRTSPSession *session, GstRTSPSessionMedia *media, gpointer mount)
{
  return g_object_get_data (G_OBJECT (gst_rtsp_session_media_get_media (media)), "mount") == mount
      ? GST_RTSP_FILTER_REF
      : GST_RTSP_FILTER_KEEP;
}

static GstRTSPFilterResult
find_session (GstRTSPClient *client, GstRTSPSession *session, gpointer mount)
{
  g_autolist (GObject) found = gst_rtsp_session_filter (session, find_media, mount);

  return found ? GST_RTSP_FILTER_REF : GST_RTSP_FILTER_KEEP;
}

static GstRTSPFilterResult
remove_client (GstRTSPServer *unused, GstRTSPClient *client, gpointer mount)
{
  g_autolist (GObject) found = gst_rtsp_client_session_filter (client, find_session, mount);

  return found ? GST_RTSP_FILTER_REMOVE : GST_RTSP_FILTER_KEEP;
}

static void
mount_free (Output *output)
{
  Mount *mount = (Mount *) output;
  g_autoptr (GstRTSPMountPoints) mounts = gst_rtsp_server_get_mount_points (server);

  gst_rtsp_mount_points_remove_factory (mounts, mount->path);
  gst_rtsp_server_client_filter (server, remove_client, mount);
  g_clear_object (&mount->factory);
  mount_unref (mount);
}

Output *
server_add_camera (Status *status)
{
  Mount *mount = g_atomic_rc_box_new (Mount);
  g_autoptr (GstRTSPMountPoints) mounts = gst_rtsp_server_get_mount_points (server);
  g_autofree char *escaped = g_uri_escape_string (status->name, NULL, FALSE);
  g_autofree char *address = gst_rtsp_server_get_address (server);
  GstRTSPMediaFactory *factory = g_object_new (shared_factory_get_type (), NULL);

  *mount = (Mount){ { mount_start, mount_send, mount_stop, mount_free, mount_demand, TRUE },
    status_ref (status), g_strconcat ("/", escaped, NULL), g_object_ref (factory) };
  g_object_set_data_full (
      G_OBJECT (factory), "mount", g_atomic_rc_box_acquire (mount), mount_unref);
  g_signal_connect (factory, "media-configure", G_CALLBACK (on_media_configure), mount);
  gst_rtsp_mount_points_add_factory (mounts, mount->path, factory);
  console_say (
      strchr (address, ':') ? "%s: served as rtsp://[%s]:%d%s" : "%s: served as rtsp://%s:%d%s",
      status->name, address, gst_rtsp_server_get_bound_port (server), mount->path);
  return &mount->output;
}
