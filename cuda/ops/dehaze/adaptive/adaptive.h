/* The adaptive method's data. A frame goes through these steps, of which only the second and the
 * last touch all of it:
 *
 *   survey.h   finds bars and surrounds, and measures the noise
 *   shrink.h   averages the scenery down to a thumbnail
 *   outlook.h  decides how much the frame counts in what is smoothed over time
 *   network.h  estimates the haze from the thumbnail, with scene.h for the scene as a whole
 *   maps.h     applies the settings and the rules for sky, noise and light
 *   pixels.h   recovers each pixel from four interpolated maps
 *
 * Levels are gamma-encoded as in SDR, from 0 to 1, and luma has BT.709's weights. */
#pragma once

#include "ops/dehaze/recovery.h"

G_BEGIN_DECLS

/* The thumbnail has this many cells each way, whatever the frame's shape. */
#define CF_CELLS 128
/* A point of the maps stands for 4 x 4 cells. */
#define CF_POINTS 32
#define CF_POINT_CELLS (CF_CELLS / CF_POINTS)
/* Rows of cells are made in pieces. */
#define CF_PIECE_CELLS 32
#define CF_PIECES (CF_CELLS * CF_CELLS / CF_PIECE_CELLS)

/* Below this, 1 over a level would amplify nothing but noise. */
#define CF_LEAST_LEVEL 0.002f

/* Cell (x, y) is at [y + 1][x + 1], in a border of zeros. */
typedef struct {
  float rgb[3][CF_CELLS + 2][CF_CELLS + 2];
  float weight[CF_CELLS + 2][CF_CELLS + 2]; /* the share of the cell that is scenery */
  float light[CF_CELLS + 2][CF_CELLS + 2];  /* luma times weight */
  float piece_sums[CF_PIECES][2];           /* of light and weight */
} CfThumbnail;

/* Means over the cells of a point, all times their weight. */
typedef struct {
  float rgb[3], weight;
  float detail; /* how far luma is from its mean over 3 x 3 cells */
} CfPoint;

/* t = offset + slope * luma, and the recovery adds (1 / t - 1) * (detail * luma - pivot). With a
 * detail of 1 and the airlight as the pivot, that is J = (I - A) / t + A. */
typedef struct {
  float offset, slope, detail, pivot;
} __attribute__ ((aligned (16))) CfMaps;

/* What the frame as a whole gives to the recovery of its pixels. */
typedef struct {
  float unit, per_unit; /* sample values from black to white */
  float least_t, per_exposure;
  float tint[3],
      shadow; /* the airlight's difference from gray, in sample values; what no cut takes */
  float cast[3], per_air; /* the same for the white balance; 1 over the airlight's luma */
  float balance[3], air;  /* factors that make the airlight gray; its luma */
  float x_scale, x_offset, y_scale, y_offset; /* from a group's place to its place in the maps */
  float paleness;                             /* added to each pixel's, by relighting */
  bool is_idle;                               /* no pixel changes */
} __attribute__ ((aligned (16))) CfTone;

/* The layers' outputs, by row, column and channel. */
typedef struct {
  float down64[64 * 64 * 16], down32[32 * 32 * 32];
  float down16[16 * 16 * 32], across16[16 * 16 * 32];
  float down8[8 * 8 * 64], across8[8 * 8 * 64];
  float up16[16 * 16 * 32];
  float head[CF_POINTS * CF_POINTS]
            [4];                 /* depth, its steepness in luma, the airlight's glow, haze */
  float figures[CF_FIGURES + 1]; /* smoothed; one more makes whole vectors */
} CfFeatures;

/* The scratch memory. */
typedef struct {
  CfFeatures features;
  CfMaps maps[CF_POINTS][CF_POINTS];
  CfTone tone;
  CfThumbnail thumbnail;
  CfPoint points[CF_POINTS * CF_POINTS];
  CfSurvey survey; /* of this frame */
  bool is_framed;  /* it has found bars or a surround */
  uint8_t dark_channel[CF_CELLS][CF_CELLS];
  unsigned progress[16][32]; /* the GPU's counters of tasks, each in a cache line of its own */
} CfScratch;

/* How the recovery reads samples as luma and colour. */
typedef struct {
  CfRange range;
  CfMatrix from_rgb;
  float neutral;     /* the sample value of no chroma */
  float color[3][2]; /* from chroma to how far red, green and blue lie above luma */
  float luma[2];     /* from chroma to how far luma lies above the format's own */
} CfSamples;

/* One pass of a job through the network. A region of interest takes two: the first judges the
 * region, and the second draws the maps for the whole picture. */
typedef struct {
  CfDehazeJob job;
  CfScratch *scratch;
  bool judges, draws, is_last;
  bool may_lack_bits;
  bool is_alone; /* on its GPU, so that it may take all of it to finish sooner */
  float pace;    /* the weight of a usual frame in what is smoothed */
  CfMatrix to_rgb;
  CfColorMap to_look;      /* needed for HDR */
  CfMatrix from_look;      /* the primaries, back again */
  float given_airlight[3]; /* as it looks */
  CfSamples samples;       /* for HDR, those of the look */
  CfRecovery recovery;
} CfAdaptive;

/* Returns the number of @passes, which is 1 or 2. */
int cf_adaptive_plan (const CfDehazeJob *job, CfAdaptive *passes);
CfFrame cf_adaptive_dark_channel (const CfAdaptive *adaptive);

void cf_adaptive_shrink_cpu (const CfAdaptive *adaptive, CfWorkers *workers);
void cf_adaptive_estimate_cpu (const CfAdaptive *adaptive, CfWorkers *workers);
void cf_adaptive_recover_cpu (const CfAdaptive *adaptive, CfWorkers *workers);
gboolean cf_adaptive_run_cuda (const void *data, CfStream *stream, GError **error);
gboolean cf_adaptive_shrink_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error);
gboolean cf_adaptive_estimate_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error);
gboolean cf_adaptive_recover_cuda (const CfAdaptive *adaptive, CfStream *stream, GError **error);

/* Bars seldom move, so a frame is shrunk by the survey of the one before, and a GPU surveys it
 * while the network runs. Only a frame that stands by itself is surveyed first. */
CF_INLINE bool
cf_adaptive_starts_afresh (const CfDehazeJob *job)
{
  return job->restart || job->settings.smoothing <= 0;
}

/* The pixels that the thumbnail shows. */
CF_INLINE CfRect
cf_adaptive_area (const CfAdaptive *adaptive, const CfSurvey *survey)
{
  const CfRect *roi = &adaptive->job.settings.roi, *picture = &survey->picture;
  int left = MAX (roi->x, picture->x), top = MAX (roi->y, picture->y);
  CfRect both = { left, top, MIN (roi->x + roi->width, picture->x + picture->width) - left,
    MIN (roi->y + roi->height, picture->y + picture->height) - top };

  return adaptive->draws ? *picture : both.width > 0 && both.height > 0 ? both : *roi;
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

CF_INLINE CfRgb
cf_rgb_clip (CfRgb color)
{
  CfRgb clipped = { cf_clamp (color.r, 0, 1), cf_clamp (color.g, 0, 1), cf_clamp (color.b, 0, 1) };

  return clipped;
}

CF_INLINE float
cf_exp (float value)
{
  return cf_exp2 (cf_clamp (value, -80, 80) * 1.44269504f);
}

G_END_DECLS
