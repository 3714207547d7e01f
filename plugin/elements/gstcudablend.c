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
#include "ops/blend/blender.h"
#include "sideinput/gstcfsideinput.h"

typedef struct {
  CfBlenderSettings engine;
  GstCfEosAction eos_action;
} Settings;

#define GST_TYPE_CUDA_BLEND (gst_cuda_blend_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaBlend, gst_cuda_blend, GST, CUDA_BLEND, GstCfSideInput)

struct _GstCudaBlend {
  GstCfSideInput parent;
};

G_DEFINE_TYPE (GstCudaBlend, gst_cuda_blend, GST_TYPE_CF_SIDE_INPUT)
GST_ELEMENT_REGISTER_DEFINE (cudablend, "cudablend", GST_RANK_NONE, GST_TYPE_CUDA_BLEND)

static const CfChoice eos_actions[] = {
  [GST_CF_EOS_HOLD] = { "hold", "Keep its last frame, so that a still picture stays" },
  [GST_CF_EOS_CLEAR] = { "clear", "Show the main stream alone" },
  { 0 },
};

#define CF_SETTINGS Settings
static const CfSetting own_settings[] = {
  CF_CHOICE (eos_action, "eos-action", "EOS action", "What to do when the overlay ends",
      "GstCudaBlendEosAction", eos_actions, GST_CF_EOS_HOLD, .changes = CF_CHANGES_PLAYING),
  { { 0 } },
};

static GstCfEosAction
gst_cuda_blend_get_eos_action (const void *settings)
{
  return ((const Settings *) settings)->eos_action;
}

static void
gst_cuda_blend_class_init (GstCudaBlendClass *klass)
{
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  gst_cf_filter_class_set_engine (filter_class, &cf_blender_class);
  filter_class->settings_size = sizeof (Settings);
  gst_cf_settings_install_table (klass, filter_class->settings_offset, own_settings);
  GST_CF_SIDE_INPUT_CLASS (klass)->get_eos_action = gst_cuda_blend_get_eos_action;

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
