#include "base/gstcfunread.h"

#include "memory/gstcfdebug.h"

#include <gst/base/gstbasetransform.h>

#define MAX_BYTES (40 << 20)
#define MAX_MESSAGES 16384
/* A message with its structure and some twenty fields. */
#define MESSAGE_BYTES 1024
/* A bus from which nothing has been taken for so long has no reader. */
#define READER_TIMEOUT (5 * G_TIME_SPAN_SECOND)
/* Looking at the bus contends with its reader, so it is left alone below this backlog. */
#define UNWATCHED_BYTES (MAX_BYTES / 64)
#define POLL_INTERVAL (2 * G_TIME_SPAN_MILLISECOND)

/* Shared with the messages, which may outlive the element. */
typedef struct {
  gssize bytes; /* of those that are alive; atomic */

  /* The streaming thread's. */
  gssize bytes_kept; /* of those that the application has read and not freed */
  guint32 oldest;    /* the seqnum at the head of the bus, when it was last looked at */
  gint64 last_read;  /* when that changed */
  gboolean has_warned;
} Backlog;

typedef struct {
  Backlog *backlog;
  gssize bytes;
} Share;

G_DEFINE_QUARK (GstCfBacklog, gst_cf_backlog)

static Backlog *
get_backlog (GstElement *element)
{
  Backlog *backlog = g_object_get_qdata (G_OBJECT (element), gst_cf_backlog_quark ());

  if (!backlog) {
    backlog = g_atomic_rc_box_new0 (Backlog);
    g_object_set_qdata_full (
        G_OBJECT (element), gst_cf_backlog_quark (), backlog, g_atomic_rc_box_release);
  }
  return backlog;
}

/* The next message that the application would get, or NULL. */
static GstMessage *
peek_application_bus (GstElement *element)
{
  g_autoptr (GstObject) top = gst_object_ref (element);

  for (GstObject *parent; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);

  g_autoptr (GstBus) bus = gst_element_get_bus (GST_ELEMENT (top));
  return bus ? gst_bus_peek (bus) : NULL;
}

static gboolean
has_room (GstElement *element, Backlog *backlog)
{
  gssize bytes = g_atomic_pointer_add (&backlog->bytes, 0);

  backlog->bytes_kept = MIN (backlog->bytes_kept, bytes);
  if (bytes < UNWATCHED_BYTES)
    return TRUE;

  g_autoptr (GstMessage) oldest = peek_application_bus (element);
  if (!oldest || gst_message_get_seqnum (oldest) != backlog->oldest)
    backlog->last_read = g_get_monotonic_time ();
  backlog->oldest = oldest ? gst_message_get_seqnum (oldest) : GST_SEQNUM_INVALID;
  if (!oldest)
    backlog->bytes_kept = bytes;
  return bytes - backlog->bytes_kept < MAX_BYTES;
}

gboolean
gst_cf_unread_await_room (GstElement *element)
{
  Backlog *backlog = get_backlog (element);

  while (!has_room (element, backlog)) {
    if (GST_PAD_IS_FLUSHING (GST_BASE_TRANSFORM_SINK_PAD (element)))
      return TRUE;
    if (g_get_monotonic_time () - backlog->last_read > READER_TIMEOUT) {
      if (!backlog->has_warned)
        GST_ELEMENT_WARNING (element, RESOURCE, NO_SPACE_LEFT,
            ("Nobody reads the bus, so measurements are left out until somebody does."),
            ("Read the pipeline's messages, or set post-messages=false."));
      backlog->has_warned = TRUE;
      return FALSE;
    }
    g_usleep (POLL_INTERVAL);
  }
  return TRUE;
}

static gssize
estimate_bytes (const GstStructure *fields)
{
  gsize bytes = MESSAGE_BYTES;

  for (gint i = 0; i < gst_structure_n_fields (fields); i++) {
    const GValue *value =
        gst_structure_get_value (fields, gst_structure_nth_field_name (fields, i));

    if (GST_VALUE_HOLDS_ARRAY (value))
      bytes += gst_value_array_get_size (value) * sizeof (GValue);
  }
  return (gssize) MAX (bytes, MAX_BYTES / MAX_MESSAGES);
}

static void
release_share (gpointer data)
{
  g_autofree Share *share = data;

  g_atomic_pointer_add (&share->backlog->bytes, -share->bytes);
  g_atomic_rc_box_release (share->backlog);
}

void
gst_cf_unread_post (GstElement *element, GstStructure *fields)
{
  Share *share = g_new (Share, 1);

  *share = (Share){ g_atomic_rc_box_acquire (get_backlog (element)), estimate_bytes (fields) };
  g_atomic_pointer_add (&share->backlog->bytes, share->bytes);

  GstMessage *message = gst_message_new_element (GST_OBJECT (element), fields);
  gst_mini_object_set_qdata (
      GST_MINI_OBJECT (message), gst_cf_backlog_quark (), share, release_share);
  gst_element_post_message (element, message);
}
