/* When the library waits, what it moves, and how it fails and ends. */
#include "reference/fog.h"
#include "support/library.h"

static CfTestPicture *
new_fog (CfContext *context, CfTestPlace place)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, 128, 72);
  g_autoptr (Picture) fog = fog_picture (&info, FOG_SCENE);

  return cf_test_picture_new (context, &info, cf_test_buffer (fog, CF_TEST_LAYOUT_DEFAULT), place);
}

GST_START_TEST (on_the_device_a_call_only_queues_work)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_LATE, "only the late device shows its queue");

  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfTestPicture) frame = new_fog (context, CF_TEST_ON_DEVICE);
  g_autoptr (CfFilter) filter = cf_filter_open (context, "dehaze");

  for (int i = 0; i < 10; i++) {
    guint pending = cf_late_counts ().pending;

    cf_test_ok (cf_filter_process (filter, &frame->picture, &frame->picture, CF_NO_TIME));
    fail_unless (cf_late_counts ().pending > pending);
  }
  fail_unless (cf_test_filter_get (filter, "confidence") > 0);
  fail_unless_equals_int (cf_late_counts ().pending, 0);
}
GST_END_TEST

/* The input's stream is told to overwrite it, and then alone is waited for. */
GST_START_TEST (the_inputs_stream_waits_until_it_has_been_read)
{
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfTestPicture) src = new_fog (context, CF_TEST_ON_DEVICE);
  g_autoptr (CfTestPicture) dst = new_fog (context, CF_TEST_ON_DEVICE);
  g_autoptr (CfTestPicture) original = new_fog (context, CF_TEST_PAGEABLE);
  g_autoptr (CfFilter) copier = cf_filter_open (context, "color");
  g_autoptr (CfFilter) eraser = cf_test_filter_open (context, "color", "saturation=0 green-gain=0");

  cf_test_ok (cf_filter_process (copier, &src->picture, &dst->picture, 0));
  cf_test_ok (cf_filter_process (eraser, &src->picture, &src->picture, 0));
  cf_test_picture_fetch (src);
  cf_test_assert_same_samples (&dst->info, cf_test_picture_fetch (dst), original->buffer);
}
GST_END_TEST

GST_START_TEST (a_picture_crosses_the_bus_only_from_and_to_the_host)
{
  CfTestPlace from = __i__ / CF_TEST_N_PLACES, to = __i__ % CF_TEST_N_PLACES;
  gboolean has_bus = cf_test_backend () != CF_TEST_CPU;
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfTestPicture) src = new_fog (context, from);
  g_autoptr (CfTestPicture) dst = new_fog (context, to);
  g_autoptr (CfFilter) filter = cf_filter_open (context, "dehaze");

  cf_test_ok (cf_filter_process (filter, &src->picture, &dst->picture, 0));
  cf_test_ok (cf_filter_process (filter, &src->picture, NULL, 1));

  CfContextInfo info = cf_context_get_info (context);
  fail_unless_equals_uint64 (info.uploads, has_bus && from != CF_TEST_ON_DEVICE ? 2 : 0);
  fail_unless_equals_uint64 (info.downloads, has_bus && to != CF_TEST_ON_DEVICE);
  fail_unless_equals_uint64 (info.bytes_uploaded, info.uploads * src->info.size);
  fail_unless_equals_uint64 (info.bytes_downloaded, info.downloads * src->info.size);
}
GST_END_TEST

/* No reading is asked for meanwhile, and there are more frames than can be pending. */
GST_START_TEST (measuring_raises_the_alarm_after_its_delay_and_changes_nothing)
{
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfTestPicture) frame = new_fog (context, __i__);
  g_autoptr (CfTestPicture) original = new_fog (context, CF_TEST_PAGEABLE);
  g_autoptr (CfFilter) filter =
      cf_test_filter_open (context, "dehaze", "alarm-threshold=0.3 alarm-delay=4");

  for (gint64 i = 0; i < 44; i++) {
    if (i == 38)
      fail_if (cf_test_filter_get (filter, "alarm"));
    cf_test_ok (cf_filter_process (filter, &frame->picture, NULL, i * GST_SECOND / 10));
  }
  cf_filter_flush (filter);
  fail_unless (cf_test_filter_get (filter, "alarm"));
  cf_test_assert_same_samples (&frame->info, cf_test_picture_fetch (frame), original->buffer);
}
GST_END_TEST

static gpointer
dehaze_often (gpointer context)
{
  CfTestPicture *frame = new_fog (context, CF_TEST_PINNED);
  g_autoptr (CfFilter) filter = cf_filter_open (context, "dehaze");

  for (int i = 0; i < 10; i++)
    cf_test_ok (cf_filter_process (filter, &frame->picture, &frame->picture, CF_NO_TIME));
  return frame;
}

GST_START_TEST (threads_share_a_context)
{
  g_autoptr (CfContext) context = cf_test_context_open ();
  g_autoptr (CfTestPicture) alone = dehaze_often (context);
  GThread *threads[4];

  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new (NULL, dehaze_often, context);
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++) {
    g_autoptr (CfTestPicture) frame = g_thread_join (threads[i]);

    cf_test_assert_same_samples (
        &frame->info, cf_test_picture_fetch (frame), cf_test_picture_fetch (alone));
  }
}
GST_END_TEST

GST_START_TEST (a_context_may_be_closed_before_what_it_made)
{
  int before = cf_fault_count_objects ();
  CfContext *context = cf_test_context_open ();
  CfTestPicture *frame = new_fog (context, CF_TEST_ON_DEVICE);
  CfFilter *filter = cf_filter_open (context, "dehaze");

  cf_context_close (context);
  cf_test_ok (cf_filter_process (filter, &frame->picture, &frame->picture, 0));
  cf_filter_close (filter);
  cf_test_picture_free (frame);
  fail_unless_equals_int (cf_fault_count_objects (), before);
}
GST_END_TEST

GST_START_TEST (each_failure_of_the_gpu_is_named_and_leaks_nothing)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "the CPU does not fail");

  int before = cf_fault_count_objects ();

  for (guint nth = 1, faults = 1; faults > 0; nth++) {
    g_autoptr (CfContext) context = cf_test_context_open ();
    g_autoptr (CfTestPicture) src = new_fog (context, __i__);
    g_autoptr (CfTestPicture) dst = new_fog (context, (__i__ + 1) % CF_TEST_N_PLACES);
    g_autoptr (CfFilter) filter = cf_filter_open (context, "dehaze");
    double haze;

    cf_fault_inject (CF_FAULT_ANY, nth);
    gboolean works = cf_filter_process (filter, &src->picture, &dst->picture, 0) == CF_OK &&
        cf_filter_get (filter, "haze", &haze, 1) == 1;
    faults = cf_fault_clear ();
    fail_unless_equals_int (works, faults == 0);
    fail_unless (works || strstr (cf_error_message (), CF_FAULT_TEXT), "%s", cf_error_message ());
    cf_test_ok (cf_filter_process (filter, &src->picture, &dst->picture, 1));
  }
  fail_unless_equals_int (cf_fault_count_objects (), before);
}
GST_END_TEST

GST_START_TEST (only_auto_falls_back_to_the_cpu)
{
  cf_fault_refuse_open ("it is on fire");

  g_autoptr (CfContext) context = cf_context_open (NULL, NULL);
  CfContextInfo info = cf_context_get_info (context);

  fail_unless_equals_int (info.cuda_device_id, -1);
  fail_unless (strstr (info.why_no_gpu, "it is on fire"));
  fail_if (cf_context_open ((const char *[]){ "backend=cuda", NULL }, NULL));
  fail_unless (strstr (cf_error_message (), "it is on fire"));
}
GST_END_TEST

static Suite *
streams_suite (void)
{
  Suite *suite = suite_create ("library streams");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_test (cases, on_the_device_a_call_only_queues_work);
  tcase_add_test (cases, the_inputs_stream_waits_until_it_has_been_read);
  tcase_add_loop_test (cases, a_picture_crosses_the_bus_only_from_and_to_the_host, 0,
      CF_TEST_N_PLACES * CF_TEST_N_PLACES);
  tcase_add_loop_test (
      cases, measuring_raises_the_alarm_after_its_delay_and_changes_nothing, 0, CF_TEST_N_PLACES);
  tcase_add_test (cases, threads_share_a_context);
  tcase_add_test (cases, a_context_may_be_closed_before_what_it_made);
  tcase_add_loop_test (
      cases, each_failure_of_the_gpu_is_named_and_leaks_nothing, 0, CF_TEST_N_PLACES);
  tcase_add_test (cases, only_auto_falls_back_to_the_cpu);
  return suite;
}

CF_TEST_MAIN (streams)
