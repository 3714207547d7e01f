/* Every element: frames on one thread, and state changes, flushes or properties on others. Above
 * all for ThreadSanitizer. */
#include "support/subjects.h"
#include "support/support.h"

#include <stdatomic.h>

#define DISTURBANCES 40
#define PAUSE (G_USEC_PER_SEC / 2000)

typedef struct Stress Stress;
typedef void (*DisturbFunc) (Stress *stress);

struct Stress {
  GstHarness *harness;
  GstBuffer *input;
  Picture *expected; /* NULL if the result changes */
  GRand *rand;
  DisturbFunc disturb;
  guint pushed;
  int frames_at_disturbance;
  atomic_int frames, wrong_frames, disturbances;
};

/* Frames come in turn in shared memory, which is only read, and in memory of their own. */
static void
push_frame (gpointer thread, gpointer data)
{
  Stress *stress = data;
  guint number = stress->pushed++;
  GstBuffer *frame =
      number % 2 ? gst_buffer_copy (stress->input) : gst_buffer_copy_deep (stress->input);

  GST_PAD_STREAM_LOCK (stress->harness->srcpad);
  gst_pad_push (stress->harness->srcpad, cf_test_stamp (frame, number));
  GST_PAD_STREAM_UNLOCK (stress->harness->srcpad);
}

static GstPadProbeReturn
check_frame (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  Stress *stress = data;

  if (stress->expected) {
    g_autoptr (Picture) actual = picture_new_from_buffer (&stress->expected->info, probe->data);

    stress->wrong_frames += picture_difference (actual, stress->expected) > 1;
  }
  stress->frames++;
  return GST_PAD_PROBE_DROP;
}

/* Every other time it waits for a frame, or on a slow machine none might ever get through. */
static void
disturb_once (gpointer thread, gpointer data)
{
  Stress *stress = data;

  if (stress->disturbances % 2 && stress->frames == stress->frames_at_disturbance)
    return;
  stress->disturb (stress);
  stress->frames_at_disturbance = stress->frames;
  stress->disturbances++;
}

static void
await_count (const Stress *stress, const atomic_int *count, int more)
{
  gint64 deadline = g_get_monotonic_time () + 60 * G_TIME_SPAN_SECOND;

  for (int goal = *count + more; *count < goal; g_usleep (PAUSE)) {
    cf_test_expect_no_error (stress->harness->element);
    if (g_get_monotonic_time () > deadline)
      ck_abort_msg ("it hangs after %d frames", stress->frames);
  }
}

/* The stream must flow while @disturb is called again and again, and afterwards. */
static void
run_stress (const CfSubject *subject, DisturbFunc disturb, gboolean keeps_result)
{
  g_autoptr (GstBuffer) input = cf_subject_input (subject, 0);
  g_autoptr (Picture) expected = keeps_result ? cf_subject_first_result (subject, 0) : NULL;
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  GstHarness *harness = cf_subject_start (subject, "n-threads=2");
  Stress stress = { harness, input, expected, rand, disturb };

  gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, check_frame, &stress, NULL);

  GstHarnessThread *pusher =
      gst_harness_stress_custom_start (harness, NULL, push_frame, &stress, PAUSE / 10);
  await_count (&stress, &stress.frames, 1);

  GstHarnessThread *disturber =
      gst_harness_stress_custom_start (harness, NULL, disturb_once, &stress, PAUSE);
  await_count (&stress, &stress.disturbances, DISTURBANCES);
  gst_harness_stress_thread_stop (disturber);
  await_count (&stress, &stress.frames, 3);
  gst_harness_stress_thread_stop (pusher);

  cf_test_expect_no_error (harness->element);
  fail_unless_equals_int (stress.wrong_frames, 0);
  cf_test_harness_free (harness);
  fail_unless_equals_int (cf_fault_count_objects (), 0);
}

/* A bin stops its sources last, and one that is just sending its first events takes their refusal
 * for an error. */
static void
stop_side_source (GstElement *element)
{
  g_autoptr (GstElement) source =
      GST_IS_BIN (element) ? gst_bin_get_by_name (GST_BIN (element), "side") : NULL;

  if (source)
    gst_element_set_state (source, GST_STATE_READY);
}

/* gst_harness_stress_statechange_start() lets a push straddle the restart, as no source would. */
static void
restart (Stress *stress)
{
  GstPad *source = stress->harness->srcpad;
  g_autoptr (GstPad) sink = gst_pad_get_peer (source);

  stop_side_source (stress->harness->element);
  gst_element_set_state (
      stress->harness->element, g_rand_boolean (stress->rand) ? GST_STATE_READY : GST_STATE_NULL);
  GST_PAD_STREAM_LOCK (source);
  /* A new link sends the caps and the segment again. */
  gst_pad_unlink (source, sink);
  gst_pad_link (source, sink);
  gst_element_set_state (stress->harness->element, GST_STATE_PLAYING);
  GST_PAD_STREAM_UNLOCK (source);
}

GST_START_TEST (states_may_change_at_any_time)
{
  run_stress (&cf_subjects[__i__], restart, TRUE);
}
GST_END_TEST

static void
flush (Stress *stress)
{
  cf_subject_flush (stress->harness);
}

GST_START_TEST (flushes_may_come_at_any_time)
{
  run_stress (&cf_subjects[__i__], flush, TRUE);
}
GST_END_TEST

static void
ask_and_renegotiate (Stress *stress)
{
  gst_caps_unref (gst_pad_peer_query_caps (stress->harness->srcpad, NULL));
  gst_caps_unref (gst_pad_peer_query_caps (stress->harness->sinkpad, NULL));
  gst_harness_push_upstream_event (stress->harness, gst_event_new_reconfigure ());
}

GST_START_TEST (renegotiation_may_come_at_any_time)
{
  run_stress (&cf_subjects[__i__], ask_and_renegotiate, TRUE);
}
GST_END_TEST

static void
change_a_property (Stress *stress)
{
  GstElement *element = cf_subject_find (stress->harness->element);
  g_autoptr (GPtrArray) settings = cf_subject_list_settings (element);
  GParamSpec *pspec = settings->pdata[g_rand_int_range (stress->rand, 0, (gint32) settings->len)];
  g_auto (GValue) value = G_VALUE_INIT;

  cf_subject_pick_setting (pspec, stress->rand, &value);
  g_object_set_property (G_OBJECT (element), pspec->name, &value);
  g_object_get_property (G_OBJECT (element), pspec->name, &value);
  fail_unless (cf_test_stat (element, "frames") > 0);
}

GST_START_TEST (properties_may_change_at_any_time)
{
  run_stress (&cf_subjects[__i__], change_a_property, FALSE);
}
GST_END_TEST

static Suite *
stress_suite (void)
{
  Suite *suite = suite_create ("stress");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, states_may_change_at_any_time, 0, cf_n_subjects);
  tcase_add_loop_test (cases, flushes_may_come_at_any_time, 0, cf_n_subjects);
  tcase_add_loop_test (cases, renegotiation_may_come_at_any_time, 0, cf_n_subjects);
  tcase_add_loop_test (cases, properties_may_change_at_any_time, 0, cf_n_subjects);
  return suite;
}

CF_TEST_MAIN (stress)
