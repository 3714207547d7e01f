/* What the adaptive method keeps from one frame to the next. */
#pragma once

#include "image/scene-cut.h"
#include "image/transfer.h"

/* The bilateral grid has this many nodes each way, and bins along luma. */
#define CF_GRID_SIZE 32
#define CF_NODES (CF_GRID_SIZE * CF_GRID_SIZE)
#define CF_BINS 4

/* The network's outputs for a node: one head for the true scene, another for the relit one, and
 * then the haze. */
enum {
  CF_OUTPUT_DEPTH,
  CF_OUTPUT_SATURATION = CF_OUTPUT_DEPTH + CF_BINS,
  CF_OUTPUT_GLOW = CF_OUTPUT_SATURATION + CF_BINS,
  CF_OUTPUT_EXPOSURE,
  CF_HEAD_OUTPUTS,
  CF_OUTPUT_HAZE = 2 * CF_HEAD_OUTPUTS,
  CF_NODE_OUTPUTS
};

/* Where the scenery is. */
typedef struct {
  CfRect picture; /* inside any bars */
  CfRgb bars[4];  /* their colours */
  bool has_surround;
  CfRgb surround;
  float per_radius[2]; /* of an ellipse in the picture's middle, which the surround stays out of */
  float white;         /* 1, unless a camera fills only the low bits of 16 */
} CfBorders;

/* What the network says of the scene as a whole. */
typedef struct {
  float airlight[3], cast[3];
  float fog, visible; /* log odds that there is any haze, and anything to be seen */
} CfScene;

/* The small part of the state. The scene, the haze, the quiet zones and the loss are smoothed. */
typedef struct {
  CfBorders borders;      /* the latest that were found */
  CfBorders last_borders; /* that the last thumbnail was made with */
  CfScene scene;
  float haze;
  float zones[CF_SCENE_LEVELS], quiet_zones[CF_SCENE_LEVELS];
  float held;    /* seconds for which something has been passing */
  float relight; /* that the outputs were mixed with; -1 if they were not needed */
  float loss;    /* the share of its brightness that the picture loses */
  bool has_loss; /* it is kept only while the view moves */
} CfSummary;

typedef struct {
  CfSummary summary;
  float motion[CF_NODES];
  /* These are smoothed. The outputs have the airlight's luma in place of the glow. */
  float luma[CF_NODES], outputs[CF_HEAD_OUTPUTS][CF_NODES];
} CfAdaptiveState;
