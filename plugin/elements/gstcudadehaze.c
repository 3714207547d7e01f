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
#include "ops/dehaze/dehazer.h"
#include "sideinput/gstcfsideinput.h"

#define GST_TYPE_CUDA_DEHAZE (gst_cuda_dehaze_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaDehaze, gst_cuda_dehaze, GST, CUDA_DEHAZE, GstCfSideInput)

struct _GstCudaDehaze {
  GstCfSideInput parent;
};

G_DEFINE_TYPE (GstCudaDehaze, gst_cuda_dehaze, GST_TYPE_CF_SIDE_INPUT)
GST_ELEMENT_REGISTER_DEFINE (cudadehaze, "cudadehaze", GST_RANK_NONE, GST_TYPE_CUDA_DEHAZE)

static void
describe_reading (const void *state, const void *settings, GstStructure *structure)
{
  const CfDehazerReading *reading = &((const CfDehazer *) state)->reading;
  guint airlight = 0xff;

  for (int c = 0; c < 3; c++)
    airlight = airlight << 8 | (guint) lroundf ((float) reading->airlight.value[c] * 255);
  gst_structure_set (structure, "airlight", G_TYPE_UINT, airlight, "haze", G_TYPE_DOUBLE,
      reading->haze, "confidence", G_TYPE_DOUBLE, reading->confidence, NULL);
}

static void
post_alarm (GstCfFilter *filter, const void *state, const void *settings, const GstStructure *times)
{
  const CfDehazerReading *reading = &((const CfDehazer *) state)->reading;

  if (!reading->alarm_has_changed)
    return;

  GstStructure *fields = gst_structure_copy (times);

  gst_structure_set_name (fields, "cudadehaze-alarm");
  describe_reading (state, settings, fields);
  gst_structure_set (fields, "raised", G_TYPE_BOOLEAN, reading->alarm.raised, NULL);
  gst_element_post_message (
      GST_ELEMENT (filter), gst_message_new_element (GST_OBJECT (filter), fields));
}

static void
gst_cuda_dehaze_class_init (GstCudaDehazeClass *klass)
{
  static const GstCfReportInfo report = { "cudadehaze", "GstCudaDehazeMeta",
    .describe = describe_reading, .watch = post_alarm };
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  gst_cf_filter_class_set_engine (filter_class, &cf_dehazer_class);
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
}
