#include "core/trail.h"

typedef struct {
  CfFence *fence;
  CfTrailFunc func;
  gpointer data;
} Step;

struct CfTrail {
  GThread *thread;
  GMutex lock;
  GCond changed;
  Step steps[CF_TRAIL_LENGTH];
  guint64 added, finished;
  gboolean quit;
};

static gpointer
follow (gpointer data)
{
  CfTrail *trail = data;

  g_mutex_lock (&trail->lock);
  while (!trail->quit || trail->finished < trail->added) {
    if (trail->finished == trail->added) {
      g_cond_wait (&trail->changed, &trail->lock);
      continue;
    }
    Step step = trail->steps[trail->finished % CF_TRAIL_LENGTH];
    g_mutex_unlock (&trail->lock);

    g_autoptr (GError) error = NULL;
    cf_fence_wait (step.fence, &error);
    cf_fence_unref (step.fence);
    step.func (step.data, error);

    g_mutex_lock (&trail->lock);
    trail->finished++;
    g_cond_broadcast (&trail->changed);
  }
  g_mutex_unlock (&trail->lock);
  return NULL;
}

CfTrail *
cf_trail_new (void)
{
  CfTrail *trail = g_new0 (CfTrail, 1);

  g_mutex_init (&trail->lock);
  g_cond_init (&trail->changed);
  return trail;
}

void
cf_trail_free (CfTrail *trail)
{
  g_mutex_lock (&trail->lock);
  trail->quit = TRUE;
  g_cond_broadcast (&trail->changed);
  g_mutex_unlock (&trail->lock);
  g_clear_pointer (&trail->thread, g_thread_join);
  g_cond_clear (&trail->changed);
  g_mutex_clear (&trail->lock);
  g_free (trail);
}

void
cf_trail_add (CfTrail *trail, CfFence *fence, CfTrailFunc func, gpointer data)
{
  g_mutex_lock (&trail->lock);
  if (!trail->thread)
    trail->thread = g_thread_new ("cf-trail", follow, trail);
  while (trail->added - trail->finished == CF_TRAIL_LENGTH)
    g_cond_wait (&trail->changed, &trail->lock);
  trail->steps[trail->added++ % CF_TRAIL_LENGTH] = (Step){ cf_fence_ref (fence), func, data };
  g_cond_broadcast (&trail->changed);
  g_mutex_unlock (&trail->lock);
}

void
cf_trail_drain (CfTrail *trail)
{
  g_mutex_lock (&trail->lock);
  while (trail->finished < trail->added)
    g_cond_wait (&trail->changed, &trail->lock);
  g_mutex_unlock (&trail->lock);
}
