#include "elements/geometry/gstcfgeometry.h"

#include "elements/geometry/gstcfshapecaps.h"
#include "memory/gstcfdebug.h"
#include "runtime/device.h"

/* The streaming thread's. */
typedef struct {
  CfShape input, output;
  GstCaps *allowed; /* by downstream, at the last negotiation */
  CfShape natural;  /* what resize() last gave */
  GstVideoInfo input_info, output_info;
  GHashTable *overlays;
  CfFormat format; /* the output's, of which only x_shift is filled in */
  gboolean moves_frame, has_refused;
} GstCfGeometryPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCfGeometry, gst_cf_geometry, GST_TYPE_CF_FILTER)

#define PARENT GST_BASE_TRANSFORM_CLASS (gst_cf_geometry_parent_class)

static GstCfGeometryPrivate *
get_private (gpointer geometry)
{
  return gst_cf_geometry_get_instance_private (geometry);
}

static void
refuse (gpointer geometry, const GError *error)
{
  /* Upstream offers caps that were refused again with each event and frame. */
  if (!get_private (geometry)->has_refused)
    GST_ELEMENT_ERROR (geometry, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
  get_private (geometry)->has_refused = TRUE;
}

static gboolean
resize (gpointer geometry, CfShape *shape, GError **error)
{
  GstCfGeometryClass *klass = GST_CF_GEOMETRY_GET_CLASS (geometry);

  return !klass->resize || klass->resize (geometry, &get_private (geometry)->format, shape, error);
}

void
gst_cf_geometry_renegotiate_if_resized (GstCfGeometry *geometry)
{
  GstCfGeometryPrivate *priv = get_private (geometry);
  CfShape natural = priv->input;

  if (natural.width == 0 || !resize (geometry, &natural, NULL) ||
      cf_shape_equal (natural, priv->natural))
    return;
  priv->natural = natural;
  /* A zoom into a fixed size must not ask: each allocation query would empty downstream's queues.
   */
  if (!priv->allowed ||
      !cf_shape_equal (gst_cf_caps_nearest_shape (priv->allowed, natural, NULL), priv->output))
    gst_base_transform_reconfigure_src (GST_BASE_TRANSFORM (geometry));
}

static gboolean
gst_cf_geometry_stop (GstBaseTransform *trans)
{
  gst_clear_caps (&get_private (trans)->allowed);
  g_clear_pointer (&get_private (trans)->overlays, g_hash_table_unref);
  *get_private (trans) = (GstCfGeometryPrivate){ 0 };
  return PARENT->stop (trans);
}

static GstCaps *
gst_cf_geometry_transform_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  g_autoptr (GstCaps) any_shape = gst_cf_caps_in_any_shape (caps);

  return PARENT->transform_caps (trans, direction, any_shape, filter);
}

static gboolean
check_size (CfShape shape, GError **error)
{
  if (MAX (shape.width, shape.height) <= CF_MAX_SIZE)
    return TRUE;
  g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
      "The output would be %dx%d, but a frame has at most %d pixels a side. Set a smaller size in "
      "the downstream caps.",
      shape.width, shape.height, CF_MAX_SIZE);
  return FALSE;
}

static GstCaps *
gst_cf_geometry_fixate (
    GstCfFilter *filter, GstPadDirection direction, GstCaps *caps, GstCaps *othercaps)
{
  g_autoptr (GstCaps) allowed = othercaps;
  g_autoptr (GError) error = NULL;
  CfShape wanted = gst_cf_caps_get_shape (caps);

  if (GST_CF_GEOMETRY_GET_CLASS (filter)->is_view)
    allowed = gst_cf_caps_fixate_pixels (allowed, wanted);
  if (direction == GST_PAD_SINK) {
    gst_caps_replace (&get_private (filter)->allowed, allowed);
    get_private (filter)->format.x_shift =
        gst_cf_structure_is_subsampled (gst_caps_get_structure (allowed, 0));
  }
  if (direction == GST_PAD_SRC || resize (filter, &wanted, &error)) {
    g_autoptr (GstCaps) fixed = gst_cf_caps_fixate_shape (allowed, wanted);
    CfShape shape = gst_cf_caps_get_shape (fixed);

    GST_DEBUG_OBJECT (filter, "The nearest to %dx%d is %dx%d", wanted.width, wanted.height,
        shape.width, shape.height);
    if (check_size (shape, &error))
      return g_steal_pointer (&fixed);
  }
  refuse (filter, error);
  return gst_caps_new_empty ();
}

static gboolean
gst_cf_geometry_set_caps (GstBaseTransform *trans, GstCaps *incaps, GstCaps *outcaps)
{
  GstCfGeometryPrivate *priv = get_private (trans);

  if (!PARENT->set_caps (trans, incaps, outcaps) ||
      !gst_video_info_from_caps (&priv->input_info, incaps) ||
      !gst_video_info_from_caps (&priv->output_info, outcaps))
    return FALSE;
  priv->input = priv->natural = gst_cf_caps_get_shape (incaps);
  priv->output = gst_cf_caps_get_shape (outcaps);
  priv->has_refused = FALSE;
  return resize (trans, &priv->natural, NULL);
}

static gboolean
gst_cf_geometry_src_event (GstBaseTransform *trans, GstEvent *event)
{
  gdouble x, y;

  if (GST_EVENT_TYPE (event) == GST_EVENT_NAVIGATION &&
      gst_structure_get_double (gst_event_get_structure (event), "pointer_x", &x) &&
      gst_structure_get_double (gst_event_get_structure (event), "pointer_y", &y)) {
    GST_OBJECT_LOCK (trans);
    GST_CF_GEOMETRY_GET_CLASS (trans)->trace_back (GST_CF_GEOMETRY (trans), &x, &y);
    GST_OBJECT_UNLOCK (trans);

    event = gst_event_make_writable (event);
    gst_structure_set (gst_event_writable_structure (event), "pointer_x", G_TYPE_DOUBLE, x,
        "pointer_y", G_TYPE_DOUBLE, y, NULL);
  }
  return PARENT->src_event (trans, event);
}

static gboolean
gst_cf_geometry_transform_meta (
    GstBaseTransform *trans, GstBuffer *outbuf, GstMeta *meta, GstBuffer *inbuf)
{
  GstCfGeometry *self = GST_CF_GEOMETRY (trans);
  GstCfGeometryPrivate *priv = get_private (self);
  GstCfMetaMove move = { &priv->input_info, &priv->output_info, .redrawn = &priv->overlays };

  if (!priv->moves_frame || !gst_cf_meta_has_place (meta))
    return PARENT->transform_meta (trans, outbuf, meta, inbuf);
  GST_CF_GEOMETRY_GET_CLASS (self)->describe_move (self, &move);
  gst_cf_meta_follow (meta, inbuf, outbuf, &move);
  return FALSE;
}

static GstFlowReturn
gst_cf_geometry_plan (GstCfFilter *filter, CfWork *work)
{
  g_autoptr (GError) error = NULL;

  if (!GST_CF_GEOMETRY_GET_CLASS (filter)->place (GST_CF_GEOMETRY (filter), work, &error)) {
    refuse (filter, error);
    return GST_FLOW_ERROR;
  }
  get_private (filter)->moves_frame = work->access == CF_ACCESS_PRODUCE;
  get_private (filter)->has_refused = FALSE;
  return GST_FLOW_OK;
}

void
gst_cf_geometry_class_set_engine (GstCfGeometryClass *klass, const CfFilterClass *engine)
{
  gst_cf_filter_class_set_engine (&klass->parent_class, engine);
  gst_cf_filter_class_add_pads (
      &klass->parent_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_PROGRESSIVE));
}

static void
gst_cf_geometry_class_init (GstCfGeometryClass *klass)
{
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  transform_class->stop = gst_cf_geometry_stop;
  transform_class->transform_caps = gst_cf_geometry_transform_caps;
  transform_class->set_caps = gst_cf_geometry_set_caps;
  transform_class->src_event = gst_cf_geometry_src_event;
  transform_class->transform_meta = gst_cf_geometry_transform_meta;
  filter_class->takes_any_layout = TRUE;
  filter_class->fixate = gst_cf_geometry_fixate;
  filter_class->plan = gst_cf_geometry_plan;

  gst_type_mark_as_plugin_api (GST_TYPE_CF_GEOMETRY, 0);
}

static void
gst_cf_geometry_init (GstCfGeometry *self)
{
}
