#include "library/private.h"

G_STATIC_ASSERT (CF_STATUS_UNAVAILABLE == -1 - CF_ERROR_UNAVAILABLE &&
    CF_STATUS_MEMORY == -1 - CF_ERROR_MEMORY && CF_STATUS_FAULT == -1 - CF_ERROR_FAULT &&
    CF_STATUS_INPUT == -1 - CF_ERROR_INPUT);

static GPrivate message = G_PRIVATE_INIT (g_free);

const char *
cf_error_message (void)
{
  const char *text = g_private_get (&message);

  return text ? text : "no error";
}

CfStatus
cf_status_take (GError *error)
{
  if (!error)
    return CF_OK;

  CfStatus status = (CfStatus) (-1 - error->code);

  g_private_replace (&message, g_strdup (error->message));
  g_error_free (error);
  return status;
}

CfStatus
cf_status_refuse (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_private_replace (&message, g_strdup_vprintf (format, arguments));
  va_end (arguments);
  return CF_STATUS_INPUT;
}

gboolean
cf_refuse (GError **error, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_propagate_error (error, g_error_new_valist (CF_ERROR, CF_ERROR_INPUT, format, arguments));
  va_end (arguments);
  return FALSE;
}
