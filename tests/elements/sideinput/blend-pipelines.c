/* cudablend's timing among stock elements. */
#include "reference/blend-numbers.h"

#include <glib/gstdio.h>
#include <gst/base/gstbasetransform.h>

#define FIRST 100 /* the number of the overlay's first frame */
#define BLEND "cudablend name=b xpos=8"
#define MAIN "videotestsrc name=main %s ! " NUMBERED_CAPS ",framerate=30/1"

static GstElement *
parse_videos (const gchar *main_options, const gchar *overlay_options, int overlay_rate)
{
  GstElement *pipeline = cf_test_parse (MAIN " ! " BLEND " ! " NUMBERED_SINK
                                             " videotestsrc name=overlay %s ! " NUMBERED_CAPS
                                             ",framerate=%d/1 ! b.overlay",
      main_options, overlay_options, overlay_rate);

  numbers_attach (pipeline, "main", 0);
  numbers_attach (pipeline, "overlay", FIRST);
  return pipeline;
}

static GstElement *
play (GstElement *pipeline)
{
  fail_if (gst_element_set_state (pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
  return pipeline;
}

static NumberPair
pull (GstElement *pipeline)
{
  NumberPair pair;

  fail_unless (numbers_pull (pipeline, &pair), "the stream ended early");
  return pair;
}

#define assert_next(pipeline, main_number, overlay_number) \
  G_STMT_START \
  { \
    NumberPair pulled = pull (pipeline); \
    fail_unless_equals_int (pulled.main, main_number); \
    fail_unless_equals_int (pulled.overlay, overlay_number); \
  } \
  G_STMT_END

static void
assert_ends (GstElement *pipeline)
{
  fail_if (numbers_pull (pipeline, &(NumberPair){ 0 }), "there is a frame too many");
  cf_test_expect_no_error (pipeline);
  cf_test_stop (pipeline);
}

static void
seek (GstElement *pipeline, double rate, GstSeekFlags flags, int start_ms, int stop_ms)
{
  fail_unless (gst_element_seek (pipeline, rate, GST_FORMAT_TIME, flags, GST_SEEK_TYPE_SET,
      start_ms * GST_MSECOND, GST_SEEK_TYPE_SET, stop_ms * GST_MSECOND));
}

GST_START_TEST (equal_rates_pair_as_in_compositor)
{
  GstElement *ours = play (parse_videos ("num-buffers=60", "num-buffers=60", 30));
  GstElement *theirs = cf_test_parse (
      "compositor name=c sink_1::xpos=8 ! " NUMBERED_CAPS " ! " NUMBERED_SINK " " MAIN
      " ! c.sink_0 videotestsrc name=overlay num-buffers=60 ! " NUMBERED_CAPS
      ",framerate=30/1 ! c.sink_1",
      "num-buffers=60");

  numbers_attach (theirs, "main", 0);
  numbers_attach (theirs, "overlay", FIRST);
  play (theirs);
  for (int i = 0; i < 60; i++) {
    NumberPair expected = pull (theirs);

    fail_unless_equals_int (expected.overlay, FIRST + i);
    assert_next (ours, expected.main, expected.overlay);
  }
  assert_ends (ours);
  cf_test_stop (theirs);
}
GST_END_TEST;

static const int rates[] = { 25, 1, 24, 50, 60, 90 };

/* The overlay has no end, and yet the pipeline has. */
GST_START_TEST (other_rates_pair_by_the_frame_that_covers)
{
  GstElement *pipeline = play (parse_videos ("num-buffers=61", "", rates[__i__]));

  for (int i = 0; i < 61; i++) {
    NumberPair pair = pull (pipeline);

    fail_unless_equals_int (pair.main, i);
    fail_unless_equals_int (pair.overlay, FIRST + i * rates[__i__] / 30 % 100);
    fail_unless_equals_uint64 (pair.timestamp, i * GST_SECOND / 30);
  }
  assert_ends (pipeline);
}
GST_END_TEST;

GST_START_TEST (a_seek_reaches_both_branches)
{
  GstElement *pipeline = play (parse_videos ("", "", 25));

  assert_next (pipeline, 0, FIRST);
  /* All but the first come after the end of the stream. */
  for (int start = 2; start >= 0; start--) {
    seek (pipeline, start == 1 ? 2 : 1, GST_SEEK_FLAG_FLUSH, 1000 * start, 1000 * start + 390);
    for (int i = 30 * start; i < 30 * start + 12; i++)
      assert_next (pipeline, i, FIRST + i * 25 / 30);
    while (numbers_pull (pipeline, &(NumberPair){ 0 }))
      continue;
  }
  assert_ends (pipeline);
}
GST_END_TEST;

GST_START_TEST (reverse_playback_pairs_the_same_frames)
{
  GstElement *pipeline = play (parse_videos ("", "", __i__ ? 25 : 30));

  pull (pipeline);
  seek (pipeline, -1, GST_SEEK_FLAG_FLUSH, 0, 1000);
  for (int i = 0; i < 25; i++) {
    NumberPair pair = pull (pipeline);

    /* A source may begin with the frame that starts at the segment's end. */
    if (pair.main < 30)
      fail_unless_equals_int (pair.overlay, FIRST + pair.main * (__i__ ? 25 : 30) / 30);
  }
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (segments_loop_without_a_flush)
{
  GstElement *pipeline = play (parse_videos ("", "", 25));
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);

  pull (pipeline);
  for (int loop = 0; loop < 3; loop++) {
    seek (pipeline, 1, GST_SEEK_FLAG_SEGMENT | (loop ? 0 : GST_SEEK_FLAG_FLUSH), 1000, 1200);
    for (int i = 30; i < 36; i++)
      assert_next (pipeline, i, FIRST + i * 25 / 30);
    gst_message_unref (
        gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_SEGMENT_DONE));
  }
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (an_overlay_that_refuses_a_seek_plays_on)
{
  GstElement *pipeline = parse_videos ("", "", 30);
  int resumed;

  numbers_refuse_seeks (pipeline, "overlay");
  play (pipeline);
  for (int i = 0; i < 10; i++)
    assert_next (pipeline, i, FIRST + i);
  seek (pipeline, 1, GST_SEEK_FLAG_FLUSH, 2000, 3000);
  resumed = pull (pipeline).overlay;
  /* The sink had some frames in hand. */
  fail_unless (resumed >= FIRST + 9 && resumed <= FIRST + 13, "it resumed at %d", resumed);
  for (int i = 1; i < 10; i++)
    assert_next (pipeline, 60 + i, resumed + i);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static const gchar *const still_branches[] = { "decodebin", "pngdec", "pngdec ! imagefreeze" };

GST_START_TEST (a_picture_file_shows_from_the_first_frame_and_after_seeks)
{
  CF_TEST_SKIP_UNLESS (cf_test_has_element ("pngenc") && cf_test_has_element ("imagefreeze"),
      "the good plugins are not installed");

  g_autofree gchar *path = numbers_write_still ();
  GstElement *pipeline =
      cf_test_parse (MAIN " ! " BLEND " ! " NUMBERED_SINK " filesrc name=file ! %s ! b.overlay", "",
          still_branches[__i__]);

  g_object_set (cf_test_child (pipeline, "file"), "location", path, NULL);
  numbers_attach (pipeline, "main", 0);
  play (pipeline);
  for (int i = 0; i < 5; i++)
    assert_next (pipeline, i, NUMBER_OF_STILL);
  for (int round = 0; round < 6; round++) {
    int start = 2 - round % 3;

    seek (pipeline, 1, GST_SEEK_FLAG_FLUSH, 1000 * start, 9000);
    for (int i = 0; i < 5; i++)
      assert_next (pipeline, 30 * start + i, NUMBER_OF_STILL);
  }
  cf_test_expect_no_error (pipeline);
  cf_test_stop (pipeline);
  g_remove (path);
}
GST_END_TEST;

GST_START_TEST (a_silent_overlay_cannot_stop_a_camera)
{
  GstElement *pipeline =
      cf_test_parse (MAIN " ! " BLEND " ! " NUMBERED_SINK " appsrc format=time ! b.overlay",
          "is-live=true num-buffers=5");

  numbers_attach (pipeline, "main", 0);
  play (pipeline);
  for (int i = 0; i < 5; i++) {
    NumberPair pair = pull (pipeline);

    fail_unless_equals_int (pair.overlay, pair.main);
  }
  assert_ends (pipeline);
}
GST_END_TEST;

/* The main queue is full of frames that the new branch will never see. */
GST_START_TEST (a_branch_of_the_main_tee_can_join_and_leave)
{
  GstElement *pipeline = cf_test_parse (MAIN " ! tee name=t ! queue max-size-buffers=3 ! " BLEND
                                             " ! " NUMBERED_SINK " queue name=branch",
      "");
  GstElement *branch = cf_test_child (pipeline, "branch"), *blend = cf_test_child (pipeline, "b");
  NumberPair pair;
  int next = 1;

  numbers_attach (pipeline, "main", 0);
  numbers_attach (pipeline, "branch", FIRST);
  play (pipeline);
  assert_next (pipeline, 0, 0);
  fail_unless (gst_element_link_pads (branch, "src", blend, "overlay"));
  fail_unless (gst_element_link (cf_test_child (pipeline, "t"), branch));
  do {
    pair = pull (pipeline);
    fail_unless_equals_int (pair.main, next++ % 100);
    fail_unless (next < 10000, "the branch never caught up");
  } while (pair.overlay != FIRST + pair.main);
  for (int i = 0; i < 20; i++, next++)
    assert_next (pipeline, next % 100, FIRST + next % 100);

  g_autoptr (GstPad) pad = gst_element_get_static_pad (blend, "overlay");
  gst_element_release_request_pad (blend, pad);
  for (int i = 0; i < 20; i++)
    fail_unless_equals_int (pull (pipeline).main, next++ % 100);
  assert_next (pipeline, next % 100, next % 100);
  cf_test_expect_no_error (pipeline);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static GstPadProbeReturn
widen_at_two_seconds (GstPad *pad, GstPadProbeInfo *info, gpointer filter)
{
  if (GST_BUFFER_PTS (GST_PAD_PROBE_INFO_BUFFER (info)) < 2 * GST_SECOND)
    return GST_PAD_PROBE_OK;
  gst_util_set_object_arg (
      filter, "caps", "video/x-raw,format=GRAY8,width=96,height=48,framerate=25/1");
  return GST_PAD_PROBE_REMOVE;
}

static GstElement *
parse_tee_that_widens (void)
{
  GstElement *pipeline = cf_test_parse (
      "videotestsrc num-buffers=60 ! capsfilter name=size "
      "caps=video/x-raw,format=GRAY8,width=64,height=48,framerate=25/1 ! tee name=t ! queue ! "
      "cudablend name=b ! fakesink t. ! queue ! b.overlay");
  GstElement *filter = cf_test_child (pipeline, "size");

  gst_pad_add_probe (GST_BASE_TRANSFORM_SRC_PAD (filter), GST_PAD_PROBE_TYPE_BUFFER,
      widen_at_two_seconds, filter, NULL);
  return pipeline;
}

GST_START_TEST (a_seek_may_land_just_before_new_caps)
{
  static const int starts_us[] = { 2039500, 2039999, 2039000, 2020000 };
  GstElement *pipeline = parse_tee_that_widens ();

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
  fail_unless (gst_element_seek (pipeline, 1, GST_FORMAT_TIME,
      GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, GST_SEEK_TYPE_SET,
      starts_us[__i__] * GST_USECOND, GST_SEEK_TYPE_SET, 2200 * GST_MSECOND));
  cf_test_run_to_eos (pipeline);
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (an_overlay_that_is_ahead_cannot_block_its_tee_at_new_caps)
{
  GstElement *pipeline = parse_tee_that_widens ();
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, "b"), "overlay");

  gst_pad_set_offset (pad, -100 * GST_MSECOND);
  cf_test_run_to_eos (pipeline);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static const gchar *const endless_overlays[] = {
  "videotestsrc ! b.overlay",
  "videotestsrc num-buffers=1 ! imagefreeze ! ( queue ) ! b.overlay",
  ("videotestsrc ! tee name=t ! queue ! b.overlay t. ! queue ! c.overlay "
   "videotestsrc num-buffers=9 ! cudablend name=c ! fakesink"),
};

GST_START_TEST (an_endless_overlay_stops_after_the_end)
{
  CF_TEST_SKIP_UNLESS (cf_test_has_element ("imagefreeze"), "the good plugins are not installed");

  GstElement *pipeline = cf_test_parse (
      "videotestsrc num-buffers=3 ! cudablend name=b ! fakesink %s", endless_overlays[__i__]);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, "b"), "overlay");
  g_autoptr (GstEvent) eos = NULL;

  cf_test_run_to_eos (pipeline);
  while (!(eos = gst_pad_get_sticky_event (pad, GST_EVENT_EOS, 0)))
    g_usleep (1000);
  cf_test_expect_no_error (pipeline);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static Suite *
pipelines_suite (void)
{
  Suite *suite = suite_create ("blend-pipelines");
  TCase *cases = cf_test_case (suite, "pipelines");

  tcase_add_test (cases, equal_rates_pair_as_in_compositor);
  tcase_add_loop_test (cases, other_rates_pair_by_the_frame_that_covers, 0, G_N_ELEMENTS (rates));
  tcase_add_test (cases, a_seek_reaches_both_branches);
  tcase_add_loop_test (cases, reverse_playback_pairs_the_same_frames, 0, 2);
  tcase_add_test (cases, segments_loop_without_a_flush);
  tcase_add_test (cases, an_overlay_that_refuses_a_seek_plays_on);
  tcase_add_loop_test (cases, a_picture_file_shows_from_the_first_frame_and_after_seeks, 0,
      G_N_ELEMENTS (still_branches));
  tcase_add_test (cases, a_silent_overlay_cannot_stop_a_camera);
  tcase_add_test (cases, a_branch_of_the_main_tee_can_join_and_leave);
  tcase_add_loop_test (cases, a_seek_may_land_just_before_new_caps, 0, 4);
  tcase_add_test (cases, an_overlay_that_is_ahead_cannot_block_its_tee_at_new_caps);
  tcase_add_loop_test (
      cases, an_endless_overlay_stops_after_the_end, 0, G_N_ELEMENTS (endless_overlays));
  return suite;
}

CF_TEST_MAIN (pipelines)
