/**
 * SECTION:element-cudarotate
 * @title: cudarotate
 *
 * Crops, flips, rotates by any angle and scales, in one pass.
 *
 * ## Example launch lines
 * |[
 * gst-launch-1.0 videotestsrc ! cudarotate angle=-3.5 fit=cover ! autovideosink
 * gst-launch-1.0 videotestsrc ! cudarotate video-direction=90r ! autovideosink
 * gst-launch-1.0 videotestsrc ! cudarotate ! video/x-raw,width=960,height=540 ! autovideosink
 * ]|
 */
#include "elements/geometry/gstcfgeometry.h"
#include "elements/geometry/gstcfshapecaps.h"
#include "elements/geometry/gstcudarotatetags.h"
#include "elements/gstcfelements.h"
#include "ops/rotate/rotator.h"

G_STATIC_ASSERT ((int) CF_DIRECTION_CUSTOM == (int) GST_VIDEO_ORIENTATION_CUSTOM);

#define PROP_TRANSFORM G_MAXUINT16 /* past the id of any setting */

#define GST_TYPE_CUDA_ROTATE (gst_cuda_rotate_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaRotate, gst_cuda_rotate, GST, CUDA_ROTATE, GstCfGeometry)

struct _GstCudaRotate {
  GstCfGeometry parent;

  /* The streaming thread's. Negotiation and the frame after it both go by `settings`, so a
   * property that changes between the two waits for the next frame. */
  GstCfOrientation orientation;
  CfRotatorSettings settings;

  /* The streaming thread writes these under the object lock. */
  CfDirection tagged_direction;
  CfPlacement placement; /* of the latest frame, or the identity before any caps */
};

G_DEFINE_TYPE_WITH_CODE (GstCudaRotate, gst_cuda_rotate, GST_TYPE_CF_GEOMETRY,
    G_IMPLEMENT_INTERFACE (GST_TYPE_VIDEO_DIRECTION, NULL))
GST_ELEMENT_REGISTER_DEFINE (cudarotate, "cudarotate", GST_RANK_NONE, GST_TYPE_CUDA_ROTATE)

#define PARENT GST_BASE_TRANSFORM_CLASS (gst_cuda_rotate_parent_class)

static GParamSpec *transform_pspec;

static CfGeometry
live_geometry (GstCudaRotate *self, gboolean *follows_tag)
{
  const CfRotatorSettings *settings = gst_cf_filter_get_settings (GST_CF_FILTER (self));

  GST_OBJECT_LOCK (self);
  CfGeometry geometry = settings->geometry;

  *follows_tag = geometry.direction == CF_DIRECTION_AUTO;
  if (*follows_tag)
    geometry.direction = self->tagged_direction;
  GST_OBJECT_UNLOCK (self);
  return geometry;
}

static void
latch_geometry (GstCudaRotate *self)
{
  gboolean follows_tag;

  self->settings.geometry = live_geometry (self, &follows_tag);
  gst_cf_orientation_follow (&self->orientation, follows_tag, GST_BASE_TRANSFORM_SINK_PAD (self),
      GST_BASE_TRANSFORM_SRC_PAD (self));
}

static gboolean
gst_cuda_rotate_resize (
    GstCfGeometry *geometry, const CfFormat *format, CfShape *shape, GError **error)
{
  return cf_rotator_class.resize (&GST_CUDA_ROTATE (geometry)->settings, format, shape, error);
}

static gboolean
is_same_map (CfLinear a, CfLinear b)
{
  return a.per_x == b.per_x && a.per_y == b.per_y && a.origin == b.origin;
}

static void
publish_placement (GstCudaRotate *self, CfPlacement placement)
{
  CfAffine before = self->placement.to_input;

  GST_OBJECT_LOCK (self);
  self->placement = placement;
  GST_OBJECT_UNLOCK (self);
  if (!is_same_map (before.x, placement.to_input.x) ||
      !is_same_map (before.y, placement.to_input.y))
    g_object_notify_by_pspec (G_OBJECT (self), transform_pspec);
}

/* A source that can make any size is asked first for the one that needs no scaling. */
static void
prefer_turned_size (GstBaseTransform *trans, GstQuery *query)
{
  g_autoptr (GstCaps) downstream = gst_pad_peer_query_caps (trans->srcpad, NULL);
  g_autoptr (GstCaps) turned = gst_cf_caps_turned (downstream);
  GstCaps *allowed;

  gst_query_parse_caps_result (query, &allowed);

  g_autoptr (GstCaps) result = gst_caps_merge (
      gst_caps_intersect_full (turned, allowed, GST_CAPS_INTERSECT_FIRST), gst_caps_ref (allowed));

  gst_query_set_caps_result (query, result);
}

static gboolean
gst_cuda_rotate_query (GstBaseTransform *trans, GstPadDirection direction, GstQuery *query)
{
  gboolean follows_tag;

  if (!PARENT->query (trans, direction, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS && direction == GST_PAD_SINK &&
      cf_direction_swaps_sides (live_geometry (GST_CUDA_ROTATE (trans), &follows_tag).direction))
    prefer_turned_size (trans, query);
  return TRUE;
}

static gboolean
gst_cuda_rotate_set_caps (GstBaseTransform *trans, GstCaps *incaps, GstCaps *outcaps)
{
  GstCudaRotate *self = GST_CUDA_ROTATE (trans);
  const CfGeometry *geometry = &self->settings.geometry;
  GstVideoInfo info;

  if (!PARENT->set_caps (trans, incaps, outcaps) || !gst_video_info_from_caps (&info, incaps))
    return FALSE;

  CfFormat format = gst_cf_frame_describe (&info).format;
  CfRect crop = { 0, 0, info.width, info.height };

  if (!cf_geometry_crop (geometry, &crop, NULL))
    return FALSE;
  publish_placement (self,
      cf_geometry_place (geometry, gst_cf_caps_get_shape (incaps), crop,
          gst_cf_caps_get_shape (outcaps), &format));
  return TRUE;
}

static void
gst_cuda_rotate_before_transform (GstBaseTransform *trans, GstBuffer *buffer)
{
  PARENT->before_transform (trans, buffer);
  latch_geometry (GST_CUDA_ROTATE (trans));
  gst_cf_geometry_renegotiate_if_resized (GST_CF_GEOMETRY (trans));
}

static gboolean
gst_cuda_rotate_sink_event (GstBaseTransform *trans, GstEvent *event)
{
  GstCudaRotate *self = GST_CUDA_ROTATE (trans);
  GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_CAPS || type == GST_EVENT_TAG)
    latch_geometry (self);
  if (type == GST_EVENT_STREAM_START || type == GST_EVENT_TAG) {
    event = gst_cf_orientation_filter_event (&self->orientation, trans->sinkpad, event);
    GST_OBJECT_LOCK (self);
    self->tagged_direction = (CfDirection) gst_cf_orientation_get_direction (&self->orientation);
    GST_OBJECT_UNLOCK (self);
  }
  return PARENT->sink_event (trans, event);
}

static void
gst_cuda_rotate_trace_back (GstCfGeometry *geometry, double *x, double *y)
{
  const CfAffine *map = &GST_CUDA_ROTATE (geometry)->placement.to_input;
  double across = cf_linear_at (&map->x, *x, *y);

  *y = cf_linear_at (&map->y, *x, *y);
  *x = across;
}

static void
gst_cuda_rotate_describe_move (GstCfGeometry *geometry, GstCfMetaMove *move)
{
  const CfPlacement *placement = &GST_CUDA_ROTATE (geometry)->placement;

  move->shown = placement->crop;
  move->viewport = placement->viewport;
  move->to_output = cf_affine_invert (placement->to_input);
}

static GstFlowReturn
gst_cuda_rotate_prepare_output_buffer (
    GstBaseTransform *trans, GstBuffer *input, GstBuffer **output)
{
  gboolean is_writable = gst_buffer_is_writable (input);
  GstFlowReturn flow = PARENT->prepare_output_buffer (trans, input, output);

  if (flow != GST_FLOW_OK || gst_buffer_get_size (*output) == 0)
    return flow;
  /* The copy shares the pixels, and keeps a pool from handing them out again meanwhile. */
  if (*output == input && !is_writable)
    gst_buffer_add_parent_buffer_meta (*output = gst_buffer_copy (input), input);

  CfAffine to_output = cf_affine_invert (GST_CUDA_ROTATE (trans)->placement.to_input);

  gst_cf_transform_meta_set (*output, &to_output);
  return flow;
}

static gboolean
gst_cuda_rotate_place (GstCfGeometry *geometry, CfWork *work, GError **error)
{
  GstCudaRotate *self = GST_CUDA_ROTATE (geometry);
  CfRotator *rotator = gst_cf_filter_get_state (GST_CF_FILTER (self));

  self->settings.sampling = ((const CfRotatorSettings *) work->settings)->sampling;
  work->settings = &self->settings;
  if (!cf_rotator_class.plan (rotator, work, error))
    return FALSE;
  publish_placement (self, rotator->placement);
  return TRUE;
}

static void
gst_cuda_rotate_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id != PROP_TRANSFORM) {
    gst_cf_settings_get (object, id, value, pspec);
    return;
  }
  GST_OBJECT_LOCK (object);
  CfAffine map = cf_affine_invert (GST_CUDA_ROTATE (object)->placement.to_input);
  GST_OBJECT_UNLOCK (object);

  gst_cf_transform_to_value (&map, value);
}

static void
gst_cuda_rotate_class_init (GstCudaRotateClass *klass)
{
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);
  GstCfGeometryClass *geometry_class = GST_CF_GEOMETRY_CLASS (klass);

  g_type_ensure (GST_TYPE_VIDEO_ORIENTATION_METHOD);
  gst_cf_geometry_class_set_engine (geometry_class, &cf_rotator_class);
  G_OBJECT_CLASS (klass)->get_property = gst_cuda_rotate_get_property;
  transform_class->query = gst_cuda_rotate_query;
  transform_class->set_caps = gst_cuda_rotate_set_caps;
  transform_class->before_transform = gst_cuda_rotate_before_transform;
  transform_class->sink_event = gst_cuda_rotate_sink_event;
  transform_class->prepare_output_buffer = gst_cuda_rotate_prepare_output_buffer;
  geometry_class->resize = gst_cuda_rotate_resize;
  geometry_class->place = gst_cuda_rotate_place;
  geometry_class->describe_move = gst_cuda_rotate_describe_move;
  geometry_class->trace_back = gst_cuda_rotate_trace_back;

  gst_cf_transform_meta_register ();
  transform_pspec = gst_param_spec_array ("transform", "Transform",
      "The 2x3 matrix from input to output pixels, for the latest frame", NULL,
      G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
  g_object_class_install_property (G_OBJECT_CLASS (klass), PROP_TRANSFORM, transform_pspec);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA rotate",
      "Filter/Effect/Converter/Video/Scaler",
      "Crops, flips, rotates by any angle and scales, on the GPU or the CPU", GST_CF_AUTHORS);
}

static void
gst_cuda_rotate_init (GstCudaRotate *self)
{
  self->placement.to_input = (CfAffine){ { 1, 0 }, { 0, 1 } };
}
