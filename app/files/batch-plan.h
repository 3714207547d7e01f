/* Which files are to be dehazed, and what their results are called. */
#pragma once

#include "address.h"

typedef struct {
  Address *address;
  char *output; /* NULL for a camera or a URL, whose result's name may depend on its content */
  gboolean is_in_folder;
  GError *error; /* if it is known already that it must fail */
} Task;

typedef struct {
  GPtrArray *tasks;
  guint other_files; /* in folders, and neither photos nor clips */
  gboolean has_folder;
  GHashTable *inputs, *outputs;
} BatchPlan;

/* Fails only if the command line makes no sense. */
gboolean batch_plan_init (BatchPlan *plan, GError **error);
void batch_plan_clear (BatchPlan *plan);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (BatchPlan, batch_plan_clear)

/* Takes a name for a file to be written. Fails if it is an input, or is taken. */
gboolean batch_plan_claim (BatchPlan *plan, const char *path, GError **error);

/* The result of an input that the user has named, given the extension that it should have. */
char *batch_plan_name_output (const Address *address, const char *extension);
