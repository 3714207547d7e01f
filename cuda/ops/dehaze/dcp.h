/* The dark channel prior with a guided filter: what its kernels and its CPU twin share.
 *
 * A pass reduces the frame to two planes of integers, each pixel's darkest channel and its
 * brightness, and takes the minimum of the first over a patch. One pass finds the airlight A.
 * A second gives dark (I / A), which the guided filter refines into the transmission. All sums
 * are of integers, so they are exact in any order, and the variances suffer no cancellation. */
#pragma once

#include "ops/dehaze/dehaze.h"

G_BEGIN_DECLS

#define CF_DCP_MAX_PATCH_RADIUS 100
#define CF_DCP_MAX_GUIDE_RADIUS 256
#define CF_DCP_MIN_EPSILON 1e-8f

#define CF_DCP_LEVELS 256
/* A zone's mean luma is taken from a grid of so many pixels each way. */
#define CF_DCP_ZONE_GRID 32
/* A slope is at most 1 / (4 sqrt (epsilon)), or 2500, so with this as 1 a line fits 32 bits. */
#define CF_DCP_LINE_ONE 524288.0f

typedef struct {
  uint32_t dark_levels[CF_DCP_LEVELS], haze_levels[CF_DCP_LEVELS];
  unsigned long long brightest; /* the greatest cf_dcp_key() */
  float zones[CF_SCENE_LEVELS];
  float frame_weight;
  float balance[3]; /* max (A) / A. Unlike 1 / A, it keeps the darkest channel below white. */
  float peak;       /* max (A) */
} CfDcpFindings;

/* The dark channel as a linear function of the brightness, within one window. */
typedef struct {
  int32_t slope, offset;
} CfDcpLine;

/* Sums over a window. They may wrap while the window slides, but a whole window's sums fit. */
typedef struct {
  uint32_t guide, dark;
  uint64_t guide_guide, guide_dark;
} CfDcpMoments;

typedef struct {
  uint64_t slope, offset;
} CfDcpLineSums;

/* Where things lie in the scratch memory. Planes have the frame's size. */
typedef struct {
  int width, height;
  size_t pitch; /* in pixels; a multiple of 8 */
  CfDcpFindings *findings;
  uint16_t *darkest, *brightness, *dark;
  CfDcpLine *lines;
  uint16_t *transmission; /* takes the place of `darkest` */
} CfDcpPlanes;

typedef struct {
  CfMatrix to_rgb;
  float white;          /* what 1 is in the darkest channel */
  float weight[3];      /* of R, G and B in the brightness */
  const float *balance; /* factors on R, G and B, or NULL */
  int radius;
  CfRect area;           /* patches are cut off at its edges */
  CfRect counted;        /* the part of it that goes into `levels` */
  uint32_t *levels;      /* receives a histogram of the dark channel */
  uint32_t level_factor; /* 255 / white, in 16.16 fixed point */
} CfDcpPass;

typedef struct {
  int radius;
  float white, epsilon, omega;
} CfDcpGuide;

typedef struct {
  CfDcpPlanes planes;
  CfDcpPass airlight_pass, haze_pass, view_pass;
  CfDcpGuide guide;
  uint32_t candidates; /* the least number of pixels among which the airlight is sought */
} CfDcpPlan;

CfDcpPlan cf_dcp_plan (const CfDehazeJob *job);
/* One of @planes as a gray frame, for the recovery. */
CfFrame cf_dcp_map (const CfDcpPlanes *planes, uint16_t *plane);

/* From `dark` and `brightness` to `transmission`. */
void cf_dcp_guide_cpu (const CfDcpPlan *plan, CfWorkers *workers);
gboolean cf_dcp_guide_cuda (const CfDcpPlan *plan, CfStream *stream, GError **error);

gboolean cf_dcp_run_cuda (const void *data, CfStream *stream, GError **error);

G_END_DECLS
