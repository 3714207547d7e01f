#include "base/gstcffilter.h"

#include "base/gstcfdevicechoice.h"
#include "base/gstcfnegotiation.h"
#include "base/gstcfreport.h"
#include "memory/gstcfcudamemory.h"
#include "memory/gstcfdebug.h"

typedef union {
  GstCfSettings base;
  guint8 room[1024];
} AnySettings;

typedef struct {
  AnySettings settings;
  GstCfDeviceChoice device_choice;

  /* The streaming thread's. */
  GstCfPadFormat input_format, output_format;
  GstCfDownstream downstream;
  guint64 message_period;
  AnySettings frame_settings;
  gboolean frame_posts;
  GstCfPassage passage;
} GstCfFilterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCfFilter, gst_cf_filter, GST_TYPE_BASE_TRANSFORM)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_cf_filter_parent_class)
#define SETTING(field) G_STRUCT_OFFSET (GstCfSettings, field)
#define PROP_STATS GST_CF_SETTING_ID (sizeof (AnySettings))

static GstCfFilterPrivate *
get_private (gpointer filter)
{
  return gst_cf_filter_get_instance_private (filter);
}

gpointer
gst_cf_filter_get_settings (GstCfFilter *filter)
{
  return &get_private (filter)->settings;
}

static GstCfSettings
copy_base_settings (gpointer filter)
{
  GST_OBJECT_LOCK (filter);
  GstCfSettings settings = get_private (filter)->settings.base;
  GST_OBJECT_UNLOCK (filter);
  return settings;
}

static gboolean
gst_cf_filter_start (GstBaseTransform *transform)
{
  GstCfFilterPrivate *priv = get_private (transform);
  GstCfSettings settings = copy_base_settings (transform);

  g_assert (GST_CF_FILTER_GET_CLASS (transform)->settings_size <= sizeof (AnySettings));
  priv->downstream = (GstCfDownstream){ 0 };
  priv->message_period = GST_CLOCK_TIME_NONE;
  return gst_cf_device_choice_start (&priv->device_choice, &settings);
}

static gboolean
gst_cf_filter_stop (GstBaseTransform *transform)
{
  GstCfFilterPrivate *priv = get_private (transform);

  gst_cf_device_choice_stop (&priv->device_choice);
  gst_clear_caps (&priv->input_format.caps);
  gst_clear_caps (&priv->output_format.caps);
  return TRUE;
}

static void
gst_cf_filter_set_context (GstElement *element, GstContext *context)
{
  gst_cf_cuda_context_take (element, context, copy_base_settings (element).device_id,
      &get_private (element)->device_choice.cuda_context);
  GST_ELEMENT_CLASS (gst_cf_filter_parent_class)->set_context (element, context);
}

/* Takes @caps. */
static GstCaps *
narrow_caps (gpointer filter, GstCaps *caps, GstCaps *wanted)
{
  GstCfFilterPrivate *priv = get_private (filter);

  GST_OBJECT_LOCK (filter);
  gboolean on_cpu = priv->device_choice.backend ? !priv->device_choice.is_on_gpu
                                                : priv->settings.base.backend == GST_CF_BACKEND_CPU;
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

  return narrow_caps (transform, gst_cf_caps_in_any_memory (usable), wanted);
}

static GstCaps *
gst_cf_filter_fixate_caps (
    GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps, GstCaps *othercaps)
{
  GstCfFilterClass *klass = GST_CF_FILTER_GET_CLASS (transform);

  othercaps = gst_cf_caps_in_one_memory (othercaps, caps);
  if (klass->fixate)
    return klass->fixate (GST_CF_FILTER (transform), direction, caps, othercaps);
  return gst_caps_fixate (othercaps);
}

static gboolean
gst_cf_filter_set_caps (GstBaseTransform *transform, GstCaps *incaps, GstCaps *outcaps)
{
  GstCfFilterPrivate *priv = get_private (transform);
  g_autoptr (GError) error = NULL;

  if (!gst_cf_pad_format_set (&priv->input_format, incaps) ||
      !gst_cf_pad_format_set (&priv->output_format, outcaps))
    return FALSE;
  gst_cf_backend_drop_output_pool (priv->device_choice.backend);
  gst_cf_backend_forget (priv->device_choice.backend);
  if ((priv->input_format.is_cuda_memory || priv->output_format.is_cuda_memory) &&
      !gst_cf_device_choice_need_context (&priv->device_choice, &error))
    gst_cf_ledger_fail (priv->device_choice.ledger, error);
  return error == NULL;
}

static gboolean
gst_cf_filter_decide_allocation (GstBaseTransform *transform, GstQuery *query)
{
  get_private (transform)->downstream = gst_cf_allocation_decide (query);
  return TRUE;
}

static gboolean
propose (gpointer filter, GstQuery *query, gboolean takes_video_meta)
{
  g_autoptr (GstAllocator) allocator = NULL;
  GstMiniObject *stream = NULL;
  gboolean answered =
      gst_cf_device_choice_get_offer (&get_private (filter)->device_choice, &allocator, &stream) &&
      gst_cf_allocation_propose (query, allocator, stream, takes_video_meta);

  gst_clear_mini_object (&stream);
  return answered;
}

/* A frame may leave in the layout that it came in, so downstream must take that layout too. */
static gboolean
gst_cf_filter_propose_allocation (GstBaseTransform *transform, GstQuery *decided, GstQuery *query)
{
  return propose (transform, query, get_private (transform)->downstream.takes_video_meta);
}

static gboolean
answer_context_query (gpointer filter, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_CONTEXT)
    return FALSE;

  g_autoptr (CfDevice) device =
      gst_cf_device_choice_get_device (&get_private (filter)->device_choice);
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
        gst_cf_device_choice_find_context (&get_private (filter)->device_choice);
      return propose (filter, query, TRUE);
    default:
      return answer_context_query (filter, query);
  }
}

static gboolean
gst_cf_filter_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstCfFilterPrivate *priv = get_private (transform);
  g_autoptr (GError) error = NULL;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_STOP:
    case GST_EVENT_STREAM_START:
      if (priv->device_choice.backend)
        gst_cf_backend_forget (priv->device_choice.backend);
      priv->message_period = GST_CLOCK_TIME_NONE;
      break;
    case GST_EVENT_EOS:
      if (priv->device_choice.backend &&
          !gst_cf_backend_finish (priv->device_choice.backend, &error))
        gst_cf_ledger_fail (priv->device_choice.ledger, error);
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
}

static gboolean
gst_cf_filter_transform_meta (
    GstBaseTransform *transform, GstBuffer *outbuf, GstMeta *meta, GstBuffer *inbuf)
{
  const GstCfPassage *passage = &get_private (transform)->passage;
  GType api = meta->info->api;

  if (api == GST_VIDEO_CROP_META_API_TYPE &&
      gst_cf_buffer_is_cut_to_caps (inbuf, &passage->input_info))
    return FALSE;
  return passage->work.access != GST_CF_ACCESS_PRODUCE ||
      !(gst_meta_api_type_has_tag (api, g_quark_from_static_string (GST_META_TAG_VIDEO_SIZE_STR)) ||
          gst_meta_api_type_has_tag (
              api, g_quark_from_static_string (GST_META_TAG_VIDEO_ORIENTATION_STR)));
}

static void
set_out_passage (GstBaseTransform *transform, GstBuffer *input)
{
  GstCfFilterPrivate *priv = get_private (transform);
  const GstCfReportInfo *report = GST_CF_FILTER_GET_CLASS (transform)->report;
  const GstCfSettings *settings = &priv->frame_settings.base;
  GstCfWork *work = &priv->passage.work;

  GST_OBJECT_LOCK (transform);
  priv->frame_settings = priv->settings;
  GST_OBJECT_UNLOCK (transform);

  priv->passage = (GstCfPassage){
    .work = { .settings = settings, .input = input, .running_time = GST_CLOCK_TIME_NONE },
    .backend = priv->device_choice.backend,
    .input_info = priv->input_format.is_video ? priv->input_format.info
                                              : gst_cf_bytes_as_video (gst_buffer_get_size (input)),
    .input_format = &priv->input_format,
    .output_format = &priv->output_format,
    .downstream = priv->downstream,
    .report_size = report ? report->size : 0,
  };
  priv->passage.backend->profile = settings->profile;
  if (transform->segment.format == GST_FORMAT_TIME)
    work->running_time =
        gst_segment_to_running_time (&transform->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (input));
  priv->frame_posts = gst_cf_report_is_due (settings, work->running_time, &priv->message_period);
  work->wants_report = priv->frame_posts || settings->attach_meta;
  work->src = gst_cf_frame_describe (&priv->passage.input_info);
  work->measured = work->src;
  work->dst = gst_cf_frame_describe (&priv->output_format.info);
  work->planes = (1u << work->src.format.n_planes) - 1;
  work->bottom = work->src.height;
}

static GstFlowReturn
close_passage (GstCfFilterPrivate *priv)
{
  if (priv->passage.error)
    gst_cf_ledger_fail (priv->device_choice.ledger, priv->passage.error);
  gst_cf_passage_clear (&priv->passage);
  return gst_cf_ledger_has_failed (priv->device_choice.ledger) ? GST_FLOW_ERROR : GST_FLOW_OK;
}

static gboolean
is_empty_gap (GstBuffer *buffer)
{
  return GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0;
}

static GstFlowReturn
gst_cf_filter_prepare_output_buffer (
    GstBaseTransform *transform, GstBuffer *input, GstBuffer **output)
{
  GstCfFilterPrivate *priv = get_private (transform);
  GstCfPassage *passage = &priv->passage;
  g_autoptr (GError) error = NULL;

  if (!priv->output_format.caps)
    return GST_FLOW_NOT_NEGOTIATED;
  if (!gst_cf_device_choice_follow (
          &priv->device_choice, input, priv->output_format.is_cuda_memory, &error))
    gst_cf_ledger_fail (priv->device_choice.ledger, error);
  if (gst_cf_ledger_has_failed (priv->device_choice.ledger))
    return GST_FLOW_ERROR;

  set_out_passage (transform, input);
  if (is_empty_gap (input)) {
    passage->passes = TRUE;
    *output = input;
    return GST_FLOW_OK;
  }
  if (!gst_cf_buffer_check (input, &passage->input_info, &passage->work.crop, &passage->error))
    return close_passage (priv);

  GstFlowReturn flow =
      GST_CF_FILTER_GET_CLASS (transform)->plan (GST_CF_FILTER (transform), &passage->work);
  if (flow != GST_FLOW_OK)
    return flow;
  if (!(*output = gst_cf_passage_choose_output (passage, priv->frame_settings.base.attach_meta)))
    return close_passage (priv);
  if (!passage->passes)
    GST_BASE_TRANSFORM_GET_CLASS (transform)->copy_metadata (transform, input, *output);
  return GST_FLOW_OK;
}

static GstFlowReturn
gst_cf_filter_transform (GstBaseTransform *transform, GstBuffer *input, GstBuffer *output)
{
  GstCfFilter *self = GST_CF_FILTER (transform);
  GstCfFilterPrivate *priv = get_private (self);
  GstCfPassage *passage = &priv->passage;
  g_autoptr (GstStructure) meta = NULL;
  gboolean done = gst_cf_passage_begin (passage, output) &&
      (passage->work.access == GST_CF_ACCESS_NONE ||
          GST_CF_FILTER_GET_CLASS (self)->process (self, &passage->work)) &&
      !passage->error && gst_cf_passage_end (passage) &&
      (!passage->report || gst_cf_report_deliver (self, passage, priv->frame_posts, &meta));

  if (close_passage (priv) != GST_FLOW_OK || !done)
    return GST_FLOW_ERROR;
  if (meta)
    gst_cf_report_attach (self, output, meta);
  gst_cf_ledger_add (priv->device_choice.ledger, GST_CF_COUNT_FRAMES, 1);
  return GST_FLOW_OK;
}

static void
gst_cf_filter_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_STATS)
    g_value_take_boxed (value,
        gst_cf_device_choice_get_stats (
            &get_private (object)->device_choice, copy_base_settings (object).profile));
  else
    gst_cf_settings_get (object, id, value, pspec);
}

static void
gst_cf_filter_finalize (GObject *object)
{
  gst_cf_device_choice_clear (&get_private (object)->device_choice);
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
  static const GEnumValue backends[] = {
    { GST_CF_BACKEND_AUTO, "The GPU if it can be used, or else the CPU", "auto" },
    { GST_CF_BACKEND_CUDA, "The GPU; fail without one", "cuda" },
    { GST_CF_BACKEND_CPU, "The CPU", "cpu" },
    { 0 },
  };
  const GParamFlags when_ready = GST_CF_PARAM | GST_PARAM_MUTABLE_READY;

  gst_cf_settings_install (klass, SETTING (backend),
      g_param_spec_enum ("backend", "Backend", "What does the work",
          gst_cf_enum_type ("GstCfBackend", backends), GST_CF_BACKEND_AUTO, when_ready));
  gst_cf_settings_install (klass, SETTING (device_id),
      g_param_spec_int ("cuda-device-id", "CUDA device",
          "Number of the GPU to use; -1 is the one that frames are on, or else the first", -1,
          G_MAXINT, -1, when_ready));
  gst_cf_settings_install (klass, SETTING (n_threads),
      g_param_spec_uint ("n-threads", "Threads",
          "Threads for the CPU backend and for copying frames; 0 is one for each core, up to 8", 0,
          CF_MAX_WORKERS, 0, when_ready));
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

  gst_type_mark_as_plugin_api (GST_TYPE_CF_FILTER, 0);
}

static void
gst_cf_filter_init (GstCfFilter *self)
{
  gst_cf_device_choice_init (&get_private (self)->device_choice, GST_ELEMENT (self));
  gst_base_transform_set_qos_enabled (GST_BASE_TRANSFORM (self), TRUE);
}
