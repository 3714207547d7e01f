/* Whether a stream that an element no longer needs has to go on for somebody else. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Whether returning GST_FLOW_EOS to the peer of @sinkpad stops only a source that runs as fast as
 * it can, and that no unfinished sink depends on. It locks pads and elements. */
gboolean gst_cf_upstream_may_stop (GstPad *sinkpad);

G_END_DECLS
