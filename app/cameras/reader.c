#include "cameras/reader.h"

#include "cameras/clock.h"
#include "cameras/relay.h"
#include "stop.h"

#define LONGEST_PLAYLIST_STEP (5 * G_TIME_SPAN_SECOND)
/* About what a playlist holds. */
#define LONGEST_REPEAT (60 * G_TIME_SPAN_SECOND)

static const AVStream *
find_audio (AVFormatContext *container, const AVStream *video)
{
  int index = av_find_best_stream (container, AVMEDIA_TYPE_AUDIO, -1, video->index, NULL, 0);

  /* FFmpeg passes over a track that has not yet shown its format. */
  for (guint i = 0; index < 0 && i < container->nb_streams; i++) {
    if (container->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
      index = i;
  }
  return index >= 0 ? container->streams[index] : NULL;
}

/* Gives it its track, and times in microseconds. FALSE for a packet that is of no use. */
static gboolean
label (AVPacket *packet, const AVStream *video, const AVStream *audio)
{
  const AVStream *stream = packet->stream_index == video->index ? video : audio;

  if (!stream || packet->stream_index != stream->index || packet->size == 0)
    return FALSE;
  av_packet_rescale_ts (packet, stream->time_base, AV_TIME_BASE_Q);
  packet->stream_index = stream == video ? TRACK_VIDEO : TRACK_AUDIO;
  if (packet->pts == AV_NOPTS_VALUE)
    packet->pts = packet->dts;
  if (packet->dts == AV_NOPTS_VALUE)
    packet->dts = packet->pts;
  return TRUE;
}

typedef struct {
  gboolean has_begun;
  gint64 origin;
} Pace;

/* A playlist's frames are let through as a camera would send them. FALSE for a packet that the last
 * connection has had: a playlist that has stalled still lists its last segments. */
static gboolean
pace_playlist (Reader *reader, Pace *pace, const AVPacket *packet)
{
  gint64 stamp = packet->dts;

  if (packet->stream_index != TRACK_VIDEO || stamp == AV_NOPTS_VALUE)
    return pace->has_begun;

  gint64 step = stamp - reader->playlist_position;

  if (!pace->has_begun && reader->playlist_position && step <= 0 && step > -LONGEST_REPEAT)
    return FALSE;
  if (!pace->has_begun || ABS (step) > LONGEST_PLAYLIST_STEP)
    *pace = (Pace){ TRUE, g_get_monotonic_time () - stamp };
  reader->playlist_position = stamp;
  stop_sleep_until (pace->origin + stamp, reader->cancel);
  return TRUE;
}

static gboolean
pass_on (CameraClock *clock, Relay *relay)
{
  gboolean runs = TRUE;

  for (AVPacket *packet; (packet = camera_clock_pop (clock));)
    runs = relay_push (relay, packet);
  return runs;
}

/* The relay's failure comes first, since it ends the reading too. */
static gboolean
finish (const Reader *reader, Relay *relay, GError *cause, GError **error)
{
  g_autoptr (GError) read_error = cause;

  if (!relay_finish (relay, error))
    return FALSE;
  if (!read_error || stop_is_requested_for (reader->cancel))
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&read_error));
  return FALSE;
}

gboolean
reader_play_live (Reader *reader, Connection *connection, GError **error)
{
  const AVStream *video = connection->video, *audio = find_audio (connection->container, video);
  g_autoptr (CameraClock) clock =
      camera_clock_new (status_get (feed_status (reader->feed)).time, connection->has_one_clock);
  Relay *relay = relay_new (reader->feed, video, audio, TRUE);
  GError *cause = NULL;
  Pace pace = { 0 };

  while (pass_on (clock, relay) && !stop_is_requested_for (reader->cancel)) {
    g_autoptr (AVPacket) packet = av_packet_alloc ();

    if (connection_read (connection, packet, &cause) < 0)
      break;
    if (!label (packet, video, audio) ||
        (connection->is_playlist && !pace_playlist (reader, &pace, packet)))
      continue;
    /* The demuxer of a raw stream invents 25 frames a second. */
    if (connection->container->iformat &&
        connection->container->iformat->flags & AVFMT_NOTIMESTAMPS)
      packet->pts = AV_NOPTS_VALUE;
    camera_clock_push (clock, g_steal_pointer (&packet), g_get_monotonic_time ());
    if (reader->on_packet)
      reader->on_packet (reader->user_data);
  }
  camera_clock_push (clock, NULL, 0);
  pass_on (clock, relay);
  return finish (reader, relay, cause, error);
}

gboolean
reader_play_clip (Reader *reader, Input *input, GError **error)
{
  const AVStream *video = input->video, *audio = find_audio (input->container, video);
  Relay *relay = relay_new (reader->feed, video, audio, FALSE);
  gint64 period = av_rescale_q (1, av_inv_q (input->frame_rate), AV_TIME_BASE_Q), next = 0;
  GError *cause = NULL;
  Pace pace = { 0 };

  while (!stop_is_requested_for (reader->cancel)) {
    g_autoptr (AVPacket) packet = input_read (input, &cause);

    if (!packet)
      break;
    if (!label (packet, video, audio))
      continue;
    if (packet->dts == AV_NOPTS_VALUE)
      packet->pts = packet->dts = next;
    if (packet->stream_index == TRACK_VIDEO) {
      if (!pace.has_begun)
        pace = (Pace){ TRUE, g_get_monotonic_time () - packet->dts };
      next = packet->dts + (packet->duration = period);
      stop_sleep_until (pace.origin + packet->dts, reader->cancel);
    }
    packet->pts += pace.origin;
    packet->dts += pace.origin;
    if (pace.has_begun && !relay_push (relay, g_steal_pointer (&packet)))
      break;
  }
  return finish (reader, relay, cause, error);
}
