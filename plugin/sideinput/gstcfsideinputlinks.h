/* What the pipeline around a side input looks like. */
#pragma once

#include <gst/base/gstbasetransform.h>

G_BEGIN_DECLS

/* Whether a tee or a demuxer feeds both @side_peer and the main input of @element. */
gboolean gst_cf_side_shares_source (GstBaseTransform *element, GstPad *side_peer);

/* Whether a bin beside @element, such as a decodebin, is still looking for its streams. A launch
 * line requests and links the side pad only once it has found them. */
gboolean gst_cf_side_link_may_come (GstBaseTransform *element);

G_END_DECLS
