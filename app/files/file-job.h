/* One photo or clip, or a camera until it is stopped, into one file. */
#pragma once

#include "address.h"
#include "files/origin.h"
#include "options.h"

typedef struct {
  const Options *options;
  const Address *address;
  Origin origin;
  const char *path;
  const char *comparison_path; /* for --before-after, or NULL */
} FileJob;
