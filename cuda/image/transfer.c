#include "image/transfer.h"

/* Of the first three columns. */
static CfMatrix
invert (CfMatrix matrix)
{
  double cofactor[3][3], determinant = 0;
  CfMatrix inverse = { 0 };

  for (int i = 0; i < 9; i++) {
    const float *a = matrix.m[(i / 3 + 1) % 3], *b = matrix.m[(i / 3 + 2) % 3];

    cofactor[i / 3][i % 3] =
        (double) a[(i + 1) % 3] * b[(i + 2) % 3] - (double) a[(i + 2) % 3] * b[(i + 1) % 3];
  }
  for (int i = 0; i < 3; i++)
    determinant += matrix.m[0][i] * cofactor[0][i];
  for (int i = 0; i < 9; i++)
    inverse.m[i / 3][i % 3] = (float) (cofactor[i % 3][i / 3] / determinant);
  return inverse;
}

/* Scales the rows of @from_xyz so that it makes (1, 1, 1) of @white. */
static CfMatrix
balance (CfMatrix from_xyz, const float white[2])
{
  for (int row = 0; row < 3; row++) {
    float response =
        cf_matrix_row (&from_xyz, row, white[0], white[1], 1 - white[0] - white[1]) / white[1];

    for (int column = 0; column < 3; column++)
      from_xyz.m[row][column] /= response;
  }
  return from_xyz;
}

/* To the eye's cones, adapted to the white of @primaries by Bradford's method. */
static CfMatrix
to_cones (const CfPrimaries *primaries)
{
  static const CfMatrix bradford = { { { 0.8951f, 0.2664f, -0.1614f },
      { -0.7502f, 1.7135f, 0.0367f }, { 0.0389f, -0.0685f, 1.0296f } } };
  const float *r = primaries->red, *g = primaries->green, *b = primaries->blue;
  CfMatrix to_xyz = { { { r[0], g[0], b[0] }, { r[1], g[1], b[1] },
      { 1 - r[0] - r[1], 1 - g[0] - g[1], 1 - b[0] - b[1] } } };

  return cf_matrix_chain (
      invert (balance (invert (to_xyz), primaries->white)), balance (bradford, primaries->white));
}

/* Tables round the same white in different ways. */
static bool
is_near (const float a[2], const float b[2])
{
  return fabsf (a[0] - b[0]) + fabsf (a[1] - b[1]) < 2e-4f;
}

static bool
primaries_match (const CfPrimaries *a, const CfPrimaries *b)
{
  return !cf_primaries_are_known (a) || !cf_primaries_are_known (b) ||
      (is_near (a->red, b->red) && is_near (a->green, b->green) && is_near (a->blue, b->blue) &&
          is_near (a->white, b->white));
}

CfMatrix
cf_primaries_matrix (const CfPrimaries *from, const CfPrimaries *to)
{
  if (primaries_match (from, to))
    return CF_MATRIX_IDENTITY;
  return cf_matrix_chain (to_cones (from), invert (to_cones (to)));
}

CfColorMap
cf_color_map (const CfFormat *from, const CfFormat *to)
{
  /* Gray is the same in all primaries. */
  bool keeps_primaries = from->model == CF_MODEL_GRAY || to->model == CF_MODEL_GRAY ||
      primaries_match (&from->primaries, &to->primaries);
  CfColorMap map = {
    .from = from->transfer ? from->transfer : to->transfer,
    .to = to->transfer ? to->transfer : from->transfer,
    .primaries = keeps_primaries ? CF_MATRIX_IDENTITY
                                 : cf_primaries_matrix (&from->primaries, &to->primaries),
  };

  map.needed = map.from != map.to || !keeps_primaries;
  return map;
}

typedef struct {
  float *red, *green, *blue;
  int count;
} Rows;

typedef enum {
  STEP_TO_LIGHT,
  STEP_PRIMARIES,
  STEP_ROLL_OFF,
  STEP_FROM_LIGHT,
} Step;

CF_INLINE void
take_step (Rows rows, Step step, CfTransfer transfer, CfMatrix matrix)
{
#pragma GCC ivdep
  for (int i = 0; i < rows.count; i++) {
    CfRgb rgb = { rows.red[i], rows.green[i], rows.blue[i] };

    rgb = step == STEP_TO_LIGHT  ? cf_rgb_to_light (transfer, rgb)
        : step == STEP_PRIMARIES ? cf_matrix_apply (&matrix, rgb)
        : step == STEP_ROLL_OFF  ? cf_roll_off_highlights (rgb)
                                 : cf_rgb_from_light (transfer, rgb);
    rows.red[i] = rgb.r;
    rows.green[i] = rgb.g;
    rows.blue[i] = rgb.b;
  }
}

/* Constant arguments give each common curve a vector loop of its own. */
CF_INLINE void
follow_curve (Rows rows, Step step, CfTransfer transfer)
{
  if (transfer <= CF_TRANSFER_SDR)
    take_step (rows, step, CF_TRANSFER_SDR, CF_MATRIX_IDENTITY);
  else if (transfer == CF_TRANSFER_PQ)
    take_step (rows, step, CF_TRANSFER_PQ, CF_MATRIX_IDENTITY);
  else if (transfer == CF_TRANSFER_HLG)
    take_step (rows, step, CF_TRANSFER_HLG, CF_MATRIX_IDENTITY);
  else
    take_step (rows, step, transfer, CF_MATRIX_IDENTITY);
}

CF_VECTORISED static void
map_rows (const CfColorMap *map, Rows rows)
{
  follow_curve (rows, STEP_TO_LIGHT, map->from);
  take_step (rows, STEP_PRIMARIES, CF_TRANSFER_LINEAR, map->primaries);
  if (cf_color_map_rolls_off (map))
    take_step (rows, STEP_ROLL_OFF, CF_TRANSFER_LINEAR, CF_MATRIX_IDENTITY);
  follow_curve (rows, STEP_FROM_LIGHT, map->to);
}

void
cf_color_map_rows (const CfColorMap *map, float *red, float *green, float *blue, int count)
{
  map_rows (map, (Rows){ red, green, blue, count });
}
