/* The adaptive method's recovery on the CPU. */
#include "ops/dehaze/adaptive/fast-math.h"

#include "ops/dehaze/adaptive/recover.h"

#include "image/strip.h"

/* The grid is expanded a whole vector at a time. */
#define LANES 8
#define PIXELS_PER_TASK 131072

/* A row of nodes at each group of a strip, and the steps from there to the next row. */
typedef struct {
  float field[2 * CF_NODE_FIELDS][CF_STRIP_WIDTH + LANES];
  float way; /* from the one row to the other */
} StripNodes;

CF_INLINE CfNode
node_at (const StripNodes *nodes, int i)
{
  CfNode node;

  CF_UNROLL (12)
  for (int f = 0; f < CF_NODE_FIELDS; f++)
    node.field[f] = nodes->field[f][i] + nodes->way * nodes->field[CF_NODE_FIELDS + f][i];
  return node;
}

/* Between two nodes the fields are straight lines. Each is drawn past its end, where the next one
 * overwrites it. */
CF_VECTORISED static void
expand_grid (
    const CfScratch *scratch, int first, int groups, CfNeighbours rows, StripNodes *restrict nodes)
{
  CfTone tone = scratch->tone;
  int column = (int) (cf_grid_column (&tone, first) + 1) - 1;
  float per_scale = 1 / tone.x_scale, lines[2 * CF_NODE_FIELDS][CF_GRID_SIZE];

  for (int f = 0; f < CF_NODE_FIELDS; f++) {
    for (int x = 0; x < CF_GRID_SIZE; x++) {
      lines[f][x] = scratch->grid[f][rows.first * CF_GRID_SIZE + x];
      lines[CF_NODE_FIELDS + f][x] = scratch->grid[f][rows.second * CF_GRID_SIZE + x] - lines[f][x];
    }
  }
  for (int at = 0; at < groups; column++) {
    int next = (int) (((float) column + 1 - tone.x_offset) * per_scale + 1) - first;
    int end = column < CF_GRID_SIZE - 1 ? CLAMP (next, at, groups) : groups;
    int left = column & (CF_GRID_SIZE - 1), right = (column + 1) & (CF_GRID_SIZE - 1);

    for (; at < end; at += LANES) {
#pragma GCC unroll 1
      for (int i = 0; i < LANES; i++) {
        float way = cf_grid_column (&tone, first + at + i) - (float) column;

        CF_UNROLL (24)
        for (int f = 0; f < 2 * CF_NODE_FIELDS; f++)
          nodes->field[f][(size_t) at + i] = cf_mix (lines[f][left], lines[f][right], way);
      }
    }
    at = end;
  }
}

CF_INLINE void
denoise (const CfAdaptive *adaptive, CfStrip *restrict strip, const StripNodes *restrict nodes,
    int width, int height)
{
  CfFormat format = adaptive->job.src.format;
  int groups = cf_divide_up (strip->columns, width);
  CfStrip corrections;

  cf_strip_load (&corrections, &adaptive->job.correction, strip->x, strip->y);
  for (int i = 0; i < groups; i++) {
    CfGroup group, correction;

    CF_GROUP_LOAD (group, *strip, i, width, height);
    CF_GROUP_LOAD (correction, corrections, i, width, height);
    cf_group_denoise (
        &group, width * height, &correction, &format, node_at (nodes, i).field[CF_NODE_GAIN]);
    CF_GROUP_STORE (group, *strip, i, width, height);
  }
}

CF_INLINE void
recover (const CfAdaptive *adaptive, CfStrip *restrict strip, const StripNodes *restrict nodes,
    CfModel model, int width, int height, bool is_hdr)
{
  int groups = cf_divide_up (strip->columns, width);
  CfTone tone = adaptive->scratch->tone;
  CfSamples samples = adaptive->samples;
  CfHdrCurves curves = adaptive->curves;

  for (int i = 0; i < groups; i++) {
    CfNode node = node_at (nodes, i);
    CfGroup group;

    CF_GROUP_LOAD (group, *strip, i, width, height);
    cf_adaptive_recover (
        &group, width * height, model, &samples, is_hdr ? &curves : NULL, &tone, &node);
    CF_GROUP_STORE (group, *strip, i, width, height);
  }
}

CF_INLINE void
paint (const CfAdaptive *restrict adaptive, CfStrip *restrict strip,
    const StripNodes *restrict nodes, CfModel model, int width, int height)
{
  CfBorders borders = adaptive->job.state->adaptive.summary.borders;
  CfTone tone = adaptive->scratch->tone;

  for (int i = 0; i < cf_divide_up (strip->columns, width); i++) {
    CfNode node = node_at (nodes, i);
    CfGroup group;

    CF_GROUP_LOAD (group, *strip, i, width, height);
    cf_adaptive_paint (&group, width * height, model, adaptive, &tone, &node,
        cf_group_is_scenery (adaptive, &borders, &group, strip->x + i * width, strip->y));
    CF_GROUP_STORE (group, *strip, i, width, height);
  }
}

/* Puts back the groups that are not to change. */
CF_INLINE void
restore (const CfAdaptive *restrict adaptive, const CfStrip *restrict input,
    CfStrip *restrict strip, int width, int height)
{
  CfBorders borders = adaptive->job.state->adaptive.summary.borders;
  float least_alpha = adaptive->job.src.format.has_alpha ? 1 : 0;

  for (int i = 0; i < cf_divide_up (input->columns, width); i++) {
    int x = input->x + i * width;
    CfGroup before, after;

    CF_GROUP_LOAD (before, *input, i, width, height);
    CF_GROUP_LOAD (after, *strip, i, width, height);

    bool changes = cf_group_is_scenery (adaptive, &borders, &before, x, input->y) &
        (x >= adaptive->recovery.left) & ((least_alpha == 0) | (input->fourth[i] >= least_alpha));

    CF_UNROLL_GROUP
    for (int j = 0; j < width * height; j++)
      after.first[j] = changes ? after.first[j] : before.first[j];
    after.second = changes ? after.second : before.second;
    after.third = changes ? after.third : before.third;
    CF_GROUP_STORE (after, *strip, i, width, height);
  }
}

CF_INLINE bool
must_spare_some (const CfAdaptive *adaptive, const CfStrip *strip)
{
  const CfBorders *borders = &adaptive->job.state->adaptive.summary.borders;
  const CfRect *picture = &borders->picture;
  int transparent = 0;

  for (int i = 0; i < (adaptive->job.src.format.has_alpha ? strip->columns : 0); i++)
    transparent += strip->fourth[i] < 1;
  return transparent || borders->has_surround ||
      strip->x < MAX (picture->x, adaptive->recovery.left) ||
      strip->x + strip->columns > picture->x + picture->width;
}

CF_INLINE void
recover_groups (const CfAdaptive *adaptive, CfStrip *strip, const StripNodes *nodes, CfModel model,
    int width, int height)
{
  const CfRect *picture = &adaptive->job.state->adaptive.summary.borders.picture;
  CfStrip input;

  if (!adaptive->recovery.paints &&
      (adaptive->scratch->tone.is_idle || strip->y + height <= picture->y ||
          strip->y >= picture->y + picture->height))
    return;
  if (adaptive->recovery.paints) {
    paint (adaptive, strip, nodes, model, width, height);
    return;
  }

  bool spares = must_spare_some (adaptive, strip);

  if (spares)
    input = *strip;
  if (adaptive->job.correction.width > 0)
    denoise (adaptive, strip, nodes, width, height);
  if (adaptive->to_sdr.needed)
    recover (adaptive, strip, nodes, model, width, height, true);
  else
    recover (adaptive, strip, nodes, model, width, height, false);
  if (spares)
    restore (adaptive, &input, strip, width, height);
}

CF_VECTORISED static void
recover_strip (const CfAdaptive *adaptive, CfStrip *strip, const StripNodes *nodes)
{
  const CfFormat *format = &adaptive->job.src.format;

  if (format->model == CF_MODEL_GRAY)
    recover_groups (adaptive, strip, nodes, CF_MODEL_GRAY, 1, 1);
  else if (format->model == CF_MODEL_RGB)
    recover_groups (adaptive, strip, nodes, CF_MODEL_RGB, 1, 1);
  else if (format->y_shift)
    recover_groups (adaptive, strip, nodes, CF_MODEL_YUV, 2, 2);
  else if (format->x_shift)
    recover_groups (adaptive, strip, nodes, CF_MODEL_YUV, 2, 1);
  else
    recover_groups (adaptive, strip, nodes, CF_MODEL_YUV, 1, 1);
}

/* The grid is expanded along the rows only when they reach its next row. */
static void
recover_rows (const void *data, int begin, int end, int worker)
{
  const CfAdaptive *adaptive = data;
  const CfFrame *src = &adaptive->job.src;
  int strips = cf_divide_up (src->width, CF_STRIP_WIDTH), x_shift = src->format.x_shift,
      expanded = -1;
  g_autofree StripNodes *nodes = g_new (StripNodes, strips);
  CfStrip strip;

  for (int y = begin; y < end; y++) {
    CfNeighbours rows = cf_grid_rows (&adaptive->scratch->tone, y);

    for (int i = 0; i < strips; i++) {
      cf_strip_load (&strip, src, i * CF_STRIP_WIDTH, y << src->format.y_shift);
      if (rows.first != expanded)
        expand_grid (adaptive->scratch, strip.x >> x_shift, cf_shift_up (strip.columns, x_shift),
            rows, &nodes[i]);
      nodes[i].way = rows.weight;
      recover_strip (adaptive, &strip, &nodes[i]);
      cf_strip_store (&strip, &adaptive->job.dst);
    }
    expanded = rows.first;
  }
}

void
cf_adaptive_recover_cpu (const CfAdaptive *adaptive, CfWorkers *workers)
{
  const CfFrame *src = &adaptive->job.src;
  int y_shift = src->format.y_shift, rows = cf_shift_up (src->height, y_shift);

  if (!adaptive->scratch->tone.is_idle || src->plane[0].data != adaptive->job.dst.plane[0].data)
    cf_workers_run (workers, rows,
        MAX (cf_divide_up (PIXELS_PER_TASK, src->width << y_shift), rows / CF_GRID_SIZE),
        recover_rows, adaptive);
}
