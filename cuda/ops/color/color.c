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

/* The last row of a 4:2:0 frame of an odd height, with the last chroma that it has. */
static CfFrame
find_last_row (CfFrame frame)
{
  for (int p = 0; p < frame.format.n_planes; p++) {
    frame.plane[p].data += (frame.plane[p].rows - 1) * frame.plane[p].stride;
    frame.plane[p].rows = 1;
  }
  frame.height = 1;
  return frame;
}

int
cf_color_split (const CfColorJob *job, CfColorJob parts[3])
{
  parts[0] = parts[1] = parts[2] = *job;
  if (!cf_frame_has_chroma_fields (&job->src))
    return 1;

  CfFrame src = cf_frame_field (&job->src, 1), dst = cf_frame_field (&job->dst, 1);
  int count = 0;

  /* This row borrows chroma, and so must read it before it changes. */
  if (!cf_frame_has_all_chroma (&src) || !cf_frame_has_all_chroma (&dst)) {
    parts[count].src = find_last_row (src);
    parts[count].dst = find_last_row (dst);
    parts[count++].luma_only = !cf_frame_has_all_chroma (&dst);
    dst.height = --src.height;
  }
  parts[count].src = src;
  parts[count++].dst = dst;
  parts[count].src = cf_frame_field (&job->src, 0);
  parts[count++].dst = cf_frame_field (&job->dst, 0);
  return count;
}

CF_INLINE void
recolor (CfColorJob job, CfStrip *strip, int width, int height)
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
recolor_strip (const void *data, CfStrip *strip, int worker)
{
  const CfColorJob *job = data;

  if (job->src.format.y_shift)
    recolor (*job, strip, 2, 2);
  else if (job->src.format.x_shift)
    recolor (*job, strip, 2, 1);
  else
    recolor (*job, strip, 1, 1);
  if (job->luma_only)
    cf_row_store (
        &job->dst, 0, strip->x, strip->y, strip->columns, (float *[4]){ strip->first[0] });
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  CfColorJob parts[3];
  int count = cf_color_split (data, parts);

  for (const CfColorJob *job = parts; job < parts + count; job++)
    cf_strips_run (workers, &job->src, job->luma_only ? NULL : &job->dst, NULL, recolor_strip, job);
}

const CfOperation cf_color_operation = { sizeof (CfColorJob), run_cpu,
  CF_IF_CUDA (cf_color_run_cuda) };
