#include "media/decoder.h"

#include <libavutil/hwcontext.h>

#include "failure.h"
#include "media/device.h"
#include "media/pixels.h"

/* Each thread holds a frame back. */
#define FEW_THREADS 3

static const AVCodec *
find_decoder (const AVStream *stream)
{
  enum AVCodecID id = stream->codecpar->codec_id;

  /* FFmpeg's own decoders leave out WebM's alpha. */
  if (av_dict_get (stream->metadata, "alpha_mode", NULL, 0) &&
      (id == AV_CODEC_ID_VP8 || id == AV_CODEC_ID_VP9))
    return avcodec_find_decoder_by_name (id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
  return avcodec_find_decoder (id);
}

/* NVIDIA's decoder gives JPEG's 4:2:2 as 4:2:0, and deep 4:4:4 in a format of 16 bits. */
static gboolean
suits_gpu (const AVCodecParameters *video)
{
  return video->format == AV_PIX_FMT_YUV420P || video->format == AV_PIX_FMT_YUV420P10LE ||
      (video->format == AV_PIX_FMT_YUVJ420P && video->codec_id != AV_CODEC_ID_MJPEG);
}

AVCodecContext *
decoder_open (const AVStream *stream, AVRational time_base, DecodeMode mode, GError **error)
{
  const AVCodec *codec = find_decoder (stream);

  if (!codec) {
    fail (error, "There is no decoder for its video (%s)",
        avcodec_get_name (stream->codecpar->codec_id));
    return NULL;
  }

  AVCodecContext *decoder = avcodec_alloc_context3 (codec);
  int result = avcodec_parameters_to_context (decoder, stream->codecpar);

  decoder->pkt_timebase = time_base;
  decoder->thread_count = mode == DECODE_PHOTO ? 1 : mode == DECODE_LIVE ? FEW_THREADS : 0;
  /* FFmpeg goes on in software if the GPU refuses the stream. */
  if (mode != DECODE_PHOTO && device_for_codecs () && suits_gpu (stream->codecpar))
    decoder->hw_device_ctx = av_buffer_ref (device_for_codecs ());
  /* It would otherwise fill in the rest of a JPEG that is cut short. */
  if (mode == DECODE_PHOTO && codec->id == AV_CODEC_ID_MJPEG)
    decoder->err_recognition = AV_EF_EXPLODE;

  if (!libav_check (
          result < 0 ? result : avcodec_open2 (decoder, codec, NULL), "Cannot decode it", error))
    avcodec_free_context (&decoder);
  return decoder;
}

/* Replaces a frame that is on the GPU, or is stored from the bottom up, with a plain one. */
static int
make_plain (AVFrame *frame)
{
  g_autoptr (AVFrame) plain = av_frame_alloc ();
  int result;

  if (frame->hw_frames_ctx) {
    result = av_hwframe_transfer_data (plain, frame, 0);
  } else {
    plain->format = frame->format;
    plain->width = frame->width;
    plain->height = frame->height;
    if ((result = av_frame_get_buffer (plain, 0)) >= 0)
      result = av_frame_copy (plain, frame);
  }
  if (result < 0 || (result = av_frame_copy_props (plain, frame)) < 0)
    return result;
  av_frame_unref (frame);
  av_frame_move_ref (frame, plain);
  return 0;
}

int
decoder_receive (AVCodecContext *decoder, AVFrame *frame)
{
  int result = avcodec_receive_frame (decoder, frame);

  if (result >= 0 && (frame->hw_frames_ctx || frame->linesize[0] < 0))
    result = make_plain (frame);
  if (result >= 0)
    frame_normalise_range (frame);
  return result;
}

gboolean
decoder_is_on_gpu (const AVCodecContext *decoder)
{
  return decoder->pix_fmt == AV_PIX_FMT_CUDA;
}
