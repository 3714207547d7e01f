#include "video/filter.h"

#include <libavutil/spherical.h>
#include <libavutil/stereo3d.h>

#include <libavutil/imgutils.h>

#include "failure.h"
#include "video/converter.h"
#include "video/pixels.h"

struct Filter {
  VideoContext *context;
  FilterSettings settings;
  gboolean changes_layout, has_deinterlaced;
  Effects *effects;
  Converter *converter;
  AVFrame *first, *first_result; /* with keep_size: their formats, sizes and tags */
  gint64 first_pts;
};

Direction
filter_direction (const AVStream *stream, const AVFrame *frame)
{
  const AVFrameSideData *own = av_frame_get_side_data (frame, AV_FRAME_DATA_DISPLAYMATRIX);
  const gint32 *matrix =
      stream ? stream_get_side_data (stream, AV_PKT_DATA_DISPLAYMATRIX, NULL) : NULL;

  if (!matrix && own)
    matrix = (const gint32 *) own->data;
  if (!matrix)
    return DIRECTION_IDENTITY;

  /* A pixel at (x, y) is shown at (a x + c y, b x + d y). */
  gint64 a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];

  if (ABS (b) > ABS (a))
    return b > 0 ? (c < 0 ? DIRECTION_90R : DIRECTION_UL_LR)
                 : (c > 0 ? DIRECTION_90L : DIRECTION_UR_LL);
  return a < 0 ? (d < 0 ? DIRECTION_180 : DIRECTION_HORIZ)
               : (d < 0 ? DIRECTION_VERT : DIRECTION_IDENTITY);
}

gboolean
filter_wraps (const AVStream *stream)
{
  const AVSphericalMapping *sphere = stream_get_side_data (stream, AV_PKT_DATA_SPHERICAL, NULL);
  const AVStereo3D *stereo = stream_get_side_data (stream, AV_PKT_DATA_STEREO3D, NULL);

  if (!sphere || (stereo && stereo->type == AV_STEREO3D_SIDEBYSIDE))
    return FALSE;
  return sphere->projection == AV_SPHERICAL_EQUIRECTANGULAR ||
      (sphere->projection == AV_SPHERICAL_EQUIRECTANGULAR_TILE && sphere->bound_left == 0 &&
          sphere->bound_right == 0);
}

Filter *
filter_new (VideoContext *context, const EffectSettings *effects, const FilterSettings *settings,
    GError **error)
{
  g_autoptr (Filter) filter = g_new (Filter, 1);
  EffectSettings own = *effects;

  own.wraps = settings->wraps;
  *filter =
      (Filter){ context, *settings, effect_settings_change_layout (effects) || settings->direction,
        .effects = effects_new (video_context_device (context), &own, settings->direction,
            settings->keep_orientation, error),
        converter_new (settings->time_base), .first_pts = AV_NOPTS_VALUE };
  return filter->effects ? g_steal_pointer (&filter) : NULL;
}

void
filter_free (Filter *filter)
{
  g_clear_pointer (&filter->effects, effects_free);
  converter_free (filter->converter);
  av_frame_free (&filter->first);
  av_frame_free (&filter->first_result);
  g_free (filter);
}

CfFilter *
filter_dehazer (Filter *filter)
{
  return effects_dehazer (filter->effects);
}

gboolean
filter_has_deinterlaced (const Filter *filter)
{
  return filter->has_deinterlaced;
}

static AVFrame *
copy_description (const AVFrame *frame)
{
  AVFrame *copy = av_frame_alloc ();

  av_frame_copy_props (copy, frame);
  copy->format = frame_pixel_format (frame);
  copy->width = frame->width;
  copy->height = frame->height;
  return copy;
}

static gboolean
has_other_shape (const AVFrame *a, const AVFrame *b)
{
  CfPicture x = frame_to_picture (a), y = frame_to_picture (b);

  return x.width != y.width || x.height != y.height ||
      (gint64) MAX (x.aspect_n, 1) * MAX (y.aspect_d, 1) !=
      (gint64) MAX (y.aspect_n, 1) * MAX (x.aspect_d, 1);
}

static enum AVPixelFormat
choose_format (const Filter *filter, const AVFrame *frame, gboolean moves)
{
  enum AVPixelFormat stored = frame_direct_format (frame);

  if (filter->settings.allow_10_bits && format_is_yuv (stored) && format_depth (stored) > 10)
    stored = format_has_alpha (stored) ? AV_PIX_FMT_YUVA444P10LE : AV_PIX_FMT_YUV444P10LE;
  /* The first frame of an animation may be gray or opaque, and a later one not. */
  if (frame->format == AV_PIX_FMT_PAL8 && stored == AV_PIX_FMT_GRAY8)
    stored = AV_PIX_FMT_RGB24;
  return format_for_library (stored,
      direction_transposes (filter->settings.direction) ? PIXELS_TRANSPOSE
          : moves                                       ? PIXELS_MOVE
                                                        : PIXELS_STAY);
}

static gboolean
convert (Filter *filter, const AVFrame *frame, gboolean only_measures, GError **error)
{
  gboolean moves =
      filter->changes_layout || (filter->first && has_other_shape (frame, filter->first));
  FrameFormat own = frame_format_of (frame, frame_pixel_format (frame));
  FrameFormat format = frame_format_of (frame, choose_format (filter, frame, moves));

  if (format_depth (own.format) > 16 ||
      av_pix_fmt_desc_get (own.format)->flags & AV_PIX_FMT_FLAG_FLOAT) {
    return fail (
        error, "Its pixels (%s) have more bits than can be kept", av_get_pix_fmt_name (own.format));
  }
  format.deinterlace = moves && !only_measures &&
      (FRAME_IS_INTERLACED (frame) || (filter->has_deinterlaced && filter->changes_layout));
  filter->has_deinterlaced |= format.deinterlace;
  if (filter->settings.keep_size && !filter->first)
    filter->first = copy_description (frame);
  if (frame_formats_match (&own, &format))
    return converter_send (filter->converter, frame, &format, error);

  g_autoptr (AVFrame) on_host = frame_to_host (filter->context, frame, error);

  return on_host && converter_send (filter->converter, on_host, &format, error);
}

gboolean
filter_send (Filter *filter, const AVFrame *frame, GError **error)
{
  return frame ? convert (filter, frame, FALSE, error)
               : converter_send (filter->converter, NULL, NULL, error);
}

static gint64
nanoseconds (Filter *filter, const AVFrame *frame)
{
  if (frame->pts == AV_NOPTS_VALUE)
    return CF_NO_TIME;
  if (filter->first_pts == AV_NOPTS_VALUE)
    filter->first_pts = frame->pts;
  return av_rescale_q (MAX (frame->pts - filter->first_pts, 0), filter->settings.time_base,
      av_make_q (1, 1000000000));
}

gboolean
filter_measure (Filter *filter, const AVFrame *frame, GError **error)
{
  if (!convert (filter, frame, TRUE, error))
    return FALSE;
  for (;;) {
    g_autoptr (AVFrame) converted = converter_receive (filter->converter);

    if (!converted)
      return TRUE;

    CfPicture picture = frame_to_picture (converted);

    /* Nobody sees what moving the fields does to them. */
    picture.is_interlaced &= !filter->changes_layout;
    if (!effects_process (filter->effects, &picture, NULL, nanoseconds (filter, converted), error))
      return FALSE;
  }
}

/* The result's format, size and tags. */
static AVFrame *
describe_result (Filter *filter, const AVFrame *frame, GError **error)
{
  CfPicture picture = frame_to_picture (frame), natural;

  if (!effects_describe_result (filter->effects, &picture, &natural, error))
    return NULL;

  AVFrame *result = copy_description (frame);

  result->width = natural.width;
  result->height = natural.height;
  if (frame->sample_aspect_ratio.num > 0)
    result->sample_aspect_ratio = av_make_q (MAX (natural.aspect_n, 1), MAX (natural.aspect_d, 1));
  /* Players guess an untagged matrix from the size, which may have changed. */
  if (format_is_yuv (result->format) && frame_matrix (result) != frame_matrix (frame))
    result->colorspace = frame_matrix (frame);
  return result;
}

/* NVENC's formats, if the frame loses nothing in them. */
static enum AVPixelFormat
format_on_gpu (const Filter *filter, const AVFrame *frame)
{
  const Device *device = video_context_device (filter->context);

  if (!device->is_gpu || !device->codecs || (frame->width | frame->height) & 1)
    return AV_PIX_FMT_NONE;
  if (frame->format == AV_PIX_FMT_YUV420P || frame->format == AV_PIX_FMT_NV12)
    return AV_PIX_FMT_NV12;
  return frame->format == AV_PIX_FMT_YUV420P10LE || frame->format == AV_PIX_FMT_P010LE
      ? AV_PIX_FMT_P010LE
      : AV_PIX_FMT_NONE;
}

static AVFrame *
new_result (Filter *filter, const AVFrame *frame, const AVFrame *description, GError **error)
{
  enum AVPixelFormat on_gpu = format_on_gpu (filter, description);
  g_autoptr (AVFrame) result = video_context_new_frame (filter->context,
      on_gpu != AV_PIX_FMT_NONE ? on_gpu : description->format, description->width,
      description->height, on_gpu != AV_PIX_FMT_NONE, error);

  if (!result || !libav_check (av_frame_copy_props (result, frame), "Cannot tag a frame", error))
    return NULL;
  result->sample_aspect_ratio = description->sample_aspect_ratio;
  result->colorspace = description->colorspace;
  result->color_range = description->color_range;
  result->color_trc = description->color_trc;
  result->color_primaries = description->color_primaries;
  result->chroma_location = description->chroma_location;
  if (!filter->settings.keep_orientation)
    av_frame_remove_side_data (result, AV_FRAME_DATA_DISPLAYMATRIX);
  return g_steal_pointer (&result);
}

/* The library does not see the fourth plane of YUV. */
static gboolean
copy_alpha_plane (const AVFrame *frame, AVFrame *result, GError **error)
{
  if (!result->data[3])
    return TRUE;
  if (frame->format != result->format || has_other_shape (frame, result))
    return fail (error, "It has alpha, and changes its size or format");
  av_image_copy_plane (result->data[3], result->linesize[3], frame->data[3], frame->linesize[3],
      av_image_get_linesize (frame->format, frame->width, 3), frame->height);
  return TRUE;
}

AVFrame *
filter_receive (Filter *filter, GError **error)
{
  g_autoptr (AVFrame) frame = converter_receive (filter->converter);
  g_autoptr (AVFrame) own = NULL;

  if (!frame || (!filter->first_result && !(own = describe_result (filter, frame, error))))
    return NULL;
  if (own && filter->settings.keep_size)
    filter->first_result = g_steal_pointer (&own);

  g_autoptr (AVFrame) result = new_result (filter, frame, own ? own : filter->first_result, error);

  if (!result || !copy_alpha_plane (frame, result, error))
    return NULL;

  CfPicture in = frame_to_picture (frame), out = frame_to_picture (result);

  return effects_process (filter->effects, &in, &out, nanoseconds (filter, frame), error)
      ? g_steal_pointer (&result)
      : NULL;
}
