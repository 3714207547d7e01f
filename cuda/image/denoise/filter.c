/* The filter on the CPU. A task goes down a strip of the frame, a row of cells at a time, with a
 * margin that its neighbours also work on. Even and odd columns lie in arrays of their own, so
 * that every loop runs over cells. */
#include "image/denoise/filter.h"

#include "image/strip.h"

#include <string.h>

/* In pixels: a tile of subsampled chroma. */
#define MARGIN (2 * CF_DENOISE_TILE)
#define TASK_COLUMNS (CF_STRIP_WIDTH - 2 * MARGIN)
#define TASK_ROWS 136
#define CELLS (CF_STRIP_WIDTH / 2)
/* Zeros before the first cell and after the last. */
#define GUARD 16
#define ALPHA_ROWS 8

typedef uint32_t MeanPair __attribute__ ((may_alias));

/* By row and column within the cell. */
typedef float Samples[2][2][CELLS];

/* A row of cells as it came in. */
typedef struct {
  Samples samples, differences;
} Input;

typedef struct {
  float sum[CELLS], squares[CELLS];
} Differences;

typedef struct {
  float flatness[CELLS], weighted_mean[CELLS];
} TileRow;

/* A row of samples after step 2, and what dst will be when step 3 has been subtracted from it. */
typedef struct {
  float samples[2][GUARD + CELLS], result[2][CELLS];
} Row;

/* One channel of a task. Arrays of rows are rings. */
typedef struct {
  _Alignas(64) Input input[2];
  Differences differences[4];
  TileRow tiles[2];
  Row rows[4];
  float scale[CELLS];
  float tile_sum[CELLS], tile_low[CELLS], tile_high[CELLS], tile_residuals[CELLS];
  float variance[CF_NOISE_TABLE_SIZE];

  const CfDenoisePass *pass;
  const CfDenoiseChannel *channel;
  int left, cells;  /* the first column, and how many cells follow */
  int first, owned; /* the cells that are not margin */
  float least_gain, lasting;
} Strip;

typedef struct {
  const CfDenoisePass *pass;
  int first_channel, n_channels;
  int x, columns;  /* in pixels */
  int left, right; /* the same with the margins */
  int top, bottom; /* in rows of cells */
  _Alignas(64) float lines[2][3][CF_STRIP_WIDTH];
  float alpha[ALPHA_ROWS][CF_STRIP_WIDTH];
} Task;

/* Channels that lie in one plane, or are made of each other, are filtered together. */
typedef struct {
  const CfDenoisePass *pass;
  int first_channel, n_channels;
  int across;
} Group;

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
  strip->least_gain = cf_denoise_least_gain (pass, index);
  strip->lasting = cf_denoise_lasting_share (pass, index);
  for (int i = 0; i < CF_NOISE_TABLE_SIZE; i++)
    strip->variance[i] = cf_denoise_variance (pass, index, i);
}

CF_VECTORISED static void
rgb_to_channels (float *restrict a, float *restrict b, float *restrict c, int count, float unit)
{
  for (int i = 0; i < count; i++) {
    float red = a[i], green = b[i], blue = c[i];

    a[i] = cf_channel_from_rgb (0, red, green, blue, unit);
    b[i] = cf_min (cf_channel_from_rgb (1, red, green, blue, unit), CF_CHANNEL_MAX);
    c[i] = cf_min (cf_channel_from_rgb (2, red, green, blue, unit), CF_CHANNEL_MAX);
  }
}

CF_VECTORISED static void
channels_to_rgb (float *restrict a, float *restrict b, float *restrict c, int count, float unit)
{
  for (int i = 0; i < count; i++) {
    float luma = a[i], orange = b[i], green = c[i];

    a[i] = cf_channel_to_rgb (0, luma, orange, green) * (1 / unit);
    b[i] = cf_channel_to_rgb (1, luma, orange, green) * (1 / unit);
    c[i] = cf_channel_to_rgb (2, luma, orange, green) * (1 / unit);
  }
}

/* What the task's lines are multiplied by to give channels. */
static float
get_line_unit (const CfFormat *format)
{
  return format->model == CF_MODEL_RGB ? 1 : cf_channel_unit (format);
}

static bool
has_plane (const Task *task, int plane)
{
  for (int c = task->first_channel; c < task->first_channel + task->n_channels; c++) {
    if (task->pass->src.format.component[c].plane == plane)
      return true;
  }
  return false;
}

static void
load_line (Task *task, const Strip *strips, int y)
{
  const CfFrame *src = &task->pass->src;
  float (*line)[CF_STRIP_WIDTH] = task->lines[y % 2];
  float *lanes[4] = { line[0], line[1], line[2], task->alpha[y % ALPHA_ROWS] };
  int columns = task->right - task->left;

  for (int p = 0; p < src->format.n_planes; p++) {
    if (has_plane (task, p))
      cf_row_load (src, p, task->left, MIN (y, strips->channel->height - 1), columns, lanes);
  }
  if (src->format.model == CF_MODEL_RGB)
    rgb_to_channels (line[0], line[1], line[2], columns, cf_channel_unit (&src->format));
  for (int c = 0; c < task->n_channels; c++) {
    float *samples = line[task->first_channel + c];

    for (int i = strips[c].channel->width - strips[c].left; i < 2 * strips[c].cells; i++)
      samples[i] = samples[i - 1];
  }
}

static void
store_line (Task *task, int y)
{
  const CfFrame *dst = &task->pass->dst;
  float (*line)[CF_STRIP_WIDTH] = task->lines[0];
  float *lanes[4] = { line[0], line[1], line[2],
    task->alpha[y % ALPHA_ROWS] + (task->x - task->left) };

  if (dst->format.model == CF_MODEL_RGB)
    channels_to_rgb (line[0], line[1], line[2], task->columns, cf_channel_unit (&dst->format));
  for (int p = 0; p < dst->format.n_planes; p++) {
    if (has_plane (task, p))
      cf_row_store (dst, p, task->x, y, task->columns, lanes);
  }
}

/* Compares the two lines of a row of cells with their means. */
CF_VECTORISED static void
compare (Strip *strip, int row, const float *top, const float *bottom)
{
  const CfDenoiseChannel *channel = strip->channel;
  const MeanPair *means =
      (const MeanPair *) (channel->before.means + (gsize) row * 2 * channel->columns + strip->left);
  const float *lines[2] = { top, bottom }, unit = get_line_unit (&strip->pass->src.format);
  Input *input = &strip->input[row & 1];
  Differences *differences = &strip->differences[row & 3];
  gsize cells = strip->cells, stride = channel->columns / 2;

#pragma GCC ivdep
  for (gsize i = 0; i < cells; i++) {
    float sum = 0, squares = 0;

#pragma GCC unroll 4
    for (int n = 0; n < 4; n++) {
      int r = n / 2, c = n % 2;
      float sample = lines[r][2 * i + c] * unit;
      float difference = sample - (float) (int) (means[r * stride + i] >> 16 * c & 0xffff);

      input->samples[r][c][i] = sample;
      input->differences[r][c][i] = difference;
      sum += difference;
      squares += difference * difference;
    }
    differences->sum[i] = sum;
    differences->squares[i] = squares;
  }
}

/* Interpolates a row of the tiles before to the strip's cells. */
static void
spread_tiles (Strip *strip, int tile_row)
{
  const CfDenoiseChannel *channel = strip->channel;
  int across = channel->columns / CF_DENOISE_TILE, first = strip->left / CF_DENOISE_TILE;
  const CfDenoiseTile *tiles = channel->before.tiles +
      (gsize) CLAMP (tile_row, 0, channel->rows / CF_DENOISE_TILE - 1) * across;
  TileRow *row = &strip->tiles[tile_row & 1];

  for (int t = 0; strip->pass->has_tiles && t < strip->cells / CF_DENOISE_TILE_CELLS; t++) {
    CfDenoiseTile near[3] = { tiles[MAX (first + t - 1, 0)], tiles[first + t],
      tiles[MIN (first + t + 1, across - 1)] };

#pragma GCC unroll 4
    for (int i = 0; i < CF_DENOISE_TILE_CELLS; i++) {
      CfDenoiseTile tile =
          cf_denoise_mix_tiles (near[i / 2], near[i / 2 + 1], cf_denoise_tile_weight (i));

      row->flatness[t * CF_DENOISE_TILE_CELLS + i] = tile.flatness;
      row->weighted_mean[t * CF_DENOISE_TILE_CELLS + i] = tile.weighted_mean;
    }
  }
}

static void
store_tiles (const Strip *strip, int tile_row)
{
  const CfDenoiseChannel *channel = strip->channel;
  CfDenoiseTile *tiles =
      channel->after.tiles + ((gsize) tile_row * channel->columns + strip->left) / CF_DENOISE_TILE;

  for (int i = strip->first; i < strip->first + strip->owned; i += CF_DENOISE_TILE_CELLS) {
    const float *sum = strip->tile_sum + i, *residuals = strip->tile_residuals + i;
    const float *low = strip->tile_low + i, *high = strip->tile_high + i;

    tiles[i / CF_DENOISE_TILE_CELLS] = cf_denoise_tile (sum[0] + sum[1] + sum[2] + sum[3],
        cf_max (cf_max (high[0], high[1]), cf_max (high[2], high[3])) -
            cf_min (cf_min (low[0], low[1]), cf_min (low[2], low[3])),
        residuals[0] + residuals[1] + residuals[2] + residuals[3], strip->pass->step);
  }
}

/* Finds the gains of a row of cells, and the variance that they leave. */
CF_VECTORISED static void
find_gains (const Strip *strip, int row, float *restrict gains, float *restrict residuals)
{
  const Differences *above = &strip->differences[(row - 1) & 3];
  const Differences *own = &strip->differences[row & 3];
  const Differences *below = &strip->differences[(row + 1) & 3];
  const uint8_t *before =
      strip->channel->before.gains + ((gsize) row * strip->channel->columns + strip->left) / 2;
  const float *levels = strip->input[row & 1].samples[0][0];
  _Alignas(64) float sum[CELLS + 2 * GUARD], squares[CELLS + 2 * GUARD];
  _Alignas(64) int entries[CELLS];
  float least = strip->least_gain, lasting = strip->lasting;
  int cells = strip->cells;

  sum[GUARD - 1] = squares[GUARD - 1] = sum[GUARD + cells] = squares[GUARD + cells] = 0;
  for (int i = 0; i < cells; i++) {
    sum[GUARD + i] = above->sum[i] + 2 * own->sum[i] + below->sum[i];
    squares[GUARD + i] = above->squares[i] + 2 * own->squares[i] + below->squares[i];
    entries[i] = (int) levels[i] >> CF_DENOISE_TABLE_SHIFT;
  }
  for (int i = 0; i < cells; i++)
    gains[i] = before[i];
  for (int i = 0; i < cells; i++)
    residuals[i] = strip->variance[entries[i]];
  for (int i = 0; i < cells; i++) {
    const float *s = sum + GUARD + i, *q = squares + GUARD + i;

    gains[i] = cf_denoise_gain (gains[i] * (1.0f / 255), s[-1] + 2 * s[0] + s[1],
        q[-1] + 2 * q[0] + q[1], residuals[i], least);
    residuals[i] *= gains[i] + lasting;
  }
}

/* Steps 1 and 2 for a row of cells. Only an @is_owned row is kept as history. */
CF_VECTORISED static void
update (Strip *strip, int row, bool is_owned)
{
  const CfDenoiseChannel *channel = strip->channel;
  const Input *input = &strip->input[row & 1];
  const TileRow *above = &strip->tiles[((row + 2) / 4 - 1) & 1];
  const TileRow *below = &strip->tiles[(row + 2) / 4 & 1];
  Row *rows = &strip->rows[row * 2 & 3];
  _Alignas(64) float gains[CELLS], residuals[CELLS], cell_means[CELLS];
  _Alignas(64) uint32_t means[2][CELLS];
  float weight = cf_denoise_tile_weight (row), limit = channel->blotch_limit;
  float step = strip->pass->step, amount = strip->pass->amount;
  float kept = strip->pass->kept - amount, offset = strip->pass->offset;
  int cells = strip->cells;

  find_gains (strip, row, gains, residuals);
#pragma GCC ivdep
  for (int i = 0; i < cells; i++) {
    float mean[4];

#pragma GCC unroll 4
    for (int n = 0; n < 4; n++)
      mean[n] =
          input->samples[n / 2][n % 2][i] + (gains[i] - 1) * input->differences[n / 2][n % 2][i];
    means[0][i] = (uint32_t) (int) (mean[0] + 0.5f) | (uint32_t) (int) (mean[1] + 0.5f) << 16;
    means[1][i] = (uint32_t) (int) (mean[2] + 0.5f) | (uint32_t) (int) (mean[3] + 0.5f) << 16;
    cell_means[i] = ((mean[0] + mean[1]) + (mean[2] + mean[3])) / 4;

    float change = cf_denoise_flatten (
        cf_denoise_mix_tiles ((CfDenoiseTile){ above->flatness[i], above->weighted_mean[i] },
            (CfDenoiseTile){ below->flatness[i], below->weighted_mean[i] }, weight),
        cell_means[i], residuals[i], limit, step);

#pragma GCC unroll 4
    for (int n = 0; n < 4; n++) {
      rows[n / 2].samples[n % 2][GUARD + i] = mean[n] + change;
      rows[n / 2].result[n % 2][i] =
          amount * (mean[n] + change) + (kept * input->samples[n / 2][n % 2][i] + offset);
    }
    strip->scale[i] = cf_denoise_window_scale (residuals[i]);
  }
  if (!is_owned)
    return;

  gsize start = (gsize) strip->left + 2 * (gsize) strip->first;
  uint8_t *restrict stored_gains =
      channel->after.gains + ((gsize) row * channel->columns + start) / 2;
  int first = strip->first, owned = strip->owned;

  for (int r = 0; r < 2; r++)
    memcpy (channel->after.means + ((gsize) row * 2 + r) * channel->columns + start,
        means[r] + first, owned * sizeof means[0][0]);
  for (int i = 0; i < owned; i++)
    stored_gains[i] = (uint8_t) (int) (gains[first + i] * 255);
  if (row % CF_DENOISE_TILE_CELLS == 0) {
    for (int i = 0; i < cells; i++) {
      strip->tile_sum[i] = strip->tile_low[i] = strip->tile_high[i] = cell_means[i];
      strip->tile_residuals[i] = residuals[i];
    }
    return;
  }
  for (int i = 0; i < cells; i++) {
    strip->tile_sum[i] += cell_means[i];
    strip->tile_low[i] = cf_min (strip->tile_low[i], cell_means[i]);
    strip->tile_high[i] = cf_max (strip->tile_high[i], cell_means[i]);
    strip->tile_residuals[i] += residuals[i];
  }
}

/* Step 3 for the windows between row @y and the one above it. */
CF_VECTORISED static void
shrink (Strip *strip, int y)
{
  Row *top = &strip->rows[(y - 1) & 3], *bottom = &strip->rows[y & 3];
  /* The windows that end in a cell's first column, and those that lie within it. */
  _Alignas(64) float across[2][CELLS + GUARD], left[2][CELLS + GUARD], right[2][CELLS + GUARD];
  float weight = strip->pass->amount / 16;
  int cells = strip->cells;

  for (int i = 0; i < cells; i++) {
    float sum[3], step[3];

#pragma GCC unroll 3
    for (int n = 0; n < 3; n++) {
      int column = (n + 1) % 2, cell = GUARD + i - (n == 0);

      sum[n] = top->samples[column][cell] + bottom->samples[column][cell];
      step[n] = top->samples[column][cell] - bottom->samples[column][cell];
    }
#pragma GCC unroll 2
    for (int n = 0; n < 2; n++) {
      CfDenoiseWindow window =
          cf_denoise_window (sum[n], step[n], sum[n + 1], step[n + 1], strip->scale[i]);

      across[n][i] = window.across;
      left[n][i] = window.left;
      right[n][i] = window.right;
    }
  }
  across[0][0] = right[0][0] = across[0][cells] = left[0][cells] = 0;
#pragma GCC ivdep
  for (int i = 0; i < cells; i++) {
#pragma GCC unroll 2
    for (int n = 0; n < 2; n++) {
      float both = across[!n][i + n] - across[n][i], apart = left[!n][i + n] + right[n][i];

      top->result[n][i] -= weight * (both + apart);
      bottom->result[n][i] -= weight * (both - apart);
    }
  }
}

CF_VECTORISED static void
take_result (const Strip *strip, int y, float *restrict line)
{
  const Row *row = &strip->rows[y & 3];
  const float *even = row->result[0] + strip->first, *odd = row->result[1] + strip->first;
  float scale = 1 / get_line_unit (&strip->pass->dst.format);

  for (gsize i = 0; i < (gsize) strip->owned; i++) {
    line[2 * i] = even[i] * scale;
    line[2 * i + 1] = odd[i] * scale;
  }
}

static void
read_row (Task *task, Strip *strips, int row)
{
  bool is_inside = row >= 0 && row < strips->channel->rows / 2;

  for (int r = 0; is_inside && r < 2; r++)
    load_line (task, strips, 2 * row + r);
  for (int c = 0; c < task->n_channels; c++) {
    int index = task->first_channel + c;

    if (is_inside)
      compare (&strips[c], row, task->lines[0][index], task->lines[1][index]);
    else
      memset (&strips[c].differences[row & 3], 0, sizeof (Differences));
  }
}

static void
write_line (Task *task, const Strip *strips, int y)
{
  if (y < 2 * task->top || y >= MIN (2 * task->bottom, strips->channel->height))
    return;
  for (int c = 0; c < task->n_channels; c++)
    take_result (&strips[c], y, task->lines[0][task->first_channel + c]);
  store_line (task, y);
}

static void
filter_row (const Task *task, Strip *strip, int row, bool is_first)
{
  bool is_owned = row >= task->top && row < task->bottom;

  if (is_first)
    spread_tiles (strip, (row + 2) / 4 - 1);
  if (is_first || row % 4 == 2)
    spread_tiles (strip, (row + 2) / 4);
  update (strip, row, is_owned);
  if (is_owned && row % 4 == 3)
    store_tiles (strip, row / 4);
  if (!is_first)
    shrink (strip, 2 * row);
  if (is_owned)
    shrink (strip, 2 * row + 1);
}

static void
run_task (Task *task)
{
  Strip strips[3];
  int rows = task->pass->channel[task->first_channel].rows / 2;
  int first = MAX (task->top - 1, 0), last = MIN (task->bottom, rows - 1);

  for (int c = 0; c < task->n_channels; c++)
    start_strip (&strips[c], task, task->first_channel + c);
  read_row (task, strips, first - 1);
  read_row (task, strips, first);
  for (int row = first; row <= last; row++) {
    read_row (task, strips, row + 1);
    for (int c = 0; c < task->n_channels; c++)
      filter_row (task, &strips[c], row, row == first);
    write_line (task, strips, 2 * row - 1);
    write_line (task, strips, 2 * row);
  }
  write_line (task, strips, 2 * last + 1);
}

static void
run_tasks (const void *data, int begin, int end, int worker)
{
  const Group *group = data;
  int width = group->pass->src.width, rows = group->pass->channel[group->first_channel].rows;

  for (int i = begin; i < end; i++) {
    int x = i % group->across * TASK_COLUMNS, y = i / group->across * TASK_ROWS;
    Task task = { group->pass, group->first_channel, group->n_channels, x,
      MIN (TASK_COLUMNS, width - x), MAX (x - MARGIN, 0), MIN (x + TASK_COLUMNS + MARGIN, width),
      y / 2, MIN (y + TASK_ROWS, rows) / 2 };

    run_task (&task);
  }
}

static void
run_group (const CfDenoisePass *pass, int first_channel, int n_channels, CfWorkers *workers)
{
  Group group = { pass, first_channel, n_channels, cf_divide_up (pass->src.width, TASK_COLUMNS) };

  cf_workers_run (workers,
      group.across * cf_divide_up (pass->channel[first_channel].rows, TASK_ROWS), 1, run_tasks,
      &group);
}

void
cf_denoise_filter_cpu (const CfDenoisePass *pass, CfWorkers *workers)
{
  const CfFormat *format = &pass->src.format;

  if (format->model == CF_MODEL_RGB || format->n_planes == 1) {
    run_group (pass, 0, cf_channel_count (format), workers);
  } else {
    run_group (pass, 0, 1, workers);
    run_group (pass, 1, 2, workers);
  }
}
