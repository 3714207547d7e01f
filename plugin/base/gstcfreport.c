#include "base/gstcfreport.h"

#include "base/gstcffilterprivate.h"
#include "base/gstcfunread.h"

typedef struct {
  GstCfFilter *filter; /* it drains the completions before it stops */
  GstCfErrors *errors;
  const void *report;
  gpointer settings;
  GstStructure *fields;
  gboolean posts;
} Message;

static const GstCfReportInfo *
report_info (GstCfFilter *filter)
{
  return GST_CF_FILTER_GET_CLASS (filter)->report;
}

void
gst_cf_filter_class_add_reports (GstCfFilterClass *klass, const GstCfReportInfo *info)
{
  static const gchar *no_tags[] = { NULL };

  klass->report = info;
  klass->report_size = klass->engine->report_size;
  gst_meta_register_custom (info->meta_name, no_tags, NULL, NULL, NULL);

  gst_cf_settings_install (klass, G_STRUCT_OFFSET (GstCfSettings, post_messages),
      g_param_spec_boolean ("post-messages", "Post messages",
          "Post what is measured as element messages, which may trail their frames",
          info->post_by_default, GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, G_STRUCT_OFFSET (GstCfSettings, interval),
      g_param_spec_uint64 ("interval", "Interval",
          "Running time between messages, in nanoseconds; 0 posts one for every frame", 0,
          G_MAXUINT64, 0, GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, G_STRUCT_OFFSET (GstCfSettings, attach_meta),
      g_param_spec_boolean ("attach-meta", "Attach meta",
          "Put the message's fields on every buffer as a custom meta; the frame waits for them",
          FALSE, GST_CF_PARAM_PLAYING));
}

gboolean
gst_cf_report_is_due (const GstCfSettings *settings, GstClockTime running_time, guint64 *period)
{
  guint64 previous = *period;

  if (!settings->post_messages || settings->interval == 0 ||
      !GST_CLOCK_TIME_IS_VALID (running_time))
    return settings->post_messages;
  *period = running_time / settings->interval;
  return *period != previous;
}

static GstStructure *
new_fields (GstCfFilter *filter, const GstCfTransit *transit)
{
  const GstSegment *segment = &GST_BASE_TRANSFORM (filter)->segment;
  GstClockTime timestamp = GST_BUFFER_PTS (transit->input.buffer);
  GstClockTime stream_time = segment->format == GST_FORMAT_TIME
      ? gst_segment_to_stream_time (segment, GST_FORMAT_TIME, timestamp)
      : GST_CLOCK_TIME_NONE;

  return gst_structure_new (report_info (filter)->message_name, "timestamp", G_TYPE_UINT64,
      timestamp, "stream-time", G_TYPE_UINT64, stream_time, "running-time", G_TYPE_UINT64,
      transit->work.time, "duration", G_TYPE_UINT64, GST_BUFFER_DURATION (transit->input.buffer),
      NULL);
}

/* Returns what describe() takes. */
static const void *
watch (GstCfFilter *filter, const void *report, const void *settings, const GstStructure *times)
{
  const CfFilterClass *engine = GST_CF_FILTER_GET_CLASS (filter)->engine;

  if (engine->read_report) {
    engine->read_report (gst_cf_filter_get_state (filter), report, settings);
    report = gst_cf_filter_get_state (filter);
  }
  if (report_info (filter)->watch)
    report_info (filter)->watch (filter, report, settings, times);
  return report;
}

static void
post_late (gpointer data, const GError *error)
{
  Message *message = data;

  if (error)
    gst_cf_errors_post (message->errors, error);
  else
    message->report = watch (message->filter, message->report, message->settings, message->fields);
  if (!error && message->posts) {
    report_info (message->filter)->describe (message->report, message->settings, message->fields);
    gst_cf_unread_post (GST_ELEMENT (message->filter), g_steal_pointer (&message->fields));
  }
  gst_clear_structure (&message->fields);
  g_free (message->settings);
  g_free (message);
}

gboolean
gst_cf_report_deliver (GstCfFilter *filter, GstStructure **fields)
{
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (filter);
  GstCfTransit *transit = &priv->transit;
  GstCfBackend *backend = transit->backend;
  const void *settings = transit->work.settings;
  gboolean posts = transit->posts_message && gst_cf_unread_await_room (GST_ELEMENT (filter));

  if (!priv->frame_settings.base.attach_meta) {
    Message *message = g_new (Message, 1);

    *message = (Message){ filter, backend->errors, transit->work.report,
      g_memdup2 (settings, GST_CF_FILTER_GET_CLASS (filter)->settings_size),
      new_fields (filter, transit), posts };
    gst_cf_backend_defer (backend, backend->last_work, post_late, message);
    return TRUE;
  }

  if (!cf_fence_wait (backend->last_work, &transit->work.error))
    return FALSE;
  /* Messages from before the property was set come first. */
  cf_completions_drain (backend->completions);
  *fields = new_fields (filter, transit);
  report_info (filter)->describe (
      watch (filter, transit->work.report, settings, *fields), settings, *fields);
  if (posts)
    gst_cf_unread_post (GST_ELEMENT (filter), gst_structure_copy (*fields));
  return TRUE;
}

void
gst_cf_report_attach (GstCfFilter *filter, GstBuffer *buffer, const GstStructure *fields)
{
  const gchar *name = report_info (filter)->meta_name;
  GstCustomMeta *earlier = gst_buffer_get_custom_meta (buffer, name);

  /* Readers find only one meta of a name, so the last element's replaces an earlier one's. */
  if (earlier)
    gst_buffer_remove_meta (buffer, (GstMeta *) earlier);

  GstStructure *meta = gst_custom_meta_get_structure (gst_buffer_add_custom_meta (buffer, name));
  for (gint i = 0; i < gst_structure_n_fields (fields); i++) {
    const gchar *field = gst_structure_nth_field_name (fields, i);

    gst_structure_set_value (meta, field, gst_structure_get_value (fields, field));
  }
}
