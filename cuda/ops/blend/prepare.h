/* Brings an overlay to the size, the chroma grid and a format in which it can be blended, with the
 * engine's converter and resampler. It is scaled in its own colour space, and then converted. */
#pragma once

#include "image/convert.h"
#include "image/resample/resample.h"
#include "ops/blend/compose.h"
#include "ops/blend/mix.h"

G_BEGIN_DECLS

typedef struct {
  const CfOperation *operation;
  union {
    CfConvertJob convert;
    CfResampleJob resample;
    CfMixJob mix;
    CfComposeJob compose;
  } job;
} CfBlendStep;

typedef struct {
  CfFrame frame, overlay; /* of the frame, only the format and size count */
  CfRect crop;            /* of the overlay */
  CfRect place, visible;  /* in the frame */
  double alpha;
  bool is_normal, is_masked, is_on_gpu;
} CfBlendScene;

/* Equal recipes make equal results of one overlay, between the same formats. It has no padding. */
typedef struct {
  CfRect crop;
  int width, height; /* what the crop is scaled to */
  CfRect window;     /* the part of that which is resampled; empty if none is */
  gboolean widens;   /* before that */
  gboolean ends_in_frame_format, ends_wide; /* by a last conversion */
} CfBlendRecipe;

typedef struct {
  CfBlendRecipe recipe;
  int n_steps;
  CfFrame frames[4]; /* each step makes the next of these */
  int resampling_step;
  CfResampling resampling;
  CfFrontKind front; /* of the last */
  bool is_rounded;   /* the last is up to half a level off */
  int x, y; /* where the last one's corner lies in the frame; on the grid, if they share one */
} CfPreparation;

/* The frames that it makes have no memory yet. */
CfPreparation cf_preparation_plan (const CfBlendScene *scene);
/* Puts them in @memory, and returns how many bytes they take. NULL only asks for that. */
gsize cf_preparation_lay_out (CfPreparation *preparation, uint8_t *memory);
CfBlendStep cf_preparation_step (const CfPreparation *preparation, int index);

/* Grows @rect to whole chroma samples, within the frame. */
CfRect cf_blend_grow_to_grid (CfRect rect, const CfFrame *frame);

CF_INLINE bool
cf_blend_is_on_grid (const CfFormat *format, int x, int y)
{
  return !(x & format->x_shift) && !(y & format->y_shift);
}

G_END_DECLS
