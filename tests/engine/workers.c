#include "runtime/workers.h"

#include "support/support.h"
#include "support/usage.h"

#define MAX_ITEMS 300

typedef struct {
  int items, grain, count;
  int *visits, *busy;
} Job;

static void
visit (const void *data, int begin, int end, int worker)
{
  const Job *job = data;

  g_assert_cmpint (worker, <, job->count);
  g_assert_cmpint (g_atomic_int_add (&job->busy[worker], 1), ==, 0);
  g_assert_cmpint (begin % job->grain, ==, 0);
  g_assert_cmpint (end, ==, MIN (begin + job->grain, job->items));
  for (int i = begin; i < end; i++)
    job->visits[i]++;
  g_atomic_int_add (&job->busy[worker], -1);
}

static const guint counts[] = { 0, 1, 2, 7, CF_MAX_WORKERS };

GST_START_TEST (handle_each_item_once_in_fixed_parts)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  CfWorkers *workers = cf_workers_new (counts[__i__]);

  for (int round = 0; round < 100; round++) {
    int visits[MAX_ITEMS] = { 0 }, busy[CF_MAX_WORKERS] = { 0 };
    Job job = { round ? g_rand_int_range (rand, 1, MAX_ITEMS) : 0, g_rand_int_range (rand, 1, 40),
      cf_workers_count (workers), visits, busy };

    cf_workers_run (workers, job.items, job.grain, visit, &job);
    for (int i = 0; i < MAX_ITEMS; i++)
      g_assert_cmpint (visits[i], ==, i < job.items);
  }
  cf_workers_free (workers);
}
GST_END_TEST

static void
meet (const void *data, int begin, int end, int worker)
{
  int *arrived = *(int *const *) data;

  g_atomic_int_inc (arrived);
  while (g_atomic_int_get (arrived) < 3)
    g_usleep (100);
}

/* With fewer threads, this would hang. */
GST_START_TEST (run_at_the_same_time)
{
  CfWorkers *workers = cf_workers_new (3);
  int arrived = 0;

  cf_workers_run (workers, 3, 1, meet, &(int *){ &arrived });
  fail_unless_equals_int (arrived, 3);
  cf_workers_free (workers);
}
GST_END_TEST

#define USERS 16

static gpointer
run_rounds (gpointer workers)
{
  for (int round = 0; round < 50; round++) {
    int visits[MAX_ITEMS] = { 0 }, busy[CF_MAX_WORKERS] = { 0 };
    Job job = { MAX_ITEMS, 7, cf_workers_count (workers), visits, busy };

    cf_workers_run (workers, job.items, job.grain, visit, &job);
    for (int i = 0; i < MAX_ITEMS; i++)
      g_assert_cmpint (visits[i], ==, 1);
  }
  return NULL;
}

GST_START_TEST (all_users_share_the_same_threads)
{
  int before = cf_test_usage ().threads;
  CfWorkers *workers[USERS];
  GThread *users[USERS];

  for (int i = 0; i < USERS; i++)
    users[i] = g_thread_new (NULL, run_rounds, workers[i] = cf_workers_new (8));
  for (int i = 0; i < USERS; i++)
    g_thread_join (users[i]);
  /* A sanitizer may start one of its own. */
  g_assert_cmpint (cf_test_usage ().threads - before, <=, 7 + 1);
  for (int i = 0; i < USERS; i++)
    cf_workers_free (workers[i]);
}
GST_END_TEST

static Suite *
workers_suite (void)
{
  Suite *suite = suite_create ("workers");
  TCase *cases = cf_test_case (suite, "general");

  tcase_add_loop_test (cases, handle_each_item_once_in_fixed_parts, 0, G_N_ELEMENTS (counts));
  tcase_add_test (cases, run_at_the_same_time);
  tcase_add_test (cases, all_users_share_the_same_threads);
  return suite;
}

CF_TEST_MAIN (workers)
