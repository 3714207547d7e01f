#include "media/converter.h"

#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>

#include "media/pixels.h"

#define FAILURE "Cannot convert its pixels"

struct Converter {
  Shape shape, input;
  AVRational time_base;
  FrameFunc deliver;
  gpointer user_data;
  AVFilterGraph *graph;
  AVFilterContext *source, *sink;
};

Shape
shape_of (const AVFrame *frame, enum AVPixelFormat format)
{
  Shape shape = { format, frame->width, frame->height, frame_matrix (frame), frame_range (frame) };

  if (!format_is_yuv (format))
    shape.range = AVCOL_RANGE_JPEG;
  else if (!format_is_yuv (frame->format))
    shape.range = AVCOL_RANGE_MPEG;
  return shape;
}

static gboolean
shapes_match (const Shape *a, const Shape *b)
{
  return a->format == b->format && a->width == b->width && a->height == b->height &&
      a->range == b->range && (a->matrix == b->matrix || !format_is_yuv (a->format));
}

Converter *
converter_new (const Shape *shape, AVRational time_base, FrameFunc deliver, gpointer user_data)
{
  Converter *converter = g_new (Converter, 1);

  *converter = (Converter){ *shape, { AV_PIX_FMT_NONE }, time_base, deliver, user_data };
  return converter;
}

void
converter_free (Converter *converter)
{
  avfilter_graph_free (&converter->graph);
  g_free (converter);
}

static const char *
matrix_name (enum AVColorSpace matrix)
{
  return matrix == AVCOL_SPC_BT709 ? "bt709" : matrix == AVCOL_SPC_BT2020_NCL ? "bt2020" : "bt601";
}

static char *
describe_graph (const Converter *converter)
{
  const Shape *from = &converter->input, *to = &converter->shape;
  gboolean palette = to->format == AV_PIX_FMT_PAL8;

  return g_strdup_printf (
      "buffer@in=video_size=%dx%d:pix_fmt=%d:time_base=%d/%d,%s"
      "scale=%d:%d:flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp:interl=-1"
      ":in_color_matrix=%s:in_range=%s:out_color_matrix=%s:out_range=%s,format=%s,%sbuffersink@out",
      from->width, from->height, from->format, converter->time_base.num, converter->time_base.den,
      to->deinterlace ? "bwdif=mode=send_frame:deint=interlaced," : "", to->width, to->height,
      matrix_name (from->matrix), av_color_range_name (from->range), matrix_name (to->matrix),
      av_color_range_name (to->range),
      av_get_pix_fmt_name (palette ? AV_PIX_FMT_RGB32 : to->format),
      palette ? "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1," : "");
}

static gboolean
build_graph (Converter *converter, GError **error)
{
  g_autofree char *description = describe_graph (converter);
  AVFilterGraph *graph = converter->graph = avfilter_graph_alloc ();

  graph->nb_threads = 1;
  if (!libav_check (
          avfilter_graph_parse_ptr (graph, description, NULL, NULL, NULL), FAILURE, error) ||
      !libav_check (avfilter_graph_config (graph, NULL), FAILURE, error))
    return FALSE;
  converter->source = avfilter_graph_get_filter (graph, "buffer@in");
  converter->sink = avfilter_graph_get_filter (graph, "buffersink@out");
  return TRUE;
}

/* Tags that the input lacked stay absent, unless the conversion has made a choice. */
static void
retag (const Converter *converter, AVFrame *frame)
{
  const Shape *from = &converter->input, *to = &converter->shape;
  gboolean yuv = format_is_yuv (to->format);

  if (yuv != format_is_yuv (from->format) || to->matrix != from->matrix ||
      to->range != from->range) {
    frame->colorspace = yuv ? to->matrix : AVCOL_SPC_RGB;
    frame->color_range = to->range;
  }
}

static gboolean
filter (Converter *converter, AVFrame *frame, GError **error)
{
  int result = av_buffersrc_write_frame (converter->source, frame);

  while (result >= 0) {
    g_autoptr (AVFrame) converted = av_frame_alloc ();

    result = av_buffersink_get_frame (converter->sink, converted);
    if (result == AVERROR (EAGAIN) || result == AVERROR_EOF)
      return TRUE;
    if (result < 0)
      break;
    converted->pts = av_rescale_q (
        converted->pts, av_buffersink_get_time_base (converter->sink), converter->time_base);
    retag (converter, converted);
    if (!converter->deliver (converted, converter->user_data, error))
      return FALSE;
  }
  return libav_check (result, FAILURE, error);
}

static gboolean
finish_graph (Converter *converter, GError **error)
{
  gboolean ok = !converter->graph || filter (converter, NULL, error);

  avfilter_graph_free (&converter->graph);
  converter->input.format = AV_PIX_FMT_NONE;
  return ok;
}

/* FFmpeg's own way from RGBA to gray and alpha rounds the alpha. */
static gboolean
deliver_as_gray_and_alpha (Converter *converter, const AVFrame *rgba, GError **error)
{
  g_autoptr (AVFrame) frame = av_frame_alloc ();

  frame->format = AV_PIX_FMT_YA8;
  frame->width = rgba->width;
  frame->height = rgba->height;
  if (!libav_check (av_frame_get_buffer (frame, 0), FAILURE, error) ||
      !libav_check (av_frame_copy_props (frame, rgba), FAILURE, error))
    return FALSE;
  for (int y = 0; y < frame->height; y++) {
    const guint8 *from = rgba->data[0] + y * rgba->linesize[0];
    guint8 *to = frame->data[0] + y * frame->linesize[0];

    for (int x = 0; x < frame->width; x++, from += 4, to += 2) {
      to[0] = (77 * from[0] + 150 * from[1] + 29 * from[2] + 128) >> 8;
      to[1] = from[3];
    }
  }
  return converter->deliver (frame, converter->user_data, error);
}

gboolean
converter_push (Converter *converter, AVFrame *frame, GError **error)
{
  if (!frame)
    return finish_graph (converter, error);
  if (frame->format == AV_PIX_FMT_RGBA && converter->shape.format == AV_PIX_FMT_YA8)
    return deliver_as_gray_and_alpha (converter, frame, error);

  Shape input = shape_of (frame, frame->format);

  if (!shapes_match (&input, &converter->input)) {
    if (!finish_graph (converter, error))
      return FALSE;
    converter->input = input;
    if ((converter->shape.deinterlace || !shapes_match (&input, &converter->shape)) &&
        !build_graph (converter, error))
      return FALSE;
  }
  return converter->graph ? filter (converter, frame, error)
                          : converter->deliver (frame, converter->user_data, error);
}
