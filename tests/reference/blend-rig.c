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
blend_rig_crop (GstBuffer *buffer, GstVideoRectangle crop)
{
  if (crop.w == 0)
    return;

  GstVideoCropMeta *meta = gst_buffer_add_video_crop_meta (buffer);
  meta->x = crop.x;
  meta->y = crop.y;
  meta->width = crop.w;
  meta->height = crop.h;
}

void
blend_rig_show (BlendRig *rig, const Picture *picture, CfTestLayout layout)
{
  blend_rig_show_cropped (rig, picture, layout, (GstVideoRectangle){ 0 });
}

void
blend_rig_show_cropped (
    BlendRig *rig, const Picture *picture, CfTestLayout layout, GstVideoRectangle crop)
{
  GstBuffer *buffer = cf_test_buffer (picture, layout);
  GstVideoInfo info = picture->info;

  info.fps_n = 0;
  blend_rig_crop (buffer, crop);
  cf_test_harness_set_info (rig->overlay, &info);
  GST_BUFFER_PTS (buffer) = GST_BUFFER_DURATION (buffer) = GST_CLOCK_TIME_NONE;
  fail_unless_equals_int (gst_harness_push (rig->overlay, buffer), GST_FLOW_OK);
}

Picture *
blend_rig_filter_cropped (BlendRig *rig, const Picture *frame, GstVideoRectangle crop)
{
  GstBuffer *input = cf_test_buffer (frame, CF_TEST_LAYOUT_DEFAULT);

  blend_rig_crop (input, crop);
  cf_test_harness_set_info (rig->main, &frame->info);

  g_autoptr (GstBuffer) output = cf_test_harness_process (
      rig->main, cf_test_stamp (input, gst_harness_buffers_received (rig->main)));
  return picture_new_from_buffer (&frame->info, output);
}
