/* Every element: the choice of a backend, and the statistics. */
#include "support/subjects.h"
#include "support/support.h"

#include <gmodule.h>

#define FRAMES 3

static GstElement *
new_pipeline (const CfSubject *subject, const gchar *backend, const gchar *more)
{
  GstElement *pipeline = cf_subject_pipeline (subject, FRAMES, "identity", more);

  gst_util_set_object_arg (G_OBJECT (cf_subject_find (pipeline)), "backend", backend);
  return pipeline;
}

static void
assert_stat_is (GstElement *element, const gchar *field, const gchar *expected)
{
  g_autofree gchar *actual = cf_test_stat_string (element, field);

  fail_unless_equals_string (actual, expected);
}

static void
assert_runs_quietly_on (GstElement *pipeline, const gchar *backend)
{
  cf_test_run_to_eos (pipeline);
  fail_if (cf_test_pop_message (pipeline, GST_MESSAGE_INFO | GST_MESSAGE_WARNING));
  assert_stat_is (cf_subject_find (pipeline), "backend", backend);
  cf_test_stop (pipeline);
}

static void
assert_auto_falls_back (const CfSubject *subject, const gchar *more, const gchar *reason)
{
  GstElement *pipeline = new_pipeline (subject, "auto", more);
  g_autoptr (GError) info = NULL;

  cf_test_run_to_eos (pipeline);
  g_autoptr (GstMessage) message = cf_test_pop_message (pipeline, GST_MESSAGE_INFO);
  fail_unless (message, "nothing says that the CPU is used");
  gst_message_parse_info (message, &info, NULL);
  fail_unless (strstr (info->message, "CPU") && strstr (info->message, reason),
      "\"%s\" is not in \"%s\"", reason, info->message);
  fail_if (cf_test_pop_message (pipeline, GST_MESSAGE_INFO | GST_MESSAGE_WARNING));
  assert_stat_is (cf_subject_find (pipeline), "backend", "cpu");
  fail_unless_equals_uint64 (cf_test_stat (cf_subject_find (pipeline), "frames"), FRAMES);
  cf_test_stop (pipeline);
}

static void
assert_cuda_refuses (const CfSubject *subject, const gchar *more, const gchar *reason)
{
  GstElement *pipeline = new_pipeline (subject, "cuda", more);

  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_PAUSED), GST_STATE_CHANGE_FAILURE);
  cf_test_expect_error (pipeline, reason);
  cf_test_stop (pipeline);
}

static void
assert_no_subject_gets_a_gpu (const gchar *more, const gchar *reason)
{
  for (int i = 0; i < cf_n_subjects; i++) {
    assert_auto_falls_back (&cf_subjects[i], more, reason);
    assert_cuda_refuses (&cf_subjects[i], more, reason);
  }
}

GST_START_TEST (auto_takes_a_gpu_without_a_word)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "it needs a device");

  for (int i = 0; i < cf_n_subjects; i++)
    assert_runs_quietly_on (new_pipeline (&cf_subjects[i], "auto", ""), "cuda");
}
GST_END_TEST

GST_START_TEST (cpu_never_looks_for_a_gpu)
{
  cf_fault_refuse_open ("it was opened");
  for (int i = 0; i < cf_n_subjects; i++)
    assert_runs_quietly_on (new_pipeline (&cf_subjects[i], "cpu", ""), "cpu");
  fail_unless_equals_int (cf_fault_clear (), 0);
}
GST_END_TEST

GST_START_TEST (a_gpu_that_does_not_open_is_explained)
{
  cf_fault_refuse_open ("100% broken");
  assert_no_subject_gets_a_gpu ("", "100% broken");
}
GST_END_TEST

GST_START_TEST (a_wrong_device_id_is_explained)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "it needs a device");
  assert_no_subject_gets_a_gpu ("cuda-device-id=99", "no CUDA device 99");
}
GST_END_TEST

GST_START_TEST (a_gpu_that_gives_no_streams_is_explained)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "it needs a device");
  cf_fault_inject_lasting (CF_FAULT_CREATE, 2);
  assert_no_subject_gets_a_gpu ("", CF_FAULT_TEXT);
}
GST_END_TEST

/* Only on the CPU backend does a case have a process of its own, in which CUDA is yet to start. */
static gboolean
can_start_cuda_afresh (void)
{
#ifdef CF_HAVE_CUDA
  return cf_test_backend () == CF_TEST_CPU && g_strcmp0 (g_getenv ("CK_FORK"), "no") != 0;
#else
  return FALSE;
#endif
}

GST_START_TEST (an_old_driver_is_explained)
{
  CF_TEST_SKIP_UNLESS (can_start_cuda_afresh (), "it needs a CUDA build and the cpu backend");
  g_autofree gchar *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree gchar *folder = g_path_get_dirname (program);
  g_autofree gchar *driver = g_build_filename (folder, "libold-driver.so", NULL);

  fail_unless (g_module_open (driver, 0), "%s", g_module_error ());
  assert_no_subject_gets_a_gpu ("", "the driver is for CUDA 11.4");
}
GST_END_TEST

GST_START_TEST (a_gpu_without_matching_code_is_explained)
{
  CF_TEST_SKIP_UNLESS (
      can_start_cuda_afresh () && g_file_test ("/dev/nvidiactl", G_FILE_TEST_EXISTS),
      "it needs a GPU and the cpu backend");

  /* The first has the driver ignore machine code, and the second PTX. */
  g_setenv ("CUDA_FORCE_PTX_JIT", "1", TRUE);
  g_setenv ("CUDA_DISABLE_PTX_JIT", "1", TRUE);
  assert_no_subject_gets_a_gpu ("", "compute capability");
}
GST_END_TEST

GST_START_TEST (the_backend_can_change_between_runs)
{
  GstElement *pipeline = new_pipeline (&cf_subjects[__i__], "cpu", "");
  GstElement *subject = cf_subject_find (pipeline);

  cf_test_run_to_eos (pipeline);
  gst_element_set_state (pipeline, GST_STATE_READY);
  gst_util_set_object_arg (G_OBJECT (subject), "backend", cf_test_backend_nick ());
  cf_test_run_to_eos (pipeline);
  assert_stat_is (subject, "backend", cf_test_backend_nick ());
  fail_unless_equals_uint64 (cf_test_stat (subject, "frames"), FRAMES);
  cf_test_stop (pipeline);
}
GST_END_TEST

GST_START_TEST (stats_count_frames_and_transfers)
{
  const CfSubject *subject = &cf_subjects[__i__];
  GstElement *pipeline = new_pipeline (subject, cf_test_backend_nick (), "");
  GstElement *element = cf_subject_find (pipeline);
  g_autoptr (CfDevice) device = cf_test_device_open ();
  guint transfers = device->is_remote ? FRAMES : 0;

  assert_stat_is (element, "backend", "none");
  fail_unless_equals_uint64 (cf_test_stat (element, "frames"), 0);

  cf_test_run_to_eos (pipeline);
  assert_stat_is (element, "device", device->name);
  fail_unless_equals_uint64 (cf_test_stat (element, "frames"), FRAMES);
  fail_unless_equals_uint64 (
      cf_test_stat (element, "uploads"), transfers + (device->is_remote && subject->side_branch));
  fail_unless_equals_uint64 (cf_test_stat (element, "downloads"),
      subject->traits & CF_SUBJECT_ONLY_MEASURES ? 0 : transfers);
  fail_unless (!device->is_remote || cf_test_stat (element, "bytes-held") > 0);

  gst_element_set_state (pipeline, GST_STATE_NULL);
  fail_unless_equals_uint64 (cf_test_stat (element, "frames"), FRAMES);
  fail_unless_equals_uint64 (cf_test_stat (element, "bytes-held"), 0);
  cf_test_stop (pipeline);
}
GST_END_TEST

GST_START_TEST (profiling_adds_the_times_of_the_stages)
{
  const CfSubject *subject = &cf_subjects[__i__];
  GstElement *pipeline = new_pipeline (subject, cf_test_backend_nick (), "");
  GstElement *element = cf_subject_find (pipeline);
  g_autoptr (GstStructure) plain = NULL;

  g_object_get (element, "stats", &plain, NULL);
  fail_if (gst_structure_has_field (plain, "kernel-time"));

  g_object_set (element, "profile", TRUE, NULL);
  GstClockTime start = gst_util_get_timestamp ();
  cf_test_run_to_eos (pipeline);
  fail_unless (cf_test_stat (element, "kernel-time") > 0);
  fail_unless (cf_test_stat (element, "kernel-time") < gst_util_get_timestamp () - start);
  if (cf_test_backend () == CF_TEST_CUDA) {
    fail_unless (cf_test_stat (element, "upload-time") > 0);
    fail_unless_equals_int (
        cf_test_stat (element, "download-time") > 0, cf_test_stat (element, "downloads") > 0);
  }
  cf_test_stop (pipeline);
}
GST_END_TEST

GST_START_TEST (the_number_of_threads_does_not_change_the_result)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, 300, 270);
  g_autoptr (Picture) scene = cf_subject_scene (&info, 0);
  g_autoptr (GstHarness) alone = cf_subject_harness (&cf_subjects[__i__], "n-threads=1");
  g_autoptr (GstHarness) shared = cf_subject_harness (&cf_subjects[__i__], "n-threads=5");
  g_autoptr (Picture) expected = cf_test_filter (alone, scene, CF_TEST_LAYOUT_READ_ONLY);
  g_autoptr (Picture) actual = cf_test_filter (shared, scene, CF_TEST_LAYOUT_READ_ONLY);

  picture_assert_close (actual, expected, 0);
}
GST_END_TEST

static Suite *
backends_suite (void)
{
  Suite *suite = suite_create ("backends");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_test (cases, auto_takes_a_gpu_without_a_word);
  tcase_add_test (cases, cpu_never_looks_for_a_gpu);
  tcase_add_test (cases, a_gpu_that_does_not_open_is_explained);
  tcase_add_test (cases, a_wrong_device_id_is_explained);
  tcase_add_test (cases, a_gpu_that_gives_no_streams_is_explained);
  tcase_add_test (cases, an_old_driver_is_explained);
  tcase_add_test (cases, a_gpu_without_matching_code_is_explained);
  tcase_add_loop_test (cases, the_backend_can_change_between_runs, 0, cf_n_subjects);
  tcase_add_loop_test (cases, stats_count_frames_and_transfers, 0, cf_n_subjects);
  tcase_add_loop_test (cases, profiling_adds_the_times_of_the_stages, 0, cf_n_subjects);
  tcase_add_loop_test (
      cases, the_number_of_threads_does_not_change_the_result, 0, cf_n_video_subjects);
  return suite;
}

CF_TEST_MAIN (backends)
