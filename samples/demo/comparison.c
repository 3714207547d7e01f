/* The before/after picture. */

#include "comparison.h"

#include <gst/video/video.h>
#include <string.h>

#include "save-png.h"

#define DIVIDER_WIDTH 4
#define RGBA_SIZE 4

static gboolean
map_as_rgba (GstSample *sample, GstVideoFrame *frame, GError **error)
{
  g_autoptr (GstCaps) caps =
      gst_caps_from_string ("video/x-raw, format=RGBA, pixel-aspect-ratio=1/1");
  g_autoptr (GstSample) rgba = gst_video_convert_sample (sample, caps, GST_CLOCK_TIME_NONE, error);
  GstVideoInfo info;

  if (!rgba)
    return FALSE;
  if (!gst_video_info_from_caps (&info, gst_sample_get_caps (rgba)) ||
      !gst_video_frame_map (frame, &info, gst_sample_get_buffer (rgba), GST_MAP_READ)) {
    g_set_error_literal (
        error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "A frame is unreadable.");
    return FALSE;
  }
  return TRUE;
}

static void
paste (guint8 *canvas, gsize canvas_stride, const GstVideoFrame *frame)
{
  const guint8 *pixels = GST_VIDEO_FRAME_PLANE_DATA (frame, 0);

  for (gsize y = 0; y < (gsize) frame->info.height; y++) {
    memcpy (canvas + y * canvas_stride, pixels + y * GST_VIDEO_FRAME_PLANE_STRIDE (frame, 0),
        RGBA_SIZE * frame->info.width);
  }
}

static GstSample *
side_by_side (const GstVideoFrame *left, const GstVideoFrame *right)
{
  int right_x = left->info.width + DIVIDER_WIDTH;
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGBA, right_x + right->info.width,
      MAX (left->info.height, right->info.height));

  guint8 *canvas = memset (g_malloc (info.size), 0xff, info.size);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (canvas, info.size);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);

  paste (canvas, info.stride[0], left);
  paste (canvas + RGBA_SIZE * right_x, info.stride[0], right);
  return gst_sample_new (buffer, caps, NULL, NULL);
}

gboolean
comparison_save (GstSample *before, GstSample *after, const char *path, GError **error)
{
  g_autoptr (GstSample) both = NULL;
  GstVideoFrame left, right;

  if (!map_as_rgba (before, &left, error))
    return FALSE;
  if (map_as_rgba (after, &right, error)) {
    both = side_by_side (&left, &right);
    gst_video_frame_unmap (&right);
  }
  gst_video_frame_unmap (&left);
  return both && save_png (both, path, error);
}
