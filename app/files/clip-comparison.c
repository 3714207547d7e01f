#include "files/clip-comparison.h"

#include "photos/photo.h"
#include "video/filter.h"
#include "video/pixels.h"

static AVFrame *
compare (const FileJob *job, VideoContext *context, const AVStream *stream, const AVFrame *frame,
    GError **error)
{
  EffectSettings effects = job->options->effects;
  FilterSettings settings = { AV_TIME_BASE_Q, filter_direction (stream, frame),
    .wraps = stream && filter_wraps (stream) };

  effects.compare = TRUE;

  g_autoptr (Filter) filter = filter_new (context, &effects, &settings, error);

  return filter && filter_send (filter, frame, error) && filter_send (filter, NULL, error)
      ? filter_receive (filter, error)
      : NULL;
}

gboolean
clip_write_comparison (const FileJob *job, VideoContext *context, const AVStream *stream,
    const AVFrame *frame, GError **error)
{
  g_autoptr (AVFrame) both = compare (job, context, stream, frame, error);

  if (!both)
    return FALSE;

  gboolean is_deep = format_depth (frame_pixel_format (both)) > 8;
  g_autoptr (AVFrame) rgb = video_context_new_frame (context,
      is_deep ? AV_PIX_FMT_RGBA64LE : AV_PIX_FMT_RGB24, both->width, both->height, FALSE, error);

  if (!rgb)
    return FALSE;
  /* A PNG with no tags is sRGB. */
  rgb->color_trc = AVCOL_TRC_IEC61966_2_1;
  rgb->color_primaries =
      transfer_is_hdr (both->color_trc) ? AVCOL_PRI_BT709 : both->color_primaries;

  CfPicture picture = frame_to_picture (rgb);

  return video_context_convert (context, both, rgb, error) &&
      photo_write_comparison (job, &picture, error);
}
