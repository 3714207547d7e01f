/* The pool and the memory that elements offer upstream. */
#include "support/recording.h"
#include "support/support.h"

static GstVideoInfo info;

static gboolean
is_remote (void)
{
  return cf_test_backend () != CF_TEST_CPU;
}

static GstHarness *
start (const gchar *line)
{
  GstHarness *harness = cf_test_harness ("%s", line);

  info = cf_test_info (GST_VIDEO_FORMAT_NV12, 70, 46);
  cf_test_harness_set_info (harness, &info);
  return harness;
}

static GstQuery *
ask (GstHarness *harness)
{
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  GstQuery *query = gst_query_new_allocation (caps, TRUE);

  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  return query;
}

static GstBufferPool *
take_pool (GstHarness *harness)
{
  g_autoptr (GstQuery) query = ask (harness);
  GstBufferPool *pool = NULL;

  gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, NULL, NULL);
  fail_unless (pool && gst_buffer_pool_set_active (pool, TRUE));
  return pool;
}

/* The pool is inactive afterwards, and lives as long as the buffer. */
static GstBuffer *
pooled_frame (GstHarness *harness, const Picture *picture)
{
  g_autoptr (GstBufferPool) pool = take_pool (harness);
  GstBuffer *buffer = NULL;

  fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL), GST_FLOW_OK);
  gst_buffer_pool_set_active (pool, FALSE);
  picture_write (picture, buffer);
  return cf_test_stamp (buffer, 0);
}

#define assert_holds(buffer, expected) \
  G_STMT_START \
  { \
    g_autoptr (Picture) actual = picture_new_from_buffer (&info, buffer); \
    picture_assert_close (actual, expected, 0); \
  } \
  G_STMT_END

/* Declares a harness, a picture, its negative, and a frame of it from the pool. */
#define SET_UP(line) \
  g_autoptr (GstHarness) harness = start (line); \
  g_autoptr (Picture) picture = picture_new_noise (&info, 7); \
  g_autoptr (Picture) negated = picture_new_negated (picture); \
  GstBuffer *input = pooled_frame (harness, picture)

GST_START_TEST (the_offer_suits_decoders)
{
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE);
  g_autoptr (GstQuery) query = ask (harness);
  guint size, most;

  gst_query_parse_nth_allocation_pool (query, 0, NULL, &size, NULL, &most);
  fail_unless_equals_int (size, info.size);
  fail_unless_equals_int (most, 0);
  fail_unless_equals_int (gst_query_get_n_allocation_params (query), is_remote ());
  fail_unless (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL));
  fail_if (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL));
}
GST_END_TEST;

GST_START_TEST (a_writable_frame_stays_in_place)
{
  SET_UP (CF_TEST_NEGATE);
  const GstMemory *memory = gst_buffer_peek_memory (input, 0);
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);

  fail_unless (gst_buffer_peek_memory (output, 0) == memory);
  /* The frame was pushed before any of its work was done. */
  fail_if (cf_test_backend () == CF_TEST_LATE && cf_late_counts ().pending < 3);
  assert_holds (output, negated);
}
GST_END_TEST;

GST_START_TEST (a_shared_frame_is_left_alone)
{
  SET_UP (CF_TEST_NEGATE);
  g_autoptr (GstBuffer) kept = __i__ ? gst_buffer_copy (input) : gst_buffer_ref (input);
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);

  assert_holds (output, negated);
  assert_holds (kept, picture);
  fail_unless_equals_uint64 (cf_test_stat (harness->element, "staged") * is_remote (), 0);
}
GST_END_TEST;

/* As a decoder does, which writes the next frame there as soon as it has its buffer back. */
GST_START_TEST (a_frame_may_stay_mapped)
{
  SET_UP (CF_TEST_NEGATE);
  g_autoptr (GstBuffer) kept = input;
  g_autoptr (GstBuffer) negative = cf_test_buffer (negated, CF_TEST_LAYOUT_DEFAULT);
  g_autoptr (Picture) twice = picture_new_negated (negated);
  GstMapInfo map;

  fail_unless (gst_buffer_map (kept, &map, GST_MAP_READWRITE));
  g_autoptr (GstBuffer) first = cf_test_harness_process (harness, gst_buffer_ref (kept));
  gst_buffer_extract (negative, 0, map.data, map.size);
  g_autoptr (GstBuffer) second = cf_test_harness_process (harness, gst_buffer_ref (kept));
  memset (map.data, 0, map.size);
  gst_buffer_unmap (kept, &map);

  assert_holds (first, negated);
  assert_holds (second, twice);
}
GST_END_TEST;

GST_START_TEST (a_write_only_map_sees_the_frame)
{
  SET_UP (CF_TEST_NEGATE);
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  GstMapInfo map;

  fail_unless (gst_buffer_map (output, &map, GST_MAP_WRITE));
  map.data[0] = 100;
  gst_buffer_unmap (output, &map);
  PICTURE_AT (negated, 0, 0, 0) = 100;
  assert_holds (output, negated);

  g_autoptr (Picture) twice = picture_new_negated (negated);
  output = cf_test_harness_process (harness, output);
  assert_holds (output, twice);
}
GST_END_TEST;

GST_START_TEST (copies_and_parts_see_the_frame)
{
  SET_UP (CF_TEST_NEGATE);
  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, input);
  g_autoptr (GstBuffer) copy = __i__
      ? gst_buffer_copy_deep (output)
      : gst_buffer_append (gst_buffer_copy_region (output, GST_BUFFER_COPY_MEMORY, 0, 1000),
            gst_buffer_copy_region (output, GST_BUFFER_COPY_MEMORY, 1000, info.size - 1000));
  g_autoptr (Picture) twice = picture_new_negated (negated);

  assert_holds (copy, negated);
  copy = cf_test_harness_process (harness, copy);
  assert_holds (copy, twice);
  assert_holds (output, negated);
}
GST_END_TEST;

GST_START_TEST (a_frame_outlives_its_element)
{
  SET_UP (CF_TEST_NEGATE " ! cudacolor");
  GstBuffer *output = cf_test_harness_process (harness, input);

  g_clear_pointer (&harness, cf_test_harness_free);
  assert_holds (output, negated);

  g_autoptr (Picture) twice = picture_new_negated (negated);
  harness = start (CF_TEST_NEGATE);
  output = cf_test_harness_process (harness, output);
  g_clear_pointer (&harness, cf_test_harness_free);
  assert_holds (output, twice);
  gst_buffer_unref (output);

  CfLateCounts left = cf_late_counts ();
  fail_unless_equals_int (left.allocations[CF_MEMORY_PINNED], 0);
  fail_unless_equals_int (left.allocations[CF_MEMORY_DEVICE], 0);
  fail_unless_equals_int (left.streams + left.events, 0);
}
GST_END_TEST;

GST_START_TEST (work_goes_on_when_pinned_memory_runs_out)
{
  CF_TEST_SKIP_UNLESS (is_remote (), "the CPU pins nothing");
  const gchar *source = "videotestsrc pattern=ball num-buffers=20"
                        " ! video/x-raw,format=NV12,width=640,height=360";
  g_autofree gchar *plain = g_strconcat (source, " ! fakesink name=out", NULL);
  g_autoptr (GPtrArray) originals = cf_test_record_line (plain);

  g_setenv ("CUDAFILTERS_PINNED_MIB", "1", TRUE);
  /* The sink keeps every frame. */
  GstElement *pipeline = cf_test_parse (
      "%s ! " CF_TEST_NEGATE " name=filter ! appsink name=out sync=false wait-on-eos=false",
      source);
  g_autoptr (GPtrArray) frames = cf_test_record (pipeline, "out");
  cf_test_run_to_eos (pipeline);
  g_unsetenv ("CUDAFILTERS_PINNED_MIB");

  guint64 pinned = cf_test_stat (cf_test_child (pipeline, "filter"), "pinned-bytes");
  g_autoptr (GstMessage) warning = cf_test_pop_message (pipeline, GST_MESSAGE_WARNING);
  cf_test_assert_negated (frames, originals, 1);
  fail_unless (pinned > 0 && pinned <= 1 << 20);
  fail_unless (warning);
  fail_if (cf_test_pop_message (pipeline, GST_MESSAGE_WARNING));
  cf_test_stop (pipeline);
}
GST_END_TEST;

#define CAMERAS 40

/* No pool keeps these buffers, as when a decoder or a tee makes it discard them. */
static void
deliver_together (GstHarness *const *cameras)
{
  g_autoptr (GstBufferList) frames = gst_buffer_list_new ();

  for (int i = 0; i < CAMERAS; i++)
    gst_buffer_list_add (frames,
        cf_test_harness_process (cameras[i], gst_harness_create_buffer (cameras[i], info.size)));
}

GST_START_TEST (cameras_that_deliver_together_reuse_their_memory)
{
  CF_TEST_SKIP_UNLESS (is_remote (), "the CPU pins nothing");
  g_autoptr (CfDevice) device = cf_test_device_open ();
  GstHarness *cameras[CAMERAS];

  for (int i = 0; i < CAMERAS; i++)
    cameras[i] = start (CF_TEST_NEGATE);
  deliver_together (cameras);

  CfDeviceUsage warm = cf_device_usage (device);
  deliver_together (cameras);
  fail_unless_equals_uint64 (cf_device_usage (device).allocations, warm.allocations);

  for (int i = 0; i < CAMERAS; i++)
    cf_test_harness_free (cameras[i]);
  fail_unless (cf_device_usage (device).bytes[CF_MEMORY_PINNED] < warm.bytes[CF_MEMORY_PINNED] / 2);
}
GST_END_TEST;

static Suite *
pool_suite (void)
{
  Suite *suite = suite_create ("memory-pool");
  TCase *cases = cf_test_case (suite, "pool");

  tcase_add_test (cases, the_offer_suits_decoders);
  tcase_add_test (cases, a_writable_frame_stays_in_place);
  tcase_add_loop_test (cases, a_shared_frame_is_left_alone, 0, 2);
  tcase_add_test (cases, a_frame_may_stay_mapped);
  tcase_add_test (cases, a_write_only_map_sees_the_frame);
  tcase_add_loop_test (cases, copies_and_parts_see_the_frame, 0, 2);
  tcase_add_test (cases, a_frame_outlives_its_element);
  tcase_add_test (cases, work_goes_on_when_pinned_memory_runs_out);
  tcase_add_test (cases, cameras_that_deliver_together_reuse_their_memory);
  return suite;
}

CF_TEST_MAIN (pool)
