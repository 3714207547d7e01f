#include "files/task.h"

#include "cameras/single-file.h"
#include "console.h"
#include "failure.h"
#include "files/clip.h"
#include "files/input-file.h"
#include "photos/names.h"
#include "photos/photo.h"
#include "video/container.h"

typedef enum {
  INPUT_PHOTO,
  INPUT_CLIP,
  INPUT_LIVE,
} InputKind;

static gboolean
exists (const char *path)
{
  struct stat status;

  return lstat (path, &status) == 0;
}

static gboolean
check_free (const FileJob *job, const char *path, GError **error)
{
  if (!path || !exists (path))
    return TRUE;
  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return fail (error, "%s exists, and is not a file", path);
  return job->options->overwrite || fail (error, "%s exists; --overwrite replaces it", path);
}

static gboolean
can_limit_bit_rate (InputKind kind, const char *path)
{
  const Container *container = container_from_name (path);

  return kind == INPUT_LIVE && container && container->codec == AV_CODEC_ID_H264;
}

static gboolean
take_names (FileJob *job, const Task *task, InputKind kind, GError **error)
{
  job->path = task->output;
  job->comparison_path = task->comparison;
  if (kind != INPUT_PHOTO && photo_can_write (job->path) && !name_is_of_photo (job->address->label))
    return fail (error, "A clip cannot become a photo");
  if (job->options->bit_rate && !can_limit_bit_rate (kind, job->path))
    return fail (error, "--bitrate works only on a camera's H.264: use --quality");
  return check_free (job, job->path, error) && check_free (job, job->comparison_path, error);
}

static gboolean
write_photo (FileJob *job, const Task *task, GBytes *file, GError **error)
{
  if (!take_names (job, task, INPUT_PHOTO, error) || !photo_write (job, file, error))
    return FALSE;
  if (task->becomes_jpeg)
    console_warn ("%s: it became a JPEG, since libheif has no encoder", job->address->label);
  return TRUE;
}

static gboolean
write_local (FileJob *job, const Task *task, GError **error)
{
  const char *path = job->address->location;
  g_autoptr (GBytes) file = input_file_map (path, error);

  if (!file || !name_check_readable (path, error))
    return FALSE;
  if (photo_recognize (path, file))
    return write_photo (job, task, file, error);
  g_clear_pointer (&file, g_bytes_unref);
  return take_names (job, task, INPUT_CLIP, error) && clip_write_file (job, NULL, error);
}

/* The URL's own extension if it is one of these, which have commas between them, or the first. */
static gboolean
name_remote_results (BatchPlan *plan, Task *task, const char *extensions, GError **error)
{
  g_autofree char *base = address_basename (task->address);
  g_autofree char *extension = base && name_has_extension (base, extensions)
      ? g_strdup (path_extension (base))
      : g_strdup_printf (".%.*s", (int) strcspn (extensions, ","), extensions);

  return batch_plan_name_results (plan, task, extension, error);
}

static gboolean
write_remote (FileJob *job, BatchPlan *plan, Task *task, GError **error)
{
  g_autofree char *base = address_basename (task->address);
  const char *name = base ? base : "";
  g_autoptr (Connection) connection = name_check_readable (name, error)
      ? connection_open (task->address, job->options, NULL, error)
      : NULL;

  if (!connection)
    return FALSE;
  if (connection->is_photo) {
    g_autoptr (GBytes) file = connection_read_all (connection, error);
    const char *extensions = file ? photo_extensions (file, error) : NULL;

    return extensions && name_remote_results (plan, task, extensions, error) &&
        write_photo (job, task, file, error);
  }

  const Container *container =
      connection->is_live ? NULL : container_from_content (connection->container->iformat, name);

  return name_remote_results (plan, task, container ? container->extensions : "mkv", error) &&
      take_names (job, task, connection->is_live ? INPUT_LIVE : INPUT_CLIP, error) &&
      (connection->is_live ? camera_write_file : clip_write_file) (job, connection, error);
}

Outcome
task_run (BatchPlan *plan, Task *task, GError **error)
{
  gboolean is_local = task->address->type == ADDRESS_PATH;
  FileJob job = { plan->options, task->address,
    origin_of (is_local ? task->address->location : NULL) };

  if (task->error) {
    g_propagate_error (error, g_error_copy (task->error));
  } else if (task->is_in_folder && !job.options->overwrite && *job.origin.fingerprint &&
      exists (task->output)) {
    if (origin_has_made (&job.origin, task->output))
      return OUTCOME_SKIPPED;
    fail (
        error, "%s exists, and came from another file: name another folder with -o", task->output);
  } else if (is_local ? write_local (&job, task, error) : write_remote (&job, plan, task, error)) {
    return OUTCOME_WRITTEN;
  }
  return *error ? OUTCOME_FAILED : OUTCOME_NONE;
}
