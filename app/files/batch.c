#include "files/batch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "console.h"
#include "files/draft.h"
#include "files/task.h"
#include "files/worker.h"
#include "photos/names.h"
#include "photos/photo.h"
#include "stop.h"

/* A photo's codec runs on one thread. */
#define MOST_PHOTOS_AT_ONCE 16

/* A worker tells its parent of each task through these. */
typedef struct {
  gboolean is_running;
  Outcome outcome;
  char cause[1000];
} Record;

typedef struct {
  Options options;
  BatchPlan plan;
  guint total;
  Record *records;
  guint first, end; /* the tasks for the next worker */

  GMutex lock;
  Progress progress;
  guint counts[OUTCOME_FAILED + 1];
} Batch;

static Task *
task_of (const Batch *batch, const Record *record)
{
  return batch->plan.tasks->pdata[record - batch->records];
}

static void
count_outcomes (Batch *batch)
{
  memset (batch->counts, 0, sizeof batch->counts);
  for (guint i = 0; i < batch->total; i++)
    batch->counts[batch->records[i].outcome]++;
}

static void
record_failure (const Batch *batch, Record *record, const char *cause)
{
  console_warn ("Cannot dehaze %s: %s", task_of (batch, record)->address->label, cause);
  g_strlcpy (record->cause, cause, sizeof record->cause);
  record->outcome = OUTCOME_FAILED;
}

static void
run_task (gpointer data, gpointer user_data)
{
  Record *record = data;
  Batch *batch = user_data;
  g_autoptr (GError) error = NULL;

  if (stop_is_requested ())
    return;
  record->is_running = TRUE;
  record->outcome = task_run (&batch->plan, task_of (batch, record), &error);
  if (error)
    record_failure (batch, record, error->message);
  record->is_running = FALSE;

  g_mutex_lock (&batch->lock);
  batch->counts[record->outcome]++;
  if (batch->total > 1 && record->outcome != OUTCOME_SKIPPED) {
    guint done = batch->counts[OUTCOME_WRITTEN] + batch->counts[OUTCOME_FAILED];

    progress_show (
        &batch->progress, done, (double) done / (batch->total - batch->counts[OUTCOME_SKIPPED]));
  }
  g_mutex_unlock (&batch->lock);
}

static gboolean
is_named_as_photo (const Task *task)
{
  return task->address->type == ADDRESS_PATH && name_is_of_photo (task->address->location);
}

/* Clips go one at a time, since their codecs use every core. */
static void
run_tasks (Batch *batch)
{
  g_autoptr (GPtrArray) in_turn = g_ptr_array_new ();
  guint threads =
      MIN (MIN (g_get_num_processors (), MOST_PHOTOS_AT_ONCE), batch->end - batch->first);
  GThreadPool *photos =
      threads > 1 ? g_thread_pool_new (run_task, batch, threads, TRUE, NULL) : NULL;

  for (Record *record = batch->records + batch->first; record < batch->records + batch->end;
       record++) {
    if (record->outcome == OUTCOME_NONE && photos && is_named_as_photo (task_of (batch, record)))
      g_thread_pool_push (photos, record, NULL);
    else if (record->outcome == OUTCOME_NONE)
      g_ptr_array_add (in_turn, record);
  }
  if (photos)
    g_thread_pool_free (photos, FALSE, TRUE);
  g_ptr_array_foreach (in_turn, run_task, batch);
}

static int
work (gpointer data)
{
  Batch *batch = data;
  Options *options = &batch->options;
  g_autoptr (GError) error = NULL;
  CfPicture logo = { 0 };

  if (device_configure ((const char *const *) options->context, &error) &&
      (!options->logo || photo_load_logo (options->logo, &logo, &error))) {
    options->effects.logo = options->logo ? &logo : NULL;
    count_outcomes (batch);
    run_tasks (batch);
    options->effects.logo = NULL;
  } else {
    console_warn ("%s", error->message);
  }
  g_free (logo.data[0]);
  device_close_all ();
  return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int
run_worker (Batch *batch, guint first, guint end)
{
  batch->first = first;
  batch->end = end;
  return worker_run (work, batch);
}

/* Whether its worker died under it. This clears away what it has left. */
static gboolean
was_cut_off (const Batch *batch, Record *record)
{
  const char *output = task_of (batch, record)->output;

  if (!record->is_running)
    return FALSE;
  if (output)
    draft_remove_if_abandoned (output);
  record->is_running = FALSE;
  return TRUE;
}

static void
record_crash (const Batch *batch, Record *record, int status)
{
  g_autofree char *cause = g_strdup_printf ("It crashed, or ran out of memory (%s)",
      WIFSIGNALED (status) ? g_strsignal (WTERMSIG (status)) : "an early exit");

  record_failure (batch, record, cause);
}

/* After a crash, each file that was under way gets a worker to itself, which shows whose it was.
 * Returns whether the last worker ended well. */
static gboolean
run_in_workers (Batch *batch)
{
  for (;;) {
    int status = run_worker (batch, 0, batch->total);
    g_autoptr (GArray) suspects = g_array_new (FALSE, FALSE, sizeof (guint));

    for (guint i = 0; i < batch->total; i++) {
      if (was_cut_off (batch, &batch->records[i]))
        g_array_append_val (suspects, i);
    }
    if (suspects->len == 0 || stop_is_requested ())
      return status == 0;
    for (guint n = 0; n < suspects->len; n++) {
      guint i = g_array_index (suspects, guint, n);

      if (suspects->len > 1)
        status = run_worker (batch, i, i + 1);
      if (suspects->len == 1 || was_cut_off (batch, &batch->records[i]))
        record_crash (batch, &batch->records[i], status);
    }
  }
}

static void
print_summary (const Batch *batch)
{
  console_say ("%u dehazed, %u skipped as done already, %u failed, %u left alone as hidden, or "
               "neither photo nor clip",
      batch->counts[OUTCOME_WRITTEN], batch->counts[OUTCOME_SKIPPED], batch->counts[OUTCOME_FAILED],
      batch->plan.other_files);
  for (const Record *record = batch->records; record < batch->records + batch->total; record++) {
    if (record->outcome == OUTCOME_FAILED)
      console_say ("Failed: %s: %s", task_of (batch, record)->address->label, record->cause);
  }
}

static int
run_plan (Batch *batch)
{
  batch->end = batch->total = batch->plan.tasks->len;
  batch->records = worker_share ((batch->total + 1) * sizeof (Record));
  batch->progress = progress_start ("All files", "files");

  /* A lone clip or camera has no other file to spare. */
  gboolean has_ended_well = batch->total == 1 && !is_named_as_photo (batch->plan.tasks->pdata[0])
      ? work (batch) == EXIT_SUCCESS
      : run_in_workers (batch);

  count_outcomes (batch);
  if (batch->plan.has_folder || batch->total > 1)
    print_summary (batch);
  if (batch->counts[OUTCOME_NONE] > 0 && (has_ended_well || stop_is_requested ()))
    console_warn ("Interrupted. Nothing unfinished was kept");
  else if (batch->total == 0)
    console_warn ("No photo or clip was found");
  return has_ended_well && batch->total > 0 &&
          batch->counts[OUTCOME_WRITTEN] + batch->counts[OUTCOME_SKIPPED] == batch->total
      ? EXIT_SUCCESS
      : EXIT_FAILURE;
}

int
batch_run (void)
{
  g_autoptr (GError) error = NULL;
  Batch batch = { options };
  int status = EXIT_FAILURE;

  if (batch_plan_init (&batch.plan, &batch.options, &error))
    status = run_plan (&batch);
  else
    console_warn ("%s", error->message);
  batch_plan_clear (&batch.plan);
  return status;
}
