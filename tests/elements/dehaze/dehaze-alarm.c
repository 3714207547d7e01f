/* cudadehaze: the confidence of its reading, the fog alarm, and the history through the element. */
#include "reference/fog.h"

#include <glib/gstdio.h>

static const gchar *const methods[] = { "adaptive", "dcp" };

/* A covered lens shows a little light, and noise. */
static const FogScene blind[] = {
  { .light = 0 },
  { .density = 100, .airlight = { 0.5, 0.5, 0.5 }, .light = 1 },
  { .density = 100, .airlight = { 1, 1, 1 }, .light = 1 },
  { .density = 100, .airlight = { 0.1, 0.06, 0.05 }, .light = 1, .noise = 0.012 },
  { .density = 100, .airlight = { 0.6, 0.6, 0.6 }, .light = 1, .noise = 0.01 },
};

static Picture *
small_picture (FogScene scene)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 256, 144);

  return fog_picture (&info, scene);
}

static FogScene
at_density (double density)
{
  FogScene scene = FOG_SCENE;

  scene.density = density;
  return scene;
}

static FogReport
reading (FogScene scene, const gchar *method)
{
  g_autoptr (Picture) picture = small_picture (scene);
  g_autofree gchar *properties = g_strdup_printf ("method=%s strength=0", method);
  FogReport report;

  picture_free (fog_dehaze (picture, properties, &report));
  return report;
}

GST_START_TEST (confidence_is_low_only_where_nothing_shows)
{
  for (guint i = 0; i < G_N_ELEMENTS (blind); i++)
    fog_assert_between (reading (blind[i], methods[__i__]).confidence, 0, 0.2);
  for (int density = 0; density <= 4; density++)
    fog_assert_between (reading (at_density (density), methods[__i__]).confidence, 0.9, 1);

  FogScene night = { .density = 2, .airlight = { 0.8, 0.8, 0.8 }, .light = 0.15, .noise = 0.01 };

  if (__i__ == 0)
    fog_assert_between (reading (night, "adaptive").confidence, 0.9, 1);
}
GST_END_TEST

GST_START_TEST (gray_reads_as_color_does)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, 256, 144);
  g_autoptr (Picture) picture = fog_picture (&info, at_density (__i__));
  FogReport report;

  picture_free (fog_dehaze (picture, "", &report));
  fog_assert_between (report.haze - reading (at_density (__i__), "adaptive").haze, -0.15, 0.15);
}
GST_END_TEST

/* Sends @frames of @scene, at 5 a second. */
static void
play (GstHarness *harness, FogScene scene, int frames, guint *number)
{
  g_autoptr (Picture) picture = small_picture (scene);

  if (*number == 0)
    cf_test_harness_set_info (harness, &picture->info);
  for (int i = 0; i < frames; i++, (*number)++)
    gst_buffer_unref (cf_test_harness_process (
        harness, cf_test_stamp (cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT), 6 * *number)));
}

/* Ends the stream, and lists the alarms: "+7" was raised at frame 7. */
static gchar *
alarms (GstHarness *harness)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (harness->element);
  GString *list = g_string_new ("");
  GstMessage *message;

  gst_harness_push_event (harness, gst_event_new_eos ());
  while ((message = gst_bus_pop_filtered (bus, GST_MESSAGE_ELEMENT))) {
    GstClockTime time;
    gboolean raised;

    fail_unless (gst_message_has_name (message, "cudadehaze-alarm"));
    fail_unless (gst_structure_get (gst_message_get_structure (message), "raised", G_TYPE_BOOLEAN,
        &raised, "timestamp", G_TYPE_UINT64, &time, NULL));
    g_string_append_printf (list, "%c%d", raised ? '+' : '-', (int) (time * 5 / GST_SECOND));
    gst_message_unref (message);
  }
  return g_string_free (list, FALSE);
}

#define assert_alarms(harness, expected) \
  G_STMT_START \
  { \
    g_autofree gchar *list_ = alarms (harness); \
    fail_unless_equals_string (list_, expected); \
  } \
  G_STMT_END

static const gchar *const ways[] = { "", "strength=0", "attach-meta=true" };

GST_START_TEST (the_alarm_waits_for_its_delay)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudadehaze smoothing=0 alarm-threshold=0.4 alarm-delay=1 %s", ways[__i__]);
  guint number = 0;

  play (harness, at_density (1), 4, &number);
  play (harness, at_density (0), 2, &number);
  play (harness, at_density (1), 10, &number);
  play (harness, at_density (0), 3, &number);
  play (harness, at_density (1), 1, &number);
  play (harness, at_density (0), 8, &number);
  assert_alarms (harness, "+11-25");
}
GST_END_TEST

GST_START_TEST (the_alarm_has_hysteresis)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze smoothing=0 alarm-delay=0");
  double thick = reading (at_density (1), "adaptive").haze;
  double thin = reading (at_density (0.8), "adaptive").haze;
  guint number = 0;

  fog_assert_between (thick - thin, 0.01, 0.15);
  g_object_set (harness->element, "alarm-threshold", (thick + thin) / 2, NULL);
  for (int i = 0; i < 6; i++)
    play (harness, at_density (i % 2 ? 1 : 0.8), 1, &number);
  play (harness, at_density (0), 1, &number);
  assert_alarms (harness, "+1-6");
}
GST_END_TEST

GST_START_TEST (the_alarm_holds_while_the_camera_is_blind)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze alarm-threshold=0.4 alarm-delay=0");
  guint number = 0;

  play (harness, at_density (0), 2, &number);
  play (harness, blind[__i__], 20, &number);
  play (harness, at_density (1), 20, &number);
  play (harness, blind[__i__], 40, &number);
  play (harness, at_density (1), 20, &number);
  assert_alarms (harness, "+22");
}
GST_END_TEST

GST_START_TEST (the_alarm_is_off_by_default_and_ends_when_switched_off)
{
  g_autoptr (GstHarness) harness =
      cf_test_harness ("cudadehaze strength=0 alarm-delay=0 attach-meta=true");
  guint number = 0;

  play (harness, FOG_SCENE, 2, &number);
  g_object_set (harness->element, "alarm-threshold", 0.3, NULL);
  play (harness, FOG_SCENE, 2, &number);
  g_object_set (harness->element, "alarm-threshold", 0.0, "attach-meta", FALSE, NULL);
  play (harness, FOG_SCENE, 2, &number);
  assert_alarms (harness, "+2-4");
}
GST_END_TEST

/* The thickest haze that a young history takes for dust. */
static FogScene
dusty_scene (void)
{
  for (int step = 30; step > 0; step--) {
    if (reading (at_density (0.02 * step), "adaptive").haze < 0.33)
      return at_density (0.02 * step);
  }
  g_assert_not_reached ();
}

/* Sends @frames of @scene, six minutes apart. Returns the last one's haze. */
static double
watch (GstHarness *harness, FogScene scene, int width, int frames, guint *number)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, width, width * 9 / 16);
  g_autoptr (Picture) picture = fog_picture (&info, scene);
  double haze = NAN;

  cf_test_harness_set_info (harness, &info);
  for (int i = 0; i < frames; i++, (*number)++) {
    gst_buffer_unref (cf_test_harness_process (harness,
        cf_test_stamp (cf_test_buffer (picture, CF_TEST_LAYOUT_DEFAULT), 30 * 360 * *number)));
    haze = fog_next_report (harness).haze;
  }
  return haze;
}

static void
interrupt (GstHarness *harness)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (harness, gst_event_new_flush_start ());
  gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (harness, gst_event_new_stream_start ("again"));
  gst_harness_push_event (harness, gst_event_new_segment (&segment));
}

GST_START_TEST (the_history_outlasts_a_flush_and_a_new_size)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze strength=0 post-messages=true");
  FogScene dusty = dusty_scene ();
  guint number = 0;

  fog_assert_between (watch (harness, dusty, 256, 1, &number), 0.2, 0.33);
  fog_assert_between (watch (harness, dusty, 256, 25, &number), 0, 0.05);
  interrupt (harness);
  number = 0;
  fog_assert_between (watch (harness, dusty, 512, 1, &number), 0, 0.1);
  fog_assert_between (watch (harness, at_density (2), 512, 1, &number), 0.5, 1);
}
GST_END_TEST

GST_START_TEST (the_alarm_outlasts_a_flush_and_a_new_size)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudadehaze alarm-threshold=0.3 alarm-delay=1");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 512, 288);
  g_autoptr (Picture) larger = fog_picture (&info, FOG_SCENE);
  guint number = 0;

  play (harness, FOG_SCENE, 8, &number);
  picture_free (cf_test_filter (harness, larger, CF_TEST_LAYOUT_DEFAULT));
  interrupt (harness);
  number = 0;
  play (harness, at_density (0), 12, &number);
  assert_alarms (harness, "+5-5");
}
GST_END_TEST

static GstHarness *
with_history (const gchar *path)
{
  GstHarness *harness = cf_test_harness ("cudadehaze strength=0 post-messages=true");

  g_object_set (harness->element, "history-location", path, NULL);
  return harness;
}

GST_START_TEST (the_history_file_outlasts_the_element)
{
  g_autofree gchar *folder = g_dir_make_tmp ("cf-history-XXXXXX", NULL);
  g_autofree gchar *path = g_build_filename (folder, "history", NULL);
  FogScene dusty = dusty_scene ();

  for (int run = 0; run < 2; run++) {
    g_autoptr (GstHarness) harness = with_history (path);
    guint number = 0;

    fog_assert_between (watch (harness, dusty, 256, run ? 1 : 25, &number), 0, 0.05);
  }
  fail_if (g_remove (path) || g_rmdir (folder));
}
GST_END_TEST

GST_START_TEST (a_damaged_history_file_gives_a_warning)
{
  g_autofree gchar *folder = g_dir_make_tmp ("cf-history-XXXXXX", NULL);
  g_autofree gchar *path = g_build_filename (folder, "history", NULL);
  g_autofree gchar *aside = g_strconcat (path, ".damaged", NULL);
  GstHarness *harness = with_history (path);
  g_autoptr (GstBus) bus = gst_element_get_bus (harness->element);
  guint number = 0;

  g_file_set_contents (path, "cudafilters fog", -1, NULL);
  play (harness, FOG_SCENE, 1, &number);
  gst_harness_push_event (harness, gst_event_new_eos ());

  g_autoptr (GstMessage) warning = gst_bus_pop_filtered (bus, GST_MESSAGE_WARNING);

  fail_unless (warning);
  gst_harness_teardown (harness);
  fail_if (g_remove (aside) || g_remove (path) || g_rmdir (folder));
}
GST_END_TEST

static Suite *
alarm_suite (void)
{
  Suite *suite = suite_create ("dehaze-alarm");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (
      cases, confidence_is_low_only_where_nothing_shows, 0, G_N_ELEMENTS (methods));
  tcase_add_loop_test (cases, gray_reads_as_color_does, 0, 3);
  tcase_add_loop_test (cases, the_alarm_waits_for_its_delay, 0, G_N_ELEMENTS (ways));
  tcase_add_test (cases, the_alarm_has_hysteresis);
  tcase_add_loop_test (cases, the_alarm_holds_while_the_camera_is_blind, 0, G_N_ELEMENTS (blind));
  tcase_add_test (cases, the_alarm_is_off_by_default_and_ends_when_switched_off);
  tcase_add_test (cases, the_history_outlasts_a_flush_and_a_new_size);
  tcase_add_test (cases, the_alarm_outlasts_a_flush_and_a_new_size);
  tcase_add_test (cases, the_history_file_outlasts_the_element);
  tcase_add_test (cases, a_damaged_history_file_gives_a_warning);
  return suite;
}

CF_TEST_MAIN (alarm)
