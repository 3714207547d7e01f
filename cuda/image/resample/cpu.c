#include "image/resample/cpu.h"

CF_INLINE void
unpack (uint32_t *restrict texels, const uint8_t *restrict from, int count, int bytes, int step)
{
  for (ptrdiff_t i = 0; i < count; i++)
    texels[i] = cf_texel_get (from + i * step, bytes);
}

CF_VECTORISED void
cf_resample_load_row (const CfTexelGroup *group, int x, int y, int count, uint32_t *texels)
{
  int row = CLAMP (y, 0, group->src.height - 1);
  int begin = CLAMP (-x, 0, count), end = CLAMP (group->src.width - x, begin, count);

  for (int i = 0; i < begin; i++)
    texels[i] = cf_texel_read (group, cf_texel_kind_of (group), 0, row);
  if (begin < end)
    CF_WITH_TEXEL_LAYOUT (group, unpack, texels + begin,
        cf_texel_address (group, &group->src, x + begin, row), end - begin);
  for (int i = end; i < count; i++)
    texels[i] = cf_texel_read (group, cf_texel_kind_of (group), group->src.width - 1, row);
}

CF_INLINE void
pack (const CfTexelGroup *group, CfRect tile, const uint32_t *restrict texels, int pitch, int bytes,
    int step)
{
  for (int y = 0; y < tile.height; y++) {
    uint8_t *restrict to = cf_texel_address (group, &group->dst, tile.x, tile.y + y);

    for (ptrdiff_t x = 0; x < tile.width; x++)
      cf_texel_put (to + x * step, texels[y * pitch + x], bytes);
  }
}

CF_INLINE void
blend_edge (
    const CfTexelGroup *group, const CfOutline *outline, CfRect tile, uint32_t *texels, int pitch)
{
  for (int y = 0; y < tile.height; y++) {
    for (int x = 0; x < tile.width; x++)
      texels[y * pitch + x] = cf_outline_blend (
          outline, group, cf_texel_kind_of (group), tile.x + x, tile.y + y, texels[y * pitch + x]);
  }
}

CF_INLINE void
fill (uint32_t *texels, int pitch, int width, int height, uint32_t texel)
{
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++)
      texels[y * pitch + x] = texel;
  }
}

/* Most of a tile on the edge is still all picture or all background, so it is taken in patches. */
CF_INLINE void
blend_tile (
    const CfTexelGroup *group, const CfOutline *outline, CfRect tile, uint32_t *texels, int pitch)
{
  const int side = 4;

  for (int y = 0; y < tile.height; y += side) {
    for (int x = 0; x < tile.width; x += side) {
      CfRect patch = { tile.x + x, tile.y + y, MIN (side, tile.width - x),
        MIN (side, tile.height - y) };
      CfCoverage coverage = cf_outline_classify (outline, group, patch);

      if (coverage == CF_COVERAGE_NONE)
        fill (&texels[y * pitch + x], pitch, patch.width, patch.height, group->background);
      else if (coverage == CF_COVERAGE_PARTIAL)
        blend_edge (group, outline, patch, &texels[y * pitch + x], pitch);
    }
  }
}

CF_VECTORISED void
cf_resample_store_tile (const CfTexelGroup *group, const CfOutline *outline, CfRect tile,
    CfCoverage coverage, uint32_t *texels, int pitch)
{
  if (coverage == CF_COVERAGE_NONE) {
    fill (texels, pitch, tile.width, 1, group->background);
    pitch = 0;
  } else if (coverage == CF_COVERAGE_PARTIAL) {
    blend_tile (group, outline, tile, texels, pitch);
  }
  CF_WITH_TEXEL_LAYOUT (group, pack, group, tile, texels, pitch);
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
      cf_resample_warp_cpu (group, &job->outline, workers);
  }
}

const CfOperation cf_resample_operation = { sizeof (CfResampleJob), run_cpu,
  CF_IF_CUDA (cf_resample_run_cuda) };
