/* The GPU and the CPU, each opened once, when it is first needed. Any thread may call these. */
#pragma once

#include <cudafilters/cudafilters.h>
#include <glib.h>

typedef struct {
  CfContext *library;
  gboolean is_gpu;
  struct AVBufferRef *codecs; /* FFmpeg's device for NVDEC and NVENC, or NULL */
} Device;

/* Takes the library's settings for a context, such as "backend=cpu". Only backend=cuda opens its
 * device here, since only that may be missing. */
gboolean device_configure (const char *const *settings, GError **error);
void device_close_all (void);

/* The GPU if there is one and the settings allow it, and otherwise the CPU. */
Device *device_get (void);

/* The same, but backend=auto does not open a GPU for work that would not repay the wait. */
Device *device_for_work (double megapixels);

/* Its codes are those of CfStatus. */
#define LIBRARY_ERROR g_quark_from_static_string ("cudafilters")

/* For a negative result of the library, sets the error to its message. */
gboolean library_check (int result, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CfFilter, cf_filter_close)
