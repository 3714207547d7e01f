#include "video/pixels.h"

#include <libavutil/hwcontext.h>

static const struct {
  enum AVPixelFormat av;
  CfPixelFormat library;
} formats[] = {
  { AV_PIX_FMT_YUV420P, CF_FORMAT_I420 },
  { AV_PIX_FMT_NV12, CF_FORMAT_NV12 },
  { AV_PIX_FMT_YUV422P, CF_FORMAT_Y42B },
  { AV_PIX_FMT_YUYV422, CF_FORMAT_YUY2 },
  { AV_PIX_FMT_UYVY422, CF_FORMAT_UYVY },
  { AV_PIX_FMT_YUV444P, CF_FORMAT_Y444 },
  { AV_PIX_FMT_YUV420P10LE, CF_FORMAT_I420_10LE },
  { AV_PIX_FMT_P010LE, CF_FORMAT_P010_10LE },
  { AV_PIX_FMT_YUV422P10LE, CF_FORMAT_I422_10LE },
  { AV_PIX_FMT_YUV444P10LE, CF_FORMAT_Y444_10LE },
  { AV_PIX_FMT_GRAY8, CF_FORMAT_GRAY8 },
  { AV_PIX_FMT_GRAY16LE, CF_FORMAT_GRAY16_LE },
  { AV_PIX_FMT_RGB24, CF_FORMAT_RGB },
  { AV_PIX_FMT_BGR24, CF_FORMAT_BGR },
  { AV_PIX_FMT_RGBA, CF_FORMAT_RGBA },
  { AV_PIX_FMT_BGRA, CF_FORMAT_BGRA },
  { AV_PIX_FMT_RGBA64LE, CF_FORMAT_RGBA64_LE },
  { AV_PIX_FMT_GBRP, CF_FORMAT_GBR },
  { AV_PIX_FMT_YUVA420P, CF_FORMAT_I420 },
  { AV_PIX_FMT_YUVA422P, CF_FORMAT_Y42B },
  { AV_PIX_FMT_YUVA444P, CF_FORMAT_Y444 },
  { AV_PIX_FMT_YUVA420P10LE, CF_FORMAT_I420_10LE },
  { AV_PIX_FMT_YUVA422P10LE, CF_FORMAT_I422_10LE },
  { AV_PIX_FMT_YUVA444P10LE, CF_FORMAT_Y444_10LE },
};

static const struct {
  enum AVPixelFormat plain, jpeg;
} jpeg_variants[] = {
  { AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUVJ420P },
  { AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUVJ422P },
  { AV_PIX_FMT_YUV444P, AV_PIX_FMT_YUVJ444P },
  { AV_PIX_FMT_YUV440P, AV_PIX_FMT_YUVJ440P },
  { AV_PIX_FMT_YUV411P, AV_PIX_FMT_YUVJ411P },
};

int
format_depth (enum AVPixelFormat format)
{
  return av_pix_fmt_desc_get (format)->comp[0].depth;
}

gboolean
format_has_alpha (enum AVPixelFormat format)
{
  return (av_pix_fmt_desc_get (format)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
}

static gboolean
format_is_gray (enum AVPixelFormat format)
{
  return av_pix_fmt_desc_get (format)->nb_components < 3 && format != AV_PIX_FMT_PAL8;
}

gboolean
format_is_yuv (enum AVPixelFormat format)
{
  const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get (format);

  return layout->nb_components >= 3 && !(layout->flags & AV_PIX_FMT_FLAG_RGB);
}

/* Losing colour is worst, then alpha, depth and chroma. After that the smallest wins. */
static int
conversion_cost (enum AVPixelFormat from, enum AVPixelFormat to)
{
  const AVPixFmtDescriptor *a = av_pix_fmt_desc_get (from), *b = av_pix_fmt_desc_get (to);
  int chroma_lost =
      MAX (b->log2_chroma_w - a->log2_chroma_w, 0) + MAX (b->log2_chroma_h - a->log2_chroma_h, 0);

  if (b->flags & (AV_PIX_FMT_FLAG_HWACCEL | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM))
    return G_MAXINT;
  return 10000000 * (format_is_gray (to) && !format_is_gray (from)) +
      1000000 * (format_has_alpha (from) && !format_has_alpha (to)) +
      10000 * MAX (MAX (format_depth (from), 8) - format_depth (to), 0) +
      1000 * (format_is_gray (from) ? 0 : chroma_lost) +
      500 * (format_is_yuv (from) != format_is_yuv (to)) + 2 * av_get_bits_per_pixel (b) +
      (from != to);
}

enum AVPixelFormat
format_nearest (enum AVPixelFormat format, const enum AVPixelFormat *list)
{
  enum AVPixelFormat best = *list;

  for (; *list != AV_PIX_FMT_NONE; list++) {
    if (conversion_cost (format, *list) < conversion_cost (format, best))
      best = *list;
  }
  return best;
}

CfPixelFormat
format_to_library (enum AVPixelFormat format)
{
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    if (formats[i].av == format)
      return formats[i].library;
  }
  return 0;
}

enum AVPixelFormat
format_for_library (enum AVPixelFormat format, PixelMotion motion)
{
  enum AVPixelFormat list[G_N_ELEMENTS (formats) + 1], *end = list;

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get (formats[i].av);
    gboolean hides_alpha = av_pix_fmt_count_planes (formats[i].av) == 4;

    if ((motion == PIXELS_STAY || !hides_alpha) &&
        (motion != PIXELS_TRANSPOSE || layout->log2_chroma_w == layout->log2_chroma_h))
      *end++ = formats[i].av;
  }
  *end = AV_PIX_FMT_NONE;
  return format_nearest (format, list);
}

enum AVPixelFormat
format_jpeg_variant (enum AVPixelFormat format)
{
  for (gsize i = 0; i < G_N_ELEMENTS (jpeg_variants); i++) {
    if (jpeg_variants[i].plain == format)
      return jpeg_variants[i].jpeg;
  }
  return format;
}

void
frame_normalize_range (AVFrame *frame)
{
  for (gsize i = 0; i < G_N_ELEMENTS (jpeg_variants); i++) {
    if (jpeg_variants[i].jpeg == frame->format) {
      frame->format = jpeg_variants[i].plain;
      frame->color_range = AVCOL_RANGE_JPEG;
    }
  }
}

enum AVPixelFormat
frame_pixel_format (const AVFrame *frame)
{
  return frame->hw_frames_ctx ? ((AVHWFramesContext *) frame->hw_frames_ctx->data)->sw_format
                              : frame->format;
}

enum AVPixelFormat
frame_direct_format (const AVFrame *frame)
{
  if (frame->format != AV_PIX_FMT_PAL8)
    return frame_pixel_format (frame);

  const guint32 *palette = (const guint32 *) frame->data[1];
  gboolean gray = TRUE;

  for (int y = 0; y < frame->height; y++) {
    for (int x = 0; x < frame->width; x++) {
      guint32 argb = palette[frame->data[0][y * frame->linesize[0] + x]];

      if (argb >> 24 != 0xff)
        return AV_PIX_FMT_RGBA;
      gray &= (argb & 0xffffff) == (argb & 0xff) * 0x010101;
    }
  }
  return gray ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_RGB24;
}

enum AVColorSpace
frame_matrix (const AVFrame *frame)
{
  switch (frame->colorspace) {
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
    case AVCOL_SPC_BT2020_NCL:
      return frame->colorspace;
    default:
      return frame->height > 576 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
  }
}

enum AVColorRange
frame_range (const AVFrame *frame)
{
  return format_is_yuv (frame_pixel_format (frame)) && frame->color_range != AVCOL_RANGE_JPEG
      ? AVCOL_RANGE_MPEG
      : AVCOL_RANGE_JPEG;
}

gboolean
transfer_is_hdr (enum AVColorTransferCharacteristic transfer)
{
  return transfer == AVCOL_TRC_SMPTE2084 || transfer == AVCOL_TRC_ARIB_STD_B67;
}
