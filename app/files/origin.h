/* What a result takes from its input, by which a later run knows where it came from. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

typedef struct {
  mode_t mode;              /* a result is no more public than its input */
  struct timespec modified; /* this and the next are empty unless the input is a file */
  char fingerprint[80];
} Origin;

/* @path is NULL for a URL or a camera. */
Origin origin_of (const char *path);

/* Gives the open result its input's time, and its fingerprint where the file system has room. */
void origin_stamp (const Origin *origin, int fd);

gboolean origin_has_made (const Origin *origin, const char *result);
