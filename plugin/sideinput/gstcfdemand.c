#include "sideinput/gstcfdemand.h"

typedef struct {
  gboolean forks;         /* an element has several outputs */
  gboolean sets_own_pace; /* the application pushes the frames */
} Upstream;

static void survey_upstream (GstPad *sinkpad, Upstream *upstream);

static void
survey_link (const GValue *pad, gpointer upstream)
{
  survey_upstream (g_value_get_object (pad), upstream);
}

static void
survey_upstream (GstPad *sinkpad, Upstream *upstream)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (sinkpad);
  g_autoptr (GstObject) owner = peer ? gst_pad_get_parent (peer) : NULL;
  g_autoptr (GstIterator) links = owner ? gst_pad_iterate_internal_links (peer) : NULL;

  /* A ghost pad, and the pad that it owns, lead into or out of a bin. */
  if (owner && !GST_IS_PROXY_PAD (peer)) {
    GST_OBJECT_LOCK (owner);
    upstream->forks |= GST_ELEMENT (owner)->numsrcpads > 1;
    GST_OBJECT_UNLOCK (owner);
  }
  upstream->sets_own_pace |= !owner || g_str_equal (G_OBJECT_TYPE_NAME (owner), "GstAppSrc");
  if (links && gst_iterator_foreach (links, survey_link, upstream) != GST_ITERATOR_DONE)
    upstream->forks = TRUE;
}

static gboolean
has_ended (GstElement *sink, GstPad *pad, gpointer unused)
{
  g_autoptr (GstEvent) eos = gst_pad_get_sticky_event (pad, GST_EVENT_EOS, 0);

  return eos != NULL;
}

static gboolean
is_no_running_sink (const GValue *item, GValue *result, gpointer data)
{
  GstElement *element = g_value_get_object (item);

  return GST_IS_BIN (element) || element->numsrcpads > 0 || element->numsinkpads == 0 ||
      gst_element_foreach_sink_pad (element, has_ended, NULL);
}

static gboolean
all_sinks_have_ended (GstPad *pad)
{
  g_autoptr (GstObject) top = gst_object_ref (pad);

  for (GstObject *parent; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);
  if (!GST_IS_PIPELINE (top))
    return FALSE;

  g_autoptr (GstIterator) elements = gst_bin_iterate_recurse (GST_BIN (top));
  return gst_iterator_fold (elements, is_no_running_sink, NULL, NULL) == GST_ITERATOR_DONE;
}

gboolean
gst_cf_upstream_may_stop (GstPad *sinkpad)
{
  g_autoptr (GstQuery) latency = gst_query_new_latency ();
  gboolean is_live = FALSE;
  Upstream upstream = { 0 };

  survey_upstream (sinkpad, &upstream);
  if (upstream.sets_own_pace || (upstream.forks && !all_sinks_have_ended (sinkpad)))
    return FALSE;
  if (gst_pad_peer_query (sinkpad, latency))
    gst_query_parse_latency (latency, &is_live, NULL, NULL);
  return !is_live;
}
