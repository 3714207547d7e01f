/* Bounds the memory of an element's messages in an application that never reads the bus. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* For the streaming thread. At the bound it waits for a slow reader, and returns FALSE if there
 * seems to be none, with a warning the first time. */
gboolean gst_cf_unread_await_room (GstElement *element);
/* Posts an element message that counts towards the bound. Takes @fields. */
void gst_cf_unread_post (GstElement *element, GstStructure *fields);

G_END_DECLS
