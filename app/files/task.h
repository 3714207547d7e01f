/* Decides what one input is, and has it dehazed. */
#pragma once

#include "files/batch-plan.h"

typedef enum {
  OUTCOME_NONE, /* it has not begun, or was interrupted */
  OUTCOME_WRITTEN,
  OUTCOME_SKIPPED,
  OUTCOME_FAILED,
} Outcome;

/* Several files may run at once, but only one camera or URL. */
Outcome task_run (BatchPlan *plan, Task *task, GError **error);
