/* The adaptive method: a row of stages, of which only the second and the last touch every pixel.
 *
 *   borders.h    finds bars, surrounds and empty corners
 *   thumbnail.h  averages the scenery down to 128 x 128 cells
 *   network.h    runs the layers that training/ exports to model/, on the inputs of features.h
 *   temporal.h   decides how far this frame moves what is smoothed over time
 *   scene.h      makes the report, of the outputs for the scene as a whole
 *   grid.h       makes a bilateral grid of the other outputs and the settings
 *   recover.h    applies the grid to each pixel, as training does; hdr.h fits PQ and HLG to that
 *
 * Levels are gamma-encoded as in SDR, from 0 to 1, and luma has BT.709's weights. */
#pragma once

#include "ops/dehaze/adaptive/constants.h"
#include "ops/dehaze/adaptive/hdr.h"
#include "ops/dehaze/recovery.h"

G_BEGIN_DECLS

/* The thumbnail has this many cells each way, whatever the frame's shape. */
#define CF_CELLS 128
/* Its rows are made in pieces, one for each zone that they cross. */
#define CF_PIECE_CELLS (CF_CELLS / CF_SCENE_ZONES_ACROSS)
#define CF_PIECES (CF_CELLS * CF_SCENE_ZONES_ACROSS)
#define CF_MOST_GLOBAL_OUTPUTS 128

/* Planes of red, green, blue, and the weight: the share of a cell that is scenery. Cell (x, y) is
 * at [y + 1][x + 1], in a margin that has no weight, or with `wrap` repeats the opposite edge. */
#define CF_WEIGHT 3
typedef struct {
  float plane[4][CF_CELLS + 2][CF_CELLS + 2];
  float piece_sums[CF_PIECES][2]; /* of luma times weight, and of weight */
} __attribute__ ((aligned (16))) CfThumbnail;

/* One run of the network. */
typedef struct {
  CfThumbnail thumbnail;
  float pooled[CF_CELLS / 2][8]
              [4]; /* rows of the input, each in 8 sums: rgb times weight, weight */
  float globals[CF_MOST_GLOBAL_OUTPUTS];
  float seen[3]; /* the colour of the places that show the airlight */
  float level;   /* the mean luma */
  float outputs[CF_NODE_OUTPUTS][CF_NODES];
} CfEstimate;

/* A node of the grid. The first two fields hold the lowest bin, and then the step to each next. */
enum {
  CF_NODE_T,
  CF_NODE_SATURATION = CF_NODE_T + CF_BINS,
  CF_NODE_AIR = CF_NODE_SATURATION + CF_BINS,
  CF_NODE_EXPOSURE,
  CF_NODE_GAIN, /* that noise meets there */
  CF_NODE_FIELDS
};

typedef struct {
  float field[CF_NODE_FIELDS + 1];
} __attribute__ ((aligned (16))) CfNode;

/* What the frame as a whole gives to the recovery of its pixels. */
typedef struct {
  float unit, per_unit;   /* sample values from black to white */
  float tint[2], cast[2]; /* chroma for each unit of luma: the airlight's, and the white balance */
  float own[3][3]; /* from chroma and luma to each channel's difference from the airlight's hue */
  float x_scale, x_offset, y_scale, y_offset; /* from a group's place to its place in the grid */
  float x_margin;                             /* how far that may lie beyond the outer nodes */
  bool is_idle;                               /* no pixel changes */
} __attribute__ ((aligned (16))) CfTone;

/* The scratch memory begins with this. Each estimate's activations follow. */
typedef struct {
  CfEstimate estimates[2];
  float grid[CF_NODE_FIELDS][CF_NODES];
  CfTone tone;
  CfSummary before; /* a copy, so that stages may read it while others write the state */
  uint8_t dark_channel[CF_CELLS][CF_CELLS];
} __attribute__ ((aligned (256))) CfScratch;

/* How the recovery reads any format as luma and two chroma. RGB's are blue and red, less luma. */
typedef struct {
  CfRange range;
  float neutral;          /* the sample value of no chroma */
  float to_luma[2];       /* from chroma to how far luma lies above the format's own */
  float to_color[3][2];   /* from chroma to how far red, green and blue lie above luma */
  float from_color[2][3]; /* and back */
} CfSamples;

/* A job, and what the host works out for it. */
typedef struct {
  CfDehazeJob job;
  CfScratch *scratch;
  /* The first estimate is of the region and gives the statistics. The last gives the grid. */
  int estimates;
  bool draws; /* the grid is needed */
  bool may_lack_bits;
  bool is_alone;  /* on its GPU, so that its wide kernels may start early and wait */
  float pace;     /* the weight of a usual frame in what is smoothed */
  float settling; /* what is left of a node's motion since the last frame */
  CfMatrix to_rgb;
  CfColorMap to_sdr;       /* needed for HDR */
  CfMatrix from_sdr;       /* the primaries, back again */
  float given_airlight[3]; /* as SDR */
  CfSamples samples;
  CfHdrCurves curves;
  CfRecovery recovery;
} CfAdaptive;

CfAdaptive cf_adaptive_plan (const CfDehazeJob *job);
CfFrame cf_adaptive_dark_channel (const CfAdaptive *adaptive);

void cf_thumbnail_make_cpu (const CfAdaptive *adaptive, CfWorkers *workers);
void cf_network_run_cpu (const CfAdaptive *adaptive, int estimate);
void cf_adaptive_recover_cpu (const CfAdaptive *adaptive, CfWorkers *workers);

gboolean cf_adaptive_run_cuda (const void *data, CfStream *stream, GError **error);
gboolean cf_thumbnail_make_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error);
gboolean cf_network_run_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error);
gboolean cf_adaptive_recover_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error);

CF_INLINE bool
cf_adaptive_starts_afresh (const CfDehazeJob *job)
{
  return job->restart || job->settings.smoothing <= 0;
}

/* Whether an estimate is of the whole picture, and not of a region in it. */
CF_INLINE bool
cf_adaptive_sees_all (const CfAdaptive *adaptive, int estimate)
{
  const CfRect *roi = &adaptive->job.settings.roi, *visible = &adaptive->job.visible;

  return estimate > 0 || (roi->width == visible->width && roi->height == visible->height);
}

CF_INLINE bool
cf_adaptive_wraps (const CfAdaptive *adaptive, int estimate)
{
  return adaptive->job.settings.wrap && cf_adaptive_sees_all (adaptive, estimate);
}

CF_INLINE float
cf_luma (float red, float green, float blue)
{
  return 0.2126f * red + 0.7152f * green + 0.0722f * blue;
}

CF_INLINE float
cf_least_of (float a, float b, float c)
{
  return cf_min (cf_min (a, b), c);
}

CF_INLINE float
cf_most_of (float a, float b, float c)
{
  return cf_max (cf_max (a, b), c);
}

CF_INLINE float
cf_exp (float value)
{
  return cf_exp2 (cf_clamp (value, -80, 80) * 1.44269504f);
}

G_END_DECLS
