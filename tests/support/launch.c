#include "support/launch.h"

#include "base/gstcffilter.h"
#include "support/suite.h"

#define PATIENCE (150 * GST_SECOND)

static gboolean
is_ours (gpointer object)
{
  return GST_IS_CF_FILTER (object);
}

static void
choose_backend (GstElement *element)
{
  if (GST_IS_BIN (element)) {
    for (GList *link = GST_BIN_CHILDREN (element); link; link = link->next)
      choose_backend (link->data);
  } else if (is_ours (element)) {
    int backend;

    g_object_get (element, "backend", &backend, NULL);
    if (backend == CF_BACKEND_AUTO)
      gst_util_set_object_arg (G_OBJECT (element), "backend", cf_test_backend_nick ());
  }
}

static GstElement *
parse (gboolean with_pads, const gchar *format, va_list arguments)
{
  g_autofree gchar *line = g_strdup_vprintf (format, arguments);
  GstParseFlags flags = GST_PARSE_FLAG_FATAL_ERRORS | GST_PARSE_FLAG_NO_SINGLE_ELEMENT_BINS;
  GError *error = NULL;
  GstElement *element = with_pads
      ? gst_parse_bin_from_description_full (line, TRUE, NULL, flags, &error)
      : gst_parse_launch_full (line, NULL, flags, &error);

  if (error)
    ck_abort_msg ("%s: %s", line, error->message);
  choose_backend (element);
  return gst_object_ref_sink (element);
}

GstElement *
cf_test_parse (const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  GstElement *element = parse (FALSE, format, arguments);
  va_end (arguments);
  return element;
}

GstElement *
cf_test_child (GstElement *bin, const gchar *name)
{
  GstElement *child = gst_bin_get_by_name (GST_BIN (bin), name);

  fail_unless (child, "there is no element called %s", name);
  gst_object_unref (child);
  return child;
}

GstHarness *
cf_test_harness (const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autoptr (GstElement) element = parse (TRUE, format, arguments);
  va_end (arguments);

  g_autoptr (GstBus) bus = gst_bus_new ();
  gst_element_set_bus (element, bus);

  GstHarness *harness = gst_harness_new_with_element (element, "sink", "src");
  gst_harness_add_propose_allocation_meta (harness, GST_VIDEO_META_API_TYPE, NULL);
  return harness;
}

void
cf_test_harness_set_info (GstHarness *harness, const GstVideoInfo *info)
{
  gst_harness_set_src_caps (harness, gst_video_info_to_caps (info));
}

GstVideoInfo
cf_test_harness_output_info (GstHarness *harness)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->sinkpad);
  GstVideoInfo info;

  fail_unless (caps && gst_video_info_from_caps (&info, caps), "there are no video caps");
  return info;
}

GstBuffer *
cf_test_harness_process (GstHarness *harness, GstBuffer *buffer)
{
  GstFlowReturn flow = gst_harness_push (harness, buffer);

  if (flow != GST_FLOW_OK) {
    cf_test_expect_no_error (harness->element);
    ck_abort_msg ("the push returned %s", gst_flow_get_name (flow));
  }

  /* A bin may hold a queue. */
  GstBuffer *result =
      GST_IS_BIN (harness->element) ? gst_harness_pull (harness) : gst_harness_try_pull (harness);
  fail_unless (result, "no frame came out");
  return result;
}

void
cf_test_harness_free (GstHarness *harness)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (harness->element);

  /* Messages hold their sender. */
  if (bus)
    gst_bus_set_flushing (bus, TRUE);
  gst_harness_teardown (harness);
}

static gchar *
describe_error (GstMessage *message)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *details = NULL;

  gst_message_parse_error (message, &error, &details);
  return g_strdup_printf (
      "%s: %s (%s)", GST_MESSAGE_SRC_NAME (message), error->message, details ? details : "");
}

void
cf_test_run_to_eos (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoqueue (GstMessage) passed = g_queue_new ();
  GstMessage *message;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  while ((message = gst_bus_timed_pop (bus, PATIENCE)) &&
      GST_MESSAGE_TYPE (message) != GST_MESSAGE_EOS) {
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
      ck_abort_msg ("%s", describe_error (message));
    g_queue_push_tail (passed, message);
  }
  fail_unless (message, "the pipeline hangs");
  gst_message_unref (message);
  while ((message = g_queue_pop_head (passed)))
    gst_bus_post (bus, message);
}

void
cf_test_run_to_error (GstElement *pipeline, const gchar *text)
{
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  cf_test_expect_error (pipeline, text);
}

void
cf_test_stop (GstElement *pipeline)
{
  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  gst_object_unref (pipeline);
}

void
cf_test_expect_error (GstElement *element, const gchar *text)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (element);
  g_autoptr (GstMessage) first =
      gst_bus_timed_pop_filtered (bus, PATIENCE, GST_MESSAGE_ERROR | GST_MESSAGE_EOS);

  fail_unless (first && GST_MESSAGE_TYPE (first) == GST_MESSAGE_ERROR,
      "there was no error about \"%s\"", text);

  g_autofree gchar *description = describe_error (first);
  fail_unless (strstr (description, text), "\"%s\" is not in the error %s", text, description);

  /* A source adds an error of its own when the flow stops. */
  for (GstMessage *next; (next = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR));) {
    if (is_ours (GST_MESSAGE_SRC (next)))
      ck_abort_msg ("a second error: %s", describe_error (next));
    gst_message_unref (next);
  }
}

void
cf_test_expect_no_error (GstElement *element)
{
  GstMessage *message = cf_test_pop_message (element, GST_MESSAGE_ERROR);

  if (message)
    ck_abort_msg ("%s", describe_error (message));
}

GstMessage *
cf_test_pop_message (GstElement *element, GstMessageType types)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (element);

  return bus ? gst_bus_pop_filtered (bus, types) : NULL;
}

guint64
cf_test_stat (GstElement *element, const gchar *field)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 value = 0;

  g_object_get (element, "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, field, &value), "stats has no number %s", field);
  return value;
}

gchar *
cf_test_stat_string (GstElement *element, const gchar *field)
{
  g_autoptr (GstStructure) stats = NULL;

  g_object_get (element, "stats", &stats, NULL);
  fail_unless (gst_structure_get_string (stats, field), "stats has no string %s", field);
  return g_strdup (gst_structure_get_string (stats, field));
}
