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

#define PREPARED_SLOT 0

typedef struct {
  GstCfSettings base;
  CfBlendSettings blend;
  CfBlendPlacement placement;
  GstCfEosAction eos_action;
} Settings;

#define SETTING(field) G_STRUCT_OFFSET (Settings, field)

#define GST_TYPE_CUDA_BLEND (gst_cuda_blend_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaBlend, gst_cuda_blend, GST, CUDA_BLEND, GstCfSideInput)

struct _GstCudaBlend {
  GstCfSideInput parent;

  double pixel_aspect;
  CfBlendSettings blend; /* for the frame in hand */
  CfRect overlay_crop, visible;
  guint64 last_serial;
  gboolean was_new; /* the last frame's overlay was not the one before it */

  /* What the scratch memory holds. New caps make it fresh, so the frame's format is not here. */
  guint64 prepared_serial;
  CfBlendRecipe prepared_recipe;
};

G_DEFINE_TYPE (GstCudaBlend, gst_cuda_blend, GST_TYPE_CF_SIDE_INPUT)
GST_ELEMENT_REGISTER_DEFINE (cudablend, "cudablend", GST_RANK_NONE, GST_TYPE_CUDA_BLEND)

static double
get_pixel_aspect (const GstVideoInfo *info)
{
  return info->par_n > 0 && info->par_d > 0 ? (double) info->par_n / info->par_d : 1;
}

static gboolean
gst_cuda_blend_set_caps (GstBaseTransform *transform, GstCaps *input, GstCaps *output)
{
  GstVideoInfo info;

  if (!gst_cf_video_info_from_caps (&info, input))
    return FALSE;
  GST_CUDA_BLEND (transform)->pixel_aspect = get_pixel_aspect (&info);
  return GST_BASE_TRANSFORM_CLASS (gst_cuda_blend_parent_class)
      ->set_caps (transform, input, output);
}

static GstCfAdds
gst_cuda_blend_adds (GstCfFilter *filter, const void *settings)
{
  return GST_CF_ADDS_DRAWING;
}

static GstFlowReturn
gst_cuda_blend_plan (GstCfFilter *filter, GstCfWork *work)
{
  GstCudaBlend *self = GST_CUDA_BLEND (filter);
  const Settings *settings = work->settings;
  GstFlowReturn flow = gst_cf_side_input_take (&self->parent, settings->eos_action);
  const GstCfSideFrame *side = gst_cf_side_input_get_frame (&self->parent);

  work->access = GST_CF_ACCESS_NONE;
  if (!side)
    return flow;
  self->overlay_crop = gst_cf_buffer_get_crop (side->buffer, &side->info);
  self->blend = settings->blend;
  self->blend.place =
      cf_blend_place (&settings->placement, &(CfBlendView){ work->crop, self->pixel_aspect },
          &(CfBlendView){ self->overlay_crop, get_pixel_aspect (&side->info) });
  self->visible = cf_blend_find_visible (&self->blend, work->crop);

  if (self->visible.width == work->src.width && self->visible.height == work->src.height) {
    work->access = GST_CF_ACCESS_REWRITE;
  } else if (self->visible.width > 0) {
    CfRect touched = cf_blend_grow_to_grid (self->visible, &work->src);

    work->access = GST_CF_ACCESS_UPDATE;
    work->top = touched.y;
    work->bottom = touched.y + touched.height;
  }
  return flow;
}

static gboolean
run_step (GstCfWork *work, CfBlendStep step)
{
  return gst_cf_work_run (work, step.operation, &step.job);
}

/* An overlay that stays the same is prepared once. */
static gboolean
prepare (GstCudaBlend *self, GstCfWork *work, CfPreparation *preparation)
{
  guint64 serial = gst_cf_side_input_get_frame (&self->parent)->serial;
  gboolean is_fresh;
  guint8 *memory = gst_cf_work_scratch (
      work, PREPARED_SLOT, cf_preparation_lay_out (preparation, NULL), &is_fresh);

  if (!memory)
    return FALSE;
  cf_preparation_lay_out (preparation, memory);
  if (!is_fresh && serial == self->prepared_serial &&
      memcmp (&preparation->recipe, &self->prepared_recipe, sizeof (CfBlendRecipe)) == 0)
    return TRUE;
  self->prepared_serial = 0;
  for (int i = 0; i < preparation->n_steps; i++) {
    if (!run_step (work, cf_preparation_step (preparation, i)))
      return FALSE;
  }
  self->prepared_serial = serial;
  self->prepared_recipe = preparation->recipe;
  return TRUE;
}

static gboolean
gst_cuda_blend_process (GstCfFilter *filter, GstCfWork *work)
{
  GstCudaBlend *self = GST_CUDA_BLEND (filter);
  const GstCfSideFrame *side = gst_cf_side_input_get_frame (&self->parent);
  gboolean is_new = side->serial != self->last_serial, is_moving = is_new && self->was_new;
  CfBlendStep shortcut;
  CfFrame overlay;

  self->last_serial = side->serial;
  self->was_new = is_new;
  if (!gst_cf_work_import (work, side->buffer, &side->info, &overlay))
    return FALSE;

  CfBlendPlan plan = cf_blend_plan (&self->blend, &work->src, self->visible, &overlay,
      self->overlay_crop, gst_cf_work_is_on_gpu (work));
  if (is_moving && cf_blend_find_shortcut (&plan, &work->dst, &shortcut))
    return run_step (work, shortcut);
  return (plan.preparation.n_steps == 0 || prepare (self, work, &plan.preparation)) &&
      run_step (work, cf_blend_last_step (&plan, &work->src, &work->dst));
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
  static const GEnumValue anchors[] = {
    { CF_ANCHOR_TOP_LEFT, "The top left corner", "top-left" },
    { CF_ANCHOR_TOP, "The middle of the top edge", "top" },
    { CF_ANCHOR_TOP_RIGHT, "The top right corner", "top-right" },
    { CF_ANCHOR_LEFT, "The middle of the left edge", "left" },
    { CF_ANCHOR_CENTER, "The centre", "center" },
    { CF_ANCHOR_RIGHT, "The middle of the right edge", "right" },
    { CF_ANCHOR_BOTTOM_LEFT, "The bottom left corner", "bottom-left" },
    { CF_ANCHOR_BOTTOM, "The middle of the bottom edge", "bottom" },
    { CF_ANCHOR_BOTTOM_RIGHT, "The bottom right corner", "bottom-right" },
    { 0 },
  };

  gst_cf_settings_install (klass, SETTING (placement.anchor),
      g_param_spec_enum ("anchor", "Anchor",
          "The place in the frame that the overlay is aligned to",
          gst_cf_enum_type ("GstCudaBlendAnchor", anchors), CF_ANCHOR_TOP_LEFT,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (placement.x),
      g_param_spec_int ("xpos", "X position",
          "Pixels inwards from the anchor, or to the right of a centred one; may be negative",
          G_MININT, G_MAXINT, 0, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (placement.y),
      g_param_spec_int ("ypos", "Y position",
          "Pixels inwards from the anchor, or down from a centred one; may be negative", G_MININT,
          G_MAXINT, 0, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (placement.width),
      g_param_spec_int ("width", "Width",
          "Width to scale the overlay to, in pixels; 0 keeps its own", 0, CF_MAX_SIZE, 0,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (placement.height),
      g_param_spec_int ("height", "Height",
          "Height to scale the overlay to, in pixels; 0 keeps its own", 0, CF_MAX_SIZE, 0,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (placement.relative_width),
      g_param_spec_double ("relative-width", "Relative width",
          "Scales the overlay to this share of the frame's width and keeps its proportions, in "
          "place of width and height; 0 is off",
          0, 1, 0, GST_CF_PARAM_ANIMATED));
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

  GST_BASE_TRANSFORM_CLASS (klass)->set_caps = gst_cuda_blend_set_caps;
  filter_class->settings_size = sizeof (Settings);
  filter_class->adds = gst_cuda_blend_adds;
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
