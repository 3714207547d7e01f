#include "ops/dehaze/reading/edges.h"

#include <math.h>
#include <string.h>

#define SIZE CF_HISTORY_SIZE
#define BLOCK_SIZE (SIZE / CF_EDGE_BLOCKS_ACROSS)

/* This share of the mean level is added to each, so that noise in the shadows makes no edges. */
#define BLACK_OFFSET 0.12f
/* Blocks with edges of this size or more count alike, so that a caption outweighs nothing. */
#define PLAIN_EDGE 0.02f
/* A block's edges last if their mean has this share of their energy. */
#define LEAST_LASTING 0.35f
/* Other light in clear air leaves at least this share of an edge. */
#define LEAST_IN_CLEAR_AIR 0.75f
/* Dust glares more in some light than in other, so behind it less may be left. */
#define LEAST_BEHIND_A_VEIL 0.55f
/* How far any edge stands in for the usual one: shadows, snow and wind move edges, and fog only
 * takes them away. */
#define ANY_EDGE 0.6f
#define TINY 1e-12f

static void
multiply_blocks (const float *a, const float *b, float means[CF_EDGE_BLOCKS])
{
  memset (means, 0, sizeof (float[CF_EDGE_BLOCKS]));
  for (int row = 0; row < CF_EDGE_BLOCKS_ACROSS; row++) {
    float columns[SIZE] = { 0 };

    for (int y = row * BLOCK_SIZE; y < (row + 1) * BLOCK_SIZE; y++) {
      for (int x = 0; x < SIZE; x++)
        columns[x] += a[y * SIZE + x] * b[y * SIZE + x];
    }
    for (int x = 0; x < SIZE; x++)
      means[row * CF_EDGE_BLOCKS_ACROSS + x / BLOCK_SIZE] +=
          columns[x] * CF_EDGE_BLOCKS / CF_EDGE_PIXELS;
  }
}

static float
mean_level (const CfHistoryPicture picture)
{
  guint32 sum = 0, count = 0;

  for (int y = 0; y < SIZE; y++) {
    for (int x = 0; x < SIZE; x++) {
      sum += picture[y][x];
      count += picture[y][x] > 0;
    }
  }
  return (float) sum / (float) MAX (count, 1);
}

void
cf_edges_find (CfEdges *edges, const CfHistoryPicture picture)
{
  float offset = BLACK_OFFSET * mean_level (picture) + 1;

  memset (edges->edges, 0, sizeof edges->edges);
  for (int y = 1; y < SIZE - 1; y++) {
    int sums[SIZE], shown[SIZE];

    for (int x = 0; x < SIZE; x++) {
      sums[x] = picture[y - 1][x] + picture[y][x] + picture[y + 1][x];
      shown[x] = (picture[y - 1][x] > 0) & (picture[y][x] > 0) & (picture[y + 1][x] > 0);
    }
    for (int x = 1; x < SIZE - 1; x++) {
      float around = (float) (sums[x - 1] + sums[x] + sums[x + 1]) / 9, own = picture[y][x];
      float contrast = (own - around) / ((own + around) / 2 + offset);

      edges->edges[y * SIZE + x] = contrast * (float) (shown[x - 1] & shown[x] & shown[x + 1]);
    }
  }
  multiply_blocks (edges->edges, edges->edges, edges->energy);
}

static float
weight_of (float energy)
{
  return fminf (sqrtf (energy) / PLAIN_EDGE, 1);
}

CfEdgeComparison
cf_edges_compare (const CfEdges *now, const CfEdges *usual, float veil)
{
  float least = MAX (LEAST_IN_CLEAR_AIR - veil, LEAST_BEHIND_A_VEIL);
  float lasting[CF_EDGE_BLOCKS], shared[CF_EDGE_BLOCKS];
  float correlation = 0, kept = 0, total = TINY, lasting_busy = 0, all_busy = TINY;

  multiply_blocks (usual->edges, usual->edges, lasting);
  multiply_blocks (usual->edges, now->edges, shared);
  for (int i = 0; i < CF_EDGE_BLOCKS; i++) {
    /* Squared, so that the faint edges of clouds and waves hardly count as motion. */
    float busy = weight_of (usual->energy[i]) * weight_of (usual->energy[i]);

    all_busy += busy;
    if (lasting[i] <= LEAST_LASTING * usual->energy[i] + TINY)
      continue;

    float weight = weight_of (lasting[i]);
    float same = shared[i] / lasting[i], any = sqrtf (now->energy[i] / (usual->energy[i] + TINY));
    float left = (same + (any - same) * ANY_EDGE) / least;

    correlation += weight * shared[i] / (sqrtf (lasting[i] * now->energy[i]) + TINY);
    kept += weight * CLAMP (left, 0, 1);
    total += weight;
    lasting_busy += busy;
  }
  return (CfEdgeComparison){ correlation / total, 1 - kept / total, lasting_busy / all_busy };
}

void
cf_edges_mix (CfEdges *usual, const CfEdges *now, float share)
{
  for (int i = 0; i < CF_EDGE_PIXELS; i++)
    usual->edges[i] += (now->edges[i] - usual->edges[i]) * share;
  for (int i = 0; i < CF_EDGE_BLOCKS; i++)
    usual->energy[i] += (now->energy[i] - usual->energy[i]) * share;
}
