/* The file that keeps a history across restarts. Version 1 is the line "cudafilters fog history 1",
 * the SHA-256 of the content in hexadecimal, and the content, which history.c describes. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct CfHistoryFile CfHistoryFile;

/* @stored receives the content, of @size bytes, or NULL if there is none. A damaged file is set
 * aside. What goes wrong, now or later, is pushed to @warnings as text. */
CfHistoryFile *cf_history_file_open (
    const gchar *location, gsize size, GAsyncQueue *warnings, GBytes **stored);
/* Replaces the file whole, on another thread. Returns FALSE if the last save is not yet over. */
gboolean cf_history_file_save (CfHistoryFile *file, GBytes *content);
/* Saves @content, unless it is NULL, and waits for that. */
void cf_history_file_close (CfHistoryFile *file, GBytes *content);

G_END_DECLS
