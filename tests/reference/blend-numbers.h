/* Pipelines whose frames say which they are. Each input is filled with its frame's number, and the
 * overlay covers the right half of the frame, so that the output shows both numbers. */
#pragma once

#include "support/support.h"

#define NUMBERED_CAPS "video/x-raw,format=I420,width=16,height=8,colorimetry=bt601"
#define NUMBERED_SINK_LENGTH 2
#define NUMBERED_SINK \
  "appsink name=sink sync=false wait-on-eos=false max-buffers=" G_STRINGIFY (NUMBERED_SINK_LENGTH)
#define NUMBER_OF_STILL 200

typedef struct {
  int main, overlay; /* equal where no overlay shows */
  GstClockTime timestamp;
} NumberPair;

/* Numbers the frames of the videotestsrc called @name by their timestamps, from @first on. */
void numbers_attach (GstElement *pipeline, const gchar *name, int first);
/* FALSE at the end of the stream. An error or a hang fails the test. */
gboolean numbers_pull (GstElement *pipeline, NumberPair *pair);
/* Makes the element called @name refuse seeks. */
void numbers_refuse_seeks (GstElement *pipeline, const gchar *name);
/* A PNG file, to be removed, which shows as NUMBER_OF_STILL. */
gchar *numbers_write_still (void);
