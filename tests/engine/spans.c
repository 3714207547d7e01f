#include "runtime/spans.h"

#include "support/support.h"

#include <stdbool.h>

#define BYTES 96

static void
assert_equals_flags (const CfSpans *spans, const bool flags[BYTES])
{
  bool found[BYTES] = { 0 };

  for (guint i = 0; i < spans->len; i++) {
    CfSpan span = cf_spans_index (spans, i);

    if (span.begin >= span.end || (i > 0 && span.begin <= cf_spans_index (spans, i - 1).end))
      ck_abort_msg ("span %u is empty, out of order, or touches the one before", i);
    memset (found + span.begin, true, span.end - span.begin);
  }
  if (memcmp (found, flags, sizeof found) != 0)
    ck_abort_msg ("the spans hold other bytes than were added");
}

GST_START_TEST (behave_as_a_set_of_bytes)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  g_autoptr (GArray) spans = cf_spans_new ();
  bool flags[BYTES] = { 0 };

  for (int step = 0; step < 20000; step++) {
    gsize begin = g_rand_int_range (rand, 0, BYTES);
    gsize length = g_rand_int_range (rand, 0, step % 8 ? 8 : BYTES);
    CfSpan span = { begin, MIN (begin + length, BYTES) };
    bool adds = g_rand_boolean (rand);

    (adds ? cf_spans_add : cf_spans_remove) (spans, span);
    memset (flags + span.begin, adds, span.end - span.begin);
    assert_equals_flags (spans, flags);
  }
}
GST_END_TEST

static Suite *
spans_suite (void)
{
  Suite *suite = suite_create ("spans");

  tcase_add_test (cf_test_case (suite, "general"), behave_as_a_set_of_bytes);
  return suite;
}

CF_TEST_MAIN (spans)
