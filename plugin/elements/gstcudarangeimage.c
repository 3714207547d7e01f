/**
 * SECTION:element-cudarangeimage
 * @title: cudarangeimage
 *
 * Projects each 3-D point cloud, such as a LiDAR sweep, onto a spherical image.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 multifilesrc location=%06d.bin \
 *     caps=application/x-pointcloud,format=XYZI,framerate=10/1 ! \
 *     cudarangeimage fov-up=3 fov-down=-25 ! video/x-raw,format=RGBA,width=1024,height=64 ! \
 *     cudacolor ! autovideosink
 * ]|
 */
#include "base/gstcffilter.h"
#include "elements/gstcfelements.h"
#include "ops/rangeimage/rangeimage.h"

#define CLOUD_CAPS "application/x-pointcloud, format = (string) { XYZI, XYZ }"
#define XYZ_BYTES 12
#define XYZI_BYTES 16

typedef struct {
  GstCfSettings base;
  CfRangeImageSettings image;
} Settings;

#define SETTING(field) G_STRUCT_OFFSET (Settings, image.field)

#define GST_TYPE_CUDA_RANGE_IMAGE (gst_cuda_range_image_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaRangeImage, gst_cuda_range_image, GST, CUDA_RANGE_IMAGE, GstCfFilter)

struct _GstCudaRangeImage {
  GstCfFilter parent;
  int point_bytes;
  int fps_n, fps_d;
  GstClockTime next_time;
};

G_DEFINE_TYPE (GstCudaRangeImage, gst_cuda_range_image, GST_TYPE_CF_FILTER)
GST_ELEMENT_REGISTER_DEFINE (
    cudarangeimage, "cudarangeimage", GST_RANK_NONE, GST_TYPE_CUDA_RANGE_IMAGE)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_cuda_range_image_parent_class)

/* Only the frame rate carries over from one side to the other. */
static GstCaps *
gst_cuda_range_image_transform_caps (
    GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  GstPad *other_pad = direction == GST_PAD_SINK ? transform->srcpad : transform->sinkpad;
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (other_pad);
  g_autoptr (GstCaps) result = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GValue *rate = gst_structure_get_value (gst_caps_get_structure (caps, i), "framerate");
    GstCaps *other = gst_caps_copy (template);

    if (rate)
      gst_caps_set_value (other, "framerate", rate);
    result = gst_caps_merge (result, other);
  }
  return PARENT_CLASS->transform_caps (transform, direction, result, filter);
}

static GstCaps *
gst_cuda_range_image_fixate (
    GstCfFilter *filter, GstPadDirection direction, GstCaps *caps, GstCaps *othercaps)
{
  othercaps = gst_caps_make_writable (gst_caps_truncate (othercaps));
  if (direction == GST_PAD_SINK) {
    GstStructure *image = gst_caps_get_structure (othercaps, 0);

    gst_structure_fixate_field_nearest_int (image, "width", 640);
    gst_structure_fixate_field_nearest_int (image, "height", 480);
    if (gst_structure_has_field (image, "pixel-aspect-ratio"))
      gst_structure_fixate_field_nearest_fraction (image, "pixel-aspect-ratio", 1, 1);
  }
  return gst_caps_fixate (othercaps);
}

static gboolean
gst_cuda_range_image_set_caps (GstBaseTransform *transform, GstCaps *in, GstCaps *out)
{
  GstCudaRangeImage *self = GST_CUDA_RANGE_IMAGE (transform);
  const gchar *format = gst_structure_get_string (gst_caps_get_structure (in, 0), "format");

  self->point_bytes = g_strcmp0 (format, "XYZ") == 0 ? XYZ_BYTES : XYZI_BYTES;
  gst_structure_get_fraction (
      gst_caps_get_structure (out, 0), "framerate", &self->fps_n, &self->fps_d);
  return PARENT_CLASS->set_caps (transform, in, out);
}

/* Files come in a segment of bytes and without timestamps. Video needs time. */
static gboolean
gst_cuda_range_image_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT) {
    GstSegment segment;

    gst_event_copy_segment (event, &segment);
    if (segment.format != GST_FORMAT_TIME) {
      guint32 seqnum = gst_event_get_seqnum (event);

      gst_segment_init (&segment, GST_FORMAT_TIME);
      gst_event_take (&event, gst_event_new_segment (&segment));
      gst_event_set_seqnum (event, seqnum);
    }
    GST_CUDA_RANGE_IMAGE (transform)->next_time = segment.start;
  }
  return PARENT_CLASS->sink_event (transform, event);
}

static GstFlowReturn
gst_cuda_range_image_submit_input (GstBaseTransform *transform, gboolean discont, GstBuffer *cloud)
{
  GstCudaRangeImage *self = GST_CUDA_RANGE_IMAGE (transform);

  if (self->fps_n > 0) {
    GstClockTime period = gst_util_uint64_scale_int_round (GST_SECOND, self->fps_d, self->fps_n);

    if (!GST_BUFFER_PTS_IS_VALID (cloud)) {
      cloud = gst_buffer_make_writable (cloud);
      GST_BUFFER_PTS (cloud) = self->next_time;
      GST_BUFFER_DTS (cloud) = GST_CLOCK_TIME_NONE;
      GST_BUFFER_DURATION (cloud) = period;
    }
    self->next_time = GST_BUFFER_PTS (cloud) + period;
  }
  return PARENT_CLASS->submit_input_buffer (transform, discont, cloud);
}

static GstFlowReturn
gst_cuda_range_image_plan (GstCfFilter *filter, CfWork *work)
{
  const CfRangeImageSettings *settings = &((const Settings *) work->settings)->image;
  int point_bytes = GST_CUDA_RANGE_IMAGE (filter)->point_bytes;
  gsize size = gst_buffer_get_size (gst_cf_filter_get_input (filter));

  if (size % point_bytes != 0) {
    GST_ELEMENT_ERROR (filter, STREAM, FORMAT,
        ("A cloud of %zu bytes is not a whole number of %d-byte points.", size, point_bytes),
        ("Each buffer must be one whole cloud, in the format that the caps name."));
  } else if (size / point_bytes > CF_RANGE_IMAGE_MAX_POINTS) {
    GST_ELEMENT_ERROR (filter, STREAM, FORMAT,
        ("A cloud of %zu points is over the limit of 64 million.", size / point_bytes), (NULL));
  } else if (settings->fov_up <= settings->fov_down) {
    GST_ELEMENT_ERROR (filter, LIBRARY, SETTINGS,
        ("fov-up (%g) must be above fov-down (%g).", settings->fov_up, settings->fov_down), (NULL));
  } else if (settings->coloring == CF_RANGE_IMAGE_BY_INTENSITY && point_bytes == XYZ_BYTES &&
      work->dst.format.model == CF_MODEL_RGB) {
    GST_ELEMENT_ERROR (filter, LIBRARY, SETTINGS,
        ("color-by=intensity needs XYZI points, and these are XYZ."), (NULL));
  } else {
    work->access = CF_ACCESS_PRODUCE;
    return GST_FLOW_OK;
  }
  return GST_FLOW_ERROR;
}

static gboolean
gst_cuda_range_image_process (GstCfFilter *filter, CfWork *work)
{
  const Settings *settings = work->settings;
  const CfPlane *bytes = &work->src.plane[0];
  int point_bytes = GST_CUDA_RANGE_IMAGE (filter)->point_bytes;
  CfCloud cloud = { bytes->data, bytes->row_bytes / point_bytes, point_bytes };
  gpointer scratch = cf_work_scratch (work, 0, cf_range_image_scratch_size (&work->dst), NULL);
  CfRangeImageJob job = cf_range_image_job (cloud, &work->dst, &settings->image, scratch);

  return scratch && cf_work_run (work, &cf_range_image_operation, &job);
}

static void
install_properties (GstCudaRangeImageClass *klass)
{
  static const GEnumValue colorings[] = {
    { CF_RANGE_IMAGE_BY_RANGE, "Distance from the sensor", "range" },
    { CF_RANGE_IMAGE_BY_INTENSITY, "The fourth value of an XYZI point", "intensity" },
    { 0 },
  };

  gst_cf_settings_install (klass, SETTING (fov_up),
      g_param_spec_double ("fov-up", "Top of the view",
          "Elevation of the top edge, in degrees above the horizon", -90, 90, 90,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (fov_down),
      g_param_spec_double ("fov-down", "Bottom of the view",
          "Elevation of the bottom edge, in degrees; negative is below the horizon", -90, 90, -90,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (range_scale),
      g_param_spec_double ("range-scale", "Range scale", "Steps of GRAY16_LE output for each metre",
          1e-6, 1e9, 256, GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (coloring),
      g_param_spec_enum ("color-by", "Colour by", "What the colours of RGBA output show",
          gst_cf_enum_type ("GstCudaRangeImageColorBy", colorings), CF_RANGE_IMAGE_BY_RANGE,
          GST_CF_PARAM_PLAYING));
  gst_cf_settings_install (klass, SETTING (max_range),
      g_param_spec_double ("max-range", "Maximum range",
          "Range at the dark end of the colour scale, in metres", 1e-6, 1e9, 80,
          GST_CF_PARAM_ANIMATED));
  gst_cf_settings_install (klass, SETTING (max_intensity),
      g_param_spec_double ("max-intensity", "Maximum intensity",
          "Intensity at the bright end of the colour scale, in the cloud's own unit", 1e-6, 1e9, 1,
          GST_CF_PARAM_ANIMATED));
}

static void
gst_cuda_range_image_class_init (GstCudaRangeImageClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);
  GstCfFilterClass *filter_class = GST_CF_FILTER_CLASS (klass);
  g_autoptr (GstCaps) clouds = gst_caps_from_string (CLOUD_CAPS);
  g_autoptr (GstCaps) images = gst_cf_video_caps ("{ GRAY16_LE, RGBA }", GST_CF_SCAN_PROGRESSIVE);

  transform_class->transform_caps = gst_cuda_range_image_transform_caps;
  transform_class->set_caps = gst_cuda_range_image_set_caps;
  transform_class->sink_event = gst_cuda_range_image_sink_event;
  transform_class->submit_input_buffer = gst_cuda_range_image_submit_input;
  filter_class->settings_size = sizeof (Settings);
  filter_class->fixate = gst_cuda_range_image_fixate;
  filter_class->plan = gst_cuda_range_image_plan;
  filter_class->process = gst_cuda_range_image_process;
  install_properties (klass);

  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, clouds));
  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, images));
  gst_element_class_set_static_metadata (element_class, "CUDA range image",
      "Filter/Converter/Video", "Projects point clouds onto panoramas, on the GPU or the CPU",
      GST_CF_AUTHORS);
}

static void
gst_cuda_range_image_init (GstCudaRangeImage *self)
{
}
