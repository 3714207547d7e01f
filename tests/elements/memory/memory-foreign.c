/* Frames in memory that is not ours. */
#include "support/recording.h"
#include "support/support.h"

#include <glib/gstdio.h>
#include <gst/allocators/gstfdmemory.h>
#include <unistd.h>

/* Large enough to be worth pinning. */
#define WIDTH 322
#define HEIGHT 242
#define ROUNDS 5
#define STAGED_ROUNDS 2

static GstHarness *
start (const gchar *line, const GstVideoInfo *info)
{
  GstHarness *harness = cf_test_harness ("%s", line);

  cf_test_harness_set_info (harness, info);
  return harness;
}

static void
assert_negative_of (const Picture *picture, GstBuffer *buffer)
{
  g_autoptr (Picture) expected = picture_new_negated (picture);
  g_autoptr (Picture) actual = picture_new_from_buffer (&picture->info, buffer);

  picture_assert_close (actual, expected, 0);
}

static void
assert_staged (GstHarness *harness, guint count)
{
  if (cf_test_backend () != CF_TEST_CPU)
    fail_unless_equals_uint64 (cf_test_stat (harness->element, "staged"), count);
}

/* Its owner overwrites @buffer as soon as each push returns, before the result is read. */
static void
send_again_and_again (GstHarness *harness, const GstVideoInfo *info, GstBuffer *buffer)
{
  for (guint round = 0; round < ROUNDS; round++) {
    g_autoptr (Picture) picture = picture_new_noise (info, round);

    picture_write (picture, buffer);
    g_autoptr (GstBuffer) output = cf_test_harness_process (harness, gst_buffer_ref (buffer));
    fail_unless (gst_buffer_is_writable (buffer));
    gst_buffer_memset (buffer, 0, 0x55, gst_buffer_get_size (buffer));
    assert_negative_of (picture, output);
  }
}

GST_START_TEST (memory_that_returns_is_pinned_until_it_is_freed)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_Y444,
    GST_VIDEO_FORMAT_P010_10LE };
  CfTestLayout layout = __i__ == CF_TEST_LAYOUT_READ_ONLY ? CF_TEST_LAYOUT_DEFAULT : __i__;
  GstVideoInfo info = cf_test_info (formats[__i__ % 3], 2 * WIDTH, HEIGHT);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);
  g_autoptr (Picture) black = picture_new (&info);
  GstBuffer *buffer = cf_test_buffer (black, layout);

  send_again_and_again (harness, &info, buffer);
  assert_staged (harness, STAGED_ROUNDS);
  if (cf_test_backend () == CF_TEST_LATE)
    fail_unless_equals_int (cf_late_counts ().pins, gst_buffer_n_memory (buffer));
  gst_buffer_unref (buffer);
  fail_unless_equals_int (cf_late_counts ().pins, 0);
}
GST_END_TEST;

GST_START_TEST (pinned_memory_outlives_the_element)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info.size, NULL);

  for (int run = 0; run < 2; run++) {
    g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);

    send_again_and_again (harness, &info, buffer);
    assert_staged (harness, run ? 0 : STAGED_ROUNDS);
  }
  gst_buffer_unref (buffer);
  fail_unless_equals_int (cf_late_counts ().pins + cf_late_counts ().streams, 0);
}
GST_END_TEST;

/* With a pool of one, the source waits for each buffer to come back, and then overwrites it. */
GST_START_TEST (a_pool_gets_its_buffer_back_when_that_has_gone_up)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "the CPU works in the buffer itself");
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, NULL, info.size, 1, 1);
  fail_unless (
      gst_buffer_pool_set_config (pool, config) && gst_buffer_pool_set_active (pool, TRUE));
  for (guint round = 0; round < 2 * ROUNDS; round++) {
    g_autoptr (Picture) picture = picture_new_noise (&info, round);
    GstBuffer *buffer = NULL;

    fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL), GST_FLOW_OK);
    picture_write (picture, buffer);

    g_autoptr (GstBuffer) output = cf_test_harness_process (harness, buffer);
    fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL), GST_FLOW_OK);
    gst_buffer_memset (buffer, 0, 0x55, info.size);
    gst_buffer_unref (buffer);
    assert_negative_of (picture, output);
  }
  assert_staged (harness, STAGED_ROUNDS);
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

GST_START_TEST (memory_that_cannot_be_pinned_is_staged)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_allocate (NULL, info.size, NULL);

  cf_fault_inject_lasting (CF_FAULT_PIN, 1);
  send_again_and_again (harness, &info, buffer);
  assert_staged (harness, ROUNDS);
}
GST_END_TEST;

static void
spoil (gpointer buffer)
{
  gst_buffer_memset (buffer, 0, 0x55, gst_buffer_get_size (buffer));
  gst_buffer_unref (buffer);
}

/* As an application gives it to appsrc: the same bytes in a new GstMemory each time. */
GST_START_TEST (wrapped_memory_is_never_pinned)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_I420, WIDTH, HEIGHT);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);
  g_autofree guint8 *bytes = g_malloc (info.size);

  for (guint round = 0; round < ROUNDS; round++) {
    g_autoptr (Picture) picture = picture_new_noise (&info, round);
    GstBuffer *owner = gst_buffer_new_wrapped_full (0, bytes, info.size, 0, info.size, NULL, NULL);

    picture_write (picture, owner);
    g_autoptr (GstBuffer) output = cf_test_harness_process (harness,
        gst_buffer_new_wrapped_full (
            __i__ ? GST_MEMORY_FLAG_READONLY : 0, bytes, info.size, 0, info.size, owner, spoil));
    assert_negative_of (picture, output);
    fail_unless_equals_int (cf_late_counts ().pins, 0);
  }
}
GST_END_TEST;

GST_START_TEST (fd_memory_is_never_pinned)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_YUY2, WIDTH, HEIGHT);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);
  g_autoptr (GstAllocator) allocator = gst_fd_allocator_new ();
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  g_autofree gchar *name = NULL;
  int fd = g_file_open_tmp (NULL, &name, NULL);

  g_unlink (name);
  fail_unless_equals_int (ftruncate (fd, (off_t) info.size), 0);
  gst_buffer_append_memory (buffer, gst_fd_allocator_alloc (allocator, fd, info.size, 0));
  send_again_and_again (harness, &info, buffer);
  assert_staged (harness, ROUNDS);
}
GST_END_TEST;

/* A camera has only these buffers. Downstream of a GPU, keeping results must not starve it. */
GST_START_TEST (a_pool_of_four_is_not_starved)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_YUY2, WIDTH, HEIGHT);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();
  g_autoptr (GPtrArray) results = g_ptr_array_new_with_free_func ((GDestroyNotify) spoil);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstBufferPoolAcquireParams at_once = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };

  gst_buffer_pool_config_set_params (config, NULL, (guint) info.size, 4, 4);
  fail_unless (
      gst_buffer_pool_set_config (pool, config) && gst_buffer_pool_set_active (pool, TRUE));
  for (guint frame = 0; frame < 4 * ROUNDS; frame++) {
    g_autoptr (Picture) picture = picture_new_noise (&info, frame);
    GstBuffer *buffer = NULL;

    fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &buffer, &at_once), GST_FLOW_OK);
    picture_write (picture, buffer);
    g_ptr_array_add (results, cf_test_harness_process (harness, buffer));
    assert_negative_of (picture, results->pdata[results->len - 1]);
    if (cf_test_backend () == CF_TEST_CPU)
      g_ptr_array_set_size (results, 0);
  }
  assert_staged (harness, 4 * STAGED_ROUNDS);
  gst_buffer_pool_set_active (pool, FALSE);
  fail_unless_equals_int (cf_late_counts ().pins, 0);
}
GST_END_TEST;

static GstBuffer *
new_with_meta (const GstVideoInfo *info, gsize size, gsize offset, gint stride)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, size, NULL);
  gsize offsets[GST_VIDEO_MAX_PLANES] = { offset };
  gint strides[GST_VIDEO_MAX_PLANES] = { stride };

  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT (info),
      info->width, info->height, 1, offsets, strides);
  return buffer;
}

GST_START_TEST (rows_may_run_upwards_or_split_samples)
{
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY16_LE, WIDTH, HEIGHT);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);
  gint stride = info.stride[0];
  g_autoptr (GstBuffer) buffer = __i__
      ? new_with_meta (&info, info.size, info.size - stride, -stride)
      : new_with_meta (&info, info.size + HEIGHT + 1, 1, stride + 1);

  send_again_and_again (harness, &info, buffer);
}
GST_END_TEST;

GST_START_TEST (a_crop_meta_cuts_the_frame_out)
{
  GstVideoInfo whole = cf_test_info (GST_VIDEO_FORMAT_NV12, 64, 48);
  GstVideoInfo part = cf_test_info (GST_VIDEO_FORMAT_NV12, 30, 20);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &part);
  g_autoptr (Picture) picture = picture_new_noise (&whole, 1);
  g_autoptr (Picture) cut = picture_new (&part);
  GstBuffer *buffer = cf_test_buffer (picture, CF_TEST_LAYOUT_PADDED);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

  crop->x = 8, crop->y = 6, crop->width = 30, crop->height = 20;
  for (int c = 0; c < 3; c++) {
    for (int i = 0; i < cut->width[c] * cut->height[c]; i++)
      cut->samples[c][i] =
          PICTURE_AT (picture, c, i % cut->width[c] + (c ? 4 : 8), i / cut->width[c] + (c ? 3 : 6));
  }

  g_autoptr (GstBuffer) output = cf_test_harness_process (harness, buffer);
  fail_if (gst_buffer_get_video_crop_meta (output));
  assert_negative_of (cut, output);
}
GST_END_TEST;

GST_START_TEST (a_meta_that_lies_is_an_error)
{
  static const struct {
    gsize offset;
    gint stride;
    guint crop_x;
    const gchar *error;
  } lies[] = {
    { 1, 64, 0, "too small" },
    { 0, 65, 0, "too small" },
    { G_MAXSIZE - 8, 64, 0, "too small" },
    { 0, -64, 0, "too small" },
    { 0, G_MAXINT, 0, "too small" },
    { 0, 63, 0, "video meta" },
    { 0, 64, G_MAXUINT, "crop meta" },
  };
  GstVideoInfo info = cf_test_info (GST_VIDEO_FORMAT_GRAY8, 64, 48);
  g_autoptr (GstHarness) harness = start (CF_TEST_NEGATE, &info);
  GstBuffer *buffer = new_with_meta (&info, info.size, lies[__i__].offset, lies[__i__].stride);

  if (lies[__i__].crop_x) {
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

    crop->x = lies[__i__].crop_x, crop->width = crop->height = 8;
  }
  fail_unless_equals_int (gst_harness_push (harness, buffer), GST_FLOW_ERROR);
  cf_test_expect_error (harness->element, lies[__i__].error);
}
GST_END_TEST;

static Suite *
foreign_suite (void)
{
  Suite *suite = suite_create ("memory-foreign");
  TCase *cases = cf_test_case (suite, "foreign");

  tcase_add_loop_test (
      cases, memory_that_returns_is_pinned_until_it_is_freed, 0, CF_TEST_N_LAYOUTS);
  tcase_add_test (cases, pinned_memory_outlives_the_element);
  tcase_add_test (cases, memory_that_cannot_be_pinned_is_staged);
  tcase_add_test (cases, a_pool_gets_its_buffer_back_when_that_has_gone_up);
  tcase_add_loop_test (cases, wrapped_memory_is_never_pinned, 0, 2);
  tcase_add_test (cases, fd_memory_is_never_pinned);
  tcase_add_test (cases, a_pool_of_four_is_not_starved);
  tcase_add_loop_test (cases, rows_may_run_upwards_or_split_samples, 0, 2);
  tcase_add_test (cases, a_crop_meta_cuts_the_frame_out);
  tcase_add_loop_test (cases, a_meta_that_lies_is_an_error, 0, 7);
  return suite;
}

CF_TEST_MAIN (foreign)
