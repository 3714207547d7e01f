/* Rotation by any angle on the CPU, a tile at a time. At the picture's edge, a tile reads a patch:
 * a copy of the source under it, with the edge repeated. */
#include "image/resample/cpu/kernels.h"
#include "image/resample/gather.h"

#define TILE CF_CPU_TILE
/* A picture that shrinks so much that it needs more is filtered one texel at a time. */
#define MAX_PATCH_SIDE 2048

typedef struct {
  const CfTexelGroup *group;
  const CfOutline *outline;
} Affine;

typedef struct {
  const uint8_t *first;
  ptrdiff_t stride;
  int row_bytes, rows;
} Area;

/* Empty unless all of @rect is in @texels. */
CF_INLINE Area
find_area (const CfTexelGroup *group, const CfTexels *texels, CfRect rect)
{
  if (rect.x < 0 || rect.y < 0 || rect.x + rect.width > texels->width ||
      rect.y + rect.height > texels->height)
    return (Area){ 0 };
  return (Area){ cf_texel_address (group, texels, rect.x, rect.y), texels->stride,
    rect.width * group->step, rect.height };
}

/* What the tile after @tile reads and writes. */
CF_INLINE void
find_coming_areas (const CfTexelGroup *group, CfRect tile, Area coming[2])
{
  CfRect next = { tile.x + TILE, tile.y, TILE, tile.height };
  CfFootprint x = cf_footprint (&group->across, next.x, next.y, TILE);
  CfFootprint y = cf_footprint (&group->down, next.x, next.y, TILE);

  coming[0] = find_area (group, &group->src, (CfRect){ x.first, y.first, x.count, y.count });
  coming[1] = find_area (group, &group->dst, next);
}

/* One row's share of those. The hardware does not foresee a slanting walk. */
CF_INLINE void
prefetch_share (const Area coming[2], int y)
{
  const int cache_line = 64;

  for (const Area *area = coming; area < coming + 2; area++) {
    for (int row = y; row < area->rows; row += TILE) {
      for (int i = 0; i < area->row_bytes + cache_line - 1; i += cache_line)
        __builtin_prefetch (area->first + row * area->stride + i, 0, 2);
    }
  }
}

/* Reads @area of the source into a new patch. */
static uint8_t *
copy_patch (const CfTexelGroup *group, CfRect area)
{
  int step = group->step, bytes = cf_texel_bytes (group), stride = area.width * step;
  int begin = CLAMP (-area.x, 0, area.width);
  int end = CLAMP (group->src.width - area.x, begin, area.width);
  uint8_t *patch = g_malloc0 ((gsize) stride * area.height), *to = patch;

  for (int y = area.y; y < area.y + area.height; y++, to += stride) {
    const uint8_t *row =
        cf_texel_address (group, &group->src, 0, CLAMP (y, 0, group->src.height - 1));
    const uint8_t *last = row + (group->src.width - 1) * step;

    if (begin < end)
      memcpy (to + begin * step, row + (area.x + begin) * step, (end - begin - 1) * step + bytes);
    for (int i = 0; i < bytes; i++) {
      for (int x = 0; x < begin; x++)
        to[x * step + i] = row[i];
      for (int x = end; x < area.width; x++)
        to[x * step + i] = last[i];
    }
  }
  return patch;
}

CF_INLINE int
place_texel (CfRunAxis *run, const CfFilterAxis *axis, float corner, int x, int top, int y)
{
  float left = corner + (float) axis->position.per_y * (float) (top + y);

  return cf_run_place (
      run, y * TILE + x, left + (float) axis->position.per_x * (float) x, axis->reach);
}

CF_VECTORISED static bool
filter_tile (const CfTexelGroup *group, CfRect tile, CfTileWords texels)
{
  const CfFilterAxis across = group->across, down = group->down;

  if (MAX (across.taps, down.taps) > CF_RUN_MOST_TAPS ||
      MAX (cf_footprint_limit (&across, TILE), cf_footprint_limit (&down, TILE)) > MAX_PATCH_SIDE ||
      ABS (group->src.stride) > G_MAXINT / MAX_PATCH_SIDE)
    return false;

  CfFootprint x = cf_footprint (&across, tile.x, tile.y, TILE);
  CfFootprint y = cf_footprint (&down, tile.x, tile.y, TILE);
  CfRect area = { x.first, y.first, x.count + CF_RUN_SPARE_COLUMNS, y.count };
  Area source = find_area (group, &group->src, area), coming[2];
  g_autofree uint8_t *patch = source.first && source.stride > 0 ? NULL : copy_patch (group, area);
  const uint32_t step = group->step;
  CfRun run;

  run.source = patch ? patch : source.first;
  run.stride = patch ? area.width * step : source.stride;
  run.x.taps = across.taps;
  run.y.taps = down.taps;
  find_coming_areas (group, tile, coming);
  for (int i = 0; i < CF_RUN; i++) {
    run.x.stretch[i] = 1 / across.narrowing;
    run.y.stretch[i] = 1 / down.narrowing;
  }
  for (int top = 0; top < tile.height; top += CF_RUN_ROWS) {
    for (int row = 0; row < CF_RUN_ROWS; row++) {
      prefetch_share (coming, top + row);
      for (int i = 0; i < TILE; i++)
        run.offset[row * TILE + i] =
            place_texel (&run.y, &down, y.corner, i, top, row) * run.stride +
            place_texel (&run.x, &across, x.corner, i, top, row) * step;
    }
    cf_cpu_kernels ()->filter_run (group, &run,
        (CfTileWords){ { texels.word[0] + top * texels.pitch, texels.word[1] + top * texels.pitch },
            texels.pitch });
  }
  return true;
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
  uint32_t *corner = (uint32_t *) cf_texel_address (group, &group->dst, tile.x, tile.y);
  CfTileWords output = { { corner, corner }, group->dst.stride / (ptrdiff_t) sizeof (uint32_t) };

  return cf_texel_bytes (group) == 4 && group->whole && MIN (tile.width, tile.height) == TILE &&
      filter_tile (group, tile, output);
}

static void
affine_band (const void *data, int begin, int end, int worker)
{
  const Affine *affine = data;
  const CfTexelGroup *group = affine->group;
  _Alignas(64) uint32_t words[2][TILE * TILE];
  CfTileWords texels = { { words[0], words[1] }, TILE };

  for (int x = 0; x < group->dst.width; x += TILE) {
    CfRect tile = { x, begin, MIN (TILE, group->dst.width - x), end - begin };
    CfCoverage coverage = cf_outline_classify (affine->outline, group, tile);

    if (coverage == CF_COVERAGE_FULL && filter_into_output (group, tile))
      continue;
    if (coverage != CF_COVERAGE_NONE && !filter_tile (group, tile, texels))
      CF_WITH_TEXEL_KIND (group, affine_from_source, affine, tile, texels);
    cf_resample_store_tile (group, affine->outline, tile, coverage, texels);
  }
}

void
cf_resample_affine_cpu (const CfTexelGroup *group, const CfOutline *outline, CfWorkers *workers)
{
  Affine affine = { group, outline };

  cf_workers_run (workers, group->dst.height, TILE, affine_band, &affine);
}
