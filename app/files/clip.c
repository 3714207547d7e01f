#include "files/clip.h"

#include <libavutil/avstring.h>

#include "console.h"
#include "failure.h"
#include "files/clip-audit.h"
#include "files/clip-comparison.h"
#include "files/draft.h"
#include "stop.h"
#include "video/decoder.h"
#include "video/filter.h"
#include "video/muxer.h"
#include "video/pixels.h"

typedef struct {
  const FileJob *job;
  const char *label;
  const Container *format; /* of the result */
  Input *input;
  VideoContext *context;
  Decoder *decoder;
  Draft *draft;

  /* These wait for the first frame, which describes the video. */
  FilterSettings filtering;
  Filter *filter;
  Encoder *encoder;
  Muxer *muxer;
  GQueue early_packets;

  FrameTraits traits;
  gint64 frames, damage_before_end;
  AVFrame *compared;
} Clip;

static void
clip_clear (Clip *clip)
{
  av_frame_free (&clip->compared);
  g_queue_clear_full (&clip->early_packets, (GDestroyNotify) packet_free);
  g_clear_pointer (&clip->muxer, muxer_free);
  g_clear_pointer (&clip->encoder, encoder_free);
  g_clear_pointer (&clip->filter, filter_free);
  g_clear_pointer (&clip->draft, draft_free);
  g_clear_pointer (&clip->decoder, decoder_free);
  g_clear_pointer (&clip->context, video_context_free);
  g_clear_pointer (&clip->input, input_close);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Clip, clip_clear)

/* With its input's extension, a result has its input's container, even if that name is wrong. */
static gboolean
choose_container (Clip *clip, GError **error)
{
  const FileJob *job = clip->job;
  const char *extension = path_extension (job->path);
  gboolean is_same = job->address->type == ADDRESS_PATH &&
      g_ascii_strcasecmp (extension, path_extension (job->address->location)) == 0;

  if (!(clip->format = is_same ? clip->input->format : container_from_name (job->path))) {
    return is_same
        ? fail (
              error, "Its kind of file cannot be written: name another with -o, such as clear.mkv")
        : fail (error,
              "No kind of clip that can be written ends in \"%s\"; a folder's name ends in /",
              extension);
  }
  return av_guess_format (clip->format->muxer, NULL, NULL) ||
      fail (error, "This FFmpeg cannot write %s", clip->format->muxer);
}

static enum AVCodecID
choose_codec (const Clip *clip)
{
  enum AVCodecID own = clip->input->video->codecpar->codec_id;
  const AVOutputFormat *muxer = av_guess_format (clip->format->muxer, NULL, NULL);

  if (clip->format->has_one_codec)
    return clip->format->codec;
  if (clip->format == clip->input->format)
    return own;

  /* An animation's codec would be no use to someone who asks for a video. */
  gboolean is_animation = own == AV_CODEC_ID_GIF || own == AV_CODEC_ID_APNG;
  int fits = avformat_query_codec (muxer, own, FF_COMPLIANCE_NORMAL);

  /* These do not say what they take. */
  if (g_str_equal (muxer->name, "mpegts"))
    fits = own == AV_CODEC_ID_HEVC || own == AV_CODEC_ID_MPEG2VIDEO;
  else if (g_str_equal (muxer->name, "mxf"))
    fits = own == AV_CODEC_ID_DNXHD || own == AV_CODEC_ID_PRORES;
  return fits > 0 && !is_animation && avcodec_find_encoder (own) ? own : clip->format->codec;
}

static gboolean
start_filter (Clip *clip, const AVFrame *first, GError **error)
{
  const EffectSettings *effects = &clip->job->options->effects;
  const AVStream *video = clip->input->video;
  Direction direction = filter_direction (video, first);
  /* Of the containers, only MP4's family can say it in every version of FFmpeg. */
  gboolean can_say_turn = container_is_mp4_family (clip->format) &&
      stream_get_side_data (video, AV_PKT_DATA_DISPLAYMATRIX, NULL);
  gboolean keep_orientation =
      !effect_settings_change_layout (effects) && (can_say_turn || !direction);

  /* Fields are not worth losing only to have the sky at the top. */
  if (keep_orientation && FRAME_IS_INTERLACED (first))
    direction = DIRECTION_IDENTITY;
  clip->filtering = (FilterSettings){ clip->input->time_base, direction, keep_orientation,
    .keep_size = TRUE, .allow_10_bits = choose_codec (clip) == AV_CODEC_ID_PRORES,
    .wraps = filter_wraps (clip->input->video) };
  clip->filter = filter_new (clip->context, effects, &clip->filtering, error);
  return clip->filter != NULL;
}

static gboolean
start_encoder (Clip *clip, const AVFrame *first, GError **error)
{
  const Input *input = clip->input;
  const char *muxer = clip->format->muxer;
  EncoderSettings settings = { choose_codec (clip), input->time_base, input->frame_rate,
    clip->job->options->quality, .wants_global_header = container_has_global_header (clip->format),
    .source = input->video, .stored = clip->traits.stored,
    .must_keep_pixels = clip->format == input->format,
    .container_has_color = av_match_name (muxer, "mp4,mov,matroska,webm,mxf"),
    .container_has_range = av_match_name (muxer, "mp4,matroska,webm,mxf") };

  if (!(clip->encoder = encoder_new (clip->context, &settings, first, error)))
    return FALSE;

  g_autofree char *decoder = decoder_describe (clip->decoder);
  g_autofree char *encoder = encoder_describe (clip->encoder);

  console_say ("%s: decoded by %s, encoded by %s", clip->label, decoder, encoder);
  return TRUE;
}

static gboolean
start_muxer (Clip *clip, const AVFrame *first, GError **error)
{
  const EffectSettings *effects = &clip->job->options->effects;
  const FilterSettings *filtering = &clip->filtering;
  MuxerSettings settings = { clip->input, clip->format, clip->draft->path, clip->label,
    filtering->keep_orientation,
    (filtering->keep_orientation || !filtering->direction) && effects->angle == 0 &&
        !effects->warp && !effects->compare };

  if (encoder_context (clip->encoder)->color_trc == first->color_trc)
    settings.hdr = hdr_find (clip->input->video, first);
  if (!(clip->muxer = muxer_new (&settings, clip->encoder, error)))
    return FALSE;
  while (clip->early_packets.length > 0) {
    g_autoptr (AVPacket) packet = g_queue_pop_head (&clip->early_packets);

    if (!muxer_copy (clip->muxer, packet, error))
      return FALSE;
  }
  return TRUE;
}

/* Here and below, NULL is the end of the clip. */
static gboolean
encode_frame (Clip *clip, const AVFrame *frame, GError **error)
{
  if (!clip->encoder && !(start_encoder (clip, frame, error) && start_muxer (clip, frame, error)))
    return FALSE;
  if (!encoder_send (clip->encoder, frame, error))
    return FALSE;
  for (;;) {
    g_autoptr (AVPacket) packet = encoder_receive (clip->encoder);

    if (!packet || !muxer_write_video (clip->muxer, packet, error))
      return !packet;
  }
}

static gboolean
filter_frame (Clip *clip, const AVFrame *frame, GError **error)
{
  if ((!clip->filter && !start_filter (clip, frame, error)) ||
      !filter_send (clip->filter, frame, error))
    return FALSE;
  for (;;) {
    g_autoptr (AVFrame) result = filter_receive (clip->filter, error);

    if (!result || !encode_frame (clip, result, error))
      return !*error;
  }
}

static gboolean
decode_packet (Clip *clip, const AVPacket *packet, GError **error)
{
  decoder_send (clip->decoder, packet);
  for (;;) {
    g_autoptr (AVFrame) frame = decoder_receive (clip->decoder, error);

    if (!frame)
      return !*error;
    input_finish_frame (clip->input, frame);
    frame_traits_add (&clip->traits, frame);
    clip->frames++;
    if (clip->job->comparison_path && (clip->frames == 1 || clip->frames == COMPARED_FRAME)) {
      av_frame_free (&clip->compared);
      if (!(clip->compared = frame_to_host (clip->context, frame, error)))
        return FALSE;
    }
    if (!filter_frame (clip, frame, error))
      return FALSE;
  }
}

static gboolean
dehaze_packets (Clip *clip, GError **error)
{
  Progress progress = progress_start (clip->label, "frames");

  while (!stop_is_requested ()) {
    g_autoptr (AVPacket) packet = input_read (clip->input, error);

    if (!packet)
      return !*error;
    if (packet->stream_index == clip->input->video->index) {
      clip->damage_before_end = decoder_count_damage (clip->decoder);
      if (!decode_packet (clip, packet, error))
        return FALSE;
    } else if (!clip->muxer) {
      g_queue_push_tail (&clip->early_packets, g_steal_pointer (&packet));
    } else if (!muxer_copy (clip->muxer, packet, error)) {
      return FALSE;
    }
    progress_show (&progress, clip->frames, input_position (clip->input));
  }
  return FALSE;
}

static gboolean
finish_file (Clip *clip, GError **error)
{
  const Draft *draft = clip->draft;
  gboolean has_new_layout = !clip->filtering.keep_orientation;

  if (!decode_packet (clip, NULL, error))
    return FALSE;
  if (clip->frames == 0)
    return fail (error, "No frame of it can be decoded");
  return filter_frame (clip, NULL, error) && encode_frame (clip, NULL, error) &&
      muxer_finish (clip->muxer, error) &&
      (!container_is_mp4_family (clip->format) ||
          header_write_boxes (&clip->input->header, draft->path, draft->fd, error)) &&
      clip_audit (clip->label, clip->input, &clip->traits, has_new_layout, draft->path,
          clip->context, error) &&
      draft_publish (clip->draft, error);
}

/* Returns how many frames were lost or damaged. */
static gint64
report_faults (const Clip *clip)
{
  const Input *input = clip->input;
  InputFaults faults = input_faults (input);
  gint64 damage = decoder_count_damage (clip->decoder);
  gint64 retimed = faults.retimed_frames + muxer_count_retimed (clip->muxer);

  /* A broadcast or a raw stream is recorded from any byte to any byte. */
  if (faults.ends_abruptly || input->container->iformat->flags & AVFMT_TS_DISCONT ||
      (input->format && input->format->has_one_codec)) {
    faults.ends_abruptly |= damage > clip->damage_before_end;
    damage = clip->damage_before_end;
  }
  if (faults.ends_abruptly)
    console_warn ("%s: it ends in the middle of its data, and may be cut short", clip->label);
  if (faults.leaps > 0)
    console_warn ("%s: its clock leaps, and is closed up (%d in all)", clip->label, faults.leaps);
  if (retimed > 0)
    console_warn (
        "%s: %" G_GINT64_FORMAT " times are moved, to keep them in order", clip->label, retimed);
  if (filter_has_deinterlaced (clip->filter))
    console_warn ("%s: it is deinterlaced, since its layout changes", clip->label);
  /* The result is decoded to 12 bits again, so reading it back does not show this. */
  if (clip->filtering.allow_10_bits && format_depth (clip->traits.stored.format) > 10)
    console_warn ("%s: FFmpeg encodes ProRes from 10 bits a sample, and not from 12", clip->label);
  return faults.lost_frames + damage;
}

static int
read_connection (gpointer connection, AVPacket *packet, GError **error)
{
  return connection_read (connection, packet, error);
}

static gboolean
open_clip (Clip *clip, Connection *connection, GError **error)
{
  const FileJob *job = clip->job;
  const Input *input = clip->input = connection
      ? input_wrap (connection->container, clip->label, read_connection, connection, error)
      : input_open (job->address->location, error);

  return input && choose_container (clip, error) &&
      (clip->draft = draft_open (job, job->path, error)) &&
      (clip->context = video_context_new (device_for_work (input_megapixels (input)), error)) &&
      (clip->decoder = decoder_new (clip->context, input->video, input->time_base, 0, error));
}

gboolean
clip_write_file (const FileJob *job, Connection *connection, GError **error)
{
  g_auto (Clip) clip = { job, job->address->label };
  gint64 started = g_get_monotonic_time ();

  if (!open_clip (&clip, connection, error) || !dehaze_packets (&clip, error) ||
      !finish_file (&clip, error))
    return FALSE;

  gint64 unread = report_faults (&clip);

  console_say ("Wrote %s: %" G_GINT64_FORMAT " frames at %.1f a second", job->path, clip.frames,
      (double) clip.frames * G_USEC_PER_SEC / (g_get_monotonic_time () - started));
  if (clip.compared &&
      !clip_write_comparison (job, clip.context, clip.input->video, clip.compared, error))
    return FALSE;
  return unread == 0 ||
      fail (error,
          "It is damaged: %" G_GINT64_FORMAT
          " of its frames could not be read whole. The rest are in %s",
          unread, job->path);
}
