#include "runtime/completions.h"

typedef struct {
  CfFence *fence;
  CfCompletionFunc func;
  gpointer data;
} Completion;

struct CfCompletions {
  GMutex lock;
  GCond changed;
  Completion pending[CF_MAX_PENDING_COMPLETIONS];
  guint64 added, finished;
};

static void
complete_in_turn (gpointer data, gpointer unused)
{
  CfCompletions *queue = data;

  g_mutex_lock (&queue->lock);
  while (queue->finished < queue->added) {
    Completion completion = queue->pending[queue->finished % CF_MAX_PENDING_COMPLETIONS];
    g_mutex_unlock (&queue->lock);

    g_autoptr (GError) error = NULL;
    cf_fence_wait_napping (completion.fence, &error);
    cf_fence_unref (completion.fence);
    completion.func (completion.data, error);

    g_mutex_lock (&queue->lock);
    queue->finished++;
    g_cond_broadcast (&queue->changed);
  }
  g_mutex_unlock (&queue->lock);
}

static gpointer
new_thread_pool (gpointer unused)
{
  return g_thread_pool_new (complete_in_turn, NULL, -1, FALSE, NULL);
}

CfCompletions *
cf_completions_new (void)
{
  CfCompletions *queue = g_new0 (CfCompletions, 1);

  g_mutex_init (&queue->lock);
  g_cond_init (&queue->changed);
  return queue;
}

void
cf_completions_free (CfCompletions *queue)
{
  cf_completions_drain (queue);
  g_cond_clear (&queue->changed);
  g_mutex_clear (&queue->lock);
  g_free (queue);
}

void
cf_completions_add (CfCompletions *queue, CfFence *fence, CfCompletionFunc func, gpointer data)
{
  static GOnce threads = G_ONCE_INIT;

  g_mutex_lock (&queue->lock);
  while (queue->added - queue->finished == CF_MAX_PENDING_COMPLETIONS)
    g_cond_wait (&queue->changed, &queue->lock);
  if (queue->finished == queue->added)
    g_thread_pool_push (g_once (&threads, new_thread_pool, NULL), queue, NULL);
  queue->pending[queue->added++ % CF_MAX_PENDING_COMPLETIONS] =
      (Completion){ cf_fence_ref (fence), func, data };
  g_mutex_unlock (&queue->lock);
}

void
cf_completions_drain (CfCompletions *queue)
{
  g_mutex_lock (&queue->lock);
  while (queue->finished < queue->added)
    g_cond_wait (&queue->changed, &queue->lock);
  g_mutex_unlock (&queue->lock);
}
