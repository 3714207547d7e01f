/* What the second pad of each element does for the branch that feeds it. */
#include "reference/blend-timeline.h"

#include <gst/app/app.h>

#define GRAY "video/x-raw,format=GRAY8,width=16,height=8,framerate=30/1"

static const struct {
  const gchar *element, *pad;
} subjects[] = {
  { "cudablend", "overlay" },
  { "cudadehaze view=transmission min-transmission=0.01", "transmission" },
};

static GstPadProbeReturn
count_frame (GstPad *pad, GstPadProbeInfo *probe, gpointer count)
{
  g_atomic_int_inc ((gint *) count);
  return GST_PAD_PROBE_OK;
}

static void
count_frames_into (GstElement *pipeline, const gchar *name, gint *count)
{
  gst_pad_add_probe (cf_test_child (pipeline, name)->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER,
      count_frame, count, NULL);
}

#define RECORDING_LINE \
  "videotestsrc num-buffers=10 ! " GRAY " ! %s name=b ! fakesink " \
  "videotestsrc num-buffers=300 ! " GRAY \
  " ! tee name=t ! queue name=branch max-size-buffers=2 ! b.%s " \
  "t. ! queue ! fakesink name=recording"

GST_START_TEST (a_recording_outlasts_the_main_stream)
{
  GstElement *pipeline =
      cf_test_parse (RECORDING_LINE, subjects[__i__].element, subjects[__i__].pad);
  gint count = 0;

  count_frames_into (pipeline, "recording", &count);
  cf_test_run_to_eos (pipeline);
  fail_unless_equals_int (g_atomic_int_get (&count), 300);
  cf_test_stop (pipeline);
}
GST_END_TEST;

/* A queue that is still unlinked at the end of the stream posts an error, before any element. */
static GstPadProbeReturn
drop_end (GstPad *pad, GstPadProbeInfo *probe, gpointer unused)
{
  return GST_EVENT_TYPE (probe->data) == GST_EVENT_EOS ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

/* The branch waits in the pad, with its queue full, when the pad goes. */
GST_START_TEST (a_recording_outlasts_the_pad)
{
  GstElement *pipeline =
      cf_test_parse (RECORDING_LINE, subjects[__i__].element, subjects[__i__].pad);
  GstElement *element = cf_test_child (pipeline, "b");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, subjects[__i__].pad);
  gint count = 0;

  count_frames_into (pipeline, "recording", &count);
  gst_pad_add_probe (cf_test_child (pipeline, "branch")->sinkpads->data,
      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drop_end, NULL, NULL);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
  g_usleep (MOMENT);
  gst_element_release_request_pad (element, pad);
  cf_test_run_to_eos (pipeline);
  fail_unless_equals_int (g_atomic_int_get (&count), 300);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static GstElement *
parse_live_tee (int subject, const gchar *side_branch)
{
  GstElement *pipeline = cf_test_parse (
      "appsrc name=camera is-live=true format=time caps=" GRAY ",framerate=1/1 ! tee name=t ! "
      "queue ! %s name=b ! appsink name=sink sync=false t. ! queue ! %s ! b.%s",
      subjects[subject].element, side_branch, subjects[subject].pad);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  return pipeline;
}

/* The level that comes out for a frame of @level, whose timestamp jitters. */
static int
pass_live_frame (GstElement *pipeline, int number, guint8 level)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, 16 * 8, NULL);

  gst_buffer_memset (buffer, 0, level, 16 * 8);
  GST_BUFFER_PTS (buffer) = number * GST_SECOND + (number + 1) % 2 * 50 * GST_MSECOND;
  GST_BUFFER_DURATION (buffer) = GST_SECOND;
  gst_app_src_push_buffer (GST_APP_SRC (cf_test_child (pipeline, "camera")), buffer);

  g_autoptr (GstSample) sample =
      gst_app_sink_pull_sample (GST_APP_SINK (cf_test_child (pipeline, "sink")));
  gst_buffer_extract (gst_sample_get_buffer (sample), 0, &level, 1);
  return level;
}

GST_START_TEST (a_live_frame_waits_for_its_own_partner)
{
  GstElement *pipeline = parse_live_tee (__i__, "identity sleep-time=10000");

  for (int i = 0; i < 8; i++)
    fail_unless_equals_int (pass_live_frame (pipeline, i, 100 + 10 * i), 100 + 10 * i);
  cf_test_stop (pipeline);
}
GST_END_TEST;

/* A wait is half a second here, so that thirty of them would show on the busiest machine. */
GST_START_TEST (a_stalled_input_costs_one_wait_and_can_catch_up)
{
  GstElement *pipeline = parse_live_tee (__i__, "valve name=valve");
  int number = 1;

  fail_unless_equals_int (pass_live_frame (pipeline, 0, 100), 100);
  g_object_set (cf_test_child (pipeline, "valve"), "drop", TRUE, NULL);

  gint64 since = g_get_monotonic_time ();
  while (number <= 30)
    fail_unless_equals_int (pass_live_frame (pipeline, number++, 150), 100);
  fail_unless (g_get_monotonic_time () - since < 10 * G_TIME_SPAN_SECOND);

  g_object_set (cf_test_child (pipeline, "valve"), "drop", FALSE, NULL);
  pass_live_frame (pipeline, number++, 160);
  g_usleep (10 * MOMENT);
  for (int level = 170; level < 250; level += 10)
    fail_unless_equals_int (pass_live_frame (pipeline, number++, level), level);
  cf_test_stop (pipeline);
}
GST_END_TEST;

static GstQuery *
ask_for_allocation (GstHarness *side)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (side->srcpad);
  GstQuery *query = gst_query_new_allocation (caps, TRUE);

  fail_unless (gst_pad_peer_query (side->srcpad, query));
  return query;
}

/* As a camera's pool, which has what it was asked for. Its frames come at any rate, and run as far
 * ahead as they are let. */
GST_START_TEST (a_pool_bounded_at_what_was_asked_never_starves)
{
  int subject = __i__ % 2, side_period = __i__ / 2 % 3 * 10 + 5, sent = 0;
  g_autoptr (GstHarness) main = cf_test_harness ("%s", subjects[subject].element);
  GstHarness *side = gst_harness_new_with_element (main->element, subjects[subject].pad, NULL);
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();
  GstBufferPoolAcquireParams at_once = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };
  GstStructure *config = gst_buffer_pool_get_config (pool);
  guint least;

  gst_harness_set_live (main, __i__ >= 6);
  set_format (main, GST_VIDEO_FORMAT_GRAY8);
  set_format (side, GST_VIDEO_FORMAT_GRAY8);

  g_autoptr (GstQuery) query = ask_for_allocation (side);
  fail_unless (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &least, NULL);
  gst_buffer_pool_config_set_params (config, NULL, 4, least, least);
  fail_unless (
      gst_buffer_pool_set_config (pool, config) && gst_buffer_pool_set_active (pool, TRUE));

  for (int time = -5; time < 300; time += 5) {
    GstBuffer *buffer, *next;

    /* Up to the two that may wait; one more is the camera's to fill. */
    for (; (sent - 2) * side_period <= time; sent++) {
      fail_unless_equals_int (
          gst_buffer_pool_acquire_buffer (pool, &buffer, &at_once), GST_FLOW_OK);
      gst_buffer_memset (buffer, 0, 100 + sent, 4);
      GST_BUFFER_PTS (buffer) = to_time (sent * side_period);
      GST_BUFFER_DURATION (buffer) = to_time (side_period);
      fail_unless_equals_int (gst_harness_push (side, buffer), GST_FLOW_OK);
      fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &next, &at_once), GST_FLOW_OK);
      gst_buffer_unref (next);
    }

    g_autoptr (GstBuffer) output = cf_test_harness_process (main, frame (time + 5, 5, 0));
    guint8 level;

    gst_buffer_extract (output, 0, &level, 1);
    fail_unless_equals_int (level, 100 + (time + 5) / side_period);
  }
  gst_harness_teardown (side);
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

/* One memory holds four pictures. The overlay is scaled, and so kept while it stays the same. */
GST_START_TEST (a_moving_crop_is_a_new_picture)
{
  g_autoptr (BlendRig) rig = rig_new ("width=3 height=3");
  g_autoptr (GstBuffer) sheet = gst_buffer_new_memdup ((guint8[]){ 10, 20, 30, 40 }, 4);

  for (int i = 0; i < 4; i++) {
    GstBuffer *buffer = gst_buffer_copy (sheet);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

    gst_buffer_add_video_meta (buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, 4, 1);
    crop->x = i;
    crop->width = crop->height = 1;
    GST_BUFFER_PTS (buffer) = to_time (10 * i);
    fail_unless_equals_int (gst_harness_push (rig->overlay, buffer), GST_FLOW_OK);
    assert_shows (rig, 10 * i, 10 * i + 10);
  }
}
GST_END_TEST;

static Suite *
pads_suite (void)
{
  Suite *suite = suite_create ("side-pads");
  TCase *cases = cf_test_case (suite, "general");
  int n_subjects = G_N_ELEMENTS (subjects);

  tcase_add_loop_test (cases, a_recording_outlasts_the_main_stream, 0, n_subjects);
  tcase_add_loop_test (cases, a_recording_outlasts_the_pad, 0, n_subjects);
  tcase_add_loop_test (cases, a_live_frame_waits_for_its_own_partner, 0, n_subjects);
  tcase_add_loop_test (cases, a_stalled_input_costs_one_wait_and_can_catch_up, 0, n_subjects);
  tcase_add_loop_test (cases, a_pool_bounded_at_what_was_asked_never_starves, 0, 6 * n_subjects);
  tcase_add_test (cases, a_moving_crop_is_a_new_picture);
  return suite;
}

CF_TEST_MAIN (pads)
