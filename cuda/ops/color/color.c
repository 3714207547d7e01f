#include "ops/color/color.h"

#include "image/strip.h"

CfMatrix
cf_color_fold (const CfColorSettings *settings, float kr, float kb)
{
  const double weight[3] = { kr, 1.0 - kr - kb, kb };
  CfMatrix tint = { 0 };

  for (int row = 0; row < 3; row++) {
    for (int column = 0; column < 3; column++) {
      double gray = (1 - settings->saturation) * weight[column];

      tint.m[row][column] =
          (float) (settings->gain[row] * (gray + (row == column ? settings->saturation : 0)));
    }
  }
  return cf_matrix_chain (tint, settings->matrix);
}

CfColorJob
cf_color_job (const CfFrame *src, const CfFrame *dst, CfMatrix rgb_matrix)
{
  CfMatrix matrix = cf_matrix_chain (cf_format_to_rgb (&src->format), rgb_matrix);

  return (CfColorJob){ *src, *dst, cf_matrix_chain (matrix, cf_format_from_rgb (&src->format)),
    cf_format_range (&src->format) };
}

CF_INLINE void
recolour (CfColorJob job, CfStrip *strip, int width, int height)
{
  int groups = cf_divide_up (strip->columns, width);

  for (int i = 0; i < groups; i++) {
    float second = strip->second[i], third = strip->third[i], mean = 0;

#pragma GCC unroll 4
    for (int j = 0; j < width * height; j++) {
      float *first = &strip->first[j / width][i * width + j % width];

      mean += *first / (float) (width * height);
      *first = cf_color_component (&job, 0, *first, second, third);
    }
    strip->second[i] = cf_color_component (&job, 1, mean, second, third);
    strip->third[i] = cf_color_component (&job, 2, mean, second, third);
  }
}

CF_VECTORISED static void
recolour_strip (const void *data, CfStrip *strip, int worker)
{
  const CfColorJob *job = data;

  if (job->src.format.y_shift)
    recolour (*job, strip, 2, 2);
  else if (job->src.format.x_shift)
    recolour (*job, strip, 2, 1);
  else
    recolour (*job, strip, 1, 1);
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfColorJob *job = data;

  cf_strips_run (workers, &job->src, &job->dst, NULL, recolour_strip, job);
}

const CfOperation cf_color_operation = { sizeof (CfColorJob), run_cpu,
  CF_IF_CUDA (cf_color_run_cuda) };
