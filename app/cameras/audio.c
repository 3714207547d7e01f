#include "cameras/audio.h"

#include <libavutil/audio_fifo.h>
#include <libavutil/opt.h>
#include <libswresample/swresample.h>

#include "failure.h"

/* At a camera's own 8 kHz, AAC would lag the video by 0.3 s. */
#define RATE 48000
#define BITS_FOR_A_CHANNEL 48000
#define LONGEST_WAIT G_TIME_SPAN_SECOND
/* Timing errors up to the first are ignored, and gaps up to the second are filled. */
#define TOLERANCE (G_TIME_SPAN_SECOND / 10)
#define LONGEST_SILENCE (2 * G_TIME_SPAN_SECOND)

#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100)
#define CHANNELS(object) ((object)->ch_layout.nb_channels)
#define SET_CHANNELS(object, count) av_channel_layout_default (&(object)->ch_layout, count)
#else
#define CHANNELS(object) ((object)->channels)
#define SET_CHANNELS(object, count) \
  ((object)->channel_layout = av_get_default_channel_layout ((object)->channels = (count)))
#endif

struct Audio {
  AVCodecParameters *copied;
  AVCodecContext *decoder, *encoder;
  SwrContext *resampler;
  AVAudioFifo *samples;
  gint64 end; /* of those samples, in the encoder's time base */
  gboolean has_been_heard;
  GQueue packets;
};

static gboolean
can_be_copied (const AVCodecParameters *source)
{
  if (source->sample_rate <= 0 || CHANNELS (source) <= 0)
    return FALSE;
  switch (source->codec_id) {
    case AV_CODEC_ID_AAC:
    case AV_CODEC_ID_OPUS:
      return source->extradata_size > 0;
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_MP2:
    case AV_CODEC_ID_MP3:
    case AV_CODEC_ID_PCM_ALAW:
    case AV_CODEC_ID_PCM_MULAW:
    case AV_CODEC_ID_PCM_S16BE:
    case AV_CODEC_ID_PCM_S16LE:
      return TRUE;
    default:
      return FALSE;
  }
}

static int
open_decoder (Audio *audio, const AVCodecParameters *source)
{
  const AVCodec *codec = avcodec_find_decoder (source->codec_id);

  if (!codec)
    return AVERROR_DECODER_NOT_FOUND;
  audio->decoder = avcodec_alloc_context3 (codec);

  int result = avcodec_parameters_to_context (audio->decoder, source);

  audio->decoder->pkt_timebase = AV_TIME_BASE_Q;
  return result < 0 ? result : avcodec_open2 (audio->decoder, codec, NULL);
}

static int
open_encoder (Audio *audio, int channels)
{
  const AVCodec *codec = avcodec_find_encoder_by_name ("aac");

  if (!codec)
    return AVERROR_ENCODER_NOT_FOUND;

  AVCodecContext *encoder = audio->encoder = avcodec_alloc_context3 (codec);

  SET_CHANNELS (encoder, channels);
  encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
  encoder->sample_rate = RATE;
  encoder->time_base = av_make_q (1, RATE);
  encoder->bit_rate = (gint64) BITS_FOR_A_CHANNEL * channels;
  encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  av_opt_set (encoder, "aac_coder", "fast", AV_OPT_SEARCH_CHILDREN);
  audio->resampler = swr_alloc ();
  audio->samples = av_audio_fifo_alloc (encoder->sample_fmt, channels, RATE / 10);
  return avcodec_open2 (encoder, codec, NULL);
}

Audio *
audio_new (const AVCodecParameters *source, gboolean needs_aac, GError **error)
{
  Audio *audio = g_new0 (Audio, 1);
  int result = open_decoder (audio, source);

  if (result >= 0 && can_be_copied (source))
    result = avcodec_parameters_copy (audio->copied = avcodec_parameters_alloc (), source);
  if (result >= 0 && (needs_aac || !audio->copied))
    result = open_encoder (audio, CHANNELS (source) > 1 ? 2 : 1);
  if (!libav_check (result, avcodec_get_name (source->codec_id), error))
    g_clear_pointer (&audio, audio_free);
  return audio;
}

void
audio_free (Audio *audio)
{
  avcodec_parameters_free (&audio->copied);
  avcodec_free_context (&audio->decoder);
  avcodec_free_context (&audio->encoder);
  swr_free (&audio->resampler);
  g_clear_pointer (&audio->samples, av_audio_fifo_free);
  g_queue_clear_full (&audio->packets, (GDestroyNotify) packet_free);
  g_free (audio);
}

void
audio_describe (const Audio *audio, Tracks *tracks)
{
  if (audio->copied) {
    avcodec_parameters_copy (
        tracks->codecs[TRACK_AUDIO] = avcodec_parameters_alloc (), audio->copied);
  }
  if (audio->encoder) {
    avcodec_parameters_from_context (
        tracks->codecs[TRACK_AAC] = avcodec_parameters_alloc (), audio->encoder);
  }
}

/* With no samples yet. */
static AVFrame *
new_frame (const Audio *audio)
{
  AVFrame *frame = av_frame_alloc ();

  SET_CHANNELS (frame, CHANNELS (audio->encoder));
  frame->format = audio->encoder->sample_fmt;
  frame->sample_rate = RATE;
  return frame;
}

static void
encode (Audio *audio, const AVFrame *more)
{
  AVCodecContext *encoder = audio->encoder;
  int written = av_audio_fifo_write (audio->samples, (void **) more->data, more->nb_samples);

  audio->end += MAX (written, 0);
  while (av_audio_fifo_size (audio->samples) >= encoder->frame_size) {
    g_autoptr (AVFrame) frame = new_frame (audio);
    g_autoptr (AVPacket) packet = av_packet_alloc ();

    frame->pts = audio->end - av_audio_fifo_size (audio->samples);
    frame->nb_samples = encoder->frame_size;
    if (av_frame_get_buffer (frame, 0) < 0)
      return;
    av_audio_fifo_read (audio->samples, (void **) frame->data, frame->nb_samples);
    if (avcodec_send_frame (encoder, frame) >= 0 && avcodec_receive_packet (encoder, packet) >= 0) {
      av_packet_rescale_ts (packet, encoder->time_base, AV_TIME_BASE_Q);
      packet->stream_index = TRACK_AAC;
      g_queue_push_tail (&audio->packets, g_steal_pointer (&packet));
    }
  }
}

static gint64
end_time (const Audio *audio)
{
  return av_rescale (audio->end, G_TIME_SPAN_SECOND, RATE);
}

static void
be_silent_until (Audio *audio, gint64 time)
{
  g_autoptr (AVFrame) silence = new_frame (audio);
  gint64 end = av_rescale (time, RATE, G_TIME_SPAN_SECOND);

  if (time - end_time (audio) > LONGEST_SILENCE) {
    av_audio_fifo_reset (audio->samples);
    audio->end = end;
  }
  silence->nb_samples = MAX (end - audio->end, 0);
  if (silence->nb_samples > 0 && av_frame_get_buffer (silence, 0) >= 0) {
    av_samples_set_silence (
        silence->data, 0, silence->nb_samples, CHANNELS (silence), silence->format);
    encode (audio, silence);
  }
}

void
audio_keep_up (Audio *audio, gint64 time)
{
  if (audio->encoder)
    be_silent_until (audio, time - (audio->has_been_heard ? LONGEST_WAIT : TOLERANCE));
}

static void
convert (Audio *audio, AVFrame *frame)
{
  g_autoptr (AVFrame) converted = new_frame (audio);
  int channels = CHANNELS (frame);

  audio->has_been_heard = TRUE;
  if (frame->pts != AV_NOPTS_VALUE && frame->pts < end_time (audio) - TOLERANCE)
    return;
  if (frame->pts > end_time (audio) + TOLERANCE)
    be_silent_until (audio, frame->pts);
  /* The resampler needs an order of the channels, which most cameras do not state. */
  SET_CHANNELS (frame, channels);
  if (swr_convert_frame (audio->resampler, converted, frame) >= 0)
    encode (audio, converted);
  else
    swr_close (audio->resampler); /* and the next frame sets it up anew */
}

void
audio_send (Audio *audio, const AVPacket *packet)
{
  if (audio->copied)
    g_queue_push_tail (&audio->packets, av_packet_clone (packet));
  if (audio->encoder && packet->size > 0 && avcodec_send_packet (audio->decoder, packet) >= 0) {
    g_autoptr (AVFrame) frame = av_frame_alloc ();

    while (avcodec_receive_frame (audio->decoder, frame) >= 0)
      convert (audio, frame);
  }
  libav_check (0, NULL, NULL);
}

AVPacket *
audio_receive (Audio *audio)
{
  return g_queue_pop_head (&audio->packets);
}
