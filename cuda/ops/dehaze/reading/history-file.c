#include "ops/dehaze/reading/history-file.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define MAGIC "cudafilters fog history "
#define VERSION 1
#define FIRST_LINE MAGIC G_STRINGIFY (VERSION) "\n"
#define CHECKSUM_LENGTH 64

struct CfHistoryFile {
  gchar *location;
  GAsyncQueue *warnings;
  gboolean is_off_limits; /* it holds something that a save would destroy */

  GThread *writer;
  gint is_writing; /* atomic. Meanwhile the fields below belong to the writer */
  GBytes *content;
  gboolean has_failed;
};

static gchar *
make_header (gconstpointer content, gsize size)
{
  g_autofree gchar *checksum = g_compute_checksum_for_data (G_CHECKSUM_SHA256, content, size);

  return g_strconcat (FIRST_LINE, checksum, NULL);
}

static void
leave_alone (CfHistoryFile *file, const gchar *reason)
{
  g_autofree gchar *name = g_filename_display_name (file->location);

  file->is_off_limits = TRUE;
  g_async_queue_push (
      file->warnings, g_strdup_printf ("The history is not kept in \"%s\": %s", name, reason));
}

static void
set_aside (CfHistoryFile *file)
{
  g_autofree gchar *aside = g_strconcat (file->location, ".damaged", NULL);

  for (int number = 2; g_file_test (aside, G_FILE_TEST_EXISTS); number++) {
    g_free (aside);
    aside = g_strdup_printf ("%s.damaged-%d", file->location, number);
  }
  if (g_rename (file->location, aside) != 0) {
    g_autofree gchar *reason =
        g_strconcat ("it is damaged, and cannot be set aside: ", g_strerror (errno), NULL);

    leave_alone (file, reason);
    return;
  }

  g_autofree gchar *name = g_filename_display_name (aside);

  g_async_queue_push (file->warnings,
      g_strdup_printf ("The history was damaged, and starts afresh. The old file is \"%s\"", name));
}

static GBytes *
load (CfHistoryFile *file, gsize size)
{
  const gsize header_size = strlen (FIRST_LINE) + CHECKSUM_LENGTH;
  GStatBuf status;

  if (g_stat (file->location, &status) != 0) {
    if (errno != ENOENT)
      leave_alone (file, g_strerror (errno));
    return NULL;
  }
  /* A path given by mistake may be a device or somebody's video. */
  if (!S_ISREG (status.st_mode) || (gsize) status.st_size > 64 * size) {
    leave_alone (file, "that is not a history file");
    return NULL;
  }

  g_autoptr (GError) error = NULL;
  g_autofree gchar *data = NULL;
  gsize length = 0;

  if (!g_file_get_contents (file->location, &data, &length, &error)) {
    leave_alone (file, error->message);
    return NULL;
  }
  if (length == header_size + size) {
    g_autofree gchar *header = make_header (data + header_size, size);

    if (memcmp (data, header, header_size) == 0)
      return g_bytes_new (data + header_size, size);
  }
  if (g_str_has_prefix (data, MAGIC) && g_ascii_strtoll (data + strlen (MAGIC), NULL, 10) > VERSION)
    leave_alone (file, "it was written by a later version");
  else
    set_aside (file);
  return NULL;
}

CfHistoryFile *
cf_history_file_open (const gchar *location, gsize size, GAsyncQueue *warnings, GBytes **stored)
{
  CfHistoryFile *file = g_new0 (CfHistoryFile, 1);

  file->location = g_canonicalize_filename (location, NULL);
  file->warnings = g_async_queue_ref (warnings);
  *stored = load (file, size);
  return file;
}

static gpointer
write_content (gpointer data)
{
  CfHistoryFile *file = data;
  g_autoptr (GError) error = NULL;
  gsize size = 0;
  gconstpointer content = g_bytes_get_data (file->content, &size);
  g_autofree gchar *header = make_header (content, size);
  g_autoptr (GString) whole = g_string_append_len (g_string_new (header), content, (gssize) size);
  gboolean is_saved = g_file_set_contents_full (file->location, whole->str, (gssize) whole->len,
      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0666, &error);

  if (!is_saved && !file->has_failed)
    g_async_queue_push (
        file->warnings, g_strconcat ("The history cannot be saved: ", error->message, NULL));
  file->has_failed = !is_saved;
  g_clear_pointer (&file->content, g_bytes_unref);
  g_atomic_int_set (&file->is_writing, FALSE);
  return NULL;
}

static void
join_writer (CfHistoryFile *file)
{
  if (file->writer)
    g_thread_join (g_steal_pointer (&file->writer));
}

gboolean
cf_history_file_save (CfHistoryFile *file, GBytes *content)
{
  if (file->is_off_limits)
    return TRUE;
  if (!g_atomic_int_compare_and_exchange (&file->is_writing, FALSE, TRUE))
    return FALSE;
  join_writer (file);
  file->content = g_bytes_ref (content);
  file->writer = g_thread_new ("cf-history", write_content, file);
  return TRUE;
}

void
cf_history_file_close (CfHistoryFile *file, GBytes *content)
{
  join_writer (file);
  if (content)
    cf_history_file_save (file, content);
  join_writer (file);
  g_async_queue_unref (file->warnings);
  g_free (file->location);
  g_free (file);
}
