/* Messages, in applications that read the bus late, slowly or never. */
#include "support/support.h"

#define SOURCE "videotestsrc num-buffers=%d ! video/x-raw,format=GRAY8,width=16,height=16 ! "
/* 75 KB a message, so that some 560 reach the bound. */
#define MEASURE "cudahistogram bins=1024 channels=rgb ! fakesink name=sink"
#define FRAMES 1200

typedef struct {
  int measurements, alarms, warnings;
} Tally;

static Tally
read_to_eos (GstElement *pipeline, GPtrArray *kept, gulong pause)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  Tally tally = { 0 };

  while (TRUE) {
    g_autoptr (GstMessage) message = gst_bus_timed_pop (bus, GST_CLOCK_TIME_NONE);

    fail_if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR);
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS)
      return tally;
    tally.measurements += gst_message_has_name (message, "cudahistogram");
    tally.alarms += gst_message_has_name (message, "cudadehaze-alarm");
    tally.warnings += GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING;
    if (kept)
      g_ptr_array_add (kept, gst_message_ref (message));
    g_usleep (pause);
  }
}

static void
wait_for_the_last_frame (GstElement *pipeline)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, "sink"), "sink");
  g_autoptr (GstEvent) eos = NULL;

  while (!(eos = gst_pad_get_sticky_event (pad, GST_EVENT_EOS, 0)))
    g_usleep (10000);
}

GST_START_TEST (unread_messages_are_bounded_with_one_warning)
{
  GstElement *pipeline = cf_test_parse (SOURCE MEASURE, FRAMES);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  wait_for_the_last_frame (pipeline);

  Tally tally = read_to_eos (pipeline, NULL, 0);
  fail_unless (tally.measurements > 300 && tally.measurements < 700, "%d", tally.measurements);
  fail_unless_equals_int (tally.warnings, 1);
  cf_test_stop (pipeline);
}
GST_END_TEST

/* The manual's count, and the frames that a GPU has in flight when it is reached. */
GST_START_TEST (small_unread_messages_are_bounded_in_number)
{
  GstElement *pipeline = cf_test_parse (SOURCE "cudahistogram bins=16 ! fakesink name=sink", 17000);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  wait_for_the_last_frame (pipeline);

  Tally tally = read_to_eos (pipeline, NULL, 0);
  fail_unless (
      tally.measurements >= 16384 && tally.measurements <= 16384 + 16, "%d", tally.measurements);
  cf_test_stop (pipeline);
}
GST_END_TEST

GST_START_TEST (a_slow_reader_loses_none_even_if_it_keeps_them)
{
  GstElement *pipeline = cf_test_parse (SOURCE MEASURE, FRAMES);
  g_autoptr (GPtrArray) kept = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_message_unref);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_usleep (G_USEC_PER_SEC / 2);

  Tally tally = read_to_eos (pipeline, __i__ ? kept : NULL, 500);
  fail_unless_equals_int (tally.measurements, FRAMES);
  fail_unless_equals_int (tally.warnings, 0);
  cf_test_stop (pipeline);
}
GST_END_TEST

/* It comes after the bound is reached. */
GST_START_TEST (an_alarm_is_never_left_out)
{
  CF_TEST_SKIP_UNLESS (cf_test_is_long (), "it takes 17,000 frames, in a long run");

  GstElement *pipeline = cf_test_parse (
      "videotestsrc pattern=gradient num-buffers=17000 ! video/x-raw,format=RGB,width=16,height=16,"
      "framerate=100/1 ! cudadehaze method=dcp patch-radius=1 guide-radius=1 post-messages=true "
      "alarm-threshold=0.0001 "
      "alarm-delay=168 ! fakesink name=sink");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  wait_for_the_last_frame (pipeline);

  Tally tally = read_to_eos (pipeline, NULL, 0);
  fail_unless_equals_int (tally.warnings, 1);
  fail_unless_equals_int (tally.alarms, 1);
  cf_test_stop (pipeline);
}
GST_END_TEST

static Suite *
messages_suite (void)
{
  Suite *suite = suite_create ("common-messages");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_test (cases, unread_messages_are_bounded_with_one_warning);
  tcase_add_test (cases, small_unread_messages_are_bounded_in_number);
  tcase_add_loop_test (cases, a_slow_reader_loses_none_even_if_it_keeps_them, 0, 2);
  tcase_add_test (cases, an_alarm_is_never_left_out);
  return suite;
}

CF_TEST_MAIN (messages)
