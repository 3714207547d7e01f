/* The adaptive method: its constants and its data. It averages the frame down to a grid of cells,
 * estimates everything there (adaptive-cells.h and adaptive-scene.h), and then recovers each pixel
 * from four interpolated maps (adaptive-pixels.h). Levels are gamma-encoded, from 0 to 1. */
#pragma once

#include "ops/dehaze/recovery.h"

G_BEGIN_DECLS

/* Cells along the frame's longer side. Sizes below count cells, so resolution does not matter. */
#define CF_GRID_SIZE 128
/* The dark channel's patch: wide enough to hold a shadow, and to hide a lamp. */
#define CF_PATCH_RADIUS 2
#define CF_PATCH_SIZE (2 * CF_PATCH_RADIUS + 1)
/* The guided filter spreads t far enough to leave no halo, except across strong edges. */
#define CF_GUIDE_RADIUS 10
#define CF_GUIDE_EPSILON 0.02f

/* Cells are ranked by dark channel. The airlight leaves out the last, which are the sun and lamps;
 * the floor leaves out the first, which are a burnt-in clock or the edge of a lens hood. */
#define CF_AIRLIGHT_RANKS 0.96f, 0.99f
#define CF_FLOOR_RANKS 0.05f, 0.15f
/* The brightest cells are often sky, whose colour is mostly not the haze's. */
#define CF_TINT_SHARE 0.2f

/* A scene is hazy if its floor is high or it has little fine contrast. Fitted to photographs. */
#define CF_GATE_BASE 1.6f
#define CF_GATE_PER_FLOOR 8.0f
#define CF_GATE_PER_ROUGHNESS 65.0f
/* A high floor means haze even in a busy scene, so roughness counts only up to this. */
#define CF_GATE_ROUGHEST 0.04f
/* These ranks lie above a dashboard and below the lamps. If their level is low it is night, and
 * there is no one airlight to remove. */
#define CF_DAYLIGHT_RANKS 0.7f, 0.9f
#define CF_DAYLIGHT_LEVELS 0.2f, 0.4f

/* The dark channel up to a little above the floor is haze that lies over the whole scene. Shadows
 * are not black, so only this share of a thin veil is haze; the share rises to 1 in a thick one. */
#define CF_NEAR_REACH 1.25f
#define CF_NEAR_STRENGTH 0.7f
/* Distant haze is nearly gray: what has more colour is blue sky or paint. */
#define CF_COLOURFUL 0.1f, 0.3f

/* Sky is bright beside the airlight, and is no rougher than noise makes it. */
#define CF_SKY_LEVELS 0.5f, 0.8f
#define CF_SKY_ROUGHNESS 0.002f, 0.006f
/* Flat areas hide nothing, and a lower t would only deepen their shading. */
#define CF_SKY_TRANSMISSION 0.25f
/* As a pixel's least channel nears the airlight's, what colour it has is the sky's, and stays. */
#define CF_SKY_COLOUR_LEVELS 0.7f, 0.95f
/* A shadow keeps its level, and anything brighter loses at most this share of what lies above. */
#define CF_SHADOW 0.05f
#define CF_DEEPEST_CUT 0.95f

/* Exposure gives back the light that the haze took with it, up to this mean level: mid-gray. */
#define CF_MID_GRAY 0.43f
#define CF_EXPOSURE_LIMITS 0.5f, 4.0f
/* An airlight that leaps by this much is taken for something white that passes by, for up to so
 * many time constants. */
#define CF_LEAP 0.05f
#define CF_PATIENCE 2.0f

/* Sums over cells are of 16-bit integers, so that their order does not matter. */
#define CF_FIXED_ONE 65535.0f
#define CF_DARK_BINS 128

typedef struct {
  float rgb[3], luma;
} __attribute__ ((aligned (16))) CfCell;

/* A cell among its eight neighbours. */
typedef struct {
  float weight; /* 0 beside black, else 1 */
  float least;  /* its smallest channel, or 1 if it has no weight */
  float base;   /* the mean luma */
  float detail; /* how far its luma is from that, times its weight */
} __attribute__ ((aligned (16))) CfShade;

/* A cell's patch. */
typedef struct {
  float dark, roughness;
} __attribute__ ((aligned (8))) CfPatch;

/* Terms that the guided filter sums over a window. All are times the weight. */
typedef struct {
  float term[4];
} __attribute__ ((aligned (16))) CfTerms;

/* Terms and weights, summed across the window of each cell. */
typedef struct {
  CfTerms terms[CF_GRID_SIZE][CF_GRID_SIZE];
  float weights[CF_GRID_SIZE][CF_GRID_SIZE];
} CfRowSums;

/* t = slope * luma + offset. In sky, which is from 0 to 1, only the base is amplified. */
typedef struct {
  float slope, offset, sky, sky_base;
} __attribute__ ((aligned (16))) CfMaps;

enum {
  CF_BIN_RED,
  CF_BIN_GREEN,
  CF_BIN_BLUE,
  CF_BIN_LUMA,
  CF_BIN_DARK,
  CF_BIN_SUMS
};

/* Sums over the region's cells. */
typedef struct {
  uint32_t bin_cells[CF_DARK_BINS], bin_sums[CF_BIN_SUMS][CF_DARK_BINS];
  uint32_t zone_cells[CF_DEHAZE_ZONES], zone_luma[CF_DEHAZE_ZONES];
  uint32_t cells, luma, roughness;
} CfRegionSums;

/* The same, once t is known. */
typedef struct {
  uint32_t haze, luma; /* the luma is the recovered one, before the exposure */
  uint32_t midtones;   /* luma * (1 - luma): how much the exposure moves it */
} CfOutcome;

/* What the frame as a whole gives to the recovery of its pixels. */
typedef struct {
  float level, per_level, per_headroom; /* the airlight's luma, and 1 over it and over 1 less it */
  float exposure;
  float tint[3];   /* the airlight's colour, as differences from gray in sample values */
  float per_least; /* 1 over the airlight's smallest channel */
  float guard_slope, guard_offset; /* the least t for each luma */
} __attribute__ ((aligned (16))) CfTone;

/* The scratch memory. */
typedef struct {
  CfCell cells[CF_GRID_SIZE][CF_GRID_SIZE];
  CfShade shades[CF_GRID_SIZE][CF_GRID_SIZE];
  CfPatch patches[CF_GRID_SIZE][CF_GRID_SIZE];
  CfRowSums moments; /* of luma, t, luma * luma and luma * t */
  CfRowSums fits;    /* of the slope, and of 1 less the offset */
  CfMaps maps[CF_GRID_SIZE][CF_GRID_SIZE];
  CfRegionSums tally;
  CfOutcome outcome;
  CfTone tone;
} CfGrid;

/* A job, with all that follows from its formats and sizes. */
typedef struct {
  CfDehazeJob job;
  CfGrid *grid;
  int columns, rows;
  int groups_across, groups_down; /* cells hold whole groups */
  float x_scale, y_scale;         /* cells to a group */
  CfRect region;                  /* the cells that give the statistics */
  CfMatrix to_rgb;
  float to_luma[4]; /* a row like those of to_rgb */
  float luma_unit;  /* sample values from black to white */
  float neutral;    /* the sample value of no chroma */
  CfRecovery recovery;
} CfAdaptive;

CfAdaptive cf_adaptive (const CfDehazeJob *job);

gboolean cf_adaptive_run_cuda (const void *data, CfStream *stream, GError **error);
/* The passes over the whole frame. */
void cf_adaptive_shrink_cpu (const CfAdaptive *adaptive, CfWorkers *workers);
void cf_adaptive_recover_cpu (const CfAdaptive *adaptive, CfWorkers *workers);
gboolean cf_adaptive_shrink_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error);
gboolean cf_adaptive_recover_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error);

/* The first of @groups that belongs to cell @index of @cells. */
CF_INLINE int
cf_cell_edge (int index, int cells, int groups)
{
  return index * groups / cells;
}

/* 0 up to @from, rising to 1 at @to. */
CF_INLINE float
cf_ramp (float value, float from, float to)
{
  return cf_clamp ((value - from) * (1 / (to - from)), 0, 1);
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

G_END_DECLS
