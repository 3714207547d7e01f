#include "ops/dehaze/adaptive/fast-math.h"

#include "ops/dehaze/adaptive/features.h"

/* A row of the thumbnail with its margin, normalized. */
typedef struct {
  float red[CF_CELLS + 2], green[CF_CELLS + 2], blue[CF_CELLS + 2];
  float light[CF_CELLS + 2]; /* luma times weight */
} Row;

CF_INLINE CfRgb
cell_color (const CfThumbnail *thumbnail, int x, int y)
{
  return (CfRgb){ thumbnail->plane[0][y][x], thumbnail->plane[1][y][x], thumbnail->plane[2][y][x] };
}

CF_INLINE void
normalize_row (const CfThumbnail *thumbnail, int y, float level, Row *restrict row)
{
  for (int x = 0; x < CF_CELLS + 2; x++) {
    CfRgb own = cf_cell_normalize (cell_color (thumbnail, x, y), level);

    row->red[x] = own.r;
    row->green[x] = own.g;
    row->blue[x] = own.b;
    row->light[x] = cf_luma (own.r, own.g, own.b) * thumbnail->plane[CF_WEIGHT][y][x];
  }
}

/* @y counts the margin. Row i is at @rows[i % 4]. */
CF_INLINE void
find_terms (const CfThumbnail *thumbnail, const Row *rows, int y, bool is_first,
    float (*restrict terms)[CF_CELLS])
{
  const float (*weights)[CF_CELLS + 2] = thumbnail->plane[CF_WEIGHT];
  const Row *above = &rows[(y - 1) % 4], *row = &rows[y % 4], *below = &rows[(y + 1) % 4];
  float light[CF_CELLS + 2], total[CF_CELLS + 2];

  for (int x = 0; x < CF_CELLS + 2; x++) {
    light[x] = above->light[x] + row->light[x] + below->light[x];
    total[x] = weights[y - 1][x] + weights[y][x] + weights[y + 1][x];
  }
  for (int x = 1; x <= CF_CELLS; x++) {
    float own[CF_TERMS];

    cf_cell_terms (cell_color (thumbnail, x, y),
        (CfRgb){ row->red[x], row->green[x], row->blue[x] }, weights[y][x],
        light[x - 1] + light[x] + light[x + 1], total[x - 1] + total[x] + total[x + 1], own);
    CF_UNROLL (16)
    for (int i = 0; i < CF_TERMS; i++)
      terms[i][x - 1] = is_first ? own[i] : cf_terms_combine (i, terms[i][x - 1], own[i]);
  }
}

CF_VECTORISED static void
make_features (CfEstimate *estimate, float *features)
{
  const CfThumbnail *thumbnail = &estimate->thumbnail;
  float light = 0, weight = 0, terms[CF_TERMS][CF_CELLS];
  Row rows[4];

  for (int i = 0; i < CF_PIECES; i++) {
    light += thumbnail->piece_sums[i][0];
    weight += thumbnail->piece_sums[i][1];
  }
  estimate->level = cf_mean_level (light, weight);
  for (int y = 0, next = 0; y < CF_FEATURES_SIZE; y++) {
    float *restrict out = features + (gsize) y * CF_FEATURES_SIZE * CF_FEATURES;

    for (; next < 2 * y + 4; next++)
      normalize_row (thumbnail, next, estimate->level, &rows[next % 4]);
    find_terms (thumbnail, rows, 2 * y + 1, true, terms);
    find_terms (thumbnail, rows, 2 * y + 2, false, terms);
    for (gsize x = 0; x < CF_FEATURES_SIZE; x++) {
      float own[CF_TERMS];

      CF_UNROLL (16)
      for (int i = 0; i < CF_TERMS; i++)
        own[i] = cf_terms_combine (i, terms[i][2 * x], terms[i][2 * x + 1]);
      cf_features_of (own, out + x * CF_FEATURES);
    }
    for (int i = 0; i < 8 * 4; i++) {
      float sum = 0;

      for (int x = 0; x < 16; x++)
        sum += terms[i % 4][i / 4 * 16 + x];
      estimate->pooled[y][i / 4][i % 4] = sum;
    }
  }
}

void
cf_features_make_cpu (CfEstimate *estimate, float *features)
{
  make_features (estimate, features);
}
