#include "cameras/live-muxer.h"

#include <libavutil/avstring.h>

#include "video/container.h"

struct LiveMuxer {
  AVFormatContext *container;
  AVStream *streams[N_TRACKS];
  gint64 origin, last_dts[N_TRACKS];
  int (*write) (AVFormatContext *container, AVPacket *packet);
};

Track
live_muxer_choose_audio (const Tracks *tracks, const char *format)
{
  const AVOutputFormat *muxer = av_guess_format (format, NULL, NULL);

  for (Track track = TRACK_AUDIO; muxer && track < N_TRACKS; track++) {
    const AVCodecParameters *audio = tracks->codecs[track];

    /* MPEG-TS does not say what it takes. */
    if (audio &&
        (avformat_query_codec (muxer, audio->codec_id, FF_COMPLIANCE_NORMAL) == 1 ||
            (track == TRACK_AAC && g_str_equal (format, "mpegts"))))
      return track;
  }
  return TRACK_VIDEO;
}

static int
add_stream (LiveMuxer *muxer, const Tracks *tracks, Track track)
{
  AVStream *stream = muxer->streams[track] = avformat_new_stream (muxer->container, NULL);
  int result = avcodec_parameters_copy (stream->codecpar, tracks->codecs[track]);

  stream->codecpar->codec_tag = 0;
  stream->sample_aspect_ratio = stream->codecpar->sample_aspect_ratio;
  if (track != TRACK_VIDEO)
    stream->time_base = av_make_q (1, stream->codecpar->sample_rate);
  else if (av_match_name (muxer->container->oformat->name, "avi,mxf,ogg,ogv"))
    stream->time_base = av_inv_q (tracks->frame_rate);
  else
    stream->time_base = av_make_q (1, 90000);
  muxer->last_dts[track] = -1;
  return result;
}

static int
start (LiveMuxer *muxer, const LiveMuxerPlan *plan, const Tracks *tracks, AVDictionary **settings)
{
  int result = container_new_muxer (&muxer->container, plan->format, plan->url);
  AVFormatContext *container = muxer->container;

  if (result < 0 || (result = add_stream (muxer, tracks, TRACK_VIDEO)) < 0 ||
      (plan->audio != TRACK_VIDEO && (result = add_stream (muxer, tracks, plan->audio)) < 0))
    return result;

  g_autoptr (GDateTime) date = date_of_time (plan->origin);
  g_autofree char *text = g_date_time_format_iso8601 (date);

  av_dict_set (&container->metadata, "creation_time", text, 0);
  container->interrupt_callback = plan->interrupt;
  container->flush_packets = TRUE;
  if (!(container->oformat->flags & AVFMT_NOFILE))
    result = avio_open2 (&container->pb, plan->url, AVIO_FLAG_WRITE, &plan->interrupt, settings);
  return result < 0 ? result : avformat_write_header (container, settings);
}

static int
release (LiveMuxer *muxer)
{
  int result = muxer->container ? avio_closep (&muxer->container->pb) : 0;

  avformat_free_context (muxer->container);
  g_free (muxer);
  return result;
}

int
live_muxer_open (LiveMuxer **muxer, const LiveMuxerPlan *plan, const Tracks *tracks,
    const AVDictionary *settings)
{
  g_autoptr (AVDictionary) unused = NULL;

  av_dict_copy (&unused, settings, 0);
  *muxer = g_new0 (LiveMuxer, 1);
  (*muxer)->origin = plan->origin;
  (*muxer)->write = plan->interleaves ? av_interleaved_write_frame : av_write_frame;

  int result = start (*muxer, plan, tracks, &unused);

  if (result < 0)
    release (g_steal_pointer (muxer));
  return result;
}

static int
check_written (const LiveMuxer *muxer, int result)
{
  const AVIOContext *bytes = muxer->container->pb;

  return result >= 0 && bytes ? MIN (bytes->error, 0) : result;
}

int
live_muxer_write (LiveMuxer *muxer, const AVPacket *original)
{
  Track track = original->stream_index;
  const AVStream *stream = muxer->streams[track];

  if (!stream || original->pts < muxer->origin)
    return 0;

  g_autoptr (AVPacket) packet = av_packet_clone (original);

  packet->pts = packet->dts = packet->pts - muxer->origin;
  av_packet_rescale_ts (packet, AV_TIME_BASE_Q, stream->time_base);
  /* Rounding gives neighbours the same time, which most muxers refuse. */
  packet->pts = packet->dts = muxer->last_dts[track] =
      MAX (packet->dts, muxer->last_dts[track] + 1);
  packet->stream_index = stream->index;
  return check_written (muxer, muxer->write (muxer->container, packet));
}

int
live_muxer_flush (LiveMuxer *muxer)
{
  return check_written (muxer, av_write_frame (muxer->container, NULL));
}

int
live_muxer_close (LiveMuxer **muxer)
{
  if (!*muxer)
    return 0;

  int finished = av_write_trailer ((*muxer)->container);
  int closed = release (g_steal_pointer (muxer));

  return finished < 0 ? finished : closed;
}
