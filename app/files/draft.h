/* A file that is written under a hidden name, and gets its own only when it is whole. */
#pragma once

#include "files/file-job.h"

typedef struct {
  char *path, *final_path;
  int fd;
  Origin origin;
  gboolean may_replace;
} Draft;

/* Makes the folders that are missing. */
Draft *draft_open (const FileJob *job, const char *final_path, GError **error);

/* Deletes the file, unless it has been published. */
void draft_free (Draft *draft);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Draft, draft_free)

/* Deletes what a killed run has left of that file. */
void draft_remove_if_abandoned (const char *final_path);

gboolean draft_write (Draft *draft, GBytes *bytes, GError **error);

/* Nothing may be written after this. It replaces a file of that name only with --overwrite. */
gboolean draft_publish (Draft *draft, GError **error);
