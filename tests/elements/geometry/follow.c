/* Overlays and detections must land where the same marks do when they are part of the picture. */
#include "support/support.h"

#include <math.h>

#ifdef GST_CF_HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define WIDTH 160
#define HEIGHT 96

static const GstVideoRectangle mark = { 84, 30, 40, 24 };

/* The corner at 0,0 is out of view in each. */
static const gchar *const lines[] = {
  "cudarotate crop-left=30",
  "cudarotate crop-left=30 video-direction=90r",
  "cudarotate crop-left=90 video-direction=horiz",
  "cudarotate angle=30",
  "cudarotate crop-left=95 crop-top=35 angle=-100 fit=expand zoom=0.8",
  "cudawarp roll=25",
  "cudawarp distortion=<-0.3,0.1,0,0> fov=70",
  "cudawarp lens=fisheye pan=25 tilt=5 fov=90",
  "cudawarp lens=equirectangular pan=50 fov=110",
  "cudawarp homography=<1.3,0.2,-40,0,1.3,-20,0,0.002,1>",
};

static GstHarness *
start (const gchar *line)
{
  GstHarness *harness = cf_test_harness ("%s", line);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGBx, WIDTH, HEIGHT);

  cf_test_harness_set_info (harness, &info);
  return harness;
}

/* Unlike itself under any flip. @x and @y are from 0 to 1. */
static void
paint (double x, double y, double rgb[3])
{
  rgb[0] = 1;
  rgb[1] = x;
  rgb[2] = y;
}

static void
paint_frame (int x, int y, double rgb[3], gpointer has_mark)
{
  rgb[0] = rgb[1] = rgb[2] = 0;
  if (has_mark && x >= mark.x && x < mark.x + mark.w && y >= mark.y && y < mark.y + mark.h)
    paint ((x + 0.5 - mark.x) / mark.w, (y + 0.5 - mark.y) / mark.h, rgb);
}

static GstBuffer *
new_frame (gboolean has_mark)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGBx, WIDTH, HEIGHT);
  g_autoptr (Picture) picture = picture_new_from_rgb (&info, paint_frame, has_mark ? &info : NULL);

  return cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT);
}

static Picture *
picture_of (GstHarness *harness, GstBuffer *output)
{
  GstVideoInfo info = cf_test_harness_output_info (harness);

  return picture_new_from_buffer (&info, output);
}

static void
paint_overlay (int x, int y, double rgb[3], gpointer data)
{
  paint ((x + 0.5) / (2 * mark.w), (y + 0.5) / mark.h, rgb);
}

/* Its pixels are twice as dense across as the frame's. */
static GstVideoOverlayComposition *
new_overlay (void)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, 2 * mark.w, mark.h);
  g_autoptr (Picture) picture = picture_new_from_rgb (&info, paint_overlay, NULL);
  g_autoptr (GstBuffer) pixels = cf_test_buffer (picture, CF_TEST_LAYOUT_PADDED);
  g_autoptr (GstVideoOverlayRectangle) rectangle =
      gst_video_overlay_rectangle_new_raw (pixels, mark.x, mark.y, mark.w, mark.h, 0);

  return gst_video_overlay_composition_new (rectangle);
}

/* Returns the frame with its overlay blended in. @serial gets the overlay's sequence number. */
static Picture *
process_overlay (GstHarness *harness, GstVideoOverlayComposition *overlay, guint *serial)
{
  GstBuffer *input = new_frame (FALSE);
  GstVideoFrame frame;

  gst_buffer_add_video_overlay_composition_meta (input, overlay);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  g_autoptr (GstBuffer) shown = gst_buffer_copy_deep (output);
  GstVideoOverlayCompositionMeta *meta = gst_buffer_get_video_overlay_composition_meta (output);
  GstVideoInfo info = cf_test_harness_output_info (harness);

  ck_assert (meta && gst_video_frame_map (&frame, &info, shown, GST_MAP_READWRITE));
  ck_assert (gst_video_overlay_composition_blend (meta->overlay, &frame));
  gst_video_frame_unmap (&frame);
  *serial = gst_video_overlay_rectangle_get_seqnum (
      gst_video_overlay_composition_get_rectangle (meta->overlay, 0));
  return picture_of (harness, shown);
}

/* The edges are antialiased differently, so they count only in the sum. */
static void
expect_overlay_on_the_mark (GstHarness *harness, GstVideoOverlayComposition *overlay, guint *serial)
{
  g_autoptr (GstBuffer) marked = cf_test_harness_process (harness, new_frame (TRUE));
  g_autoptr (Picture) expected = picture_of (harness, marked);
  g_autoptr (Picture) actual = process_overlay (harness, overlay, serial);
  double error = 0, total = 0;

  for (int c = 0; c < 3; c++) {
    for (int i = 0; i < expected->width[0] * expected->height[0]; i++) {
      error += fabs (actual->samples[c][i] - expected->samples[c][i]);
      total += expected->samples[c][i];
    }
  }
  ck_assert_msg (error < 0.04 * total, "The overlay differs by %.3f of the mark", error / total);
}

GST_START_TEST (an_overlay_is_turned_with_the_picture)
{
  g_autoptr (GstHarness) harness = start (__i__ < (int) G_N_ELEMENTS (lines)
          ? lines[__i__]
          : "cudawarp lens=equirectangular projection=panorama pan=-130");
  g_autoptr (GstVideoOverlayComposition) overlay = new_overlay ();
  guint serial;

  expect_overlay_on_the_mark (harness, overlay, &serial);
}
GST_END_TEST

GST_START_TEST (an_overlay_is_redrawn_only_after_a_change)
{
  g_autoptr (GstHarness) harness = start (__i__ ? "cudawarp pan=10" : "cudarotate angle=10");
  g_autoptr (GstVideoOverlayComposition) overlay = new_overlay ();
  guint serials[3];

  expect_overlay_on_the_mark (harness, overlay, &serials[0]);
  expect_overlay_on_the_mark (harness, overlay, &serials[1]);
  g_object_set (harness->element, __i__ ? "pan" : "angle", 20.0, NULL);
  expect_overlay_on_the_mark (harness, overlay, &serials[2]);
  ck_assert (serials[0] == serials[1] && serials[1] != serials[2]);
}
GST_END_TEST

#ifdef GST_CF_HAVE_ANALYTICS

static gboolean
is_marked (const Picture *picture, int x, int y)
{
  return PICTURE_AT (picture, 0, x, y) > 128;
}

static void
expect_box_around_the_mark (const Picture *picture, GstVideoRectangle box)
{
  int left = G_MAXINT, top = G_MAXINT, right = 0, bottom = 0;

  for (int y = 0; y < picture->height[0]; y++) {
    for (int x = 0; x < picture->width[0]; x++) {
      if (is_marked (picture, x, y)) {
        left = MIN (left, x);
        top = MIN (top, y);
        right = MAX (right, x + 1);
        bottom = MAX (bottom, y + 1);
      }
    }
  }
  ck_assert_msg (abs (box.x - left) <= 2 && abs (box.y - top) <= 2 &&
          abs (box.x + box.w - right) <= 2 && abs (box.y + box.h - bottom) <= 2,
      "The box is %dx%d at %d,%d, but the mark %dx%d at %d,%d", box.w, box.h, box.x, box.y,
      right - left, bottom - top, left, top);
}

static void
add_detection (GstAnalyticsRelationMeta *meta, GstVideoRectangle box, const gchar *name)
{
  GstAnalyticsMtd object, class;

  ck_assert (gst_analytics_relation_meta_add_od_mtd (
      meta, g_quark_from_string (name), box.x, box.y, box.w, box.h, 0.75f, &object));
  ck_assert (
      gst_analytics_relation_meta_add_one_cls_mtd (meta, 0.5f, g_quark_from_string (name), &class));
  gst_analytics_relation_meta_set_relation (
      meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, object.id, class.id);
}

static GstAnalyticsMtd
get_first (GstBuffer *buffer, GstAnalyticsMtdType type)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  GstAnalyticsMtd entry;
  gpointer state = NULL;

  ck_assert (meta && gst_analytics_relation_meta_iterate (meta, &state, type, &entry));
  return entry;
}

#endif

/* Several frames, since the pool's buffers come back. */
GST_START_TEST (detections_follow_as_boxes_with_their_classes)
{
#ifdef GST_CF_HAVE_ANALYTICS
  g_autoptr (GstHarness) harness = start (lines[__i__]);

  for (int frame = 0; frame < 4; frame++) {
    GstBuffer *input = new_frame (TRUE);
    GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta (input);
    GstAnalyticsMtd class;
    GstVideoRectangle box;
    float confidence;

    add_detection (meta, (GstVideoRectangle){ 0, 0, 4, 4 }, "bird");
    add_detection (meta, mark, "car");
    gst_analytics_relation_meta_add_one_cls_mtd (meta, 1, g_quark_from_string ("street"), &class);

    g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
    g_autoptr (Picture) picture = picture_of (harness, output);
    GstAnalyticsMtd object = get_first (output, gst_analytics_od_mtd_get_mtd_type ());

    ck_assert_int_eq (gst_analytics_relation_get_length (object.meta), 3);
    gst_analytics_od_mtd_get_location (&object, &box.x, &box.y, &box.w, &box.h, &confidence);
    expect_box_around_the_mark (picture, box);
    ck_assert (confidence == 0.75f);
    ck_assert (gst_analytics_relation_meta_get_direct_related (object.meta, object.id,
        GST_ANALYTICS_REL_TYPE_RELATE_TO, gst_analytics_cls_mtd_get_mtd_type (), NULL, &class));
    ck_assert_str_eq (g_quark_to_string (gst_analytics_cls_mtd_get_quark (&class, 0)), "car");
  }
#else
  CF_TEST_SKIP_UNLESS (FALSE, "this GStreamer has no analytics library");
#endif
}
GST_END_TEST

GST_START_TEST (a_slanted_detection_turns)
{
#if defined(GST_CF_HAVE_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)
  g_autoptr (GstHarness) harness = start ("cudarotate angle=90 zoom=0.5");
  GstBuffer *input = new_frame (FALSE);
  GstAnalyticsMtd object;
  int x, y, width, height;
  float angle;

  gst_analytics_relation_meta_add_oriented_od_mtd (
      gst_buffer_add_analytics_relation_meta (input), 0, 80, 40, 40, 16, 0.25f, 1, &object);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);

  object = get_first (output, gst_analytics_od_mtd_get_mtd_type ());
  gst_analytics_od_mtd_get_oriented_location (&object, &x, &y, &width, &height, &angle, NULL);
  ck_assert (x == 70 && y == 54 && width == 20 && height == 8);
  ck_assert (fabs (angle - (0.25 + G_PI / 2)) < 1e-5);
#else
  CF_TEST_SKIP_UNLESS (FALSE, "this GStreamer has no slanted detections");
#endif
}
GST_END_TEST

GST_START_TEST (a_segmentation_mask_follows)
{
#if defined(GST_CF_HAVE_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)
  g_autoptr (GstHarness) harness = start (lines[__i__]);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, WIDTH / 2, HEIGHT / 2);
  g_autoptr (Picture) given = picture_new (&info);
  GstBuffer *input = new_frame (TRUE);
  guint ids[] = { 0, 7 }, width, height;
  int left, top, wrong = 0, marked = 0;
  GstAnalyticsMtd entry;

  for (int i = 0; i < mark.w * mark.h; i++)
    PICTURE_AT (given, 0, (mark.x + i % mark.w) / 2, (mark.y + i / mark.w) / 2) = 7;
  ck_assert (gst_analytics_relation_meta_add_segmentation_mtd (
      gst_buffer_add_analytics_relation_meta (input), cf_test_buffer (given, CF_TEST_LAYOUT_PADDED),
      GST_SEGMENTATION_TYPE_INSTANCE, 2, ids, 0, 0, WIDTH, HEIGHT, &entry));

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  g_autoptr (Picture) picture = picture_of (harness, output);

  entry = get_first (output, gst_analytics_segmentation_mtd_get_mtd_type ());
  ck_assert_int_eq (gst_analytics_segmentation_mtd_get_region_id (&entry, 1), 7);

  g_autoptr (GstBuffer) buffer =
      gst_analytics_segmentation_mtd_get_mask (&entry, &left, &top, &width, &height);
  const GstVideoMeta *layout = gst_buffer_get_video_meta (buffer);

  info = cf_test_info (layout->format, (int) layout->width, (int) layout->height);

  g_autoptr (Picture) mask = picture_new_from_buffer (&info, buffer);

  for (int y = 0; y < picture->height[0]; y++) {
    for (int x = 0; x < picture->width[0]; x++) {
      double u = (x + 0.5 - left) / width, v = (y + 0.5 - top) / height;
      double value = MIN (u, v) < 0 || MAX (u, v) >= 1
          ? 0
          : PICTURE_AT (mask, 0, (int) (u * info.width), (int) (v * info.height));

      fail_unless (value == 0 || value == 7);
      marked += is_marked (picture, x, y);
      wrong += (value == 7) != is_marked (picture, x, y);
    }
  }
  ck_assert_int_lt (wrong, marked / 8);
#else
  CF_TEST_SKIP_UNLESS (FALSE, "this GStreamer has no segmentation masks");
#endif
}
GST_END_TEST

static Suite *
follow_suite (void)
{
  Suite *suite = suite_create ("follow");
  TCase *cases = cf_test_case (suite, "metas");

  tcase_add_loop_test (cases, an_overlay_is_turned_with_the_picture, 0, G_N_ELEMENTS (lines) + 1);
  tcase_add_loop_test (cases, an_overlay_is_redrawn_only_after_a_change, 0, 2);
  tcase_add_loop_test (
      cases, detections_follow_as_boxes_with_their_classes, 0, G_N_ELEMENTS (lines));
  tcase_add_test (cases, a_slanted_detection_turns);
  tcase_add_loop_test (cases, a_segmentation_mask_follows, 0, G_N_ELEMENTS (lines));
  return suite;
}

CF_TEST_MAIN (follow)
