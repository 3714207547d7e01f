/* The cameras of --cameras and of the command line.
 *
 * A line of the file is NAME URL [OPTION...]. Options are quoted as in a shell. The URL is taken as
 * it stands, so its password may hold spaces, quotes and '#', and so may the path of a clip. */
#pragma once

#include "address.h"
#include "options.h"

/* It does not change once it is listed. */
typedef struct {
  Address *address;
  char **words; /* its own options */
  Options *options;
  CfPicture logo;
} CameraEntry;

CameraEntry *camera_entry_ref (CameraEntry *entry);
void camera_entry_unref (CameraEntry *entry);
gboolean camera_entries_match (const CameraEntry *a, const CameraEntry *b);

/* Returns at least one entry, each with a name of its own. An error names its line. */
GPtrArray *camera_list_read (GError **error);

/* NULL if there is none of that name. */
CameraEntry *camera_list_find (const GPtrArray *list, const char *name);
