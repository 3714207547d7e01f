/* A filter's life, settings and results. */
#include "library/filter.h"

#include <string.h>

CfFilter *
cf_filter_open (CfContext *context, const char *kind)
{
  CF_RETURN_IF_NULL (context, NULL);
  CF_RETURN_IF_NULL (kind, NULL);

  GError *error = NULL;
  const CfFilterClass *klass = cf_find_filter_class (kind, &error);
  CfStream *stream = klass ? context->device->ops->new_stream (context->device, &error) : NULL;

  if (!stream) {
    cf_status_take (error);
    return NULL;
  }

  CfFilter *filter = g_new (CfFilter, 1);

  *filter = (CfFilter){
    .context = cf_context_ref (context),
    .klass = klass,
    .settings = g_malloc0 (klass->settings_size),
    .state = cf_filter_state_new (klass),
    .workspace = { context->device, cf_workers_new (context->settings.n_threads) },
    .own_stream = stream,
  };
  cf_settings_init (klass->settings, filter->settings);
  return filter;
}

gboolean
cf_filter_read_reports (CfFilter *filter, guint left, GError **error)
{
  gboolean ok = TRUE;

  while (filter->reports_made - filter->reports_read > left) {
    CfPendingReport *next = &filter->pending[filter->reports_read++ % CF_MAX_PENDING_COMPLETIONS];

    ok = ok && cf_fence_wait_napping (next->written, error);
    if (ok)
      filter->klass->read_report (filter->state, next->report, next->settings);
    cf_fence_unref (next->written);
    g_free (next->settings);
  }
  return ok;
}

void
cf_filter_close (CfFilter *filter)
{
  if (!filter)
    return;

  CfDevice *device = filter->workspace.device;

  cf_filter_read_reports (filter, 0, NULL);
  cf_fence_wait (filter->last_work, NULL);
  cf_fence_unref (filter->last_work);
  device->ops->free_stream (device, filter->own_stream);
  cf_workspace_clear (&filter->workspace);
  cf_workers_free (filter->workspace.workers);
  cf_filter_state_free (filter->klass, filter->state);
  cf_context_close (filter->context);
  g_free (filter->settings);
  g_free (filter->warning);
  g_free (filter);
}

static const CfSetting *
find_setting (const CfFilter *filter, const char *name, GError **error)
{
  const CfSetting *setting = cf_settings_find (filter->klass->settings, name);

  if (!setting)
    cf_refuse (error, "%s has no setting named \"%s\"", filter->klass->name, name);
  return setting;
}

CfStatus
cf_filter_set (CfFilter *filter, const char *name, const char *value)
{
  CF_RETURN_IF_NULL (filter, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (name, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (value, CF_STATUS_INPUT);

  GError *error = NULL;
  const CfSetting *setting = find_setting (filter, name, &error);

  if (setting)
    cf_setting_parse (setting, filter->settings, value, &error);
  return cf_status_take (error);
}

CfStatus
cf_filter_set_numbers (CfFilter *filter, const char *name, const double *numbers, int count)
{
  CF_RETURN_IF_NULL (filter, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (name, CF_STATUS_INPUT);
  if (count > 0)
    CF_RETURN_IF_NULL (numbers, CF_STATUS_INPUT);

  GError *error = NULL;
  const CfSetting *setting = find_setting (filter, name, &error);

  if (setting)
    cf_setting_set (setting, filter->settings, numbers, count, &error);
  return cf_status_take (error);
}

int
cf_filter_get (CfFilter *filter, const char *name, double *numbers, int room)
{
  CF_RETURN_IF_NULL (filter, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (name, CF_STATUS_INPUT);
  if (room > 0)
    CF_RETURN_IF_NULL (numbers, CF_STATUS_INPUT);

  const CfSetting *setting = cf_settings_find (filter->klass->settings, name);
  const CfSetting *result = cf_settings_find (filter->klass->results, name);
  GError *error = NULL;

  if (!setting && !result)
    return cf_status_refuse ("%s has no setting or result named \"%s\"", filter->klass->name, name);
  if (!setting && !cf_filter_read_reports (filter, 0, &error))
    return cf_status_take (error);

  CfNumbers found =
      setting ? cf_setting_get (setting, filter->settings) : cf_setting_get (result, filter->state);
  for (int i = 0; i < MIN (room, found.count); i++)
    numbers[i] = found.value[i];
  return found.count;
}

CfStatus
cf_filter_describe_output (CfFilter *filter, const CfPicture *src, CfPicture *dst)
{
  CF_RETURN_IF_NULL (filter, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (src, CF_STATUS_INPUT);
  CF_RETURN_IF_NULL (dst, CF_STATUS_INPUT);

  CfCheckedPicture input;
  GError *error = NULL;

  if (!cf_picture_check (src, "src", NULL, &input, &error) ||
      (filter->klass->resize &&
          !filter->klass->resize (filter->settings, &input.frame.format, &input.shape, &error)))
    return cf_status_take (error);
  *dst = (CfPicture){
    .format = src->format,
    .width = input.shape.width,
    .height = input.shape.height,
    .is_on_device = src->is_on_device,
    .stream = src->stream,
    .color = cf_picture_spell_out_color (src),
    .aspect_n = input.shape.par_n,
    .aspect_d = input.shape.par_d,
    .is_interlaced = src->is_interlaced,
  };
  return CF_OK;
}

const char *
cf_filter_take_warning (CfFilter *filter)
{
  CF_RETURN_IF_NULL (filter, NULL);

  g_free (filter->warning);
  filter->warning =
      filter->klass->take_warning ? filter->klass->take_warning (filter->state) : NULL;
  return filter->warning;
}

void
cf_filter_flush (CfFilter *filter)
{
  if (filter)
    cf_workspace_forget (&filter->workspace);
}
