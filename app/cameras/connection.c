#include "cameras/connection.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "cameras/mjpeg.h"
#include "cameras/network.h"
#include "cameras/v4l2.h"
#include "failure.h"
#include "stop.h"

#define LARGEST_PHOTO (1 << 30)

typedef struct ConnectionState {
  const Options *options;
  const gint *cancel;
  gint64 deadline, patience;
  AVIOContext *bytes; /* NULL for RTSP and V4L2 */
  gboolean is_mjpeg, is_closing;
  V4l2Camera *v4l2;
  int (*open_nested) (AVFormatContext *, AVIOContext **, const char *, int, AVDictionary **);
} State;

static gint64
full_patience (const State *state)
{
  return state->options->timeout_seconds * G_TIME_SPAN_SECOND;
}

static int
should_give_up (void *user_data)
{
  const State *state = user_data;

  return (!state->is_closing && stop_is_requested_for (state->cancel)) ||
      g_get_monotonic_time () > state->deadline;
}

static gboolean
fail_as_silent (const State *state, GError **error)
{
  if (stop_is_requested_for (state->cancel))
    return fail (error, "Interrupted");
  return fail (error, "It has sent no video for %d s", state->options->timeout_seconds);
}

static gboolean
check_connected (State *state, int result, const char *url, GError **error)
{
  return result < 0 && should_give_up (state) ? fail_as_silent (state, error)
                                              : network_check (result, url, state->options, error);
}

/* FFmpeg would not verify the certificates of a playlist's segments. */
static int
open_nested (AVFormatContext *container, AVIOContext **bytes, const char *url, int flags,
    AVDictionary **given)
{
  const State *state = container->opaque;
  g_autoptr (AVDictionary) own = NULL;
  AVDictionary **settings = given ? given : &own;

  network_add_settings (settings, state->options);
  return state->open_nested (container, bytes, url, flags, settings);
}

static gboolean
open_demuxer (Connection *connection, const char *url, const AVInputFormat *demuxer, GError **error)
{
  State *state = connection->state;
  AVFormatContext *container = connection->container;
  g_autoptr (AVDictionary) settings = NULL;

  network_add_settings (&settings, state->options);
  av_dict_set (&settings, "rtsp_flags", "prefer_tcp", 0);
  container->pb = state->bytes;
  container->opaque = state;
  state->open_nested = container->io_open;
  container->io_open = open_nested;
  container->fps_probe_size = 0;
  container->max_analyze_duration = AV_TIME_BASE;
  return check_connected (state,
      avformat_open_input (&connection->container, url, (AVInputFormat *) demuxer, &settings), url,
      error);
}

/* Its description names the tracks. Probing them would wait for one that is silent. */
static gboolean
open_rtsp (Connection *connection, const char *url, GError **error)
{
  if (!open_demuxer (connection, url, NULL, error))
    return FALSE;
  connection->is_live = connection->container->duration <= 0;
  if (!connection->is_live || g_str_has_prefix (url, "rtp:") ||
      connection->container->nb_streams == 0)
    avformat_find_stream_info (connection->container, NULL);
  return TRUE;
}

static AVStream *
add_video (Connection *connection, enum AVCodecID codec)
{
  AVStream *video = avformat_new_stream (connection->container, NULL);

  video->codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
  video->codecpar->codec_id = codec;
  video->time_base = AV_TIME_BASE_Q;
  connection->is_live = TRUE;
  return video;
}

/* For a stream that never ends, some cameras claim the largest length that they can count to. */
static gboolean
has_length (AVIOContext *bytes)
{
  gint64 size = avio_size (bytes);

  return size > 0 && size < G_GINT64_CONSTANT (1) << 40 && ABS (size - G_MAXINT32) > 1 &&
      ABS (size - G_MAXUINT32) > 1;
}

static gboolean
has_media_type (AVIOContext *bytes, const char *prefix)
{
  guint8 *type = NULL;

  av_opt_get (bytes, "mime_type", AV_OPT_SEARCH_CHILDREN, &type);

  gboolean has = type && av_stristart ((char *) type, prefix, NULL);

  av_free (type);
  return has;
}

/* With a JPEG or a boundary. FFmpeg would wait for a megabyte before it was sure. */
static gboolean
starts_as_mjpeg (AVIOContext *bytes)
{
  int first = avio_r8 (bytes);

  return avio_seek (bytes, 0, SEEK_SET) == 0 && (first == 0xff || first == '-');
}

static gboolean
is_named (const AVInputFormat *demuxer, const char *names)
{
  return demuxer && av_match_name (demuxer->name, names);
}

static gboolean
open_byte_stream (Connection *connection, const Address *address, GError **error)
{
  State *state = connection->state;
  const char *url = address->location;
  const AVInputFormat *demuxer = NULL;
  g_autoptr (AVDictionary) settings = NULL;

  network_add_settings (&settings, state->options);
  if (!check_connected (state,
          avio_open2 (&state->bytes, url, AVIO_FLAG_READ,
              &connection->container->interrupt_callback, &settings),
          url, error))
    return FALSE;

  /* Only its end tells a photo from a camera's JPEG frames. */
  gboolean ends = has_length (state->bytes);
  gboolean is_surely_mjpeg =
      has_media_type (state->bytes, "multipart/") || (!ends && starts_as_mjpeg (state->bytes));
  int result = is_surely_mjpeg
      ? 0
      : av_probe_input_buffer2 (state->bytes, (void *) &demuxer, address->label, NULL, 0, 0);

  state->is_mjpeg = is_surely_mjpeg || is_named (demuxer, "mpjpeg");
  if (state->is_mjpeg)
    return add_video (connection, AV_CODEC_ID_MJPEG) != NULL;

  /* HEIF looks like MP4. */
  connection->is_photo = is_named (demuxer, "image2") ||
      (demuxer && g_str_has_suffix (demuxer->name, "_pipe")) ||
      (is_named (demuxer, "mov") &&
          (has_media_type (state->bytes, "image/") ||
              av_match_ext (address->label, "heic,heif,hif,avif")));
  if (connection->is_photo)
    return TRUE;
  if (!check_connected (state, result, url, error) ||
      !open_demuxer (connection, url, demuxer, error))
    return FALSE;

  /* A playlist's length is that of its text, from which probing would invent a duration. */
  connection->is_playlist = is_named (demuxer, "hls,dash");
  connection->has_one_clock = TRUE;
  connection->is_live = connection->container->duration <= 0 && (connection->is_playlist || !ends);
  if (!connection->is_live)
    connection->container->max_analyze_duration = 0;
  /* This decodes the first frames, and its failures show again when they are read. */
  avformat_find_stream_info (connection->container, NULL);
  if (!connection->is_playlist && connection->container->duration > 0)
    connection->is_live = FALSE;
  return TRUE;
}

static gboolean
find_video (Connection *connection, GError **error)
{
  const AVFormatContext *container = connection->container;

  for (guint i = 0; i < container->nb_streams; i++) {
    AVStream *stream = container->streams[i];

    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO ||
        stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
      continue;
    /* A playlist's other variants are then not fetched. */
    if (connection->video && connection->is_playlist)
      stream->discard = AVDISCARD_ALL;
    else if (!connection->video)
      connection->video = stream;
  }
  if (connection->video)
    return TRUE;
  return should_give_up (connection->state) ? fail_as_silent (connection->state, error)
                                            : fail (error, "It has no picture or video");
}

/* Its first frame describes the stream. */
static gboolean
open_v4l2 (Connection *connection, const char *device, GError **error)
{
  State *state = connection->state;
  AVStream *video = add_video (connection, AV_CODEC_ID_NONE);

  if (!(state->v4l2 = v4l2_camera_open (device, error)))
    return FALSE;
  /* GStreamer's first start scans its plugins, which is not the camera's delay. */
  state->deadline = g_get_monotonic_time () + state->patience;
  while (!should_give_up (state)) {
    int result = v4l2_camera_describe (state->v4l2, video, error);

    if (result != AVERROR (EAGAIN))
      return result >= 0;
  }
  return fail_as_silent (state, error);
}

Connection *
connection_open (const Address *address, const Options *options, const gint *cancel, GError **error)
{
  static const char *const without_bytes[] = { "rtsp", "rtsps", "rtp", "sap", "satip", NULL };
  g_autoptr (Connection) connection = g_new0 (Connection, 1);
  State *state = connection->state = g_new (State, 1);
  const char *location = address->location;
  gboolean ok;

  *state = (State){ options, cancel };
  state->patience = full_patience (state);
  state->deadline = g_get_monotonic_time () + state->patience;
  connection->container = avformat_alloc_context ();
  connection->container->interrupt_callback = (AVIOInterruptCB){ should_give_up, state };

  if (address->type == ADDRESS_V4L2)
    ok = open_v4l2 (connection, location, error);
  else if (g_strv_contains (without_bytes, g_uri_peek_scheme (location)))
    ok = network_check_url (location, options, error) && open_rtsp (connection, location, error);
  else
    ok = open_byte_stream (connection, address, error);
  libav_check (0, NULL, NULL);
  return ok && (connection->is_photo || find_video (connection, error))
      ? g_steal_pointer (&connection)
      : NULL;
}

void
connection_close (Connection *connection)
{
  State *state = connection->state;

  /* A camera that is not told of the end keeps the session, of which it has few. */
  state->is_closing = TRUE;
  state->deadline = g_get_monotonic_time () + G_TIME_SPAN_SECOND / 5;

  g_clear_pointer (&state->v4l2, v4l2_camera_close);
  avformat_close_input (&connection->container);
  avio_closep (&state->bytes);
  g_free (state);
  g_free (connection);
}

static int
read_v4l2 (State *state, AVPacket *packet, GError **error)
{
  int result = AVERROR (EAGAIN);

  while (result == AVERROR (EAGAIN) && !should_give_up (state))
    result = v4l2_camera_read (state->v4l2, packet, error);
  return result;
}

int
connection_read (Connection *connection, AVPacket *packet, GError **error)
{
  State *state = connection->state;
  g_autoptr (GError) cause = NULL;

  /* Only time spent waiting counts, and only video restores the patience. */
  state->deadline = g_get_monotonic_time () + state->patience;

  int result = state->v4l2 ? read_v4l2 (state, packet, &cause)
      : state->is_mjpeg    ? mjpeg_read (state->bytes, packet)
                           : av_read_frame (connection->container, packet);

  if (result >= 0 && packet->stream_index == connection->video->index) {
    state->patience = full_patience (state);
    return result;
  }
  state->patience = state->deadline - g_get_monotonic_time ();
  if (should_give_up (state)) {
    av_packet_unref (packet);
    fail_as_silent (state, error);
    return AVERROR_EXIT;
  }
  if (cause)
    g_propagate_error (error, g_steal_pointer (&cause));
  else if (connection->is_live && (result == AVERROR_EOF || result == AVERROR (EIO)))
    fail (error, "Its stream has ended");
  else if (connection->is_live && result < 0)
    libav_check (result, "Cannot read it", error);
  return result;
}

GBytes *
connection_read_all (Connection *connection, GError **error)
{
  State *state = connection->state;
  g_autoptr (GByteArray) file = g_byte_array_new ();
  guint8 piece[1 << 16];
  int size;

  do {
    state->deadline = g_get_monotonic_time () + full_patience (state);
    if ((size = avio_read (state->bytes, piece, sizeof piece)) > 0)
      g_byte_array_append (file, piece, size);
  } while (size > 0 && file->len < LARGEST_PHOTO);

  if (size > 0)
    fail (error, "It is larger than %d MiB", LARGEST_PHOTO >> 20);
  else if (size != AVERROR_EOF && should_give_up (state))
    fail_as_silent (state, error);
  else if (libav_check (size == AVERROR_EOF ? 0 : size, "Cannot read it", error))
    return g_byte_array_free_to_bytes (g_steal_pointer (&file));
  return NULL;
}
