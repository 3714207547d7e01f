/* cudadehaze: how the adaptive method follows a scene through time. */
#include "reference/fog.h"

#include <math.h>

static Picture *
small_picture (FogScene scene)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 256, 144);

  return fog_picture (&info, scene);
}

static GstHarness *
start (const gchar *properties)
{
  GstHarness *harness = cf_test_harness ("cudadehaze post-messages=true %s", properties);
  g_autoptr (Picture) picture = small_picture (FOG_SCENE);

  cf_test_harness_set_info (harness, &picture->info);
  return harness;
}

/* Sends @scene as frame @number, of 30 a second. */
static Picture *
play (GstHarness *harness, FogScene scene, guint number, FogReport *report)
{
  g_autoptr (Picture) picture = small_picture (scene);
  g_autoptr (GstBuffer) out = cf_test_harness_process (
      harness, cf_test_stamp (cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT), number));
  Picture *result = picture_new_from_buffer (&picture->info, out);

  *report = fog_next_report (harness);
  return result;
}

static Picture *
by_itself (FogScene scene, FogReport *report)
{
  g_autoptr (Picture) picture = small_picture (scene);

  return fog_dehaze (picture, "", report);
}

GST_START_TEST (fog_that_rolls_in_is_followed_smoothly)
{
  g_autoptr (GstHarness) harness = start ("");
  g_autoptr (Picture) last = NULL;
  FogScene scene = FOG_SCENE;
  FogReport report, settled;
  double haze = 0, step = 0;

  /* One minute, at five frames a second. */
  for (int frame = 0; frame <= 1800; frame += 6) {
    scene.density = 1.2 * frame / 1800;

    Picture *out = play (harness, scene, frame, &report);

    if (last)
      step = fmax (step, fabs (fog_mean (out, FOG_TOWERS) - fog_mean (last, FOG_TOWERS)));
    fail_unless (report.haze >= haze - 1e-4, "haze fell to %g at frame %d", report.haze, frame);
    haze = report.haze;
    g_clear_pointer (&last, picture_free);
    last = out;
  }

  g_autoptr (Picture) expected = by_itself (scene, &settled);

  fog_assert_between (step, 0, 2);
  fog_assert_between (haze, 0.6, settled.haze);
  fog_assert_between (fog_distance (last, expected, FOG_EVERYWHERE), 0, 3);
}
GST_END_TEST

GST_START_TEST (a_truck_causes_no_pumping)
{
  g_autoptr (GstHarness) harness = start ("");
  FogScene scene = FOG_SCENE;
  FogArea above = { 0, 0, 1, 0.42 };
  FogReport first, report;
  double change = 0, sky = 0, drift = 0;

  /* In dim light the exposure is at work too. */
  scene.light = __i__ % 2 ? 0.7 : 1;
  scene.box_level = __i__ < 2 ? 0.95 : 0.08;

  g_autoptr (Picture) before = play (harness, scene, 0, &first);

  for (int frame = 2; frame < 120; frame += 2) {
    scene.box = (FogArea){ frame / 60.0 - 0.5, 0.6, frame / 60.0, 0.95 };

    g_autoptr (Picture) out = play (harness, scene, frame, &report);

    change = fmax (change, fog_distance (out, before, above));
    sky = fmax (sky, fog_distance (out, before, FOG_SKY));
    drift = fmax (drift, fabs (report.rgb[1] - first.rgb[1]));
  }
  fog_assert_between (change, 0, 1.5);
  fog_assert_between (sky, 0, 1);
  fog_assert_between (drift, 0, 1);
}
GST_END_TEST

static double
largest_change_of_a_patch (const Picture *a, const Picture *b)
{
  double largest = 0;

  for (int row = 0; row < 8; row++) {
    for (int column = 0; column < 8; column++) {
      FogArea patch = { column / 8.0, row / 8.0, (column + 1) / 8.0, (row + 1) / 8.0 };

      largest = fmax (largest, fabs (fog_mean (a, patch) - fog_mean (b, patch)));
    }
  }
  return largest;
}

GST_START_TEST (a_noisy_fixed_view_is_steady)
{
  g_autoptr (GstHarness) harness = start (__i__ % 2 ? "denoise=0" : "");
  g_autoptr (Picture) last = NULL;
  FogScene scene = FOG_SCENE;
  FogReport report;

  scene.light = __i__ < 2 ? 1 : 0.35;
  scene.noise = 2.5 / 255;
  for (int frame = 0; frame < 20; frame++) {
    scene.seed = frame;

    Picture *out = play (harness, scene, frame, &report);

    if (last)
      fog_assert_between (largest_change_of_a_patch (out, last), 0, 2);
    g_clear_pointer (&last, picture_free);
    last = out;
  }
}
GST_END_TEST

/* Just behind a moving pole, the picture is as if the pole stood still. Once that has left the
 * view, it is soon as it was before. */
GST_START_TEST (what_moves_leaves_no_trail)
{
  g_autoptr (GstHarness) harness = start ("");
  FogScene scene = FOG_SCENE;
  FogReport report;
  g_autoptr (Picture) before = play (harness, scene, 0, &report);
  double speed = __i__ ? 0.04 : 0.01;
  int frames = (int) (1.05 / speed) + 15;

  scene.box_level = 0.1;
  for (int frame = 1; frame <= frames; frame++) {
    FogArea behind = { frame * speed - 0.15, 0.3, frame * speed - 0.05, 0.7 };

    scene.box = (FogArea){ frame * speed - 0.05, 0.3, frame * speed, 0.7 };

    g_autoptr (Picture) out = play (harness, scene, frame, &report);

    if (frame % 4 == 0 && behind.left >= 0 && behind.right <= 1) {
      g_autoptr (Picture) expected = by_itself (scene, NULL);

      fog_assert_between (fog_distance (out, expected, behind), 0, 2);
    }
    if (frame == frames)
      fog_assert_between (largest_change_of_a_patch (out, before), 0, 2);
  }
}
GST_END_TEST

GST_START_TEST (a_change_that_stays_is_taken_up)
{
  g_autoptr (GstHarness) harness = start ("");
  FogScene scene = FOG_SCENE;
  FogReport first, report, settled;

  picture_free (play (harness, scene, 0, &first));
  scene.box = (FogArea){ 0, 0.6, 0.7, 1 };
  scene.box_level = 0.3;
  for (int second = 1; second < 20; second++)
    picture_free (play (harness, scene, 30 * second, &report));
  picture_free (by_itself (scene, &settled));
  fog_assert_between (fabs (first.haze - settled.haze), 0.03, 1);
  fog_assert_between (report.haze - settled.haze, -0.005, 0.005);
}
GST_END_TEST

GST_START_TEST (a_cut_adapts_at_once)
{
  g_autoptr (GstHarness) harness = start ("");
  FogScene other = FOG_SCENE;
  FogReport report;

  other.upside_down = __i__ == 0;
  other.density = __i__ == 1 ? 0 : 0.6;
  other.light = __i__ == 2 ? 0.6 : 1;
  picture_free (play (harness, FOG_SCENE, 0, &report));

  g_autoptr (Picture) out = play (harness, other, 1, &report);
  g_autoptr (Picture) expected = by_itself (other, NULL);

  picture_assert_close (out, expected, 0);
}
GST_END_TEST

/* Too small a change for a cut: the haze turns redder. */
static FogScene
redder_scene (void)
{
  FogScene scene = FOG_SCENE;

  scene.airlight[0] += 0.08;
  scene.airlight[1] -= 0.02;
  return scene;
}

GST_START_TEST (smoothing_counts_seconds_not_frames)
{
  g_autoptr (GstHarness) harness = start ("smoothing=1");
  const int step = __i__ ? 10 : 1;
  FogReport from, to, report;

  picture_free (by_itself (redder_scene (), &to));
  picture_free (play (harness, FOG_SCENE, 0, &from));
  for (int frame = step; frame <= 30; frame += step)
    picture_free (play (harness, redder_scene (), frame, &report));
  fog_assert_between (to.rgb[0] - from.rgb[0], 15, 25);
  fog_assert_between (report.rgb[0] - (to.rgb[0] + (from.rgb[0] - to.rgb[0]) / G_E), -1, 1);
}
GST_END_TEST

/* Only the frames that are reported are measured then, and each stands for those before it. */
GST_START_TEST (smoothing_counts_the_frames_between_reports)
{
  g_autoptr (GstHarness) harness = start ("strength=0 smoothing=1 interval=1000000000");
  g_autoptr (Picture) redder = small_picture (redder_scene ());
  FogReport from, to, report;

  picture_free (by_itself (redder_scene (), &to));
  picture_free (play (harness, FOG_SCENE, 0, &from));
  for (int frame = 1; frame < 30; frame++)
    gst_buffer_unref (cf_test_harness_process (
        harness, cf_test_stamp (cf_test_buffer (redder, CF_TEST_LAYOUT_DEFAULT), frame)));
  picture_free (play (harness, redder_scene (), 30, &report));
  fog_assert_between (report.rgb[0] - (to.rgb[0] + (from.rgb[0] - to.rgb[0]) / G_E), -1, 1);
}
GST_END_TEST

enum {
  BY_FLUSH,
  BY_NEW_STREAM,
  BY_PAUSE_IN_WORK,
  BY_NO_SMOOTHING,
  N_RESETS
};

GST_START_TEST (smoothing_starts_afresh)
{
  g_autoptr (GstHarness) harness = start ("");
  g_autoptr (Picture) picture = small_picture (FOG_SCENE);
  FogReport report;
  GstSegment segment;

  picture_free (play (harness, FOG_SCENE, 0, &report));
  gst_segment_init (&segment, GST_FORMAT_TIME);
  if (__i__ == BY_FLUSH) {
    gst_harness_push_event (harness, gst_event_new_flush_start ());
    gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
    gst_harness_push_event (harness, gst_event_new_segment (&segment));
  } else if (__i__ == BY_NEW_STREAM) {
    gst_harness_push_event (harness, gst_event_new_stream_start ("another"));
  } else if (__i__ == BY_PAUSE_IN_WORK) {
    g_object_set (harness->element, "strength", 0.0, "post-messages", FALSE, NULL);
    gst_buffer_unref (cf_test_harness_process (
        harness, cf_test_stamp (cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT), 1)));
    g_object_set (harness->element, "strength", 1.0, "post-messages", TRUE, NULL);
  } else {
    g_object_set (harness->element, "smoothing", 0.0, NULL);
  }

  g_autoptr (Picture) out = play (harness, redder_scene (), 2, &report);
  g_autoptr (Picture) expected = by_itself (redder_scene (), NULL);

  picture_assert_close (out, expected, 0);
}
GST_END_TEST

static Suite *
time_suite (void)
{
  Suite *suite = suite_create ("dehaze-time");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_test (cases, fog_that_rolls_in_is_followed_smoothly);
  tcase_add_loop_test (cases, a_truck_causes_no_pumping, 0, 4);
  tcase_add_loop_test (cases, a_noisy_fixed_view_is_steady, 0, 4);
  tcase_add_loop_test (cases, what_moves_leaves_no_trail, 0, 2);
  tcase_add_test (cases, a_change_that_stays_is_taken_up);
  tcase_add_loop_test (cases, a_cut_adapts_at_once, 0, 3);
  tcase_add_loop_test (cases, smoothing_counts_seconds_not_frames, 0, 2);
  tcase_add_test (cases, smoothing_counts_the_frames_between_reports);
  tcase_add_loop_test (cases, smoothing_starts_afresh, 0, N_RESETS);
  return suite;
}

CF_TEST_MAIN (time)
