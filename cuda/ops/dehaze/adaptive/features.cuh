/* The network's first step on the GPU. */
#pragma once

#include "ops/dehaze/adaptive/cluster.cuh"

/* A thread takes 2 x 2 cells, and needs the light of those around them. */
static __device__ __forceinline__ void
make_features (const Run &run)
{
  static_assert (BLOCKS * THREADS == CF_FEATURES_SIZE * CF_FEATURES_SIZE && THREADS == CF_PIECES);
  constexpr int ROWS = CF_CELLS / BLOCKS;
  struct Shared {
    float2 of_warps[WARPS];
    alignas (16) float2 light[ROWS + 2][CF_CELLS + 2]; /* times weight, and the weight */
  } &shared = *(Shared *) run.shared;
  const CfThumbnail *thumbnail = &run.estimate->thumbnail;
  float2 sums = ((const float2 *) thumbnail->piece_sums)[threadIdx.x];
  int x = threadIdx.x % CF_FEATURES_SIZE, y = threadIdx.x / CF_FEATURES_SIZE, rim = threadIdx.x;
  int columns[5], rows[5];
  CfRgb colors[5], own[5];
  float weights[5];

  /* The fifth is a cell of the rim round the band. */
  rim = min (rim, 2 * (CF_CELLS + 2 + ROWS) - 1);
  columns[4] = rim / 2 < CF_CELLS + 2 ? rim / 2 : rim % 2 * (CF_CELLS + 1);
  rows[4] = rim / 2 < CF_CELLS + 2 ? rim % 2 * (ROWS + 1) : rim / 2 - CF_CELLS - 1;
#pragma unroll
  for (int i = 0; i < 5; i++) {
    columns[i] = i < 4 ? 2 * x + 1 + i % 2 : columns[i];
    rows[i] = i < 4 ? 2 * y + 1 + i / 2 : rows[i];

    auto at = [&] (int c) { return thumbnail->plane[c][blockIdx.x * ROWS + rows[i]][columns[i]]; };

    colors[i] = { at (0), at (1), at (2) };
    weights[i] = at (CF_WEIGHT);
  }
  sums = { cf_sum_over_lanes (sums.x), cf_sum_over_lanes (sums.y) };
  if (threadIdx.x % 32 == 0)
    shared.of_warps[threadIdx.x / 32] = sums;
  __syncthreads ();
  sums = shared.of_warps[threadIdx.x % WARPS];

  float level =
      cf_mean_level (cf_sum_over_lanes (sums.x, WARPS), cf_sum_over_lanes (sums.y, WARPS));
  float terms[CF_TERMS] = {}, features[CF_FEATURES];
  alignas (16) float2 light[4][4];
  Channels out;

#pragma unroll
  for (int i = 0; i < 5; i++) {
    own[i] = cf_cell_normalize (colors[i], level);
    if (i < 4 || rim == threadIdx.x)
      shared.light[rows[i]][columns[i]] = { cf_luma (own[i].r, own[i].g, own[i].b) * weights[i],
        weights[i] };
  }
  __syncthreads ();
#pragma unroll
  for (int i = 0; i < 8; i++)
    ((float4 *) light)[i] = *(const float4 *) &shared.light[2 * y + i / 2][2 * (x + i % 2)];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    float around = 0, total = 0, more[CF_TERMS];

    for (int column = i % 2; column < i % 2 + 3; column++) {
      around += light[1][column].x + light[2][column].x + light[i / 2 * 3][column].x;
      total += light[1][column].y + light[2][column].y + light[i / 2 * 3][column].y;
    }
    cf_cell_terms (colors[i], own[i], weights[i], around, total, more);
    for (int term = 0; term < CF_TERMS; term++)
      terms[term] = i ? cf_terms_combine (term, terms[term], more[term]) : more[term];
  }
  cf_features_of (terms, features);
  for (int c = 0; c < 4; c++) {
    out.pair (c) = __floats2half2_rn (features[2 * c], features[2 * c + 1]);
    terms[c] = cf_sum_over_lanes (terms[c], 8);
  }
  ((Channels *) Tensor<0>::own_band (run))[threadIdx.x] = out;
  if (x % 8 == 0)
    *(float4 *) run.estimate->pooled[blockIdx.x * ROWS / 2 + y][x / 8] = { terms[0], terms[1],
      terms[2], terms[3] };
  if (blockIdx.x + threadIdx.x == 0)
    run.estimate->level = level;
}
