/* What a live pipeline asks of every element: no latency, and no work on frames that are late. */
#include "support/support.h"

#define FRAME_TIME (GST_SECOND / 30)
#define VIDEO_CAPS "video/x-raw,format=NV12,width=64,height=48,framerate=30/1"
#define VIDEO_SIZE (64 * 48 * 3 / 2)

static const struct {
  const gchar *line, *caps;
} subjects[] = {
  { "cudablend", VIDEO_CAPS },
  { "cudacolor saturation=0", VIDEO_CAPS },
  { "cudadehaze", VIDEO_CAPS },
  { "cudahistogram equalize=global", VIDEO_CAPS },
  { "cudarangeimage", "application/x-pointcloud,format=XYZI,framerate=30/1" },
  { "cudarotate angle=30", VIDEO_CAPS },
};

static const struct {
  const gchar *element, *pad;
} side_inputs[] = {
  { "cudablend", "overlay" },
  { "cudadehaze", "transmission" },
};

static GstHarness *
open_subject (int index)
{
  GstHarness *harness = cf_test_harness ("%s", subjects[index].line);

  gst_harness_set_src_caps_str (harness, subjects[index].caps);
  return harness;
}

static GstBuffer *
new_frame (guint number)
{
  return cf_test_stamp (gst_buffer_new_wrapped (g_malloc0 (VIDEO_SIZE), VIDEO_SIZE), number);
}

static void
assert_comes_out_at_once (GstHarness *harness, guint number)
{
  g_autoptr (GstBuffer) input = new_frame (number);
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (input));

  fail_unless_equals_clocktime (GST_BUFFER_PTS (output), GST_BUFFER_PTS (input));
}

GST_START_TEST (adds_no_latency)
{
  g_autoptr (GstHarness) harness = open_subject (__i__);
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime least, most;
  gboolean is_live;

  gst_harness_set_upstream_latency (harness, 7 * GST_MSECOND);
  for (guint number = 0; number < 3; number++)
    assert_comes_out_at_once (harness, number);

  fail_unless (gst_pad_peer_query (harness->sinkpad, query));
  gst_query_parse_latency (query, &is_live, &least, &most);
  fail_unless (is_live);
  fail_unless_equals_clocktime (least, 7 * GST_MSECOND);
  fail_unless_equals_clocktime (most, GST_CLOCK_TIME_NONE);
}
GST_END_TEST;

/* A live main stream never waits for the other, so that one's latency is none of the sink's. */
GST_START_TEST (second_input_adds_no_latency)
{
  GstElement *pipeline = cf_test_parse (
      "videotestsrc is-live=true num-buffers=3 ! " VIDEO_CAPS " ! %s name=filter ! fakesink "
      "appsrc is-live=true format=time min-latency=5000000000 max-latency=5000000000 ! filter.%s",
      side_inputs[__i__].element, side_inputs[__i__].pad);
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime least;

  cf_test_run_to_eos (pipeline);
  fail_unless (gst_element_query (cf_test_child (pipeline, "filter"), query));
  gst_query_parse_latency (query, NULL, &least, NULL);
  fail_unless_equals_clocktime (least, FRAME_TIME);
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (drops_late_frames)
{
  g_autoptr (GstHarness) harness = open_subject (__i__);
  guint64 dropped = 0;

  assert_comes_out_at_once (harness, 0);
  gst_harness_push_upstream_event (
      harness, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, FRAME_TIME * 7 / 2, 0));
  for (guint number = 1; number <= 3; number++)
    fail_unless_equals_int (gst_harness_push (harness, new_frame (number)), GST_FLOW_OK);
  fail_unless_equals_int (gst_harness_buffers_in_queue (harness), 0);
  fail_unless_equals_uint64 (cf_test_stat (harness->element, "frames"), 1);

  for (GstMessage *message; (message = cf_test_pop_message (harness->element, GST_MESSAGE_QOS));) {
    gst_message_parse_qos_stats (message, NULL, NULL, &dropped);
    gst_message_unref (message);
  }
  fail_unless_equals_uint64 (dropped, 3);
  assert_comes_out_at_once (harness, 8);
}
GST_END_TEST;

/* The frames of the second input that belong to dropped ones must not hold up those behind them. */
GST_START_TEST (keeps_up_with_a_slow_sink)
{
  GstElement *pipeline = cf_test_parse ("videotestsrc num-buffers=12 ! " VIDEO_CAPS
                                        " ! %s name=filter ! identity sleep-time=100000 ! "
                                        "fakesink sync=true qos=true videotestsrc ! " VIDEO_CAPS
                                        " ! videoconvert ! filter.%s",
      side_inputs[__i__].element, side_inputs[__i__].pad);

  cf_test_run_to_eos (pipeline);

  guint64 frames = cf_test_stat (cf_test_child (pipeline, "filter"), "frames");
  fail_unless (frames > 0 && frames < 12, "%" G_GUINT64_FORMAT " frames were processed", frames);
  cf_test_stop (pipeline);
}
GST_END_TEST;

/* Opening a GPU, which loads every kernel, takes far longer than a frame. */
GST_START_TEST (opens_the_device_before_the_clock_runs)
{
  GstElement *pipeline =
      cf_test_parse ("appsrc is-live=true ! %s name=filter ! fakesink", subjects[__i__].line);

  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_PAUSED), GST_STATE_CHANGE_NO_PREROLL);

  g_autofree gchar *backend = cf_test_stat_string (cf_test_child (pipeline, "filter"), "backend");
  fail_unless_equals_string (backend, cf_test_backend_nick ());
  cf_test_stop (pipeline);
}
GST_END_TEST;

static Suite *
live_suite (void)
{
  Suite *suite = suite_create ("live");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, adds_no_latency, 0, G_N_ELEMENTS (subjects));
  tcase_add_loop_test (cases, second_input_adds_no_latency, 0, G_N_ELEMENTS (side_inputs));
  tcase_add_loop_test (cases, drops_late_frames, 0, G_N_ELEMENTS (subjects));
  tcase_add_loop_test (cases, keeps_up_with_a_slow_sink, 0, G_N_ELEMENTS (side_inputs));
  tcase_add_loop_test (cases, opens_the_device_before_the_clock_runs, 0, G_N_ELEMENTS (subjects));
  return suite;
}

CF_TEST_MAIN (live)
