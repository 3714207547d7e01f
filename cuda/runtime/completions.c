#include "runtime/completions.h"

typedef struct {
  CfFence *fence;
  CfCompletionFunc func;
  gpointer data;
} Completion;

struct CfCompletions {
  GThread *thread;
  GMutex lock;
  GCond changed;
  Completion pending[CF_MAX_PENDING_COMPLETIONS];
  guint64 added, finished;
  gboolean quit;
};

static gpointer
complete_in_turn (gpointer data)
{
  CfCompletions *queue = data;

  g_mutex_lock (&queue->lock);
  while (!queue->quit || queue->finished < queue->added) {
    if (queue->finished == queue->added) {
      g_cond_wait (&queue->changed, &queue->lock);
      continue;
    }
    Completion completion = queue->pending[queue->finished % CF_MAX_PENDING_COMPLETIONS];
    g_mutex_unlock (&queue->lock);

    g_autoptr (GError) error = NULL;
    cf_fence_wait (completion.fence, &error);
    cf_fence_unref (completion.fence);
    completion.func (completion.data, error);

    g_mutex_lock (&queue->lock);
    queue->finished++;
    g_cond_broadcast (&queue->changed);
  }
  g_mutex_unlock (&queue->lock);
  return NULL;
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
  g_mutex_lock (&queue->lock);
  queue->quit = TRUE;
  g_cond_broadcast (&queue->changed);
  g_mutex_unlock (&queue->lock);
  g_clear_pointer (&queue->thread, g_thread_join);
  g_cond_clear (&queue->changed);
  g_mutex_clear (&queue->lock);
  g_free (queue);
}

void
cf_completions_add (CfCompletions *queue, CfFence *fence, CfCompletionFunc func, gpointer data)
{
  g_mutex_lock (&queue->lock);
  if (!queue->thread)
    queue->thread = g_thread_new ("cf-completions", complete_in_turn, queue);
  while (queue->added - queue->finished == CF_MAX_PENDING_COMPLETIONS)
    g_cond_wait (&queue->changed, &queue->lock);
  queue->pending[queue->added++ % CF_MAX_PENDING_COMPLETIONS] =
      (Completion){ cf_fence_ref (fence), func, data };
  g_cond_broadcast (&queue->changed);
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
