#include "gstcfsideinputlinks.h"

/* Ends the walk through a pipeline that has a loop. */
#define MAX_ELEMENTS_BETWEEN 64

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
find_feeder (GstElement *element, GstPad *pad, gpointer feeder)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

  *(GstElement **) feeder = peer ? gst_pad_get_parent_element (peer) : NULL;
  return !peer;
}

static gboolean
is_fed_by (GstElement *element, GstElement *upstream)
{
  g_autoptr (GstElement) at = gst_object_ref (element);

  for (int i = 0; at && at != upstream && i < MAX_ELEMENTS_BETWEEN; i++) {
    GstElement *feeder = NULL;

    gst_element_foreach_sink_pad (at, find_feeder, &feeder);
    gst_object_unref (at);
    at = feeder;
  }
  return at == upstream;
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
gst_cf_side_link_may_come (GstElement *element)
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
        !is_fed_by (sibling, element))
      return TRUE;
  }
  return FALSE;
}
