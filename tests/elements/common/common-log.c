/* What GST_DEBUG=cudafilters:5 and :6 tell. */
#include "support/subjects.h"
#include "support/support.h"

/* GStreamer leaks its old list of log functions on purpose, since a thread may be walking it. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

__attribute__ ((visibility ("default"))) const char *
__lsan_default_suppressions (void)
{
  return "leak:gst_debug_add_log_function";
}

/* The quick unwinder stops in GLib, short of that name. */
__attribute__ ((visibility ("default"))) const char *
__asan_default_options (void)
{
  return "fast_unwind_on_malloc=0";
}
#endif

static void
keep_line (GstDebugCategory *category, GstDebugLevel level, const gchar *file,
    const gchar *function, gint line, GObject *object, GstDebugMessage *message, gpointer lines)
{
  if (g_str_equal (gst_debug_category_get_name (category), "cudafilters") &&
      level <= gst_debug_category_get_threshold (category))
    g_ptr_array_add (lines, g_strdup (gst_debug_message_get (message)));
}

static int
count (const GPtrArray *lines, const gchar *pattern)
{
  int matches = 0;

  for (guint i = 0; i < lines->len; i++)
    matches += g_pattern_match_simple (pattern, lines->pdata[i]);
  return matches;
}

GST_START_TEST (decisions_are_told_once_and_frames_at_the_next_level)
{
  g_autoptr (GPtrArray) lines = g_ptr_array_new_with_free_func (g_free);
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 48);
  g_autoptr (Picture) scene = cf_subject_scene (&info, 1);

  gst_debug_add_log_function (keep_line, lines, NULL);
  gst_debug_set_threshold_for_name ("cudafilters", __i__ ? GST_LEVEL_LOG : GST_LEVEL_DEBUG);

  GstHarness *harness = cf_test_harness ("cudacolor saturation=0");
  cf_test_harness_set_info (harness, &info);
  for (int i = 0; i < 6; i++) {
    GstBuffer *input =
        cf_test_move_to_offered_memory (harness, cf_test_buffer (scene, CF_TEST_LAYOUT_DEFAULT));
    g_autoptr (GstBuffer) kept = i >= 3 ? gst_buffer_ref (input) : NULL;

    gst_buffer_unref (cf_test_harness_process (harness, input));
  }
  cf_test_harness_free (harness);
  gst_debug_unset_threshold_for_name ("cudafilters");
  gst_debug_remove_log_function (keep_line);

  fail_unless_equals_int (count (lines, "device: *, because *"), 1);
  fail_unless_equals_int (count (lines, "caps: *NV12* to *NV12*"), 1);
  fail_unless (count (lines, "allocation: downstream *") > 0);
  fail_unless (count (lines, "allocation: offering *") > 0);
  fail_unless_equals_int (count (lines, "route *the same buffer goes on"), __i__ ? 3 : 1);
  fail_unless_equals_int (count (lines, "route *because the input is shared*"), __i__ ? 3 : 1);
}
GST_END_TEST

static Suite *
log_suite (void)
{
  Suite *suite = suite_create ("common-log");

  tcase_add_loop_test (
      cf_test_case (suite, "general"), decisions_are_told_once_and_frames_at_the_next_level, 0, 2);
  return suite;
}

CF_TEST_MAIN (log)
