#include "video/encoder-setup.h"

#include <math.h>

#include "failure.h"
#include "video/hdr.h"
#include "video/pixels.h"

/* x264 can change a limit only if it has started with one. This is the most of H.264's level 4.1.
 */
#define USUAL_LIVE_LIMIT 50000000
#define LIVE_BUFFER_SECONDS 2

typedef struct {
  enum AVCodecID codec;
  const char *name;
  const char *knob; /* the option for quality; NULL for FFmpeg's quantiser scale */
  int best, worst;  /* its values at a quality of 100 and of 0 */
  const char *settings;
  const char *live_knob, *live_settings;
} Recipe;

/* For each codec, in the order in which they are tried. NVENC gets a constant quantiser for files,
 * since its driver caps the bit rate of a constant quality. */
static const Recipe recipes[] = {
  { AV_CODEC_ID_H264, "h264_nvenc", "qp", 14, 51, "preset=p5:rc=constqp", "cq",
      "preset=p4:tune=ll:rc=vbr:b=0:bf=0:g=100000:delay=0:zerolatency=1:forced-idr=1" },
  { AV_CODEC_ID_H264, "libx264rgb", "crf", 13, 51, "preset=fast" },
  { AV_CODEC_ID_H264, "libx264", "crf", 13, 51, "preset=fast", "crf",
      "preset=veryfast:tune=zerolatency:g=100000:sc_threshold=0:forced-idr=1" },
  { AV_CODEC_ID_HEVC, "hevc_nvenc", "qp", 14, 51, "preset=p5:rc=constqp" },
  { AV_CODEC_ID_HEVC, "libx265", "crf", 13, 51, "preset=fast" },
  { AV_CODEC_ID_AV1, "av1_nvenc", "qp", 40, 255, "preset=p5:rc=constqp" },
  { AV_CODEC_ID_AV1, "libsvtav1", "crf", 14, 63, "preset=8" },
  { AV_CODEC_ID_AV1, "libaom-av1", "crf", 12, 63, "b=0:cpu-used=6:row-mt=1" },
  { AV_CODEC_ID_VP9, "libvpx-vp9", "crf", 12, 63, "b=0:cpu-used=4:row-mt=1" },
  { AV_CODEC_ID_VP8, "libvpx", "qmax", 6, 63, "b=200M:qmin=0:cpu-used=4:auto-alt-ref=0" },
  { AV_CODEC_ID_THEORA, "libtheora", NULL, 10, 1 },
  { AV_CODEC_ID_MJPEG, "mjpeg", NULL, 0, 14, "qmin=1:strict=unofficial" },
  /* These take the nearest rate that their header can say. The container has the true times. */
  { AV_CODEC_ID_MPEG1VIDEO, "mpeg1video", NULL, 1, 15, "qmin=1:strict=experimental" },
  { AV_CODEC_ID_MPEG2VIDEO, "mpeg2video", NULL, 1, 15, "qmin=1:strict=experimental" },
  { AV_CODEC_ID_PNG, "png", .settings = "pred=paeth" },
  { AV_CODEC_ID_APNG, "apng", .settings = "pred=paeth" },
  { AV_CODEC_ID_PRORES, "prores_ks" },
};

/* For MPEG-4 and its kin. A lossless encoder ignores it. */
static const Recipe plain_recipe = { .best = 1, .worst = 15, .settings = "qmin=1" };

static gboolean
is_x26x (const AVCodec *codec)
{
  return g_str_has_prefix (codec->name, "libx26");
}

static gboolean
is_nvenc (const AVCodec *codec)
{
  return g_str_has_suffix (codec->name, "_nvenc");
}

/* Whether its bitstream says the range, the matrix and the transfer function. */
static gboolean
has_color_tags (enum AVCodecID id)
{
  return id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_HEVC || id == AV_CODEC_ID_AV1;
}

/* The format that the result should have, whichever encoder makes it. */
static enum AVPixelFormat
wanted_format (const EncoderSettings *settings)
{
  enum AVPixelFormat stored = settings->is_live ? AV_PIX_FMT_YUV420P : settings->stored.format;
  gboolean is_for_players =
      settings->codec == AV_CODEC_ID_H264 || settings->codec == AV_CODEC_ID_VP9;

  /* Video from another codec must play everywhere. */
  if (is_for_players &&
      (!settings->source || settings->codec != settings->source->codecpar->codec_id))
    return format_depth (stored) > 8 ? AV_PIX_FMT_YUV420P10LE : AV_PIX_FMT_YUV420P;
  /* NVDEC's layouts. */
  return stored == AV_PIX_FMT_NV12  ? AV_PIX_FMT_YUV420P
      : stored == AV_PIX_FMT_P010LE ? AV_PIX_FMT_YUV420P10LE
                                    : stored;
}

static enum AVPixelFormat
choose_format (const EncoderSettings *settings, const AVCodec *codec, const AVFrame *frame)
{
  static const enum AVPixelFormat jpeg_formats[] = { AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUV422P,
    AV_PIX_FMT_YUV444P, AV_PIX_FMT_NONE };
  const enum AVPixelFormat *formats = encoder_pixel_formats (codec);
  enum AVPixelFormat wanted = wanted_format (settings);
  gboolean is_deep = format_depth (wanted) > 8;

  if (codec->id == AV_CODEC_ID_GIF)
    return AV_PIX_FMT_PAL8;
  if (codec->id == AV_CODEC_ID_MJPEG) {
    return format_nearest (
        av_pix_fmt_desc_get (wanted)->nb_components < 3 ? AV_PIX_FMT_YUV420P : wanted,
        jpeg_formats);
  }
  /* These halve only even sizes. */
  if (is_x26x (codec) && !settings->is_live && (frame->width | frame->height) & 1 &&
      format_is_yuv (wanted))
    wanted = is_deep ? AV_PIX_FMT_YUV444P10LE : AV_PIX_FMT_YUV444P;
  if (wanted == AV_PIX_FMT_YUV420P && frame_pixel_format (frame) == AV_PIX_FMT_NV12 &&
      (codec->id == AV_CODEC_ID_H264 || is_nvenc (codec)))
    wanted = AV_PIX_FMT_NV12;
  return formats ? format_nearest (wanted, formats) : wanted;
}

static void
choose_frames (EncoderSetup *setup, const EncoderSettings *settings, const AVCodec *codec,
    const AVFrame *frame)
{
  FrameFormat format = frame_format_of (frame, choose_format (settings, codec, frame));
  gboolean says_color = has_color_tags (codec->id) || settings->container_has_color;
  gboolean says_range =
      has_color_tags (codec->id) || codec->id == AV_CODEC_ID_VP9 || settings->container_has_range;

  if (settings->source && format_is_yuv (settings->stored.format) &&
      format_is_yuv (format.format)) {
    format.matrix = settings->stored.matrix;
    format.range = settings->stored.range;
  }
  if (settings->width > 0) {
    format.width = settings->width;
    format.height = MAX (av_rescale (frame->height, format.width, frame->width), 2);
  }
  if (settings->is_live) {
    format.width = MAX (format.width & ~1, 2);
    format.height = MAX (format.height & ~1, 2);
  }

  setup->tone_maps = transfer_is_hdr (frame->color_trc) &&
      (!says_color ||
          format_depth (format.format) < MIN (format_depth (frame_pixel_format (frame)), 10));
  if (setup->tone_maps)
    format.matrix = says_color || format.height > 576 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
  if (format_is_yuv (format.format) && !says_range)
    format.range = AVCOL_RANGE_MPEG;
  /* JPEG has one matrix, and one range. */
  if (codec->id == AV_CODEC_ID_MJPEG) {
    format.matrix = AVCOL_SPC_BT470BG;
    format.range = AVCOL_RANGE_JPEG;
  }
  setup->format = format;
}

static void
describe_frames (AVCodecContext *codec, const EncoderSetup *setup, const AVFrame *frame)
{
  const FrameFormat *format = &setup->format;
  gboolean is_yuv = format_is_yuv (format->format), is_jpeg = codec->codec_id == AV_CODEC_ID_MJPEG;
  /* Tags that the frame lacks stay absent, unless a conversion makes a choice. */
  gboolean is_chosen = is_jpeg || is_yuv != format_is_yuv (frame_pixel_format (frame)) ||
      format->range != frame_range (frame) || format->matrix != frame_matrix (frame);

  codec->width = format->width;
  codec->height = format->height;
  codec->pix_fmt = is_jpeg ? format_jpeg_variant (format->format) : format->format;
  codec->sample_aspect_ratio = frame->sample_aspect_ratio;
  codec->color_primaries = setup->tone_maps ? AVCOL_PRI_BT709 : frame->color_primaries;
  codec->color_trc = setup->tone_maps ? AVCOL_TRC_BT709 : frame->color_trc;
  codec->chroma_sample_location = frame->chroma_location;
  codec->color_range = is_chosen ? format->range : frame->color_range;
  codec->colorspace = !is_chosen ? frame->colorspace : is_yuv ? format->matrix : AVCOL_SPC_RGB;

  codec->field_order = AV_FIELD_PROGRESSIVE;
  if (FRAME_IS_INTERLACED (frame)) {
    codec->field_order = FRAME_IS_TOP_FIRST (frame) ? AV_FIELD_TT : AV_FIELD_BB;
    if (!is_jpeg)
      codec->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
  }
}

void
encoder_setup_limit_rate (AVCodecContext *codec, gint64 bits_a_second)
{
  codec->rc_max_rate = bits_a_second > 0 ? MIN (bits_a_second, G_MAXINT / 4) : USUAL_LIVE_LIMIT;
  codec->rc_buffer_size = codec->rc_max_rate * (bits_a_second > 0 ? LIVE_BUFFER_SECONDS : 1);
}

static AVDictionary *
choose_options (AVCodecContext *codec, const Recipe *recipe, const EncoderSettings *settings)
{
  gboolean is_live = settings->is_live && recipe->live_settings;
  double value = recipe->worst + (recipe->best - recipe->worst) * settings->quality / 100.0;
  const AVCodecParameters *source = settings->source ? settings->source->codecpar : NULL;
  AVDictionary *options = NULL;

  av_dict_parse_string (&options, is_live ? recipe->live_settings : recipe->settings, "=", ":", 0);
  if (recipe->knob) {
    av_dict_set_int (&options, is_live ? recipe->live_knob : recipe->knob, lround (value), 0);
  } else if (recipe->worst > 0) {
    codec->flags |= AV_CODEC_FLAG_QSCALE;
    codec->global_quality = FF_QP2LAMBDA * MAX (lround (value), 1);
  }
  if (is_live)
    encoder_setup_limit_rate (codec, settings->max_bit_rate);

  if (source && source->codec_id == codec->codec_id && source->profile >= 0 &&
      (codec->codec_id == AV_CODEC_ID_PRORES || codec->codec_id == AV_CODEC_ID_DNXHD)) {
    av_dict_set_int (&options, "profile", source->profile, 0);
    av_dict_set_int (&options, "b", source->bit_rate, 0);
  }
  return options;
}

static void
add_hdr_options (const AVCodec *codec, const Hdr *hdr, AVDictionary **options)
{
  if (is_x26x (codec) && codec->id == AV_CODEC_ID_HEVC) {
    g_autofree char *tags = hdr_to_parameters (hdr, "master-display", "max-cll");
    g_autofree char *parameters = g_strconcat (tags, "log-level=none", NULL);

    av_dict_set (options, "x265-params", parameters, 0);
  } else if (is_x26x (codec) && (hdr->display || hdr->light)) {
    g_autofree char *tags = hdr_to_parameters (hdr, "mastering-display", "cll");

    av_dict_set (options, "x264-params", tags, 0);
  }
}

static gboolean
check_nvenc (
    const EncoderSetup *setup, const EncoderSettings *settings, const Hdr *hdr, GError **error)
{
  enum AVPixelFormat wanted = wanted_format (settings);

  if (hdr->display || hdr->light)
    return fail (error, "NVENC would drop HDR10's metadata");
  if ((setup->format.width | setup->format.height) & 1)
    return fail (error, "NVENC would pad an odd size");
  /* It cuts 12 bits to 10 and makes 4:4:4 of 4:2:2, with no word. */
  return wanted == AV_PIX_FMT_YUV420P ||
      (wanted == AV_PIX_FMT_YUV420P10LE && settings->codec != AV_CODEC_ID_H264) ||
      fail (error, "NVENC is not used for %s", av_get_pix_fmt_name (wanted));
}

/* ProRes 4444 is decoded to 12 bits, whatever went in, and FFmpeg encodes it from 10. */
static gboolean
check_pixels (const EncoderSetup *setup, const EncoderSettings *settings, const AVCodec *codec,
    GError **error)
{
  enum AVPixelFormat stored = settings->stored.format, format = setup->format.format;

  return !settings->must_keep_pixels || codec->id == AV_CODEC_ID_GIF ||
      ((format_depth (format) >= format_depth (stored) || codec->id == AV_CODEC_ID_PRORES) &&
          (format_has_alpha (format) || !format_has_alpha (stored))) ||
      fail (error, "The encoder %s cannot keep its pixels (%s): name another kind of file with -o",
          codec->name, av_get_pix_fmt_name (stored));
}

/* A GPU takes long to refuse an encoder, so it is not asked again for each clip or reconnection.
 * One that is only busy gives another error. */
static gboolean
open_nvenc (
    AVCodecContext *codec, enum AVPixelFormat format, AVDictionary **options, GError **error)
{
  static GData *refusals;
  g_autofree char *request = g_strdup_printf ("%s %dx%d %d %d", codec->codec->name, codec->width,
      codec->height, format, codec->field_order);
  const char *refusal = g_datalist_get_data (&refusals, request);

  if (refusal)
    return fail (error, "%s", refusal);

  int result = avcodec_open2 (codec, NULL, options);

  if (!libav_check (result, "NVENC refused it", error) && result == AVERROR (ENOSYS))
    g_datalist_set_data (&refusals, request, (gpointer) g_intern_string ((*error)->message));
  return result >= 0;
}

static gboolean
open_with (EncoderSetup *setup, VideoContext *context, const EncoderSettings *settings,
    const Recipe *recipe, const AVCodec *found, const AVFrame *frame, GError **error)
{
  choose_frames (setup, settings, found, frame);

  Hdr hdr = setup->tone_maps ? (Hdr){ 0 } : hdr_find (settings->source, frame);

  if ((is_nvenc (found) && !check_nvenc (setup, settings, &hdr, error)) ||
      !check_pixels (setup, settings, found, error))
    return FALSE;
  avcodec_free_context (&setup->codec);

  AVCodecContext *codec = setup->codec = avcodec_alloc_context3 (found);
  g_autoptr (AVDictionary) options = choose_options (codec, recipe, settings);

  describe_frames (codec, setup, frame);
  add_hdr_options (found, &hdr, &options);
  /* MPEG-4 has 16 bits for it. */
  av_reduce (&codec->framerate.num, &codec->framerate.den, settings->frame_rate.num,
      settings->frame_rate.den, G_MAXUINT16);
  codec->time_base = av_inv_q (codec->framerate);
  /* FFmpeg's own encoders would hold a frame back for each thread. */
  codec->thread_count = settings->is_live && !is_x26x (found) ? 1 : settings->threads;
  if (settings->wants_global_header)
    codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  if (!is_nvenc (found))
    return libav_check (avcodec_open2 (codec, NULL, &options), "Cannot encode it", error);

  FrameFormat own = frame_format_of (frame, frame_pixel_format (frame));

  /* Some versions of FFmpeg multiply the delay of B-frames by the numerator. */
  codec->time_base = av_make_q (1, ceil (av_q2d (codec->framerate)));
  if (frame->hw_frames_ctx && !setup->tone_maps && frame_formats_match (&own, &setup->format)) {
    codec->hw_frames_ctx = av_buffer_ref (frame->hw_frames_ctx);
    codec->pix_fmt = AV_PIX_FMT_CUDA;
  } else {
    codec->hw_device_ctx = av_buffer_ref (video_context_codecs (context));
  }
  return open_nvenc (codec, setup->format.format, &options, error);
}

static gboolean
is_worth_trying (const AVCodec *codec, const VideoContext *context, const EncoderSettings *settings)
{
  if (g_str_equal (codec->name, "libx264rgb"))
    return wanted_format (settings) == AV_PIX_FMT_GBRP;
  return !is_nvenc (codec) || video_context_codecs (context);
}

gboolean
encoder_setup_init (EncoderSetup *setup, VideoContext *context, const EncoderSettings *settings,
    const AVFrame *first, GError **error)
{
  g_autoptr (GError) cause = NULL;
  const AVCodec *codec;

  for (const Recipe *recipe = recipes; recipe < recipes + G_N_ELEMENTS (recipes); recipe++) {
    if (recipe->codec != settings->codec ||
        !(codec = avcodec_find_encoder_by_name (recipe->name)) ||
        !is_worth_trying (codec, context, settings))
      continue;
    g_clear_error (&cause);
    if (open_with (setup, context, settings, recipe, codec, first, &cause))
      return TRUE;
    if (is_nvenc (codec))
      setup->refusal = g_strdup (cause->message);
  }
  if (cause)
    return fail (error, "%s", cause->message);
  if (!(codec = avcodec_find_encoder (settings->codec)) || is_nvenc (codec)) {
    return fail (error, "There is no encoder for %s: name another kind of file with -o",
        avcodec_get_name (settings->codec));
  }
  return open_with (setup, context, settings, &plain_recipe, codec, first, error);
}

void
encoder_setup_clear (EncoderSetup *setup)
{
  avcodec_free_context (&setup->codec);
  g_clear_pointer (&setup->refusal, g_free);
}
