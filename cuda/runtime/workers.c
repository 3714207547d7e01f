#include "runtime/workers.h"

#include <stdatomic.h>

/* Memory bandwidth, not cores, limits a frame beyond this. */
#define AUTOMATIC_LIMIT 8

struct CfWorkers {
  int count;
  GPtrArray *threads;

  GMutex lock;
  GCond wake, idle;
  int next_index;
  int invitations; /* how many more threads may join the current task */
  int busy;
  gboolean quit;

  CfWorkFunc func;
  const void *data;
  int items, grain;
  atomic_int next_item;
};

static void
take_items (CfWorkers *workers, int index)
{
  int begin;

  while ((begin = atomic_fetch_add (&workers->next_item, workers->grain)) < workers->items)
    workers->func (workers->data, begin, MIN (begin + workers->grain, workers->items), index);
}

static gpointer
serve (gpointer data)
{
  CfWorkers *workers = data;

  g_mutex_lock (&workers->lock);
  int index = ++workers->next_index;
  while (!workers->quit) {
    if (workers->invitations == 0) {
      g_cond_wait (&workers->wake, &workers->lock);
      continue;
    }
    workers->invitations--;
    workers->busy++;
    g_mutex_unlock (&workers->lock);
    take_items (workers, index);
    g_mutex_lock (&workers->lock);
    if (--workers->busy == 0)
      g_cond_signal (&workers->idle);
  }
  g_mutex_unlock (&workers->lock);
  return NULL;
}

CfWorkers *
cf_workers_new (guint count)
{
  CfWorkers *workers = g_new0 (CfWorkers, 1);

  workers->count =
      (int) (count ? MIN (count, CF_MAX_WORKERS) : MIN (g_get_num_processors (), AUTOMATIC_LIMIT));
  workers->threads = g_ptr_array_new ();
  g_mutex_init (&workers->lock);
  g_cond_init (&workers->wake);
  g_cond_init (&workers->idle);
  return workers;
}

void
cf_workers_free (CfWorkers *workers)
{
  g_mutex_lock (&workers->lock);
  workers->quit = TRUE;
  g_cond_broadcast (&workers->wake);
  g_mutex_unlock (&workers->lock);

  for (guint i = 0; i < workers->threads->len; i++)
    g_thread_join (workers->threads->pdata[i]);
  g_ptr_array_unref (workers->threads);
  g_cond_clear (&workers->idle);
  g_cond_clear (&workers->wake);
  g_mutex_clear (&workers->lock);
  g_free (workers);
}

int
cf_workers_count (const CfWorkers *workers)
{
  return workers->count;
}

void
cf_workers_run (CfWorkers *workers, int items, int grain, CfWorkFunc func, const void *data)
{
  int helpers = MAX (MIN (workers->count, (items + grain - 1) / grain) - 1, 0);

  while ((int) workers->threads->len < helpers)
    g_ptr_array_add (workers->threads, g_thread_new ("cf-worker", serve, workers));

  g_mutex_lock (&workers->lock);
  workers->func = func;
  workers->data = data;
  workers->items = items;
  workers->grain = grain;
  workers->next_item = 0;
  workers->invitations = helpers;
  if (helpers > 0)
    g_cond_broadcast (&workers->wake);
  g_mutex_unlock (&workers->lock);

  take_items (workers, 0);

  g_mutex_lock (&workers->lock);
  workers->invitations = 0;
  while (workers->busy > 0)
    g_cond_wait (&workers->idle, &workers->lock);
  g_mutex_unlock (&workers->lock);
}
