/* The command line, which is read once, before any thread starts, and the options that a line of
 * --cameras puts on top of it. */
#pragma once

#include "effects/effects.h"

#define EXIT_USAGE 2

/* Of --keep. 0 is no limit. */
typedef struct {
  gint64 seconds, bytes;
} Retention;

typedef struct {
  /* For the whole program. */
  char **inputs;
  char **context; /* the library's settings for a context, as "NAME=VALUE", or NULL */
  char *output, *camera_list, *log, *listen, *state;
  gboolean overwrite, before_after;
  int rtsp_port, http_port; /* or -1 */

  /* A camera may have its own. */
  EffectSettings effects; /* whose logo is NULL until it has been loaded */
  char *logo, *record, *publish, *ca_file;
  gboolean show, alarm, insecure;
  int quality, segment_seconds, timeout_seconds;
  gint64 bit_rate;     /* the ceiling, or 0 */
  gint64 log_interval; /* in microseconds */
  Retention keep;
  gboolean has_own_size_limit; /* rather than a share in that of the command line */
} Options;

extern Options options;

/* Exits after --help and --version. */
gboolean options_parse (char **argv, GError **error);

/* The command line's options, and these words, which may be NULL, on top of them. */
Options *options_for_camera (char **words, GError **error);
void options_free (Options *camera);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Options, options_free)

/* Whether the inputs are watched as cameras, rather than written to files. */
gboolean options_ask_to_watch (void);

/* Whether anything is done with a camera that has these options. */
gboolean options_have_output (const Options *camera);

/* Adds "NAME=VALUE" to a list of settings, which may be NULL. */
void settings_append (char ***settings, const char *name, const char *value);
