/* A file that is written under a hidden name, and gets its own only when it is whole. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
  char *path, *final_path;
  int fd;
} Draft;

/* Makes the folders that are missing. */
Draft *draft_new (const char *final_path, mode_t mode, GError **error);

/* Deletes the file, unless it has been published. */
void draft_free (Draft *draft);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Draft, draft_free)

gboolean draft_write (Draft *draft, GBytes *bytes, GError **error);

/* Replaces a file of that name only with --overwrite. */
gboolean draft_publish (Draft *draft, GError **error);
