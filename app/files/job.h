/* One photo or clip, or a camera until it is stopped, into one file. */
#pragma once

#include "media/source.h"

typedef struct {
  Source *source;
  const char *label;
  const Kind *kind; /* of the result */
  const char *path;
  const char *comparison_path; /* for --before-after, or NULL */
  mode_t mode;
} Job;

/* These fail with no error on a request to stop. */
gboolean photo_write (const Job *job, GError **error);
gboolean clip_write (const Job *job, GError **error);

/* Writes one frame of the job's source, before and after, to its comparison_path. */
gboolean photo_write_comparison (const Job *job, AVFrame *frame, GError **error);
