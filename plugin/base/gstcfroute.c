/* Read from the end: gst_cf_filter_prepare_output_buffer() has the element plan the frame, and
 * decides its route. gst_cf_filter_transform() then carries that out. */
#include "base/gstcfroute.h"

#include "base/gstcffilterprivate.h"
#include "base/gstcfformatchoice.h"
#include "base/gstcfmetas.h"
#include "base/gstcfreport.h"
#include "filter/conversion.h"
#include "memory/gstcfcudamemory.h"
#include "memory/gstcfdebug.h"
#include "runtime/capture.h"

static gboolean
writes (CfAccess access)
{
  return access >= CF_ACCESS_UPDATE;
}

/* Deciding. */

/* What the route depends on, besides the element's plan and the caps. */
typedef struct {
  GstCfPlace place;
  GstCfFetch quickest_fetch;
  const gchar *obstacle; /* to the input buffer going on, or NULL */
  gboolean is_lent;      /* only a pool will have the input after us */
} Facts;

static gboolean
is_ours_alone (GstBuffer *buffer)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, i);

    if (GST_MEMORY_IS_READONLY (memory) || !gst_memory_is_writable (memory))
      return FALSE;
  }
  return gst_buffer_is_writable (buffer);
}

static const gchar *
find_obstacle (const GstCfFilterPrivate *priv, GstCfPlace place)
{
  const GstCfTransit *transit = &priv->transit;
  GstBuffer *input = transit->input.buffer;

  if (transit->work.access == CF_ACCESS_PRODUCE)
    return "the element makes another picture";
  if (transit->work.prefers_apart)
    return "the element reads around each pixel";
  if (priv->converts)
    return "downstream takes another format";
  if (priv->input_format.is_cuda_memory != priv->output_format.is_cuda_memory)
    return "downstream takes another kind of memory";
  if (!gst_cf_downstream_takes_layout (&priv->downstream, input, &transit->input_info))
    return "downstream does not take the input's layout";
  if (!gst_cf_downstream_takes_stream (&priv->downstream, input))
    return "downstream works on another CUDA stream";
  if (!writes (transit->work.access))
    return NULL;

  if (!is_ours_alone (input))
    return "the input is shared or read-only";
  if (priv->output_format.is_cuda_memory && place != GST_CF_PLACE_CUDA)
    return "the input is in another CUDA context";
  if (place == GST_CF_PLACE_CUDA && !(input->pool && gst_cf_cuda_memory_get_stream (input)))
    return "the input may be a decoder's own surface";
  if (place == GST_CF_PLACE_BLOCK && cf_block_is_mapped (gst_cf_buffer_get_block (input)))
    return "somebody keeps the input mapped";
  if (place == GST_CF_PLACE_HOST && transit->backend->device->is_remote)
    return "the input is not in our memory";
  return NULL;
}

/* So little changes that the rest had better stay on the host. */
static gboolean
is_small_update_on_host (const GstCfFilterPrivate *priv)
{
  const CfWork *work = &priv->transit.work;
  CfBlock *block = gst_cf_buffer_get_block (priv->transit.input.buffer);

  return priv->transit.backend->device->is_remote && work->access == CF_ACCESS_UPDATE &&
      work->bottom - work->top < work->src.height / 2 && !priv->converts &&
      !priv->input_format.is_cuda_memory && !priv->output_format.is_cuda_memory &&
      (!block || cf_block_host_is_current (block));
}

static gboolean
gather_facts (GstCfFilterPrivate *priv, Facts *facts)
{
  GstCfTransit *transit = &priv->transit;
  CfAccess access = transit->work.access;

  facts->place = gst_cf_buffer_get_place (
      transit->input.buffer, &transit->input_info, transit->backend->device);
  facts->obstacle = find_obstacle (priv, facts->place);
  facts->is_lent = transit->input.buffer->pool && is_ours_alone (transit->input.buffer);
  if (!facts->obstacle && access == CF_ACCESS_NONE)
    facts->quickest_fetch = GST_CF_FETCH_NONE;
  else if (facts->obstacle && is_small_update_on_host (priv))
    facts->quickest_fetch = GST_CF_FETCH_STAGED;
  else
    return gst_cf_input_probe (&transit->input, writes (access) && !facts->obstacle,
        &facts->quickest_fetch, &transit->work.error);
  return TRUE;
}

static GstCfRoute
decide_route (const GstCfFilterPrivate *priv, const Facts *facts)
{
  GstCfRoute route = {
    .access = priv->transit.work.access,
    .place = facts->place,
    .fetch = facts->quickest_fetch,
    .converts_first = cf_work_converts_first (&priv->transit.work),
    .converts_last = cf_work_converts_last (&priv->transit.work),
    .reason = facts->obstacle,
    .downloads = priv->transit.backend->device->is_remote && !priv->downstream.reads_on_device &&
        !priv->output_format.is_cuda_memory,
  };
  gboolean is_copied = route.fetch > GST_CF_FETCH_DIRECT;

  if (!route.reason && is_copied && writes (route.access))
    route.reason = "the input's rows are unaligned or upside down";

  if (route.reason && route.fetch == GST_CF_FETCH_PINNED && facts->is_lent)
    route.fetch = GST_CF_FETCH_HELD;

  if (!route.reason)
    route.result = GST_CF_RESULT_INPUT;
  else if (is_copied && route.access != CF_ACCESS_PRODUCE && !priv->transit.work.prefers_apart &&
      !priv->converts && !priv->output_format.is_cuda_memory)
    route.result = GST_CF_RESULT_COPY;
  else
    route.result = GST_CF_RESULT_APART;
  return route;
}

static gboolean
is_same_route (const GstCfRoute *a, const GstCfRoute *b)
{
  return a->access == b->access && a->place == b->place && a->fetch == b->fetch &&
      a->converts_first == b->converts_first && a->converts_last == b->converts_last &&
      a->result == b->result && a->reason == b->reason && a->downloads == b->downloads;
}

/* At level 5 when it changes, and at level 6 for every other frame. */
static void
log_route (GstBaseTransform *transform, GstCfFilterPrivate *priv)
{
  G_GNUC_UNUSED static const gchar *const places[] = { "system memory", "our memory",
    "CUDAMemory" };
  G_GNUC_UNUSED static const gchar *const fetches[] = { "not looked at", "used where it lies",
    "uploaded from there", "held and uploaded from there", "staged by the CPU" };
  G_GNUC_UNUSED static const gchar *const accesses[] = { "untouched", "read", "updated",
    "rewritten", "replaced" };
  G_GNUC_UNUSED static const gchar *const results[] = { "the same buffer goes on",
    "that copy goes on, because ", "a buffer of ours goes on, because " };
  const GstCfRoute *route = &priv->transit.route;

  GST_CAT_LEVEL_LOG (GST_CAT_DEFAULT,
      is_same_route (route, &priv->logged_route) ? GST_LEVEL_LOG : GST_LEVEL_DEBUG, transform,
      "route at %" GST_TIME_FORMAT ": in %s, %s, %s%s%s%s; %s%s",
      GST_TIME_ARGS (GST_BUFFER_PTS (priv->transit.input.buffer)), places[route->place],
      fetches[route->fetch], route->converts_first ? "converted, " : "", accesses[route->access],
      route->converts_last ? ", converted" : "", route->downloads ? ", downloaded at once" : "",
      results[route->result], route->reason ? route->reason : "");
  priv->logged_route = *route;
}

/* Carrying it out. */

static CfRegion
planned_region (const CfWork *work)
{
  if (work->access == CF_ACCESS_NONE)
    return (CfRegion){ 0 };
  if (work->access == CF_ACCESS_REWRITE)
    return CF_REGION_ALL;
  return (CfRegion){ work->planes, work->top, work->bottom };
}

static gboolean
open_frames (GstCfFilterPrivate *priv, GstBuffer *output, GError **error)
{
  GstCfTransit *transit = &priv->transit;
  const GstCfRoute *route = &transit->route;
  GstCfBackend *backend = transit->backend;
  GstCfInput *input = &transit->input;
  CfRegion planned = planned_region (&transit->work);
  CfRegion needed = route->result == GST_CF_RESULT_INPUT ||
          (route->access == CF_ACCESS_PRODUCE && !route->converts_first)
      ? planned
      : CF_REGION_ALL;

  if (route->result == GST_CF_RESULT_COPY)
    return gst_cf_input_fetch (
               input, route->fetch, output, needed, writes (route->access), error) &&
        gst_cf_input_upload (input, planned, error);

  if ((route->fetch != GST_CF_FETCH_DIRECT &&
          !gst_cf_input_allocate_copy (input, &backend->last_staged, error)) ||
      !gst_cf_input_fetch (input, route->fetch, backend->last_staged, needed,
          route->result == GST_CF_RESULT_INPUT && writes (route->access), error) ||
      !gst_cf_input_upload (input, needed, error))
    return FALSE;
  return route->result == GST_CF_RESULT_INPUT ||
      gst_cf_mapping_open (&transit->target, output, &priv->output_format.info,
          gst_cf_buffer_get_place (output, &priv->output_format.info, backend->device), TRUE,
          error);
}

/* CUDAMemory is worked on in its own stream, which spares every other ordering. */
static CfStream *
choose_stream (const GstCfTransit *transit)
{
  const GstCfMapping *mappings[] = { &transit->target, &transit->input.reachable };

  for (guint i = 0; i < G_N_ELEMENTS (mappings); i++) {
    if (mappings[i]->buffer && mappings[i]->place == GST_CF_PLACE_CUDA &&
        gst_cf_cuda_memory_get_stream (mappings[i]->buffer))
      return gst_cf_cuda_memory_get_stream (mappings[i]->buffer);
  }
  return transit->backend->compute;
}

static gboolean
begin_accesses (GstCfTransit *transit, GError **error)
{
  GstCfBackend *backend = transit->backend;
  CfStream *stream = transit->work.stream = choose_stream (transit);

  return cf_fence_order (backend->last_work, stream, error) &&
      gst_cf_begin_access (backend, &transit->input.reachable, stream, error) &&
      (!transit->target.buffer || gst_cf_begin_access (backend, &transit->target, stream, error));
}

static gboolean
queue_operations (GstCfFilter *filter, GstCfTransit *transit)
{
  CfWork *work = &transit->work;
  const CfFrame *output = transit->target.buffer ? &transit->target.frame : NULL;

  return cf_work_begin (work, &transit->input.reachable.frame, output) &&
      (work->access == CF_ACCESS_NONE ||
          GST_CF_FILTER_GET_CLASS (filter)->process (filter, work)) &&
      cf_work_end (work, output);
}

gboolean
gst_cf_filter_import (
    GstCfFilter *filter, GstBuffer *buffer, const GstVideoInfo *info, CfFrame *frame)
{
  GstCfTransit *transit = &gst_cf_filter_get_private (filter)->transit;
  GstCfInput *side = &transit->side;
  GError **error = &transit->work.error;
  CfRect crop;

  g_assert (!side->buffer);
  *side = (GstCfInput){ transit->backend, buffer, info };
  if (*error || !gst_cf_buffer_check (buffer, info, &crop, error) ||
      !gst_cf_input_open_side (side, error) ||
      !gst_cf_begin_access (transit->backend, &side->reachable, transit->work.stream, error))
    return FALSE;
  *frame = side->reachable.frame;
  return TRUE;
}

static gboolean
end_accesses (GstCfTransit *transit, GError **error)
{
  GstCfBackend *backend = transit->backend;
  const GstCfMapping *mappings[] = { &transit->side.reachable, &transit->input.reachable,
    &transit->target };
  CfRegion written = transit->target.buffer ? CF_REGION_ALL : planned_region (&transit->work);

  if (!gst_cf_backend_stop_timing (backend, transit->kernel_start, GST_CF_COUNT_KERNEL_TIME, error))
    return FALSE;

  g_autoptr (CfFence) done =
      cf_fence_record (backend->device, transit->work.stream, CF_EVENT_QUICK, error);
  if (!done)
    return FALSE;
  cf_fence_replace (&backend->last_work, done);
  for (guint i = 0; i < G_N_ELEMENTS (mappings); i++) {
    if (mappings[i]->buffer && !gst_cf_end_access (backend, mappings[i], written, done, error))
      return FALSE;
  }
  return TRUE;
}

/* Queues all the work, and waits only for uploads from memory that is not ours to guard. */
static gboolean
carry_out_route (GstCfFilter *filter, GstCfFilterPrivate *priv, GstBuffer *output)
{
  GstCfTransit *transit = &priv->transit;
  GError **error = &transit->work.error;

  if (transit->route.fetch != GST_CF_FETCH_NONE &&
      !(open_frames (priv, output, error) && begin_accesses (transit, error) &&
          queue_operations (filter, transit) && end_accesses (transit, error)))
    return FALSE;
  if (transit->route.downloads && !gst_cf_download (transit->backend, output, error))
    return FALSE;
  return gst_cf_input_secure (&transit->input, transit->route.fetch, error) &&
      cf_fence_wait (transit->side.sent, error);
}

/* The frame in hand. */

static CfShape
find_shape (const GstVideoInfo *info)
{
  gboolean has_aspect = info->par_n > 0 && info->par_d > 0;

  return (CfShape){ info->width, info->height, has_aspect ? info->par_n : 1,
    has_aspect ? info->par_d : 1 };
}

static void
open_transit (GstBaseTransform *transform, GstCfFilterPrivate *priv, GstBuffer *input)
{
  const GstCfFilterClass *klass = GST_CF_FILTER_GET_CLASS (transform);
  const GstCfSettings *settings = &priv->frame_settings.base;
  GstCfBackend *backend = priv->device_choice.backend;
  GstCfTransit *transit = &priv->transit;
  const GstVideoInfo *info = &transit->input_info;
  GstClockTime time = transform->segment.format == GST_FORMAT_TIME
      ? gst_segment_to_running_time (&transform->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (input))
      : GST_CLOCK_TIME_NONE;

  GST_OBJECT_LOCK (transform);
  priv->frame_settings = priv->settings;
  GST_OBJECT_UNLOCK (transform);

  *transit = (GstCfTransit){
    .backend = backend,
    .input_info = priv->input_format.is_video ? priv->input_format.info
                                              : gst_cf_bytes_as_video (gst_buffer_get_size (input)),
    .input = { backend, input, info },
    .posts_message = gst_cf_report_is_due (settings, time, &priv->message_period),
  };
  backend->profile = settings->profile;
  transit->work = (CfWork){
    .settings = priv->frame_settings.bytes + klass->settings_offset,
    .time = time,
    .duration = GST_BUFFER_DURATION (input),
    .is_watched = settings->post_messages || settings->attach_meta,
    .wants_report = transit->posts_message || settings->attach_meta,
    .src_shape = find_shape (info),
    .dst_shape = find_shape (&priv->output_format.info),
    .is_progressive = info->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
        !GST_BUFFER_FLAG_IS_SET (input, GST_VIDEO_BUFFER_FLAG_INTERLACED),
    .workspace = &backend->workspace,
    .started = settings->profile ? &transit->kernel_start : NULL,
    .owns_padding = TRUE,
    .report_size = klass->report_size,
    .converts = priv->converts,
  };

  CfFrame from = gst_cf_frame_describe (info),
          to = gst_cf_frame_describe (&priv->output_format.info);
  cf_work_describe (&transit->work, &from, &to,
      priv->converts ? gst_cf_filter_get_adds (transform, &priv->frame_settings) : 0);
}

static GstFlowReturn
close_transit (GstCfTransit *transit)
{
  GstCfBackend *backend = transit->backend;

  if (transit->work.error) {
    gst_cf_errors_post (backend->errors, transit->work.error);
    /* What was queued before a failure has no fence, and must not outlive its memory. */
    backend->device->ops->finish (backend->device, backend->upload, NULL);
    if (transit->work.stream)
      backend->device->ops->finish (backend->device, transit->work.stream, NULL);
  }
  if (!transit->side.reachable.buffer)
    gst_clear_buffer (&backend->side_original);
  gst_cf_input_close (&transit->input);
  gst_cf_input_close (&transit->side);
  gst_cf_mapping_close (&transit->target);
  g_clear_pointer (&transit->kernel_start, cf_fence_unref);
  g_clear_error (&transit->work.error);
  return gst_cf_errors_have_occurred (backend->errors) ? GST_FLOW_ERROR : GST_FLOW_OK;
}

static gboolean
is_empty_gap (GstBuffer *buffer)
{
  return GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0;
}

/* The copy shares the pixels, and keeps a pool from handing them out again meanwhile. */
static GstBuffer *
copy_for_a_meta (GstBuffer *input)
{
  GstBuffer *copy = gst_buffer_copy (input);

  gst_buffer_add_parent_buffer_meta (copy, input);
  return copy;
}

GstFlowReturn
gst_cf_filter_prepare_output_buffer (
    GstBaseTransform *transform, GstBuffer *input, GstBuffer **output)
{
  CF_RELAX_CAPTURE_IN_SCOPE ();
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);
  GstCfTransit *transit = &priv->transit;
  gboolean is_writable = gst_buffer_is_writable (input);
  g_autoptr (GError) error = NULL;
  Facts facts;

  if (!priv->output_format.caps)
    return GST_FLOW_NOT_NEGOTIATED;
  if (!gst_cf_device_choice_follow (
          &priv->device_choice, input, priv->output_format.is_cuda_memory, &error))
    gst_cf_errors_post (priv->device_choice.errors, error);
  if (gst_cf_errors_have_occurred (priv->device_choice.errors))
    return GST_FLOW_ERROR;

  open_transit (transform, priv, input);
  if (is_empty_gap (input)) {
    *output = input;
    return GST_FLOW_OK;
  }
  if (!gst_cf_buffer_check (input, &transit->input_info, &transit->work.crop, &transit->work.error))
    return close_transit (transit);

  GstFlowReturn flow =
      GST_CF_FILTER_GET_CLASS (transform)->plan (GST_CF_FILTER (transform), &transit->work);
  if (flow != GST_FLOW_OK)
    return flow;
  if (!gather_facts (priv, &facts))
    return close_transit (transit);
  transit->route = decide_route (priv, &facts);
  log_route (transform, priv);

  if (transit->route.result == GST_CF_RESULT_INPUT) {
    *output =
        is_writable || !priv->frame_settings.base.attach_meta ? input : copy_for_a_meta (input);
    return GST_FLOW_OK;
  }
  if (!(*output = gst_cf_acquire_output (transit->backend, &priv->output_format, &priv->downstream,
            input, &transit->work.error)))
    return close_transit (transit);
  GST_BASE_TRANSFORM_GET_CLASS (transform)->copy_metadata (transform, input, *output);
  return GST_FLOW_OK;
}

/* An element that makes another picture moves the metas that it can, and chains up for the rest. */
gboolean
gst_cf_filter_transform_meta (
    GstBaseTransform *transform, GstBuffer *output, GstMeta *meta, GstBuffer *input)
{
  const GstCfFilterPrivate *priv = gst_cf_filter_get_private (transform);
  const GstVideoInfo *info = &priv->transit.input_info;

  if (priv->converts &&
      gst_meta_api_type_has_tag (
          meta->info->api, g_quark_from_static_string (GST_META_TAG_VIDEO_COLORSPACE_STR)))
    return FALSE;
  if (!gst_cf_meta_has_place (meta))
    return TRUE;
  if (priv->transit.route.access == CF_ACCESS_PRODUCE)
    return FALSE;
  if (!gst_cf_buffer_is_cut_to_caps (input, info))
    return TRUE;

  GstCfMetaMove cut_out = { info, &priv->output_format.info, priv->transit.work.crop,
    { .x.per_x = 1, .y.per_y = 1 } };
  gst_cf_meta_follow (meta, input, output, &cut_out);
  return FALSE;
}

GstFlowReturn
gst_cf_filter_transform (GstBaseTransform *transform, GstBuffer *input, GstBuffer *output)
{
  CF_RELAX_CAPTURE_IN_SCOPE ();
  GstCfFilter *filter = GST_CF_FILTER (transform);
  GstCfFilterPrivate *priv = gst_cf_filter_get_private (filter);
  GstCfTransit *transit = &priv->transit;
  g_autoptr (GstStructure) meta = NULL;
  gboolean done = carry_out_route (filter, priv, output) &&
      (!transit->work.report || gst_cf_report_deliver (filter, &meta));

  if (close_transit (transit) != GST_FLOW_OK || !done)
    return GST_FLOW_ERROR;
  if (meta)
    gst_cf_report_attach (filter, output, meta);
  gst_cf_filter_post_warnings (filter);
  gst_cf_stats_add (priv->device_choice.stats, GST_CF_COUNT_FRAMES, 1);
  return GST_FLOW_OK;
}
