#include "video/converter.h"

#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>

#include "video/pixels.h"

#define FAILURE "Cannot convert its pixels"

struct Converter {
  AVRational time_base;
  FrameFormat from, to;
  AVFilterGraph *graph;
  AVFilterContext *source, *sink;
  GQueue originals; /* the tags of the frames in the graph */
  GQueue converted;
};

FrameFormat
frame_format_of (const AVFrame *frame, enum AVPixelFormat format)
{
  FrameFormat result = { format, frame->width, frame->height, frame_matrix (frame),
    frame_range (frame) };

  if (!format_is_yuv (format))
    result.range = AVCOL_RANGE_JPEG;
  else if (!format_is_yuv (frame_pixel_format (frame)))
    result.range = AVCOL_RANGE_MPEG;
  return result;
}

gboolean
frame_formats_match (const FrameFormat *a, const FrameFormat *b)
{
  return a->format == b->format && a->width == b->width && a->height == b->height &&
      a->range == b->range && (a->matrix == b->matrix || !format_is_yuv (a->format)) &&
      a->deinterlace == b->deinterlace;
}

Converter *
converter_new (AVRational time_base)
{
  Converter *converter = g_new0 (Converter, 1);

  converter->time_base = time_base;
  return converter;
}

void
converter_free (Converter *converter)
{
  avfilter_graph_free (&converter->graph);
  g_queue_clear_full (&converter->originals, (GDestroyNotify) frame_free);
  g_queue_clear_full (&converter->converted, (GDestroyNotify) frame_free);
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
  const FrameFormat *from = &converter->from, *to = &converter->to;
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
      !libav_check (avfilter_graph_config (graph, NULL), FAILURE, error)) {
    avfilter_graph_free (&converter->graph);
    return FALSE;
  }
  converter->source = avfilter_graph_get_filter (graph, "buffer@in");
  converter->sink = avfilter_graph_get_filter (graph, "buffersink@out");
  return TRUE;
}

/* Tags that the input lacked stay absent, unless the conversion has made a choice. */
static void
restore_tags (Converter *converter, AVFrame *frame)
{
  const FrameFormat *from = &converter->from, *to = &converter->to;
  g_autoptr (AVFrame) original = g_queue_pop_head (&converter->originals);
  gboolean yuv = format_is_yuv (to->format);
  gboolean is_chosen =
      yuv != format_is_yuv (from->format) || to->matrix != from->matrix || to->range != from->range;

  frame->pts = original->pts;
  FRAME_DURATION (frame) = FRAME_DURATION (original);
  frame->sample_aspect_ratio = original->sample_aspect_ratio;
  frame->color_trc = original->color_trc;
  frame->color_primaries = original->color_primaries;
  frame->colorspace = !is_chosen ? original->colorspace : yuv ? to->matrix : AVCOL_SPC_RGB;
  frame->color_range = is_chosen ? to->range : original->color_range;
}

static gboolean
filter (Converter *converter, const AVFrame *frame, GError **error)
{
  g_autoptr (AVFrame) untagged = frame ? av_frame_clone (frame) : NULL;

  /* FFmpeg 8's scaler refuses reserved tags and logarithmic curves. */
  if (frame) {
    AVFrame *tags = av_frame_alloc ();

    av_frame_copy_props (tags, frame);
    g_queue_push_tail (&converter->originals, tags);
    untagged->color_trc = AVCOL_TRC_UNSPECIFIED;
    untagged->color_primaries = AVCOL_PRI_UNSPECIFIED;
    untagged->colorspace = AVCOL_SPC_UNSPECIFIED;
  }

  int result = av_buffersrc_add_frame (converter->source, untagged);

  while (result >= 0) {
    g_autoptr (AVFrame) converted = av_frame_alloc ();

    result = av_buffersink_get_frame (converter->sink, converted);
    if (result == AVERROR (EAGAIN) || result == AVERROR_EOF)
      return TRUE;
    if (result >= 0 && converter->originals.length > 0) {
      restore_tags (converter, converted);
      g_queue_push_tail (&converter->converted, g_steal_pointer (&converted));
    }
  }
  return libav_check (result, FAILURE, error);
}

static gboolean
finish_graph (Converter *converter, GError **error)
{
  gboolean ok = !converter->graph || filter (converter, NULL, error);

  avfilter_graph_free (&converter->graph);
  g_queue_clear_full (&converter->originals, (GDestroyNotify) frame_free);
  return ok;
}

gboolean
converter_send (Converter *converter, const AVFrame *frame, const FrameFormat *to, GError **error)
{
  if (!frame)
    return finish_graph (converter, error);

  FrameFormat from = frame_format_of (frame, frame_pixel_format (frame));

  if ((!frame_formats_match (&from, &converter->from) ||
          !frame_formats_match (to, &converter->to)) &&
      !finish_graph (converter, error))
    return FALSE;
  converter->from = from;
  converter->to = *to;
  if (frame_formats_match (&from, to)) {
    g_queue_push_tail (&converter->converted, av_frame_clone (frame));
    return TRUE;
  }
  return (converter->graph || build_graph (converter, error)) && filter (converter, frame, error);
}

AVFrame *
converter_receive (Converter *converter)
{
  return g_queue_pop_head (&converter->converted);
}
