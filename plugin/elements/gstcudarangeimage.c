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
#include "ops/rangeimage/rangeimage-filter.h"

#define CLOUD_CAPS "application/x-pointcloud, format = (string) { XYZI, XYZ }"
#define FILESRC_BLOCK_BYTES 4096

#define GST_TYPE_CUDA_RANGE_IMAGE (gst_cuda_range_image_get_type ())
G_DECLARE_FINAL_TYPE (GstCudaRangeImage, gst_cuda_range_image, GST, CUDA_RANGE_IMAGE, GstCfFilter)

struct _GstCudaRangeImage {
  GstCfFilter parent;
  int fps_n, fps_d;
  GstClockTime next_time;
  GByteArray *file; /* the blocks so far, of a cloud that filesrc cuts up */
  gint64 file_size;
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
  CfRangeImageState *state = gst_cf_filter_get_state (&self->parent);

  state->point_bytes = g_strcmp0 (format, "XYZ") == 0 ? CF_XYZ_BYTES : CF_XYZI_BYTES;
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
    g_clear_pointer (&GST_CUDA_RANGE_IMAGE (transform)->file, g_byte_array_unref);
  }
  return PARENT_CLASS->sink_event (transform, event);
}

static gboolean
gst_cuda_range_image_stop (GstBaseTransform *transform)
{
  g_clear_pointer (&GST_CUDA_RANGE_IMAGE (transform)->file, g_byte_array_unref);
  return PARENT_CLASS->stop (transform);
}

static gboolean
is_first_block_of_file (GstCudaRangeImage *self, GstBuffer *buffer)
{
  return GST_BUFFER_OFFSET (buffer) == 0 && gst_buffer_get_size (buffer) == FILESRC_BLOCK_BYTES &&
      gst_pad_peer_query_duration (
          GST_BASE_TRANSFORM_SINK_PAD (self), GST_FORMAT_BYTES, &self->file_size) &&
      self->file_size > FILESRC_BLOCK_BYTES;
}

/* Takes @block, and returns the whole file with its last one. */
static GstBuffer *
gather_file (GstCudaRangeImage *self, GstBuffer *block)
{
  guint size = self->file->len;

  g_byte_array_set_size (self->file, size + gst_buffer_get_size (block));
  gst_buffer_extract (block, 0, self->file->data + size, self->file->len - size);
  gst_buffer_unref (block);
  /* A file over the limit goes on to be refused. */
  if (self->file->len < self->file_size &&
      self->file->len <= (guint) CF_RANGE_IMAGE_MAX_POINTS * CF_XYZI_BYTES)
    return NULL;

  g_autoptr (GBytes) bytes = g_byte_array_free_to_bytes (g_steal_pointer (&self->file));
  return gst_buffer_new_wrapped_bytes (bytes);
}

static GstFlowReturn
gst_cuda_range_image_submit_input (GstBaseTransform *transform, gboolean discont, GstBuffer *cloud)
{
  GstCudaRangeImage *self = GST_CUDA_RANGE_IMAGE (transform);

  if (!self->file && is_first_block_of_file (self, cloud))
    self->file = g_byte_array_new ();
  if (self->file && !(cloud = gather_file (self, cloud)))
    return GST_FLOW_OK;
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
  int point_bytes = ((CfRangeImageState *) gst_cf_filter_get_state (filter))->point_bytes;
  gsize size = gst_buffer_get_size (gst_cf_filter_get_input (filter));

  if (size % point_bytes != 0) {
    GST_ELEMENT_ERROR (filter, STREAM, FORMAT,
        ("A cloud of %zu bytes is not a whole number of %d-byte points.", size, point_bytes),
        ("Each buffer must be one whole cloud, in the format that the caps name."));
  } else if (size / point_bytes > CF_RANGE_IMAGE_MAX_POINTS) {
    GST_ELEMENT_ERROR (filter, STREAM, FORMAT,
        ("A cloud of %zu points is over the limit of 64 million.", size / point_bytes), (NULL));
  } else {
    return GST_CF_FILTER_CLASS (PARENT_CLASS)->plan (filter, work);
  }
  return GST_FLOW_ERROR;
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
  transform_class->stop = gst_cuda_range_image_stop;
  transform_class->set_caps = gst_cuda_range_image_set_caps;
  transform_class->sink_event = gst_cuda_range_image_sink_event;
  transform_class->submit_input_buffer = gst_cuda_range_image_submit_input;
  gst_cf_filter_class_set_engine (filter_class, &cf_range_image_filter_class);
  filter_class->fixate = gst_cuda_range_image_fixate;
  filter_class->plan = gst_cuda_range_image_plan;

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
