/* Pipelines that are driven from one thread, with no main loop. */
#pragma once

#include <gst/gst.h>

/* The description must be the program's own text: what users give is set as properties. */
GstElement *pipeline_new (const char *description, GError **error);
void pipeline_free (GstElement *pipeline);

/* The pipeline keeps the reference. NULL if there is no such element. */
gpointer pipeline_get (GstElement *pipeline, const char *name);

gboolean pipeline_set_state (GstElement *pipeline, GstState state, GError **error);

/* Empties the bus, and fails if it held an error. */
gboolean pipeline_check (GstElement *pipeline, GError **error);
