/* The command line. It is read once, before any thread starts. */
#pragma once

#include <gst/gst.h>

#define EXIT_USAGE 2

typedef struct {
  char **inputs;
  char *output, *logo;
  gboolean overwrite, compare, before_after;
  int quality;
  double angle;
  int box_width, box_height; /* of --size, or 0 */
  GstStructure *properties;  /* of cudadehaze, checked and of the right types */

  char *camera_list, *record, *log, *listen;
  gboolean show, alarm;
  int port; /* of --serve, or -1 */
  int segment_seconds, timeout_seconds;
} Options;

extern Options options;

/* Exits after --help and --version. */
gboolean options_parse (char **argv, GError **error);

/* Whether the inputs are watched as cameras, rather than written to files. */
gboolean options_ask_to_watch (void);

/* Whether the picture is turned, scaled or added to, for which it must be upright. */
gboolean options_change_layout (void);
