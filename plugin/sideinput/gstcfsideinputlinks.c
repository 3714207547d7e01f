#include "sideinput/gstcfsideinputlinks.h"

static GHashTable *
new_pad_set (void)
{
  return g_hash_table_new_full (NULL, NULL, gst_object_unref, NULL);
}

/* Adds every source pad from which data can reach @sink_pad. */
static gboolean
add_upstream_pads (GstPad *sink_pad, gpointer set)
{
  GstPad *peer = gst_pad_get_peer (sink_pad);

  if (peer && g_hash_table_add (set, peer))
    gst_pad_forward (peer, add_upstream_pads, set);
  return FALSE;
}

static gboolean
is_in_set (gpointer pad, gpointer value, gpointer set)
{
  return g_hash_table_contains (set, pad);
}

gboolean
gst_cf_side_shares_source (GstBaseTransform *element, GstPad *side_peer)
{
  g_autoptr (GHashTable) main_pads = new_pad_set ();
  g_autoptr (GHashTable) side_pads = new_pad_set ();

  add_upstream_pads (element->sinkpad, main_pads);
  gst_pad_forward (side_peer, add_upstream_pads, side_pads);
  return g_hash_table_find (side_pads, is_in_set, main_pads) != NULL;
}

static gboolean
adds_source_pads (GstElement *element)
{
  for (GList *item = gst_element_get_pad_template_list (element); item; item = item->next) {
    const GstPadTemplate *template = item->data;

    if (template->direction == GST_PAD_SRC && template->presence == GST_PAD_SOMETIMES)
      return TRUE;
  }
  return FALSE;
}

static gboolean
add_pads_that_feed (GstElement *element, GstPad *sink_pad, gpointer set)
{
  add_upstream_pads (sink_pad, set);
  return TRUE;
}

static gboolean
is_fed_by (GstElement *element, GstPad *source_pad)
{
  g_autoptr (GHashTable) pads = new_pad_set ();

  gst_element_foreach_sink_pad (element, add_pads_that_feed, pads);
  return g_hash_table_contains (pads, source_pad);
}

static gboolean
is_starting (GstElement *element)
{
  gboolean starting;

  GST_OBJECT_LOCK (element);
  starting = GST_STATE (element) < GST_STATE_PAUSED && !GST_ELEMENT_IS_LOCKED_STATE (element);
  GST_OBJECT_UNLOCK (element);
  return starting;
}

gboolean
gst_cf_side_link_may_come (GstBaseTransform *element)
{
  g_autoptr (GstObject) parent = gst_element_get_parent (element);
  g_autoptr (GPtrArray) siblings = g_ptr_array_new_with_free_func (gst_object_unref);

  if (!GST_IS_BIN (parent))
    return FALSE;
  GST_OBJECT_LOCK (parent);
  for (GList *item = GST_BIN_CHILDREN (parent); item; item = item->next)
    g_ptr_array_add (siblings, gst_object_ref (item->data));
  GST_OBJECT_UNLOCK (parent);

  for (guint i = 0; i < siblings->len; i++) {
    GstElement *sibling = g_ptr_array_index (siblings, i);

    if (GST_IS_BIN (sibling) && adds_source_pads (sibling) && is_starting (sibling) &&
        !is_fed_by (sibling, element->srcpad))
      return TRUE;
  }
  return FALSE;
}
