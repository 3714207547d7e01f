/* The one error, and the one warning, that a run of an element posts. Frames hold this too, because
 * a download may fail when the frame is far downstream. Any thread may call these functions. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct GstCfErrors GstCfErrors;

GstCfErrors *gst_cf_errors_new (GstElement *element);
GstCfErrors *gst_cf_errors_ref (GstCfErrors *errors);
void gst_cf_errors_unref (GstCfErrors *errors);

/* Posts only on its first call. */
void gst_cf_errors_post (GstCfErrors *errors, const GError *error);
gboolean gst_cf_errors_have_occurred (GstCfErrors *errors);

/* Posts what happens to the memory of @allocator, one of ours, for as long as that lives. */
void gst_cf_errors_watch (GstCfErrors *errors, GstAllocator *allocator);

G_END_DECLS
