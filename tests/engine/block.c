/* The state machine of frame memory. Copies stand in for kernels, so that it runs on any device. */
#include "runtime/block.h"

#include "support/support.h"

#define SIZE 1000
#define STREAMS 3
#define BLOCKS 3

static CfDevice *device;
static CfStream *streams[STREAMS];
static gsize uploaded, downloaded;

static void
set_up (void)
{
  device = cf_test_device_open ();
  for (int i = 0; i < STREAMS; i++)
    streams[i] = device->ops->new_stream (device, NULL);
  uploaded = downloaded = 0;
}

static void
tear_down (void)
{
  for (int i = 0; i < STREAMS; i++)
    device->ops->free_stream (device, streams[i]);
  cf_block_drop_spares (device);
  fail_unless_equals_uint64 (cf_device_usage (device).bytes[CF_MEMORY_PINNED], 0);
  fail_unless_equals_uint64 (cf_device_usage (device).bytes[CF_MEMORY_DEVICE], 0);
  cf_device_unref (device);
  g_unsetenv ("CUDAFILTERS_PINNED_MIB");
}

static CfSpans *
spans_of (CfSpan span)
{
  CfSpans *spans = cf_spans_new ();

  cf_spans_add (spans, span);
  return spans;
}

static void
fill_on_host (CfBlock *block, CfSpan span, int value)
{
  uint8_t *data = cf_block_map (block, TRUE, &downloaded, NULL);

  g_assert_nonnull (data);
  memset (data + span.begin, value, span.end - span.begin);
  cf_block_unmap (block, TRUE);
}

static void
assert_holds (CfBlock *block, const uint8_t expected[SIZE])
{
  const uint8_t *data = cf_block_map (block, FALSE, &downloaded, NULL);

  g_assert_cmpmem (data, SIZE, expected, SIZE);
  cf_block_unmap (block, FALSE);
}

static CfBlock *
new_filled (int value)
{
  CfBlock *block = cf_block_new (device, SIZE);

  fill_on_host (block, (CfSpan){ 0, SIZE }, value);
  return block;
}

static void
assert_filled (CfBlock *block, int value)
{
  uint8_t expected[SIZE];

  assert_holds (block, memset (expected, value, SIZE));
}

/* The upload and the work may go on different streams. */
static void
copy_on_device (CfBlock *to, CfBlock *from, CfSpan span, CfStream *upload, CfStream *work)
{
  g_autoptr (GArray) spans = spans_of (span);
  CfCopy copy = { .to = cf_block_device_data (to, NULL) + span.begin,
    .from = cf_block_device_data (from, NULL) + span.begin,
    .row_bytes = span.end - span.begin,
    .rows = 1 };

  g_assert_true (cf_block_upload (from, spans, upload, &uploaded, NULL));
  g_assert_true (cf_block_begin (from, FALSE, work, NULL) && cf_block_begin (to, TRUE, work, NULL));
  g_assert_true (device->ops->copy (device, work, &copy, NULL));

  g_autoptr (CfFence) fence = cf_fence_record (device, work, CF_EVENT_QUICK, NULL);
  cf_block_end (from, NULL, fence);
  cf_block_end (to, spans, fence);
}

static void
copy_all (CfBlock *to, CfBlock *from)
{
  copy_on_device (to, from, (CfSpan){ 0, SIZE }, streams[0], streams[1]);
}

GST_START_TEST (any_sequence_of_uses_gives_the_right_bytes)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  uint8_t model[BLOCKS][SIZE] = { 0 };
  CfBlock *blocks[BLOCKS];

  /* The last round is on pageable memory. */
  if (__i__ == 3)
    g_setenv ("CUDAFILTERS_PINNED_MIB", "0", TRUE);
  for (int i = 0; i < BLOCKS; i++)
    blocks[i] = new_filled (0);

  for (int step = 0; step < 4000; step++) {
    int i = g_rand_int_range (rand, 0, BLOCKS),
        other = (i + g_rand_int_range (rand, 1, BLOCKS)) % BLOCKS;
    int begin = g_rand_boolean (rand) ? 0 : g_rand_int_range (rand, 0, SIZE);
    CfSpan span = { begin,
      g_rand_boolean (rand) ? SIZE : g_rand_int_range (rand, begin, SIZE) + 1 };
    CfStream *stream = streams[g_rand_int_range (rand, 0, STREAMS)];

    switch (g_rand_int_range (rand, 0, 10)) {
      case 0:
        assert_holds (blocks[i], model[i]);
        break;
      case 1:
        fill_on_host (blocks[i], span, step);
        memset (model[i] + begin, step, span.end - begin);
        break;
      case 2:
        g_assert_true (cf_block_download (blocks[i], stream, &downloaded, NULL));
        break;
      case 3:
        cf_block_free (blocks[i]);
        blocks[i] = new_filled (step);
        memset (model[i], step, SIZE);
        break;
      case 4:
        cf_block_discard (blocks[i]);
        copy_on_device (blocks[i], blocks[other], (CfSpan){ 0, SIZE }, stream, stream);
        memcpy (model[i], model[other], SIZE);
        break;
      default:
        copy_on_device (blocks[i], blocks[other], span, streams[step % STREAMS], stream);
        memcpy (model[i] + begin, model[other] + begin, span.end - begin);
    }
  }
  for (int i = 0; i < BLOCKS; i++) {
    assert_holds (blocks[i], model[i]);
    cf_block_free (blocks[i]);
  }
}
GST_END_TEST

GST_START_TEST (only_stale_bytes_cross_the_bus)
{
  CfBlock *first = new_filled (1), *second = new_filled (1), *third = new_filled (1);

  copy_on_device (second, first, (CfSpan){ 100, 300 }, streams[0], streams[1]);
  copy_on_device (third, second, (CfSpan){ 100, 300 }, streams[0], streams[1]);
  fail_unless_equals_int (uploaded, 200);
  copy_on_device (third, first, (CfSpan){ 200, 350 }, streams[0], streams[1]);
  fail_unless_equals_int (uploaded, 250);

  assert_filled (first, 1);
  fail_unless_equals_int (downloaded, 0);
  assert_filled (third, 1);
  assert_filled (third, 1);
  fail_unless_equals_int (downloaded, 250);

  cf_block_discard (second);
  fill_on_host (second, (CfSpan){ 0, SIZE }, 2);
  fail_unless_equals_int (downloaded, 250);

  cf_block_free (first);
  cf_block_free (second);
  cf_block_free (third);
}
GST_END_TEST

GST_START_TEST (nothing_waits_before_a_map)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () == CF_TEST_LATE, "only the late device counts its work");
  CfBlock *from = new_filled (7), *to = new_filled (0);

  copy_all (to, from);
  fail_unless (cf_block_download (to, streams[2], &downloaded, NULL));
  fail_unless_equals_int (cf_late_counts ().pending, 3);
  assert_filled (to, 7);
  fail_unless_equals_int (cf_late_counts ().pending, 0);
  cf_block_free (from);
  cf_block_free (to);
}
GST_END_TEST

GST_START_TEST (a_block_that_stays_mapped_is_uploaded_again)
{
  CfBlock *from = new_filled (1), *to = new_filled (0);
  uint8_t *data = cf_block_map (from, TRUE, &downloaded, NULL);

  copy_all (to, from);
  assert_filled (to, 1);
  memset (data, 2, SIZE);
  copy_all (to, from);
  assert_filled (to, 2);
  cf_block_unmap (from, TRUE);
  cf_block_free (from);
  cf_block_free (to);
}
GST_END_TEST

GST_START_TEST (spare_blocks_are_reused_and_bounded)
{
  CfBlock *blocks[100];

  for (int i = 0; i < 50; i++)
    cf_block_free (cf_block_new (device, SIZE + i));
  fail_unless_equals_int (cf_device_usage (device).allocations, 1);

  guint64 one_block = cf_device_usage (device).bytes[CF_MEMORY_PINNED];
  for (gsize i = 0; i < G_N_ELEMENTS (blocks); i++)
    blocks[i] = cf_block_new (device, SIZE);
  for (gsize i = 0; i < G_N_ELEMENTS (blocks); i++)
    cf_block_free (blocks[i]);
  fail_unless (cf_device_usage (device).bytes[CF_MEMORY_PINNED] <= 64 * one_block);
}
GST_END_TEST

GST_START_TEST (pinned_memory_has_a_limit)
{
  g_setenv ("CUDAFILTERS_PINNED_MIB", "1", TRUE);

  CfBlock *first = cf_block_new (device, 700000), *second = cf_block_new (device, 700000);
  fail_unless (cf_block_is_pinned (first));
  fail_if (cf_block_is_pinned (second));

  /* A spare of another size gives way. */
  cf_block_free (first);
  first = cf_block_new (device, 900000);
  fail_unless (cf_block_is_pinned (first));
  cf_block_free (first);
  cf_block_free (second);
}
GST_END_TEST

GST_START_TEST (a_failed_download_fails_the_map_and_can_be_repeated)
{
  CF_TEST_SKIP_UNLESS (cf_test_backend () != CF_TEST_CPU, "the CPU has no calls that fail");

  for (guint nth = 1, failures = 1; failures > 0; nth++) {
    CfBlock *from = new_filled ((int) nth), *to = new_filled (0);
    g_autoptr (GError) error = NULL;

    copy_all (to, from);
    cf_fault_inject (CF_FAULT_ANY, nth);
    if (cf_block_map (to, FALSE, &downloaded, &error))
      cf_block_unmap (to, FALSE);
    failures = cf_fault_clear ();
    fail_unless_equals_int (error != NULL, failures);
    fail_if (cf_block_is_mapped (to));
    assert_filled (to, (int) nth);
    cf_block_free (from);
    cf_block_free (to);
  }
}
GST_END_TEST

static Suite *
block_suite (void)
{
  Suite *suite = suite_create ("block");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_checked_fixture (cases, set_up, tear_down);
  tcase_add_loop_test (cases, any_sequence_of_uses_gives_the_right_bytes, 0, 4);
  tcase_add_test (cases, only_stale_bytes_cross_the_bus);
  tcase_add_test (cases, nothing_waits_before_a_map);
  tcase_add_test (cases, a_block_that_stays_mapped_is_uploaded_again);
  tcase_add_test (cases, spare_blocks_are_reused_and_bounded);
  tcase_add_test (cases, pinned_memory_has_a_limit);
  tcase_add_test (cases, a_failed_download_fails_the_map_and_can_be_repeated);
  return suite;
}

CF_TEST_MAIN (block)
