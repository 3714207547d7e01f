#include "runtime/completions.h"

#include "support/support.h"

#define QUEUES 24

typedef struct {
  CfCompletions *queue;
  guint added, finished;
} Owner;

typedef struct {
  Owner *owner;
  guint place;
} Ticket;

static void
take_turn (gpointer data, const GError *error)
{
  g_autofree Ticket *ticket = data;

  g_assert_no_error (error);
  g_assert_cmpuint (ticket->place, ==, ticket->owner->finished);
  ticket->owner->finished++;
}

GST_START_TEST (each_runs_once_and_in_order)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  Owner owners[QUEUES];

  for (int i = 0; i < QUEUES; i++)
    owners[i] = (Owner){ cf_completions_new () };
  for (int i = 0; i < 3000; i++) {
    Owner *owner = &owners[g_rand_int_range (rand, 0, 1 + __i__ * (QUEUES - 1) / 2)];
    Ticket ticket = { owner, owner->added++ };

    cf_completions_add (owner->queue, NULL, take_turn, g_memdup2 (&ticket, sizeof ticket));
    if (g_rand_int_range (rand, 0, 40) == 0) {
      cf_completions_drain (owner->queue);
      fail_unless_equals_int (owner->finished, owner->added);
    }
  }
  for (int i = 0; i < QUEUES; i++) {
    cf_completions_free (owners[i].queue);
    fail_unless_equals_int (owners[i].finished, owners[i].added);
  }
}
GST_END_TEST

static void
meet (gpointer data, const GError *error)
{
  int *arrived = data;

  g_atomic_int_inc (arrived);
  while (g_atomic_int_get (arrived) < QUEUES)
    g_usleep (100);
}

/* An application's handler of one element's message may wait for another's. */
GST_START_TEST (one_that_blocks_holds_up_no_other_queue)
{
  CfCompletions *queues[QUEUES];
  int arrived = 0;

  for (int i = 0; i < QUEUES; i++) {
    queues[i] = cf_completions_new ();
    cf_completions_add (queues[i], NULL, meet, &arrived);
  }
  for (int i = 0; i < QUEUES; i++)
    cf_completions_free (queues[i]);
  fail_unless_equals_int (arrived, QUEUES);
}
GST_END_TEST

static Suite *
completions_suite (void)
{
  Suite *suite = suite_create ("completions");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, each_runs_once_and_in_order, 0, 3);
  tcase_add_test (cases, one_that_blocks_holds_up_no_other_queue);
  return suite;
}

CF_TEST_MAIN (completions)
