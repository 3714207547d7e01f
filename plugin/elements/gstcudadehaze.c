/**
 * SECTION:element-cudadehaze
 * @title: cudadehaze
 *
 * Removes fog and haze. The default method measures how hazy the scene is, so it can stay on in
 * clear weather and at night. A gray picture or video on the `transmission` pad replaces its
 * estimate of the haze.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 filesrc location=fog.mp4 ! decodebin ! cudadehaze ! autovideosink
 * ]|
 */
#include "elements/gstcfelements.h"
#include "elements/gstcudadehazealarm.h"
#include "image/crop.h"
#include "ops/dehaze/dcp.h"
#include "sideinput/gstcfsideinput.h"

/* The time that a frame counts for if the stream does not say. */
#define USUAL_FRAME_TIME (GST_SECOND / 30)

enum {
  STATE_SLOT,
  WORK_SLOT
};

typedef struct {
  GstCfSettings base;
  CfDehazeMethod method;
  CfDehazeView view;
  gdouble strength, min_transmission, smoothing, far_strength, relight;
  gdouble alarm_threshold, alarm_delay;
  guint airlight;
  CfRect roi;
  gint patch_radius, guide_radius;
  gdouble omega, airlight_fraction, guide_epsilon;
} Settings;

#define SETTING(field) G_STRUCT_OFFSET (Settings, field)

#define GST_TYPE_CUDA_DEHAZE (gst_cuda_dehaze_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaDehaze, gst_cuda_dehaze, GST, CUDA_DEHAZE, GstCfSideInput)

struct _GstCudaDehaze {
  GstCfSideInput parent;
  GstCudaDehazeAlarm alarm; /* belongs to the thread that posts reports */

  /* These belong to the streaming thread, and describe the frame before. */
  gboolean was_measured;
  CfDehazeSettings last_settings;
  GstClockTime last_time;
};

G_DEFINE_TYPE (GstCudaDehaze, gst_cuda_dehaze, GST_TYPE_CF_SIDE_INPUT)
GST_ELEMENT_REGISTER_DEFINE (cudadehaze, "cudadehaze", GST_RANK_NONE, GST_TYPE_CUDA_DEHAZE)

/* Begins where the chroma of the crop's corner does. */
static CfFrame
crop_frame (const CfFrame *frame, CfRect crop)
{
  const CfFormat *format = &frame->format;
  int x = crop.x >> format->x_shift << format->x_shift,
      y = crop.y >> format->y_shift << format->y_shift;

  return cf_frame_crop (frame, (CfRect){ x, y, crop.x + crop.width - x, crop.y + crop.height - y });
}

/* The crop, in the frame that crop_frame() makes of it. */
static CfRect
find_visible (const GstCfWork *work)
{
  const CfFormat *format = &work->src.format;

  return (CfRect){ work->crop.x % (1 << format->x_shift), work->crop.y % (1 << format->y_shift),
    work->crop.width, work->crop.height };
}

/* A region that misses the frame stands for all of it. */
static CfRect
find_region (const GstCfWork *work)
{
  const Settings *settings = work->settings;
  CfRect visible = find_visible (work);
  CfRect region = cf_rect_clip (settings->roi, visible.width, visible.height);

  if (region.width == 0 || region.height == 0)
    return visible;
  region.x += visible.x;
  region.y += visible.y;
  return region;
}

static CfDehazeSettings
engine_settings (const GstCfWork *work)
{
  const Settings *settings = work->settings;

  return (CfDehazeSettings){
    .method = settings->method,
    .view = settings->view,
    .strength = (float) settings->strength,
    .min_transmission = (float) settings->min_transmission,
    .airlight = settings->airlight,
    .smoothing = (float) settings->smoothing,
    .roi = find_region (work),
    .far_strength = (float) settings->far_strength,
    .relight = (float) settings->relight,
    .patch_radius = settings->patch_radius,
    .guide_radius = settings->guide_radius,
    .omega = (float) settings->omega,
    .airlight_fraction = (float) settings->airlight_fraction,
    .guide_epsilon = (float) settings->guide_epsilon,
  };
}

/* Whether estimates made under one may be smoothed into those made under the other. A change of
 * settings should show at once. */
static gboolean
estimate_alike (const CfDehazeSettings *a, const CfDehazeSettings *b)
{
  return a->method == b->method && a->airlight == b->airlight &&
      a->min_transmission == b->min_transmission && a->far_strength == b->far_strength &&
      memcmp (&a->roi, &b->roi, sizeof a->roi) == 0;
}

static float
seconds_since_last_frame (const GstCudaDehaze *self, const GstCfWork *work)
{
  GstClockTime elapsed = GST_BUFFER_DURATION (work->input);

  if (GST_CLOCK_TIME_IS_VALID (work->running_time) && work->running_time > self->last_time)
    elapsed = work->running_time - self->last_time;
  if (!GST_CLOCK_TIME_IS_VALID (elapsed) || elapsed == 0)
    elapsed = USUAL_FRAME_TIME;
  return (float) elapsed / GST_SECOND;
}

static GstFlowReturn
gst_cuda_dehaze_plan (GstCfFilter *filter, GstCfWork *work)
{
  const Settings *settings = work->settings;
  GstCudaDehaze *self = GST_CUDA_DEHAZE (filter);
  gboolean watches = settings->alarm_threshold > 0 || g_atomic_int_get (&self->alarm.raised);

  work->wants_report |= watches;
  if (settings->strength > 0 || settings->view == CF_DEHAZE_VIEW_TRANSMISSION ||
      settings->view == CF_DEHAZE_VIEW_DARK_CHANNEL) {
    gboolean is_whole =
        work->crop.width == work->src.width && work->crop.height == work->src.height;

    work->access = is_whole ? GST_CF_ACCESS_REWRITE : GST_CF_ACCESS_UPDATE;
  } else if (settings->base.post_messages || settings->base.attach_meta || watches) {
    work->access = GST_CF_ACCESS_READ;
  } else {
    work->access = GST_CF_ACCESS_NONE;
    self->was_measured = FALSE;
  }
  return gst_cf_side_input_take (GST_CF_SIDE_INPUT (filter), GST_CF_EOS_HOLD);
}

static gboolean
gst_cuda_dehaze_process (GstCfFilter *filter, GstCfWork *work)
{
  GstCudaDehaze *self = GST_CUDA_DEHAZE (filter);
  const GstCfSideFrame *map = gst_cf_side_input_get_frame (GST_CF_SIDE_INPUT (filter));
  CfDehazeJob job = { .src = crop_frame (&work->src, work->crop),
    .settings = engine_settings (work) };
  const CfDehazeMethodInfo *method = &cf_dehaze_methods[job.settings.method];
  gboolean fresh;

  job.visible = find_visible (work);
  if (work->access != GST_CF_ACCESS_READ) {
    job.dst = crop_frame (&work->dst, work->crop);
    if (map && !gst_cf_work_import (work, map->buffer, &map->info, &job.transmission))
      return FALSE;
    if (map)
      job.transmission =
          crop_frame (&job.transmission, gst_cf_buffer_get_crop (map->buffer, &map->info));
  }
  if (!(job.state = gst_cf_work_scratch (work, STATE_SLOT, sizeof *job.state, &fresh)))
    return FALSE;
  job.scratch = gst_cf_work_scratch (work, WORK_SLOT, method->scratch_size (&job), NULL);
  if (!job.scratch || (work->wants_report && !(job.report = gst_cf_work_report (work))))
    return FALSE;

  job.restart =
      fresh || !self->was_measured || !estimate_alike (&job.settings, &self->last_settings);
  job.retune = job.settings.strength != self->last_settings.strength ||
      job.settings.relight != self->last_settings.relight;
  job.elapsed = seconds_since_last_frame (self, work);
  self->was_measured = TRUE;
  self->last_settings = job.settings;
  self->last_time = work->running_time;
  return gst_cf_work_run (work, method->operation, &job);
}

static void
describe_report (const void *data, const void *settings, GstStructure *structure)
{
  const CfDehazeReport *report = data;
  guint airlight = 0xff;

  for (int c = 0; c < 3; c++)
    airlight = airlight << 8 | (guint) lroundf (cf_clamp (report->airlight[c], 0, 1) * 255);
  gst_structure_set (structure, "airlight", G_TYPE_UINT, airlight, "haze", G_TYPE_DOUBLE,
      (gdouble) report->haze, "confidence", G_TYPE_DOUBLE, (gdouble) report->confidence, NULL);
}

static void
watch_report (GstCfFilter *filter, const void *report, const void *data, const GstStructure *times)
{
  GstCudaDehazeAlarm *alarm = &GST_CUDA_DEHAZE (filter)->alarm;
  const Settings *settings = data;

  if (!gst_cuda_dehaze_alarm_update (
          alarm, report, settings->alarm_threshold, settings->alarm_delay))
    return;

  GstStructure *fields = gst_structure_copy (times);

  gst_structure_set_name (fields, "cudadehaze-alarm");
  describe_report (report, settings, fields);
  gst_structure_set (fields, "raised", G_TYPE_BOOLEAN, g_atomic_int_get (&alarm->raised), NULL);
  gst_element_post_message (
      GST_ELEMENT (filter), gst_message_new_element (GST_OBJECT (filter), fields));
}

static gboolean
gst_cuda_dehaze_start (GstBaseTransform *transform)
{
  GST_CUDA_DEHAZE (transform)->alarm = (GstCudaDehazeAlarm){ 0 };
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_dehaze_parent_class)->start (transform);
}

static void
install_number (GstCudaDehazeClass *klass, gsize offset, const gchar *name, const gchar *nick,
    const gchar *blurb, gdouble least, gdouble most, gdouble usual)
{
  gst_cf_settings_install (klass, offset,
      g_param_spec_double (name, nick, blurb, least, most, usual, GST_CF_PARAM_ANIMATED));
}

static void
install_common_properties (GstCudaDehazeClass *klass)
{
  static const GEnumValue methods[] = {
    { CF_DEHAZE_ADAPTIVE, "Adapts to the scene, and spares sky and clear weather", "adaptive" },
    { CF_DEHAZE_DCP, "The dark channel prior with a guided filter, at full resolution", "dcp" },
    { 0 },
  };
  static const GEnumValue views[] = {
    { CF_DEHAZE_VIEW_RESULT, "The dehazed picture", "result" },
    { CF_DEHAZE_VIEW_SPLIT, "The input on the left, the result on the right", "split" },
    { CF_DEHAZE_VIEW_TRANSMISSION, "The transmission: white is clear", "transmission" },
    { CF_DEHAZE_VIEW_DARK_CHANNEL, "The least channel over each patch", "dark-channel" },
    { 0 },
  };

  gst_cf_settings_install (klass, SETTING (method),
      g_param_spec_enum ("method", "Method", "How the haze is estimated",
          gst_cf_enum_type ("GstCudaDehazeMethod", methods), CF_DEHAZE_ADAPTIVE,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (view),
      g_param_spec_enum ("view", "View", "What the output shows",
          gst_cf_enum_type ("GstCudaDehazeView", views), CF_DEHAZE_VIEW_RESULT,
          GST_CF_PARAM_ANIMATED));
  install_number (klass, SETTING (strength), "strength", "Strength",
      "Factor on the haze that is removed; 0 passes frames untouched", 0, 2, 1);
  install_number (klass, SETTING (min_transmission), "min-transmission", "Least transmission",
      "Lower limit of the transmission; contrast is multiplied by at most 1 over this", 0.01, 1,
      0.1);
  gst_cf_settings_install (klass, SETTING (airlight),
      g_param_spec_uint ("airlight", "Airlight",
          "Colour of the haze as 0xAARRGGBB, of which alpha is ignored; 0 estimates it", 0,
          G_MAXUINT32, 0, GST_CF_PARAM_ANIMATED));
  install_number (klass, SETTING (smoothing), "smoothing", "Smoothing",
      "Time constant of the estimates, in seconds; 0 takes each frame by itself", 0, 3600, 2);
  gst_cf_settings_install_roi (klass, SETTING (roi));
  install_number (klass, SETTING (alarm_threshold), "alarm-threshold", "Alarm threshold",
      "The haze, from 0 to 1, at which a cudadehaze-alarm message is posted; 0 is off", 0, 1, 0);
  install_number (klass, SETTING (alarm_delay), "alarm-delay", "Alarm delay",
      "Seconds for which the haze must call for a change of the alarm", 0, 86400, 5);
}

static void
install_method_properties (GstCudaDehazeClass *klass)
{
  install_number (klass, SETTING (far_strength), "far-strength", "Far strength",
      "adaptive: share of the distant haze that is removed; the default is the estimate", 0, 1,
      0.85);
  install_number (klass, SETTING (relight), "relight", "Relight",
      "adaptive: share of the lost light that is given back; 0 estimates the true scene", 0, 1,
      0.8);
  gst_cf_settings_install (klass, SETTING (patch_radius),
      g_param_spec_int ("patch-radius", "Patch radius",
          "dcp: radius of the dark channel's patch, in pixels", 0, CF_DCP_MAX_PATCH_RADIUS, 7,
          GST_CF_PARAM_ANIMATED));
  install_number (klass, SETTING (omega), "omega", "Omega",
      "dcp: share of the haze that is removed", 0, 1, 0.95);
  install_number (klass, SETTING (airlight_fraction), "airlight-fraction", "Airlight fraction",
      "dcp: share of the pixels, by dark channel, among which the airlight is sought", 0, 1, 0.001);
  gst_cf_settings_install (klass, SETTING (guide_radius),
      g_param_spec_int ("guide-radius", "Guide radius",
          "dcp: radius of the guided filter, in pixels", 0, CF_DCP_MAX_GUIDE_RADIUS, 30,
          GST_CF_PARAM_ANIMATED));
  install_number (klass, SETTING (guide_epsilon), "guide-epsilon", "Guide epsilon",
      "dcp: variance of luma, on a scale from 0 to 1, below which the guided filter smooths",
      CF_DCP_MIN_EPSILON, 1, 0.00046);
}

static void
gst_cuda_dehaze_class_init (GstCudaDehazeClass *klass)
{
  static const GstCfReportInfo report = { "cudadehaze", "GstCudaDehazeMeta", FALSE,
    sizeof (CfDehazeReport), describe_report, watch_report };
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  GST_BASE_TRANSFORM_CLASS (klass)->start = gst_cuda_dehaze_start;
  filter_class->settings_size = sizeof (Settings);
  filter_class->plan = gst_cuda_dehaze_plan;
  filter_class->process = gst_cuda_dehaze_process;

  install_common_properties (klass);
  install_method_properties (klass);
  gst_cf_filter_class_add_reports (filter_class, &report);
  gst_cf_filter_class_add_pads (filter_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_ANY));
  gst_cf_side_input_class_add_pad (GST_CF_SIDE_INPUT_CLASS (klass), "transmission",
      gst_cf_video_caps ("{ GRAY16_LE, GRAY8 }", GST_CF_SCAN_ANY));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA dehaze",
      "Filter/Effect/Video", "Removes fog and haze, on the GPU or the CPU", GST_CF_AUTHORS);
}

static void
gst_cuda_dehaze_init (GstCudaDehaze *self)
{
  self->last_time = GST_CLOCK_TIME_NONE;
}
