#include "media/effects.h"

#include <gst/app/app.h>
#include <math.h>

#include "media/converter.h"
#include "media/device.h"
#include "media/source.h"
#include "options.h"

#define LOGO_SHARE 0.15
#define LOGO_MARGIN 0.02

struct Effects {
  EffectsPlan plan;
  GstElement *pipeline;
  GstAppSrc *input;
  GstAppSink *output;
  GstVideoInfo result;
};

static AVFrame *logo;

static gboolean
keep_logo (AVFrame *frame, gpointer user_data, GError **error)
{
  logo = av_frame_clone (frame);
  return TRUE;
}

gboolean
effects_load_logo (GError **error)
{
  g_autoptr (Address) address = address_new (options.logo);
  g_autoptr (Source) source = source_open (address, error);
  g_autoptr (AVFrame) frame = source ? source_read_frame (source, error) : NULL;

  if (!frame) {
    g_prefix_error (error, "The logo %s: ", address->label);
    return FALSE;
  }

  Shape shape = shape_of (frame, AV_PIX_FMT_RGBA);
  g_autoptr (Converter) converter = converter_new (&shape, source->time_base, keep_logo, NULL);

  return converter_push (converter, frame, error);
}

gboolean
orientation_transposes (GstVideoOrientationMethod orientation)
{
  return orientation == GST_VIDEO_ORIENTATION_90R || orientation == GST_VIDEO_ORIENTATION_90L ||
      orientation == GST_VIDEO_ORIENTATION_UL_LR || orientation == GST_VIDEO_ORIENTATION_UR_LL;
}

/* The turn that follows the dehazing: a direction, and at most 45 degrees more. */
static GstVideoOrientationMethod
last_turn (const EffectsPlan *plan, double *angle)
{
  static const GstVideoOrientationMethod quarters[] = { GST_VIDEO_ORIENTATION_IDENTITY,
    GST_VIDEO_ORIENTATION_90R, GST_VIDEO_ORIENTATION_180, GST_VIDEO_ORIENTATION_90L };
  int count;

  *angle = remquo (options.angle, 90, &count);
  if (!plan->turn_back)
    return quarters[count & 3];
  if (plan->orientation == GST_VIDEO_ORIENTATION_90R)
    return GST_VIDEO_ORIENTATION_90L;
  return plan->orientation == GST_VIDEO_ORIENTATION_90L ? GST_VIDEO_ORIENTATION_90R
                                                        : plan->orientation;
}

static GstVideoInfo
result_info (const GstVideoInfo *input, gboolean transposed)
{
  GstVideoInfo info = *input;

  if (transposed) {
    info.width = input->height;
    info.height = input->width;
    info.par_n = input->par_d;
    info.par_d = input->par_n;
  }
  if (options.box_width > 0) {
    double width = (double) info.width * info.par_n / info.par_d;
    double scale = MIN (options.box_width / width, (double) options.box_height / info.height);

    /* Most codecs need even sizes. */
    info.width = CLAMP (2 * lround (width * scale / 2), 2, options.box_width & ~1);
    info.height = CLAMP (2 * lround (info.height * scale / 2), 2, options.box_height & ~1);
    info.par_n = info.par_d = 1;
  }
  return info;
}

static void
set_up_dehaze (GstElement *dehaze, const EffectsPlan *plan)
{
  g_object_set (dehaze, "post-messages", plan->on_report != NULL, "interval", GST_SECOND, NULL);
  for (int i = 0; i < gst_structure_n_fields (options.properties); i++) {
    const char *name = gst_structure_nth_field_name (options.properties, i);

    g_object_set_property (
        G_OBJECT (dehaze), name, gst_structure_get_value (options.properties, name));
  }
}

static void
set_caps (gpointer element, const GstVideoInfo *info)
{
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (info);

  g_object_set (element, "caps", caps, NULL);
}

static void
set_up_logo (Effects *effects)
{
  GstAppSrc *source = pipeline_get (effects->pipeline, "logo");
  GstVideoInfo info = frame_video_info (logo);
  GstBuffer *buffer = frame_to_buffer (logo);
  int margin = lround (LOGO_MARGIN * effects->result.width);

  g_object_set (pipeline_get (effects->pipeline, "blend"), "relative-width", LOGO_SHARE, "xpos",
      margin, "ypos", margin, NULL);
  set_caps (source, &info);
  GST_BUFFER_PTS (buffer) = 0;
  gst_app_src_push_buffer (source, buffer);
  gst_app_src_end_of_stream (source);
}

Effects *
effects_new (const EffectsPlan *plan, const AVFrame *first, GError **error)
{
  double angle;
  GstVideoOrientationMethod direction = last_turn (plan, &angle);
  gboolean has_logo = logo && !plan->leave_hazy;
  gboolean is_framed = direction || angle != 0 || options.box_width > 0;
  /* clang-format off */
  g_autofree char *description = g_strconcat (
      "appsrc name=input format=time max-bytes=0",
      plan->orientation ? " ! cudarotate name=upright" : "",
      plan->leave_hazy ? "" : " ! cudadehaze name=dehaze qos=false",
      is_framed ? " ! cudarotate name=frame fit=cover add-borders=false interpolation=bicubic" : "",
      has_logo ? " ! cudablend name=blend anchor=bottom-right" : "",
      " ! appsink name=output sync=false async=false enable-last-sample=false",
      has_logo ? " appsrc name=logo format=time ! blend.overlay" : "", NULL);
  /* clang-format on */
  GstElement *pipeline = pipeline_new (description, error), *element;

  if (!pipeline)
    return NULL;

  Effects *effects = g_new (Effects, 1);
  GstVideoInfo input = frame_video_info (first);

  *effects = (Effects){ *plan, pipeline, pipeline_get (pipeline, "input"),
    pipeline_get (pipeline, "output"),
    result_info (
        &input, orientation_transposes (plan->orientation) != orientation_transposes (direction)) };
  set_caps (effects->input, &input);
  set_caps (effects->output, &effects->result);

  if ((element = pipeline_get (pipeline, "upright"))) {
    device_assign (element);
    g_object_set (element, "video-direction", plan->orientation, NULL);
  }
  if ((element = pipeline_get (pipeline, "dehaze")))
    set_up_dehaze (element, plan);
  if ((element = pipeline_get (pipeline, "frame"))) {
    device_assign (element);
    g_object_set (element, "video-direction", direction, "angle", angle, NULL);
  }
  if (has_logo)
    device_assign (pipeline_get (pipeline, "blend"));

  if (!pipeline_set_state (pipeline, GST_STATE_PLAYING, error))
    g_clear_pointer (&effects, effects_free);
  else if (has_logo)
    set_up_logo (effects);
  return effects;
}

void
effects_free (Effects *effects)
{
  pipeline_free (effects->pipeline);
  g_free (effects);
}

AVRational
effects_pixel_aspect (const Effects *effects)
{
  return av_make_q (effects->result.par_n, effects->result.par_d);
}

void
effects_push (Effects *effects, const AVFrame *frame, GstClockTime time, GstClockTime duration)
{
  GstBuffer *buffer = frame_to_buffer (frame);

  GST_BUFFER_PTS (buffer) = time;
  GST_BUFFER_DURATION (buffer) = duration;
  gst_app_src_push_buffer (effects->input, buffer);
}

GstSample *
effects_pull (Effects *effects, GError **error)
{
  for (;;) {
    g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (effects->output, GST_SECOND / 10);

    if (!pipeline_poll (effects->pipeline, effects->plan.on_report, effects->plan.user_data, error))
      return NULL;
    if (sample)
      return g_steal_pointer (&sample);
  }
}
