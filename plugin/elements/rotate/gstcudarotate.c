/**
 * SECTION:element-cudarotate
 * @title: cudarotate
 *
 * Flips, rotates by any angle and scales, in one pass.
 *
 * ## Example launch lines
 * |[
 * gst-launch-1.0 videotestsrc ! cudarotate angle=-3.5 fit=cover ! autovideosink
 * gst-launch-1.0 videotestsrc ! cudarotate video-direction=90r ! autovideosink
 * gst-launch-1.0 videotestsrc ! cudarotate ! video/x-raw,width=960,height=540 ! autovideosink
 * ]|
 */
#include "base/gstcffilter.h"
#include "elements/gstcfelements.h"
#include "elements/rotate/gstcudarotatecaps.h"
#include "elements/rotate/gstcudarotatetags.h"
#include "ops/rotate/rotate.h"

G_STATIC_ASSERT ((int) CF_DIRECTION_ANTI_TRANSPOSE == (int) GST_VIDEO_ORIENTATION_UR_LL);

typedef struct {
  GstCfSettings base;
  GstVideoOrientationMethod direction;
  CfGeometry geometry; /* but for its direction */
  CfInterpolation interpolation;
  guint background;
} Settings;

#define SETTING(field) G_STRUCT_OFFSET (Settings, field)

#define GST_TYPE_CUDA_ROTATE (gst_cuda_rotate_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaRotate, gst_cuda_rotate, GST, CUDA_ROTATE, GstCfFilter)

struct _GstCudaRotate {
  GstCfFilter parent;

  /* The streaming thread's. Negotiation and the frame after it both go by `geometry`, so a
   * property that changes between the two waits for the next frame. */
  GstCfOrientation orientation;
  CfGeometry geometry;
  CfShape input, output;
  CfShape natural; /* what the last negotiation aimed for */

  /* The streaming thread writes these under the object lock. */
  CfDirection tagged_direction;
  CfPlacement placement; /* of the latest frame; its crop is empty until there are caps */
};

G_DEFINE_TYPE_WITH_CODE (GstCudaRotate, gst_cuda_rotate, GST_TYPE_CF_FILTER,
    G_IMPLEMENT_INTERFACE (GST_TYPE_VIDEO_DIRECTION, NULL))
GST_ELEMENT_REGISTER_DEFINE (cudarotate, "cudarotate", GST_RANK_NONE, GST_TYPE_CUDA_ROTATE)

#define PARENT GST_BASE_TRANSFORM_CLASS (gst_cuda_rotate_parent_class)

static CfGeometry
live_geometry (GstCudaRotate *self, gboolean *follows_tag)
{
  const Settings *settings = gst_cf_filter_get_settings (GST_CF_FILTER (self));

  GST_OBJECT_LOCK (self);
  CfGeometry geometry = settings->geometry;

  *follows_tag = settings->direction == GST_VIDEO_ORIENTATION_AUTO;
  if (*follows_tag)
    geometry.direction = self->tagged_direction;
  else if (settings->direction != GST_VIDEO_ORIENTATION_CUSTOM)
    geometry.direction = (CfDirection) settings->direction;
  GST_OBJECT_UNLOCK (self);
  return geometry;
}

static void
latch_geometry (GstCudaRotate *self)
{
  gboolean follows_tag;

  self->geometry = live_geometry (self, &follows_tag);
  gst_cf_orientation_follow (&self->orientation, follows_tag, GST_BASE_TRANSFORM_SINK_PAD (self),
      GST_BASE_TRANSFORM_SRC_PAD (self));
}

static void
place (GstCudaRotate *self, CfRect crop)
{
  CfPlacement placement = cf_geometry_place (&self->geometry, self->input, crop, self->output);

  GST_OBJECT_LOCK (self);
  self->placement = placement;
  GST_OBJECT_UNLOCK (self);
}

static GstCaps *
gst_cuda_rotate_transform_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  g_autoptr (GstCaps) any_shape = gst_cuda_rotate_caps_any_shape (caps);

  return PARENT->transform_caps (trans, direction, any_shape, filter);
}

/* A source that can make any size is asked first for the one that needs no scaling. */
static void
prefer_turned_size (GstBaseTransform *trans, GstQuery *query)
{
  g_autoptr (GstCaps) downstream = gst_pad_peer_query_caps (trans->srcpad, NULL);
  g_autoptr (GstCaps) turned = gst_cuda_rotate_caps_turned (downstream);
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

static GstCaps *
gst_cuda_rotate_fixate (
    GstCfFilter *filter, GstPadDirection direction, GstCaps *caps, GstCaps *othercaps)
{
  CfShape shape = gst_cuda_rotate_caps_shape (caps);

  if (direction == GST_PAD_SINK)
    shape = cf_geometry_natural_shape (&GST_CUDA_ROTATE (filter)->geometry, shape);
  return gst_cuda_rotate_caps_fixate (othercaps, shape, caps);
}

static gboolean
gst_cuda_rotate_set_caps (GstBaseTransform *trans, GstCaps *incaps, GstCaps *outcaps)
{
  GstCudaRotate *self = GST_CUDA_ROTATE (trans);

  if (!PARENT->set_caps (trans, incaps, outcaps))
    return FALSE;
  self->input = gst_cuda_rotate_caps_shape (incaps);
  self->output = gst_cuda_rotate_caps_shape (outcaps);
  self->natural = cf_geometry_natural_shape (&self->geometry, self->input);
  place (self, (CfRect){ 0, 0, self->input.width, self->input.height });
  return TRUE;
}

static void
renegotiate_if_resized (GstCudaRotate *self)
{
  if (self->input.width == 0)
    return;

  CfShape natural = cf_geometry_natural_shape (&self->geometry, self->input);

  if (!cf_shape_equal (natural, self->natural))
    gst_base_transform_reconfigure_src (GST_BASE_TRANSFORM (self));
  self->natural = natural;
}

static void
gst_cuda_rotate_before_transform (GstBaseTransform *trans, GstBuffer *buffer)
{
  PARENT->before_transform (trans, buffer);
  latch_geometry (GST_CUDA_ROTATE (trans));
  renegotiate_if_resized (GST_CUDA_ROTATE (trans));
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

static gboolean
gst_cuda_rotate_src_event (GstBaseTransform *trans, GstEvent *event)
{
  gdouble x, y;

  if (GST_EVENT_TYPE (event) == GST_EVENT_NAVIGATION &&
      gst_navigation_event_get_coordinates (event, &x, &y)) {
    GST_OBJECT_LOCK (trans);
    CfPlacement placement = GST_CUDA_ROTATE (trans)->placement;
    GST_OBJECT_UNLOCK (trans);

    if (placement.crop.width > 0) {
      event = gst_event_make_writable (event);
      gst_navigation_event_set_coordinates (event, cf_linear_at (&placement.to_input.x, x, y),
          cf_linear_at (&placement.to_input.y, x, y));
    }
  }
  return PARENT->src_event (trans, event);
}

/* A region counts from the buffer's corner, but a frame that is cut to its caps from the crop's. */
static CfRect
follow_region (GstCudaRotate *self, const GstVideoRegionOfInterestMeta *region, GstBuffer *buffer)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);
  double x = region->x, y = region->y;

  if (crop) {
    x -= (double) crop->x - self->placement.crop.x;
    y -= (double) crop->y - self->placement.crop.y;
  }
  return cf_placement_follow (&self->placement, x, y, region->w, region->h);
}

static gboolean
gst_cuda_rotate_transform_meta (
    GstBaseTransform *trans, GstBuffer *outbuf, GstMeta *meta, GstBuffer *inbuf)
{
  if (meta->info->api != GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    return PARENT->transform_meta (trans, outbuf, meta, inbuf);

  const GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *) meta;
  CfRect box = follow_region (GST_CUDA_ROTATE (trans), region, inbuf);

  if (box.width > 0 && box.height > 0) {
    GstVideoRegionOfInterestMeta *moved = gst_buffer_add_video_region_of_interest_meta_id (
        outbuf, region->roi_type, box.x, box.y, box.width, box.height);

    moved->id = region->id;
    moved->parent_id = region->parent_id;
    for (GList *link = region->params; link; link = link->next)
      gst_video_region_of_interest_meta_add_param (moved, gst_structure_copy (link->data));
  }
  return FALSE;
}

static GstFlowReturn
gst_cuda_rotate_plan (GstCfFilter *filter, GstCfWork *work)
{
  GstCudaRotate *self = GST_CUDA_ROTATE (filter);

  if (((const Settings *) work->settings)->direction == GST_VIDEO_ORIENTATION_CUSTOM) {
    GST_ELEMENT_ERROR (filter, LIBRARY, SETTINGS,
        ("video-direction=custom is not supported: set the angle property instead."), (NULL));
    return GST_FLOW_ERROR;
  }
  place (self, work->crop);
  if (cf_placement_is_too_skewed (&self->placement)) {
    GST_ELEMENT_ERROR (filter, LIBRARY, SETTINGS,
        ("A slanted picture cannot be squeezed more than %d times as much one way as the other.",
            CF_MAX_SQUEEZE),
        ("Check the output's size and both pixel aspect ratios, or set add-borders."));
    return GST_FLOW_ERROR;
  }
  work->access = cf_placement_is_identity (&self->placement, self->input, self->output)
      ? GST_CF_ACCESS_NONE
      : GST_CF_ACCESS_PRODUCE;
  return GST_FLOW_OK;
}

static gboolean
gst_cuda_rotate_process (GstCfFilter *filter, GstCfWork *work)
{
  const Settings *settings = work->settings;
  CfRotateJob job = cf_rotate_job (&work->src, &work->dst, &GST_CUDA_ROTATE (filter)->placement,
      settings->interpolation, settings->background);

  return gst_cf_work_run (work, &cf_rotate_operation, &job);
}

static void
install_properties (GstCudaRotateClass *klass)
{
  static const GEnumValue fits[] = {
    { CF_FIT_KEEP, "Keep the frame's size, and cut off what falls outside", "keep" },
    { CF_FIT_EXPAND, "Resize the frame to hold the picture", "expand" },
    { CF_FIT_CONTAIN, "Shrink the picture until all of it fits", "contain" },
    { CF_FIT_COVER, "Enlarge the picture until no corner is empty", "cover" },
    { 0 },
  };
  static const GEnumValue interpolations[] = {
    { CF_INTERPOLATION_NEAREST, "The nearest pixel, with no filter", "nearest" },
    { CF_INTERPOLATION_BILINEAR, "Bilinear", "bilinear" },
    { CF_INTERPOLATION_BICUBIC, "Bicubic (Catmull-Rom)", "bicubic" },
    { CF_INTERPOLATION_LANCZOS, "Lanczos, with three lobes", "lanczos" },
    { 0 },
  };

  g_object_class_override_property (
      G_OBJECT_CLASS (klass), GST_CF_SETTING_ID (SETTING (direction)), "video-direction");
  gst_cf_settings_install (klass, SETTING (geometry.angle),
      g_param_spec_double ("angle", "Angle",
          "Rotation about the centre, in degrees clockwise, applied after video-direction",
          -G_MAXDOUBLE, G_MAXDOUBLE, 0, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (geometry.zoom),
      g_param_spec_double ("zoom", "Zoom", "Factor on the size of the picture, about the centre",
          0.01, 100, 1, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (geometry.fit),
      g_param_spec_enum ("fit", "Fit", "How a rotated picture meets its frame",
          gst_cf_enum_type ("GstCudaRotateFit", fits), CF_FIT_KEEP, GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (background),
      g_param_spec_uint ("background", "Background",
          "Colour of borders and empty corners, as 0xAARRGGBB", 0, G_MAXUINT32, 0xff000000,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (geometry.add_borders),
      g_param_spec_boolean ("add-borders", "Add borders",
          "Keep the picture's proportions with borders when the output has others, instead of "
          "stretching it",
          TRUE, GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (interpolation),
      g_param_spec_enum ("interpolation", "Interpolation", "The filter for rotating and scaling",
          gst_cf_enum_type ("GstCudaRotateInterpolation", interpolations),
          CF_INTERPOLATION_BILINEAR, GST_CF_PARAM_PLAYING));
}

static void
gst_cuda_rotate_class_init (GstCudaRotateClass *klass)
{
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);

  G_OBJECT_CLASS (klass)->set_property = gst_cf_settings_set;
  G_OBJECT_CLASS (klass)->get_property = gst_cf_settings_get;
  transform_class->transform_caps = gst_cuda_rotate_transform_caps;
  transform_class->query = gst_cuda_rotate_query;
  transform_class->set_caps = gst_cuda_rotate_set_caps;
  transform_class->before_transform = gst_cuda_rotate_before_transform;
  transform_class->sink_event = gst_cuda_rotate_sink_event;
  transform_class->src_event = gst_cuda_rotate_src_event;
  transform_class->transform_meta = gst_cuda_rotate_transform_meta;
  filter_class->settings_size = sizeof (Settings);
  filter_class->fixate = gst_cuda_rotate_fixate;
  filter_class->plan = gst_cuda_rotate_plan;
  filter_class->process = gst_cuda_rotate_process;

  install_properties (klass);
  gst_cf_filter_class_add_pads (
      filter_class, gst_cf_video_caps (GST_CF_FORMATS, GST_CF_SCAN_PROGRESSIVE));
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "CUDA rotate",
      "Filter/Effect/Converter/Video/Scaler",
      "Flips, rotates by any angle and scales, on the GPU or the CPU", GST_CF_AUTHORS);
}

static void
gst_cuda_rotate_init (GstCudaRotate *self)
{
}
