/* Which files are to be dehazed, and what their results are called. */
#pragma once

#include "address.h"
#include "options.h"

typedef struct {
  Address *address;
  char *output; /* NULL for a camera or a URL, whose result's name may depend on its content */
  gboolean is_in_folder;
  char *comparison;      /* for --before-after */
  gboolean becomes_jpeg; /* for want of an encoder */
  GError *error;         /* if it is known already that it must fail */
} Task;

typedef struct {
  const Options *options;
  GPtrArray *tasks;
  guint other_files; /* in folders, and hidden, or neither photos nor clips */
  gboolean has_folder;
  GHashTable *inputs, *outputs;
} BatchPlan;

/* Fails only if the command line makes no sense. */
gboolean batch_plan_init (BatchPlan *plan, const Options *options, GError **error);
void batch_plan_clear (BatchPlan *plan);

/* Names the results of a camera or a URL, given the extension that suits its content. */
gboolean batch_plan_name_results (
    BatchPlan *plan, Task *task, const char *extension, GError **error);
