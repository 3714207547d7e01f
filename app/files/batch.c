#include "files/batch.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "console.h"
#include "failure.h"
#include "files/batch-plan.h"
#include "files/job.h"
#include "options.h"
#include "stop.h"

/* A photo's codec runs on one thread, and each photo under way holds several copies of itself. */
#define MOST_PHOTOS_AT_ONCE 8

typedef struct {
  GMutex lock;
  Progress progress;
  guint total, written, skipped, failed;
  BatchPlan *plan;
} Batch;

static gboolean
exists (const char *path)
{
  struct stat status;

  return lstat (path, &status) == 0;
}

static gboolean
check_free (const char *path, GError **error)
{
  if (!exists (path))
    return TRUE;
  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return fail (error, "%s exists, and is not a file", path);
  return options.overwrite || fail (error, "%s exists; --overwrite replaces it", path);
}

static char *
name_remote_output (const Address *address, const Source *source)
{
  g_autofree char *base = address_basename (address);
  const Kind *kind = source->is_live || !source->kind ? kind_from_name ("any.mkv") : source->kind;
  g_autofree char *extension = base && kind_from_name (base) == kind
      ? g_strdup (path_extension (base))
      : g_strdup_printf (".%.*s", (int) strcspn (kind->extensions, ","), kind->extensions);

  return batch_plan_name_output (address, extension);
}

static char *
name_comparison (const char *output)
{
  g_autofree char *stem = g_strndup (output, path_extension (output) - output);

  if (g_str_has_suffix (stem, "-dehazed"))
    stem[strlen (stem) - strlen ("-dehazed")] = '\0';
  return g_strconcat (stem, "-before-after.png", NULL);
}

/* With its input's extension, a result has its input's kind, even if that name is wrong for it. */
static const Kind *
choose_kind (const Task *task, const Source *source, GError **error)
{
  const char *extension = path_extension (task->output);
  gboolean is_same = task->address->type == ADDRESS_PATH &&
      g_ascii_strcasecmp (extension, path_extension (task->address->location)) == 0;
  const Kind *kind = is_same ? source->kind : kind_from_name (task->output);

  if (!kind && is_same)
    fail (error, "Its kind of file cannot be written: name another with -o, such as clear.mkv");
  else if (!kind)
    fail (error, "No kind of file that can be written ends in \"%s\"; a folder's name ends in /",
        extension);
  else if ((kind->muxer == NULL) != source_is_photo (source))
    fail (error, kind->muxer ? "A photo cannot become a clip" : "A clip cannot become a photo");
  else
    return kind;
  return NULL;
}

/* A result is no more public than its input. */
static mode_t
choose_mode (const Address *address)
{
  struct stat status;

  return address->type == ADDRESS_PATH && stat (address->location, &status) == 0
      ? (status.st_mode & 0666) | 0600
      : 0666;
}

static gboolean
claim (Batch *batch, const char *path, GError **error)
{
  g_mutex_lock (&batch->lock);
  gboolean claimed = batch_plan_claim (batch->plan, path, error);
  g_mutex_unlock (&batch->lock);
  return claimed;
}

static gboolean
dehaze (Batch *batch, Task *task, GError **error)
{
  g_autoptr (Source) source = source_open (task->address, error);

  if (!source)
    return FALSE;
  if (!task->output) {
    task->output = name_remote_output (task->address, source);
    if (!claim (batch, task->output, error))
      return FALSE;
  }

  g_autofree char *comparison = options.before_after ? name_comparison (task->output) : NULL;
  Job job = { source, task->address->label, choose_kind (task, source, error), task->output,
    comparison, choose_mode (task->address) };

  return job.kind && check_free (job.path, error) &&
      (!comparison || (claim (batch, comparison, error) && check_free (comparison, error))) &&
      (source_is_photo (source) ? photo_write : clip_write) (&job, error);
}

static void
run_task (gpointer data, gpointer user_data)
{
  Task *task = data;
  Batch *batch = user_data;
  guint *count;

  if (stop_is_requested ())
    return;
  if (!task->error && task->is_in_folder && !options.overwrite && exists (task->output)) {
    count = &batch->skipped;
  } else if (!task->error && dehaze (batch, task, &task->error)) {
    count = &batch->written;
  } else if (task->error) {
    console_warn ("Cannot dehaze %s: %s", task->address->label, task->error->message);
    count = &batch->failed;
  } else {
    return;
  }

  g_mutex_lock (&batch->lock);
  (*count)++;
  if (batch->total > 1 && count != &batch->skipped) {
    guint done = batch->written + batch->failed;

    progress_show (&batch->progress, done, (double) done / (batch->total - batch->skipped));
  }
  g_mutex_unlock (&batch->lock);
}

static gboolean
is_named_as_photo (const Task *task)
{
  const Kind *kind = kind_from_name (task->address->location);

  return task->output && kind && !kind->muxer;
}

/* Clips go one at a time, since their codecs use every core. */
static void
run_tasks (Batch *batch, const GPtrArray *tasks)
{
  g_autoptr (GPtrArray) clips = g_ptr_array_new ();
  GThreadPool *photos = g_thread_pool_new (
      run_task, batch, MIN (g_get_num_processors (), MOST_PHOTOS_AT_ONCE), TRUE, NULL);

  for (guint i = 0; i < tasks->len; i++) {
    if (is_named_as_photo (tasks->pdata[i]))
      g_thread_pool_push (photos, tasks->pdata[i], NULL);
    else
      g_ptr_array_add (clips, tasks->pdata[i]);
  }
  g_thread_pool_free (photos, FALSE, TRUE);
  g_ptr_array_foreach (clips, run_task, batch);
}

static void
print_summary (const Batch *batch, const BatchPlan *plan)
{
  console_say (
      "%u dehazed, %u skipped as done already, %u failed, %u left alone as neither photo nor clip",
      batch->written, batch->skipped, batch->failed, plan->other_files);
  for (guint i = 0; i < plan->tasks->len; i++) {
    const Task *task = plan->tasks->pdata[i];

    if (task->error)
      console_say ("Failed: %s: %s", task->address->label, task->error->message);
  }
}

int
batch_run (void)
{
  g_autoptr (GError) error = NULL;
  g_auto (BatchPlan) plan = { 0 };

  if (!batch_plan_init (&plan, &error)) {
    console_warn ("%s", error->message);
    return EXIT_FAILURE;
  }

  Batch batch = {
    .progress = progress_start ("All files", "files"), .total = plan.tasks->len, .plan = &plan
  };

  run_tasks (&batch, plan.tasks);
  if (plan.has_folder || batch.total > 1)
    print_summary (&batch, &plan);
  if (batch.written + batch.skipped + batch.failed < batch.total)
    console_warn ("Interrupted. Nothing unfinished was kept");
  else if (batch.total == 0)
    console_warn ("No photo or clip was found");
  return batch.total > 0 && batch.written + batch.skipped == batch.total ? EXIT_SUCCESS
                                                                         : EXIT_FAILURE;
}
