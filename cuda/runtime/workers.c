#include "runtime/workers.h"

#include <pthread.h>
#include <stdatomic.h>

/* Memory bandwidth, not cores, limits a frame beyond this. */
#define AUTOMATIC_LIMIT 8

typedef struct {
  CfWorkFunc func;
  const void *data;
  int items, grain;
  atomic_int next_item;

  GList link; /* in the pool's queue, while there are places */
  int places; /* how many more threads may join */
  int joined, busy;
  GCond *done;
} Task;

/* The process has one at a time, with as many threads as the largest task has had places. It ends
 * with its last user. */
typedef struct {
  int users;
  GPtrArray *threads;
  GQueue open_tasks;
  GCond wake;
} Pool;

struct CfWorkers {
  int count;
  Pool *pool; /* from its first use */
  GCond done;
};

static GMutex lock;
static Pool *current_pool;

static void
take_items (Task *task, int index)
{
  int begin;

  while ((begin = atomic_fetch_add (&task->next_item, task->grain)) < task->items)
    task->func (task->data, begin, MIN (begin + task->grain, task->items), index);
}

static gpointer
serve (gpointer data)
{
  Pool *pool = data;

  g_mutex_lock (&lock);
  while (pool->users > 0) {
    Task *task = g_queue_peek_head (&pool->open_tasks);

    if (!task) {
      g_cond_wait (&pool->wake, &lock);
      continue;
    }
    if (--task->places == 0)
      g_queue_unlink (&pool->open_tasks, &task->link);
    task->busy++;

    int index = ++task->joined;
    g_mutex_unlock (&lock);
    take_items (task, index);
    g_mutex_lock (&lock);
    if (--task->busy == 0)
      g_cond_signal (task->done);
  }
  g_mutex_unlock (&lock);
  return NULL;
}

static void
lock_for_fork (void)
{
  g_mutex_lock (&lock);
}

static void
unlock_after_fork (void)
{
  g_mutex_unlock (&lock);
}

/* A child has none of the threads, so it must neither count on them nor join them. */
static void
forget_threads (void)
{
  if (current_pool) {
    g_free (g_ptr_array_steal (current_pool->threads, NULL));
    g_queue_init (&current_pool->open_tasks);
  }
  g_mutex_unlock (&lock);
}

__attribute__ ((constructor)) static void
prepare_for_forks (void)
{
  pthread_atfork (lock_for_fork, unlock_after_fork, forget_threads);
}

/* Call with the lock. */
static Pool *
join_pool (void)
{
  if (!current_pool) {
    current_pool = g_new0 (Pool, 1);
    current_pool->threads =
        g_ptr_array_new_with_free_func ((GDestroyNotify) (void *) g_thread_join);
    g_cond_init (&current_pool->wake);
  }
  current_pool->users++;
  return current_pool;
}

static void
leave_pool (Pool *pool)
{
  g_mutex_lock (&lock);
  gboolean is_last = --pool->users == 0;
  if (is_last) {
    current_pool = NULL;
    g_cond_broadcast (&pool->wake);
  }
  g_mutex_unlock (&lock);
  if (!is_last)
    return;
  g_ptr_array_unref (pool->threads);
  g_cond_clear (&pool->wake);
  g_free (pool);
}

CfWorkers *
cf_workers_new (guint count)
{
  CfWorkers *workers = g_new0 (CfWorkers, 1);

  workers->count =
      (int) (count ? MIN (count, CF_MAX_WORKERS) : MIN (g_get_num_processors (), AUTOMATIC_LIMIT));
  g_cond_init (&workers->done);
  return workers;
}

void
cf_workers_free (CfWorkers *workers)
{
  g_clear_pointer (&workers->pool, leave_pool);
  g_cond_clear (&workers->done);
  g_free (workers);
}

int
cf_workers_count (const CfWorkers *workers)
{
  return workers->count;
}

/* The caller works too, so a task ends even if every thread is busy with another. */
void
cf_workers_run (CfWorkers *workers, int items, int grain, CfWorkFunc func, const void *data)
{
  Task task = { func, data, items, grain, .link.data = &task, .done = &workers->done,
    .places = MIN (workers->count, (items + grain - 1) / grain) - 1 };

  if (task.places <= 0) {
    take_items (&task, 0);
    return;
  }

  g_mutex_lock (&lock);
  Pool *pool = workers->pool ? workers->pool : (workers->pool = join_pool ());
  while ((int) pool->threads->len < task.places)
    g_ptr_array_add (pool->threads, g_thread_new ("cf-worker", serve, pool));
  g_queue_push_tail_link (&pool->open_tasks, &task.link);
  g_cond_broadcast (&pool->wake);
  g_mutex_unlock (&lock);

  take_items (&task, 0);

  g_mutex_lock (&lock);
  if (task.places > 0)
    g_queue_unlink (&pool->open_tasks, &task.link);
  while (task.busy > 0)
    g_cond_wait (task.done, &lock);
  g_mutex_unlock (&lock);
}
