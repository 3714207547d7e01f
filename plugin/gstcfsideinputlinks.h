/* Links that are still to be made when the first main frame arrives. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Whether a bin beside @element, such as a decodebin, is still looking for its streams. A launch
 * line requests and links the side pad only once it has found them. */
gboolean gst_cf_side_link_may_come (GstElement *element);

G_END_DECLS
