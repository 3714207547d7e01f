/* Every element: seeks, reverse playback, gaps, and streams that lack times. */
#include "support/subjects.h"
#include "support/support.h"

#define FRAMES 4
#define FRAME_TIME(number) ((GstClockTime) (number) *GST_SECOND / 30)

typedef void (*StampFunc) (GstBuffer *buffer, guint number);

static void
stamp_forwards (GstBuffer *buffer, guint number)
{
  cf_test_stamp (buffer, number);
}

static void
stamp_backwards (GstBuffer *buffer, guint number)
{
  cf_test_stamp (buffer, FRAMES - 1 - number);
}

static void
stamp_after_a_second (GstBuffer *buffer, guint number)
{
  cf_test_stamp (buffer, 30 + number);
}

static void
stamp_nothing (GstBuffer *buffer, guint number)
{
  GST_BUFFER_PTS (buffer) = GST_BUFFER_DURATION (buffer) = GST_CLOCK_TIME_NONE;
}

/* Frames with these times must give the pictures of an ordinary stream, and keep the times. */
static void
assert_plays_as_usual (const CfSubject *subject, GstHarness *harness, StampFunc stamp)
{
  g_autoptr (GstHarness) usual = cf_subject_start (subject, "");

  for (guint i = 0; i < FRAMES; i++) {
    g_autoptr (Picture) expected =
        cf_subject_process (usual, cf_test_stamp (cf_subject_input (subject, i), i));
    GstBuffer *input = cf_subject_input (subject, i);

    stamp (input, i);

    GstClockTime time = GST_BUFFER_PTS (input), duration = GST_BUFFER_DURATION (input);
    g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
    g_autoptr (Picture) actual = picture_new_from_buffer (&expected->info, output);

    picture_assert_close (actual, expected, 1);
    /* Clouds come from files, and are given the times that they lack. */
    if (GST_CLOCK_TIME_IS_VALID (time) || !(subject->traits & CF_SUBJECT_TAKES_CLOUDS)) {
      fail_unless_equals_uint64 (GST_BUFFER_PTS (output), time);
      fail_unless_equals_uint64 (GST_BUFFER_DURATION (output), duration);
    }
  }
  cf_test_expect_no_error (harness->element);
}

static void
push_segment (GstHarness *harness, double rate, GstClockTime start, GstClockTime stop)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.rate = rate;
  segment.time = segment.start = start;
  segment.stop = stop;
  fail_unless (gst_harness_push_event (harness, gst_event_new_segment (&segment)));
}

GST_START_TEST (nothing_from_before_a_flush_shows_after_it)
{
  const CfSubject *subject = &cf_subjects[__i__];
  g_autoptr (GstHarness) harness = cf_subject_start (subject, "");

  picture_free (cf_subject_process (harness, cf_subject_input (subject, 4)));
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_start ()));
  fail_unless_equals_int (
      gst_harness_push (harness, cf_subject_input (subject, 4)), GST_FLOW_FLUSHING);
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE)));
  push_segment (harness, 1, GST_SECOND, GST_CLOCK_TIME_NONE);
  assert_plays_as_usual (subject, harness, stamp_after_a_second);
}
GST_END_TEST

GST_START_TEST (a_stream_may_run_backwards)
{
  g_autoptr (GstHarness) harness = cf_subject_start (&cf_subjects[__i__], "");

  push_segment (harness, -1, 0, FRAME_TIME (FRAMES));
  assert_plays_as_usual (&cf_subjects[__i__], harness, stamp_backwards);
}
GST_END_TEST

GST_START_TEST (timestamps_may_be_missing)
{
  g_autoptr (GstHarness) harness = cf_subject_start (&cf_subjects[__i__], "");

  assert_plays_as_usual (&cf_subjects[__i__], harness, stamp_nothing);
}
GST_END_TEST

GST_START_TEST (the_frame_rate_may_be_unknown)
{
  const CfSubject *subject = &cf_subjects[__i__];
  const StampFunc stamps[] = { stamp_forwards, stamp_nothing };

  for (gsize i = 0; i < G_N_ELEMENTS (stamps); i++) {
    g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
    GstCaps *caps = cf_subject_caps (subject);

    gst_caps_set_simple (caps, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
    gst_harness_set_src_caps (harness, caps);
    assert_plays_as_usual (subject, harness, stamps[i]);
    fail_unless_equals_int (cf_test_harness_output_info (harness).fps_n, 0);
  }
}
GST_END_TEST

static void
assert_gap_event_passes (GstHarness *harness, GstClockTime time, GstClockTime duration)
{
  g_autoptr (GstEvent) gap = gst_event_new_gap (time, duration);
  gboolean has_passed = FALSE;

  fail_unless (gst_harness_push_event (harness, gst_event_ref (gap)));
  for (GstEvent *event; (event = gst_harness_try_pull_event (harness)); gst_event_unref (event))
    has_passed = event == gap;
  fail_unless (has_passed);
}

static void
assert_gap_buffer_passes (GstHarness *harness, guint number)
{
  GstBuffer *gap = cf_test_stamp (gst_buffer_new (), number);

  GST_BUFFER_FLAG_SET (gap, GST_BUFFER_FLAG_GAP);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gap);
  fail_unless (GST_BUFFER_FLAG_IS_SET (output, GST_BUFFER_FLAG_GAP));
  fail_unless_equals_uint64 (gst_buffer_get_size (output), 0);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (output), FRAME_TIME (number));
}

GST_START_TEST (gaps_pass_through)
{
  g_autoptr (GstHarness) harness = cf_subject_start (&cf_subjects[__i__], "");

  assert_gap_event_passes (harness, 0, FRAME_TIME (29));
  assert_gap_buffer_passes (harness, 29);
  assert_plays_as_usual (&cf_subjects[__i__], harness, stamp_after_a_second);
  assert_gap_buffer_passes (harness, 30 + FRAMES);
  assert_gap_event_passes (harness, FRAME_TIME (31 + FRAMES), GST_CLOCK_TIME_NONE);
}
GST_END_TEST

static void
note_frame (GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer numbers)
{
  g_string_append_printf (numbers, " %" G_GUINT64_FORMAT,
      gst_util_uint64_scale_round (GST_BUFFER_PTS (buffer), 30, GST_SECOND));
}

/* The numbers of the frames that reach the sink after a seek to frames @first to @last. */
static gchar *
play_range (GstElement *pipeline, double rate, guint first, guint last)
{
  GstElement *sink = cf_test_child (pipeline, "out");
  GString *numbers = g_string_new (NULL);

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  fail_unless_equals_int (
      gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), GST_STATE_CHANGE_SUCCESS);
  fail_unless (
      gst_element_seek (pipeline, rate, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
          (gint64) FRAME_TIME (first), GST_SEEK_TYPE_SET, (gint64) FRAME_TIME (last + 1)));

  g_object_set (sink, "signal-handoffs", TRUE, NULL);
  gulong handler = g_signal_connect (sink, "handoff", G_CALLBACK (note_frame), numbers);
  cf_test_run_to_eos (pipeline);
  g_signal_handler_disconnect (sink, handler);
  return g_string_free (numbers, FALSE);
}

GST_START_TEST (a_pipeline_seeks_in_both_directions)
{
  GstElement *pipeline = cf_subject_pipeline (&cf_subjects[__i__], -1, "queue", "");
  g_autofree gchar *later = play_range (pipeline, 1, 30, 32);
  g_autofree gchar *backwards = play_range (pipeline, -1, 12, 14);
  g_autofree gchar *earlier = play_range (pipeline, 2, 3, 5);

  fail_unless_equals_string (later, " 30 31 32");
  fail_unless_equals_string (backwards, " 14 13 12");
  fail_unless_equals_string (earlier, " 3 4 5");
  cf_test_stop (pipeline);
}
GST_END_TEST

static Suite *
streams_suite (void)
{
  Suite *suite = suite_create ("streams");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, nothing_from_before_a_flush_shows_after_it, 0, cf_n_subjects);
  tcase_add_loop_test (cases, a_stream_may_run_backwards, 0, cf_n_subjects);
  tcase_add_loop_test (cases, timestamps_may_be_missing, 0, cf_n_subjects);
  tcase_add_loop_test (cases, the_frame_rate_may_be_unknown, 0, cf_n_subjects);
  tcase_add_loop_test (cases, gaps_pass_through, 0, cf_n_subjects);
  tcase_add_loop_test (cases, a_pipeline_seeks_in_both_directions, 0, cf_n_video_subjects);
  return suite;
}

CF_TEST_MAIN (streams)
