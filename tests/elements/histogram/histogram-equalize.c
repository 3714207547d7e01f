#include "reference/histogram.h"
#include "reference/opencv.h"
#include "support/support.h"

#include <math.h>

/* In 8-bit levels: the rounding of the result, and a little for single precision. */
static double
rounding (const GstVideoInfo *info)
{
  return 0.51 * 255 / ((1 << MIN (GST_VIDEO_INFO_COMP_DEPTH (info, 0), 14)) - 1) + 0.005;
}

static gboolean
is_deep (const GstVideoInfo *info)
{
  return GST_VIDEO_INFO_COMP_DEPTH (info, 0) == 16;
}

/* No tiles stand for the global method. */
static void
check (GstHarness *harness, const Picture *input, CfTestLayout layout, double clip_limit, int tiles)
{
  gst_util_set_object_arg (G_OBJECT (harness->element), "equalize", tiles ? "clahe" : "global");
  g_object_set (harness->element, "clip-limit", clip_limit, "tiles", MAX (tiles, 1), NULL);

  g_autoptr (Picture) output = cf_test_filter (harness, input, layout);
  g_autoptr (Picture) expected = tiles ? histogram_reference_clahe (input, clip_limit, tiles)
                                       : histogram_reference_global (input);

  /* The reference has a point for each of 65536 levels. A curve has 768 to share out. */
  gboolean is_sampled = tiles && is_deep (&input->info) && input->width[0] * input->height[0] > 768;

  picture_assert_close (output, expected, is_sampled ? 1.5 : rounding (&input->info));
}

GST_START_TEST (matches_the_reference)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram smoothing=0");
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 163, 91);
  g_autoptr (Picture) dull = histogram_dull_picture (&info, 1);
  g_autoptr (Picture) noise = picture_new_noise (&info, 2);

  for (int tiles = 0; tiles <= 4; tiles += 4) {
    check (harness, dull, CF_TEST_LAYOUT_PADDED, 3, tiles);
    check (harness, noise, CF_TEST_LAYOUT_UNALIGNED, 3, tiles);
  }
}
GST_END_TEST;

GST_START_TEST (takes_any_size_and_settings)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram smoothing=0 n-threads=3");
  g_autoptr (GRand) rand = g_rand_new_with_seed (7);

  for (int i = 0; i < 150; i++) {
    GstVideoInfo info = cf_test_random_info (rand, GST_VIDEO_FORMAT_UNKNOWN, i % 2 ? 9 : 120);

    if (is_deep (&info) && i % 3)
      info = cf_test_random_info (rand, GST_VIDEO_INFO_FORMAT (&info), 27);

    g_autoptr (Picture) input =
        g_rand_boolean (rand) ? histogram_dull_picture (&info, i) : picture_new_noise (&info, i);
    int tiles = i % 3 == 0                ? 0
        : i % 50 == 1 && !is_deep (&info) ? 64
                                          : g_rand_int_range (rand, 1, 12);
    CfTestLayout layout = g_rand_int_range (rand, 0, CF_TEST_N_LAYOUTS);

    check (harness, input, layout, g_rand_int_range (rand, 0, 40) / 4.0, tiles);
  }
}
GST_END_TEST;

GST_START_TEST (takes_a_large_frame)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram smoothing=0 n-threads=3");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 1280, 720);
  g_autoptr (Picture) dull = histogram_dull_picture (&info, 1);

  check (harness, dull, CF_TEST_LAYOUT_DEFAULT, 2, 0);
  check (harness, dull, CF_TEST_LAYOUT_DEFAULT, 2, 2);
}
GST_END_TEST;

GST_START_TEST (what_is_measured_does_not_matter)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudahistogram channels=rgb bins=7 roi-x=5 roi-height=9 smoothing=0");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 80, 64);
  g_autoptr (Picture) dull = histogram_dull_picture (&info, 1);

  check (harness, dull, CF_TEST_LAYOUT_DEFAULT, 2, 0);
  g_object_set (harness->element, "post-messages", FALSE, NULL);
  check (harness, dull, CF_TEST_LAYOUT_READ_ONLY, 2, 8);
}
GST_END_TEST;

GST_START_TEST (global_leaves_a_flat_frame_alone)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram equalize=global");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 32, 32);
  g_autoptr (Picture) flat = histogram_flat_picture (&info, 77);
  g_autoptr (Picture) output = cf_test_filter (harness, flat, CF_TEST_LAYOUT_DEFAULT);

  picture_assert_close (output, flat, 0);
}
GST_END_TEST;

static const GstVideoFormat wide_formats[][2] = {
  { GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_I420_10LE },
  { GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_GRAY16_LE },
};

/* Video that was 8-bit once uses only some of the finer levels. */
GST_START_TEST (a_limit_gives_the_same_contrast_at_any_depth)
{
  GstVideoInfo narrow_info = cf_test_info (wide_formats[__i__][0], 256, 192);
  GstVideoInfo wide_info = cf_test_info (wide_formats[__i__][1], 256, 192);
  g_autoptr (Picture) narrow = histogram_dull_picture (&narrow_info, 1);
  g_autoptr (Picture) wide = picture_new (&wide_info);
  double factor = __i__ ? 257 : 4;

  for (int i = 0; i < 256 * 192; i++)
    wide->samples[0][i] = factor * narrow->samples[0][i];
  for (int limit = 0; limit < 6; limit++) {
    g_autoptr (GstHarness) harness =
        cf_test_harness ("cudahistogram equalize=clahe tiles=4 clip-limit=%d", limit);
    g_autoptr (Picture) expected = cf_test_filter (harness, narrow, CF_TEST_LAYOUT_DEFAULT);
    g_autoptr (Picture) output = cf_test_filter (harness, wide, CF_TEST_LAYOUT_DEFAULT);
    double error = 0;

    for (int i = 0; i < 256 * 192; i++)
      error += fabs (output->samples[0][i] / factor - expected->samples[0][i]) / (256 * 192);
    fail_unless (error < 1, "%g levels off at a limit of %d", error, limit);
  }
}
GST_END_TEST;

/* As from a thermal camera: forty levels, and a few hot pixels far above them. */
GST_START_TEST (a_narrow_band_in_sixteen_bits_keeps_every_level)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram equalize=clahe tiles=4");
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY16_LE, 160, 128);
  g_autoptr (Picture) band = picture_new (&info);
  double clip_limit = 2 * __i__;

  for (int i = 0; i < 160 * 128; i++)
    band->samples[0][i] = i % 997 ? 7920 + g_rand_int_range (rand, 0, 40) : 60000;
  g_object_set (harness->element, "clip-limit", clip_limit, NULL);

  g_autoptr (Picture) output = cf_test_filter (harness, band, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (Picture) expected = histogram_reference_clahe (band, clip_limit, 4);

  picture_assert_close (output, expected, 2.0 / 257);
}
GST_END_TEST;

/* Two frames differ only where nothing can be seen, to the right of @visible_width. */
GST_START_TEST (transparent_pixels_do_not_steer)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_ARGB, 131, 67);
  int tiles = __i__ % 2 * 4, visible_width = __i__ / 2 * 35;
  g_autoptr (Picture) first = NULL;

  for (int hidden = 0; hidden <= 255; hidden += 255) {
    g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram smoothing=0");
    g_autoptr (Picture) input = histogram_dull_picture (&info, 1);

    for (int i = 0; i < 131 * 67; i++) {
      for (int c = 0; c < 4 && i % 131 >= visible_width; c++)
        input->samples[c][i] = c < 3 ? hidden : 0;
    }
    check (harness, input, CF_TEST_LAYOUT_PADDED, 3, tiles);

    g_autoptr (Picture) output = cf_test_filter (harness, input, CF_TEST_LAYOUT_DEFAULT);

    for (int i = 0; first && i < 131 * 67; i++)
      fail_unless (i % 131 >= visible_width || output->samples[1][i] == first->samples[1][i]);
    if (!first)
      first = g_steal_pointer (&output);
  }
}
GST_END_TEST;

static Picture *
cut_out (const Picture *picture, int left, int top, int width, int height)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_INFO_FORMAT (&picture->info), width, height);

  info.colorimetry = picture->info.colorimetry;

  Picture *part = picture_new (&info);

  for (int c = 0; c < part->n_components; c++) {
    int x = left >> info.finfo->w_sub[c], y = top >> info.finfo->h_sub[c];

    for (int i = 0; i < part->width[c] * part->height[c]; i++)
      part->samples[c][i] = PICTURE_AT (picture, c, x + i % part->width[c], y + i / part->width[c]);
  }
  return part;
}

/* What a crop meta shows comes out as it would alone, and the rest as it went in. */
GST_START_TEST (a_crop_is_the_whole_picture)
{
  static const gchar *const lines[] = { "equalize=global", "equalize=clahe tiles=3 draw=overlay",
    "channels=rgb draw=graph" };
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 120, 90);
  g_autoptr (Picture) input = picture_new_noise (&info, 1);
  g_autoptr (Picture) alone = cut_out (input, 22, 10, 70, 60);
  g_autoptr (Picture) margin = cut_out (input, 0, 0, 22, 90);

  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram smoothing=0 %s", lines[i]);
    g_autoptr (Picture) expected = cf_test_filter (harness, alone, CF_TEST_LAYOUT_DEFAULT);
    GstBuffer *buffer = cf_test_buffer (input, CF_TEST_LAYOUT_DEFAULT);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

    crop->x = 22;
    crop->y = 10;
    crop->width = 70;
    crop->height = 60;
    cf_test_harness_set_info (harness, &info);

    g_autoptr (GstBuffer) result = cf_test_harness_process (harness, buffer);
    g_autoptr (Picture) output = picture_new_from_buffer (&info, result);
    g_autoptr (Picture) inside = cut_out (output, 22, 10, 70, 60);
    g_autoptr (Picture) outside = cut_out (output, 0, 0, 22, 90);

    picture_assert_close (inside, expected, 0);
    picture_assert_close (outside, margin, 0);
  }
}
GST_END_TEST;

static const struct {
  int width, height;
  const gchar *properties, *opencv;
  double levels;
} stills[] = {
  { 321, 241, "equalize=global", "result = cv2.equalizeHist(image)", 1 },
  { 640, 480, "equalize=clahe", "result = cv2.createCLAHE(2, (8, 8)).apply(image)", 2 },
  { 320, 243, "equalize=clahe clip-limit=40", "result = cv2.createCLAHE().apply(image)", 2 },
  { 203, 157, "equalize=clahe clip-limit=0 tiles=5",
      "result = cv2.createCLAHE(0, (5, 5)).apply(image)", 2 },
};

GST_START_TEST (agrees_with_opencv)
{
  CF_TEST_SKIP_UNLESS (opencv_is_present (), "OpenCV's Python module is not installed");

  g_autoptr (GstHarness) harness = cf_test_harness ("cudahistogram %s", stills[__i__].properties);
  GstVideoInfo info =
      cf_test_info (GST_VIDEO_FORMAT_GRAY8, stills[__i__].width, stills[__i__].height);
  g_autoptr (Picture) dull = histogram_dull_picture (&info, 1);
  g_autoptr (Picture) expected = picture_new (&info);
  g_autoptr (GstBuffer) buffer = cf_test_buffer (dull, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (GBytes) answer = opencv_run (&info, buffer, stills[__i__].opencv);
  gsize size;
  const guint8 *bytes = g_bytes_get_data (answer, &size);

  fail_unless_equals_int (size, (gsize) info.width * info.height);
  for (gsize i = 0; i < size; i++)
    expected->samples[0][i] = bytes[i];
  for (int frame = 0; frame < 3; frame++) {
    g_autoptr (Picture) output = cf_test_filter (harness, dull, CF_TEST_LAYOUT_DEFAULT);

    picture_assert_close (output, expected, stills[__i__].levels);
  }
}
GST_END_TEST;

/* Steadiness is judged on the bottom right pixel, which is the same in every input. */
typedef struct {
  GstHarness *harness;
  Picture *plain, *changed;
  double on_plain, on_changed; /* the pixel, when equalized as a still */
} Scene;

static const gchar *const methods[] = { "global", "clahe tiles=1 clip-limit=0" };

static double
last_pixel (const Picture *picture)
{
  return PICTURE_AT (picture, 0, picture->width[0] - 1, picture->height[0] - 1);
}

static double
show (GstHarness *harness, const Picture *picture, GstClockTime time)
{
  GstBuffer *input = cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT);

  GST_BUFFER_PTS (input) = time;

  g_autoptr (GstBuffer) buffer = cf_test_harness_process (harness, input);
  g_autoptr (Picture) output = picture_new_from_buffer (&picture->info, buffer);

  return last_pixel (output);
}

/* A white object comes to cover @share of the picture. The plain one has been shown at time 0. */
static Scene
start_scene (int method, double share)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, 100, 100);
  Scene scene = { cf_test_harness ("cudahistogram equalize=%s smoothing=0", methods[method]),
    histogram_dull_picture (&info, 1), histogram_dull_picture (&info, 1) };

  PICTURE_AT (scene.plain, 0, 99, 99) = PICTURE_AT (scene.changed, 0, 99, 99) = 135;
  for (int i = 0; i < share * info.width * info.height; i++)
    scene.changed->samples[0][i] = 255;
  cf_test_harness_set_info (scene.harness, &info);
  scene.on_changed = show (scene.harness, scene.changed, 0);
  scene.on_plain = show (scene.harness, scene.plain, 0);
  fail_unless (scene.on_plain - scene.on_changed > 20);
  g_object_set (scene.harness->element, "smoothing", 1.0, NULL);
  return scene;
}

static void
end_scene (Scene *scene)
{
  cf_test_harness_free (scene->harness);
  picture_free (scene->plain);
  picture_free (scene->changed);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Scene, end_scene)

static void
assert_eased (const Scene *scene, double pixel, double seconds)
{
  double expected = scene->on_changed + (scene->on_plain - scene->on_changed) * exp (-seconds);

  fail_unless (fabs (pixel - expected) <= 1, "%g after %g s, not %g", pixel, seconds, expected);
}

GST_START_TEST (follows_with_its_time_constant)
{
  g_auto (Scene) scene = start_scene (__i__, 0.25);
  const double seconds[] = { 0.04, 0.08, 0.5, 1, 2, 10 };

  for (gsize i = 0; i < G_N_ELEMENTS (seconds); i++)
    assert_eased (&scene,
        show (scene.harness, scene.changed, (GstClockTime) (seconds[i] * GST_SECOND)), seconds[i]);
}
GST_END_TEST;

/* The curves' points move with the picture's levels, and must take their values along. */
GST_START_TEST (sixteen_bits_follow_too)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudahistogram equalize=clahe tiles=2 smoothing=1");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY16_LE, 100, 100);
  g_autoptr (Picture) plain = histogram_dull_picture (&info, 1);
  g_autoptr (Picture) changed = picture_copy (plain);

  for (int i = 0; i < 100 * 100; i += 4)
    changed->samples[0][i] = 1000 + i;

  g_autoptr (Picture) on_plain = histogram_reference_clahe (plain, 2, 2);
  g_autoptr (Picture) on_changed = histogram_reference_clahe (changed, 2, 2);
  double from = last_pixel (on_plain), to = last_pixel (on_changed);

  fail_unless (fabs (from - to) > 4 * 257);
  cf_test_harness_set_info (harness, &info);
  show (harness, plain, 0);
  for (int tenths = 1; tenths < 20; tenths++) {
    double expected = to + (from - to) * exp (-tenths / 10.0);

    fail_unless (fabs (show (harness, changed, tenths * GST_SECOND / 10) - expected) < 257 / 4.0);
  }
}
GST_END_TEST;

GST_START_TEST (follows_without_timestamps)
{
  g_auto (Scene) scene = start_scene (__i__, 0.25);

  for (int frame = 1; frame <= 30; frame++)
    assert_eased (&scene, show (scene.harness, scene.changed, GST_CLOCK_TIME_NONE), frame / 30.0);
}
GST_END_TEST;

GST_START_TEST (jumps_at_a_scene_cut)
{
  g_auto (Scene) scene = start_scene (__i__, 0.6);

  assert_eased (&scene, show (scene.harness, scene.changed, GST_MSECOND), INFINITY);
}
GST_END_TEST;

GST_START_TEST (starts_afresh_after_a_flush)
{
  g_auto (Scene) scene = start_scene (__i__, 0.25);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_harness_push_event (scene.harness, gst_event_new_flush_start ()));
  fail_unless (gst_harness_push_event (scene.harness, gst_event_new_flush_stop (TRUE)));
  fail_unless (gst_harness_push_event (scene.harness, gst_event_new_segment (&segment)));
  assert_eased (&scene, show (scene.harness, scene.changed, GST_MSECOND), INFINITY);
}
GST_END_TEST;

GST_START_TEST (starts_afresh_when_switched_on_again)
{
  g_auto (Scene) scene = start_scene (__i__, 0.25);
  GObject *element = G_OBJECT (scene.harness->element);
  int method;

  g_object_get (element, "equalize", &method, NULL);
  gst_util_set_object_arg (element, "equalize", "none");
  fail_unless (show (scene.harness, scene.changed, GST_MSECOND) == last_pixel (scene.changed));
  g_object_set (element, "equalize", method, NULL);
  assert_eased (&scene, show (scene.harness, scene.changed, 2 * GST_MSECOND), INFINITY);
}
GST_END_TEST;

static Suite *
histogram_equalize_suite (void)
{
  Suite *suite = suite_create ("histogram-equalize");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, matches_the_reference, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, takes_any_size_and_settings);
  tcase_add_test (cases, takes_a_large_frame);
  tcase_add_test (cases, what_is_measured_does_not_matter);
  tcase_add_test (cases, global_leaves_a_flat_frame_alone);
  tcase_add_loop_test (
      cases, a_limit_gives_the_same_contrast_at_any_depth, 0, G_N_ELEMENTS (wide_formats));
  tcase_add_loop_test (cases, a_narrow_band_in_sixteen_bits_keeps_every_level, 0, 2);
  tcase_add_loop_test (cases, transparent_pixels_do_not_steer, 0, 6);
  tcase_add_loop_test (cases, a_crop_is_the_whole_picture, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, sixteen_bits_follow_too);
  tcase_add_loop_test (cases, agrees_with_opencv, 0, G_N_ELEMENTS (stills));
  tcase_add_loop_test (cases, follows_with_its_time_constant, 0, G_N_ELEMENTS (methods));
  tcase_add_loop_test (cases, follows_without_timestamps, 0, G_N_ELEMENTS (methods));
  tcase_add_loop_test (cases, jumps_at_a_scene_cut, 0, G_N_ELEMENTS (methods));
  tcase_add_loop_test (cases, starts_afresh_after_a_flush, 0, G_N_ELEMENTS (methods));
  tcase_add_loop_test (cases, starts_afresh_when_switched_on_again, 0, G_N_ELEMENTS (methods));
  return suite;
}

CF_TEST_MAIN (histogram_equalize)
