#include "video/input.h"

#include <errno.h>
#include <libavutil/intreadwrite.h>
#include <math.h>
#include <sys/stat.h>

#include "failure.h"
#include "video/pixels.h"
#include "video/timeline.h"

#define USUAL_FRAME_RATE ((AVRational){ 25, 1 })
/* A container's duration is often a little longer than its packets. */
#define DURATION_TOLERANCE (AV_TIME_BASE / 2)
/* A gap in the video's times is a loss if the demuxer complains within so many of its packets. */
#define PACKETS_NEAR_DAMAGE 16
#define VIDEO_PACKETS_TO_PREVIEW 4
#define MOST_PACKETS_TO_PREVIEW 256

typedef struct InputState {
  AVIOContext *file; /* NULL if the container is the caller's */
  ReadFunc read;
  gpointer user_data;
  Timeline *timeline;
  GQueue previewed;
  int preview_result;

  gint64 end_time; /* in microseconds */
  gint64 packets, indexed_packets, next_dts;
  gint64 last_complaint, last_gap, frames_in_gap; /* the first two count packets */
  gboolean complained_at_start, ends_in_broken_packet;
  gint64 read_at_start; /* the bytes that FFmpeg has read ahead, to learn the codecs */
  gint64 frames, last_pts;
  InputFaults faults;
} InputState;

static Input *
input_new (void)
{
  Input *input = g_new0 (Input, 1);

  input->state = g_new0 (InputState, 1);
  input->state->next_dts = AV_NOPTS_VALUE;
  input->state->last_complaint = -PACKETS_NEAR_DAMAGE;
  return input;
}

void
input_close (Input *input)
{
  InputState *state = input->state;

  g_clear_pointer (&state->timeline, timeline_free);
  g_queue_clear_full (&state->previewed, (GDestroyNotify) packet_free);
  header_clear (&input->header);
  if (state->file)
    avformat_close_input (&input->container);
  avio_closep (&state->file);
  g_free (state);
  g_free (input);
}

static gint64
frame_period (const Input *input)
{
  return MAX (av_rescale_q (1, av_inv_q (input->frame_rate), input->time_base), 1);
}

/* FFmpeg's encoder is told the variant of DNxHD only by its bit rate, which MXF does not give. */
static gint64
dnxhd_bit_rate (const AVPacket *packet)
{
  static const int megabits[][2] = { { 1235, 175 }, { 1237, 115 }, { 1238, 175 }, { 1241, 185 },
    { 1242, 120 }, { 1243, 185 }, { 1244, 120 }, { 1250, 90 }, { 1251, 90 }, { 1252, 60 },
    { 1253, 36 }, { 1256, 350 }, { 1258, 42 }, { 1259, 63 }, { 1260, 80 } };

  for (gsize i = 0; packet->size >= 44 && i < G_N_ELEMENTS (megabits); i++) {
    if (AV_RB32 (packet->data + 40) == (guint32) megabits[i][0])
      return megabits[i][1] * (gint64) 1000000;
  }
  return 0;
}

static int
read_packet (Input *input, AVPacket *packet, GError **error)
{
  InputState *state = input->state;
  guint complaints = libav_count_complaints ();
  int result = state->read ? state->read (state->user_data, packet, error)
                           : av_read_frame (input->container, packet);

  if (libav_count_complaints () != complaints || packet->flags & AV_PKT_FLAG_CORRUPT)
    state->last_complaint = state->packets + state->previewed.length;
  return result;
}

/* The first packets tell what the header does not. */
static gboolean
preview (Input *input, GError **error)
{
  InputState *state = input->state;
  AVCodecParameters *video = input->video->codecpar;
  gint64 duration = 0;
  int count = 0;

  while (count < VIDEO_PACKETS_TO_PREVIEW && state->previewed.length < MOST_PACKETS_TO_PREVIEW) {
    g_autoptr (AVPacket) packet = av_packet_alloc ();
    g_autoptr (GError) cause = NULL;

    if ((state->preview_result = read_packet (input, packet, &cause)) < 0)
      return !cause || fail (error, "%s", cause->message);
    if (packet->stream_index == input->video->index) {
      duration += packet->duration;
      count++;
      if (video->codec_id == AV_CODEC_ID_DNXHD)
        video->bit_rate = dnxhd_bit_rate (packet);
    }
    g_queue_push_tail (&state->previewed, g_steal_pointer (&packet));
  }

  /* Film with flags that repeat fields has four frames in the time of five. */
  double seconds = duration * av_q2d (input->time_base);

  if (video->codec_id == AV_CODEC_ID_MPEG2VIDEO && fabs (seconds - 5 * 1001 / 30000.0) < 0.004)
    input->frame_rate = av_make_q (24000, 1001);
  return TRUE;
}

/* The guess is a rate that has room for all the times, and so may be far above the mean. */
static AVRational
choose_frame_rate (AVFormatContext *container, AVStream *video)
{
  AVRational rate = av_guess_frame_rate (container, video, NULL), mean = video->avg_frame_rate;

  if (mean.num > 0 && mean.den > 0 && (rate.num <= 0 || av_q2d (rate) > 2.5 * av_q2d (mean)))
    rate = mean;
  return rate.num > 0 && rate.den > 0 ? rate : USUAL_FRAME_RATE;
}

static gboolean
is_avi (const Input *input)
{
  return g_str_equal (input->container->iformat->name, "avi");
}

static gboolean
describe (Input *input, const char *name, GError **error)
{
  AVFormatContext *container = input->container;

  for (guint i = 0; i < container->nb_streams && !input->video; i++) {
    AVStream *stream = container->streams[i];

    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
        !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
      input->video = stream;
  }
  if (!input->video)
    return fail (error, "It has no picture or video");
  input->format = container_from_content (container->iformat, name);
  input->time_base = input->video->time_base;
  input->frame_rate = choose_frame_rate (container, input->video);
  if (container->iformat->flags & AVFMT_TS_DISCONT)
    input->state->timeline = timeline_new ();
  /* AVI has no times, so only its index shows that frames are missing. */
  if (is_avi (input))
    input->state->indexed_packets = stream_count_index_entries (input->video);
  header_read (&input->header, container, input->video);
  return preview (input, error);
}

/* The demuxer is not told the name, in which it would take "%d" for a sequence of pictures. */
static gboolean
open_file (Input *input, const char *path, GError **error)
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
  if (!libav_check (avio_open (&input->state->file, url, AVIO_FLAG_READ), "Cannot read it", error))
    return FALSE;

  input->container = avformat_alloc_context ();
  input->container->pb = input->state->file;
  /* A playlist may be named as a clip, and must not fetch anything. */
  av_dict_set (&settings, "protocol_whitelist", "none", 0);
  if (avformat_open_input (&input->container, "", NULL, &settings) < 0)
    return fail (error, "It is damaged, or is neither a photo nor a clip");

  guint complaints = libav_count_complaints ();

  /* This reads the first seconds, and its failures show again when they are decoded. */
  avformat_find_stream_info (input->container, NULL);
  input->state->complained_at_start = libav_count_complaints () != complaints;
  input->state->read_at_start = avio_tell (input->state->file);
  libav_check (0, NULL, NULL);
  return TRUE;
}

Input *
input_open (const char *path, GError **error)
{
  g_autoptr (Input) input = input_new ();

  return open_file (input, path, error) && describe (input, path, error) ? g_steal_pointer (&input)
                                                                         : NULL;
}

Input *
input_wrap (
    AVFormatContext *container, const char *name, ReadFunc read, gpointer user_data, GError **error)
{
  g_autoptr (Input) input = input_new ();

  input->container = container;
  input->state->read = read;
  input->state->user_data = user_data;
  return describe (input, name, error) ? g_steal_pointer (&input) : NULL;
}

static double
seconds_read (const Input *input)
{
  gint64 start = input->container->start_time;

  return MAX (
      (double) (input->state->end_time - (start == AV_NOPTS_VALUE ? 0 : start)) / AV_TIME_BASE, 0);
}

double
input_position (const Input *input)
{
  AVIOContext *file = input->state->file;
  gint64 duration = input->container->duration;

  if (duration > 0 && !(file && input->state->timeline))
    return seconds_read (input) * AV_TIME_BASE / duration;
  return file ? (double) avio_tell (file) / avio_size (file) : -1;
}

double
input_megapixels (const Input *input)
{
  const AVCodecParameters *video = input->video->codecpar;
  gint64 duration = input->container->duration;

  return duration > 0
      ? 1e-6 * video->width * video->height * av_q2d (input->frame_rate) * duration / AV_TIME_BASE
      : G_MAXDOUBLE;
}

/* What the header promises, or 0. */
static gint64
stated_duration (const Input *input)
{
  const AVFormatContext *container = input->container;

  /* FFmpeg shortens an AVI's duration to suit its size. One from a pipe claims 2^30 frames. */
  if (is_avi (input))
    return av_rescale_q (input->video->nb_frames % (1 << 30), input->time_base, AV_TIME_BASE_Q);
  return container->duration_estimation_method == AVFMT_DURATION_FROM_STREAM
      ? MAX (container->duration, 0)
      : 0;
}

/* Most demuxers take the end of a truncated file for the end of its streams. A broadcast, though,
 * is recorded from any byte to any byte. */
static gboolean
check_whole (Input *input, int result, GError **error)
{
  InputState *state = input->state;
  const AVIOContext *file = input->container->pb;
  gint64 missing = stated_duration (input) - state->end_time;
  gint64 tolerance =
      DURATION_TOLERANCE + av_rescale_q (1, av_inv_q (input->frame_rate), AV_TIME_BASE_Q);

  if (file && file->error < 0 && file->error != AVERROR_EOF)
    return libav_check (file->error, "Cannot read it", error);
  if (missing > tolerance) {
    return fail (error, "It is damaged or cut short, after %.1f s: about %.0f frames are missing",
        seconds_read (input), av_q2d (input->frame_rate) * missing / AV_TIME_BASE);
  }
  if (result != AVERROR_EOF || input->header.is_damaged ||
      (state->ends_in_broken_packet && !state->timeline))
    return fail (error, "It is damaged or cut short, after %.1f s", seconds_read (input));
  state->faults.ends_abruptly = state->ends_in_broken_packet || input->header.ends_abruptly;
  state->faults.lost_frames =
      MAX (state->faults.lost_frames, state->indexed_packets - state->packets);
  return TRUE;
}

/* A gap alone is no loss: the frame rate may vary. */
static void
count_lost_frames (Input *input, const AVPacket *packet, gboolean leaps)
{
  InputState *state = input->state;
  gint64 period = frame_period (input), duration = packet->duration > 0 ? packet->duration : period;

  state->packets++;
  if (packet->dts != AV_NOPTS_VALUE && state->next_dts != AV_NOPTS_VALUE && !leaps &&
      packet->dts - state->next_dts > period * 3 / 4) {
    if (state->packets - state->last_gap > PACKETS_NEAR_DAMAGE)
      state->frames_in_gap = 0;
    state->frames_in_gap += (packet->dts - state->next_dts + period / 2) / period;
    state->last_gap = state->packets;
  }
  if (packet->dts != AV_NOPTS_VALUE)
    state->next_dts = packet->dts;
  if (state->next_dts != AV_NOPTS_VALUE)
    state->next_dts += duration;

  if (ABS (state->last_complaint - state->last_gap) < PACKETS_NEAR_DAMAGE ||
      (state->complained_at_start && packet->pos < state->read_at_start)) {
    state->faults.lost_frames += state->frames_in_gap;
    state->frames_in_gap = 0;
  }
}

AVPacket *
input_read (Input *input, GError **error)
{
  InputState *state = input->state;
  g_autoptr (AVPacket) packet = g_queue_pop_head (&state->previewed);
  g_autoptr (GError) cause = NULL;
  int result = packet             ? 0
      : state->preview_result < 0 ? state->preview_result
                                  : read_packet (input, packet = av_packet_alloc (), &cause);

  if (cause)
    g_propagate_error (error, g_steal_pointer (&cause));
  else if (result < 0)
    check_whole (input, result, error);
  if (result < 0)
    return NULL;

  const AVStream *stream = input->container->streams[packet->stream_index];
  gboolean leaps = state->timeline && timeline_place (state->timeline, packet, stream);
  gint64 stamp = MAX (packet->pts, packet->dts);

  if (stamp != AV_NOPTS_VALUE) {
    state->end_time = MAX (state->end_time,
        av_rescale_q (stamp + packet->duration, stream->time_base, AV_TIME_BASE_Q));
  }
  state->ends_in_broken_packet = (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
  /* MP4's index has every frame, so its gaps are never losses. */
  if (stream == input->video && !container_is_mp4_family (input->format)) {
    state->faults.leaps += leaps;
    count_lost_frames (input, packet, leaps);
  }
  return g_steal_pointer (&packet);
}

/* Only moves pointers, so it serves frames on the GPU too. A crop that leaves nothing is ignored.
 */
static void
crop_frame (AVFrame *frame, const Crop *crop)
{
  int format = frame->format;

  frame->crop_left = crop->left;
  frame->crop_right = crop->right;
  frame->crop_top = crop->top;
  frame->crop_bottom = crop->bottom;
  frame->format = frame_pixel_format (frame);
  av_frame_apply_cropping (frame, AV_FRAME_CROP_UNALIGNED);
  frame->format = format;
  frame->crop_left = frame->crop_right = frame->crop_top = frame->crop_bottom = 0;
}

void
input_finish_frame (Input *input, AVFrame *frame)
{
  InputState *state = input->state;
  const Header *header = &input->header;
  gint64 period = frame_period (input);

  /* A stream with no container's word on it has only its first frame's, which may not last. */
  if (header->pixel_aspect.num > 0)
    frame->sample_aspect_ratio = header->pixel_aspect;
  else if (!state->timeline || frame->sample_aspect_ratio.num <= 0)
    frame->sample_aspect_ratio =
        av_guess_sample_aspect_ratio (input->container, input->video, frame);
  crop_frame (frame, &header->crop);

  if (FRAME_DURATION (frame) <= 0)
    FRAME_DURATION (frame) = period;
  if (frame->pts == AV_NOPTS_VALUE)
    frame->pts = state->frames > 0 ? state->last_pts + period : 0;
  if (state->frames++ > 0 && frame->pts <= state->last_pts) {
    frame->pts = state->last_pts + 1;
    state->faults.retimed_frames++;
  }
  state->last_pts = frame->pts;
}

InputFaults
input_faults (const Input *input)
{
  return input->state->faults;
}
