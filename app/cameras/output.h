/* Where a camera's encoded packets go. Each output fails and recovers by itself. */
#pragma once

#include "cameras/status.h"
#include "cameras/tracks.h"

typedef enum {
  DEMAND_NONE,
  DEMAND_FRAMES,
  DEMAND_KEYFRAME,
} Demand;

typedef struct Output Output;

struct Output {
  /* A stream runs from start to stop, and its first video packet is a keyframe. */
  void (*start) (Output *output, Tracks *tracks);
  void (*send) (Output *output, const AVPacket *packet);
  void (*stop) (Output *output);
  void (*free) (Output *output);
  Demand (*demand) (Output *output); /* NULL always demands frames */
  gboolean needs_aac;                /* even where the camera's audio could be copied */
};

/* Gives an output that may block a thread of its own. If it falls far behind, or a packet has
 * waited for longer than @longest_wait, frames are left out up to a keyframe, and counted. */
Output *output_on_thread (Output *slow, const char *what, Status *status, gint64 longest_wait);
