/* Where cudablend puts the overlay, and how large. */
#include "reference/blend-rig.h"

#define FRAME_WIDTH 100
#define FRAME_HEIGHT 60

typedef GstVideoRectangle Rect;

static Picture *
flat_gray (int width, int height, const int pixel_aspect[2], double level)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, width, height);

  if (pixel_aspect[0]) {
    info.par_n = pixel_aspect[0];
    info.par_d = pixel_aspect[1];
  }

  Picture *picture = picture_new (&info);
  for (int i = 0; i < width * height; i++)
    picture->samples[0][i] = level;
  return picture;
}

static void
fill (Picture *picture, Rect rect, double level)
{
  for (int i = 0; i < rect.w * rect.h; i++)
    PICTURE_AT (picture, 0, rect.x + i % rect.w, rect.y + i / rect.w) = level;
}

/* An overlay of 24 by 12, worked out by hand. */
static const struct {
  const gchar *properties;
  Rect shown;
  int frame_aspect[2], overlay_aspect[2];
  Rect frame_crop, overlay_crop;
} places[] = {
  { "xpos=3 ypos=5", { 3, 5, 24, 12 } },
  { "xpos=3 ypos=5 anchor=top", { 41, 5, 24, 12 } },
  { "xpos=3 ypos=5 anchor=top-right", { 73, 5, 24, 12 } },
  { "xpos=3 ypos=5 anchor=left", { 3, 29, 24, 12 } },
  { "xpos=3 ypos=5 anchor=center", { 41, 29, 24, 12 } },
  { "xpos=3 ypos=5 anchor=right", { 73, 29, 24, 12 } },
  { "xpos=3 ypos=5 anchor=bottom-left", { 3, 43, 24, 12 } },
  { "xpos=3 ypos=5 anchor=bottom", { 41, 43, 24, 12 } },
  { "xpos=3 ypos=5 anchor=bottom-right", { 73, 43, 24, 12 } },
  { "xpos=-4 ypos=-2 anchor=bottom-right", { 80, 50, 20, 10 } },
  { "xpos=-2147483648 ypos=2147483647 anchor=bottom-right", { 0 } },
  { "width=200 height=20 anchor=center", { 0, 20, 100, 20 } },

  { "relative-width=0.5 anchor=bottom-right", { 50, 35, 50, 25 } },
  { "relative-width=0.1 width=40 height=40", { 0, 0, 10, 5 } },
  { "relative-width=0.0001", { 0, 0, 1, 1 } },
  { "relative-width=1 anchor=center", { 0, 0, 100, 60 }, .overlay_aspect = { 1, 1000 } },

  { "", { 0, 0, 18, 12 }, { 4, 3 } },
  { "", { 0, 0, 32, 12 }, .overlay_aspect = { 4, 3 } },
  { "", { 0, 0, 24, 12 }, { 10, 11 }, { 10, 11 } },
  { "anchor=right", { 0, 24, 100, 12 }, .overlay_aspect = { G_MAXINT, 1 } },
  { "height=30", { 0, 0, 18, 30 }, { 4, 3 } },
  { "width=30 height=30", { 0, 0, 30, 30 }, { 4, 3 } },
  { "relative-width=0.3", { 0, 0, 30, 20 }, { 4, 3 } },

  { "xpos=1 ypos=2", { 12, 9, 24, 12 }, .frame_crop = { 11, 7, 50, 40 } },
  { "xpos=-4 anchor=bottom-right", { 41, 35, 20, 12 }, .frame_crop = { 11, 7, 50, 40 } },
  { "relative-width=0.4", { 11, 7, 20, 10 }, .frame_crop = { 11, 7, 50, 40 } },
  { "anchor=top-right", { 92, 0, 8, 6 }, .overlay_crop = { 5, 3, 8, 6 } },
  { "relative-width=0.4", { 0, 0, 40, 30 }, .overlay_crop = { 5, 3, 8, 6 } },
  { "width=3 height=2", { 0, 0, 3, 2 }, .overlay_crop = { 5, 3, 8, 6 } },
};

GST_START_TEST (the_overlay_lies_where_it_should)
{
  g_autoptr (BlendRig) rig = blend_rig_new (places[__i__].properties);
  g_autoptr (Picture) frame = flat_gray (FRAME_WIDTH, FRAME_HEIGHT, places[__i__].frame_aspect, 0);
  g_autoptr (Picture) overlay =
      flat_gray (24, 12, places[__i__].overlay_aspect, places[__i__].overlay_crop.w ? 90 : 200);
  g_autoptr (Picture) expected = picture_copy (frame);

  fill (overlay, places[__i__].overlay_crop, 200);
  fill (expected, places[__i__].shown, 200);
  blend_rig_show_cropped (rig, overlay, CF_TEST_LAYOUT_DEFAULT, places[__i__].overlay_crop);

  g_autoptr (Picture) actual = blend_rig_filter_cropped (rig, frame, places[__i__].frame_crop);
  picture_assert_close (actual, expected, 0);
}
GST_END_TEST;

/* One memory under a crop that moves, with caps of the cropped size or of the whole. */
GST_START_TEST (a_scaled_overlay_follows_its_crop)
{
  static const int square[2] = { 1, 1 };
  g_autoptr (BlendRig) rig = blend_rig_new ("width=20 height=20");
  g_autoptr (Picture) frame = flat_gray (20, 20, square, 0);
  g_autoptr (Picture) strip = flat_gray (32, 8, square, 0);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, __i__ ? 8 : 32, 8);

  for (int i = 0; i < 4; i++)
    fill (strip, (Rect){ 8 * i, 0, 8, 8 }, 50 * (i + 1));

  g_autoptr (GstBuffer) whole = cf_test_buffer (strip, CF_TEST_LAYOUT_PADDED);
  cf_test_harness_set_info (rig->overlay, &info);
  for (int i = 0; i < 4; i++) {
    GstBuffer *window = cf_test_stamp (gst_buffer_copy (whole), i);

    blend_rig_crop (window, (Rect){ 8 * i, 0, 8, 8 });
    fail_unless_equals_int (gst_harness_push (rig->overlay, window), GST_FLOW_OK);

    g_autoptr (Picture) expected = flat_gray (20, 20, square, 50 * (i + 1));
    g_autoptr (Picture) actual = cf_test_filter (rig->main, frame, CF_TEST_LAYOUT_DEFAULT);
    picture_assert_close (actual, expected, 0);
  }
}
GST_END_TEST;

static Suite *
blend_placement_suite (void)
{
  Suite *suite = suite_create ("blend-placement");
  TCase *cases = cf_test_case (suite, "placement");

  tcase_add_loop_test (cases, the_overlay_lies_where_it_should, 0, G_N_ELEMENTS (places));
  tcase_add_loop_test (cases, a_scaled_overlay_follows_its_crop, 0, 2);
  return suite;
}

CF_TEST_MAIN (blend_placement)
