/* cudawarp's caps, and what follows its picture: metas and navigation events. */
#include "reference/rotate.h"
#include "reference/warp.h"
#include "support/subjects.h"
#include "support/support.h"

#include <math.h>

#define WIDTH 160
#define HEIGHT 96

static const WarpSettings views[] = {
  { WARP_PINHOLE, { 150, 150, 82, 45 }, { -0.3, 0.1, 0.004, -0.003 }, 4, .roll = 20 },
  { WARP_PINHOLE, .homography = { 0.9, 0.2, 8, -0.05, 1.1, 3, 0.0004, 0.001, 1 } },
  { WARP_FISHEYE, .distortion = { -0.02 }, 4, .pan = 20, .tilt = 10, .fov = 100 },
  { WARP_FISHEYE, .panorama = TRUE, .tilt = -15 },
  { WARP_EQUIRECTANGULAR, .pan = 50, .fov = 120 },
  { WARP_EQUIRECTANGULAR, .panorama = TRUE, .pan = -70, .roll = 10 },
};

static GstVideoInfo
gray (int width, int height)
{
  return cf_test_info (GST_VIDEO_FORMAT_GRAY8, width, height);
}

static GstHarness *
start (const gchar *properties, const gchar *allowed)
{
  GstHarness *harness = cf_test_harness ("cudawarp %s", properties);
  GstVideoInfo info = gray (WIDTH, HEIGHT);
  g_autofree gchar *caps = g_strconcat ("video/x-raw", allowed, NULL);

  gst_harness_set_sink_caps_str (harness, caps);
  cf_test_harness_set_info (harness, &info);
  return harness;
}

/* Black, with a white region. */
static GstBuffer *
frame_with_region (GstVideoRectangle box)
{
  GstVideoInfo info = gray (WIDTH, HEIGHT);
  g_autoptr (Picture) picture = picture_new (&info);

  for (int y = box.y; y < box.y + box.h; y++) {
    for (int x = box.x; x < box.x + box.w; x++)
      PICTURE_AT (picture, 0, x, y) = 255;
  }

  GstBuffer *buffer = cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT);

  gst_buffer_add_video_region_of_interest_meta (buffer, "face", box.x, box.y, box.w, box.h);
  return buffer;
}

/* The region's meta must be the box around what is white, or absent if nothing is. */
static void
expect_region_around_white (GstHarness *harness, GstBuffer *input)
{
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  GstVideoInfo info = cf_test_harness_output_info (harness);
  g_autoptr (Picture) picture = picture_new_from_buffer (&info, output);
  const GstVideoRegionOfInterestMeta *region =
      gst_buffer_get_video_region_of_interest_meta (output);
  int left = G_MAXINT, top = G_MAXINT, right = 0, bottom = 0;

  for (int y = 0; y < info.height; y++) {
    for (int x = 0; x < info.width; x++) {
      if (PICTURE_AT (picture, 0, x, y) > 128) {
        left = MIN (left, x);
        top = MIN (top, y);
        right = MAX (right, x + 1);
        bottom = MAX (bottom, y + 1);
      }
    }
  }
  ck_assert_int_eq (region != NULL, right > 0);
  if (region)
    ck_assert_msg (abs ((int) region->x - left) <= 2 && abs ((int) region->y - top) <= 2 &&
            abs ((int) (region->x + region->w) - right) <= 2 &&
            abs ((int) (region->y + region->h) - bottom) <= 2,
        "The meta is %ux%u at %u,%u, but the white %dx%d at %d,%d", region->w, region->h, region->x,
        region->y, right - left, bottom - top, left, top);
}

GST_START_TEST (regions_of_interest_follow_the_picture)
{
  g_autoptr (GstHarness) harness = start ("", "");

  warp_settings_apply (&views[__i__], harness->element);
  expect_region_around_white (harness, frame_with_region ((GstVideoRectangle){ 90, 30, 24, 20 }));
}
GST_END_TEST

GST_START_TEST (a_region_may_be_out_of_view_or_fill_it)
{
  static const gchar *const properties[] = { "lens=equirectangular pan=180", "pan=170",
    "lens=fisheye fov=0.5 pan=1 tilt=1" };
  g_autoptr (GstHarness) harness = start (properties[__i__], "");

  expect_region_around_white (harness, frame_with_region ((GstVideoRectangle){ 50, 20, 60, 56 }));
}
GST_END_TEST

static void
move_pointer (GstHarness *harness, double point[2])
{
  GstEvent *event = gst_event_new_navigation (
      gst_structure_new ("application/x-gst-navigation", "event", G_TYPE_STRING, "mouse-move",
          "pointer_x", G_TYPE_DOUBLE, point[0], "pointer_y", G_TYPE_DOUBLE, point[1], NULL));

  ck_assert (gst_harness_push_upstream_event (harness, event));
  while ((event = gst_harness_try_pull_upstream_event (harness)) &&
      GST_EVENT_TYPE (event) != GST_EVENT_NAVIGATION)
    gst_event_unref (event);
  ck_assert (event);
  ck_assert (gst_structure_get (gst_event_get_structure (event), "pointer_x", G_TYPE_DOUBLE,
      &point[0], "pointer_y", G_TYPE_DOUBLE, &point[1], NULL));
  gst_event_unref (event);
}

GST_START_TEST (the_pointer_follows_the_picture_back)
{
  g_autoptr (GstHarness) harness = start ("", ",width=100,height=100");
  GstVideoInfo input = gray (WIDTH, HEIGHT), output = gray (100, 100);
  double actual[2] = { 70, 41 }, expected[2] = { 70, 41 };

  warp_settings_apply (&views[__i__], harness->element);
  gst_buffer_unref (
      cf_test_harness_process (harness, frame_with_region ((GstVideoRectangle){ 0 })));
  move_pointer (harness, actual);
  ck_assert (warp_reference_trace (&views[__i__], &input, &output, expected));
  ck_assert (hypot (actual[0] - expected[0], actual[1] - expected[1]) < 1e-2);
}
GST_END_TEST

GST_START_TEST (a_subtitle_follows_a_scale_or_a_shift)
{
  static const struct {
    const gchar *properties, *allowed;
    int x;
  } cases[] = {
    { "", "", 40 },
    { "", ",width=80,height=48", 20 },
    { "homography=<1,0,7,0,1,0,0,0,1>", "", 47 },
  };
  g_autoptr (GstHarness) harness = start (cases[__i__].properties, cases[__i__].allowed);
  GstBuffer *input = frame_with_region ((GstVideoRectangle){ 0 });
  int x = 0;

  cf_test_add_subtitle (input, (GstVideoRectangle){ 40, 32, 16, 8 });

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  GstVideoOverlayCompositionMeta *meta = gst_buffer_get_video_overlay_composition_meta (output);

  if (meta)
    gst_video_overlay_rectangle_get_render_rectangle (
        gst_video_overlay_composition_get_rectangle (meta->overlay, 0), &x, NULL, NULL, NULL);
  ck_assert_int_eq (x, cases[__i__].x);
}
GST_END_TEST

/* The lens is that of the part that can be seen, whether the caps have its size or the buffer's. */
GST_START_TEST (a_crop_meta_gives_the_picture)
{
  const GstVideoRectangle crop = { 12, 6, 100, 70 };
  GstVideoInfo whole_info = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);
  GstVideoInfo part_info = cf_test_info (GST_VIDEO_FORMAT_NV12, crop.w, crop.h);
  g_autoptr (Picture) whole = picture_new_noise (&whole_info, 1), part = picture_new (&part_info);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudawarp");
  WarpSettings settings = { WARP_FISHEYE, .pan = 30, .filter = 1 };
  GstBuffer *input = cf_test_buffer (whole, CF_TEST_LAYOUT_PADDED);

  for (int c = 0; c < 3; c++) {
    for (int y = 0; y < part->height[c]; y++) {
      for (int x = 0; x < part->width[c]; x++)
        PICTURE_AT (part, c, x, y) =
            PICTURE_AT (whole, c, x + (crop.x >> !!c), y + (crop.y >> !!c));
    }
  }
  rotate_add_crop (input, crop);
  warp_settings_apply (&settings, harness->element);
  cf_test_harness_set_info (harness, __i__ ? &whole_info : &part_info);

  g_autoptr (Picture) actual = cf_subject_process (harness, input);
  g_autoptr (Picture) expected = warp_reference (&settings, part, actual);

  picture_assert_close (actual, expected, 2);
}
GST_END_TEST

GST_START_TEST (the_size_is_downstreams_and_pixels_keep_their_shape)
{
  static const gchar *const cases[][2] = {
    { "", "160x96 1/1" },
    { ",width=80", "80x48 1/1" },
    { ",width=64,height=64", "64x64 1/1" },
    { ",width=64,height=64,pixel-aspect-ratio=4/3", "64x64 4/3" },
  };
  g_autoptr (GstHarness) harness = start ("lens=fisheye", cases[__i__][0]);
  g_autoptr (Picture) output =
      cf_subject_process (harness, frame_with_region ((GstVideoRectangle){ 0 }));
  const GstVideoInfo *info = &output->info;
  g_autofree gchar *shape =
      g_strdup_printf ("%dx%d %d/%d", info->width, info->height, info->par_n, info->par_d);

  ck_assert_str_eq (shape, cases[__i__][1]);
}
GST_END_TEST

static Suite *
warp_metadata_suite (void)
{
  Suite *suite = suite_create ("warp-metadata");
  TCase *cases = cf_test_case (suite, "metadata");

  tcase_add_loop_test (cases, regions_of_interest_follow_the_picture, 0, G_N_ELEMENTS (views));
  tcase_add_loop_test (cases, a_region_may_be_out_of_view_or_fill_it, 0, 3);
  tcase_add_loop_test (cases, the_pointer_follows_the_picture_back, 0, G_N_ELEMENTS (views));
  tcase_add_loop_test (cases, a_subtitle_follows_a_scale_or_a_shift, 0, 3);
  tcase_add_loop_test (cases, a_crop_meta_gives_the_picture, 0, 2);
  tcase_add_loop_test (cases, the_size_is_downstreams_and_pixels_keep_their_shape, 0, 4);
  return suite;
}

CF_TEST_MAIN (warp_metadata)
