/* A picture's way through one of the library's filters. */
#include "filter/conversion.h"
#include "image/convert.h"
#include "library/filter.h"

CfStatus
cf_filter_set_second (CfFilter *filter, const CfPicture *picture)
{
  CF_RETURN_IF_NULL (filter, CF_STATUS_INPUT);
  if (!filter->klass->check_second)
    return cf_status_refuse ("%s takes no second picture", filter->klass->name);
  if (!picture) {
    filter->second.serial = 0;
    return CF_OK;
  }

  CfWork work = { .workspace = &filter->workspace };
  CfCheckedPicture given;

  if (!cf_picture_check (picture, "picture", filter->context, &given, &work.error) ||
      !filter->klass->check_second (&given.frame.format, &work.error))
    return cf_status_take (work.error);

  CfFrameCopy copy = { given.frame, given.frame, CF_REGION_ALL, TRUE };

  if (cf_filter_enter_stream (filter, &work, given.stream) &&
      cf_work_scratch_frame (&work, CF_SLOT_SECOND, &copy.to)) {
    if (given.is_reachable)
      cf_work_copy (&work, &copy.from, &copy.to);
    else
      cf_filter_cross_bus (filter, &work, CF_UPLOADS, &copy);
  }

  CfStatus status = cf_filter_leave_stream (filter, &work, !given.is_reachable);
  filter->second = (CfSecondInput){ status == CF_OK ? ++filter->seconds_given : 0, copy.to,
    { 0, 0, picture->width, picture->height }, cf_shape_pixel_aspect (given.shape) };
  return status;
}

static gboolean
has_same_planes (const CfFrame *a, const CfFrame *b)
{
  for (int p = 0; p < a->format.n_planes; p++) {
    if (a->plane[p].data != b->plane[p].data || a->plane[p].stride != b->plane[p].stride)
      return FALSE;
  }
  return TRUE;
}

/* Without @dst, @output is a copy of @input. */
static gboolean
check_pictures (CfFilter *filter, const CfPicture *src, const CfPicture *dst,
    CfCheckedPicture *input, CfCheckedPicture *output, GError **error)
{
  const CfFilterClass *klass = filter->klass;

  if (!cf_picture_check (src, "src", filter->context, input, error))
    return FALSE;
  if (src->is_interlaced && klass->refuses_interlaced)
    return cf_refuse (error, "src is interlaced, which %s does not take", klass->name);
  *output = *input;
  if (!dst)
    return klass->read_report ||
        cf_refuse (error, "dst is NULL, but %s measures nothing", klass->name);

  if (!cf_picture_check (dst, "dst", filter->context, output, error))
    return FALSE;
  if (src->is_interlaced != dst->is_interlaced)
    return cf_refuse (error, "dst.is_interlaced differs from that of src");
  if (!klass->resize && (src->width != dst->width || src->height != dst->height))
    return cf_refuse (error, "dst is %dx%d, but %s needs the size of src, %dx%d", dst->width,
        dst->height, klass->name, src->width, src->height);
  cf_format_take_for_sdr (&output->frame.format, &input->frame.format);
  cf_format_take_for_sdr (&input->frame.format, &output->frame.format);
  if (src->data[0] != dst->data[0])
    return TRUE;
  if (klass->resize)
    return cf_refuse (error, "dst has the pixels of src, but %s cannot work in place", klass->name);
  if (cf_format_needs_converting (&input->frame.format, &output->frame.format) ||
      !has_same_planes (&input->frame, &output->frame) || src->is_on_device != dst->is_on_device)
    return cf_refuse (error, "dst has the pixels of src, but another format, colour or layout");
  return TRUE;
}

/* A picture that is described otherwise begins a new stream. */
static void
follow_description (CfFilter *filter, CfCheckedPicture *last, const CfCheckedPicture *now)
{
  if (!cf_shape_equal (last->shape, now->shape) ||
      last->frame.format.interlaced != now->frame.format.interlaced ||
      cf_format_needs_converting (&last->frame.format, &now->frame.format))
    cf_workspace_forget (&filter->workspace);
  *last = *now;
}

static gboolean
queue_work (CfFilter *filter, CfWork *work, const CfCheckedPicture *src,
    const CfCheckedPicture *dst, CfFence **uploaded)
{
  CfFrame input = src->frame, own_output = dst->frame;
  gboolean is_in_place = input.plane[0].data == own_output.plane[0].data;
  gboolean writes = work->access >= CF_ACCESS_UPDATE;
  /* The result may stay in the input if that is a copy, or is to change, or does not. */
  gboolean stays = !work->converts && work->access != CF_ACCESS_PRODUCE &&
      !(work->prefers_apart && !src->is_reachable) &&
      (!src->is_reachable || is_in_place || (!writes && !dst->is_reachable));
  const CfFrame *output = stays ? NULL : &own_output;

  if (!src->is_reachable &&
      !cf_filter_upload (
          filter, work, &input, stays && dst->is_reachable ? &dst->frame : NULL, uploaded))
    return FALSE;
  if (output && !dst->is_reachable && !cf_work_scratch_frame (work, CF_SLOT_OUTPUT, &own_output))
    return FALSE;

  if (!cf_work_begin (work, &input, output) ||
      (work->access != CF_ACCESS_NONE && !filter->klass->process (filter->state, work)) ||
      !cf_work_end (work, output))
    return FALSE;
  return dst->is_reachable || (is_in_place && !writes) ||
      cf_filter_cross_bus (filter, work, CF_DOWNLOADS,
          &(CfFrameCopy){ dst->frame, output ? *output : input, CF_REGION_ALL });
}

static void
keep_report (CfFilter *filter, const CfWork *work)
{
  filter->pending[filter->reports_made++ % CF_MAX_PENDING_COMPLETIONS] =
      (CfPendingReport){ cf_fence_ref (filter->last_work), work->report,
        g_memdup2 (filter->settings, filter->klass->settings_size) };
}

CfStatus
cf_filter_process (CfFilter *filter, const CfPicture *src, const CfPicture *dst, int64_t time)
{
  CF_RETURN_IF_NULL (filter, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (src, CF_STATUS_INPUT);

  const CfFilterClass *klass = filter->klass;
  CfCheckedPicture input = { 0 }, output = { 0 };
  CfWork work = {
    .settings = filter->settings,
    .time = time < 0 ? CF_TIME_NONE : (guint64) time,
    .duration = CF_TIME_NONE,
    .is_watched = klass->read_report != NULL,
    .wants_report = klass->read_report != NULL,
    .only_measures = !dst,
    .crop = { 0, 0, src->width, src->height },
    .second = filter->second,
    .workspace = &filter->workspace,
    .report_size = klass->report_size,
  };

  if (!check_pictures (filter, src, dst, &input, &output, &work.error) ||
      !cf_filter_read_reports (filter, CF_MAX_PENDING_COMPLETIONS - 1, &work.error))
    return cf_status_take (work.error);
  follow_description (filter, &filter->last_src, &input);
  if (dst)
    follow_description (filter, &filter->last_dst, &output);
  work.src_shape = input.shape;
  work.dst_shape = output.shape;
  work.converts = cf_format_needs_converting (&input.frame.format, &output.frame.format);
  cf_work_describe (
      &work, &input.frame, &output.frame, cf_filter_class_adds (klass, filter->settings));
  if (!klass->plan (filter->state, &work, &work.error))
    return cf_status_take (work.error);
  if (work.access == CF_ACCESS_NONE && (!dst || src->data[0] == dst->data[0]))
    return CF_OK;

  g_autoptr (CfFence) uploaded = NULL;
  if (cf_filter_enter_stream (filter, &work, output.stream ? output.stream : input.stream) &&
      cf_work_order (&work, input.stream, work.stream) &&
      queue_work (filter, &work, &input, &output, &uploaded) &&
      cf_work_order (&work, work.stream, input.stream))
    cf_fence_wait (uploaded, &work.error);

  gboolean waits = dst && !output.is_reachable;
  CfStatus status = cf_filter_leave_stream (filter, &work, waits);
  GError *error = NULL;

  if (status != CF_OK || !work.report)
    return status;
  keep_report (filter, &work);
  if (waits || !filter->workspace.device->is_remote)
    cf_filter_read_reports (filter, 0, &error);
  return cf_status_take (error);
}
