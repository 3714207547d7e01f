/* cudadehaze: the adaptive method in every format and on both backends, and the element's controls.
 */
#include "reference/fog.h"

#include <gst/controller/controller.h>
#include <math.h>

static const gchar *const methods[] = { "adaptive", "dcp" };

static Picture *
usual_picture (void)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 192, 108);

  return fog_picture (&info, FOG_SCENE);
}

/* Fog, with a box that may be black or white, any alpha, and stray samples of any value. */
static Picture *
random_picture (GRand *rand, const GstVideoInfo *info)
{
  g_autoptr (Picture) noise = picture_new_noise (info, g_rand_int (rand));
  FogScene scene = FOG_SCENE;

  scene.density = g_rand_double_range (rand, 0.1, 2);
  scene.light = g_rand_double_range (rand, 0.3, 1.2);
  scene.airlight[0] = g_rand_double_range (rand, 0.6, 0.9);
  scene.box = (FogArea){ 0, 0.1, g_rand_double (rand), 0.3 };
  scene.box_level = g_rand_int_range (rand, 0, 3) / 2.0;

  Picture *picture = fog_picture (info, scene);

  for (int c = 0; c < picture->n_components; c++) {
    for (int i = 0; i < picture->width[c] * picture->height[c]; i++) {
      if (c == 3 || i % 211 == 210)
        picture->samples[c][i] = noise->samples[c][i];
    }
  }
  return picture;
}

/* The CPU works on a frame in the plainest layout, with one thread. The second frame of a stream
 * has its borders found in another way than the first. */
static void
check_against_the_cpu (const Picture *picture, const gchar *properties, CfTestLayout layout)
{
  const gchar *views[] = { "result", "transmission", "dark-channel" };
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze post-messages=true %s", properties);
  g_autoptr (GstHarness) plain = cf_test_harness ("cudadehaze post-messages=true %s", properties);

  gst_util_set_object_arg (G_OBJECT (plain->element), "backend", "cpu");
  gst_util_set_object_arg (G_OBJECT (plain->element), "n-threads", "1");
  for (guint i = 0; i < G_N_ELEMENTS (views); i++) {
    gst_util_set_object_arg (G_OBJECT (harness->element), "view", views[i]);
    gst_util_set_object_arg (G_OBJECT (plain->element), "view", views[i]);

    g_autoptr (Picture) actual = cf_test_filter (harness, picture, layout);
    g_autoptr (Picture) expected = cf_test_filter (plain, picture, CF_TEST_LAYOUT_DEFAULT);
    FogReport report = fog_next_report (harness), wanted = fog_next_report (plain);

    picture_assert_close (actual, expected, 2);
    for (int c = 0; c < 3; c++)
      fog_assert_between (report.rgb[c] - wanted.rgb[c], -1, 1);
    fog_assert_between (report.haze - wanted.haze, -0.002, 0.002);
    fog_assert_between (report.confidence - wanted.confidence, -0.01, 0.01);
  }
}

GST_START_TEST (matches_the_cpu)
{
  static const gchar *const properties[] = { "", "strength=1.6 far-strength=0.4 relight=0",
    "airlight=0xffd8c8b0 min-transmission=0.3", "roi-x=9 roi-y=5 relight=1 wrap=true" };
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (guint i = 0; i < G_N_ELEMENTS (properties); i++) {
    GstVideoInfo info = cf_test_random_info (rand, cf_test_formats[__i__], i % 3 ? 60 : 300);

    if (i == 3 && info.finfo->bits > 8)
      info.colorimetry.transfer =
          __i__ % 2 ? GST_VIDEO_TRANSFER_SMPTE2084 : GST_VIDEO_TRANSFER_ARIB_STD_B67;

    g_autoptr (Picture) picture = random_picture (rand, &info);

    check_against_the_cpu (picture, properties[i], (i + __i__) % CF_TEST_N_LAYOUTS);
  }
}
GST_END_TEST

/* The transmission that it shows, and the airlight that it is given, explain its result. */
GST_START_TEST (follows_the_recovery_formula)
{
  const gchar *given = "airlight=0xffc2c7cf relight=0";
  const double airlight[3] = { 0xc2 / 255.0, 0xc7 / 255.0, 0xcf / 255.0 };
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, 320, 180);
  g_autofree gchar *showing = g_strdup_printf ("%s view=transmission", given);
  g_autoptr (Picture) hazy = fog_picture (&info, FOG_SCENE);
  g_autoptr (Picture) out = fog_dehaze (hazy, given, NULL);
  g_autoptr (Picture) map = fog_dehaze (hazy, showing, NULL);
  g_autoptr (Picture) expected = picture_copy (hazy);
  FogArea land = { 0, 0.45, 1, 1 };

  FOG_FOR_PIXELS (hazy, land)
  {
    for (int c = 0; c < 3; c++)
      PICTURE_AT (expected, c, x, y) = fmax (0,
          255 * airlight[c] +
              (PICTURE_AT (hazy, c, x, y) - 255 * airlight[c]) * 255 / PICTURE_AT (map, 0, x, y));
  }
  fog_assert_between (fog_distance (out, expected, land), 0, 4);
  fog_assert_between (fog_distance (out, hazy, land), 30, 255);
}
GST_END_TEST

static const struct {
  GstVideoFormat format;
  int width, height;
} shapes[] = {
  { GST_VIDEO_FORMAT_NV12, 1, 1 },
  { GST_VIDEO_FORMAT_YUY2, 1, 3 },
  { GST_VIDEO_FORMAT_BGR, 2, 1 },
  { GST_VIDEO_FORMAT_RGBA, 16384, 3 },
  { GST_VIDEO_FORMAT_UYVY, 16383, 2 },
  { GST_VIDEO_FORMAT_P010_10LE, 3, 16384 },
  { GST_VIDEO_FORMAT_GRAY16_LE, 257, 257 },
  { GST_VIDEO_FORMAT_NV12, 1283, 1101 },
};

GST_START_TEST (matches_the_cpu_in_extreme_shapes)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  GstVideoInfo info =
      cf_test_info (shapes[__i__].format, shapes[__i__].width, shapes[__i__].height);
  g_autoptr (Picture) picture = random_picture (rand, &info);

  check_against_the_cpu (picture, "", CF_TEST_LAYOUT_TIGHT);
}
GST_END_TEST

GST_START_TEST (matches_the_cpu_on_noise)
{
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 1500, 11);
  g_autoptr (Picture) picture = picture_new_noise (&info, __i__);

  check_against_the_cpu (picture, "", CF_TEST_LAYOUT_PADDED);
}
GST_END_TEST

GST_START_TEST (threads_do_not_change_the_result)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 640, 360);
  g_autoptr (Picture) picture = fog_picture (&info, FOG_SCENE);
  g_autoptr (Picture) one = fog_dehaze (picture, "n-threads=1", NULL);
  g_autoptr (Picture) five = fog_dehaze (picture, "n-threads=5", NULL);

  picture_assert_close (five, one, 0);
}
GST_END_TEST

GST_START_TEST (strength_zero_passes_through_and_still_reports)
{
  g_autoptr (Picture) picture = usual_picture ();
  g_autofree gchar *on = g_strdup_printf ("method=%s", methods[__i__]);
  g_autofree gchar *off = g_strdup_printf ("%s strength=0", on);
  FogReport working, resting;
  g_autoptr (Picture) dehazed = fog_dehaze (picture, on, &working);
  g_autoptr (Picture) measured = fog_dehaze (picture, off, &resting);
  g_autoptr (Picture) passed = fog_dehaze (picture, off, NULL);

  picture_assert_close (passed, picture, 0);
  picture_assert_close (measured, picture, 0);
  fail_unless (picture_difference (dehazed, picture) > 20);
  fail_unless_equals_int (resting.airlight, working.airlight);
  fail_unless_equals_float (resting.haze, working.haze);
}
GST_END_TEST

GST_START_TEST (split_shows_input_and_result)
{
  GstVideoInfo info = cf_test_info (cf_test_formats[__i__], 1101, 21);
  g_autoptr (Picture) picture = fog_picture (&info, FOG_SCENE);

  for (guint m = 0; m < G_N_ELEMENTS (methods); m++) {
    g_autofree gchar *whole = g_strdup_printf ("method=%s", methods[m]);
    g_autofree gchar *half = g_strdup_printf ("%s view=split", whole);
    g_autoptr (Picture) expected = fog_dehaze (picture, whole, NULL);
    g_autoptr (Picture) split = fog_dehaze (picture, half, NULL);

    for (int c = 0; c < picture->n_components; c++) {
      for (int y = 0; y < picture->height[c]; y++) {
        for (int x = 0; x < picture->width[c] / 2; x++)
          PICTURE_AT (expected, c, x, y) = PICTURE_AT (picture, c, x, y);
      }
    }
    picture_assert_close (split, expected, 0);
  }
}
GST_END_TEST

GST_START_TEST (a_changed_property_shows_in_the_next_frame)
{
  static const gchar *const changes[][2] = { { "strength", "0.5" }, { "far-strength", "0.2" },
    { "min-transmission", "0.6" }, { "airlight", "0xffe0d0c0" }, { "roi-y", "60" },
    { "relight", "0" }, { "method", "dcp" }, { "view", "transmission" } };
  g_autoptr (Picture) picture = usual_picture ();

  for (guint i = 0; i < G_N_ELEMENTS (changes); i++) {
    g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze");
    g_autofree gchar *property = g_strdup_printf ("%s=%s", changes[i][0], changes[i][1]);
    g_autoptr (Picture) expected = fog_dehaze (picture, property, NULL);
    g_autoptr (Picture) before = cf_test_filter (harness, picture, CF_TEST_LAYOUT_DEFAULT);

    gst_util_set_object_arg (G_OBJECT (harness->element), changes[i][0], changes[i][1]);

    g_autoptr (Picture) after = cf_test_filter (harness, picture, CF_TEST_LAYOUT_DEFAULT);

    fail_unless (picture_difference (after, before) > 5, "%s changes nothing", property);
    picture_assert_close (after, expected, 1);
  }
}
GST_END_TEST

GST_START_TEST (follows_a_controller)
{
  g_autoptr (Picture) picture = usual_picture ();
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze");
  g_autoptr (GstControlSource) source = gst_interpolation_control_source_new ();

  g_object_set (source, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (source), 0, 0);
  gst_timed_value_control_source_set (
      GST_TIMED_VALUE_CONTROL_SOURCE (source), GST_SECOND / 10, 1.5);
  gst_object_add_control_binding (GST_OBJECT (harness->element),
      gst_direct_control_binding_new_absolute (GST_OBJECT (harness->element), "strength", source));
  for (int frame = 0; frame < 4; frame++) {
    g_autoptr (Picture) actual = cf_test_filter (harness, picture, CF_TEST_LAYOUT_DEFAULT);
    g_autofree gchar *strength = g_strdup_printf ("strength=%d.%d", frame / 2, frame % 2 * 5);
    g_autoptr (Picture) expected = fog_dehaze (picture, strength, NULL);

    picture_assert_close (actual, expected, 1);
  }
}
GST_END_TEST

GST_START_TEST (statistics_ignore_all_outside_the_region)
{
  const gchar *region = "roi-x=80 roi-y=45 roi-width=160 roi-height=90";
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, 320, 180);
  g_autoptr (Picture) plain = fog_picture (&info, FOG_SCENE);
  FogScene sandstorm = { .density = 1.5, .airlight = { 0.85, 0.72, 0.5 }, .light = 1 };
  g_autoptr (Picture) framed = fog_picture (&info, sandstorm);
  g_autoptr (Picture) barred = picture_copy (plain);
  FogReport of_plain, of_framed, of_barred, of_all;

  fog_paint (barred, (FogArea){ 0, 0, 1, 0.25 }, 255);
  fog_paint (barred, (FogArea){ 0, 0, 0.25, 1 }, 20);
  fog_paint (barred, (FogArea){ 0.75, 0, 1, 1 }, 0);
  fog_paint (barred, (FogArea){ 0, 0.75, 1, 1 }, 30);
  FOG_FOR_PIXELS (framed, ((FogArea){ 0.25, 0.25, 0.75, 0.75 }))
  {
    for (int c = 0; c < 3; c++)
      PICTURE_AT (framed, c, x, y) = PICTURE_AT (plain, c, x, y);
  }
  picture_free (fog_dehaze (plain, region, &of_plain));
  picture_free (fog_dehaze (framed, region, &of_framed));
  picture_free (fog_dehaze (barred, region, &of_barred));
  picture_free (fog_dehaze (framed, "", &of_all));
  fail_unless_equals_int (of_barred.airlight, of_plain.airlight);
  fail_unless_equals_float (of_barred.haze, of_plain.haze);
  fail_unless_equals_int (of_framed.airlight, of_plain.airlight);
  fail_unless_equals_float (of_framed.haze, of_plain.haze);
  for (int c = 0; c < 3; c++)
    fog_assert_between (of_framed.rgb[c] - 255 * FOG_SCENE.airlight[c], -10, 10);
  fog_assert_between (of_all.rgb[0] - of_all.rgb[2], 40, 100);
}
GST_END_TEST

GST_START_TEST (a_region_may_be_tiny_or_miss_the_frame)
{
  g_autoptr (Picture) picture = usual_picture ();
  g_autoptr (Picture) whole = fog_dehaze (picture, "", NULL);
  g_autoptr (Picture) missed = fog_dehaze (picture, "roi-x=5000 roi-width=10", NULL);
  FogReport report;
  double corner[3];

  picture_assert_close (missed, whole, 0);
  picture_free (fog_dehaze (picture, "roi-x=191 roi-width=1 roi-height=1", &report));
  picture_get_rgb (picture, 191, 0, corner);

  double airlight_error = 0;
  for (int c = 0; c < 3; c++)
    airlight_error = fmax (airlight_error, fabs (report.rgb[c] - 255 * corner[c]));
  fog_assert_between (airlight_error, 0, 1.5);
}
GST_END_TEST

GST_START_TEST (the_meta_holds_the_fields_of_the_message)
{
  g_autoptr (Picture) picture = usual_picture ();
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudadehaze method=%s attach-meta=true post-messages=true", methods[__i__]);
  guint airlight;
  gdouble haze;

  cf_test_harness_set_info (harness, &picture->info);

  g_autoptr (GstBuffer) buffer =
      cf_test_harness_process (harness, cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT));
  GstCustomMeta *meta = gst_buffer_get_custom_meta (buffer, "GstCudaDehazeMeta");
  FogReport report = fog_next_report (harness);

  fail_unless (meta != NULL);
  fail_unless (gst_structure_get (gst_custom_meta_get_structure (meta), "airlight", G_TYPE_UINT,
      &airlight, "haze", G_TYPE_DOUBLE, &haze, NULL));
  fail_unless_equals_int (airlight, report.airlight);
  fail_unless_equals_float (haze, report.haze);
}
GST_END_TEST

GST_START_TEST (posts_messages_only_when_asked)
{
  static const struct {
    const gchar *properties;
    int messages;
  } cases[] = { { "", 0 }, { "post-messages=true", 20 },
    { "post-messages=true interval=500000000", 4 } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    GstElement *pipeline = cf_test_parse (
        "videotestsrc num-buffers=20 ! video/x-raw,format=NV12,width=64,height=48,framerate=10/1,"
        "interlace-mode=interleaved ! cudadehaze %s ! fakesink",
        cases[i].properties);
    GstMessage *message;
    int count = 0;

    cf_test_run_to_eos (pipeline);
    for (; (message = cf_test_pop_message (pipeline, GST_MESSAGE_ELEMENT)); count++) {
      GstClockTime timestamp;

      fail_unless (gst_structure_get_clock_time (
          gst_message_get_structure (message), "timestamp", &timestamp));
      fail_unless_equals_uint64 (timestamp, 2 * GST_SECOND * count / MAX (cases[i].messages, 1));
      gst_message_unref (message);
    }
    fail_unless_equals_int (count, cases[i].messages);
    cf_test_stop (pipeline);
  }
}
GST_END_TEST

static Suite *
dehaze_suite (void)
{
  Suite *suite = suite_create ("dehaze");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, matches_the_cpu, 0, CF_TEST_N_FORMATS);
  tcase_add_loop_test (cases, matches_the_cpu_in_extreme_shapes, 0, G_N_ELEMENTS (shapes));
  tcase_add_loop_test (cases, matches_the_cpu_on_noise, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, follows_the_recovery_formula);
  tcase_add_test (cases, threads_do_not_change_the_result);
  tcase_add_loop_test (
      cases, strength_zero_passes_through_and_still_reports, 0, G_N_ELEMENTS (methods));
  tcase_add_loop_test (cases, split_shows_input_and_result, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, a_changed_property_shows_in_the_next_frame);
  tcase_add_test (cases, follows_a_controller);
  tcase_add_test (cases, statistics_ignore_all_outside_the_region);
  tcase_add_test (cases, a_region_may_be_tiny_or_miss_the_frame);
  tcase_add_loop_test (cases, the_meta_holds_the_fields_of_the_message, 0, G_N_ELEMENTS (methods));
  tcase_add_test (cases, posts_messages_only_when_asked);
  return suite;
}

CF_TEST_MAIN (dehaze)
