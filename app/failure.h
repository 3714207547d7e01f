/* Errors. Each function returns FALSE if it has set one. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

gboolean fail (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* "WHAT: " and the text of errno. */
gboolean fail_with_errno (GError **error, const char *what);

G_END_DECLS
