/* Pinning other people's memory, when it keeps coming back. */
#pragma once

#include "runtime/device.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* Notes that @seer has met the memory of @buffer, and returns whether all of it is pinned. It
 * stays so until its owner frees it. */
gboolean gst_cf_foreign_meet (GstBuffer *buffer, CfDevice *device, gconstpointer seer);

G_END_DECLS
