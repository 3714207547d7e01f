#include "media/v4l2.h"

#include <gst/app/app.h>

#include "failure.h"
#include "media/pipeline.h"
#include "media/pixels.h"

#define SMOOTH_RATE 24
#define WANTED_RATE 30

struct V4l2 {
  GstElement *pipeline;
  GstAppSink *output;
  AVRational frame_rate;
};

typedef struct {
  GstStructure *caps;
  AVRational rate;
  gint64 pixels;
  int fidelity;
} Mode;

/* 0 for what cannot be decoded. */
static int
fidelity (const GstStructure *caps)
{
  if (gst_structure_has_name (caps, "video/x-raw")) {
    const char *name = gst_structure_get_string (caps, "format");
    GstVideoFormat format = gst_video_format_from_string (name ? name : "");

    return format > GST_VIDEO_FORMAT_ENCODED && !g_str_equal (name, "DMA_DRM") ? 3 : 0;
  }
  if (gst_structure_has_name (caps, "image/jpeg"))
    return 2;
  return gst_structure_has_name (caps, "video/x-h264") ? 1 : 0;
}

static Mode
largest_mode (const GstStructure *range)
{
  Mode mode = { gst_structure_copy (range), { 0, 1 }, .fidelity = fidelity (range) };
  int width = 0, height = 0;

  gst_structure_fixate_field_nearest_int (mode.caps, "width", LARGEST_SIDE);
  gst_structure_fixate_field_nearest_int (mode.caps, "height", LARGEST_SIDE);
  gst_structure_fixate_field_nearest_fraction (mode.caps, "framerate", WANTED_RATE, 1);
  gst_structure_get_int (mode.caps, "width", &width);
  gst_structure_get_int (mode.caps, "height", &height);
  gst_structure_get_fraction (mode.caps, "framerate", &mode.rate.num, &mode.rate.den);
  mode.pixels = (gint64) width * height;
  return mode;
}

static gboolean
is_better (const Mode *a, const Mode *b)
{
  double rate_a = MIN (av_q2d (a->rate), SMOOTH_RATE), rate_b = MIN (av_q2d (b->rate), SMOOTH_RATE);

  if (rate_a != rate_b)
    return rate_a > rate_b;
  return a->pixels != b->pixels ? a->pixels > b->pixels : a->fidelity > b->fidelity;
}

static gboolean
choose_mode (V4l2 *camera, GError **error)
{
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (pipeline_get (camera->pipeline, "camera"), "src");
  g_autoptr (GstCaps) offered = gst_caps_normalize (gst_pad_query_caps (pad, NULL));
  Mode best = { 0 };

  for (guint i = 0; i < gst_caps_get_size (offered); i++) {
    Mode mode = largest_mode (gst_caps_get_structure (offered, i));

    if (mode.fidelity > 0 && (!best.caps || is_better (&mode, &best))) {
      Mode worse = best;

      best = mode;
      mode = worse;
    }
    g_clear_pointer (&mode.caps, gst_structure_free);
  }
  if (!best.caps)
    return fail (error, "It offers neither raw video, nor Motion JPEG, nor H.264");

  g_autoptr (GstCaps) caps = gst_caps_new_full (best.caps, NULL);

  g_object_set (pipeline_get (camera->pipeline, "mode"), "caps", caps, NULL);
  camera->frame_rate = best.rate;
  return TRUE;
}

V4l2 *
v4l2_open (const char *device, GError **error)
{
  GstElement *pipeline = pipeline_new (
      "v4l2src name=camera ! capsfilter name=mode ! decodebin ! videoconvert"
      " ! appsink name=output sync=false max-buffers=1 drop=true enable-last-sample=false",
      error);

  if (!pipeline)
    return NULL;

  V4l2 *camera = g_new (V4l2, 1);
  g_autoptr (GstCaps) caps = frame_sample_caps ();

  *camera = (V4l2){ pipeline, pipeline_get (pipeline, "output") };
  gst_app_sink_set_caps (camera->output, caps);
  g_object_set (pipeline_get (pipeline, "camera"), "device", device, NULL);
  if (!pipeline_set_state (pipeline, GST_STATE_READY, error) || !choose_mode (camera, error) ||
      !pipeline_set_state (pipeline, GST_STATE_PLAYING, error))
    g_clear_pointer (&camera, v4l2_close);
  return camera;
}

void
v4l2_close (V4l2 *camera)
{
  pipeline_free (camera->pipeline);
  g_free (camera);
}

AVRational
v4l2_frame_rate (const V4l2 *camera)
{
  return camera->frame_rate;
}

AVFrame *
v4l2_try_read (V4l2 *camera, GError **error)
{
  g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (camera->output, GST_SECOND / 10);

  if (!pipeline_poll (camera->pipeline, NULL, NULL, error))
    return NULL;
  if (!sample) {
    if (gst_app_sink_is_eos (camera->output))
      fail (error, "Its stream has ended");
    return NULL;
  }

  AVFrame *frame = frame_from_samples (&sample, 1, error);
  if (frame)
    frame_tag_from_caps (frame, gst_sample_get_caps (sample));
  return frame;
}
