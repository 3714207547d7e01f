#include "media/muxer.h"

#include <libavutil/avstring.h>

#include "console.h"
#include "failure.h"

#define FAILURE "Cannot write the result"

typedef struct {
  AVStream *stream;     /* NULL if the track is left out */
  AVRational time_base; /* of the packets that come */
  gint64 last_dts;
} Track;

struct Muxer {
  AVFormatContext *container;
  const AVFormatContext *source;
  Track *tracks; /* by the source's index */
  guint n_tracks, video;
  gboolean is_live;
  gint64 origin; /* in microseconds */
};

/* The muxer chooses a tag, unless the source's is one that it has for this codec too. Apple's
 * players need hvc1, and the tag of a camera's telemetry is all that names it. */
static guint32
kept_tag (const AVOutputFormat *format, const AVCodecParameters *track)
{
  return format->codec_tag &&
          av_codec_get_id (format->codec_tag, track->codec_tag) == track->codec_id
      ? track->codec_tag
      : 0;
}

static void
copy_labels (AVStream *to, const AVStream *from)
{
  av_dict_copy (&to->metadata, from->metadata, 0);
  to->disposition = from->disposition;
}

static void
copy_side_data (AVStream *to, const AVStream *from, enum AVPacketSideDataType type)
{
  gsize size;
  const void *data = stream_get_side_data (from, type, &size);

  if (data && !stream_get_side_data (to, type, NULL))
    stream_set_side_data (to, type, data, size);
}

/* Matroska's statistics of a track, and the name of its encoder. */
static void
drop_stale_labels (AVStream *stream)
{
  static const char *const prefixes[] = { "encoder", "BPS", "NUMBER_OF_", "_STATISTICS_" };
  const AVDictionaryEntry *entry;

  for (gsize i = 0; i < G_N_ELEMENTS (prefixes); i++) {
    while ((entry = av_dict_get (stream->metadata, prefixes[i], NULL, AV_DICT_IGNORE_SUFFIX)))
      av_dict_set (&stream->metadata, entry->key, NULL, 0);
  }
}

static int
add_video (Muxer *muxer, const MuxerPlan *plan, const AVCodecContext *encoder)
{
  const AVStream *from = plan->source->video;
  AVStream *to = avformat_new_stream (muxer->container, NULL);
  int result = avcodec_parameters_from_context (to->codecpar, encoder);

  if (from->codecpar->codec_id == encoder->codec_id && encoder->codec_id != AV_CODEC_ID_RAWVIDEO)
    to->codecpar->codec_tag = kept_tag (muxer->container->oformat, from->codecpar);
  to->time_base = encoder->time_base;
  to->avg_frame_rate = plan->is_live ? av_make_q (0, 1) : plan->source->frame_rate;
  to->sample_aspect_ratio = encoder->sample_aspect_ratio;
  copy_labels (to, from);
  drop_stale_labels (to);
  av_dict_set (&to->metadata, "rotate", NULL, 0);
  if (plan->keep_orientation) {
    copy_side_data (to, from, AV_PKT_DATA_DISPLAYMATRIX);
    copy_side_data (to, from, AV_PKT_DATA_SPHERICAL);
    copy_side_data (to, from, AV_PKT_DATA_STEREO3D);
  }
  copy_side_data (to, from, AV_PKT_DATA_ICC_PROFILE);
  hdr_set_on_stream (&plan->hdr, to);
  if (plan->label && stream_get_side_data (from, AV_PKT_DATA_DOVI_CONF, NULL))
    console_warn ("%s: Dolby Vision's metadata is left out; the result is plain HDR", plan->label);

  muxer->tracks[from->index] = (Track){ to, plan->source->time_base, AV_NOPTS_VALUE };
  return result;
}

static int
add_copy (Muxer *muxer, const AVStream *from)
{
  AVStream *to = avformat_new_stream (muxer->container, NULL);
  int result = avcodec_parameters_copy (to->codecpar, from->codecpar);

  to->codecpar->codec_tag = kept_tag (muxer->container->oformat, from->codecpar);
  to->time_base = from->time_base;
  copy_labels (to, from);
  for (int type = 0; type < AV_PKT_DATA_NB; type++)
    copy_side_data (to, from, type);
  muxer->tracks[from->index] = (Track){ to, from->time_base, AV_NOPTS_VALUE };
  return result;
}

/* Only a trial tells: some muxers list no codecs, and others take more than they list. */
static gboolean
can_hold (const AVOutputFormat *format, const AVCodecContext *encoder, const AVStream *track)
{
  Muxer trial = { .tracks = g_newa (Track, track->index + 1) };
  guint8 *header = NULL;
  gboolean holds = FALSE;

  if (avformat_alloc_output_context2 (&trial.container, NULL, format->name, NULL) >= 0 &&
      avio_open_dyn_buf (&trial.container->pb) >= 0) {
    AVStream *video = avformat_new_stream (trial.container, NULL);

    video->time_base = encoder->time_base;
    /* What is written is thrown away, so it need not really be seekable. */
    trial.container->pb->seekable = AVIO_SEEKABLE_NORMAL;
    holds = avcodec_parameters_from_context (video->codecpar, encoder) >= 0 &&
        add_copy (&trial, track) >= 0 && avformat_write_header (trial.container, NULL) >= 0;
    avio_close_dyn_buf (trial.container->pb, &header);
    av_free (header);
  }
  avformat_free_context (trial.container);
  libav_check (0, NULL, NULL);
  return holds;
}

/* A broadcast announces tracks that it never sends. */
static gboolean
is_empty (const AVCodecParameters *track)
{
  return track->codec_type == AVMEDIA_TYPE_AUDIO && track->sample_rate == 0;
}

/* Sound and subtitles, except sound in an unknown codec beside a known one: a phone's spatial
 * sound, which no container could be given, and which repeats its stereo track. */
static gboolean
is_essential (const AVFormatContext *source, const AVStream *track)
{
  const AVCodecParameters *content = track->codecpar;

  if (content->codec_type != AVMEDIA_TYPE_AUDIO)
    return content->codec_type == AVMEDIA_TYPE_SUBTITLE;
  for (guint i = 0; i < source->nb_streams && content->codec_id == AV_CODEC_ID_NONE; i++) {
    const AVCodecParameters *other = source->streams[i]->codecpar;

    if (other->codec_type == AVMEDIA_TYPE_AUDIO && other->codec_id != AV_CODEC_ID_NONE)
      return FALSE;
  }
  return TRUE;
}

static gboolean
add_other_track (Muxer *muxer, const MuxerPlan *plan, const AVCodecContext *encoder,
    const AVStream *track, GError **error)
{
  const AVCodecParameters *content = track->codecpar;
  const char *type = av_get_media_type_string (content->codec_type);

  /* The muxer writes chapters and timecodes anew. */
  if (track->discard == AVDISCARD_ALL || content->codec_tag == MKTAG ('t', 'm', 'c', 'd'))
    return TRUE;
  if (content->codec_id != AV_CODEC_ID_NONE && !is_empty (content) && !plan->kind->has_one_codec &&
      can_hold (muxer->container->oformat, encoder, track))
    return libav_check (add_copy (muxer, track), FAILURE, error);

  if (is_essential (muxer->source, track) && !is_empty (content) && !plan->is_live) {
    return fail (error,
        "Its %s track in %s cannot be copied into %s: name another kind of file with -o", type,
        avcodec_get_name (content->codec_id), plan->kind->muxer);
  }
  if (plan->label) {
    console_warn ("%s: track %d (%s) cannot be copied, and is left out", plan->label,
        track->index + 1, type ? type : "unknown");
  }
  return TRUE;
}

static void
copy_chapters (AVFormatContext *to, const AVFormatContext *from)
{
  for (guint i = 0; i < from->nb_chapters; i++) {
    AVChapter *chapter = av_memdup (from->chapters[i], sizeof *chapter);
    int count = to->nb_chapters;

    chapter->metadata = NULL;
    av_dict_copy (&chapter->metadata, from->chapters[i]->metadata, 0);
    av_dynarray_add (&to->chapters, &count, chapter);
    to->nb_chapters = count;
  }
}

static AVDictionary *
choose_settings (AVFormatContext *container, const MuxerPlan *plan)
{
  const AVFormatContext *from = plan->source->container;
  AVDictionary *settings = NULL;

  if (plan->is_live) {
    /* A file that is cut off loses only its last second, even if the sound has stopped. */
    av_dict_set (&settings, "cluster_time_limit", "1000", 0);
    container->flush_packets = TRUE;
    container->max_interleave_delta = AV_TIME_BASE / 2;
    return settings;
  }
  av_dict_copy (&container->metadata, from->metadata, 0);
  copy_chapters (container, from);
  /* MP4 would round the time of the first frame to a millisecond. */
  av_dict_set_int (&settings, "movie_timescale", MAX (plan->source->time_base.den, 1000), 0);
  /* Where a phone keeps the date and the position. */
  if (av_dict_get (from->metadata, "com.apple.", NULL, AV_DICT_IGNORE_SUFFIX))
    av_dict_set (&settings, "movflags", "use_metadata_tags", 0);
  if (av_match_name ("m2ts", plan->kind->extensions))
    av_dict_set (&settings, "mpegts_m2ts_mode", "1", 0);
  if (plan->kind->codec == AV_CODEC_ID_APNG)
    av_dict_set (&settings, "plays", "0", 0);
  return settings;
}

static gboolean
start (Muxer *muxer, const MuxerPlan *plan, const AVCodecContext *encoder, GError **error)
{
  const AVFormatContext *from = plan->source->container;
  g_autofree char *url = g_strconcat ("file:", plan->path, NULL);

  if (!libav_check (
          avformat_alloc_output_context2 (&muxer->container, NULL, plan->kind->muxer, NULL),
          FAILURE, error))
    return FALSE;
  for (guint i = 0; i < from->nb_streams; i++) {
    if (i == muxer->video ? !libav_check (add_video (muxer, plan, encoder), FAILURE, error)
                          : !add_other_track (muxer, plan, encoder, from->streams[i], error))
      return FALSE;
  }

  g_autoptr (AVDictionary) settings = choose_settings (muxer->container, plan);

  return libav_check (avio_open (&muxer->container->pb, url, AVIO_FLAG_WRITE), FAILURE, error) &&
      libav_check (avformat_write_header (muxer->container, &settings), FAILURE, error);
}

Muxer *
muxer_new (const MuxerPlan *plan, const AVCodecContext *encoder, GError **error)
{
  const Source *source = plan->source;
  Muxer *muxer = g_new (Muxer, 1);
  guint count = source->container->nb_streams;

  *muxer = (Muxer){ NULL, source->container, g_new0 (Track, count), count, source->video->index,
    plan->is_live, AV_NOPTS_VALUE };
  if (!start (muxer, plan, encoder, error))
    g_clear_pointer (&muxer, muxer_free);
  return muxer;
}

void
muxer_free (Muxer *muxer)
{
  if (muxer->container)
    avio_closep (&muxer->container->pb);
  avformat_free_context (muxer->container);
  g_free (muxer->tracks);
  g_free (muxer);
}

/* Returns FALSE for a packet from before the file's start. */
static gboolean
count_from_origin (Muxer *muxer, const Track *track, AVPacket *packet)
{
  if (packet->dts == AV_NOPTS_VALUE || packet->pts == AV_NOPTS_VALUE)
    return FALSE;
  if (muxer->origin == AV_NOPTS_VALUE)
    muxer->origin = av_rescale_q (packet->dts, track->time_base, AV_TIME_BASE_Q);

  gint64 origin = av_rescale_q (muxer->origin, AV_TIME_BASE_Q, track->time_base);

  packet->pts -= origin;
  packet->dts -= origin;
  return packet->dts >= 0;
}

static gboolean
write_packet (Muxer *muxer, Track *track, const AVPacket *original, GError **error)
{
  g_autoptr (AVPacket) packet = av_packet_clone (original);

  if (muxer->is_live && !count_from_origin (muxer, track, packet))
    return TRUE;
  av_packet_rescale_ts (packet, track->time_base, track->stream->time_base);
  packet->stream_index = track->stream->index;

  /* Rounding, and recorders' clocks, give neighbours the same time. Most muxers refuse that. */
  if (packet->dts != AV_NOPTS_VALUE) {
    gboolean may_tie = (muxer->container->oformat->flags & AVFMT_TS_NONSTRICT) != 0;

    if (track->last_dts != AV_NOPTS_VALUE)
      packet->dts = MAX (packet->dts, track->last_dts + !may_tie);
    packet->pts = MAX (packet->pts, packet->dts);
    track->last_dts = packet->dts;
  }
  return libav_check (av_interleaved_write_frame (muxer->container, packet), FAILURE, error);
}

gboolean
muxer_write_video (Muxer *muxer, const AVPacket *packet, GError **error)
{
  return write_packet (muxer, &muxer->tracks[muxer->video], packet, error);
}

gboolean
muxer_copy (Muxer *muxer, const AVPacket *packet, GError **error)
{
  guint index = packet->stream_index;

  if (index < muxer->n_tracks && muxer->tracks[index].stream)
    return write_packet (muxer, &muxer->tracks[index], packet, error);
  if (!muxer->is_live && is_essential (muxer->source, muxer->source->streams[index]))
    return fail (error, "Its track %u begins too late to be copied", index + 1);
  return TRUE;
}

gboolean
muxer_finish (Muxer *muxer, GError **error)
{
  return libav_check (av_write_trailer (muxer->container), FAILURE, error) &&
      libav_check (avio_closep (&muxer->container->pb), FAILURE, error);
}
