#include "files/batch-plan.h"

#include <sys/stat.h>

#include "failure.h"
#include "photos/names.h"
#include "photos/photo.h"
#include "video/container.h"

#define SUFFIX "-dehazed"
#define COMPARISON_SUFFIX "-before-after.png"

static void
task_free (gpointer data)
{
  Task *task = data;

  address_free (task->address);
  g_free (task->output);
  g_free (task->comparison);
  g_clear_error (&task->error);
  g_free (task);
}

static Task *
add_task (BatchPlan *plan, Address *address, char *output, gboolean is_in_folder)
{
  Task *task = g_new (Task, 1);

  *task = (Task){ address, output, is_in_folder };
  g_ptr_array_add (plan->tasks, task);
  return task;
}

static gboolean
is_same_file (const char *a, const char *b)
{
  struct stat first, second;

  return stat (a, &first) == 0 && stat (b, &second) == 0 && first.st_dev == second.st_dev &&
      first.st_ino == second.st_ino;
}

static gboolean
output_is_folder (const Options *options)
{
  return options->inputs[1] || g_str_has_suffix (options->output, "/") ||
      g_file_test (options->output, G_FILE_TEST_IS_DIR);
}

static char *
name_output (const Options *options, const Address *address, const char *extension)
{
  if (options->output && !output_is_folder (options))
    return g_strdup (options->output);

  g_autofree char *base = address_basename (address);
  const char *stem = base ? base : address->name;
  int length = base ? (int) (path_extension (base) - base) : (int) strlen (stem);
  g_autofree char *name = g_strdup_printf ("%.*s" SUFFIX "%s", length, stem, extension);

  if (options->output)
    return g_build_filename (options->output, name, NULL);
  if (address->type != ADDRESS_PATH)
    return g_steal_pointer (&name);
  return g_strdup_printf (
      "%.*s%s", (int) (strlen (address->location) - strlen (base)), address->location, name);
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

static GPtrArray *
list_folder (const char *path, GError **error)
{
  g_autoptr (GDir) folder = g_dir_open (path, 0, error);
  GPtrArray *names = g_ptr_array_new_with_free_func (g_free);

  for (const char *name; folder && (name = g_dir_read_name (folder));)
    g_ptr_array_add (names, g_strdup (name));
  g_ptr_array_sort (names, compare_names);
  return names;
}

static void
add_folder (BatchPlan *plan, const char *input, const char *output, const char *output_root)
{
  GError *error = NULL;
  g_autoptr (GPtrArray) names = list_folder (input, &error);

  if (error)
    add_task (plan, address_new (input), NULL, TRUE)->error = error;
  for (guint i = 0; i < names->len; i++) {
    g_autofree char *from = g_build_filename (input, names->pdata[i], NULL);
    g_autofree char *to = g_build_filename (output, names->pdata[i], NULL);
    gboolean is_folder = g_file_test (from, G_FILE_TEST_IS_DIR);
    gboolean is_hidden = g_str_has_prefix (names->pdata[i], ".");

    if (is_folder && is_same_file (from, output_root))
      continue;
    /* Hidden files are the system's, such as the "._IMG_1.JPG" that macOS leaves on a card. A link
     * to a folder may lead in a circle. */
    if (is_folder && !is_hidden && !g_file_test (from, G_FILE_TEST_IS_SYMLINK))
      add_folder (plan, from, to, output_root);
    else if (!is_folder && !is_hidden && (name_is_of_photo (from) || container_is_clip_name (from)))
      add_task (plan, address_new (from), g_steal_pointer (&to), TRUE);
    else
      plan->other_files++;
  }
}

static char *
name_output_folder (const Options *options, const char *input)
{
  g_autofree char *whole = g_canonicalize_filename (input, NULL);
  g_autofree char *name = g_path_get_basename (whole);
  g_autofree char *given = g_path_get_basename (input);

  if (options->output)
    return g_build_filename (options->output, options->inputs[1] ? name : NULL, NULL);
  if (!g_str_equal (given, name))
    return g_strconcat (whole, SUFFIX, NULL);
  return g_strdup_printf ("%.*s%s" SUFFIX, (int) (g_strrstr (input, name) - input), input, name);
}

/* NULL if there is no such file. */
static char *
file_identity (const char *path)
{
  struct stat status;

  return stat (path, &status) != 0
      ? NULL
      : g_strdup_printf ("%ju:%ju", (uintmax_t) status.st_dev, (uintmax_t) status.st_ino);
}

static void
protect (BatchPlan *plan, const char *input)
{
  char *identity = file_identity (input);

  if (identity)
    g_hash_table_add (plan->inputs, identity);
}

/* Takes a name for a file to be written. Fails if it is an input, or is taken. */
static gboolean
claim (BatchPlan *plan, const char *path, GError **error)
{
  g_autofree char *existing = file_identity (path);

  if (existing && g_hash_table_contains (plan->inputs, existing))
    return fail (error, "Its result, %s, would replace an input", path);
  return g_hash_table_add (plan->outputs, g_canonicalize_filename (path, NULL)) ||
      fail (error, "Its result, %s, would replace that of another input", path);
}

/* Takes the name of the result with @ending in place of its extension, or else after it: the two
 * halves of a Live Photo differ only there. */
static char *
claim_with_ending (BatchPlan *plan, const char *output, const char *ending, GError **error)
{
  g_autofree char *stem = g_strndup (output, path_extension (output) - output);

  if (g_str_equal (ending, COMPARISON_SUFFIX) && g_str_has_suffix (stem, SUFFIX))
    stem[strlen (stem) - strlen (SUFFIX)] = '\0';

  g_autofree char *plain = g_strconcat (stem, ending, NULL);
  g_autofree char *longer = g_strconcat (stem, path_extension (output), ending, NULL);

  return claim (plan, plain, NULL)  ? g_steal_pointer (&plain)
      : claim (plan, longer, error) ? g_steal_pointer (&longer)
                                    : NULL;
}

static gboolean
claim_further_names (BatchPlan *plan, Task *task, GError **error)
{
  if ((task->becomes_jpeg = photo_lacks_encoder (task->output))) {
    g_autofree char *wanted = task->output;

    if (!(task->output = claim_with_ending (plan, wanted, ".jpg", error)))
      return FALSE;
  }
  if (plan->options->before_after)
    task->comparison = claim_with_ending (plan, task->output, COMPARISON_SUFFIX, error);
  return !plan->options->before_after || task->comparison;
}

gboolean
batch_plan_name_results (BatchPlan *plan, Task *task, const char *extension, GError **error)
{
  task->output = name_output (plan->options, task->address, extension);
  return claim (plan, task->output, error) && claim_further_names (plan, task, error);
}

static void
claim_outputs (BatchPlan *plan)
{
  Task **tasks = (Task **) plan->tasks->pdata;

  if (plan->options->logo)
    protect (plan, plan->options->logo);
  for (guint i = 0; i < plan->tasks->len; i++)
    protect (plan, tasks[i]->address->location);
  for (guint i = 0; i < plan->tasks->len; i++) {
    if (tasks[i]->output)
      claim (plan, tasks[i]->output, &tasks[i]->error);
  }
  for (guint i = 0; i < plan->tasks->len; i++) {
    if (tasks[i]->output && !tasks[i]->error)
      claim_further_names (plan, tasks[i], &tasks[i]->error);
  }
}

gboolean
batch_plan_init (BatchPlan *plan, const Options *options, GError **error)
{
  *plan = (BatchPlan){ options, g_ptr_array_new_with_free_func (task_free) };
  plan->inputs = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  plan->outputs = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (char **input = options->inputs; *input; input++) {
    g_autoptr (Address) address = address_new (*input);
    const char *path = address->location;

    if (address->type == ADDRESS_PATH && g_file_test (path, G_FILE_TEST_IS_DIR)) {
      g_autofree char *output = name_output_folder (options, path);

      if (is_same_file (path, output))
        return fail (error, "The results would replace the files in %s: name another folder", path);
      plan->has_folder = TRUE;
      add_folder (plan, path, output, output);
    } else {
      char *output = address->type == ADDRESS_PATH
          ? name_output (options, address, path_extension (path))
          : NULL;

      add_task (plan, g_steal_pointer (&address), output, FALSE);
    }
  }
  claim_outputs (plan);
  return TRUE;
}

void
batch_plan_clear (BatchPlan *plan)
{
  g_clear_pointer (&plan->tasks, g_ptr_array_unref);
  g_clear_pointer (&plan->inputs, g_hash_table_unref);
  g_clear_pointer (&plan->outputs, g_hash_table_unref);
}
