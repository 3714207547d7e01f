#include "console.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_CELLS 20
#define BAR_PERIOD (G_USEC_PER_SEC / 5)
#define LINE_PERIOD (2 * G_USEC_PER_SEC)
#define ERASE_LINE "\r\033[K"

static GMutex lock;
static gboolean bar_is_shown;

/* A file's name may hold any bytes, such as a terminal's commands. */
static char *
printable (const char *text)
{
  char *clean = g_utf8_make_valid (text, -1);

  for (char *c = clean; *c; c++) {
    if (g_ascii_iscntrl (*c))
      *c = '?';
  }
  return clean;
}

static void G_GNUC_PRINTF (2, 0) print_line (FILE *to, const char *format, va_list arguments)
{
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  g_autofree char *line = printable (text);

  g_mutex_lock (&lock);
  if (bar_is_shown)
    fputs (ERASE_LINE, stderr);
  bar_is_shown = FALSE;
  fprintf (to, "%s\n", line);
  fflush (to);
  g_mutex_unlock (&lock);
}

void
console_say (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  print_line (stdout, format, arguments);
  va_end (arguments);
}

void
console_warn (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  print_line (stderr, format, arguments);
  va_end (arguments);
}

Progress
progress_start (const char *label, const char *unit)
{
  gint64 now = g_get_monotonic_time ();

  return (Progress){ label, unit, now, now };
}

static void
draw_bar (const char *label, const char *figures, double fraction)
{
  g_autoptr (GString) line = g_string_new (NULL);
  g_autofree char *name = printable (label);
  struct winsize window = { 0 };

  if (fraction >= 0) {
    g_string_append_c (line, '[');
    for (int cell = 0; cell < BAR_CELLS; cell++)
      g_string_append_c (line, cell + 0.5 < fraction * BAR_CELLS ? '#' : '-');
    g_string_append (line, "] ");
  }
  g_string_append_printf (line, "%s  %s", figures, name);

  /* A line that wraps could not be erased. */
  ioctl (STDERR_FILENO, TIOCGWINSZ, &window);
  gsize columns = window.ws_col > 0 ? window.ws_col : 80;
  if (line->len >= columns)
    g_string_truncate (line, g_utf8_prev_char (line->str + columns) - line->str);

  g_mutex_lock (&lock);
  fprintf (stderr, ERASE_LINE "%s", line->str);
  bar_is_shown = TRUE;
  g_mutex_unlock (&lock);
}

void
progress_show (Progress *progress, gint64 count, double fraction)
{
  gint64 now = g_get_monotonic_time ();
  gboolean on_terminal = isatty (STDERR_FILENO);

  if (now - progress->shown < (on_terminal ? BAR_PERIOD : LINE_PERIOD))
    return;
  progress->shown = now;
  fraction = MIN (fraction, 1);

  double seconds = (double) (now - progress->started) / G_USEC_PER_SEC;
  g_autoptr (GString) figures = g_string_new (NULL);

  if (fraction >= 0)
    g_string_append_printf (figures, "%.0f%%, ", 100 * fraction);
  else
    g_string_append_printf (figures, "%" G_GINT64_FORMAT " %s, ", count, progress->unit);
  g_string_append_printf (figures, "%.1f %s/s", count / seconds, progress->unit);
  if (fraction > 0) {
    int left = MIN (seconds * (1 - fraction) / fraction + 0.5, G_MAXINT);

    g_string_append_printf (figures, ", %d:%02d left", left / 60, left % 60);
  }

  if (on_terminal)
    draw_bar (progress->label, figures->str, fraction);
  else
    console_say ("%s: %s", progress->label, figures->str);
}
