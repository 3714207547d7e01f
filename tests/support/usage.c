#include "support/usage.h"

#include "support/faults.h"

#include <gst/check/gstcheck.h>
#include <malloc.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
size_t __sanitizer_get_current_allocated_bytes (void);
#define heap_bytes_in_use __sanitizer_get_current_allocated_bytes
#else
/* glibc counts the chunks in a thread's cache as in use. A full cache is always the same size. */
static void
fill_thread_cache (void)
{
  gpointer chunks[16];

  for (gsize size = 8; size <= 1032; size += 16) {
    for (gsize i = 0; i < G_N_ELEMENTS (chunks); i++)
      chunks[i] = g_malloc (size);
    for (gsize i = 0; i < G_N_ELEMENTS (chunks); i++)
      g_free (chunks[i]);
  }
}

static size_t
heap_bytes_in_use (void)
{
  fill_thread_cache ();

  struct mallinfo2 heap = mallinfo2 ();
  return heap.uordblks + heap.hblkhd;
}
#endif

static int
count_threads (void)
{
  g_autoptr (GDir) tasks = g_dir_open ("/proc/self/task", 0, NULL);
  int count = 0;

  while (g_dir_read_name (tasks))
    count++;
  return count;
}

/* A streaming thread outlives its task by a moment, and would then wait in GLib's pool. */
static void
let_idle_threads_end (void)
{
  g_thread_pool_set_max_unused_threads (0);
  g_usleep (20 * G_TIME_SPAN_MILLISECOND);
}

CfTestUsage
cf_test_usage (void)
{
  let_idle_threads_end ();
  return (
      CfTestUsage){ (gint64) heap_bytes_in_use (), count_threads (), cf_fault_count_objects () };
}

void
cf_test_assert_no_growth (CfTestUsage before, gint64 heap_slack, int object_slack)
{
  for (int tries = 0; tries < 500 && count_threads () > before.threads; tries++)
    let_idle_threads_end ();

  CfTestUsage now = cf_test_usage ();
  fail_unless (now.threads <= before.threads, "%d threads are left", now.threads - before.threads);
  fail_unless (now.device_objects - before.device_objects <= object_slack,
      "%d objects are left on the device", now.device_objects - before.device_objects);
  fail_unless (now.heap_bytes - before.heap_bytes <= heap_slack,
      "the heap has grown by %" G_GINT64_FORMAT " bytes", now.heap_bytes - before.heap_bytes);
}
