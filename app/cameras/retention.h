/* Deletes the oldest segments that are beyond --keep, on a thread of its own.
 *
 * A segment is a plain file with a segment's name, in the folder of a camera that is listed. One
 * that is being written, by any process, stays. */
#pragma once

#include <glib.h>

/* Takes a reference to the list of cameras, in place of the last. */
void retention_watch (GPtrArray *list);
void retention_stop (void);
