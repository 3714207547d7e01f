#include "reference/blend-rig.h"

BlendRig *
blend_rig_new (const gchar *properties)
{
  BlendRig *rig = g_new0 (BlendRig, 1);

  rig->main = cf_test_harness ("cudablend %s", properties);
  rig->element = rig->main->element;
  gst_harness_set_live (rig->main, FALSE);
  blend_rig_attach (rig);
  return rig;
}

void
blend_rig_attach (BlendRig *rig)
{
  rig->overlay = gst_harness_new_with_element (rig->element, "overlay", NULL);
}

void
blend_rig_detach (BlendRig *rig)
{
  g_clear_pointer (&rig->overlay, gst_harness_teardown);
}

void
blend_rig_free (BlendRig *rig)
{
  blend_rig_detach (rig);
  cf_test_harness_free (rig->main);
  g_free (rig);
}

void
blend_rig_show (BlendRig *rig, const Picture *picture, CfTestLayout layout)
{
  GstBuffer *buffer = cf_test_buffer (picture, layout);
  GstVideoInfo info = picture->info;

  info.fps_n = 0;
  cf_test_harness_set_info (rig->overlay, &info);
  GST_BUFFER_PTS (buffer) = GST_BUFFER_DURATION (buffer) = GST_CLOCK_TIME_NONE;
  fail_unless_equals_int (gst_harness_push (rig->overlay, buffer), GST_FLOW_OK);
}
