/* cudadehaze: the `transmission` pad. */
#include "reference/fog.h"

#include <math.h>

static const double airlight[3] = { 0xd0 / 255.0, 0xc8 / 255.0, 0xe4 / 255.0 };
#define AIRLIGHT "airlight=0xffd0c8e4"

/* The map, scaled bilinearly to the picture, and no lower than @least. */
static double
transmission_at (
    const Picture *map, const Picture *picture, int x, int y, double strength, double least)
{
  double u = CLAMP ((x + 0.5) * map->width[0] / picture->width[0] - 0.5, 0, map->width[0] - 1);
  double v = CLAMP ((y + 0.5) * map->height[0] / picture->height[0] - 0.5, 0, map->height[0] - 1);
  double sample = 0, low, high;

  for (int row = (int) v; row <= (int) ceil (v); row++) {
    for (int column = (int) u; column <= (int) ceil (u); column++)
      sample += PICTURE_AT (map, 0, column, row) * (1 - fabs (u - column)) * (1 - fabs (v - row));
  }
  picture_nominal_range (&map->info, 0, &low, &high);
  return fmax (1 - strength * (1 - CLAMP ((sample - low) / (high - low), 0, 1)), least);
}

/* J = (I - A) / t + A, where subsampled chroma takes the mean of 1 / t. */
static Picture *
apply_formula (const Picture *picture, const Picture *map, double strength, double least)
{
  Picture *result = picture_copy (picture);
  double light[3], low, high;

  picture_rgb_to_samples (&picture->info, airlight, light);
  for (int c = 0; c < MIN (picture->n_components, 3); c++) {
    int across = 1 << picture->info.finfo->w_sub[c], down = 1 << picture->info.finfo->h_sub[c];

    picture_nominal_range (&picture->info, c, &low, &high);
    for (int i = 0; i < picture->width[c] * picture->height[c]; i++) {
      double input = picture->samples[c][i], gain = 0;

      for (int j = 0; j < across * down; j++) {
        int x = MIN (i % picture->width[c] * across + j % across, picture->width[0] - 1);
        int y = MIN (i / picture->width[c] * down + j / across, picture->height[0] - 1);

        gain += 1 / transmission_at (map, picture, x, y, strength, least) / (across * down);
      }
      result->samples[c][i] =
          CLAMP ((input - light[c]) * gain + light[c], fmin (low, input), fmax (high, input));
    }
  }
  return result;
}

static GstHarness *
open_pad (GstHarness *harness, const Picture *map)
{
  GstHarness *side = gst_harness_new_with_element (harness->element, "transmission", NULL);

  gst_harness_set_src_caps (side, gst_video_info_to_caps (&map->info));
  return side;
}

/* With @map as a still picture on the pad. */
static Picture *
dehaze_with_map (
    const Picture *picture, const Picture *map, const gchar *properties, CfTestLayout layout)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze %s", properties);
  GstHarness *side = open_pad (harness, map);

  fail_unless_equals_int (gst_harness_push (side, cf_test_buffer (map, layout)), GST_FLOW_OK);
  gst_harness_push_event (side, gst_event_new_eos ());
  picture_free (cf_test_filter (harness, picture, layout));

  Picture *result = cf_test_filter (harness, picture, layout);

  gst_harness_teardown (side);
  return result;
}

GST_START_TEST (gives_the_recovery_formula)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);

  for (int round = 0; round < CF_TEST_N_LAYOUTS; round++) {
    GstVideoInfo info = round ? cf_test_random_info (rand, cf_test_formats[__i__], 70)
                              : cf_test_info (cf_test_formats[__i__], 1031, 5);
    GstVideoFormat gray = round % 2 ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_GRAY16_LE;
    GstVideoInfo map_info = round < 3 ? cf_test_info (gray, info.width, info.height)
                                      : cf_test_random_info (rand, gray, 100);
    g_autoptr (Picture) picture = picture_new_noise (&info, g_rand_int (rand));
    g_autoptr (Picture) map = picture_new_noise (&map_info, g_rand_int (rand));
    gboolean plain = g_rand_boolean (rand);
    g_autofree gchar *properties =
        g_strdup_printf (AIRLIGHT " method=%s %s", g_rand_boolean (rand) ? "adaptive" : "dcp",
            plain ? "" : "strength=1.5 min-transmission=0.25");
    g_autoptr (Picture) actual = dehaze_with_map (picture, map, properties, round);
    g_autoptr (Picture) expected =
        apply_formula (picture, map, plain ? 1 : 1.5, plain ? 0.1 : 0.25);

    picture_assert_close (actual, expected, 0.6);
  }
}
GST_END_TEST

GST_START_TEST (the_view_shows_the_map)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, 45, 30);
  g_autoptr (Picture) picture = fog_picture (&info, FOG_SCENE);
  g_autoptr (Picture) map = picture_new_noise (&info, 1);
  g_autoptr (Picture) shown = dehaze_with_map (
      picture, map, "view=transmission min-transmission=0.2", CF_TEST_LAYOUT_DEFAULT);

  FOG_FOR_PIXELS (map, FOG_EVERYWHERE)
  PICTURE_AT (map, 0, x, y) = fmax (PICTURE_AT (map, 0, x, y), 51);
  picture_assert_close (shown, map, 0);
}
GST_END_TEST

GST_START_TEST (the_airlight_is_still_estimated)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_RGB, 160, 90);
  GstVideoInfo map_info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, 1, 1);
  g_autoptr (Picture) picture = fog_picture (&info, FOG_SCENE);
  g_autoptr (Picture) map = picture_new (&map_info);
  FogReport report;

  PICTURE_AT (map, 0, 0, 0) = 128;
  picture_free (fog_dehaze (picture, "", &report));

  g_autofree gchar *given = g_strdup_printf ("airlight=%u", report.airlight);
  g_autoptr (Picture) expected = dehaze_with_map (picture, map, given, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (Picture) actual = dehaze_with_map (picture, map, "", CF_TEST_LAYOUT_DEFAULT);

  picture_assert_close (actual, expected, 1);
}
GST_END_TEST

GST_START_TEST (follows_a_video_and_goes_back_to_the_estimate)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 36);
  GstVideoInfo map_info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, 16, 9);
  g_autoptr (Picture) picture = fog_picture (&info, FOG_SCENE);
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze " AIRLIGHT);
  GstHarness *side = NULL;

  for (guint frame = 0; frame < 4; frame++) {
    g_autoptr (Picture) map = picture_new_noise (&map_info, frame);
    g_autoptr (Picture) expected = apply_formula (picture, map, 1, 0.1);

    side = side ? side : open_pad (harness, map);
    gst_harness_push (side, cf_test_stamp (cf_test_buffer (map, CF_TEST_LAYOUT_DEFAULT), frame));

    g_autoptr (Picture) actual = cf_test_filter (harness, picture, CF_TEST_LAYOUT_DEFAULT);

    picture_assert_close (actual, expected, 0.6);
  }
  gst_harness_teardown (side);

  g_autoptr (Picture) actual = cf_test_filter (harness, picture, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (Picture) expected = fog_dehaze (picture, AIRLIGHT, NULL);

  picture_assert_close (actual, expected, 1);
}
GST_END_TEST

static Suite *
pad_suite (void)
{
  Suite *suite = suite_create ("dehaze-pad");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, gives_the_recovery_formula, 0, CF_TEST_N_FORMATS);
  tcase_add_test (cases, the_view_shows_the_map);
  tcase_add_test (cases, the_airlight_is_still_estimated);
  tcase_add_test (cases, follows_a_video_and_goes_back_to_the_estimate);
  return suite;
}

CF_TEST_MAIN (pad)
