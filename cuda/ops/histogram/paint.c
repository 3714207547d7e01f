/* Paints a graph on the CPU. Most of it looks like the row above, so each block of columns is
 * shaded again only where it changes. */
#include "image/strip.h"
#include "ops/histogram/shade.h"

#include <string.h>

#define BLOCK 16
#define BLOCKS (CF_STRIP_WIDTH / BLOCK)
#define ROWS_PER_TASK 272
/* The area under a curve fades in so many steps, each within a third of an 8-bit level. */
#define FILL_STEPS 128

/* A row of a block, a component at a time. */
typedef struct {
  _Alignas(64) float r[BLOCK];
  float g[BLOCK], b[BLOCK], a[BLOCK];
} Paints;

/* Rows and columns count from the panel's corner. */
typedef struct {
  int left;
  bool is_at_end;               /* near a corner or a lamp */
  int line_top[3], line_end[3]; /* the rows that each channel's line touches */
  int valid_until;
} Block;

typedef struct {
  const CfGraphJob *job;
  CfFrame frame; /* ends with the panel's last chroma sample */
  int left, top, strips;
  bool hides_all;
} Canvas;

CF_INLINE CfPaint
get_paint (const Paints *paints, int i)
{
  return (CfPaint){ paints->r[i], paints->g[i], paints->b[i], paints->a[i] };
}

CF_INLINE void
set_paint (Paints *paints, int i, CfPaint paint)
{
  paints->r[i] = paint.r;
  paints->g[i] = paint.g;
  paints->b[i] = paint.b;
  paints->a[i] = paint.a;
}

static Block
find_block (const CfGraphJob *job, int left)
{
  float end = (float) job->plot.x + cf_max (job->lamp_size, job->corner_radius) + 1;
  float floor = (float) (job->plot.y + job->plot.height);
  Block block = { left, (float) MIN (left, job->panel.width - left - BLOCK) < end,
    .valid_until = G_MININT };

  for (int c = 0; c < job->channels.count; c++) {
    float highest = 0, lowest = floor;

    for (int x = MAX (left, 0); x < MIN (left + BLOCK, job->panel.width); x++) {
      for (int edge = CF_TRACE_EDGES + 4 * c; edge < CF_TRACE_EDGES + 4 * c + 4; edge += 2) {
        float top = cf_trace_row (job, edge)[x], sharpness = cf_trace_row (job, edge + 1)[x];

        highest = cf_max (highest, top);
        lowest = cf_min (lowest, sharpness > 0 ? top - 1 / sharpness : 0);
      }
    }
    block.line_top[c] = (int) (floor - cf_min (highest, floor)) - 1;
    block.line_end[c] = (int) (floor - cf_max (lowest, 0)) + 1;
  }
  return block;
}

/* In a tiny panel the lamps and the corners reach into the plot. */
static bool
shows_only_plot (const CfGraphJob *job, int row)
{
  return job->plot.y >= 6 && row >= job->plot.y && row < job->plot.y + job->plot.height;
}

/* The first row after @row that may look otherwise. */
static int
find_next_change (const CfGraphJob *job, const Block *block, int row)
{
  const int borders[] = { 0, job->plot.y, job->plot.y + job->plot.height, job->ramp.y,
    job->ramp.y + job->ramp.height, job->panel.height };
  int next = G_MAXINT;

  if (job->plot.y < 6 || (block->is_at_end && !shows_only_plot (job, row)))
    return row + 1;
  for (gsize i = 0; i < G_N_ELEMENTS (borders); i++)
    next = borders[i] > row ? MIN (next, borders[i]) : next;
  for (int c = 0; c < job->channels.count && shows_only_plot (job, row); c++)
    next = MIN (next,
        row < block->line_top[c]       ? block->line_top[c]
            : row < block->line_end[c] ? row + 1
                                       : row + 1 + job->plot.height / FILL_STEPS);
  return next;
}

CF_INLINE void
shade_row (const CfGraphJob *job, int n_channels, int left, int row, Paints *restrict paints)
{
  int begin = MAX (-left, 0);
  int end = row >= 0 && row < job->panel.height ? MIN (BLOCK, job->panel.width - left) : 0;

  if (begin == 0 && end == BLOCK && shows_only_plot (job, row)) {
#pragma GCC ivdep
#pragma GCC unroll 2
    for (int i = 0; i < BLOCK; i++)
      set_paint (paints, i,
          cf_paint_over (cf_shade_plot (job, n_channels, left + i, (float) row + 0.5f),
              cf_shade_backdrop (job)));
    return;
  }
  memset (paints, 0, sizeof *paints);
#pragma GCC ivdep
  for (int i = begin; i < end; i++)
    set_paint (paints, i, cf_shade (job, n_channels, left + i, row));
}

CF_INLINE void
paint_chroma (const CfGraphJob *job, CfStrip *restrict paint, CfStrip *restrict cover,
    const Paints *upper, const Paints *lower, int x, int width)
{
  for (int i = 0; i < BLOCK / width; i++) {
    int first = i * width, last = first + width - 1, at = x / width + i;
    CfPaint mean = cf_paint_scale (
        cf_paint_add (cf_paint_add (get_paint (upper, first), get_paint (upper, last)),
            cf_paint_add (get_paint (lower, first), get_paint (lower, last))),
        0.25f);

    paint->second[at] = cf_paint_sample (job, 1, mean, 0);
    paint->third[at] = cf_paint_sample (job, 2, mean, 0);
    cover->second[at] = mean.a;
  }
}

/* Gives the block at @x of the strip its samples over black, and the share of each that they
 * cover. Its rows look like @row, or if they @differ, like that and the next. */
CF_VECTORISED static void
shade_block (const CfGraphJob *shared, CfStrip *restrict paint, CfStrip *restrict cover, int x,
    int row, bool differ)
{
  const CfGraphJob copy = *shared, *job = &copy; /* which the stores cannot reach */
  int left = paint->x + x - job->panel.x, last = paint->columns - x - 1;
  Paints paints[2];

  for (int r = 0; r <= differ; r++) {
    if (job->channels.count == 1)
      shade_row (job, 1, left, row + r, &paints[r]);
    else
      shade_row (job, 3, left, row + r, &paints[r]);
    if (last < BLOCK && last % 2 == 0)
      set_paint (&paints[r], last + 1, get_paint (&paints[r], last));
    for (int i = 0; i < BLOCK; i++) {
      paint->first[1][x + i] = cf_paint_sample (job, 0, get_paint (&paints[r], i), 0);
      cover->first[1][x + i] = paints[r].a[i];
    }
    if (r == 0) {
      memcpy (&paint->first[0][x], &paint->first[1][x], BLOCK * sizeof (float));
      memcpy (&cover->first[0][x], &cover->first[1][x], BLOCK * sizeof (float));
    }
  }
  if (job->frame.format.x_shift)
    paint_chroma (job, paint, cover, paints, &paints[differ], x, 2);
  else
    paint_chroma (job, paint, cover, paints, &paints[differ], x, 1);
}

CF_VECTORISED static void
paint_over (float *restrict samples, const float *paint, const float *cover, int count)
{
  for (int i = 0; i < count; i++)
    samples[i] = paint[i] + samples[i] * (1 - cover[i]);
}

static void
paint_strip (const Canvas *canvas, const CfStrip *paint, const CfStrip *cover)
{
  const CfFormat *format = &canvas->frame.format;
  int chroma_columns = cf_shift_up (paint->columns, format->x_shift);
  CfStrip strip;

  cf_strip_load (&strip, &canvas->frame, paint->x, paint->y);
  for (int r = 0; r < strip.rows; r++)
    paint_over (strip.first[r], paint->first[r], cover->first[r], strip.columns);
  paint_over (strip.second, paint->second, cover->second, chroma_columns);
  paint_over (strip.third, paint->third, cover->second, chroma_columns);
  for (int i = 0; canvas->job->replaces_picture && format->has_alpha && i < strip.columns; i++)
    strip.fourth[i] = cf_mix (strip.fourth[i], paint->fourth[i], cover->first[0][i]);
  cf_strip_store (&strip, &canvas->frame);
}

static void
paint_task (const Canvas *canvas, int x, int top)
{
  const CfGraphJob *job = canvas->job;
  const CfFrame *frame = &canvas->frame;
  int bottom = MIN (top + ROWS_PER_TASK, job->panel.y + job->panel.height);
  CfStrip paint = { x, top, MIN (CF_STRIP_WIDTH, frame->width - x) }, cover;
  int n_blocks = cf_divide_up (paint.columns, BLOCK);
  Block blocks[BLOCKS];

  for (int i = 0; i < CF_STRIP_WIDTH; i++)
    paint.fourth[i] = (float) cf_format_max_value (&frame->format);
  for (int i = 0; i < n_blocks; i++)
    blocks[i] = find_block (job, x + i * BLOCK - job->panel.x);
  for (; paint.y < bottom; paint.y += paint.rows) {
    int row = paint.y - job->panel.y;

    paint.rows = MIN (1 << frame->format.y_shift, frame->height - paint.y);
    for (int i = 0; i < n_blocks; i++) {
      if (row + paint.rows <= blocks[i].valid_until)
        continue;

      int next = blocks[i].valid_until = find_next_change (job, &blocks[i], row);
      bool differ = next < row + paint.rows;
      int halfway = (MIN (next, row + 1 + job->plot.height / FILL_STEPS) - row - 1) / 2;

      shade_block (job, &paint, &cover, i * BLOCK, row + halfway, differ);
    }
    if (canvas->hides_all)
      cf_strip_store (&paint, frame);
    else
      paint_strip (canvas, &paint, &cover);
  }
}

static void
paint_tasks (const void *data, int begin, int end, int worker)
{
  const Canvas *canvas = data;

  for (int task = begin; task < end; task++)
    paint_task (canvas, canvas->left + task % canvas->strips * CF_STRIP_WIDTH,
        canvas->top + task / canvas->strips * ROWS_PER_TASK);
}

void
cf_graph_paint (const CfGraphJob *job, CfWorkers *workers)
{
  const CfFormat *format = &job->frame.format;
  const CfRect *panel = &job->panel;
  Canvas canvas = { job, job->frame, panel->x & ~1, panel->y & ~format->y_shift };

  canvas.frame.width = MIN ((panel->x + panel->width + 1) & ~1, job->frame.width);
  canvas.strips = cf_divide_up (canvas.frame.width - canvas.left, CF_STRIP_WIDTH);
  canvas.hides_all = job->replaces_picture && panel->width == job->frame.width &&
      panel->height == job->frame.height && (format->n_components < 4 || format->has_alpha);
  cf_workers_run (workers,
      canvas.strips * cf_divide_up (panel->y + panel->height - canvas.top, ROWS_PER_TASK), 1,
      paint_tasks, &canvas);
}
