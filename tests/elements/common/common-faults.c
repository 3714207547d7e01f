/* Every element: a failure at each call to the device. */
#include "base/gstcffilter.h"
#include "support/subjects.h"
#include "support/support.h"

#define FRAMES 3

/* An element cannot do its work without these. Other failures may pass unremarked, such as that
 * of pinning, or of a wait while it stops. */
#define VITAL_CALLS (CF_FAULT_DEVICE_ALLOC | CF_FAULT_COPY | CF_FAULT_RUN | CF_FAULT_CREATE)

typedef struct {
  const gchar *before, *more;
} Route;

static const Route routes[] = {
  { "identity", "" },
  { "identity drop-allocation=true", "profile=true" },
};

typedef struct {
  GPtrArray *frames; /* checksums */
  GError *error;     /* the first */
  gboolean error_is_ours;
  guint our_errors;
} Outcome;

static void
outcome_clear (Outcome *outcome)
{
  g_ptr_array_unref (outcome->frames);
  g_clear_error (&outcome->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Outcome, outcome_clear)

/* Like any sink, this gives up if it cannot map a frame. */
static GstPadProbeReturn
note_frame (GstPad *pad, GstPadProbeInfo *probe, gpointer frames)
{
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (probe);
  GstMapInfo map;

  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    gst_buffer_unref (buffer);
    GST_PAD_PROBE_INFO_FLOW_RETURN (probe) = GST_FLOW_ERROR;
    return GST_PAD_PROBE_HANDLED;
  }
  g_ptr_array_add (frames, g_compute_checksum_for_data (G_CHECKSUM_MD5, map.data, map.size));
  gst_buffer_unmap (buffer, &map);
  return GST_PAD_PROBE_OK;
}

static void
note_message (Outcome *outcome, GstMessage *message)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    outcome->our_errors += GST_IS_CF_FILTER (GST_MESSAGE_SRC (message));
    if (!outcome->error) {
      gst_message_parse_error (message, &outcome->error, NULL);
      outcome->error_is_ours = outcome->our_errors > 0;
    }
  }
  gst_message_unref (message);
}

/* Plays @pipeline as far as it goes, and stops it. */
static Outcome
play (GstElement *pipeline)
{
  Outcome outcome = { g_ptr_array_new_with_free_func (g_free) };
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, "out"), "sink");
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  gulong probe =
      gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, note_frame, outcome.frames, NULL);

  /* What is posted while it stops counts too. */
  gst_pipeline_set_auto_flush_bus (GST_PIPELINE (pipeline), FALSE);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  GstMessage *message =
      gst_bus_timed_pop_filtered (bus, 60 * GST_SECOND, GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
  fail_unless (message, "the pipeline hangs");
  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  for (; message; message = gst_bus_pop (bus))
    note_message (&outcome, message);
  gst_pad_remove_probe (pad, probe);
  return outcome;
}

/* NULL if @outcome is a good one. */
static const gchar *
find_flaw (const Outcome *outcome, const Outcome *healthy, gboolean must_fail)
{
  for (guint i = 0; i < outcome->frames->len; i++) {
    if (!g_str_equal (outcome->frames->pdata[i], healthy->frames->pdata[i]))
      return "a wrong frame came out";
  }
  if (!outcome->error && must_fail)
    return "there was no error";
  if (!outcome->error)
    return outcome->frames->len == FRAMES ? NULL : "a frame was lost without an error";
  if (!outcome->error_is_ours || !strstr (outcome->error->message, CF_FAULT_TEXT))
    return "the first error does not name the cause";
  return outcome->our_errors == 1 ? NULL : "there was a second error";
}

/* The one pipeline plays again and again, so each run also shows that the last one's failure
 * left nothing behind. */
static void
fail_each_call (const CfSubject *subject, const Route *route, CfFaultCalls calls, gboolean lasting)
{
  g_autoptr (GstElement) pipeline =
      cf_subject_pipeline (subject, FRAMES, route->before, route->more);
  g_auto (Outcome) healthy = play (pipeline);
  guint nth = 0, failures;

  g_assert_no_error (healthy.error);
  fail_unless_equals_int (healthy.frames->len, FRAMES);
  do {
    (lasting ? cf_fault_inject_lasting : cf_fault_inject) (calls, ++nth);

    g_auto (Outcome) outcome = play (pipeline);
    failures = cf_fault_clear ();

    const gchar *flaw = find_flaw (&outcome, &healthy, failures > 0 && !(calls & ~VITAL_CALLS));
    fail_if (flaw, "%s %s after %s, call %u of %#x: %s (%s)", subject->factory, subject->properties,
        route->before, nth, calls, flaw, outcome.error ? outcome.error->message : "no error");
    fail_unless_equals_int (cf_fault_count_objects (), 0);
  } while (failures > 0);
  fail_unless (nth > FRAMES, "only %u calls were made", nth - 1);
}

#define SKIP_WITHOUT_DEVICE() \
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "the CPU has no calls that fail")

GST_START_TEST (a_failed_allocation_copy_or_launch_is_one_clear_error)
{
  SKIP_WITHOUT_DEVICE ();
  for (gsize i = 0; i < G_N_ELEMENTS (routes); i++)
    fail_each_call (&cf_subjects[__i__], &routes[i], VITAL_CALLS, FALSE);
}
GST_END_TEST

GST_START_TEST (any_other_failure_is_an_error_or_harmless)
{
  SKIP_WITHOUT_DEVICE ();
  for (gsize i = 0; i < G_N_ELEMENTS (routes); i++)
    fail_each_call (&cf_subjects[__i__], &routes[i], CF_FAULT_ANY & ~VITAL_CALLS, FALSE);
}
GST_END_TEST

/* After a fault in a kernel, or once the GPU has fallen off the bus, every call fails. */
GST_START_TEST (a_lost_device_is_one_clear_error)
{
  SKIP_WITHOUT_DEVICE ();
  fail_each_call (&cf_subjects[__i__], &routes[0], CF_FAULT_ANY, TRUE);
}
GST_END_TEST

static void
assert_runs_out_of_memory (const CfSubject *subject)
{
  g_autoptr (GstElement) pipeline = cf_subject_pipeline (subject, FRAMES, "identity", "");
  g_auto (Outcome) outcome = play (pipeline);

  g_assert_error (outcome.error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT);
  fail_unless (strstr (outcome.error->message, "device memory"), "%s", outcome.error->message);
  fail_unless_equals_int (outcome.our_errors, 1);
}

GST_START_TEST (exhausted_device_memory_is_named)
{
  SKIP_WITHOUT_DEVICE ();
  cf_fault_inject_lasting (CF_FAULT_DEVICE_ALLOC, 1);
  for (int i = 0; i < cf_n_subjects; i++)
    assert_runs_out_of_memory (&cf_subjects[i]);
}
GST_END_TEST

GST_START_TEST (a_gpu_that_is_really_full_is_named)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_CUDA && cf_test_is_long (),
      "it takes all of a GPU's memory, in a long run");
  g_autoptr (CfDevice) device = cf_test_device_open ();
  g_autoptr (GPtrArray) taken = g_ptr_array_new ();

  for (gsize size = (gsize) 1 << 36; size >= 512; size /= 2) {
    for (gpointer data; (data = device->ops->alloc (device, CF_MEMORY_DEVICE, size, NULL));)
      g_ptr_array_add (taken, data);
  }
  for (int i = 0; i < cf_n_subjects; i++)
    assert_runs_out_of_memory (&cf_subjects[i]);
  for (guint i = 0; i < taken->len; i++)
    device->ops->free (device, CF_MEMORY_DEVICE, taken->pdata[i]);
  for (int i = 0; i < cf_n_subjects; i++)
    picture_free (cf_subject_first_result (&cf_subjects[i], 0));
}
GST_END_TEST

static Suite *
faults_suite (void)
{
  Suite *suite = suite_create ("faults");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (
      cases, a_failed_allocation_copy_or_launch_is_one_clear_error, 0, cf_n_subjects);
  tcase_add_loop_test (cases, any_other_failure_is_an_error_or_harmless, 0, cf_n_subjects);
  tcase_add_loop_test (cases, a_lost_device_is_one_clear_error, 0, cf_n_subjects);
  tcase_add_test (cases, exhausted_device_memory_is_named);
  tcase_add_test (cases, a_gpu_that_is_really_full_is_named);
  return suite;
}

CF_TEST_MAIN (faults)
