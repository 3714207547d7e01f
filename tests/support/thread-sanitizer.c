/* GLib's locks are bare futexes, which ThreadSanitizer cannot see. These stand in front of GLib's
 * functions, for GStreamer too, and tell it the order that they impose. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define REAL(function) \
  ({ \
    static __typeof__ (function) *_Atomic found; \
    if (!found) \
      found = dlsym (RTLD_NEXT, #function); \
    (__typeof__ (function) *) found; \
  })

void
g_mutex_lock (GMutex *mutex)
{
  REAL (g_mutex_lock) (mutex);
  __tsan_acquire (mutex);
}

gboolean
g_mutex_trylock (GMutex *mutex)
{
  gboolean locked = REAL (g_mutex_trylock) (mutex);

  if (locked)
    __tsan_acquire (mutex);
  return locked;
}

void
g_mutex_unlock (GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_mutex_unlock) (mutex);
}

void
g_cond_wait (GCond *cond, GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_cond_wait) (cond, mutex);
  __tsan_acquire (mutex);
}

gboolean
g_cond_wait_until (GCond *cond, GMutex *mutex, gint64 end_time)
{
  __tsan_release (mutex);
  gboolean signalled = REAL (g_cond_wait_until) (cond, mutex, end_time);
  __tsan_acquire (mutex);
  return signalled;
}

/* What those libraries do to their own memory is ordered by atomics that it cannot see either. */
const char *
__tsan_default_options (void)
{
  return "ignore_noninstrumented_modules=1:halt_on_error=1";
}
