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
#define CF_NOISE_BINS 112

enum {
  CF_NOISE_FINE,
  CF_NOISE_COARSE,
  CF_NOISE_TEMPORAL,
  CF_NOISE_MEASURES
};

/* What the denoiser is told. */
typedef struct {
  float variance[3][CF_NOISE_TABLE_SIZE]; /* by channel and level */
  float frozen[3];   /* the share of it that a codec repeats from frame to frame */
  bool view_changes; /* a cut or a pan */
} CfNoise;

typedef struct {
  float noise;        /* the standard deviation in luma or in R, G and B, in levels of 8 bits */
  float chroma_noise; /* the same for U and V, or Co and Cg */
} CfNoiseReport;

/* One frame's counts. They are zeros between frames. */
typedef struct {
  int histogram[CF_NOISE_GROUPS][CF_NOISE_MEASURES][CF_NOISE_BINS];
  int zone_sum[CF_SCENE_LEVELS];
  int changed; /* patches of luma that differ by more than the noise */
  int finished_blocks;
} CfNoiseCounts;

typedef struct {
  int patches;
  float variance, temporal;
} CfNoiseGroup;

typedef struct {
  CfNoiseCounts counts;
  float cells[CF_NOISE_PATCH_CELLS][CF_NOISE_PATCHES]; /* of the frame before */
  float zones[CF_SCENE_LEVELS];
  CfNoiseGroup group[CF_NOISE_GROUPS];
  int age; /* frames since a restart or a cut */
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
