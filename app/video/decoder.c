#include "video/decoder.h"

#include "failure.h"
#include "video/pixels.h"

#define FAILURE "Cannot decode it"
#define FRAMES_KEPT_BY_CALLER 2
#define MOST_PACKETS_TO_REPEAT 64

struct Decoder {
  VideoContext *context;
  AVCodecParameters *parameters;
  AVRational time_base;
  int threads;
  gboolean has_alpha_track;

  AVCodecContext *codec;
  char *refusal;  /* why NVDEC is not used */
  GQueue waiting; /* packets, where NULL is the end */
  GQueue sent;    /* to NVDEC since its last frame, for software to repeat if it refuses them */
  gint64 frames, damage;
};

/* Threads that set NVDEC up or take it down at once spin in the driver. */
static GMutex nvdec_lock;

static const AVCodec *
find_software (const Decoder *decoder)
{
  enum AVCodecID id = decoder->parameters->codec_id;

  /* FFmpeg's own decoders leave out WebM's alpha. */
  if (decoder->has_alpha_track && (id == AV_CODEC_ID_VP8 || id == AV_CODEC_ID_VP9))
    return avcodec_find_decoder_by_name (id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
  return avcodec_find_decoder (id);
}

/* FFmpeg's own decoder has the codec's name. For AV1 it is not the first to be found. */
static const AVCodec *
find_nvdec (enum AVCodecID id)
{
  const AVCodec *codec = avcodec_find_decoder_by_name (avcodec_get_name (id));
  const AVCodecHWConfig *config;

  for (int i = 0; codec && (config = avcodec_get_hw_config (codec, i)); i++) {
    if (config->pix_fmt == AV_PIX_FMT_CUDA)
      return codec;
  }
  return NULL;
}

/* NVDEC would give JPEG's 4:2:2 as 4:2:0, and 12 bits in a format that the library lacks. */
static gboolean
nvdec_keeps (enum AVPixelFormat format)
{
  return format == AV_PIX_FMT_YUV420P || format == AV_PIX_FMT_YUVJ420P ||
      format == AV_PIX_FMT_YUV420P10LE;
}

/* FFmpeg asks again without CUDA if the GPU refuses the stream. */
static enum AVPixelFormat
choose_format (AVCodecContext *codec, const enum AVPixelFormat *formats)
{
  Decoder *decoder = codec->opaque;
  g_autoptr (GError) cause = NULL;

  for (; *formats != AV_PIX_FMT_NONE; formats++) {
    if (*formats == AV_PIX_FMT_CUDA && nvdec_keeps (codec->sw_pix_fmt)) {
      g_clear_pointer (&decoder->refusal, g_free);
      libav_check (0, NULL, NULL);
      return AV_PIX_FMT_CUDA;
    }
  }
  if (nvdec_keeps (codec->sw_pix_fmt))
    libav_check (AVERROR (ENOSYS), "NVDEC refused it", &cause);
  else
    fail (&cause, "NVDEC is not used for %s", av_get_pix_fmt_name (codec->sw_pix_fmt));
  g_free (decoder->refusal);
  decoder->refusal = g_strdup (cause->message);
  return formats[-1];
}

static int
get_pinned_frame (AVCodecContext *codec, AVFrame *frame, int flags)
{
  const Decoder *decoder = codec->opaque;
  int width = frame->width, height = frame->height, alignments[AV_NUM_DATA_POINTERS];

  if (!(codec->codec->capabilities & AV_CODEC_CAP_DR1) || codec->hw_frames_ctx ||
      !format_is_yuv (frame->format))
    return avcodec_default_get_buffer2 (codec, frame, flags);
  avcodec_align_dimensions2 (codec, &width, &height, alignments);
  return video_context_get_planes (decoder->context, frame, width, height);
}

static void
close_codec (Decoder *decoder)
{
  g_autoptr (GMutexLocker) locker =
      decoder->codec && decoder->codec->hw_device_ctx ? g_mutex_locker_new (&nvdec_lock) : NULL;

  avcodec_free_context (&decoder->codec);
}

static gboolean
open_codec (Decoder *decoder, const AVCodec *nvdec, GError **error)
{
  const AVCodec *found = nvdec ? nvdec : find_software (decoder);

  if (!found) {
    return fail (error, "There is no decoder for its video (%s)",
        avcodec_get_name (decoder->parameters->codec_id));
  }
  close_codec (decoder);

  AVCodecContext *codec = decoder->codec = avcodec_alloc_context3 (found);
  int result = avcodec_parameters_to_context (codec, decoder->parameters);

  codec->opaque = decoder;
  codec->pkt_timebase = decoder->time_base;
  codec->get_buffer2 = get_pinned_frame;
#if LIBAVCODEC_VERSION_MAJOR < 60
  G_GNUC_BEGIN_IGNORE_DEPRECATIONS
  codec->thread_safe_callbacks = TRUE;
  G_GNUC_END_IGNORE_DEPRECATIONS
#endif
  /* Threads would gain NVDEC nothing, and each would take one of its 32 surfaces. */
  codec->thread_count = nvdec ? 1 : decoder->threads;
  if (nvdec) {
    codec->hw_device_ctx = av_buffer_ref (video_context_codecs (decoder->context));
    codec->get_format = choose_format;
    codec->extra_hw_frames = FRAMES_KEPT_BY_CALLER;
#ifdef AV_HWACCEL_FLAG_UNSAFE_OUTPUT
    /* FFmpeg would copy each frame, in case the caller kept many. */
    codec->hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT;
#endif
  }
  return libav_check (result < 0 ? result : avcodec_open2 (codec, found, NULL), FAILURE, error);
}

Decoder *
decoder_new (VideoContext *context, const AVStream *stream, AVRational time_base, int threads,
    GError **error)
{
  g_autoptr (Decoder) decoder = g_new (Decoder, 1);
  enum AVCodecID id = stream->codecpar->codec_id;
  const AVCodec *nvdec = NULL;

  *decoder = (Decoder){ context, avcodec_parameters_alloc (), time_base, threads,
    av_dict_get (stream->metadata, "alpha_mode", NULL, 0) != NULL };
  if (video_context_codecs (context)) {
    /* NVDEC changes a JPEG's levels, and knows nothing of a second picture for alpha. */
    if (id != AV_CODEC_ID_MJPEG && !decoder->has_alpha_track)
      nvdec = find_nvdec (id);
    if (!nvdec)
      decoder->refusal = g_strdup ("NVDEC is not used for this codec");
  }
  return libav_check (
             avcodec_parameters_copy (decoder->parameters, stream->codecpar), FAILURE, error) &&
          open_codec (decoder, nvdec, error)
      ? g_steal_pointer (&decoder)
      : NULL;
}

static void
clear_packets (GQueue *packets)
{
  g_queue_clear_full (packets, (GDestroyNotify) packet_free);
}

void
decoder_free (Decoder *decoder)
{
  clear_packets (&decoder->waiting);
  clear_packets (&decoder->sent);
  close_codec (decoder);
  avcodec_parameters_free (&decoder->parameters);
  g_free (decoder->refusal);
  g_free (decoder);
}

void
decoder_send (Decoder *decoder, const AVPacket *packet)
{
  /* An empty packet repeats a frame in AVI, but would end the decoder. */
  if (!packet || packet->size > 0)
    g_queue_push_tail (&decoder->waiting, packet ? av_packet_clone (packet) : NULL);
}

void
decoder_flush (Decoder *decoder)
{
  clear_packets (&decoder->waiting);
  clear_packets (&decoder->sent);
  avcodec_flush_buffers (decoder->codec);
}

static int
send_next (Decoder *decoder)
{
  /* The first packets set NVDEC up. */
  gboolean may_set_up = decoder->codec->hw_device_ctx && decoder->frames == 0;
  g_autoptr (GMutexLocker) locker = may_set_up ? g_mutex_locker_new (&nvdec_lock) : NULL;
  g_autoptr (AVPacket) packet = g_queue_pop_head (&decoder->waiting);
  int result = avcodec_send_packet (decoder->codec, packet);

  if (decoder->codec->hw_device_ctx)
    g_queue_push_tail (&decoder->sent, g_steal_pointer (&packet));
  if (decoder->sent.length > MOST_PACKETS_TO_REPEAT)
    packet_free (g_queue_pop_head (&decoder->sent));
  return result;
}

/* The codec would go on in software, but with one thread, and for AV1 not at all. */
static gboolean
must_start_again (const Decoder *decoder)
{
  return decoder->refusal && decoder->codec->hw_device_ctx &&
      (decoder->frames == 0 || decoder->codec->codec_id == AV_CODEC_ID_AV1);
}

static gboolean
start_again_in_software (Decoder *decoder, GError **error)
{
  while (decoder->sent.length > 0)
    g_queue_push_head (&decoder->waiting, g_queue_pop_tail (&decoder->sent));
  return open_codec (decoder, NULL, error);
}

/* The library takes no rows that are stored from the bottom up. */
static AVFrame *
copy_top_down (Decoder *decoder, const AVFrame *frame, GError **error)
{
  g_autoptr (AVFrame) copy = video_context_new_frame (
      decoder->context, frame->format, frame->width, frame->height, FALSE, error);

  return copy && libav_check (av_frame_copy (copy, frame), FAILURE, error) &&
          libav_check (av_frame_copy_props (copy, frame), FAILURE, error)
      ? g_steal_pointer (&copy)
      : NULL;
}

static AVFrame *
finish_frame (Decoder *decoder, AVFrame *frame, GError **error)
{
  clear_packets (&decoder->sent);
  decoder->damage +=
      decoder->frames++ > 0 && (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT);
  frame->pts = frame->best_effort_timestamp;
  frame_normalize_range (frame);
  if (frame->hw_frames_ctx && !video_context_device (decoder->context)->is_gpu)
    return frame_to_host (decoder->context, frame, error);
  return frame->linesize[0] < 0 ? copy_top_down (decoder, frame, error) : av_frame_clone (frame);
}

AVFrame *
decoder_receive (Decoder *decoder, GError **error)
{
  g_autoptr (AVFrame) frame = av_frame_alloc ();

  for (;;) {
    int result = avcodec_receive_frame (decoder->codec, frame);

    if (result >= 0)
      return finish_frame (decoder, frame, error);
    if (result == AVERROR_EOF || (result == AVERROR (EAGAIN) && decoder->waiting.length == 0))
      return NULL;
    if (result == AVERROR (EAGAIN))
      result = send_next (decoder);

    if (must_start_again (decoder)) {
      if (!start_again_in_software (decoder, error))
        return NULL;
    } else if (result == AVERROR_INVALIDDATA || result == -1) {
      /* A stream may begin in the middle of a group of pictures. Older decoders give -1. */
      decoder->damage += decoder->frames > 0;
      libav_check (0, NULL, NULL);
    } else if (!libav_check (result, FAILURE, error)) {
      return NULL;
    }
  }
}

gint64
decoder_count_damage (const Decoder *decoder)
{
  return decoder->damage;
}

AVCodecContext *
decoder_context (const Decoder *decoder)
{
  return decoder->codec;
}

char *
decoder_describe (const Decoder *decoder)
{
  const char *name = decoder->codec->codec->name;

  if (decoder->refusal)
    return g_strdup_printf ("%s (%s)", name, decoder->refusal);
  return g_strdup (decoder->codec->hw_device_ctx ? "NVDEC" : name);
}
