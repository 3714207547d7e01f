/* Pinning other people's memory, when it keeps coming back. */
#pragma once

#include "runtime/device.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* Counts a use of @buffer by @user, pins its memory if that keeps coming back, and returns whether
 * all of it is pinned. It stays so until its owner frees it. */
gboolean gst_cf_foreign_try_pin (GstBuffer *buffer, CfDevice *device, gconstpointer user);

G_END_DECLS
