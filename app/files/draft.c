#include "files/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "failure.h"

#define FAILURE "Cannot write the result"

/* The name follows from the final one, so that a run clears away what a killed one has left. */
static char *
hidden_path (const char *folder, const char *final_path)
{
  g_autofree char *name = g_path_get_basename (final_path);
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA1, name, -1);

  return g_strdup_printf ("%s/.gst-dehaze-%.16s.part", folder, hash);
}

static gboolean
is_locked (int fd)
{
  return flock (fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void
draft_remove_if_abandoned (const char *final_path)
{
  g_autofree char *folder = g_path_get_dirname (final_path);
  g_autofree char *path = hidden_path (folder, final_path);
  int fd = open (path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

  if (fd >= 0) {
    if (!is_locked (fd))
      unlink (path);
    close (fd);
  }
}

Draft *
draft_open (const FileJob *job, const char *final_path, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (final_path);
  g_autofree char *path = hidden_path (folder, final_path);

  if (g_mkdir_with_parents (folder, 0777) != 0) {
    fail (error, "Cannot make the folder %s: %s", folder, g_strerror (errno));
    return NULL;
  }
  draft_remove_if_abandoned (final_path);

  int fd = open (path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, job->origin.mode);
  if (fd < 0 || is_locked (fd)) {
    if (errno == EEXIST || errno == EWOULDBLOCK)
      fail (error, "Another run is writing %s", final_path);
    else
      fail (error, "Cannot write in %s: %s", folder, g_strerror (errno));
    if (fd >= 0)
      close (fd);
    return NULL;
  }

  Draft *draft = g_new (Draft, 1);

  *draft = (Draft){ g_steal_pointer (&path), g_strdup (final_path), fd, job->origin,
    job->options->overwrite };
  return draft;
}

void
draft_free (Draft *draft)
{
  if (draft->path)
    unlink (draft->path);
  close (draft->fd);
  g_free (draft->path);
  g_free (draft->final_path);
  g_free (draft);
}

gboolean
draft_write (Draft *draft, GBytes *bytes, GError **error)
{
  gsize left;
  const guint8 *data = g_bytes_get_data (bytes, &left);

  while (left > 0) {
    gssize written = write (draft->fd, data, left);

    if (written < 0)
      return fail_with_errno (error, FAILURE);
    data += written;
    left -= written;
  }
  return TRUE;
}

static int
rename_unless_taken (const char *from, const char *to)
{
  int result = renameat2 (AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);

  /* NFS and FUSE lack the flag. */
  if (result != 0 && errno == EINVAL) {
    errno = EEXIST;
    return access (to, F_OK) == 0 ? -1 : rename (from, to);
  }
  return result;
}

gboolean
draft_publish (Draft *draft, GError **error)
{
  origin_stamp (&draft->origin, draft->fd);
  if (fsync (draft->fd) != 0 ||
      (draft->may_replace ? rename : rename_unless_taken) (draft->path, draft->final_path) != 0)
    return fail_with_errno (error, FAILURE);
  g_clear_pointer (&draft->path, g_free);
  return TRUE;
}
