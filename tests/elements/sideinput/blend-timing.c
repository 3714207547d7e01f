/* Which overlay frame each main frame of cudablend gets, and when either input waits. */
#include "reference/blend-timeline.h"

/* Not live */

GST_START_TEST (main_waits_for_the_frame_that_covers_it)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = main_waits_at (rig, 100);

  overlay (rig, 0, 40, 1);
  overlay (rig, 40, 60, 2);
  assert_still_waits (waiter);
  overlay (rig, 100, 40, 3);
  fail_unless_equals_int (shown_after_waiting (rig, waiter, 100), 3);
  assert_shows (rig, 139, 3);
}
GST_END_TEST;

GST_START_TEST (an_early_overlay_waits_for_the_main_stream)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = overlay_runs_ahead (rig, 100);

  assert_shows (rig, 90, NO_OVERLAY);
  assert_still_waits (waiter);
  assert_shows (rig, 100, 1);
  fail_unless_equals_int (finish (waiter), GST_FLOW_OK);
  assert_shows (rig, 120, 3);
}
GST_END_TEST;

GST_START_TEST (a_frame_without_duration_lasts_until_the_next)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter;

  overlay (rig, 0, NONE, 1);
  assert_shows (rig, 0, 1);
  waiter = main_waits_at (rig, 500);
  overlay (rig, 1000, NONE, 2);
  fail_unless_equals_int (shown_after_waiting (rig, waiter, 500), 1);
  assert_shows (rig, 1000, 2);
}
GST_END_TEST;

GST_START_TEST (main_frames_without_timestamps_take_one_each)
{
  g_autoptr (BlendRig) rig = rig_new ("");

  overlay (rig, 0, 40, 1);
  overlay (rig, 40, 40, 2);
  assert_shows (rig, NONE, 1);
  assert_shows (rig, NONE, 2);
}
GST_END_TEST;

GST_START_TEST (frames_pair_by_running_time)
{
  g_autoptr (BlendRig) rig = rig_new ("");

  send_segment (rig->main, 5000, NONE, 1);
  send_segment (rig->overlay, 1000, NONE, 2);
  overlay (rig, 900, 100, 9);
  overlay (rig, 1000, 100, 1);
  overlay (rig, 1100, 100, 2);
  assert_shows (rig, 5000, 1);
  assert_shows (rig, 5049, 1);
  assert_shows (rig, 5050, 2);
}
GST_END_TEST;

GST_START_TEST (a_pad_offset_delays_the_overlay)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (rig->element, "overlay");

  gst_pad_set_offset (pad, 100 * GST_MSECOND);
  /* A sink pad applies its offset to segments as they arrive. */
  send_segment (rig->overlay, 0, NONE, 1);
  overlay (rig, 0, 40, 1);
  assert_shows (rig, 90, NO_OVERLAY);
  assert_shows (rig, 100, 1);
}
GST_END_TEST;

GST_START_TEST (an_overlay_gap_shows_nothing_and_ends_the_wait)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter;

  overlay (rig, 0, 10, 1);
  assert_shows (rig, 0, 1);
  waiter = main_waits_at (rig, 10);
  send (rig->overlay, gst_event_new_gap (to_time (10), to_time (90)));
  fail_unless_equals_int (shown_after_waiting (rig, waiter, 10), NO_OVERLAY);
  assert_shows (rig, 90, NO_OVERLAY);
  overlay (rig, 100, 10, 2);
  assert_shows (rig, 100, 2);
}
GST_END_TEST;

GST_START_TEST (a_main_gap_moves_the_overlay_on)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = overlay_runs_ahead (rig, 0);

  send (rig->main, gst_event_new_gap (0, to_time (20)));
  fail_unless_equals_int (finish (waiter), GST_FLOW_OK);
  assert_shows (rig, 20, 3);
}
GST_END_TEST;

GST_START_TEST (each_overlay_frame_keeps_its_own_caps)
{
  g_autoptr (BlendRig) rig = rig_new ("");

  overlay (rig, 0, 10, 100);
  /* Level 51 in its alpha too makes a fifth of it. */
  set_format (rig->overlay, GST_VIDEO_FORMAT_RGBA);
  overlay (rig, 10, 20, 51);
  assert_shows (rig, 0, 100);
  assert_shows (rig, 10, 10);
  set_format (rig->main, GST_VIDEO_FORMAT_RGBA);
  assert_shows (rig, 20, 51);
}
GST_END_TEST;

/* Live */

GST_START_TEST (live_takes_the_newest_due)
{
  g_autoptr (BlendRig) rig = rig_new ("");

  gst_harness_set_live (rig->main, TRUE);
  assert_shows (rig, 50, NO_OVERLAY);
  overlay (rig, 0, 10, 1);
  overlay (rig, 10, 10, 2);
  overlay (rig, 20, 10, 3);
  overlay (rig, 200, 10, 4);
  assert_shows (rig, 100, 3);
  assert_shows (rig, 200, 4);
  assert_shows (rig, 5000, 4);
}
GST_END_TEST;

GST_START_TEST (live_keeps_up_with_a_faster_overlay)
{
  g_autoptr (BlendRig) rig = rig_new ("");

  gst_harness_set_live (rig->main, TRUE);
  assert_shows (rig, 0, NO_OVERLAY);
  assert_shows (rig, 100, NO_OVERLAY);
  for (int i = 1; i <= 10; i++)
    overlay (rig, 100 + 10 * i, 10, i);
  assert_shows (rig, 200, 10);
}
GST_END_TEST;

GST_START_TEST (only_an_overlay_that_is_waited_for_adds_latency)
{
  g_autoptr (BlendRig) rig = rig_new ("");

  gst_harness_set_upstream_latency (rig->overlay, to_time (70));
  fail_unless_equals_uint64 (gst_harness_query_latency (rig->main), to_time (70));
  gst_harness_set_live (rig->main, TRUE);
  gst_harness_set_upstream_latency (rig->main, to_time (30));
  fail_unless_equals_uint64 (gst_harness_query_latency (rig->main), to_time (30));
}
GST_END_TEST;

/* Ends */

GST_START_TEST (an_ended_overlay_is_held_or_cleared)
{
  g_autoptr (BlendRig) rig = rig_new (__i__ ? "eos-action=clear" : "");

  overlay (rig, 0, 20, 1);
  overlay (rig, 20, 20, 2);
  send (rig->overlay, gst_event_new_eos ());
  assert_shows (rig, 0, 1);
  assert_shows (rig, 30, 2);
  assert_shows (rig, 40, __i__ ? NO_OVERLAY : 2);
  fail_if (gst_pad_get_sticky_event (rig->main->sinkpad, GST_EVENT_EOS, 0));
}
GST_END_TEST;

GST_START_TEST (an_empty_overlay_ends_the_wait)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = main_waits_at (rig, 0);

  send (rig->overlay, gst_event_new_eos ());
  fail_unless_equals_int (shown_after_waiting (rig, waiter, 0), NO_OVERLAY);
}
GST_END_TEST;

GST_START_TEST (the_end_of_the_main_stream_lets_the_overlay_run_on)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = overlay_runs_ahead (rig, 0);

  send (rig->main, gst_event_new_eos ());
  fail_unless_equals_int (finish (waiter), GST_FLOW_OK);
  for (int i = 3; i < 9; i++)
    overlay (rig, 10 * i, 10, 4);

  flush (rig->main);
  flush (rig->overlay);
  overlay (rig, 0, 10, 5);
  assert_shows (rig, 0, 5);
}
GST_END_TEST;

/* Flushes */

GST_START_TEST (a_main_flush_ends_its_wait_and_keeps_the_overlay)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = main_waits_at (rig, 0);

  flush (rig->main);
  fail_unless_equals_int (finish (waiter), GST_FLOW_FLUSHING);
  overlay (rig, 0, 10, 1);
  flush (rig->main);
  assert_shows (rig, 0, 1);
}
GST_END_TEST;

GST_START_TEST (an_overlay_flush_ends_its_wait_and_drops_its_frames)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = overlay_runs_ahead (rig, 0);

  flush (rig->overlay);
  fail_unless_equals_int (finish (waiter), GST_FLOW_FLUSHING);
  waiter = main_waits_at (rig, 0);
  overlay (rig, 0, 10, 4);
  fail_unless_equals_int (shown_after_waiting (rig, waiter, 0), 4);
}
GST_END_TEST;

GST_START_TEST (a_still_survives_flushes_until_a_new_frame)
{
  g_autoptr (BlendRig) rig = rig_new ("");

  overlay (rig, 0, NONE, 1);
  send (rig->overlay, gst_event_new_eos ());
  for (int i = 0; i < 3; i++) {
    assert_shows (rig, 500, 1);
    flush (rig->main);
    flush (rig->overlay);
  }
  overlay (rig, 0, 10, 2);
  assert_shows (rig, 0, 2);
}
GST_END_TEST;

GST_START_TEST (the_last_frame_of_a_video_is_no_still)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter;

  gst_harness_set_src_caps_str (
      rig->overlay, "video/x-raw,format=GRAY8,width=1,height=1,framerate=100/1");
  overlay (rig, 500, 10, 1);
  send (rig->overlay, gst_event_new_eos ());
  flush (rig->overlay);
  waiter = main_waits_at (rig, 0);
  overlay (rig, 0, 10, 2);
  fail_unless_equals_int (shown_after_waiting (rig, waiter, 0), 2);
}
GST_END_TEST;

/* The still is kept for the next seek. The video is waited for after it. */
GST_START_TEST (an_overlay_can_begin_after_the_main_stream_has_ended)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  gboolean is_still = __i__;

  send (rig->main, gst_event_new_eos ());
  overlay (rig, 0, is_still ? NONE : 10, 1);
  if (!is_still)
    overlay (rig, 10, 10, 2);
  send (rig->overlay, gst_event_new_eos ());
  flush (rig->main);
  flush (rig->overlay);
  if (is_still) {
    assert_shows (rig, 0, 1);
  } else {
    Waiter *waiter = main_waits_at (rig, 0);

    overlay (rig, 0, 10, 3);
    fail_unless_equals_int (shown_after_waiting (rig, waiter, 0), 3);
  }
}
GST_END_TEST;

/* Laps */

static guint32
ask_for_loop (BlendRig *rig, int start)
{
  GstEvent *seek = gst_event_new_seek (1, GST_FORMAT_TIME, GST_SEEK_FLAG_SEGMENT, GST_SEEK_TYPE_SET,
      (gint64) to_time (start), GST_SEEK_TYPE_NONE, 0);
  guint32 seqnum = gst_event_get_seqnum (seek);

  fail_unless (gst_harness_push_upstream_event (rig->main, seek));
  return seqnum;
}

static void
send_for_loop (GstHarness *harness, GstEvent *event, guint32 seqnum)
{
  gst_event_set_seqnum (event, seqnum);
  send (harness, event);
}

static void
begin_loop (GstHarness *harness, int start, int base, guint32 seqnum)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = to_time (start);
  segment.base = to_time (base);
  send_for_loop (harness, gst_event_new_segment (&segment), seqnum);
}

/* The overlay has no frame in the second loop, and its decoder sends that segment with the third.
 */
GST_START_TEST (a_segment_may_come_a_loop_late)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  guint32 second = ask_for_loop (rig, 500), third;

  send (rig->overlay, gst_event_new_segment_done (GST_FORMAT_TIME, 0));
  send_for_loop (rig->overlay, gst_event_new_segment_done (GST_FORMAT_TIME, 0), second);
  begin_loop (rig->main, 500, 100, second);
  assert_shows (rig, 500, NO_OVERLAY);

  third = ask_for_loop (rig, 0);
  begin_loop (rig->main, 0, 200, third);
  begin_loop (rig->overlay, 500, 20, __i__ ? gst_util_seqnum_next () : second);
  begin_loop (rig->overlay, 0, 20, __i__ ? gst_util_seqnum_next () : third);
  overlay (rig, 0, 10, 1);
  overlay (rig, 10, 10, 2);
  assert_shows (rig, 0, 1);
  assert_shows (rig, 10, 2);
}
GST_END_TEST;

/* States and pads */

GST_START_TEST (stopping_ends_either_wait_and_forgets_the_overlay)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = __i__ ? overlay_runs_ahead (rig, 0) : main_waits_at (rig, 0);

  gst_element_set_state (rig->element, GST_STATE_PAUSED);
  assert_still_waits (waiter);
  gst_element_set_state (rig->element, GST_STATE_READY);
  fail_unless_equals_int (finish (waiter), GST_FLOW_FLUSHING);

  gst_element_set_state (rig->element, GST_STATE_PLAYING);
  send (rig->main, gst_event_new_stream_start ("again"));
  set_format (rig->main, GST_VIDEO_FORMAT_GRAY8);
  send (rig->overlay, gst_event_new_eos ());
  assert_shows (rig, 0, NO_OVERLAY);
}
GST_END_TEST;

GST_START_TEST (releasing_the_pad_ends_either_wait)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter = __i__ ? overlay_runs_ahead (rig, 0) : main_waits_at (rig, 0);

  release_overlay_pad (rig);
  fail_unless_equals_int (finish (waiter), __i__ ? GST_FLOW_FLUSHING : GST_FLOW_OK);
  fail_unless_equals_int (__i__ ? shown_at (rig, 0) : pull (rig, 0), NO_OVERLAY);
}
GST_END_TEST;

GST_START_TEST (a_frame_that_waits_shows_nothing_of_a_released_pad)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (rig->element, "overlay");

  overlay (rig, 0, 10, 1);
  assert_shows (rig, 0, 1);
  /* The frame goes on in the middle of the release. */
  g_signal_connect_swapped (pad, "unlinked", G_CALLBACK (finish), main_waits_at (rig, 10));
  release_overlay_pad (rig);
  fail_unless_equals_int (pull (rig, 10), NO_OVERLAY);
}
GST_END_TEST;

GST_START_TEST (an_overlay_frame_without_caps_is_an_error_and_ends_the_wait)
{
  g_autoptr (BlendRig) rig = blend_rig_new ("");
  Waiter *waiter;

  set_format (rig->main, GST_VIDEO_FORMAT_GRAY8);
  send_segment (rig->overlay, 0, NONE, 1);
  waiter = main_waits_at (rig, 0);
  fail_unless_equals_int (
      gst_harness_push (rig->overlay, frame (0, 10, 1)), GST_FLOW_NOT_NEGOTIATED);
  cf_test_expect_error (rig->element, "overlay pad before any caps");
  fail_unless_equals_int (shown_after_waiting (rig, waiter, 0), NO_OVERLAY);
}
GST_END_TEST;

GST_START_TEST (the_pad_can_come_and_go_while_playing)
{
  g_autoptr (BlendRig) rig = rig_new ("");
  Waiter *waiter;

  overlay (rig, 0, 1000, 1);
  assert_shows (rig, 0, 1);
  fail_if (gst_element_request_pad (
      rig->element, gst_element_get_pad_template (rig->element, "overlay"), NULL, NULL));
  blend_rig_detach (rig);
  assert_shows (rig, 10, NO_OVERLAY);

  blend_rig_attach (rig);
  set_format (rig->overlay, GST_VIDEO_FORMAT_GRAY8);
  waiter = main_waits_at (rig, 20);
  overlay (rig, 20, 10, 2);
  fail_unless_equals_int (shown_after_waiting (rig, waiter, 20), 2);
}
GST_END_TEST;

GST_START_TEST (without_the_pad_buffers_pass_untouched)
{
  g_autoptr (GstHarness) harness = cf_test_harness ("cudablend");
  g_autoptr (GstBuffer) input = frame (0, 10, 7);

  gst_harness_set_live (harness, FALSE);
  set_format (harness, GST_VIDEO_FORMAT_GRAY8);

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (input));
  fail_unless (output == input);
  fail_unless_equals_uint64 (cf_test_stat (harness->element, "uploads"), 0);
}
GST_END_TEST;

static Suite *
timing_suite (void)
{
  Suite *suite = suite_create ("blend-timing");
  TCase *cases = cf_test_case (suite, "timing");

  tcase_add_test (cases, main_waits_for_the_frame_that_covers_it);
  tcase_add_test (cases, an_early_overlay_waits_for_the_main_stream);
  tcase_add_test (cases, a_frame_without_duration_lasts_until_the_next);
  tcase_add_test (cases, main_frames_without_timestamps_take_one_each);
  tcase_add_test (cases, frames_pair_by_running_time);
  tcase_add_test (cases, a_pad_offset_delays_the_overlay);
  tcase_add_test (cases, an_overlay_gap_shows_nothing_and_ends_the_wait);
  tcase_add_test (cases, a_main_gap_moves_the_overlay_on);
  tcase_add_test (cases, each_overlay_frame_keeps_its_own_caps);
  tcase_add_test (cases, live_takes_the_newest_due);
  tcase_add_test (cases, live_keeps_up_with_a_faster_overlay);
  tcase_add_test (cases, only_an_overlay_that_is_waited_for_adds_latency);
  tcase_add_loop_test (cases, an_ended_overlay_is_held_or_cleared, 0, 2);
  tcase_add_test (cases, an_empty_overlay_ends_the_wait);
  tcase_add_test (cases, the_end_of_the_main_stream_lets_the_overlay_run_on);
  tcase_add_test (cases, a_main_flush_ends_its_wait_and_keeps_the_overlay);
  tcase_add_test (cases, an_overlay_flush_ends_its_wait_and_drops_its_frames);
  tcase_add_test (cases, a_still_survives_flushes_until_a_new_frame);
  tcase_add_test (cases, the_last_frame_of_a_video_is_no_still);
  tcase_add_loop_test (cases, an_overlay_can_begin_after_the_main_stream_has_ended, 0, 2);
  tcase_add_loop_test (cases, a_segment_may_come_a_loop_late, 0, 2);
  tcase_add_loop_test (cases, stopping_ends_either_wait_and_forgets_the_overlay, 0, 2);
  tcase_add_loop_test (cases, releasing_the_pad_ends_either_wait, 0, 2);
  tcase_add_test (cases, a_frame_that_waits_shows_nothing_of_a_released_pad);
  tcase_add_test (cases, an_overlay_frame_without_caps_is_an_error_and_ends_the_wait);
  tcase_add_test (cases, the_pad_can_come_and_go_while_playing);
  tcase_add_test (cases, without_the_pad_buffers_pass_untouched);
  return suite;
}

CF_TEST_MAIN (timing)
