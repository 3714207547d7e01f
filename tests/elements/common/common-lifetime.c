/* Every element: long use leaks no memory and no thread. */
#include "memory/gstcfcudamemory.h"
#include "runtime/completions.h"
#include "support/subjects.h"
#include "support/support.h"
#include "support/usage.h"

#define KIB 1024
#define WARM_UP_RUNS 10

/* With this, as on a GPU, a start takes milliseconds. It finds a single leak by itself. */
#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED TRUE
#else
#define IS_SANITIZED FALSE
#endif

/* A driver keeps caches of its own on the heap. */
static gint64
heap_slack (gint64 bytes)
{
  return cf_test_backend () == CF_TEST_CUDA ? bytes + 1024 * KIB : bytes;
}

static void
run (GstElement *pipeline, int times)
{
  for (int i = 0; i < times; i++) {
    cf_test_run_to_eos (pipeline);
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }
  gst_task_cleanup_all ();
}

GST_START_TEST (starting_and_stopping_leaks_nothing)
{
  int cycles =
      cf_test_is_long () || (cf_test_backend () != CF_TEST_CUDA && !IS_SANITIZED) ? 500 : 50;
  GstElement *pipeline = cf_subject_pipeline (&cf_subjects[__i__], 2, "identity", "n-threads=2");

  run (pipeline, WARM_UP_RUNS);

  CfTestUsage before = cf_test_usage ();
  run (pipeline, cycles);
  /* A cache that has grown once stays so, but a leak shows again. */
  if (cf_test_usage ().heap_bytes > before.heap_bytes + heap_slack (6 * KIB)) {
    before.heap_bytes = cf_test_usage ().heap_bytes;
    run (pipeline, cycles);
  }
  fail_unless_equals_uint64 (cf_test_stat (cf_subject_find (pipeline), "frames"), 2);
  cf_test_assert_no_growth (before, heap_slack (6 * KIB), 0);
  fail_unless_equals_int (cf_fault_count_objects (), 0);
  cf_test_stop (pipeline);
}
GST_END_TEST

/* A pipeline with CUDAMemory makes one. Without, all share the device's primary context. */
static GstContext *
make_context (void)
{
  if (cf_test_backend () != CF_TEST_CUDA || !gst_cf_cuda_memory_is_built ())
    return NULL;

  GstElement *maker = cf_test_parse ("videotestsrc num-buffers=1 ! video/x-raw,format=NV12 ! "
                                     "cudacolor ! video/x-raw(" GST_CF_CUDA_FEATURE ") ! fakesink");
  cf_test_run_to_eos (maker);

  GstContext *context = gst_element_get_context (maker, GST_CF_CUDA_CONTEXT_TYPE);
  fail_unless (context);
  cf_test_stop (maker);
  return context;
}

static void
run_each_subject (GstContext *context, int rounds)
{
  for (int i = 0; i < rounds * cf_n_subjects; i++) {
    GstElement *pipeline = cf_subject_pipeline (&cf_subjects[i % cf_n_subjects], 2, "identity", "");

    if (context)
      gst_element_set_context (pipeline, context);
    cf_test_run_to_eos (pipeline);
    cf_test_stop (pipeline);
  }
  gst_task_cleanup_all ();
}

GST_START_TEST (pipelines_on_a_shared_context_leak_nothing)
{
  g_autoptr (GstContext) context = make_context ();
  CfDevice *device = cf_test_device_open ();

  run_each_subject (context, 5);

  CfTestUsage before = cf_test_usage ();
  run_each_subject (context, 20);
  /* An open device keeps spare frames and events, as many as timing has called for. */
  cf_test_assert_no_growth (before, heap_slack (64 * KIB), 20);
  cf_device_unref (device);
  fail_unless_equals_int (cf_fault_count_objects (), 0);
}
GST_END_TEST

/* Frames come in turn in the memory that is offered and in their own, and each is read. */
static void
stream (GstHarness *harness, GstBuffer *frame, guint count)
{
  guint first = gst_harness_buffers_received (harness);

  for (guint i = first; i < first + count; i++) {
    GstBuffer *input = cf_test_stamp (gst_buffer_copy_deep (frame), i);
    guint8 byte;

    if (i % 16 == 0)
      cf_test_move_to_offered_memory (harness, input);
    gst_harness_push (harness, input);

    g_autoptr (GstBuffer) output = gst_harness_try_pull (harness);
    if (!output || gst_buffer_extract (output, 0, &byte, 1) != 1)
      ck_abort_msg ("frame %u is lost", i);
  }
}

GST_START_TEST (many_frames_leave_memory_flat)
{
  const CfSubject *subject = &cf_subjects[__i__];
  g_autoptr (GstHarness) harness = cf_subject_start (subject, "profile=true");
  g_autoptr (GstBuffer) frame = cf_subject_input (subject, 0);
  g_autoptr (GstBus) bus = gst_element_get_bus (harness->element);
  guint count = IS_SANITIZED ? 200 : 4000;

  gst_bus_set_flushing (bus, TRUE);
  stream (harness, frame, 200);

  CfTestUsage before = cf_test_usage ();
  guint64 held = cf_test_stat (cf_subject_find (harness->element), "bytes-held");
  stream (harness, frame, cf_test_is_long () ? 1000000 : count);
  /* Events wait with the messages and times that trail their frames. */
  cf_test_assert_no_growth (before, heap_slack (32 * KIB), 3 * CF_MAX_PENDING_COMPLETIONS);

  guint64 held_now = cf_test_stat (cf_subject_find (harness->element), "bytes-held");
  /* Over minutes, a spare frame may expire. */
  fail_unless (held_now == held || (cf_test_is_long () && held_now < held));
}
GST_END_TEST

static Suite *
lifetime_suite (void)
{
  Suite *suite = suite_create ("lifetime");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, starting_and_stopping_leaks_nothing, 0, cf_n_subjects);
  tcase_add_test (cases, pipelines_on_a_shared_context_leak_nothing);
  tcase_add_loop_test (cases, many_frames_leave_memory_flat, 0, cf_n_subjects);
  return suite;
}

CF_TEST_MAIN (lifetime)
