#include "cameras/window.h"

#include <gst/app/app.h>

#include "failure.h"
#include "media/pipeline.h"
#include "media/pixels.h"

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
  rule_out_directfb ();

  GstElement *pipeline =
      pipeline_new ("appsrc name=input is-live=true do-timestamp=true format=time"
                    " max-buffers=2 max-bytes=0 leaky-type=downstream"
                    " ! videoconvert ! videoscale ! autovideosink name=screen sync=false",
          error);

  if (!pipeline)
    return NULL;

  Window *window = g_new (Window, 1);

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

gboolean
window_show (Window *window, const AVFrame *frame, GError **error)
{
  GstVideoInfo info = frame_video_info (frame);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  g_autoptr (GstBuffer) buffer = frame_to_buffer (frame);
  g_autoptr (GstSample) sample = gst_sample_new (buffer, caps, NULL, NULL);

  gst_app_src_push_sample (window->input, sample);
  if (window->title) {
    GstTagList *tags = gst_tag_list_new (GST_TAG_TITLE, g_steal_pointer (&window->title), NULL);

    gst_element_send_event (GST_ELEMENT (window->input), gst_event_new_tag (tags));
  }
  return pipeline_poll (window->pipeline, NULL, NULL, error);
}
