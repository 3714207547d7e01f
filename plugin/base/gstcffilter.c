#include "base/gstcffilter.h"

#include "base/gstcffilterprivate.h"
#include "base/gstcfformatchoice.h"
#include "memory/gstcfcudamemory.h"
#include "memory/gstcfdebug.h"

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCfFilter, gst_cf_filter, GST_TYPE_BASE_TRANSFORM)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_cf_filter_parent_class)
#define SETTING(field) G_STRUCT_OFFSET (GstCfSettings, field)
#define PROP_STATS GST_CF_SETTING_ID (sizeof (GstCfAnySettings))

GstCfFilterPrivate *
gst_cf_filter_get_private (gpointer filter)
{
  return gst_cf_filter_get_instance_private (filter);
}

static GstCfSettings
copy_base_settings (gpointer filter)
{
  GST_OBJECT_LOCK (filter);
  GstCfSettings settings = gst_cf_filter_get_private (filter)->settings.base;
  GST_OBJECT_UNLOCK (filter);
  return settings;
}

static CfAdds
get_current_adds (gpointer filter)
{
  GST_OBJECT_LOCK (filter);
  GstCfAnySettings settings = gst_cf_filter_get_private (filter)->settings;
  GST_OBJECT_UNLOCK (filter);
  return gst_cf_filter_get_adds (filter, &settings);
}

static gboolean
gst_cf_filter_start (GstBaseTransform *transform)
{
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);
  const GstCfFilterClass *klass = GST_CF_FILTER_GET_CLASS (transform);
  GstCfSettings settings = copy_base_settings (transform);

  g_assert (klass->settings_offset + klass->settings_size <= sizeof (GstCfAnySettings));
  priv->logged_route = (GstCfRoute){ .reason = "there is none yet" };
  priv->message_period = GST_CLOCK_TIME_NONE;
  if (!gst_cf_device_choice_start (&priv->device_choice, &settings.device))
    return FALSE;
  priv->state = klass->engine ? cf_filter_state_new (klass->engine) : NULL;
  return TRUE;
}

static gboolean
gst_cf_filter_stop (GstBaseTransform *transform)
{
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);

  gst_cf_downstream_clear (&priv->downstream);
  gst_cf_device_choice_stop (&priv->device_choice);
  cf_filter_state_free (
      GST_CF_FILTER_GET_CLASS (transform)->engine, g_steal_pointer (&priv->state));
  gst_clear_caps (&priv->input_format.caps);
  gst_clear_caps (&priv->output_format.caps);
  return TRUE;
}

static void
gst_cf_filter_set_context (GstElement *element, GstContext *context)
{
  gst_cf_cuda_context_take (element, context, copy_base_settings (element).device.device_id,
      &gst_cf_filter_get_private (element)->device_choice.cuda_context);
  GST_ELEMENT_CLASS (gst_cf_filter_parent_class)->set_context (element, context);
}

/* Takes @caps. */
static GstCaps *
narrow_caps (gpointer filter, GstCaps *caps, GstCaps *wanted)
{
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (filter);

  GST_OBJECT_LOCK (filter);
  gboolean on_cpu = priv->device_choice.backend
      ? !priv->device_choice.is_on_gpu
      : priv->settings.base.device.backend == CF_BACKEND_CPU;
  GST_OBJECT_UNLOCK (filter);
  if (on_cpu || !gst_cf_cuda_memory_is_built ())
    caps = gst_cf_caps_without_cuda_memory (caps);
  if (wanted)
    gst_caps_take (&caps, gst_caps_intersect_full (wanted, caps, GST_CAPS_INTERSECT_FIRST));
  return caps;
}

static GstCaps *
gst_cf_filter_transform_caps (
    GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps, GstCaps *wanted)
{
  g_autoptr (GstCaps) usable = narrow_caps (transform, gst_caps_ref (caps), NULL);
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (
      direction == GST_PAD_SINK ? transform->srcpad : transform->sinkpad);

  return narrow_caps (
      transform, gst_cf_caps_in_any_format (gst_cf_caps_in_any_memory (usable), template), wanted);
}

static GstCaps *
gst_cf_filter_fixate_caps (
    GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps, GstCaps *othercaps)
{
  GstCfFilterClass *klass = GST_CF_FILTER_GET_CLASS (transform);
  CfAdds adds = gst_cf_filter_get_private (transform)->negotiated_adds =
      get_current_adds (transform);

  if (direction == GST_PAD_SINK)
    othercaps = gst_cf_caps_in_best_format (othercaps, caps, adds, transform->srcpad);
  if (gst_caps_is_empty (othercaps))
    return othercaps;
  othercaps = gst_cf_caps_in_one_memory (othercaps, caps);
  othercaps = klass->fixate ? klass->fixate (GST_CF_FILTER (transform), direction, caps, othercaps)
                            : gst_caps_fixate (othercaps);
  if (direction == GST_PAD_SINK && !gst_caps_is_empty (othercaps))
    gst_cf_caps_carry_colors (othercaps = gst_caps_make_writable (othercaps), caps);
  return othercaps;
}

static gboolean
gst_cf_filter_set_caps (GstBaseTransform *transform, GstCaps *incaps, GstCaps *outcaps)
{
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);
  g_autoptr (GError) error = NULL;

  GST_DEBUG_OBJECT (transform, "caps: %" GST_PTR_FORMAT " to %" GST_PTR_FORMAT, incaps, outcaps);
  if (!gst_cf_pad_formats_set (&priv->input_format, incaps, &priv->output_format, outcaps))
    return FALSE;
  priv->converts = priv->input_format.is_video &&
      gst_cf_video_needs_converting (&priv->input_format.info, &priv->output_format.info);
  gst_cf_backend_drop_output_pool (priv->device_choice.backend);
  cf_workspace_forget (&priv->device_choice.backend->workspace);
  if ((priv->input_format.is_cuda_memory || priv->output_format.is_cuda_memory) &&
      !gst_cf_device_choice_need_context (&priv->device_choice, &error))
    gst_cf_errors_post (priv->device_choice.errors, error);
  return error == NULL;
}

static gboolean
gst_cf_filter_decide_allocation (GstBaseTransform *transform, GstQuery *query)
{
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);
  GstCfDownstream *downstream = &priv->downstream;
  gconstpointer previous_stream = downstream->stream;

  gst_cf_downstream_read (downstream, query);
  if (downstream->stream != previous_stream)
    gst_cf_backend_drop_output_pool (priv->device_choice.backend);
  GST_DEBUG_OBJECT (transform,
      "allocation: downstream holds %u buffers; video meta %d, crop meta %d, reads on the device "
      "%d, CUDA stream %p",
      downstream->min_buffers, downstream->takes_video_meta, downstream->takes_crop_meta,
      downstream->reads_on_device, downstream->stream);
  return TRUE;
}

/* Fills in the rest of @offer. @downstream is NULL for a second pad. */
static gboolean
propose (gpointer filter, GstPad *pad, GstQuery *query, GstCfOffer offer,
    const GstCfDownstream *downstream)
{
  GstCfDeviceChoice *choice = &gst_cf_filter_get_private (filter)->device_choice;

  if (!gst_cf_device_choice_get_offer (choice, &offer.allocator, &offer.stream))
    return FALSE;
  if (downstream && gst_cf_allocation_is_for_cuda_memory (query))
    gst_cf_device_choice_pass_on_stream (choice, downstream->stream, &offer.stream);

  gboolean answered = gst_cf_allocation_propose (query, &offer);

  GST_DEBUG_OBJECT (pad,
      "allocation: %s %s memory, with %u more buffers for downstream; video meta %d, crop meta %d, "
      "CUDA stream %p",
      answered ? "offering" : "the caps allow no", offer.allocator ? "pinned or CUDA" : "system",
      offer.held_downstream, offer.video_meta, offer.crop_meta, offer.stream);
  gst_clear_object (&offer.allocator);
  gst_clear_mini_object (&offer.stream);
  return answered;
}

/* A frame that may go on as it came must suit downstream, and is held there. */
static gboolean
gst_cf_filter_propose_allocation (GstBaseTransform *transform, GstQuery *decided, GstQuery *query)
{
  const GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);
  const GstCfDownstream *downstream = &priv->downstream;
  gboolean may_go_on = gst_cf_pad_formats_share_buffers (&priv->input_format, &priv->output_format);
  gboolean any_layout = !may_go_on || GST_CF_FILTER_GET_CLASS (transform)->takes_any_layout;
  GstCfOffer offer = {
    .video_meta = any_layout || downstream->takes_video_meta,
    .crop_meta = any_layout || (downstream->takes_video_meta && downstream->takes_crop_meta),
    .held_downstream = may_go_on ? downstream->min_buffers : 0,
  };

  return propose (transform, transform->sinkpad, query, offer, downstream);
}

static gboolean
answer_context_query (gpointer filter, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_CONTEXT)
    return FALSE;

  g_autoptr (CfDevice) device =
      gst_cf_device_choice_get_device (&gst_cf_filter_get_private (filter)->device_choice);
  return device && gst_cf_cuda_context_answer (filter, query, device);
}

static gboolean
gst_cf_filter_query (GstBaseTransform *transform, GstPadDirection direction, GstQuery *query)
{
  return answer_context_query (transform, query) ||
      PARENT_CLASS->query (transform, direction, query);
}

gboolean
gst_cf_filter_answer_side_query (GstCfFilter *filter, GstPad *pad, GstQuery *query)
{
  g_autoptr (GstCaps) possible = NULL;
  GstCaps *asked;

  switch (GST_QUERY_TYPE (query)) {
    case GST_QUERY_CAPS:
      gst_query_parse_caps (query, &asked);
      possible = narrow_caps (filter, gst_pad_get_pad_template_caps (pad), asked);
      gst_query_set_caps_result (query, possible);
      return TRUE;
    case GST_QUERY_ACCEPT_CAPS:
      gst_query_parse_accept_caps (query, &asked);
      possible = narrow_caps (filter, gst_pad_get_pad_template_caps (pad), asked);
      gst_query_set_accept_caps_result (query, !gst_caps_is_empty (possible));
      return TRUE;
    case GST_QUERY_ALLOCATION:
      if (gst_cf_allocation_is_for_cuda_memory (query))
        gst_cf_device_choice_find_context (&gst_cf_filter_get_private (filter)->device_choice);
      return propose (
          filter, pad, query, (GstCfOffer){ .video_meta = TRUE, .crop_meta = TRUE }, NULL);
    default:
      return answer_context_query (filter, query);
  }
}

static gboolean
gst_cf_filter_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);
  g_autoptr (GError) error = NULL;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_STOP:
    case GST_EVENT_STREAM_START:
      if (priv->device_choice.backend)
        cf_workspace_forget (&priv->device_choice.backend->workspace);
      priv->message_period = GST_CLOCK_TIME_NONE;
      break;
    case GST_EVENT_EOS:
      if (priv->device_choice.backend &&
          !gst_cf_backend_finish (priv->device_choice.backend, &error))
        gst_cf_errors_post (priv->device_choice.errors, error);
      gst_cf_filter_post_warnings (GST_CF_FILTER (transform));
      break;
    default:
      break;
  }
  return PARENT_CLASS->sink_event (transform, event);
}

/* This comes before renegotiation, which an animated property may call for. */
static void
gst_cf_filter_before_transform (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstClockTime stream_time = transform->segment.format == GST_FORMAT_TIME
      ? gst_segment_to_stream_time (&transform->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer))
      : GST_CLOCK_TIME_NONE;

  if (GST_CLOCK_TIME_IS_VALID (stream_time))
    gst_object_sync_values (GST_OBJECT (transform), stream_time);

  GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);
  CfAdds more = get_current_adds (transform) & ~priv->negotiated_adds;

  priv->negotiated_adds |= more;
  if (priv->output_format.caps && priv->input_format.is_video &&
      gst_cf_format_lacks (priv->output_format.info.finfo, more))
    gst_base_transform_reconfigure_src (transform);
}

static void
gst_cf_filter_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_STATS)
    g_value_take_boxed (value,
        gst_cf_device_choice_get_stats (&gst_cf_filter_get_private (object)->device_choice,
            copy_base_settings (object).profile));
  else
    gst_cf_settings_get (object, id, value, pspec);
}

static void
gst_cf_filter_finalize (GObject *object)
{
  gst_cf_device_choice_clear (&gst_cf_filter_get_private (object)->device_choice);
  G_OBJECT_CLASS (gst_cf_filter_parent_class)->finalize (object);
}

void
gst_cf_filter_class_add_pads (GstCfFilterClass *klass, GstCaps *caps)
{
  gst_element_class_add_pad_template (
      GST_ELEMENT_CLASS (klass), gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template (
      GST_ELEMENT_CLASS (klass), gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  gst_caps_unref (caps);
}

static void
install_properties (GObjectClass *klass)
{
  gst_cf_settings_install_table (klass, SETTING (device), cf_device_settings);
  gst_cf_settings_install (klass, SETTING (profile),
      g_param_spec_boolean ("profile", "Profile",
          "Add the total time of uploads, kernels and downloads to stats, in nanoseconds", FALSE,
          GST_CF_PARAM_PLAYING));
  g_object_class_install_property (klass, PROP_STATS,
      g_param_spec_boxed ("stats", "Statistics",
          "The backend and device in use, counts of frames and transfers, and the bytes held",
          GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void
gst_cf_filter_class_init (GstCfFilterClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->get_property = gst_cf_filter_get_property;
  object_class->finalize = gst_cf_filter_finalize;
  install_properties (object_class);
  GST_ELEMENT_CLASS (klass)->set_context = gst_cf_filter_set_context;

  transform_class->start = gst_cf_filter_start;
  transform_class->stop = gst_cf_filter_stop;
  transform_class->transform_caps = gst_cf_filter_transform_caps;
  transform_class->fixate_caps = gst_cf_filter_fixate_caps;
  transform_class->set_caps = gst_cf_filter_set_caps;
  transform_class->decide_allocation = gst_cf_filter_decide_allocation;
  transform_class->propose_allocation = gst_cf_filter_propose_allocation;
  transform_class->query = gst_cf_filter_query;
  transform_class->sink_event = gst_cf_filter_sink_event;
  transform_class->before_transform = gst_cf_filter_before_transform;
  transform_class->transform_meta = gst_cf_filter_transform_meta;
  /* Not transform_ip(), nor the passthrough mode: both skip the allocation query, and whether a
   * frame can stay where it is depends on the frame. */
  transform_class->prepare_output_buffer = gst_cf_filter_prepare_output_buffer;
  transform_class->transform = gst_cf_filter_transform;
  klass->plan = gst_cf_filter_plan;
  klass->process = gst_cf_filter_process;

  gst_type_mark_as_plugin_api (GST_TYPE_CF_FILTER, 0);
}

static void
gst_cf_filter_init (GstCfFilter *self)
{
  gst_cf_device_choice_init (&gst_cf_filter_get_private (self)->device_choice, GST_ELEMENT (self));
  gst_base_transform_set_qos_enabled (GST_BASE_TRANSFORM (self), TRUE);
}
