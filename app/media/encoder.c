#include "media/encoder.h"

#include <libavutil/opt.h>
#include <math.h>

#include "failure.h"
#include "media/converter.h"
#include "media/device.h"
#include "media/hdr.h"
#include "media/pixels.h"
#include "options.h"

#define FAILURE "Cannot encode it"
#define LIVE_KEYFRAME_SECONDS 1

typedef struct {
  enum AVCodecID codec;
  const char *name;
  const char *knob; /* the option for quality; NULL for FFmpeg's quantiser scale */
  int best, worst;  /* its values at a quality of 100 and of 0 */
  const char *settings, *live_settings;
} Recipe;

/* For each codec, in the order in which they are tried. */
static const Recipe recipes[] = {
  { AV_CODEC_ID_H264, "h264_nvenc", "cq", 14, 51, "preset=p5:rc=vbr:b=0",
      "preset=p4:tune=ll:rc=vbr:b=0:bf=0:delay=0:zerolatency=1:forced-idr=1" },
  { AV_CODEC_ID_H264, "libx264", "crf", 13, 51, "preset=fast",
      "preset=veryfast:tune=zerolatency:forced-idr=1" },
  { AV_CODEC_ID_HEVC, "hevc_nvenc", "cq", 14, 51, "preset=p5:rc=vbr:b=0" },
  { AV_CODEC_ID_HEVC, "libx265", "crf", 13, 51, "preset=fast" },
  { AV_CODEC_ID_AV1, "av1_nvenc", "cq", 16, 51, "preset=p5:rc=vbr:b=0" },
  { AV_CODEC_ID_AV1, "libsvtav1", "crf", 14, 63, "preset=8" },
  { AV_CODEC_ID_AV1, "libaom-av1", "crf", 12, 63, "b=0:cpu-used=6:row-mt=1" },
  { AV_CODEC_ID_VP9, "libvpx-vp9", "crf", 12, 63, "b=0:cpu-used=4:row-mt=1" },
  { AV_CODEC_ID_VP8, "libvpx", "qmax", 6, 63, "b=200M:qmin=0:cpu-used=4:auto-alt-ref=0" },
  { AV_CODEC_ID_THEORA, "libtheora", NULL, 10, 1 },
  { AV_CODEC_ID_MJPEG, "mjpeg", NULL, 0, 14, "qmin=1:strict=unofficial" },
  { AV_CODEC_ID_WEBP, "libwebp", "quality", 100, 40 },
  { AV_CODEC_ID_PNG, "png", .settings = "pred=paeth" },
  { AV_CODEC_ID_APNG, "apng", .settings = "pred=paeth" },
  { AV_CODEC_ID_TIFF, "tiff", .settings = "compression_algo=deflate" },
  { AV_CODEC_ID_PRORES, "prores_ks" },
};

/* For MPEG-2, MPEG-4 and their kin. A lossless encoder ignores it. */
static const Recipe plain_recipe = { .best = 1, .worst = 15, .settings = "qmin=1" };

struct Encoder {
  EncoderPlan plan;
  AVCodecContext *context;
  Converter *converter;
  GHashTable *durations; /* by time: encoders forget them, and the last frame's would be lost */
  gint64 frames, last_pts, last_keyframe;
  gint64 remainder; /* of the first frame's time, where the codec's clock is coarser */
};

gboolean
encoder_exists (enum AVCodecID codec)
{
  return avcodec_find_encoder (codec) != NULL;
}

static gboolean
is_x26x (const AVCodec *codec)
{
  return g_str_has_prefix (codec->name, "libx26");
}

static enum AVPixelFormat
choose_format (const EncoderPlan *plan, const AVCodec *codec, const AVFrame *frame)
{
  static const enum AVPixelFormat jpeg_formats[] = { AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUV422P,
    AV_PIX_FMT_YUV444P, AV_PIX_FMT_NONE };
  const enum AVPixelFormat *formats = encoder_pixel_formats (codec);
  enum AVPixelFormat wanted = plan->stored_format;
  gboolean is_deep = format_depth (wanted) > 8;
  gboolean is_for_players = codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_VP9;

  if (codec->id == AV_CODEC_ID_GIF)
    return AV_PIX_FMT_PAL8;
  if (codec->id == AV_CODEC_ID_MJPEG)
    return format_nearest (
        av_pix_fmt_desc_get (wanted)->nb_components < 3 ? AV_PIX_FMT_YUV420P : wanted,
        jpeg_formats);

  /* Video from a camera or from another codec must play everywhere. */
  if (is_for_players && wanted != AV_PIX_FMT_NV12 &&
      (plan->is_live || codec->id != plan->source->video->codecpar->codec_id))
    wanted = is_deep ? AV_PIX_FMT_YUV420P10LE : AV_PIX_FMT_YUV420P;
  /* These halve only even sizes. */
  if (is_x26x (codec) && (frame->width | frame->height) & 1 && format_is_yuv (wanted))
    wanted = is_deep ? AV_PIX_FMT_YUV444P10LE : AV_PIX_FMT_YUV444P;
  return formats ? format_nearest (wanted, formats) : wanted;
}

static AVRational
choose_time_base (const EncoderPlan *plan)
{
  AVRational time_base = plan->source->time_base;

  if (plan->counts_frames || plan->codec == AV_CODEC_ID_MPEG1VIDEO ||
      plan->codec == AV_CODEC_ID_MPEG2VIDEO || plan->codec == AV_CODEC_ID_THEORA)
    return av_inv_q (plan->source->frame_rate);
  /* MPEG-4 has 16 bits for it. */
  return plan->codec == AV_CODEC_ID_MPEG4 && time_base.den > G_MAXUINT16 ? av_make_q (1, 60000)
                                                                         : time_base;
}

static void
describe_frames (AVCodecContext *context, const Shape *shape, const AVFrame *frame)
{
  gboolean same_model = format_is_yuv (shape->format) == format_is_yuv (frame->format);
  gboolean is_jpeg = context->codec_id == AV_CODEC_ID_MJPEG;

  context->width = shape->width;
  context->height = shape->height;
  context->pix_fmt = is_jpeg ? format_jpeg_variant (shape->format) : shape->format;
  context->sample_aspect_ratio = frame->sample_aspect_ratio;
  context->color_primaries = frame->color_primaries;
  context->color_trc = frame->color_trc;
  context->chroma_sample_location = frame->chroma_location;
  context->color_range = same_model && !is_jpeg ? frame->color_range : shape->range;
  context->colorspace = same_model && !is_jpeg ? frame->colorspace
      : format_is_yuv (shape->format)          ? shape->matrix
                                               : AVCOL_SPC_RGB;
  /* Players guess an untagged matrix from the size, which may have changed. */
  if (options_change_layout () && format_is_yuv (shape->format))
    context->colorspace = shape->matrix;

  context->field_order = AV_FIELD_PROGRESSIVE;
  if (FRAME_IS_INTERLACED (frame)) {
    context->field_order = FRAME_IS_TOP_FIRST (frame) ? AV_FIELD_TT : AV_FIELD_BB;
    if (!is_jpeg)
      context->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
  }
}

static void
set_quality (AVCodecContext *context, const Recipe *recipe, AVDictionary **settings)
{
  double value = recipe->worst + (recipe->best - recipe->worst) * options.quality / 100.0;

  if (recipe->knob) {
    av_dict_set_int (settings, recipe->knob, lround (value), 0);
  } else if (recipe->worst > 0) {
    context->flags |= AV_CODEC_FLAG_QSCALE;
    context->global_quality = FF_QP2LAMBDA * MAX (lround (value), 1);
  }
}

/* What the source's codec has beyond its pixel format. */
static void
set_variant (const EncoderPlan *plan, const AVCodec *codec, const Hdr *hdr, AVDictionary **settings)
{
  const AVCodecParameters *video = plan->source->video->codecpar;

  if ((codec->id == AV_CODEC_ID_PRORES || codec->id == AV_CODEC_ID_DNXHD) &&
      codec->id == video->codec_id && video->profile >= 0) {
    av_dict_set_int (settings, "profile", video->profile, 0);
    av_dict_set_int (settings, "b", video->bit_rate, 0);
  }
  if (codec->id == AV_CODEC_ID_TIFF && plan->dpi > 0)
    av_dict_set_int (settings, "dpi", MIN (plan->dpi, G_MAXUINT16), 0);
  if (codec->id == AV_CODEC_ID_WEBP && !format_is_yuv (plan->stored_format))
    av_dict_set (settings, "lossless", "1", 0);
  if (is_x26x (codec) && codec->id == AV_CODEC_ID_HEVC) {
    g_autofree char *tags = hdr_to_parameters (hdr, "master-display", "max-cll");
    g_autofree char *parameters = g_strconcat (tags, "log-level=none", NULL);

    av_dict_set (settings, "x265-params", parameters, 0);
  } else if (is_x26x (codec) && (hdr->display || hdr->light)) {
    g_autofree char *tags = hdr_to_parameters (hdr, "mastering-display", "cll");

    av_dict_set (settings, "x264-params", tags, 0);
  }
}

/* A GPU takes long to refuse an encoder, so it is not asked again for each clip or reconnection.
 * One that is only busy gives another error. */
static int
open_codec (AVCodecContext *context, AVDictionary **settings)
{
  static GData *refused;
  g_autofree char *request = g_strdup_printf ("%s %dx%d %d %d", context->codec->name,
      context->width, context->height, context->pix_fmt, context->field_order);
  gboolean is_on_gpu = context->hw_device_ctx != NULL;

  if (is_on_gpu && g_datalist_get_data (&refused, request))
    return AVERROR (ENOSYS);

  int result = avcodec_open2 (context, NULL, settings);

  if (is_on_gpu && result == AVERROR (ENOSYS))
    g_datalist_set_data (&refused, request, GINT_TO_POINTER (TRUE));
  return result;
}

static gboolean on_converted (AVFrame *frame, gpointer user_data, GError **error);

static gboolean
open_with (Encoder *encoder, const Recipe *recipe, const AVCodec *codec, const AVFrame *frame,
    GError **error)
{
  const EncoderPlan *plan = &encoder->plan;
  const Source *source = plan->source;
  gboolean is_nvidia = g_str_has_suffix (codec->name, "_nvenc");
  Shape shape = shape_of (frame, choose_format (plan, codec, frame));
  Hdr hdr = hdr_find (source->video, frame);
  g_autoptr (AVDictionary) settings = NULL;

  /* NVENC would drop HDR10's metadata, pad odd sizes, and make 4:4:4 of 4:2:2. */
  if (is_nvidia &&
      (!device_for_codecs () || hdr.display || hdr.light || (shape.width | shape.height) & 1 ||
          av_pix_fmt_desc_get (shape.format)->log2_chroma_h != 1))
    return fail (error, "There is no software encoder for %s", avcodec_get_name (codec->id));
  if (plan->is_same_kind && codec->id != AV_CODEC_ID_GIF &&
      (format_depth (shape.format) < format_depth (plan->stored_format) ||
          (format_has_alpha (plan->stored_format) && !format_has_alpha (shape.format)))) {
    return fail (error,
        "The encoder %s cannot keep its pixels (%s): name another kind of file with -o",
        codec->name, av_get_pix_fmt_name (plan->stored_format));
  }
  /* These formats have one matrix, and one range. */
  if (codec->id == AV_CODEC_ID_MJPEG ||
      (codec->id == AV_CODEC_ID_WEBP && format_is_yuv (shape.format))) {
    shape.matrix = AVCOL_SPC_BT470BG;
    shape.range = codec->id == AV_CODEC_ID_MJPEG ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  }

  AVCodecContext *context = avcodec_alloc_context3 (codec);

  describe_frames (context, &shape, frame);
  context->time_base = choose_time_base (plan);
  context->framerate = source->frame_rate;
  context->thread_count = source_is_photo (source) ? 1 : 0;
  if (plan->wants_global_header)
    context->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  if (is_nvidia)
    context->hw_device_ctx = av_buffer_ref (device_for_codecs ());
  av_dict_parse_string (&settings,
      plan->is_live && recipe->live_settings ? recipe->live_settings : recipe->settings, "=", ":",
      0);
  set_quality (context, recipe, &settings);
  set_variant (plan, codec, &hdr, &settings);

  if (!libav_check (open_codec (context, &settings), FAILURE, error)) {
    avcodec_free_context (&context);
    return FALSE;
  }
  encoder->context = context;
  encoder->converter = converter_new (&shape, source->time_base, on_converted, encoder);
  return TRUE;
}

Encoder *
encoder_new (const EncoderPlan *plan, const AVFrame *first, GError **error)
{
  g_autoptr (Encoder) encoder = g_new0 (Encoder, 1);
  g_autoptr (GError) cause = NULL;
  const AVCodec *codec;

  encoder->plan = *plan;
  encoder->durations = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  for (const Recipe *recipe = recipes; recipe < recipes + G_N_ELEMENTS (recipes); recipe++) {
    if (recipe->codec == plan->codec && (codec = avcodec_find_encoder_by_name (recipe->name))) {
      g_clear_error (&cause);
      if (open_with (encoder, recipe, codec, first, &cause))
        return g_steal_pointer (&encoder);
    }
  }

  if (cause)
    g_propagate_error (error, g_steal_pointer (&cause));
  else if (!(codec = avcodec_find_encoder (plan->codec)))
    fail (error, "There is no encoder for %s: name another kind of file with -o",
        avcodec_get_name (plan->codec));
  else if (open_with (encoder, &plain_recipe, codec, first, error))
    return g_steal_pointer (&encoder);
  return NULL;
}

void
encoder_free (Encoder *encoder)
{
  g_clear_pointer (&encoder->converter, converter_free);
  avcodec_free_context (&encoder->context);
  g_hash_table_unref (encoder->durations);
  g_free (encoder);
}

const AVCodecContext *
encoder_context (const Encoder *encoder)
{
  return encoder->context;
}

static gboolean
encode (Encoder *encoder, const AVFrame *frame, GError **error)
{
  int result = avcodec_send_frame (encoder->context, frame);

  while (result >= 0) {
    g_autoptr (AVPacket) packet = av_packet_alloc ();

    result = avcodec_receive_packet (encoder->context, packet);
    if (result == AVERROR (EAGAIN) || result == AVERROR_EOF)
      return TRUE;
    if (result < 0)
      break;
    packet->duration = GPOINTER_TO_SIZE (g_hash_table_lookup (encoder->durations, &packet->pts));
    g_hash_table_remove (encoder->durations, &packet->pts);
    av_packet_rescale_ts (packet, encoder->context->time_base, encoder->plan.source->time_base);
    if (packet->pts != AV_NOPTS_VALUE)
      packet->pts += encoder->remainder;
    if (packet->dts != AV_NOPTS_VALUE)
      packet->dts += encoder->remainder;
    if (!encoder->plan.deliver (packet, encoder->plan.user_data, error))
      return FALSE;
  }
  return libav_check (result, FAILURE, error);
}

static gboolean
on_converted (AVFrame *frame, gpointer user_data, GError **error)
{
  Encoder *encoder = user_data;
  const Source *source = encoder->plan.source;
  AVRational time_base = encoder->context->time_base;
  gint64 pts = av_rescale_q (frame->pts - encoder->remainder, source->time_base, time_base);
  gint64 duration = av_rescale_q (FRAME_DURATION (frame), source->time_base, time_base);

  if (encoder->frames == 0)
    encoder->remainder = frame->pts - av_rescale_q (pts, time_base, source->time_base);
  frame->pts = encoder->last_pts = encoder->frames > 0 ? MAX (pts, encoder->last_pts + 1) : pts;
  FRAME_DURATION (frame) = duration;
  frame->format = encoder->context->pix_fmt;
  frame->quality = encoder->context->global_quality;
  frame->pict_type = AV_PICTURE_TYPE_NONE;
  /* By the clock, since a camera's rate may be unknown or may vary. */
  if (encoder->plan.is_live &&
      (encoder->frames == 0 ||
          (frame->pts - encoder->last_keyframe) * av_q2d (time_base) >= LIVE_KEYFRAME_SECONDS)) {
    frame->pict_type = AV_PICTURE_TYPE_I;
    encoder->last_keyframe = frame->pts;
  }
  encoder->frames++;
  g_hash_table_insert (
      encoder->durations, g_memdup2 (&frame->pts, sizeof frame->pts), GSIZE_TO_POINTER (duration));
  return encode (encoder, frame, error);
}

gboolean
encoder_push (Encoder *encoder, AVFrame *frame, GError **error)
{
  return converter_push (encoder->converter, frame, error) &&
      (frame || encode (encoder, NULL, error));
}
