/* The filter on the CPU. A task goes down a strip of the frame, with a margin that its neighbours
 * also work on. */
#include "image/denoise/steps.h"

#include <string.h>

/* In pixels: a tile of subsampled chroma. */
#define MARGIN (2 * CF_DENOISE_TILE)
#define TASK_COLUMNS (CF_STRIP_WIDTH - 2 * MARGIN)
#define TASK_ROWS 184
#define PREFETCHED_ROWS 2

typedef struct {
  const CfDenoisePass *pass;
  int changed_probes;
  CfChannelSet set;
  int x, columns;  /* in pixels */
  int left, right; /* the same with the margins */
  int top, bottom; /* in rows of cells */
} Task;

static void
start_strip (Strip *strip, const Task *task, int index)
{
  const CfDenoisePass *pass = task->pass;
  const CfDenoiseChannel *channel = &pass->channel[index];
  int shift = index ? pass->src.format.x_shift : 0, x = task->x >> shift;

  memset (strip, 0, sizeof *strip);
  strip->pass = pass;
  strip->channel = channel;
  strip->left = task->left >> shift;
  strip->cells =
      (MIN ((task->x + TASK_COLUMNS + MARGIN) >> shift, channel->columns) - strip->left) / 2;
  strip->first = (x - strip->left) / 2;
  strip->owned = MIN (TASK_COLUMNS >> shift, channel->columns - x) / 2;
  strip->tuning = cf_denoise_tuning (pass, index > 0, task->changed_probes);
  for (int i = 0; i < CF_NOISE_TABLE_SIZE; i++)
    strip->variance[i][0] = strip->variance[i][1] = cf_denoise_variance (pass, index, i);
}

static void
prefetch_row (const Task *task, const Strip *strips, int row)
{
  for (int y = 2 * row; y < MIN (2 * row + 2, strips->channel->height); y++) {
    cf_lines_prefetch (&task->pass->src, task->set, task->left, y, task->right - task->left);
    if (!task->pass->only_tiles)
      cf_lines_prefetch (&task->pass->dst, task->set, task->x, y, task->columns);
    for (const Strip *strip = strips; task->pass->remembers && strip < strips + task->set.count;
         strip++) {
      const CfDenoiseHistory *history = y % 2 ? &strip->channel->after : &strip->channel->before;

      cf_prefetch (find_means (strip, &strip->channel->before, y), 4 * strip->cells);
      cf_prefetch (find_means (strip, &strip->channel->after, y), 4 * strip->cells);
      cf_prefetch (find_gains (strip, history, row), strip->cells);
    }
  }
}

static void
read_row (const Task *task, Strip *strips, int row)
{
  const CfDenoiseChannel *channel = strips->channel;

  if (row < 0 || row >= channel->rows / 2) {
    for (int c = 0; c < task->set.count; c++)
      memset (&strips[c].differences[(row + 3) % 3], 0, sizeof (Differences));
    return;
  }
  for (int y = 2 * row; y < 2 * row + 2; y++) {
    CfLineIn *lines[3] = { &strips[0].lines[y % 4], &strips[1].lines[y % 4],
      &strips[2].lines[y % 4] };

    cf_lines_load (&task->pass->src, task->set, task->left, MIN (y, channel->height - 1),
        task->right - task->left, lines);
    for (int c = 0; c < task->set.count; c++) {
      for (int i = strips[c].channel->width - strips[c].left; i < 2 * strips[c].cells; i++)
        lines[c]->samples[i] = lines[c]->samples[i - 1];
    }
  }
  for (int c = 0; c < task->set.count; c++) {
    if (strips[c].tuning.least_gain < 1)
      cf_denoise_strip_compare (&strips[c], row);
  }
}

static void
write_line (const Task *task, const Strip *strips, int y)
{
  CfLineOut lines[3] = { 0 };

  if (task->pass->only_tiles || y < 2 * task->top ||
      y >= MIN (2 * task->bottom, strips->channel->height))
    return;
  for (int c = 0; c < task->set.count; c++) {
    const Cells *results = strips[c].rows[y % 3].results;

    lines[c] = (CfLineOut){ results[0].at + strips[c].first, results[1].at + strips[c].first };
  }
  cf_lines_store (&task->pass->src, &task->pass->dst, task->set, task->x, y, task->columns, lines);
}

static void
run_task (const Task *task)
{
  Strip strips[3];
  int rows = task->pass->channel[task->set.first].rows / 2;
  int first = MAX (task->top - 1, 0), last = MIN (task->bottom, rows - 1);

  for (int c = 0; c < task->set.count; c++)
    start_strip (&strips[c], task, task->set.first + c);
  read_row (task, strips, first - 1);
  read_row (task, strips, first);
  for (int row = first; row <= last; row++) {
    read_row (task, strips, row + 1);
    prefetch_row (task, strips, row + PREFETCHED_ROWS);
    for (int c = 0; c < task->set.count; c++)
      cf_denoise_strip_filter (
          &strips[c], row, row == first, row >= task->top && row < task->bottom);
    write_line (task, strips, 2 * row - 1);
    write_line (task, strips, 2 * row);
  }
  write_line (task, strips, 2 * last + 1);
}

static int
count_tasks (const CfDenoisePass *pass, CfChannelSet set)
{
  return cf_divide_up (pass->src.width, TASK_COLUMNS) *
      cf_divide_up (pass->channel[set.first].rows, TASK_ROWS);
}

/* Any channels after these are a second set. */
static CfChannelSet
get_first_set (const CfFormat *format)
{
  bool is_one = format->model == CF_MODEL_RGB || format->n_planes == 1;

  return (CfChannelSet){ 0, is_one ? cf_channel_count (format) : 1 };
}

static const CfChannelSet chroma = { 1, 2 };

static void
run_tasks (const void *data, int begin, int end, int worker)
{
  const Task *common = data;
  const CfDenoisePass *pass = common->pass;
  CfChannelSet first = get_first_set (&pass->src.format);
  int width = pass->src.width, across = cf_divide_up (width, TASK_COLUMNS);

  for (int i = begin; i < end; i++) {
    int index = i < count_tasks (pass, first) ? i : i - count_tasks (pass, first);
    int x = index % across * TASK_COLUMNS, y = index / across * TASK_ROWS;
    CfChannelSet set = index == i ? first : chroma;
    Task task = { pass, common->changed_probes, set, x, MIN (TASK_COLUMNS, width - x),
      MAX (x - MARGIN, 0), MIN (x + TASK_COLUMNS + MARGIN, width), y / 2,
      MIN (y + TASK_ROWS, pass->channel[set.first].rows) / 2 };

    run_task (&task);
  }
}

void
cf_denoise_filter_cpu (const CfDenoisePass *pass, CfWorkers *workers)
{
  CfChannelSet first = get_first_set (&pass->src.format);
  bool has_second = first.count < cf_channel_count (&pass->src.format);
  Task common = { pass };

  for (int i = 0; i < CF_DENOISE_PROBES; i++)
    common.changed_probes += cf_denoise_probe (pass, i);

  cf_workers_run (workers,
      count_tasks (pass, first) + (has_second ? count_tasks (pass, chroma) : 0), 1, run_tasks,
      &common);
}
