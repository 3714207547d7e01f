#include "cameras/window.h"

#include <gst/app/app.h>
#include <gst/video/video.h>

#include "cameras/pipeline.h"
#include "failure.h"

struct Window {
  GstElement *pipeline;
  GstAppSrc *input;
  const char *title; /* until it has been sent, which must follow the first caps */
};

/* autovideosink tries it where there is no display, and DirectFB then crashes. */
static void
rule_out_directfb (void)
{
  g_autoptr (GstElementFactory) sink = gst_element_factory_find ("dfbvideosink");

  if (sink)
    gst_plugin_feature_set_rank (GST_PLUGIN_FEATURE (sink), GST_RANK_NONE);
}

Window *
window_open (const char *title, GError **error)
{
  GstElement *pipeline =
      pipeline_new ("appsrc name=input is-live=true do-timestamp=true format=time"
                    " max-buffers=2 max-bytes=0 leaky-type=downstream"
                    " ! videoconvert ! videoscale ! autovideosink name=screen sync=false",
          error);

  if (!pipeline)
    return NULL;

  Window *window = g_new (Window, 1);

  rule_out_directfb ();
  *window = (Window){ pipeline, pipeline_get (pipeline, "input"), title };
  if (pipeline_set_state (pipeline, GST_STATE_PLAYING, error)) {
    /* Where it finds no screen, autovideosink throws the frames away. */
    if (!pipeline_get (pipeline, "fake-video-sink"))
      return window;
    fail (error, "No window can be opened: there is no display, or GStreamer has no plugin for it");
  }
  window_close (window);
  return NULL;
}

void
window_close (Window *window)
{
  pipeline_free (window->pipeline);
  g_free (window);
}

static GstSample *
wrap (const AVFrame *rgb)
{
  gsize size = (gsize) rgb->linesize[0] * rgb->height;
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped_full (GST_MEMORY_FLAG_READONLY,
      rgb->data[0], size, 0, size, av_frame_clone (rgb), (GDestroyNotify) frame_free);
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_BGRx, rgb->width, rgb->height);
  if (rgb->sample_aspect_ratio.num > 0) {
    info.par_n = rgb->sample_aspect_ratio.num;
    info.par_d = rgb->sample_aspect_ratio.den;
  }
  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_BGRx,
      rgb->width, rgb->height, 1, info.offset, (int[GST_VIDEO_MAX_PLANES]){ rgb->linesize[0] });

  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);

  return gst_sample_new (buffer, caps, NULL, NULL);
}

gboolean
window_show (Window *window, VideoContext *context, const AVFrame *frame, GError **error)
{
  g_autoptr (AVFrame) rgb =
      video_context_new_frame (context, AV_PIX_FMT_BGRA, frame->width, frame->height, FALSE, error);

  if (!rgb || !video_context_convert (context, frame, rgb, error))
    return FALSE;
  rgb->sample_aspect_ratio = frame->sample_aspect_ratio;

  g_autoptr (GstSample) sample = wrap (rgb);

  gst_app_src_push_sample (window->input, sample);
  if (window->title) {
    GstTagList *tags = gst_tag_list_new (GST_TAG_TITLE, g_steal_pointer (&window->title), NULL);

    gst_element_send_event (GST_ELEMENT (window->input), gst_event_new_tag (tags));
  }
  return pipeline_check (window->pipeline, error);
}
