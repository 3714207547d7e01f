#include "cameras/retention.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cameras/list.h"
#include "cameras/recorder.h"
#include "console.h"

#define LONGEST_PERIOD 60

typedef struct {
  char *path;
  gint64 start, bytes;
} Segment;

static GThread *thread;
static GAsyncQueue *lists; /* an empty one ends the thread */
static int last_failure;

static gboolean
delete_unless_open (const char *path)
{
  int fd = open (path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  gboolean is_open = fd >= 0 && flock (fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  gboolean is_gone = !is_open && (unlink (path) == 0 || errno == ENOENT);

  if (!is_gone && !is_open && errno != last_failure) {
    last_failure = errno;
    console_warn ("Cannot delete %s: %s", path, g_strerror (last_failure));
  }
  if (fd >= 0)
    close (fd);
  return is_gone;
}

/* Deletes the camera's segments that are too old, and adds the others. */
static void
add_segments (GArray *segments, const CameraEntry *entry)
{
  const Options *own = entry->options;
  g_autofree char *folder = g_build_filename (own->record, entry->address->name, NULL);
  g_autoptr (GDir) files = g_dir_open (folder, 0, NULL);
  gint64 now = g_get_real_time () / G_USEC_PER_SEC;
  const char *name;

  while (files && (name = g_dir_read_name (files))) {
    g_autoptr (GDateTime) date = recorder_parse_name (name);
    g_autofree char *path = g_build_filename (folder, name, NULL);
    struct stat file;

    if (!date || lstat (path, &file) != 0 || !S_ISREG (file.st_mode))
      continue;

    Segment segment = { NULL, g_date_time_to_unix (date), file.st_size };
    /* A copy has a later time than its last picture. */
    gint64 end = CLAMP (file.st_mtime, segment.start, segment.start + own->segment_seconds + 1);

    if (own->keep.seconds == 0 || now - end <= own->keep.seconds || !delete_unless_open (path)) {
      segment.path = g_steal_pointer (&path);
      g_array_append_val (segments, segment);
    }
  }
}

static int
compare_segments (gconstpointer left, gconstpointer right)
{
  const Segment *a = left, *b = right;

  return a->start != b->start ? (a->start > b->start ? 1 : -1) : strcmp (a->path, b->path);
}

/* Empties the array. */
static void
limit_size (GArray *segments, gint64 limit)
{
  gint64 total = 0;

  g_array_sort (segments, compare_segments);
  for (guint i = 0; i < segments->len; i++)
    total += g_array_index (segments, Segment, i).bytes;
  for (guint i = 0; i < segments->len; i++) {
    const Segment *oldest = &g_array_index (segments, Segment, i);

    if (limit > 0 && total > limit && delete_unless_open (oldest->path))
      total -= oldest->bytes;
    g_free (oldest->path);
  }
  g_array_set_size (segments, 0);
}

/* Returns the seconds until it is due again. */
static int
prune (const GPtrArray *list)
{
  g_autoptr (GArray) shared = g_array_new (FALSE, FALSE, sizeof (Segment));
  g_autoptr (GArray) single = g_array_new (FALSE, FALSE, sizeof (Segment));
  int period = LONGEST_PERIOD;

  for (guint i = 0; i < list->len; i++) {
    const CameraEntry *entry = list->pdata[i];
    const Options *own = entry->options;

    if (!own->record || (own->keep.seconds == 0 && own->keep.bytes == 0))
      continue;
    add_segments (own->has_own_size_limit ? single : shared, entry);
    limit_size (single, own->keep.bytes);
    period = MIN (period, own->segment_seconds);
  }
  limit_size (shared, options.keep.bytes);
  return period;
}

static gpointer
run (gpointer unused)
{
  GPtrArray *list = g_async_queue_pop (lists);

  while (list->len > 0) {
    GPtrArray *next = g_async_queue_timeout_pop (lists, prune (list) * G_TIME_SPAN_SECOND);

    if (next) {
      g_ptr_array_unref (list);
      list = next;
    }
  }
  g_ptr_array_unref (list);
  return NULL;
}

void
retention_watch (GPtrArray *list)
{
  if (!thread) {
    lists = g_async_queue_new ();
    thread = g_thread_new ("retention", run, NULL);
  }
  g_async_queue_push (lists, g_ptr_array_ref (list));
}

void
retention_stop (void)
{
  if (!thread)
    return;
  g_async_queue_push (lists, g_ptr_array_new ());
  g_thread_join (g_steal_pointer (&thread));
  g_clear_pointer (&lists, g_async_queue_unref);
}
