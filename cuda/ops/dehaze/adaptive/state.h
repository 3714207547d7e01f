/* What the adaptive method keeps from one frame to the next. */
#pragma once

#include "image/transfer.h"

/* A scene is known by the mean luma, from 0 to 1, of 4 x 4 equal zones of the region. */
#define CF_DEHAZE_ZONES_ACROSS 4
#define CF_DEHAZE_ZONES (CF_DEHAZE_ZONES_ACROSS * CF_DEHAZE_ZONES_ACROSS)

/* What the network says of the whole scene. */
enum {
  CF_FIGURE_AIRLIGHT,     /* red, green and blue */
  CF_FIGURE_EXPOSURE = 3, /* twice its logarithm */
  CF_FIGURE_RED_CAST,
  CF_FIGURE_BLUE_CAST,
  CF_FIGURE_FOG, /* the log odds that there is any haze */
  CF_FIGURE_SHIFTS,
  CF_FIGURE_SCALES = CF_FIGURE_SHIFTS + 32, /* these two steer the last layer */
  CF_FIGURES = CF_FIGURE_SCALES + 32
};

/* Where the scenery is, and how it was recorded. */
typedef struct {
  CfRect picture; /* inside any bars */
  CfRgb bars[4];  /* their colours */
  CfRect lens;    /* around a picture that lies in a flat surround; empty if there is none */
  CfRgb surround;
  float white; /* 1, unless a camera fills only the low bits of 16 */
  float noise; /* its standard deviation, as a share of that */
} CfSurvey;

typedef struct {
  CfSurvey survey;
  float figures[CF_FIGURES];
  float quiet_zones[CF_DEHAZE_ZONES]; /* smoothed, so without what passes by */
  float waited;                       /* for something to pass, in seconds */
  float weight;                       /* of this frame in all that is smoothed */
  float levels[2];                    /* the mean luma of the region and of the picture */
  float noise, relighting, loss, steadying;
  bool is_crossed; /* a fixed view, in part of which something moves */
  bool reframed;   /* the last frame's survey differed from the one before */
} CfAdaptiveState;
