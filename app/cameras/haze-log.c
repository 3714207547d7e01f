#include "cameras/haze-log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cameras/status.h"
#include "cameras/tracks.h"
#include "console.h"
#include "failure.h"
#include "stop.h"

#define HEADER "time,camera,haze,confidence,alarm"
#define FAILURE "Cannot write the log"
#define TIME_FORMAT "%Y-%m-%dT%H:%M:%SZ"
#define MOST_WAITING_ROWS 100000

static const char *log_path;
static GThreadPool *writer; /* of rows. An empty one closes the file */
static GThread *recaller;
static int fd = -1;
static gboolean has_failed;

/* One write for a line, so that those of several programs do not mix. */
static gboolean
append (const char *line, GError **error)
{
  for (const char *rest = line; *rest;) {
    gssize written = write (fd, rest, strlen (rest));

    if (written < 0) {
      fail_with_errno (error, FAILURE);
      /* Half a row would be read as another number. */
      if (rest > line && ftruncate (fd, lseek (fd, 0, SEEK_CUR) - (rest - line)) != 0)
        g_prefix_error (error, "Its last row is cut short. ");
      return FALSE;
    }
    rest += written;
  }
  return TRUE;
}

static void
close_file (void)
{
  if (fd >= 0)
    close (fd);
  fd = -1;
}

static gboolean
open_file (GError **error)
{
  char start[sizeof HEADER] = "";

  if ((fd = open (log_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) < 0)
    return fail (error, "Cannot open %s: %s", log_path, g_strerror (errno));
  /* A log that was emptied while it was open starts with a row. */
  if (pread (fd, start, strlen (HEADER), 0) > 0 && !g_str_equal (start, HEADER) &&
      !g_pattern_match_simple ("2?\?\?-?\?-??T*", start))
    return fail (error, "%s is not a log of haze, and so is not appended to", log_path);
  return TRUE;
}

static gboolean
prepare_file (GError **error)
{
  off_t size = lseek (fd, 0, SEEK_END);
  char last = '\n';

  if (size <= 0)
    return append (HEADER "\n", error);
  /* A power cut may have left half a line. */
  return pread (fd, &last, 1, size - 1) < 1 || last == '\n' || append ("\n", error);
}

static void
write_row (gpointer data, gpointer unused)
{
  g_autofree char *row = data;
  g_autoptr (GError) error = NULL;

  if (!*row)
    close_file ();
  if ((fd >= 0 || (open_file (&error) && prepare_file (&error))) && append (row, &error)) {
    if (has_failed && *row)
      console_say ("The log has resumed");
    has_failed &= !*row;
    return;
  }
  if (!has_failed)
    console_warn ("%s. The log resumes once it can", error->message);
  has_failed = TRUE;
  close_file ();
}

gboolean
haze_log_open (const char *path, GError **error)
{
  log_path = path;
  if (!open_file (error) || !(writer = g_thread_pool_new (write_row, NULL, 1, TRUE, error)))
    return FALSE;
  /* A disk that is full now may have room later. */
  if (!prepare_file (NULL))
    close_file ();
  return TRUE;
}

/* Rows come by the million, so a date is parsed only when it changes. */
static void
recall_rows (FILE *file, GHashTable *statuses)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_utc ();
  gint64 start = g_get_monotonic_time (), age = -1;
  char row[512], latest[sizeof row] = "";

  while (fgets (row, sizeof row, file) && !stop_is_requested ()) {
    char *rest = row, *time = strsep (&rest, ","), *name = strsep (&rest, ",");
    Status *status = rest ? g_hash_table_lookup (statuses, name) : NULL;

    if (status && !g_str_equal (time, latest)) {
      g_autoptr (GDateTime) date = g_date_time_new_from_iso8601 (time, NULL);

      age = date ? g_date_time_difference (now, date) : -1;
      g_strlcpy (latest, time, sizeof latest);
    }
    if (status && age >= 0 && age < G_TIME_SPAN_DAY)
      status_add_to_day (status, start - age, g_ascii_strtod (rest, NULL));
  }
}

static gpointer
recall (gpointer unused)
{
  g_autoptr (GPtrArray) all = status_get_all ();
  g_autoptr (GHashTable) statuses = g_hash_table_new (g_str_hash, g_str_equal);
  FILE *file = g_file_test (log_path, G_FILE_TEST_IS_REGULAR) ? fopen (log_path, "re") : NULL;
  off_t bytes_a_second = 0;

  for (guint i = 0; i < all->len; i++) {
    Status *status = all->pdata[i];

    g_hash_table_insert (statuses, status->name, status);
    bytes_a_second += strlen ("2000-01-01T00:00:00Z,,0.000,0.000,0\n") + strlen (status->name);
  }
  if (file) {
    /* In a shorter file this fails, and all is read. */
    fseeko (file, -bytes_a_second * (G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND), SEEK_END);
    recall_rows (file, statuses);
    fclose (file);
  }
  return NULL;
}

void
haze_log_recall_day (void)
{
  if (writer)
    recaller = g_thread_new ("recall", recall, NULL);
}

void
haze_log_close (void)
{
  g_clear_pointer (&recaller, g_thread_join);
  if (writer)
    g_thread_pool_free (g_steal_pointer (&writer), FALSE, TRUE);
  close_file ();
}

void
haze_log_reopen (void)
{
  if (writer)
    g_thread_pool_push (writer, g_strdup (""), NULL);
}

void
haze_log_append (gint64 time, const char *camera, double haze, double confidence, gboolean alarm)
{
  g_autoptr (GDateTime) date = date_of_time (time);
  g_autofree char *text = g_date_time_format (date, TIME_FORMAT);

  if (writer && g_thread_pool_unprocessed (writer) < MOST_WAITING_ROWS) {
    g_thread_pool_push (writer,
        g_strdup_printf ("%s,%s,%.3f,%.3f,%d\n", text, camera, haze, confidence, alarm), NULL);
  }
}
