/* Sources whose pools hold exactly as many buffers as they were asked for, as a camera's does. */
#include "support/subjects.h"
#include "support/support.h"

#define FRAMES 80
#define CAMERA(name) \
  "videotestsrc num-buffers=80 name=" name " ! video/x-raw,format=I420,width=64,height=48"
#define GRAY_CAMERA "videotestsrc num-buffers=80 name=second ! video/x-raw,format=GRAY8"

/* Runs on the answer, before the source reads it. */
static GstPadProbeReturn
bound_the_pool (GstPad *pad, GstPadProbeInfo *info, gpointer keeps_offered_pool)
{
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);
  g_autoptr (GstBufferPool) pool = NULL;
  guint size, least;

  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  fail_unless (gst_query_get_n_allocation_pools (query) > 0);
  gst_query_parse_nth_allocation_pool (query, 0, &pool, &size, &least, NULL);
  gst_query_set_nth_allocation_pool (
      query, 0, keeps_offered_pool ? pool : NULL, size, least, least);
  while (!keeps_offered_pool && gst_query_get_n_allocation_params (query) > 0)
    gst_query_remove_nth_allocation_param (query, 0);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
count_frame (GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  g_atomic_int_inc ((int *) count);
  return GST_PAD_PROBE_OK;
}

static void
probe (GstElement *pipeline, const gchar *name, const gchar *pad_name, GstPadProbeType type,
    GstPadProbeCallback func, gpointer data)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);
  g_autoptr (GstPad) pad = element ? gst_element_get_static_pad (element, pad_name) : NULL;

  if (pad)
    gst_pad_add_probe (pad, type, func, data, NULL);
}

static const gchar *const middles[] = {
  "cudadehaze",
  "cudahistogram attach-meta=true",
  "cudacolor ! cudarotate ! cudahistogram equalize=global",
  "cudadehaze ! video/x-raw,format=NV12",
  "cudablend name=e alpha=0.5 " CAMERA ("second") " ! e.overlay e.src",
  "cudadehaze name=e " GRAY_CAMERA " ! e.transmission e.src",
};

GST_START_TEST (an_encoder_that_holds_frames_starves_no_source)
{
  CF_TEST_SKIP_UNLESS (cf_test_has_element ("x264enc"), "it needs x264enc");
  GstElement *pipeline =
      cf_test_parse (CAMERA ("first") " ! %s ! x264enc ! fakesink name=out", middles[__i__ / 2]);
  const GstPadProbeType answer = GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL;
  int frames = 0;

  probe (pipeline, "first", "src", answer, bound_the_pool, GINT_TO_POINTER (__i__ % 2));
  probe (pipeline, "second", "src", answer, bound_the_pool, GINT_TO_POINTER (__i__ % 2));
  probe (pipeline, "out", "sink", GST_PAD_PROBE_TYPE_BUFFER, count_frame, &frames);
  cf_test_run_to_eos (pipeline);
  cf_test_stop (pipeline);
  fail_unless_equals_int (frames, FRAMES);
}
GST_END_TEST

static GstPadProbeReturn
ask_for_buffers (GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);

  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  gst_query_add_allocation_pool (query, NULL, 0, GPOINTER_TO_UINT (count), 0);
  return GST_PAD_PROBE_HANDLED;
}

static guint
buffers_asked_of_source (const CfSubject *subject, guint held_downstream)
{
  g_autoptr (GstHarness) harness = cf_subject_harness (subject, "");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 48, 48);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  guint least;

  gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, ask_for_buffers,
      GUINT_TO_POINTER (held_downstream), NULL);
  cf_test_harness_set_info (harness, &info);
  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &least, NULL);
  return least;
}

GST_START_TEST (the_count_that_downstream_holds_is_passed_on)
{
  guint own = buffers_asked_of_source (&cf_subjects[__i__], 0);

  fail_unless (own > 0);
  fail_unless_equals_int (buffers_asked_of_source (&cf_subjects[__i__], 47), own + 47);
}
GST_END_TEST

static Suite *
bounded_suite (void)
{
  Suite *suite = suite_create ("memory-bounded");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (
      cases, an_encoder_that_holds_frames_starves_no_source, 0, 2 * G_N_ELEMENTS (middles));
  tcase_add_loop_test (cases, the_count_that_downstream_holds_is_passed_on, 0, cf_n_video_subjects);
  return suite;
}

CF_TEST_MAIN (bounded)
