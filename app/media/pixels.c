#include "media/pixels.h"

#include <libavutil/imgutils.h>

#include "failure.h"

static const struct {
  enum AVPixelFormat av;
  GstVideoFormat gst;
} formats[] = {
  { AV_PIX_FMT_YUV420P, GST_VIDEO_FORMAT_I420 },
  { AV_PIX_FMT_NV12, GST_VIDEO_FORMAT_NV12 },
  { AV_PIX_FMT_YUV422P, GST_VIDEO_FORMAT_Y42B },
  { AV_PIX_FMT_YUYV422, GST_VIDEO_FORMAT_YUY2 },
  { AV_PIX_FMT_UYVY422, GST_VIDEO_FORMAT_UYVY },
  { AV_PIX_FMT_YUV444P, GST_VIDEO_FORMAT_Y444 },
  { AV_PIX_FMT_YUV420P10LE, GST_VIDEO_FORMAT_I420_10LE },
  { AV_PIX_FMT_P010LE, GST_VIDEO_FORMAT_P010_10LE },
  { AV_PIX_FMT_YUV422P10LE, GST_VIDEO_FORMAT_I422_10LE },
  { AV_PIX_FMT_YUV444P10LE, GST_VIDEO_FORMAT_Y444_10LE },
  { AV_PIX_FMT_GRAY8, GST_VIDEO_FORMAT_GRAY8 },
  { AV_PIX_FMT_GRAY16LE, GST_VIDEO_FORMAT_GRAY16_LE },
  { AV_PIX_FMT_RGB24, GST_VIDEO_FORMAT_RGB },
  { AV_PIX_FMT_BGR24, GST_VIDEO_FORMAT_BGR },
  { AV_PIX_FMT_RGBA, GST_VIDEO_FORMAT_RGBA },
  { AV_PIX_FMT_BGRA, GST_VIDEO_FORMAT_BGRA },
  { AV_PIX_FMT_RGBA64LE, GST_VIDEO_FORMAT_RGBA64_LE },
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

static gboolean
elements_take (GstVideoFormat format)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find ("cudadehaze");
  g_autoptr (GstCaps) caps = gst_caps_new_simple (
      "video/x-raw", "format", G_TYPE_STRING, gst_video_format_to_string (format), NULL);

  return gst_element_factory_can_src_any_caps (factory, caps);
}

enum AVPixelFormat
format_for_elements (enum AVPixelFormat format, gboolean transposable)
{
  enum AVPixelFormat list[G_N_ELEMENTS (formats) + 1], *end = list;

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get (formats[i].av);

    if (elements_take (formats[i].gst) &&
        (!transposable || layout->log2_chroma_w == layout->log2_chroma_h))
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
frame_normalise_range (AVFrame *frame)
{
  for (gsize i = 0; i < G_N_ELEMENTS (jpeg_variants); i++) {
    if (jpeg_variants[i].jpeg == frame->format) {
      frame->format = jpeg_variants[i].plain;
      frame->color_range = AVCOL_RANGE_JPEG;
    }
  }
}

enum AVPixelFormat
frame_direct_format (const AVFrame *frame)
{
  if (frame->format != AV_PIX_FMT_PAL8)
    return frame->format;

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
  return format_is_yuv (frame->format) && frame->color_range != AVCOL_RANGE_JPEG ? AVCOL_RANGE_MPEG
                                                                                 : AVCOL_RANGE_JPEG;
}

static GstVideoFormat
gst_format (enum AVPixelFormat format)
{
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    if (formats[i].av == format)
      return formats[i].gst;
  }
  g_assert_not_reached ();
}

static enum AVPixelFormat
av_format (GstVideoFormat format)
{
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    if (formats[i].gst == format)
      return formats[i].av;
  }
  g_assert_not_reached ();
}

GstVideoInfo
frame_video_info (const AVFrame *frame)
{
  GstVideoTransferFunction transfer = gst_video_transfer_function_from_iso (frame->color_trc);
  GstVideoColorPrimaries primaries = gst_video_color_primaries_from_iso (frame->color_primaries);
  GstVideoInfo info;

  gst_video_info_set_format (&info, gst_format (frame->format), frame->width, frame->height);
  info.colorimetry.transfer = transfer ? transfer : GST_VIDEO_TRANSFER_BT709;
  info.colorimetry.primaries = primaries ? primaries : GST_VIDEO_COLOR_PRIMARIES_BT709;
  if (format_is_yuv (frame->format)) {
    info.colorimetry.matrix = gst_video_color_matrix_from_iso (frame_matrix (frame));
    info.colorimetry.range = frame_range (frame) == AVCOL_RANGE_JPEG ? GST_VIDEO_COLOR_RANGE_0_255
                                                                     : GST_VIDEO_COLOR_RANGE_16_235;
    info.chroma_site = frame->chroma_location == AVCHROMA_LOC_CENTER ? GST_VIDEO_CHROMA_SITE_JPEG
        : frame->chroma_location == AVCHROMA_LOC_TOPLEFT             ? GST_VIDEO_CHROMA_SITE_COSITED
                                                                     : GST_VIDEO_CHROMA_SITE_MPEG2;
  }
  if (frame->sample_aspect_ratio.num > 0) {
    info.par_n = frame->sample_aspect_ratio.num;
    info.par_d = frame->sample_aspect_ratio.den;
  }
  if (FRAME_IS_INTERLACED (frame))
    info.interlace_mode = GST_VIDEO_INTERLACE_MODE_INTERLEAVED;
  return info;
}

static int
plane_height (const AVFrame *frame, int plane)
{
  return plane == 0
      ? frame->height
      : AV_CEIL_RSHIFT (frame->height, av_pix_fmt_desc_get (frame->format)->log2_chroma_h);
}

GstBuffer *
frame_to_buffer (const AVFrame *frame)
{
  GstBuffer *buffer = gst_buffer_new ();
  int planes = av_pix_fmt_count_planes (frame->format);
  gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 };
  int strides[GST_VIDEO_MAX_PLANES] = { 0 };

  for (int plane = 0; plane < planes; plane++) {
    gsize size = (gsize) frame->linesize[plane] * plane_height (frame, plane);

    offsets[plane] = gst_buffer_get_size (buffer);
    strides[plane] = frame->linesize[plane];
    gst_buffer_append_memory (buffer,
        gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, frame->data[plane], size, 0, size,
            av_frame_clone (frame), (GDestroyNotify) frame_free));
  }
  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, gst_format (frame->format),
      frame->width, frame->height, planes, offsets, strides);
  return buffer;
}

static void
paste (AVFrame *frame, int x, const GstVideoFrame *picture)
{
  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES (picture); plane++) {
    int skipped = x > 0 ? av_image_get_linesize (frame->format, x, plane) : 0;

    av_image_copy_plane (frame->data[plane] + skipped, frame->linesize[plane], picture->data[plane],
        GST_VIDEO_FRAME_PLANE_STRIDE (picture, plane),
        av_image_get_linesize (frame->format, picture->info.width, plane),
        plane_height (frame, plane));
  }
}

/* A copy, since FFmpeg's vector code reads past the end of a row and wants it aligned. */
AVFrame *
frame_from_samples (GstSample *const *samples, int count, GError **error)
{
  g_autoptr (AVFrame) frame = av_frame_alloc ();
  GstVideoInfo info;

  gst_video_info_from_caps (&info, gst_sample_get_caps (samples[0]));
  frame->format = av_format (GST_VIDEO_INFO_FORMAT (&info));

  /* Each picture starts on a chroma sample, and covers what is left of the one before. */
  int step = info.width & -(1 << av_pix_fmt_desc_get (frame->format)->log2_chroma_w);
  frame->width = (count - 1) * step + info.width;
  frame->height = info.height;
  if (!libav_check (av_frame_get_buffer (frame, 0), "Cannot allocate a frame", error))
    return NULL;

  for (int i = 0; i < count; i++) {
    GstVideoFrame picture;

    if (!gst_video_frame_map (&picture, &info, gst_sample_get_buffer (samples[i]), GST_MAP_READ)) {
      fail (error, "A frame is unreadable");
      return NULL;
    }
    paste (frame, i * step, &picture);
    gst_video_frame_unmap (&picture);
  }
  return g_steal_pointer (&frame);
}

void
frame_tag_from_caps (AVFrame *frame, const GstCaps *caps)
{
  GstVideoInfo info;

  gst_video_info_from_caps (&info, caps);
  frame->colorspace = gst_video_color_matrix_to_iso (info.colorimetry.matrix);
  frame->color_trc = gst_video_transfer_function_to_iso (info.colorimetry.transfer);
  frame->color_primaries = gst_video_color_primaries_to_iso (info.colorimetry.primaries);
  frame->color_range =
      info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  frame->sample_aspect_ratio = av_make_q (info.par_n, info.par_d);
}

GstCaps *
frame_sample_caps (void)
{
  GstVideoFormat list[G_N_ELEMENTS (formats)];

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    list[i] = formats[i].gst;
  return gst_video_make_raw_caps (list, G_N_ELEMENTS (list));
}
