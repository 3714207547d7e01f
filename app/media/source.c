#include "media/source.h"

#include <errno.h>
#include <sys/stat.h>

#include "failure.h"
#include "media/decoder.h"
#include "media/metadata.h"
#include "options.h"
#include "stop.h"

#define LIVE_TIME_BASE ((AVRational){ 1, 90000 })
#define USUAL_FRAME_RATE ((AVRational){ 25, 1 })
#define MOST_UNDECODED_LIVE_PACKETS 1000
/* A container's duration is often a little longer than its packets. */
#define DURATION_TOLERANCE (AV_TIME_BASE / 2)

static gint64
full_patience (void)
{
  return (gint64) options.timeout_seconds * G_USEC_PER_SEC;
}

static int
should_give_up (void *user_data)
{
  const Source *source = user_data;

  return stop_is_requested () || (!source->file && g_get_monotonic_time () > source->deadline);
}

static gboolean
fail_as_silent (GError **error)
{
  return fail (error, "It has sent no video for %d s", options.timeout_seconds);
}

static gboolean
open_v4l2 (Source *source, const char *device, GError **error)
{
  source->is_live = TRUE;
  source->video = avformat_new_stream (source->container, NULL);
  source->video->codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
  if (!(source->v4l2 = v4l2_open (device, error)))
    return FALSE;
  source->frame_rate = v4l2_frame_rate (source->v4l2);
  return TRUE;
}

/* The demuxer is not told the name, in which it would take "%d" for a sequence of pictures. */
static gboolean
open_file (Source *source, const char *path, GError **error)
{
  g_autofree char *url = g_strconcat ("file:", path, NULL);
  g_autoptr (AVDictionary) settings = NULL;
  struct stat status;

  if (stat (path, &status) != 0)
    return fail (error, "%s", g_strerror (errno));
  if (!S_ISREG (status.st_mode))
    return fail (error, "It is neither a regular file nor a camera");
  if (status.st_size == 0)
    return fail (error, "It is empty");
  if (!libav_check (avio_open (&source->file, url, AVIO_FLAG_READ), "Cannot read it", error))
    return FALSE;

  source->container->pb = source->file;
  /* A playlist may be named as a clip, and must not fetch anything. */
  av_dict_set (&settings, "protocol_whitelist", "none", 0);
  if (avformat_open_input (&source->container, "", NULL, &settings) < 0)
    return fail (error, "It is damaged, or is neither a photo nor a clip");
  return TRUE;
}

static gboolean
open_url (Source *source, const char *url, GError **error)
{
  g_autoptr (AVDictionary) settings = NULL;

  av_dict_set (&settings, "rtsp_flags", "prefer_tcp", 0);
  av_dict_set (&settings, "tls_verify", "1", 0);
  source->container->fps_probe_size = 0;
  source->container->max_analyze_duration = 2 * AV_TIME_BASE;

  int result = avformat_open_input (&source->container, url, NULL, &settings);
  if (result < 0 && g_get_monotonic_time () > source->deadline)
    return fail_as_silent (error);
  return libav_check (result, "Cannot connect", error);
}

static gboolean
find_video (Source *source, GError **error)
{
  AVFormatContext *container = source->container;

  for (guint i = 0; i < container->nb_streams && !source->video; i++) {
    AVStream *stream = container->streams[i];

    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
        !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
      source->video = stream;
  }
  if (!source->video)
    return should_give_up (source) ? fail_as_silent (error)
                                   : fail (error, "It has no picture or video");
  return TRUE;
}

static gboolean
open_container (Source *source, const Address *address, GError **error)
{
  gboolean is_remote = address->type == ADDRESS_NETWORK;
  const char *name = is_remote ? address->label : address->location;

  if (!kind_check_readable (name, error) ||
      !(is_remote ? open_url : open_file) (source, address->location, error))
    return FALSE;

  AVFormatContext *container = source->container;
  gboolean has_size = container->pb && avio_size (container->pb) > 0;

  source->kind = kind_from_content (container->iformat, name);
  /* Only its end tells a photo from a camera's JPEG frames. */
  if (is_remote && !has_size && source->kind && source->kind->codec == AV_CODEC_ID_MJPEG)
    source->kind = kind_from_name ("camera.mjpeg");
  /* This decodes the first frames, and its failures show again when they are read. */
  if (!source_is_photo (source))
    avformat_find_stream_info (container, NULL);
  libav_check (0, NULL, NULL);
  if (!find_video (source, error))
    return FALSE;

  source->is_live = is_remote && !has_size && !source_is_photo (source) && container->duration <= 0;
  source->frame_rate = av_guess_frame_rate (container, source->video, NULL);
  source->time_base = source->is_live ? LIVE_TIME_BASE : source->video->time_base;
  if (source->is_live || container->iformat->flags & AVFMT_TS_DISCONT)
    source->timeline = timeline_new (source->is_live);

  DecodeMode mode = source_is_photo (source) ? DECODE_PHOTO
      : source->is_live                      ? DECODE_LIVE
                                             : DECODE_CLIP;
  source->decoder = decoder_open (source->video, source->time_base, mode, error);
  return source->decoder != NULL;
}

Source *
source_open (const Address *address, GError **error)
{
  g_autoptr (Source) source = g_new0 (Source, 1);

  source->container = avformat_alloc_context ();
  source->container->interrupt_callback = (AVIOInterruptCB){ should_give_up, source };
  source->time_base = LIVE_TIME_BASE;
  source->patience = full_patience ();
  source->deadline = g_get_monotonic_time () + source->patience;

  if (address->type == ADDRESS_V4L2 ? !open_v4l2 (source, address->location, error)
                                    : !open_container (source, address, error))
    return NULL;
  /* A camera's is often unknown, and then reads as the rate of its clock. */
  if (source->frame_rate.num <= 0 || (source->is_live && av_q2d (source->frame_rate) > 240))
    source->frame_rate = USUAL_FRAME_RATE;
  return g_steal_pointer (&source);
}

void
source_close (Source *source)
{
  g_clear_pointer (&source->v4l2, v4l2_close);
  g_clear_pointer (&source->timeline, timeline_free);
  av_packet_free (&source->photo);
  avcodec_free_context (&source->decoder);
  avformat_close_input (&source->container);
  avio_closep (&source->file);
  g_free (source);
}

gboolean
source_is_photo (const Source *source)
{
  return source->kind && !source->kind->muxer;
}

static double
seconds_read (const Source *source)
{
  gint64 start = source->container->start_time;

  return (double) (source->end_time - (start == AV_NOPTS_VALUE ? 0 : start)) / AV_TIME_BASE;
}

double
source_position (const Source *source)
{
  gint64 duration = source->container->duration;

  if (duration > 0)
    return MAX (seconds_read (source) * AV_TIME_BASE / duration, 0);
  return source->file ? (double) avio_tell (source->file) / avio_size (source->file) : -1;
}

/* What the header promises, or 0. */
static gint64
stated_duration (const Source *source)
{
  const AVFormatContext *container = source->container;

  /* FFmpeg shortens an AVI's duration to suit its size. One written to a pipe claims 2^30 frames.
   */
  if (g_str_equal (container->iformat->name, "avi"))
    return av_rescale_q (
        source->video->nb_frames % (1 << 30), source->video->time_base, AV_TIME_BASE_Q);
  return container->duration_estimation_method == AVFMT_DURATION_FROM_STREAM
      ? MAX (container->duration, 0)
      : 0;
}

/* Most demuxers take the end of a truncated file for the end of its streams. */
static gboolean
check_whole (const Source *source, int result, GError **error)
{
  const AVFormatContext *container = source->container;
  gint64 tolerance =
      DURATION_TOLERANCE + av_rescale_q (1, av_inv_q (source->frame_rate), AV_TIME_BASE_Q);

  if (container->pb && container->pb->error < 0 && container->pb->error != AVERROR_EOF)
    return libav_check (container->pb->error, "Cannot read it", error);
  if (result != AVERROR_EOF || source->ends_in_broken_packet ||
      source->end_time < stated_duration (source) - tolerance)
    return fail (error, "It is damaged or cut short, after %.1f s", MAX (seconds_read (source), 0));
  return TRUE;
}

static void
note_time (Source *source, AVPacket *packet)
{
  const AVInputFormat *demuxer = source->container->iformat;
  const AVStream *stream = source->container->streams[packet->stream_index];
  enum AVMediaType type = stream->codecpar->codec_type;

  /* Motion JPEG has no clock, and the demuxer would invent 25 frames a second. */
  if (source->is_live && stream == source->video &&
      (demuxer->flags & AVFMT_NOTIMESTAMPS || g_str_has_suffix (demuxer->name, "_pipe"))) {
    packet->pts = packet->dts = av_rescale_q (timeline_now (), AV_TIME_BASE_Q, source->time_base);
    packet->duration = 0;
    return;
  }
  if (source->timeline) {
    timeline_place (source->timeline, packet, stream->time_base,
        type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO);
  }

  gint64 stamp = MAX (packet->pts, packet->dts);
  if (stamp != AV_NOPTS_VALUE) {
    gint64 end = av_rescale_q (stamp + packet->duration, stream->time_base, AV_TIME_BASE_Q);

    source->end_time = MAX (source->end_time, end);
  }
  /* A broadcast is recorded from any byte to any byte. */
  source->ends_in_broken_packet = packet->flags & AV_PKT_FLAG_CORRUPT && !source->timeline;
  if (stream == source->video)
    av_packet_rescale_ts (packet, stream->time_base, source->time_base);
}

/* A clip may begin in the middle of a group of pictures, and a camera's next one may be whole. */
static gboolean
check_decoding (const Source *source, int result, GError **error)
{
  gboolean is_expected =
      source->is_live || source->timeline || (source->frames == 0 && !source_is_photo (source));

  return libav_check (is_expected && result == AVERROR_INVALIDDATA ? 0 : result,
      "Cannot decode it, perhaps for damage", error);
}

/* Reads one packet, and gives it to the decoder or to on_packet. */
static gboolean
feed (Source *source, GError **error)
{
  g_autoptr (AVPacket) packet = av_packet_alloc ();

  /* Only time spent waiting counts, and only video restores the patience. */
  source->deadline = g_get_monotonic_time () + source->patience;
  int result = av_read_frame (source->container, packet);
  source->patience = source->deadline - g_get_monotonic_time ();

  if (stop_is_requested ())
    return TRUE;
  if (source->patience < 0 && !source->file)
    return fail_as_silent (error);
  if (result < 0 && source->is_live)
    return result == AVERROR_EOF ? fail (error, "Its stream has ended")
                                 : libav_check (result, "Cannot read it", error);
  if (result < 0) {
    return check_whole (source, result, error) &&
        check_decoding (source, avcodec_send_packet (source->decoder, NULL), error);
  }

  note_time (source, packet);
  if (packet->stream_index != source->video->index)
    return !source->on_packet || source->on_packet (packet, source->user_data, error);

  source->waited = full_patience () - source->patience;
  source->patience = full_patience ();
  if (source->is_live && ++source->undecoded_packets > MOST_UNDECODED_LIVE_PACKETS)
    return fail (error, "Its video cannot be decoded");
  if (source_is_photo (source) && !source->photo)
    source->photo = av_packet_clone (packet);
  /* An empty packet repeats a frame in AVI, but would end the decoder. */
  return packet->size == 0 ||
      check_decoding (source, avcodec_send_packet (source->decoder, packet), error);
}

static AVFrame *
read_decoded (Source *source, GError **error)
{
  g_autoptr (AVFrame) frame = av_frame_alloc ();

  while (!stop_is_requested ()) {
    int result = decoder_receive (source->decoder, frame);

    if (result >= 0) {
      source->undecoded_packets = 0;
      frame->pts = frame->best_effort_timestamp;
      frame->sample_aspect_ratio =
          av_guess_sample_aspect_ratio (source->container, source->video, frame);
      return g_steal_pointer (&frame);
    }
    if (result == AVERROR_EOF) {
      if (source->frames == 0)
        fail (error, "No frame of it can be decoded");
      break;
    }
    if (result == AVERROR (EAGAIN) ? !feed (source, error)
                                   : !check_decoding (source, result, error))
      break;
  }
  return NULL;
}

static AVFrame *
read_v4l2 (Source *source, GError **error)
{
  source->deadline = g_get_monotonic_time () + full_patience ();
  while (!should_give_up (source)) {
    GError *cause = NULL;
    AVFrame *frame = v4l2_try_read (source->v4l2, &cause);

    if (frame)
      frame->pts = av_rescale_q (timeline_now (), AV_TIME_BASE_Q, source->time_base);
    if (cause)
      g_propagate_error (error, cause);
    if (frame || cause)
      return frame;
  }
  if (!stop_is_requested ())
    fail_as_silent (error);
  return NULL;
}

AVFrame *
source_read_frame (Source *source, GError **error)
{
  AVFrame *frame = source->v4l2 ? read_v4l2 (source, error) : read_decoded (source, error);

  if (!frame)
    return NULL;

  gint64 period = MAX (av_rescale_q (1, av_inv_q (source->frame_rate), source->time_base), 1);

  if (FRAME_DURATION (frame) <= 0 && !source->is_live)
    FRAME_DURATION (frame) = period;
  if (frame->pts == AV_NOPTS_VALUE) {
    frame->pts = source->frames > 0 ? source->last_pts + period
        : source->is_live ? av_rescale_q (timeline_now (), AV_TIME_BASE_Q, source->time_base)
                          : 0;
  }
  if (source->frames > 0)
    frame->pts = MAX (frame->pts, source->last_pts + 1);
  source->last_pts = frame->pts;
  source->frames++;
  return frame;
}

GstVideoOrientationMethod
source_orientation (const Source *source, const AVFrame *frame)
{
  const AVFrameSideData *own = av_frame_get_side_data (frame, AV_FRAME_DATA_DISPLAYMATRIX);
  const gint32 *matrix = stream_get_side_data (source->video, AV_PKT_DATA_DISPLAYMATRIX, NULL);

  if (source->photo && metadata_is_built)
    return metadata_orientation (source->photo->data, source->photo->size);
  if (!matrix && own)
    matrix = (const gint32 *) own->data;
  if (!matrix)
    return GST_VIDEO_ORIENTATION_IDENTITY;

  /* A pixel at (x, y) is shown at (a x + c y, b x + d y). */
  gint64 a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];

  if (ABS (b) > ABS (a)) {
    return b > 0 ? (c < 0 ? GST_VIDEO_ORIENTATION_90R : GST_VIDEO_ORIENTATION_UL_LR)
                 : (c > 0 ? GST_VIDEO_ORIENTATION_90L : GST_VIDEO_ORIENTATION_UR_LL);
  }
  return a < 0 ? (d < 0 ? GST_VIDEO_ORIENTATION_180 : GST_VIDEO_ORIENTATION_HORIZ)
               : (d < 0 ? GST_VIDEO_ORIENTATION_VERT : GST_VIDEO_ORIENTATION_IDENTITY);
}
