/* The codec is given the frames' numbers as their times, and its packets get the true times back.
 * Before FFmpeg 7.1, NVENC's dts is right in no other time base, and several codecs take none. */

#include "video/encoder.h"

#include "failure.h"
#include "video/captions.h"
#include "video/encoder-setup.h"
#include "video/pixels.h"

#define FAILURE "Cannot encode it"
/* More than any codec holds back. */
#define REMEMBERED_FRAMES 1024

typedef struct {
  gint64 pts, duration;
  GBytes *captions;
} SentFrame;

struct Encoder {
  VideoContext *context;
  EncoderSetup setup;
  Converter *converter;
  gboolean is_live;
  gint64 period; /* in the packets' time base */
  SentFrame sent[REMEMBERED_FRAMES];
  gint64 frames;
  GQueue packets;
};

Encoder *
encoder_new (
    VideoContext *context, const EncoderSettings *settings, const AVFrame *first, GError **error)
{
  g_autoptr (Encoder) encoder = g_new0 (Encoder, 1);

  encoder->context = context;
  encoder->converter = converter_new (settings->time_base);
  encoder->is_live = settings->is_live;
  encoder->period = MAX (av_rescale_q (1, av_inv_q (settings->frame_rate), settings->time_base), 1);
  return encoder_setup_init (&encoder->setup, context, settings, first, error)
      ? g_steal_pointer (&encoder)
      : NULL;
}

void
encoder_free (Encoder *encoder)
{
  for (int i = 0; i < REMEMBERED_FRAMES; i++)
    g_bytes_unref (encoder->sent[i].captions);
  g_queue_clear_full (&encoder->packets, (GDestroyNotify) packet_free);
  converter_free (encoder->converter);
  encoder_setup_clear (&encoder->setup);
  g_free (encoder);
}

const AVCodecContext *
encoder_context (const Encoder *encoder)
{
  return encoder->setup.codec;
}

enum AVPixelFormat
encoder_pixel_format (const Encoder *encoder)
{
  return encoder->setup.format.format;
}

int
encoder_get_parameters (const Encoder *encoder, AVCodecParameters *parameters)
{
  int result = avcodec_parameters_from_context (parameters, encoder->setup.codec);

  if (parameters->format == AV_PIX_FMT_CUDA)
    parameters->format = encoder_pixel_format (encoder);
  return result;
}

char *
encoder_describe (const Encoder *encoder)
{
  const char *name = encoder->setup.codec->codec->name, *refusal = encoder->setup.refusal;

  return refusal ? g_strdup_printf ("%s (%s)", name, refusal) : g_strdup (name);
}

void
encoder_set_max_bit_rate (Encoder *encoder, gint64 bits_a_second)
{
  /* One that was opened with no limit would find its buffer empty, and ruin the next frame. */
  if (encoder->setup.codec->rc_max_rate > 0)
    encoder_setup_limit_rate (encoder->setup.codec, bits_a_second);
}

/* The dts of the first packets lies before the first frame. */
static gint64
true_time (const Encoder *encoder, gint64 number)
{
  return number < 0 ? encoder->sent[0].pts + number * encoder->period
                    : encoder->sent[number % REMEMBERED_FRAMES].pts;
}

static gboolean
finish_packet (Encoder *encoder, AVPacket *packet, GError **error)
{
  gint64 pts = packet->pts, dts = packet->dts == AV_NOPTS_VALUE ? pts : packet->dts;

  if (pts < 0 || pts >= encoder->frames || dts > pts || dts < encoder->frames - REMEMBERED_FRAMES)
    return fail (error, "%s gives a frame a wrong time", encoder->setup.codec->codec->name);

  const SentFrame *sent = &encoder->sent[pts % REMEMBERED_FRAMES];

  packet->pts = sent->pts;
  packet->dts = true_time (encoder, dts);
  packet->duration = sent->duration;
  return !sent->captions ||
      libav_check (captions_add_to_hevc (packet, sent->captions), FAILURE, error);
}

static gboolean
encode (Encoder *encoder, const AVFrame *frame, GError **error)
{
  int result = avcodec_send_frame (encoder->setup.codec, frame);

  while (result >= 0) {
    g_autoptr (AVPacket) packet = av_packet_alloc ();

    result = avcodec_receive_packet (encoder->setup.codec, packet);
    if (result == AVERROR (EAGAIN) || result == AVERROR_EOF)
      return TRUE;
    if (result >= 0 && !finish_packet (encoder, packet, error))
      return FALSE;
    if (result >= 0)
      g_queue_push_tail (&encoder->packets, g_steal_pointer (&packet));
  }
  return libav_check (result, FAILURE, error);
}

static gboolean
number_and_encode (Encoder *encoder, AVFrame *frame, GError **error)
{
  const AVCodecContext *codec = encoder->setup.codec;
  const AVFrameSideData *captions = av_frame_get_side_data (frame, AV_FRAME_DATA_A53_CC);
  SentFrame *sent = &encoder->sent[encoder->frames % REMEMBERED_FRAMES];

  g_bytes_unref (sent->captions);
  *sent = (SentFrame){ frame->pts, FRAME_DURATION (frame) };
  if (captions && codec->codec_id == AV_CODEC_ID_HEVC) {
    sent->captions = g_bytes_new (captions->data, captions->size);
    av_frame_remove_side_data (frame, AV_FRAME_DATA_A53_CC);
  }
  frame->pts = encoder->frames++;
  FRAME_DURATION (frame) = 1;
  frame->format = codec->pix_fmt;
  frame->quality = codec->global_quality;
  frame->repeat_pict = 0;
  if (!encoder->is_live || frame->pict_type != AV_PICTURE_TYPE_I)
    frame->pict_type = AV_PICTURE_TYPE_NONE;
  return encode (encoder, frame, error);
}

/* The library downloads and tone-maps, and on the way converts as far as it can. */
static AVFrame *
bring_to_host (Encoder *encoder, const AVFrame *frame, GError **error)
{
  const EncoderSetup *setup = &encoder->setup;
  enum AVPixelFormat format = format_for_library (setup->format.format, PIXELS_MOVE);
  g_autoptr (AVFrame) result =
      video_context_new_frame (encoder->context, format, frame->width, frame->height, FALSE, error);

  if (!result || !libav_check (av_frame_copy_props (result, frame), FAILURE, error))
    return NULL;
  result->colorspace = setup->format.matrix;
  result->color_range = setup->format.range;
  if (setup->tone_maps) {
    result->color_trc = AVCOL_TRC_BT709;
    result->color_primaries = AVCOL_PRI_BT709;
    av_frame_remove_side_data (result, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    av_frame_remove_side_data (result, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
  }
  return video_context_convert (encoder->context, frame, result, error) ? g_steal_pointer (&result)
                                                                        : NULL;
}

static gboolean
convert (Encoder *encoder, const AVFrame *frame, GError **error)
{
  const EncoderSetup *setup = &encoder->setup;
  gboolean needs_library =
      (frame->hw_frames_ctx && !setup->codec->hw_frames_ctx) || setup->tone_maps;
  g_autoptr (AVFrame) copy =
      needs_library ? bring_to_host (encoder, frame, error) : av_frame_clone (frame);

  if (!copy)
    return FALSE;
  /* An odd size loses its last row or column, which is better than scaling. */
  if (encoder->is_live && (copy->width & ~1) == setup->format.width &&
      (copy->height & ~1) == setup->format.height) {
    copy->width = setup->format.width;
    copy->height = setup->format.height;
  }
  return converter_send (encoder->converter, copy, &setup->format, error);
}

gboolean
encoder_send (Encoder *encoder, const AVFrame *frame, GError **error)
{
  if (frame ? !convert (encoder, frame, error)
            : !converter_send (encoder->converter, NULL, NULL, error))
    return FALSE;
  for (;;) {
    g_autoptr (AVFrame) converted = converter_receive (encoder->converter);

    if (!converted)
      return frame || encode (encoder, NULL, error);
    if (!number_and_encode (encoder, converted, error))
      return FALSE;
  }
}

AVPacket *
encoder_receive (Encoder *encoder)
{
  return g_queue_pop_head (&encoder->packets);
}
