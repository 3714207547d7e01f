/* Starting a benchmark, and its report. */
#include "benchmarks/support/private.h"

#include <stdio.h>
#include <stdlib.h>

GST_PLUGIN_STATIC_DECLARE (cudafilters);

static char **filters;

void
bench_init (int argc, char **argv)
{
  filters = argv + 1;
  gst_init (NULL, NULL);
  GST_PLUGIN_STATIC_REGISTER (cudafilters);
  gst_element_register (NULL, "benchsrc", GST_RANK_NONE, bench_src_get_type ());
  gst_element_register (NULL, "benchsink", GST_RANK_NONE, bench_sink_get_type ());
}

gboolean
bench_has_gpu (void)
{
  /* Kept open, as in an application that is running. */
  static CfDevice *device;
  static GError *error;

  if (!device && !error && !(device = cf_cuda_device_open (0, &error))) {
    if (g_getenv ("CF_REQUIRE_GPU"))
      g_error ("No GPU: %s", error->message);
    g_print ("Skipped the rows that need a GPU: %s\n", error->message);
  }
  return device != NULL;
}

gboolean
bench_wants (const gchar *name)
{
  gboolean names_any = FALSE, is_named = FALSE;

  for (char **filter = filters; *filter; filter++) {
    if (**filter == '-' && strstr (name, *filter + 1))
      return FALSE;
    names_any |= **filter != '-';
    is_named |= **filter != '-' && strstr (name, *filter);
  }
  return is_named || !names_any;
}

void
bench_report (const gchar *name, double time, const gchar *peer, double peer_time, double target)
{
  g_autoptr (GString) line = g_string_new (NULL);

  g_string_printf (line, "| %-52s | %9.1f |", name, time);
  if (peer)
    g_string_append_printf (line, " %-28s | %9.1f | %6.3f |", peer, peer_time, time / peer_time);
  else
    g_string_append_printf (line, " %28s | %9s | %6s |", "", "", "");
  if (peer && target > 0)
    g_string_append_printf (
        line, " %5.3g | %-4s |", target, time <= target * peer_time ? "ok" : "MISS");
  else
    g_string_append_printf (line, " %5s | %4s |", "", "");
  /* g_print() would turn ° into a question mark, since no locale is set. */
  puts (line->str);
  fflush (stdout);
}

void
bench_report_budget (const gchar *name, double time, double budget)
{
  bench_report (name, time, "budget", budget, 1);
}

static int
compare_doubles (const void *a, const void *b)
{
  double first = *(const double *) a, second = *(const double *) b;

  return (first > second) - (first < second);
}

void
bench_sort (double *values, guint count)
{
  qsort (values, count, sizeof *values, compare_doubles);
}

double
bench_median (double *values, guint count)
{
  bench_sort (values, count);
  return values[count / 2];
}

GstBuffer *
bench_noise (const GstVideoInfo *info)
{
  const GstVideoFormatInfo *format = info->finfo;
  guint64 sample_bits = ((1u << format->depth[0]) - 1) << format->shift[0];
  guint64 mask = format->depth[0] > 8 ? sample_bits * 0x0001000100010001 : G_MAXUINT64;
  gsize count = info->size / sizeof (guint64) + 1;
  guint64 *words = g_new (guint64, count), state = 0x9E3779B97F4A7C15;

  /* Xorshift: GRand would take longer than the measurement. */
  for (gsize i = 0; i < count; i++) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    words[i] = state & mask;
  }
  return gst_buffer_new_wrapped (words, info->size);
}
