/**
 * SECTION:element-cudablend
 * @title: cudablend
 *
 * Blends a second video or a picture, from the request pad `overlay`, into the frame. The main
 * stream drives: each of its frames comes out once, with its own timestamps.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc ! cudablend name=b alpha=0.5 ! autovideosink \
 *     videotestsrc pattern=ball ! b.overlay
 * ]|
 */
#include "elements/gstcfelements.h"
#include "ops/blend/blend.h"
#include "sideinput/gstcfsideinput.h"

#define LAYER_SLOT 0

typedef struct {
  GstCfSettings base;
  CfBlendSettings blend;
  GstCfEosAction eos_action;
} Settings;

#define SETTING(field) G_STRUCT_OFFSET (Settings, field)

/* What a layer was made from. New caps or another size make scratch memory fresh, so neither the
 * format nor the kind of layer is in it. */
typedef struct {
  guint64 serial;
  int width, height;
  CfRect window;
} LayerSource;

#define GST_TYPE_CUDA_BLEND (gst_cuda_blend_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaBlend, gst_cuda_blend, GST, CUDA_BLEND, GstCfSideInput)

struct _GstCudaBlend {
  GstCfSideInput parent;

  CfBlendPlan plan;
  LayerSource layer_source;
};

G_DEFINE_TYPE (GstCudaBlend, gst_cuda_blend, GST_TYPE_CF_SIDE_INPUT)
GST_ELEMENT_REGISTER_DEFINE (cudablend, "cudablend", GST_RANK_NONE, GST_TYPE_CUDA_BLEND)

static GstFlowReturn
gst_cuda_blend_plan (GstCfFilter *filter, GstCfWork *work)
{
  GstCudaBlend *self = GST_CUDA_BLEND (filter);
  const Settings *settings = work->settings;
  GstFlowReturn flow = gst_cf_side_input_take (&self->parent, settings->eos_action);
  const GstCfSideFrame *side = gst_cf_side_input_get_frame (&self->parent);
  const CfRect *visible = &self->plan.visible;
  int y_shift = work->src.format.y_shift;
  CfFrame overlay;

  work->access = GST_CF_ACCESS_NONE;
  if (!side)
    return flow;
  overlay = gst_cf_frame_describe (&side->info);
  self->plan = cf_blend_plan (&settings->blend, &work->src, &overlay);
  if (self->plan.path == CF_BLEND_PATH_NONE)
    return flow;

  if (visible->width == work->src.width && visible->height == work->src.height) {
    work->access = GST_CF_ACCESS_REWRITE;
  } else {
    work->access = GST_CF_ACCESS_UPDATE;
    work->top = visible->y >> y_shift << y_shift;
    work->bottom =
        MIN (cf_shift_up (visible->y + visible->height, y_shift) << y_shift, work->src.height);
  }
  return flow;
}

static gboolean
blend_directly (GstCfWork *work, const CfBlendPlan *plan, const CfFrame *overlay)
{
  if (plan->path == CF_BLEND_PATH_MIX) {
    CfMixJob job = cf_blend_mix_job (plan, &work->src, &work->dst, overlay);

    return gst_cf_work_run (work, &cf_mix_operation, &job);
  }

  CfComposeJob job = cf_blend_compose_job (plan, &work->src, &work->dst, overlay);
  return gst_cf_work_run (work, &cf_compose_operation, &job);
}

/* Memory for the converted overlay. Unless @is_stale, it holds that already. */
static gpointer
get_layer (GstCudaBlend *self, GstCfWork *work, gsize size, gboolean *is_stale)
{
  const CfRect *place = &self->plan.settings.place;
  LayerSource source = { gst_cf_side_input_get_frame (&self->parent)->serial, place->width,
    place->height, cf_blend_layer_window (&self->plan) };
  gpointer layer = gst_cf_work_scratch (work, LAYER_SLOT, size, is_stale);

  if (layer && memcmp (&source, &self->layer_source, sizeof source) != 0)
    *is_stale = TRUE;
  self->layer_source = source;
  return layer;
}

static gboolean
blend_through_layer (GstCudaBlend *self, GstCfWork *work, const CfFrame *overlay)
{
  const CfRect *place = &self->plan.settings.place;
  CfRect window = cf_blend_layer_window (&self->plan);
  gboolean is_stale;
  CfLayerPixel *layer =
      get_layer (self, work, sizeof (CfLayerPixel) * window.width * window.height, &is_stale);

  if (!layer)
    return FALSE;
  if (is_stale) {
    CfLayerJob convert =
        cf_layer_job (overlay, place->width, place->height, window, &work->src.format, layer);

    if (!gst_cf_work_run (work, &cf_layer_operation, &convert))
      return FALSE;
  }

  CfComposeJob compose = cf_blend_compose_layer_job (&self->plan, &work->src, &work->dst, layer);
  return gst_cf_work_run (work, &cf_compose_operation, &compose);
}

static gboolean
blend_conformed (GstCudaBlend *self, GstCfWork *work, const CfFrame *overlay)
{
  const CfRect *place = &self->plan.settings.place;
  CfRect window = cf_blend_layer_window (&self->plan);
  gboolean is_stale;
  guint8 *memory = get_layer (self, work, cf_conform_size (window, &work->src.format), &is_stale);

  if (!memory)
    return FALSE;

  CfConformJob conform =
      cf_conform_job (overlay, place->width, place->height, window, &work->src.format, memory);
  CfBlendPlan plan = cf_blend_plan_conformed (&self->plan, overlay);
  return (!is_stale || gst_cf_work_run (work, &cf_conform_operation, &conform)) &&
      blend_directly (work, &plan, &conform.result);
}

static gboolean
gst_cuda_blend_process (GstCfFilter *filter, GstCfWork *work)
{
  GstCudaBlend *self = GST_CUDA_BLEND (filter);
  const GstCfSideFrame *side = gst_cf_side_input_get_frame (&self->parent);
  CfFrame overlay;

  if (!gst_cf_work_import (work, side->buffer, &side->info, &overlay))
    return FALSE;
  if (self->plan.path != CF_BLEND_PATH_LAYER)
    return blend_directly (work, &self->plan, &overlay);
  if (!gst_cf_work_is_on_gpu (work) && cf_blend_can_conform (&self->plan, &work->src, &overlay))
    return blend_conformed (self, work, &overlay);
  return blend_through_layer (self, work, &overlay);
}

static void
install_picture_properties (GstCudaBlendClass *klass)
{
  static const GEnumValue modes[] = {
    { CF_BLEND_NORMAL, "The overlay covers the frame", "normal" },
    { CF_BLEND_ADD, "The sum, up to white", "add" },
    { CF_BLEND_MULTIPLY, "The product: white changes nothing", "multiply" },
    { CF_BLEND_SCREEN, "The product of the negatives: black changes nothing", "screen" },
    { CF_BLEND_OVERLAY, "Multiply where the frame is dark, screen where it is light", "overlay" },
    { CF_BLEND_DIFFERENCE, "The absolute difference", "difference" },
    { CF_BLEND_LIGHTEN, "The larger of each channel", "lighten" },
    { CF_BLEND_DARKEN, "The smaller of each channel", "darken" },
    { 0 },
  };
  static const GEnumValue masks[] = {
    { CF_MASK_NONE, "The same weight everywhere", "none" },
    { CF_MASK_GRADIENT, "From nothing at the overlay's left to all at its right", "gradient" },
    { CF_MASK_WIPE, "All from the overlay's left up to the position, nothing beyond", "wipe" },
    { 0 },
  };

  gst_cf_settings_install (klass, SETTING (blend.alpha),
      g_param_spec_double ("alpha", "Alpha",
          "Opacity of the overlay, as a factor on its own alpha: 0 hides it", 0, 1, 1,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (blend.mode),
      g_param_spec_enum ("mode", "Mode", "How the overlay's RGB combines with the frame's",
          gst_cf_enum_type ("GstCudaBlendMode", modes), CF_BLEND_NORMAL, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (blend.mask),
      g_param_spec_enum ("mask", "Mask", "How the overlay's weight varies across it",
          gst_cf_enum_type ("GstCudaBlendMask", masks), CF_MASK_NONE, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (blend.mask_angle),
      g_param_spec_double ("mask-angle", "Mask angle",
          "Turns the mask, in degrees clockwise: 90 runs from top to bottom", -G_MAXFLOAT,
          G_MAXFLOAT, 0, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (blend.position),
      g_param_spec_double ("position", "Position",
          "How far the wipe has come, as a fraction of the overlay: 0 shows none of it, 1 all", 0,
          1, 0.5, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (blend.softness),
      g_param_spec_double ("softness", "Softness",
          "Width of the wipe's edge, as a fraction of the overlay: 0 is hard", 0, 1, 0,
          GST_CF_PARAM_ANIMATED));
}

static void
install_place_properties (GstCudaBlendClass *klass)
{
  gst_cf_settings_install (klass, SETTING (blend.place.x),
      g_param_spec_int ("xpos", "X position",
          "The overlay's left edge, in pixels from the frame's; it may lie outside", G_MININT,
          G_MAXINT, 0, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (blend.place.y),
      g_param_spec_int ("ypos", "Y position",
          "The overlay's top edge, in pixels from the frame's; it may lie outside", G_MININT,
          G_MAXINT, 0, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (blend.place.width),
      g_param_spec_int ("width", "Width",
          "Width to scale the overlay to, in pixels; 0 keeps its own", 0, CF_MAX_SIZE, 0,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (blend.place.height),
      g_param_spec_int ("height", "Height",
          "Height to scale the overlay to, in pixels; 0 keeps its own", 0, CF_MAX_SIZE, 0,
          GST_CF_PARAM_ANIMATED));
}

static void
gst_cuda_blend_class_init (GstCudaBlendClass *klass)
{
  static const GEnumValue eos_actions[] = {
    { GST_CF_EOS_HOLD, "Keep its last frame, so that a still picture stays", "hold" },
    { GST_CF_EOS_CLEAR, "Show the main stream alone", "clear" },
    { 0 },
  };
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  filter_class->settings_size = sizeof (Settings);
  filter_class->plan = gst_cuda_blend_plan;
  filter_class->process = gst_cuda_blend_process;

  install_picture_properties (klass);
  install_place_properties (klass);
  gst_cf_settings_install (klass, SETTING (eos_action),
      g_param_spec_enum ("eos-action", "EOS action", "What to do when the overlay ends",
          gst_cf_enum_type ("GstCudaBlendEosAction", eos_actions), GST_CF_EOS_HOLD,
          GST_CF_PARAM_PLAYING));

  gst_cf_filter_class_add_pads (
      filter_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_PROGRESSIVE));
  gst_cf_side_input_class_add_pad (GST_CF_SIDE_INPUT_CLASS (klass), "overlay",
      gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_PROGRESSIVE));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA blend",
      "Filter/Editor/Video/Compositor",
      "Blends a second video or a picture into the frame, on the GPU or the CPU", GST_CF_AUTHORS);
}

static void
gst_cuda_blend_init (GstCudaBlend *self)
{
}
