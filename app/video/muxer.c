#include "video/muxer.h"

#include <libavutil/avstring.h>

#include "console.h"
#include "failure.h"

#define FAILURE "Cannot write the result"
/* A recorder's clock makes its audio packets overlap by as much. */
#define UNHEARD_SHIFT_SECONDS 0.005

typedef struct {
  AVStream *stream; /* NULL if the track is left out */
  gint64 last_dts;
} Track;

struct Muxer {
  AVFormatContext *container;
  const Input *input;
  Track *tracks; /* by the input's index */
  guint n_tracks;
  gboolean has_edit_lists;
  gint64 retimed;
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

/* These count frames, and have no other times. */
static AVRational
choose_time_base (const MuxerSettings *settings, const Encoder *encoder)
{
  const Container *format = settings->format;

  return av_match_name (format->muxer, "ogv,mxf") ||
          (g_str_equal (format->muxer, "avi") && format != settings->input->format)
      ? av_inv_q (encoder_context (encoder)->framerate)
      : settings->input->time_base;
}

static int
add_video (AVFormatContext *container, const MuxerSettings *settings, const Encoder *encoder)
{
  const AVStream *from = settings->input->video;
  AVStream *to = avformat_new_stream (container, NULL);
  int result = encoder_get_parameters (encoder, to->codecpar);
  enum AVCodecID codec = to->codecpar->codec_id;

  if (from->codecpar->codec_id == codec && codec != AV_CODEC_ID_RAWVIDEO)
    to->codecpar->codec_tag = kept_tag (container->oformat, from->codecpar);
  to->time_base = choose_time_base (settings, encoder);
  to->avg_frame_rate = settings->input->frame_rate;
  to->sample_aspect_ratio = to->codecpar->sample_aspect_ratio;
  copy_labels (to, from);
  drop_stale_labels (to);
  av_dict_set (&to->metadata, "rotate", NULL, 0);
  if (settings->keeps_orientation)
    copy_side_data (to, from, AV_PKT_DATA_DISPLAYMATRIX);
  if (settings->keeps_projection) {
    copy_side_data (to, from, AV_PKT_DATA_SPHERICAL);
    copy_side_data (to, from, AV_PKT_DATA_STEREO3D);
  } else {
    av_dict_set (&to->metadata, "stereo_mode", NULL, 0);
  }
  copy_side_data (to, from, AV_PKT_DATA_ICC_PROFILE);
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 39, 100)
  copy_side_data (to, from, AV_PKT_DATA_AMBIENT_VIEWING_ENVIRONMENT);
#endif
  hdr_set_on_stream (&settings->hdr, to);
  return result;
}

static int
add_copy (AVFormatContext *container, const AVStream *from)
{
  AVStream *to = avformat_new_stream (container, NULL);
  int result = avcodec_parameters_copy (to->codecpar, from->codecpar);

  to->codecpar->codec_tag = kept_tag (container->oformat, from->codecpar);
  to->time_base = from->time_base;
  copy_labels (to, from);
  for (int type = 0; type < AV_PKT_DATA_NB; type++)
    copy_side_data (to, from, type);
  return result;
}

/* FFmpeg reads Matroska's attached pictures as tracks, and would write them back as video. */
static int
add_attachment (AVFormatContext *container, const AVStream *from)
{
  const AVPacket *picture = &from->attached_pic;
  AVStream *to = avformat_new_stream (container, NULL);
  g_autofree char *name = g_strconcat ("cover.",
      from->codecpar->codec_id == AV_CODEC_ID_MJPEG ? "jpg"
                                                    : avcodec_get_name (from->codecpar->codec_id),
      NULL);

  to->codecpar->codec_type = AVMEDIA_TYPE_ATTACHMENT;
  to->codecpar->codec_id = from->codecpar->codec_id;
  av_dict_copy (&to->metadata, from->metadata, 0);
  av_dict_set (&to->metadata, "filename", name, AV_DICT_DONT_OVERWRITE);
  if (!(to->codecpar->extradata = av_mallocz (picture->size + AV_INPUT_BUFFER_PADDING_SIZE)))
    return AVERROR (ENOMEM);
  memcpy (to->codecpar->extradata, picture->data, picture->size);
  to->codecpar->extradata_size = picture->size;
  return 0;
}

/* Only a trial tells: some muxers list no codecs, and others take more than they list. */
static gboolean
can_hold (
    const char *muxer, const MuxerSettings *settings, const Encoder *encoder, const AVStream *track)
{
  AVFormatContext *trial = NULL;
  guint8 *header = NULL;
  gboolean holds = FALSE;

  if (container_new_muxer (&trial, muxer, NULL) >= 0 && avio_open_dyn_buf (&trial->pb) >= 0) {
    /* What is written is thrown away, so it need not really be seekable. */
    trial->pb->seekable = AVIO_SEEKABLE_NORMAL;
    holds = add_video (trial, settings, encoder) >= 0 && (!track || add_copy (trial, track) >= 0) &&
        avformat_write_header (trial, NULL) >= 0;
    avio_close_dyn_buf (trial->pb, &header);
    av_free (header);
  }
  avformat_free_context (trial);
  libav_check (0, NULL, NULL);
  return holds;
}

static gboolean
has_pcm (const AVFormatContext *container)
{
  for (guint i = 0; i < container->nb_streams; i++) {
    if (g_str_has_prefix (avcodec_get_name (container->streams[i]->codecpar->codec_id), "pcm_"))
      return TRUE;
  }
  return FALSE;
}

static gboolean
holds_all_audio (const char *muxer, const MuxerSettings *settings, const Encoder *encoder)
{
  const AVFormatContext *from = settings->input->container;

  for (guint i = 0; i < from->nb_streams; i++) {
    const AVCodecParameters *track = from->streams[i]->codecpar;

    if (track->codec_type == AVMEDIA_TYPE_AUDIO && track->codec_id != AV_CODEC_ID_NONE &&
        !can_hold (muxer, settings, encoder, from->streams[i]))
      return FALSE;
  }
  return can_hold (muxer, settings, encoder, NULL);
}

/* MP4 and QuickTime are one layout. FFmpeg writes a camera's PCM audio only in the second, and the
 * tags of 360-degree video only in the first. */
static const char *
choose_muxer (const MuxerSettings *settings, const Encoder *encoder)
{
  const AVStream *video = settings->input->video;
  const char *muxer = settings->format->muxer;
  gboolean has_projection = settings->keeps_projection &&
      (stream_get_side_data (video, AV_PKT_DATA_SPHERICAL, NULL) ||
          stream_get_side_data (video, AV_PKT_DATA_STEREO3D, NULL));

  if (g_str_equal (muxer, "mp4") && has_pcm (settings->input->container) &&
      !holds_all_audio ("mp4", settings, encoder) && holds_all_audio ("mov", settings, encoder))
    return "mov";
  return g_str_equal (muxer, "mov") && has_projection && holds_all_audio ("mp4", settings, encoder)
      ? "mp4"
      : muxer;
}

/* A broadcast announces tracks that it never sends. */
static gboolean
is_empty (const AVCodecParameters *track)
{
  return track->codec_type == AVMEDIA_TYPE_AUDIO && track->sample_rate == 0;
}

/* Audio and subtitles, except audio in an unknown codec beside a known one: a phone's spatial
 * audio, which no container could be given, and which repeats its stereo track. */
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
keep_track (Muxer *muxer, const AVStream *from, int result, GError **error)
{
  const AVFormatContext *container = muxer->container;

  muxer->tracks[from->index] =
      (Track){ container->streams[container->nb_streams - 1], AV_NOPTS_VALUE };
  return libav_check (result, FAILURE, error);
}

static gboolean
add_other_track (Muxer *muxer, const MuxerSettings *settings, const Encoder *encoder,
    const AVStream *track, GError **error)
{
  const AVCodecParameters *content = track->codecpar;
  const char *type = av_get_media_type_string (content->codec_type);
  gboolean is_cover = (track->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;

  if (is_cover && g_str_equal (settings->format->muxer, "matroska"))
    return libav_check (add_attachment (muxer->container, track), FAILURE, error);
  /* The muxer writes chapters and timecodes anew. */
  if (track->discard == AVDISCARD_ALL || content->codec_tag == MKTAG ('t', 'm', 'c', 'd'))
    return TRUE;
  if ((content->codec_id != AV_CODEC_ID_NONE || content->codec_type == AVMEDIA_TYPE_ATTACHMENT) &&
      !is_empty (content) && !settings->format->has_one_codec &&
      (!is_cover || g_str_equal (muxer->container->oformat->name, "mp4")) &&
      can_hold (muxer->container->oformat->name, settings, encoder, track)) {
    if (content->codec_type == AVMEDIA_TYPE_VIDEO && !is_cover)
      console_warn ("%s: track %d is more video, which is copied as it is", settings->label,
          track->index + 1);
    return keep_track (muxer, track, add_copy (muxer->container, track), error);
  }

  if (is_essential (muxer->input->container, track) && !is_empty (content)) {
    return fail (error,
        "Its %s track in %s cannot be copied into %s: name another kind of file with -o", type,
        avcodec_get_name (content->codec_id), settings->format->muxer);
  }
  console_warn ("%s: track %d (%s) cannot be copied, and is left out", settings->label,
      track->index + 1,
      is_cover   ? "cover art"
          : type ? type
                 : "unknown");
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

/* Each muxer ignores those of the others. */
static AVDictionary *
choose_options (
    const AVFormatContext *container, const MuxerSettings *settings, const Encoder *encoder)
{
  const Input *input = settings->input;
  const AVDictionary *tags = input->container->metadata;
  const AVCodecContext *video = encoder_context (encoder);
  int plays = input->header.plays;
  AVDictionary *options = NULL;

  /* MP4 would round the time of the first frame to a millisecond. */
  av_dict_set_int (&options, "movie_timescale", MAX (input->time_base.den, 1000), 0);
  /* Where a phone keeps the date and the position. */
  if (av_dict_get (tags, "com.apple.", NULL, AV_DICT_IGNORE_SUFFIX))
    av_dict_set (&options, "movflags", "+use_metadata_tags", AV_DICT_APPEND);
  /* It would say the colour only if it knew all of it. */
  if (g_str_equal (container->oformat->name, "mp4") &&
      (video->color_range == AVCOL_RANGE_JPEG || video->colorspace != AVCOL_SPC_UNSPECIFIED ||
          video->color_trc != AVCOL_TRC_UNSPECIFIED))
    av_dict_set (&options, "movflags", "+write_colr", AV_DICT_APPEND);
  if (stream_get_side_data (input->video, AV_PKT_DATA_ICC_PROFILE, NULL))
    av_dict_set (&options, "movflags", "+write_colr+prefer_icc", AV_DICT_APPEND);
  if (g_str_equal (container->oformat->name, "mov") &&
      g_str_equal (settings->format->muxer, "mp4")) {
    const AVDictionaryEntry *brand = av_dict_get (tags, "major_brand", NULL, 0);

    av_dict_set (
        &options, "brand", brand && input->format == settings->format ? brand->value : "mp42", 0);
  }
  if (av_match_name ("m2ts", settings->format->extensions))
    av_dict_set (&options, "mpegts_m2ts_mode", "1", 0);
  av_dict_set_int (&options, "plays", MIN (plays, G_MAXUINT16), 0);
  av_dict_set_int (&options, "loop", plays == 1 ? -1 : MAX (plays - 1, 0), 0);
  return options;
}

static gboolean
start (Muxer *muxer, const MuxerSettings *settings, const Encoder *encoder, GError **error)
{
  const AVFormatContext *from = settings->input->container;
  g_autofree char *url = g_strconcat ("file:", settings->path, NULL);

  if (!libav_check (container_new_muxer (&muxer->container, choose_muxer (settings, encoder), NULL),
          FAILURE, error))
    return FALSE;

  AVFormatContext *container = muxer->container;

  for (guint i = 0; i < from->nb_streams; i++) {
    const AVStream *track = from->streams[i];

    if (track == settings->input->video
            ? !keep_track (muxer, track, add_video (container, settings, encoder), error)
            : !add_other_track (muxer, settings, encoder, track, error))
      return FALSE;
  }
  av_dict_copy (&container->metadata, from->metadata, 0);
  copy_chapters (container, from);

  g_autoptr (AVDictionary) options = choose_options (container, settings, encoder);

  return libav_check (avio_open (&container->pb, url, AVIO_FLAG_WRITE), FAILURE, error) &&
      libav_check (avformat_write_header (container, &options), FAILURE, error);
}

Muxer *
muxer_new (const MuxerSettings *settings, const Encoder *encoder, GError **error)
{
  Muxer *muxer = g_new (Muxer, 1);
  guint count = settings->input->container->nb_streams;

  *muxer = (Muxer){ NULL, settings->input, g_new0 (Track, count), count,
    container_is_mp4_family (settings->format) };
  if (!start (muxer, settings, encoder, error))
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

/* Most muxers refuse neighbours with one time, which rounding and recorders' clocks give them. */
static void
keep_order (Muxer *muxer, Track *track, AVPacket *packet)
{
  gboolean may_tie = (muxer->container->oformat->flags & AVFMT_TS_NONSTRICT) != 0;
  gint64 shift = track->last_dts == AV_NOPTS_VALUE ? 0 : track->last_dts + !may_tie - packet->dts;

  if (shift > 0) {
    muxer->retimed += shift * av_q2d (track->stream->time_base) > UNHEARD_SHIFT_SECONDS;
    packet->dts += shift;
    packet->pts = MAX (packet->pts, packet->dts);
  }
  track->last_dts = packet->dts;
}

/* Matroska's readers subtract it, and before version 6 FFmpeg's muxer does not add it. */
static void
add_codec_delay (const Muxer *muxer, const AVStream *stream, AVPacket *packet)
{
  const AVCodecParameters *audio = stream->codecpar;

  if (LIBAVFORMAT_VERSION_MAJOR < 60 && audio->codec_id == AV_CODEC_ID_OPUS &&
      packet->dts != AV_NOPTS_VALUE &&
      av_match_name (muxer->container->oformat->name, "matroska,webm")) {
    gint64 delay = av_rescale_q (audio->initial_padding, av_make_q (1, 48000), stream->time_base);

    packet->pts = packet->dts += delay;
  }
}

static gboolean
write_packet (Muxer *muxer, const AVStream *from, const AVPacket *original, GError **error)
{
  Track *track = &muxer->tracks[from->index];
  g_autoptr (AVPacket) packet = av_packet_clone (original);

  av_packet_rescale_ts (packet, from->time_base, track->stream->time_base);
  add_codec_delay (muxer, track->stream, packet);
  packet->stream_index = track->stream->index;
  if (packet->dts != AV_NOPTS_VALUE) {
    if (packet->pts == AV_NOPTS_VALUE)
      packet->pts = packet->dts;
    keep_order (muxer, track, packet);
  }
  return libav_check (av_interleaved_write_frame (muxer->container, packet), FAILURE, error);
}

gboolean
muxer_write_video (Muxer *muxer, const AVPacket *packet, GError **error)
{
  return write_packet (muxer, muxer->input->video, packet, error);
}

/* Audio that an edit list hides, as after a lossless cut. The last packet before the start stays,
 * since the decoder needs it. */
static gboolean
is_trimmed (const AVStream *from, const AVPacket *packet)
{
  if (from->codecpar->codec_type != AVMEDIA_TYPE_AUDIO || !(packet->flags & AV_PKT_FLAG_DISCARD))
    return FALSE;
  return packet->pts > from->start_time || packet->pts + 2 * packet->duration <= from->start_time;
}

gboolean
muxer_copy (Muxer *muxer, const AVPacket *packet, GError **error)
{
  guint index = packet->stream_index;
  const AVStream *from = muxer->input->container->streams[index];

  if (index < muxer->n_tracks && muxer->tracks[index].stream) {
    return (!muxer->has_edit_lists && is_trimmed (from, packet)) ||
        write_packet (muxer, from, packet, error);
  }
  return !is_essential (muxer->input->container, from) ||
      fail (error, "Its track %u begins too late to be copied", index + 1);
}

gboolean
muxer_finish (Muxer *muxer, GError **error)
{
  return libav_check (av_write_trailer (muxer->container), FAILURE, error) &&
      libav_check (avio_closep (&muxer->container->pb), FAILURE, error);
}

gint64
muxer_count_retimed (const Muxer *muxer)
{
  return muxer->retimed;
}
