/* A colour matrix applied to every pixel. */
#pragma once

#include "image/color.h"
#include "runtime/operation.h"

G_BEGIN_DECLS

typedef struct {
  double saturation;
  double gain[3];
  CfMatrix matrix;
} CfColorSettings;

typedef struct {
  CfFrame src, dst;
  CfMatrix matrix; /* from sample values to sample values */
  CfRange range;
  bool luma_only; /* @dst has no row for the chroma */
} CfColorJob;

extern const CfOperation cf_color_operation;

/* All of @settings as one RGB matrix. @kr and @kb are the weights of red and blue in gray. */
CfMatrix cf_color_fold (const CfColorSettings *settings, float kr, float kb);

/* Folds @rgb_matrix into the frames' own colour space. */
CfColorJob cf_color_job (const CfFrame *src, const CfFrame *dst, CfMatrix rgb_matrix);

/* Splits @job into parts that are not interlaced, to run in order, and returns how many. */
int cf_color_split (const CfColorJob *job, CfColorJob parts[3]);

gboolean cf_color_run_cuda (const void *data, CfStream *stream, GError **error);

/* One output component. Subsampled chroma takes the mean luma of its pixels as @first. */
CF_INLINE float
cf_color_component (const CfColorJob *job, int component, float first, float second, float third)
{
  float input = component == 0 ? first : component == 1 ? second : third;

  return cf_range_clip (
      &job->range, component, cf_matrix_row (&job->matrix, component, first, second, third), input);
}

G_END_DECLS
