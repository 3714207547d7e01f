/* The noise estimate. A lattice of small patches is compared with the frame before. The lower
 * quartile of their differences leaves out whatever moves, and texture cancels. A photo, or a
 * camera that moves, has only the diagonal detail of its smoothest patches to go by.
 *
 * Variances are of channels (channels.h), and of sums of 2 x 2 samples over 2. For white noise that
 * is the variance of a sample; a camera's coarser grain gives more, as the denoiser needs it to. */
#pragma once

#include "image/denoise/channels.h"
#include "image/scene-cut.h"

G_BEGIN_DECLS

#define CF_NOISE_PATCH_SIZE 8
#define CF_NOISE_PATCH_SAMPLES 64
#define CF_NOISE_PATCH_CELLS 16
#define CF_NOISE_LUMA_PATCHES 512
#define CF_NOISE_CHROMA_PATCHES 128
#define CF_NOISE_PATCHES (CF_NOISE_LUMA_PATCHES + 2 * CF_NOISE_CHROMA_PATCHES)

/* Patches are grouped by channel, and those of luma also by level. */
#define CF_NOISE_LEVELS 8
#define CF_NOISE_GROUPS (3 + CF_NOISE_LEVELS)
#define CF_NOISE_TABLE_SIZE 32

/* The histograms count the logarithm of a variance. */
#define CF_NOISE_BINS_PER_OCTAVE 4
#define CF_NOISE_BINS 113 /* odd, for the banks of shared memory */

enum {
  CF_NOISE_FINE,     /* the diagonal detail of samples */
  CF_NOISE_COARSE,   /* and of cells */
  CF_NOISE_TEMPORAL, /* the change in cells */
  CF_NOISE_SAMPLES,  /* and in single samples */
  CF_NOISE_MEASURES
};

/* What else there is to know of the noise in luma, or in chroma. */
typedef struct {
  float live;     /* the variance that changes from frame to frame */
  float frozen;   /* the share of all that a codec repeats instead */
  float presence; /* 0 where there is neither noise nor a codec, so that nothing is to change */
  float fineness; /* a sample's variance over a cell's: 1 for white noise, down to 1/4 */
} CfNoiseKind;

/* What the denoiser is told. */
typedef struct {
  float variance[3][CF_NOISE_TABLE_SIZE]; /* by channel and level */
  CfNoiseKind kind[2];

  float view_change; /* 1 in a pan, and 0 while most of the view stands still */
} CfNoise;

typedef struct {
  float noise;        /* the standard deviation in luma or in R, G and B, in levels of 8 bits */
  float chroma_noise; /* the same for U and V, or Co and Cg */
} CfNoiseReport;

/* One frame's counts. They are zeros between frames. */
typedef struct __attribute__ ((aligned (16))) {
  int histogram[CF_NOISE_GROUPS][CF_NOISE_MEASURES][CF_NOISE_BINS];
  int zone_sum[CF_SCENE_LEVELS];
  int changed;           /* patches of luma that differ by more than the noise */
  int block_votes[2][2]; /* across and down: flat patches whose steps lie off the grid, and on it */
  int fine_patches;      /* those with a step of less than a level of 8 bits */
  int finished_blocks;
} CfNoiseCounts;

typedef struct {
  int patches;
  float variance, fineness;
  float temporal; /* of the frame before */
  float live;     /* the lesser of the last two, which leaves out a keyframe */
  float coarse;   /* when the variance was last measured */
} CfNoiseGroup;

typedef struct {
  CfNoiseCounts counts;
  /* Of the frame before: each cell, and its first sample. */
  float cells[CF_NOISE_PATCH_CELLS][CF_NOISE_PATCHES];
  float samples[CF_NOISE_PATCH_CELLS][CF_NOISE_PATCHES];
  float zones[CF_SCENE_LEVELS];
  CfNoiseGroup group[CF_NOISE_GROUPS];
  float blockiness[2]; /* the margin of the votes for blocks, from -1 to 1 */
  float unit;          /* the least step: the format's, unless that holds samples of 8 bits */
  int age;             /* frames since a restart or a cut */
} CfNoiseState;

typedef struct {
  CfFrame src;
  CfNoiseState *state;
  bool restart;
  CfNoise *noise;
  CfNoiseReport *report; /* may be NULL */
} CfNoiseJob;

void cf_noise_estimate_cpu (const CfNoiseJob *job);

G_END_DECLS
