/* Rotation by any angle on the CPU. Each tile of the output copies the source under it to a patch
 * in the cache, edges repeated, and filters a run of texels at a time, one in each vector lane. */
#include "image/resample/cpu/tiles.h"
#include "image/resample/gather.h"

#define TILE CF_CPU_TILE
#define RUN (2 * TILE)
/* A picture that shrinks so much that it needs more is filtered without a patch. */
#define MAX_PATCH_SIDE 512
#define MAX_TAPS 64

typedef struct {
  const CfTexelGroup *group;
  const CfOutline *outline;
  int patch_width, patch_height; /* 0 without a patch */
} Affine;

/* The filters of a run along one axis. */
typedef struct {
  _Alignas(64) int first[RUN];
  float total[RUN];
  float weight[MAX_TAPS][RUN];
} Taps;

CF_INLINE void
find_taps (Taps *restrict taps, const CfFilterAxis *axis, float corner, int top,
    CfInterpolation filter, int count)
{
  float per_x = (float) axis->position.per_x, per_y = (float) axis->position.per_y;
  float start = corner - axis->reach + 1, lead = 1 - axis->reach, narrowing = axis->narrowing;
  float offset[RUN];

  for (int i = 0; i < RUN; i++) {
    int x = i % TILE, y = top + i / TILE;
    float position = start + per_x * (float) x + per_y * (float) y;

    taps->first[i] = (int) position;
    offset[i] = (float) taps->first[i] - position + lead;
    taps->total[i] = 0;
  }
  for (int tap = 0; tap < count; tap++) {
    for (int i = 0; i < RUN; i++) {
      taps->weight[tap][i] = cf_filter_weight (filter, (offset[i] + (float) tap) * narrowing);
      taps->total[i] += taps->weight[tap][i];
    }
  }
}

CF_INLINE void
find_any_taps (Taps *taps, const CfFilterAxis *axis, float corner, int top)
{
  switch (axis->filter) {
    case CF_INTERPOLATION_NEAREST:
      find_taps (taps, axis, corner, top, CF_INTERPOLATION_NEAREST, 1);
      break;
    case CF_INTERPOLATION_BILINEAR:
      find_taps (taps, axis, corner, top, CF_INTERPOLATION_BILINEAR, axis->taps);
      break;
    case CF_INTERPOLATION_BICUBIC:
      find_taps (taps, axis, corner, top, CF_INTERPOLATION_BICUBIC, axis->taps);
      break;
    case CF_INTERPOLATION_LANCZOS:
      find_taps (taps, axis, corner, top, CF_INTERPOLATION_LANCZOS, axis->taps);
      break;
  }
}

/* What a run has added up, and its next two taps. */
typedef struct {
  _Alignas(64) float channel[CF_TEXEL_CHANNELS * RUN];
  uint32_t pairs[2][RUN][2]; /* for each word */
} Sums;

/* Where @alpha is a channel, its sum is of the others' weights. */
CF_INLINE void
add_pairs (const CfTexelGroup *restrict group, Sums *restrict sums, const float *down,
    const float *left, const float *right, CfTexelKind kind, int alpha)
{
  for (int i = 0; i < RUN; i++) {
    const uint32_t one[] = { sums->pairs[0][i][0], sums->pairs[1][i][0] };
    const uint32_t other[] = { sums->pairs[0][i][1], sums->pairs[1][i][1] };
    float a = down[i] * left[i], b = down[i] * right[i];

    if (alpha >= 0) {
      a *= cf_words_sample (group, kind, alpha, one) + CF_LEAST_ALPHA;
      b *= cf_words_sample (group, kind, alpha, other) + CF_LEAST_ALPHA;
    }
#pragma GCC unroll 4
    for (int c = 0; c < kind.channels; c++)
      sums->channel[c * RUN + i] = sums->channel[c * RUN + i] +
          a * (c == alpha ? 1 : cf_words_sample (group, kind, c, one)) +
          b * (c == alpha ? 1 : cf_words_sample (group, kind, c, other));
  }
}

/* Taps are fetched two at a time with plain loads: gather instructions are slow on most CPUs. */
CF_INLINE void
filter_run (const CfTexelGroup *restrict group, CfTileWords patch, const Taps *across,
    const Taps *down, uint32_t *restrict low, uint32_t *restrict high, CfTexelKind kind)
{
  static const float no_weight[RUN];
  int n_words = kind.channels * kind.sample_bytes > 4 ? 2 : 1;
  int alpha = kind.channels == 4 && cf_weighs_by_alpha (group) ? group->alpha_channel : -1;
  int corner[RUN];
  float totals[RUN];
  Sums sums;

  for (int i = 0; i < RUN; i++) {
    corner[i] = down->first[i] * (int) patch.pitch + across->first[i];
    totals[i] = across->total[i] * down->total[i];
    for (int c = 0; c < kind.channels; c++)
      sums.channel[c * RUN + i] = 0;
  }
  for (int row = 0; row < group->down.taps; row++) {
    for (int tap = 0; tap < group->across.taps; tap += 2) {
      const float *right = tap + 1 < group->across.taps ? across->weight[tap + 1] : no_weight;

      for (int word = 0; word < n_words; word++) {
        const uint32_t *from = patch.word[word] + row * patch.pitch + tap;

#pragma GCC unroll 8
        for (int i = 0; i < RUN; i++)
          memcpy (sums.pairs[word][i], from + corner[i], sizeof sums.pairs[word][i]);
      }
      if (alpha < 0)
        add_pairs (group, &sums, down->weight[row], across->weight[tap], right, kind, -1);
      else if (alpha == 0)
        add_pairs (group, &sums, down->weight[row], across->weight[tap], right, kind, 0);
      else
        add_pairs (group, &sums, down->weight[row], across->weight[tap], right, kind, 3);
    }
  }
  cf_pack_sums (group, sums.channel, totals, RUN, low, high, kind);
}

CF_VECTORISED static void
affine_through_patch (const Affine *affine, CfRect tile, CfTileWords patch, CfTileWords texels)
{
  const CfTexelGroup group = *affine->group;
  CfFootprint x = cf_footprint (&group.across, tile.x, tile.y, TILE);
  CfFootprint y = cf_footprint (&group.down, tile.x, tile.y, TILE);
  Taps across, down;

  for (int word = 0; word < cf_texel_words (&group); word++) {
    const CfTexelGroup part = cf_word_group (&group, word);

    for (int row = 0; row < y.count; row++)
      cf_resample_load_row (
          &part, x.first, y.first + row, affine->patch_width, patch.word[word] + row * patch.pitch);
  }
  for (int top = 0; top < tile.height; top += RUN / TILE) {
    find_any_taps (&across, &group.across, x.corner, top);
    find_any_taps (&down, &group.down, y.corner, top);
    CF_WITH_TEXEL_KIND (&group, filter_run, &group, patch, &across, &down,
        texels.word[0] + top * texels.pitch, texels.word[1] + top * texels.pitch);
  }
}

CF_INLINE void
affine_from_source (const Affine *affine, CfRect tile, CfTileWords texels, CfTexelKind kind)
{
  const CfTexelGroup *group = affine->group;
  CfEdges edges = cf_outline_edges (affine->outline, group, tile);

  for (int y = 0; y < tile.height; y++) {
    for (int x = 0; x < tile.width; x++) {
      CfTexel texel = group->background;

      if (group->across.filter == CF_INTERPOLATION_NEAREST) {
        texel = cf_gather_nearest (group, kind, tile.x + x, tile.y + y);
      } else if (cf_edges_cover (affine->outline, &edges, group, x, y) > 0) {
        CfTexelSum sum = cf_gather (group, kind, tile.x + x, tile.y + y, 0, 1);

        texel = cf_sum_mean (&sum, group, kind);
      }
      texels.word[0][y * texels.pitch + x] = (uint32_t) texel;
      texels.word[1][y * texels.pitch + x] = (uint32_t) (texel >> 32);
    }
  }
}

/* Where the output's rows are words, they need no packing. */
static bool
filter_into_output (const CfTexelGroup *group, CfRect tile)
{
  CfTileWords output = { { (uint32_t *) cf_texel_address (group, &group->dst, tile.x, tile.y) },
    group->dst.stride / (ptrdiff_t) sizeof (uint32_t) };

  return cf_texel_bytes (group) == 4 && group->whole && MIN (tile.width, tile.height) == TILE &&
      cf_resample_bilinear_tile (group, tile, output);
}

static void
affine_band (const void *data, int begin, int end, int worker)
{
  const Affine *affine = data;
  const CfTexelGroup *group = affine->group;
  gsize patch_size = (gsize) affine->patch_width * affine->patch_height;
  g_autofree uint32_t *patch = g_new (uint32_t, patch_size * cf_texel_words (group));
  _Alignas(64) uint32_t words[2][TILE * TILE];
  CfTileWords texels = { { words[0], words[1] }, TILE };

  for (int x = 0; x < group->dst.width; x += TILE) {
    CfRect tile = { x, begin, MIN (TILE, group->dst.width - x), end - begin };
    CfCoverage coverage = cf_outline_classify (affine->outline, group, tile);

    if (coverage == CF_COVERAGE_FULL && filter_into_output (group, tile))
      continue;
    if (coverage != CF_COVERAGE_NONE && !cf_resample_bilinear_tile (group, tile, texels)) {
      if (patch)
        affine_through_patch (affine, tile,
            (CfTileWords){ { patch, patch + patch_size }, affine->patch_width }, texels);
      else
        CF_WITH_TEXEL_KIND (group, affine_from_source, affine, tile, texels);
    }
    cf_resample_store_tile (group, affine->outline, tile, coverage, texels);
  }
}

void
cf_resample_affine_cpu (const CfTexelGroup *group, const CfOutline *outline, CfWorkers *workers)
{
  double width = cf_footprint_limit (&group->across, TILE);
  double height = cf_footprint_limit (&group->down, TILE);
  Affine affine = { group, outline };

  if (MAX (width, height) <= MAX_PATCH_SIDE &&
      MAX (group->across.taps, group->down.taps) <= MAX_TAPS) {
    /* Whole vectors, with room for the second of a last pair. */
    affine.patch_width = cf_divide_up ((int) width + 1, 16) * 16;
    affine.patch_height = (int) height;
  }
  cf_workers_run (workers, group->dst.height, TILE, affine_band, &affine);
}
