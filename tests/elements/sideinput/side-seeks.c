/* A second input through seeks in files. Each frame of a file is filled with its own number. */
#include "support/support.h"

#include <glib/gstdio.h>
#include <gst/app/app.h>

#define FIRST 20                /* the level of a file's first frame */
#define NO_PARTNER (16 - FIRST) /* the main stream is black */
#define PATIENCE (30 * GST_SECOND)
#define PARSE "rawvideoparse width=8 height=8 format=gray8 framerate=25/1"
#define MAIN \
  "videotestsrc name=main pattern=black ! " \
  "video/x-raw,format=GRAY8,width=8,height=8,framerate=25/1,colorimetry=1:0:0:0"
#define SINK "appsink name=sink sync=false wait-on-eos=false max-buffers=2"
#define PERIOD (GST_SECOND / 25)
#define ACCURATE (GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE)

static const struct {
  const gchar *element, *pad;
} subjects[] = {
  { "cudablend", "overlay" },
  { "cudadehaze view=transmission min-transmission=0.01", "transmission" },
};

/* Gives the filesrc called `file` a clip, and prerolls. */
static GstElement *
open_clip (GstElement *pipeline, int n_frames)
{
  g_autofree gchar *frames = g_malloc (64 * (gsize) n_frames), *path = NULL;

  for (int i = 0; i < 64 * n_frames; i++)
    frames[i] = (gchar) (FIRST + i / 64);
  fail_unless (g_close (g_file_open_tmp ("clip-XXXXXX", &path, NULL), NULL));
  fail_unless (g_file_set_contents (path, frames, 64 * (gssize) n_frames, NULL));
  g_object_set (cf_test_child (pipeline, "file"), "location", path, NULL);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  fail_unless_equals_int (
      gst_element_get_state (pipeline, NULL, NULL, PATIENCE), GST_STATE_CHANGE_SUCCESS);
  g_remove (path);
  return pipeline;
}

static GstElement *
open_beside_main (int subject, const gchar *properties, int n_frames)
{
  return open_clip (cf_test_parse (MAIN " ! %s name=b %s ! " SINK " filesrc name=file ! " PARSE
                                        " name=parser ! b.%s",
                        subjects[subject].element, properties, subjects[subject].pad),
      n_frames);
}

static void
play_frames (GstElement *pipeline, double rate, GstSeekFlags flags, int first, int end)
{
  fail_unless (gst_element_seek (pipeline, rate, GST_FORMAT_TIME, flags, GST_SEEK_TYPE_SET,
      first * PERIOD, GST_SEEK_TYPE_SET, end * PERIOD));
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
}

static void
assert_next (GstElement *pipeline, int main_number, int side_number)
{
  g_autoptr (GstSample) sample =
      gst_app_sink_try_pull_sample (GST_APP_SINK (cf_test_child (pipeline, "sink")), PATIENCE);
  guint8 level;

  fail_unless (sample, "frame %d does not come", main_number);
  fail_unless_equals_clocktime (
      GST_BUFFER_PTS (gst_sample_get_buffer (sample)), main_number * PERIOD);
  gst_buffer_extract (gst_sample_get_buffer (sample), 0, &level, 1);
  fail_unless (level - FIRST == side_number, "frame %d shows %d, not %d", main_number,
      level - FIRST, side_number);
}

static void
await_message (GstElement *pipeline, GstMessageType type)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (bus, PATIENCE, type);

  fail_unless (message, "the pipeline hangs");
}

static GstElement *
open_with_one_tee (int subject)
{
  return open_clip (cf_test_parse ("filesrc name=file ! " PARSE " ! tee name=t ! queue "
                                   "max-size-buffers=1 ! %s name=b ! " SINK
                                   " t. ! queue max-size-buffers=1 ! b.%s",
                        subjects[subject].element, subjects[subject].pad),
      100);
}

/* The parser begins long before the segment, and the queues have no room for those frames. */
GST_START_TEST (one_tee_feeds_both_inputs)
{
  GstElement *pipeline = open_with_one_tee (__i__);

  play_frames (pipeline, 1, ACCURATE, 50, 55);
  for (int i = 50; i < 55; i++)
    assert_next (pipeline, i, i);
  await_message (pipeline, GST_MESSAGE_EOS);
  cf_test_stop (pipeline);
}
GST_END_TEST;

/* A seek that reached the tee twice would play its loop twice. */
GST_START_TEST (one_tee_loops)
{
  GstElement *pipeline = open_with_one_tee (__i__);

  for (int loop = 0; loop < 4; loop++) {
    play_frames (pipeline, 1, GST_SEEK_FLAG_SEGMENT | (loop ? GST_SEEK_FLAG_ACCURATE : ACCURATE),
        10 * loop, 10 * loop + 5);
    for (int i = 10 * loop; i < 10 * loop + 5; i++)
      assert_next (pipeline, i, i);
    await_message (pipeline, GST_MESSAGE_SEGMENT_DONE);
  }
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (any_playback_rate_pairs_the_same_frames)
{
  static const double rates[] = { 0.1, 32, 500 };
  GstElement *pipeline = open_beside_main (__i__, "", 40);

  for (gsize r = 0; r < G_N_ELEMENTS (rates); r++) {
    play_frames (pipeline, rates[r], ACCURATE, 3, 30);
    for (int i = 3; i < 30; i++)
      assert_next (pipeline, i, i);
  }
  cf_test_stop (pipeline);
}
GST_END_TEST;

static GstPadProbeReturn
claim_a_minute (GstPad *pad, GstPadProbeInfo *probe, gpointer unused)
{
  if (GST_QUERY_TYPE (probe->data) != GST_QUERY_DURATION)
    return GST_PAD_PROBE_OK;
  gst_query_set_duration (probe->data, GST_FORMAT_TIME, 60 * GST_SECOND);
  return GST_PAD_PROBE_HANDLED;
}

/* A file whose sound is longer claims more time than it has frames for. */
GST_START_TEST (a_seek_past_the_end_holds_the_last_frame)
{
  GstElement *pipeline = open_beside_main (__i__ % 2, "", 25);

  if (__i__ >= 2)
    gst_pad_add_probe (cf_test_child (pipeline, "parser")->srcpads->data,
        GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, claim_a_minute, NULL, NULL);
  for (int first = 125; first >= 0; first -= 50) {
    play_frames (pipeline, 1, ACCURATE, first, first + 3);
    for (int i = first; i < first + 3; i++)
      assert_next (pipeline, i, 24);
    play_frames (pipeline, 1, ACCURATE, 2, 5);
    assert_next (pipeline, 2, 2);
  }
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (a_seek_past_the_end_clears)
{
  GstElement *pipeline = open_beside_main (0, "eos-action=clear", 25);

  play_frames (pipeline, 1, ACCURATE, 125, 130);
  assert_next (pipeline, 125, NO_PARTNER);
  cf_test_stop (pipeline);
}
GST_END_TEST;

/* As a demuxer does whose key frames are a second apart. */
static GstPadProbeReturn
snap_to_second (GstPad *pad, GstPadProbeInfo *probe, gpointer unused)
{
  GstSeekFlags flags;
  gint64 start, stop;

  if (GST_EVENT_TYPE (probe->data) != GST_EVENT_SEEK)
    return GST_PAD_PROBE_OK;
  gst_event_parse_seek (probe->data, NULL, NULL, &flags, NULL, &start, NULL, &stop);

  GstEvent *snapped = gst_event_new_seek (1, GST_FORMAT_TIME, flags, GST_SEEK_TYPE_SET,
      start - start % GST_SECOND, GST_SEEK_TYPE_SET, stop);
  gst_event_set_seqnum (snapped, gst_event_get_seqnum (probe->data));
  gst_event_unref (probe->data);
  probe->data = snapped;
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (branches_that_land_apart_stay_in_step)
{
  GstElement *pipeline = open_beside_main (__i__ % 2, "", 100);
  gboolean main_snaps = __i__ >= 2;

  gst_pad_add_probe (cf_test_child (pipeline, main_snaps ? "main" : "parser")->srcpads->data,
      GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, snap_to_second, NULL, NULL);
  play_frames (pipeline, 1, GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_KEY_UNIT, 60, 70);
  for (int i = main_snaps ? 50 : 60; i < 70; i++)
    assert_next (pipeline, i, i);
  cf_test_stop (pipeline);
}
GST_END_TEST;

GST_START_TEST (a_pad_offset_holds_through_seeks)
{
  GstElement *pipeline = open_beside_main (0, "", 100);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, "b"), "overlay");
  int delay = __i__ ? -10 : 10;

  gst_pad_set_offset (pad, delay * (gint64) PERIOD);
  for (int first = 55; first > 0; first -= 50) {
    play_frames (pipeline, 1, ACCURATE, first, first + 15);
    for (int i = first; i < first + 15; i++)
      assert_next (pipeline, i, i < delay ? NO_PARTNER : i - delay);
  }
  cf_test_stop (pipeline);
}
GST_END_TEST;

static void
assert_loops (GstElement *pipeline, int length)
{
  for (int loop = 0; loop < 4; loop++) {
    play_frames (
        pipeline, 1, GST_SEEK_FLAG_SEGMENT | (loop ? GST_SEEK_FLAG_ACCURATE : ACCURATE), 10, 20);
    for (int i = 10; i < 20; i++)
      assert_next (pipeline, i, MIN (i, length - 1));
    await_message (pipeline, GST_MESSAGE_SEGMENT_DONE);
  }
}

/* The second input ends before the loop begins, within it, or after it. */
GST_START_TEST (loops_stay_in_step)
{
  static const int lengths[] = { 5, 14, 60 };
  int length = lengths[__i__ / 2];
  GstElement *pipeline = open_beside_main (__i__ % 2, "", length);

  assert_loops (pipeline, length);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static GstPadProbeReturn
linger_between_loops (GstPad *pad, GstPadProbeInfo *probe, gpointer unused)
{
  if (GST_IS_BUFFER (probe->data) ? GST_BUFFER_PTS (probe->data) >= 20 * PERIOD
                                  : GST_EVENT_TYPE (probe->data) == GST_EVENT_SEGMENT)
    g_usleep (30 * G_TIME_SPAN_MILLISECOND);
  return GST_PAD_PROBE_OK;
}

/* The parser sends a frame past the end of a loop, here once the main stream is in the next. */
GST_START_TEST (a_late_end_of_a_loop_says_nothing_of_the_next)
{
  GstElement *pipeline = open_beside_main (__i__, "", 60);

  gst_pad_add_probe (cf_test_child (pipeline, "parser")->srcpads->data,
      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, linger_between_loops, NULL, NULL);
  assert_loops (pipeline, 60);
  cf_test_stop (pipeline);
}
GST_END_TEST;

/* The seek names no end, and only the main stream has one. */
GST_START_TEST (a_loop_ends_with_the_main_stream)
{
  GstElement *pipeline =
      open_clip (cf_test_parse ("filesrc name=file ! " PARSE " ! cudablend name=b alpha=0 ! " SINK
                                " " MAIN " ! b.overlay"),
          6);

  for (int loop = 0; loop < 4; loop++) {
    fail_unless (gst_element_seek_simple (
        pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_SEGMENT | (loop ? 0 : GST_SEEK_FLAG_FLUSH), 0));
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    for (int i = 0; i < 6; i++)
      assert_next (pipeline, i, i);
    await_message (pipeline, GST_MESSAGE_SEGMENT_DONE);
  }
  cf_test_stop (pipeline);
}
GST_END_TEST;

static Suite *
seeks_suite (void)
{
  Suite *suite = suite_create ("side-seeks");
  TCase *cases = cf_test_case (suite, "general");
  int n_subjects = G_N_ELEMENTS (subjects);

  tcase_add_loop_test (cases, one_tee_feeds_both_inputs, 0, n_subjects);
  tcase_add_loop_test (cases, one_tee_loops, 0, n_subjects);
  tcase_add_loop_test (cases, any_playback_rate_pairs_the_same_frames, 0, n_subjects);
  tcase_add_loop_test (cases, a_seek_past_the_end_holds_the_last_frame, 0, 2 * n_subjects);
  tcase_add_test (cases, a_seek_past_the_end_clears);
  tcase_add_loop_test (cases, branches_that_land_apart_stay_in_step, 0, 2 * n_subjects);
  tcase_add_loop_test (cases, a_pad_offset_holds_through_seeks, 0, 2);
  tcase_add_loop_test (cases, loops_stay_in_step, 0, 3 * n_subjects);
  tcase_add_loop_test (cases, a_late_end_of_a_loop_says_nothing_of_the_next, 0, n_subjects);
  tcase_add_test (cases, a_loop_ends_with_the_main_stream);
  return suite;
}

CF_TEST_MAIN (seeks)
