#include "cameras/page.h"

#include <math.h>

#include "cameras/status.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8><title>Cameras</title>\n"
    "<meta name=viewport content='width=device-width'><meta http-equiv=refresh content=10>\n"
    "<link rel=icon href='data:,'><style>\n"
    ":root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }\n"
    "body { max-width: 90em; margin: 1em auto; padding: 0 1em }\n"
    "h1 { font-size: 1.4em } h2 { font-size: 1.15em; margin: 0 0 .4em }\n"
    "section { border-top: 1px solid #8886; padding: .8em 0 }\n"
    "section > div { display: grid; gap: 1em;"
    " grid-template-columns: repeat(auto-fit, minmax(16em, 1fr)) }\n"
    "figure, p { margin: 0 } figcaption, dt, text { color: gray; fill: gray }\n"
    "img { display: block; width: 100%; aspect-ratio: 16/9; object-fit: contain;"
    " background: #8882 }\n"
    "dl { display: grid; grid-template-columns: auto 1fr auto 1fr; gap: 0 .6em; margin: 0 0 .5em "
    "}\n"
    "dd { margin: 0 } svg { width: 100%; font-size: 10px }\n"
    "b { font-size: .75em; padding: .15em .6em; border-radius: 1em; color: white;"
    " background: #2a7a3b }\n"
    "b.down { background: #b3261e } b.alarm { background: #a85d00 } p { color: #d5443b }\n"
    "</style>\n<h1>Cameras</h1>\n";

/* Every text that is put in is escaped. */
static void G_GNUC_PRINTF (2, 3) add (GString *page, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_markup_vprintf_escaped (format, arguments);
  va_end (arguments);
  g_string_append (page, text);
}

static void
add_amount (GString *page, const char *name, double value, int decimals, const char *unit)
{
  if (isnan (value))
    add (page, "<dt>%s<dd>&ndash;", name);
  else if (decimals > 0)
    add (page, "<dt>%s<dd>%.2f%s", name, value, unit);
  else
    add (page, "<dt>%s<dd>%.0f%s", name, value, unit);
}

/* A point is a unit wide, and a haze of 1 is 80 high. */
static void
add_plot (GString *page, Status *status)
{
  double haze[DAY_POINTS];

  status_get_day (status, haze);
  add (page,
      "<svg viewBox='-20 -6 314 100' role=img aria-label='Haze over the last 24 hours'>"
      "<path d='M0 0h288M0 40h288M0 80h288' stroke='#8885'/>"
      "<g text-anchor=end><text x=-4 y=3>1</text><text x=-4 y=43>0.5</text>"
      "<text x=-4 y=83>0</text><text x=288 y=92>now</text></g>"
      "<text y=92>24 h ago</text><text x=144 y=92 text-anchor=middle>12 h ago</text>"
      "<path class=haze fill=none stroke='#3b78d8' stroke-width=2 stroke-linecap=round d='");
  for (int i = 0; i < DAY_POINTS; i++) {
    if (!isnan (haze[i]))
      add (
          page, "%s%d %.1fh0", i > 0 && !isnan (haze[i - 1]) ? "L" : "M", i + 1, 80 - 80 * haze[i]);
  }
  add (page, "'/></svg>");
}

static void
add_pictures (GString *page, const char *name, gboolean has_picture)
{
  g_autofree char *path = g_uri_escape_string (name, NULL, FALSE);

  for (int is_after = 0; is_after < 2; is_after++) {
    const char *query = is_after ? "" : "before&";

    add (page, "<figure>");
    if (has_picture) {
      add (page, "<a href='./%s.jpg?%s'><img loading=lazy alt='%s' src='./%s.jpg?%swidth=640'></a>",
          path, query, name, path, query);
    }
    add (page, "<figcaption>%s</figure>",
        !has_picture   ? (is_after ? "" : "No picture yet")
            : is_after ? "After"
                       : "Before");
  }
}

static void
add_camera (GString *page, Status *status)
{
  Figures figures = status_get (status);
  const char *problems[] = { figures.problem, figures.recording_problem,
    figures.publishing_problem };

  add (page, "<section><h2><bdi>%s</bdi> <b class=%s>%s</b>", status->name,
      figures.is_up ? "up" : "down", figures.is_up ? "up" : "down");
  if (figures.is_recording)
    add (page, " <b>recording</b>");
  if (figures.is_publishing)
    add (page, " <b>publishing</b>");
  if (figures.alarm)
    add (page, " <b class=alarm>fog alarm</b>");
  add (page, "</h2>\n");
  for (gsize i = 0; i < G_N_ELEMENTS (problems); i++) {
    if (*problems[i])
      add (page, "<p>%s</p>\n", problems[i]);
  }

  add (page, "<div>");
  add_pictures (page, status->name, figures.frames > 0);
  add (page, "<div><dl>");
  add_amount (page, "Haze", figures.is_up ? figures.haze : NAN, 2, "");
  add_amount (page, "Confidence", figures.is_up ? figures.confidence : NAN, 2, "");
  add_amount (page, "Frames", figures.frames, 0, "");
  add_amount (page, "Left out", figures.frames_left_out, 0, "");
  add_amount (page, "Lag", figures_lag (&figures), 2, " s");
  add_amount (page, "Bit rate", figures.bit_rate / 1000, 0, " kbit/s");
  add (page, "</dl>");
  add_plot (page, status);
  add (page, "</div></div></section>\n");
}

char *
page_write (const GPtrArray *statuses)
{
  GString *page = g_string_new (head);

  for (guint i = 0; i < statuses->len; i++)
    add_camera (page, statuses->pdata[i]);
  return g_string_free (page, FALSE);
}
