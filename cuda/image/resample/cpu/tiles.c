#include "image/resample/cpu/tiles.h"

/* Vectors move whole steps. The last texel goes by itself, since its step may leave the row. */
CF_INLINE void
compact_as (uint8_t *restrict to, const uint8_t *restrict from, ptrdiff_t count, int step)
{
  for (ptrdiff_t i = 0; i < count - 1; i++)
    to[i] = (uint8_t) cf_texel_get (from + i * step, step);
  to[count - 1] = from[(count - 1) * step];
}

CF_VECTORISED void
cf_resample_compact (uint8_t *to, const uint8_t *from, int count, int step)
{
  if (step == 2)
    compact_as (to, from, count, 2);
  else
    compact_as (to, from, count, 4);
}

CF_INLINE void
spread_as (uint8_t *restrict to, const uint8_t *restrict from, ptrdiff_t count, int step)
{
  for (ptrdiff_t i = 0; i < count - 1; i++)
    cf_texel_put (to + i * step, (cf_texel_get (to + i * step, step) & ~0xffu) | from[i], step);
  to[(count - 1) * step] = from[count - 1];
}

CF_VECTORISED void
cf_resample_spread (uint8_t *to, const uint8_t *from, int count, int step)
{
  if (step == 2)
    spread_as (to, from, count, 2);
  else
    spread_as (to, from, count, 4);
}

CF_INLINE void
pack (const CfTexelGroup *group, CfRect tile, const uint32_t *restrict texels, ptrdiff_t pitch,
    int bytes, int step)
{
  for (int y = 0; y < tile.height; y++) {
    uint8_t *restrict to = cf_texel_address (group, &group->dst, tile.x, tile.y + y);

    ptrdiff_t x = 0;

    /* Three bytes go as four, and the next texel overwrites the last. */
    for (; bytes == 3 && x < tile.width - 1; x++)
      cf_texel_put (to + x * step, texels[y * pitch + x], 4);
    for (; x < tile.width; x++)
      cf_texel_put (to + x * step, texels[y * pitch + x], bytes);
  }
}

CF_VECTORISED void
cf_resample_store (const CfTexelGroup *group, CfRect tile, CfTileWords texels)
{
  const CfRect whole_rows = { tile.x, tile.y, CF_CPU_TILE, tile.height };

  for (int word = 0; word < cf_texel_words (group); word++) {
    const CfTexelGroup part = cf_word_group (group, word);

    /* A constant width leaves no loop. */
    if (tile.width == CF_CPU_TILE)
      CF_WITH_TEXEL_LAYOUT (&part, pack, &part, whole_rows, texels.word[word], texels.pitch);
    else
      CF_WITH_TEXEL_LAYOUT (&part, pack, &part, tile, texels.word[word], texels.pitch);
  }
}

CF_INLINE void
blend_edge (const CfTexelGroup *group, const CfOutline *outline, CfRect patch, CfTileWords texels,
    ptrdiff_t corner, CfTexelKind kind)
{
  CfEdges edges = cf_outline_edges (outline, group, patch);
  bool is_long = kind.channels * kind.sample_bytes > 4;

  for (int y = 0; y < patch.height; y++) {
    for (int x = 0; x < patch.width; x++) {
      ptrdiff_t at = corner + y * texels.pitch + x;
      CfTexel texel = cf_texel_over_background (group, kind,
          texels.word[0][at] | (is_long ? (CfTexel) texels.word[1][at] << 32 : 0),
          cf_edges_cover (outline, &edges, group, x, y));

      texels.word[0][at] = (uint32_t) texel;
      if (is_long)
        texels.word[1][at] = (uint32_t) (texel >> 32);
    }
  }
}

CF_INLINE void
fill (const CfTexelGroup *group, CfTileWords texels, ptrdiff_t corner, int width, int height)
{
  for (int word = 0; word < cf_texel_words (group); word++) {
    uint32_t background = (uint32_t) (group->background >> 32 * word);

    for (int y = 0; y < height; y++) {
      for (int x = 0; x < width; x++)
        texels.word[word][corner + y * texels.pitch + x] = background;
    }
  }
}

/* Most of a tile on the edge is still all picture or all background, so it is taken in patches. */
CF_INLINE void
blend_tile (const CfTexelGroup *group, const CfOutline *outline, CfRect tile, CfTileWords texels)
{
  const int side = 4;

  for (int y = 0; y < tile.height; y += side) {
    for (int x = 0; x < tile.width; x += side) {
      CfRect patch = { tile.x + x, tile.y + y, MIN (side, tile.width - x),
        MIN (side, tile.height - y) };
      CfCoverage coverage = cf_outline_classify (outline, group, patch);

      if (coverage == CF_COVERAGE_NONE)
        fill (group, texels, y * texels.pitch + x, patch.width, patch.height);
      else if (coverage == CF_COVERAGE_PARTIAL)
        CF_WITH_TEXEL_KIND (group, blend_edge, group, outline, patch, texels, y * texels.pitch + x);
    }
  }
}

CF_VECTORISED void
cf_resample_store_tile (const CfTexelGroup *group, const CfOutline *outline, CfRect tile,
    CfCoverage coverage, CfTileWords texels)
{
  if (coverage == CF_COVERAGE_NONE) {
    fill (group, texels, 0, tile.width, 1);
    texels.pitch = 0;
  } else if (coverage == CF_COVERAGE_PARTIAL) {
    blend_tile (group, outline, tile, texels);
  }
  cf_resample_store (group, tile, texels);
}

static void
run_cpu (const void *data, CfWorkers *workers)
{
  const CfResampleJob *job = data;

  for (const CfTexelGroup *group = job->group; group < job->group + job->n_groups; group++) {
    if (group->method == CF_RESAMPLE_MOVE)
      cf_resample_move_cpu (group, workers);
    else if (group->method == CF_RESAMPLE_SCALE)
      cf_resample_scale_cpu (group, &job->outline, workers);
    else
      cf_resample_affine_cpu (group, &job->outline, workers);
  }
}

const CfOperation cf_resample_operation = { sizeof (CfResampleJob), run_cpu,
  CF_IF_CUDA (cf_resample_run_cuda) };
