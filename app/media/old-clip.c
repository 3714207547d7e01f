#include "console.h"
#include "failure.h"
#include "files/draft.h"
#include "files/job.h"
#include "media/decoder.h"
#include "media/dehazer.h"
#include "media/encoder.h"
#include "media/muxer.h"
#include "options.h"
#include "stop.h"

/* So many frames are dehazed while this thread decodes and encodes. */
#define LAG 3
/* Late enough for a camera's exposure to have settled. A shorter clip compares its first. */
#define COMPARED_FRAME 30

typedef struct {
  const Job *job;
  Draft *draft;
  enum AVPixelFormat stored_format;
  gboolean keep_orientation;
  Dehazer *dehazer;
  Encoder *encoder;
  Muxer *muxer;
  GQueue early_packets; /* the header waits for the first frame, which describes the video */
  AVFrame *compared;
} Clip;

static void
clip_clear (Clip *clip)
{
  g_clear_pointer (&clip->dehazer, dehazer_free);
  g_clear_pointer (&clip->encoder, encoder_free);
  g_clear_pointer (&clip->muxer, muxer_free);
  g_clear_pointer (&clip->draft, draft_free);
  g_queue_clear_full (&clip->early_packets, (GDestroyNotify) packet_free);
  av_frame_free (&clip->compared);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Clip, clip_clear)

static gboolean
on_other_track (AVPacket *packet, gpointer user_data, GError **error)
{
  Clip *clip = user_data;

  if (clip->muxer)
    return muxer_copy (clip->muxer, packet, error);
  if (!clip->job->source->is_live)
    g_queue_push_tail (&clip->early_packets, av_packet_clone (packet));
  return TRUE;
}

static gboolean
on_encoded (AVPacket *packet, gpointer user_data, GError **error)
{
  Clip *clip = user_data;

  return muxer_write_video (clip->muxer, packet, error);
}

static enum AVCodecID
choose_codec (const Job *job, const AVOutputFormat *format)
{
  enum AVCodecID own = job->source->video->codecpar->codec_id;

  if (job->source->is_live || job->kind->has_one_codec)
    return job->kind->codec;
  if (job->kind == job->source->kind)
    return own;

  /* An animation's codec would be no use to someone who asks for a video. */
  gboolean is_animation = own == AV_CODEC_ID_GIF || own == AV_CODEC_ID_APNG;
  int fits = avformat_query_codec (format, own, FF_COMPLIANCE_NORMAL);

  /* MPEG-TS does not say what it takes. */
  if (fits < 0)
    fits = own == AV_CODEC_ID_HEVC || own == AV_CODEC_ID_MPEG2VIDEO;
  return fits && !is_animation && encoder_exists (own) ? own : job->kind->codec;
}

static gboolean
start_output (Clip *clip, const AVFrame *first, GError **error)
{
  const Job *job = clip->job;
  const Source *source = job->source;
  const AVOutputFormat *format = av_guess_format (job->kind->muxer, NULL, NULL);

  if (!format)
    return fail (error, "This FFmpeg cannot write %s", job->kind->muxer);

  EncoderPlan encoding = { source, choose_codec (job, format), clip->stored_format,
    job->kind == source->kind && !source->is_live, source->is_live,
    (format->flags & AVFMT_GLOBALHEADER) != 0,
    g_str_equal (format->name, "avi") && job->kind != source->kind, on_encoded, clip };
  MuxerPlan muxing = { source, job->kind, clip->draft->path, job->label, clip->keep_orientation,
    hdr_find (source->video, first), source->is_live };

  if (!(clip->encoder = encoder_new (&encoding, first, error)) ||
      !(clip->muxer = muxer_new (&muxing, encoder_context (clip->encoder), error)))
    return FALSE;
  while (clip->early_packets.length > 0) {
    g_autoptr (AVPacket) packet = g_queue_pop_head (&clip->early_packets);

    if (!muxer_copy (clip->muxer, packet, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
on_dehazed (AVFrame *frame, gpointer user_data, GError **error)
{
  Clip *clip = user_data;

  return (clip->encoder || start_output (clip, frame, error)) &&
      encoder_push (clip->encoder, frame, error);
}

static gboolean
start_dehazing (Clip *clip, const AVFrame *first, GError **error)
{
  const Job *job = clip->job;
  const Source *source = job->source;
  GstVideoOrientationMethod orientation = source_orientation (source, first);
  /* Of the containers, only MP4's family can say it in every version of FFmpeg. */
  gboolean can_say_turn = g_str_equal (job->kind->demuxers, "mov") &&
      stream_get_side_data (source->video, AV_PKT_DATA_DISPLAYMATRIX, NULL);

  clip->stored_format = frame_direct_format (first);
  clip->keep_orientation = !options_change_layout () && (can_say_turn || !orientation);

  DehazerPlan plan = { source->time_base, orientation, clip->keep_orientation, options.compare,
    source->is_live ? 0 : LAG, on_dehazed, .user_data = clip };

  if (!(clip->dehazer = dehazer_new (&plan, first, error)))
    return FALSE;
  if (dehazer_deinterlaces (clip->dehazer))
    console_warn ("%s: it is deinterlaced, since its layout changes", job->label);
  return TRUE;
}

/* A failure to read is kept apart, since what a camera has sent until then is worth keeping. */
static gboolean
dehaze_frames (Clip *clip, GError **read_error, GError **error)
{
  Source *source = clip->job->source;
  Progress progress = progress_start (clip->job->label, "frames");

  for (;;) {
    g_autoptr (AVFrame) frame = source_read_frame (source, read_error);

    if (!frame)
      return TRUE;
    if (clip->job->comparison_path && (source->frames == 1 || source->frames == COMPARED_FRAME)) {
      av_frame_free (&clip->compared);
      clip->compared = av_frame_clone (frame);
    }
    if ((!clip->dehazer && !start_dehazing (clip, frame, error)) ||
        !dehazer_push (clip->dehazer, frame, error))
      return FALSE;
    progress_show (&progress, source->frames, source_position (source));
  }
}

gboolean
clip_write (const Job *job, GError **error)
{
  Source *source = job->source;
  g_auto (Clip) clip = { job, draft_new (job->path, job->mode, error) };
  g_autoptr (GError) read_error = NULL;
  gint64 started = g_get_monotonic_time ();

  source->on_packet = on_other_track;
  source->user_data = &clip;
  if (source->is_live)
    console_say ("%s: recording; Ctrl-C finishes the file", job->label);
  if (!clip.draft || !dehaze_frames (&clip, &read_error, error))
    return FALSE;
  if (!clip.dehazer || (!source->is_live && (read_error || stop_is_requested ())))
    return read_error ? fail (error, "%s", read_error->message) : FALSE;

  if (!dehazer_push (clip.dehazer, NULL, error) || !encoder_push (clip.encoder, NULL, error) ||
      !muxer_finish (clip.muxer, error) || !draft_publish (clip.draft, error))
    return FALSE;
  console_say ("Wrote %s: %" G_GINT64_FORMAT " frames at %.1f a second, %sencoded by %s", job->path,
      source->frames,
      (double) source->frames * G_USEC_PER_SEC / (g_get_monotonic_time () - started),
      source->decoder && decoder_is_on_gpu (source->decoder) ? "decoded by NVDEC, " : "",
      encoder_context (clip.encoder)->codec->name);

  if (clip.compared && !photo_write_comparison (job, clip.compared, error))
    return FALSE;
  return !read_error || fail (error, "The camera was lost: %s", read_error->message);
}
