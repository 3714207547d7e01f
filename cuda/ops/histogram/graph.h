/* Draws a tally. The curves are first traced into one record for each column of pixels (trace.h),
 * from which a pixel is shaded in a few operations (shade.h). */
#pragma once

#include "image/color.h"
#include "ops/histogram/count.h"

G_BEGIN_DECLS

typedef enum {
  CF_DRAW_NONE,
  CF_DRAW_OVERLAY,
  CF_DRAW_GRAPH,
} CfDrawMode;

typedef enum {
  CF_GRAPH_LINEAR,
  CF_GRAPH_LOGARITHMIC,
} CfGraphScale;

typedef struct {
  CfDrawMode mode;
  CfGraphScale scale;
  double x, y;          /* of the overlay, as shares of the room beside it */
  double width, height; /* as shares of the picture */
  double opacity;
} CfGraphSettings;

/* A trace has a row of floats for each of these, with one value for each column of the panel. */
typedef enum {
  CF_TRACE_BACKDROP, /* how much the grid lightens the plot */
  CF_TRACE_TONE,     /* the gray of the ramp below the plot */
  CF_TRACE_LAMPS,    /* not by column: whether each channel clips, low and then high */
  CF_TRACE_EDGES,    /* for each channel, the top and the sharpness of its line's two edges */
  CF_TRACE_ROWS = CF_TRACE_EDGES + 3 * 4,
} CfTraceRow;

typedef struct {
  CfFrame frame;
  CfMatrix from_rgb;
  CfChannels channels;
  float color[3][3];
  CfGraphScale scale;
  int points; /* the bins, but no more than there are levels */

  CfRect panel;
  CfRect plot, ramp; /* within the panel */
  float half_line, corner_radius, lamp_size, opacity;
  bool replaces_picture;

  const CfCumulativeCounts *tally;
  float *trace;
  int trace_pitch;
} CfGraphJob;

extern const CfOperation cf_graph_operation;

/* The pixels that drawing changes. @picture is not empty. */
CfRect cf_graph_panel (const CfGraphSettings *settings, CfRect picture);

/* Fills in all but the pointers. */
CfGraphJob cf_graph_job (const CfFrame *frame, CfRect picture, const CfChannels *channels, int bins,
    const CfGraphSettings *settings);
gsize cf_graph_trace_size (const CfGraphJob *job);

/* The CPU's last step, once the trace is made. */
void cf_graph_paint (const CfGraphJob *job, CfWorkers *workers);
gboolean cf_graph_run_cuda (const void *data, CfStream *stream, GError **error);

CF_INLINE float *
cf_trace_row (const CfGraphJob *job, int row)
{
  return job->trace + (ptrdiff_t) row * job->trace_pitch;
}

G_END_DECLS
