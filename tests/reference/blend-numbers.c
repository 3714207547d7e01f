#include "reference/blend-numbers.h"

#include <glib/gstdio.h>
#include <gst/app/gstappsink.h>

#define PATIENCE (30 * GST_SECOND)

static GstPadProbeReturn
fill_with_number (GstPad *pad, GstPadProbeInfo *probe, gpointer first)
{
  GstBuffer *buffer = probe->data = gst_buffer_make_writable (probe->data);
  GstClockTime duration = GST_BUFFER_DURATION (buffer);
  guint64 number = (GST_BUFFER_PTS (buffer) + duration / 2) / duration;

  gst_buffer_memset (
      buffer, 0, GPOINTER_TO_INT (first) + number % 100, gst_buffer_get_size (buffer));
  return GST_PAD_PROBE_OK;
}

void
numbers_attach (GstElement *pipeline, const gchar *name, int first)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, name), "src");

  gst_pad_add_probe (
      pad, GST_PAD_PROBE_TYPE_BUFFER, fill_with_number, GINT_TO_POINTER (first), NULL);
}

gboolean
numbers_pull (GstElement *pipeline, NumberPair *pair)
{
  GstAppSink *sink = GST_APP_SINK (cf_test_child (pipeline, "sink"));
  g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (sink, PATIENCE);
  guint8 row[16];

  if (!sample) {
    cf_test_expect_no_error (pipeline);
    fail_unless (gst_app_sink_is_eos (sink), "the pipeline hangs");
    return FALSE;
  }
  gst_buffer_extract (gst_sample_get_buffer (sample), 0, row, sizeof row);
  *pair = (NumberPair){ row[0], row[15], GST_BUFFER_PTS (gst_sample_get_buffer (sample)) };
  return TRUE;
}

/* Not a probe, since an event that a probe drops counts as handled. */
static gboolean
refuse_seek (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_SEEK)
    return ((GstPadEventFunction) pad->eventdata) (pad, parent, event);
  gst_event_unref (event);
  return FALSE;
}

void
numbers_refuse_seeks (GstElement *pipeline, const gchar *name)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (cf_test_child (pipeline, name), "src");

  gst_pad_set_event_function_full (pad, refuse_seek, (gpointer) GST_PAD_EVENTFUNC (pad), NULL);
}

gchar *
numbers_write_still (void)
{
  /* Gray 214 is a luma of 200. */
  GstElement *pipeline =
      cf_test_parse ("videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffd6d6d6 ! "
                     "video/x-raw,format=RGBA,width=16,height=8 ! pngenc ! filesink name=file");
  gchar *path = NULL;

  fail_unless (g_close (g_file_open_tmp ("still-XXXXXX.png", &path, NULL), NULL));
  g_object_set (cf_test_child (pipeline, "file"), "location", path, NULL);
  cf_test_run_to_eos (pipeline);
  cf_test_stop (pipeline);
  return path;
}
