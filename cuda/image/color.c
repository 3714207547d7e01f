#include "image/color.h"

CfRange
cf_format_range (const CfFormat *format)
{
  float max = (float) cf_format_max_value (format);
  float step = (float) (1 << (format->depth - 8));
  CfRange range;

  for (int c = 0; c < 3; c++) {
    bool chroma = c > 0 && format->model == CF_MODEL_YUV;

    range.low[c] = format->full_range ? 0 : 16 * step;
    range.high[c] = format->full_range ? max : (chroma ? 240.0f : 235.0f) * step;
  }
  return range;
}

/* The sample value of black, or of neutral chroma, and the length of one unit. */
static void
get_scale (const CfFormat *format, int component, float *zero, float *unit)
{
  CfRange range = cf_format_range (format);
  bool chroma = component > 0 && format->model == CF_MODEL_YUV;

  *zero = chroma ? (float) (1 << (format->depth - 1)) : range.low[component];
  *unit = range.high[component] - range.low[component];
}

CfMatrix
cf_format_to_rgb (const CfFormat *format)
{
  float kr = format->kr, kb = format->kb, kg = 1 - kr - kb;
  const CfMatrix by_model[] = {
    [CF_MODEL_GRAY] = { { { 1 }, { 1 }, { 1 } } },
    [CF_MODEL_YUV] = { { { 1, 0, 2 * (1 - kr) },
        { 1, -2 * kb * (1 - kb) / kg, -2 * kr * (1 - kr) / kg }, { 1, 2 * (1 - kb), 0 } } },
    [CF_MODEL_RGB] = { { { 1 }, { 0, 1 }, { 0, 0, 1 } } },
  };
  CfMatrix normalise = { 0 };

  for (int c = 0; c < 3; c++) {
    float zero, unit;

    get_scale (format, c, &zero, &unit);
    normalise.m[c][c] = 1 / unit;
    normalise.m[c][3] = -zero / unit;
  }
  return cf_matrix_chain (normalise, by_model[format->model]);
}

CfMatrix
cf_format_from_rgb (const CfFormat *format)
{
  float kr = format->kr, kb = format->kb, kg = 1 - kr - kb;
  float u = 0.5f / (1 - kb), v = 0.5f / (1 - kr);
  const CfMatrix by_model[] = {
    [CF_MODEL_GRAY] = { { { kr, kg, kb } } },
    [CF_MODEL_YUV] = { { { kr, kg, kb }, { -kr * u, -kg * u, 0.5f }, { 0.5f, -kg * v, -kb * v } } },
    [CF_MODEL_RGB] = { { { 1 }, { 0, 1 }, { 0, 0, 1 } } },
  };
  CfMatrix to_samples = { 0 };

  for (int c = 0; c < MIN (format->n_components, 3); c++)
    get_scale (format, c, &to_samples.m[c][3], &to_samples.m[c][c]);
  return cf_matrix_chain (by_model[format->model], to_samples);
}

CfMatrix
cf_matrix_chain (CfMatrix first, CfMatrix second)
{
  CfMatrix result;

  for (int row = 0; row < 3; row++) {
    for (int column = 0; column < 4; column++) {
      double sum = column == 3 ? second.m[row][3] : 0;

      for (int i = 0; i < 3; i++)
        sum += (double) second.m[row][i] * first.m[i][column];
      result.m[row][column] = (float) sum;
    }
  }
  return result;
}

bool
cf_matrix_is_identity (CfMatrix matrix)
{
  for (int row = 0; row < 3; row++) {
    for (int column = 0; column < 4; column++) {
      if (fabsf (matrix.m[row][column] - (row == column ? 1.0f : 0.0f)) > 1e-6f)
        return false;
    }
  }
  return true;
}
