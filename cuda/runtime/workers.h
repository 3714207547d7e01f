/* Threads that share the rows of a frame with their caller. All of a process use the same ones. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define CF_MAX_WORKERS 64

typedef struct CfWorkers CfWorkers;

/* Handles the items from @begin up to @end. No two calls run at once with the same @worker,
 * which is below cf_workers_count(). */
typedef void (*CfWorkFunc) (const void *data, int begin, int end, int worker);

/* @count includes the caller; 0 picks one for each core, up to 8. Threads start on first use. */
CfWorkers *cf_workers_new (guint count);
void cf_workers_free (CfWorkers *workers);
int cf_workers_count (const CfWorkers *workers);

/* Returns when all @items are done. They are handed out @grain at a time, whatever the number of
 * threads, so that results do not depend on it. */
void cf_workers_run (CfWorkers *workers, int items, int grain, CfWorkFunc func, const void *data);

G_END_DECLS
