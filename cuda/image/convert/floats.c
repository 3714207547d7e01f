/* Any conversion on the CPU, through rows of floats that stay in the first cache. */
#include "image/convert/pass.h"
#include "image/strip.h"

/* A task works its way down spans of this many columns, and reads a little to either side. */
#define HALO 16
#define SPAN (CF_STRIP_WIDTH - 2 * HALO)
#define ROWS_PER_TASK 32

/* With room to repeat the samples at both ends. */
typedef struct {
  _Alignas(64) float before[16];
  float at[CF_STRIP_WIDTH + 16];
} Lane;

typedef struct {
  int y; /* -1 if there is none yet */
  Lane lane[4];
} Row;

typedef struct {
  const CfConvertPass *pass;
  int x, columns;  /* the pixels to make */
  int left, width; /* the pixels to read */
  /* A filter's taps are on three rows in a row, so row y has place y % 3. */
  Row chroma[3]; /* as in the source */
  Row pixels[3]; /* converted */
  Lane blended[4], shared[3];
  float dither[CF_DITHER_PERIOD][CF_DITHER_PERIOD];
} Span;

static void
repeat_ends (Lane *lane, int count)
{
  lane->before[G_N_ELEMENTS (lane->before) - 1] = lane->at[0];
  lane->at[count] = lane->at[count + 1] = lane->at[count + 2] = lane->at[count - 1];
}

/* From -1 on. */
static const float *
samples_from (const Lane *lane, int index)
{
  return (const float *) lane + G_N_ELEMENTS (lane->before) + index;
}

CF_VECTORISED static void
blend_rows (float *restrict out, const float *const rows[3], CfChromaTaps taps, int count)
{
  const float *a = rows[0], *b = rows[1], *c = rows[2];

  if (taps.weight[2] == 0) {
    for (int i = 0; i < count; i++)
      out[i] = taps.weight[0] * a[i] + taps.weight[1] * b[i];
  } else {
    for (int i = 0; i < count; i++)
      out[i] = taps.weight[0] * a[i] + taps.weight[1] * b[i] + taps.weight[2] * c[i];
  }
}

/* Makes @count samples on the grid @to. */
CF_VECTORISED static void
filter_across (
    float *restrict out, const Lane *in, CfSampleGrid from, CfSampleGrid to, size_t count)
{
  CfChromaTaps even = cf_chroma_taps (from, to, 0), odd = cf_chroma_taps (from, to, 1);
  const float *a = samples_from (in, even.first), *b = samples_from (in, odd.first);

  if (from.shift > to.shift) {
    for (size_t i = 0; i < (count + 1) / 2; i++) {
      out[2 * i] = even.weight[0] * a[i] + even.weight[1] * a[i + 1];
      out[2 * i + 1] = odd.weight[0] * b[i] + odd.weight[1] * b[i + 1];
    }
  } else if (from.shift < to.shift) {
    for (size_t i = 0; i < count; i++)
      out[i] =
          even.weight[0] * a[2 * i] + even.weight[1] * a[2 * i + 1] + even.weight[2] * a[2 * i + 2];
  } else {
    for (size_t i = 0; i < count; i++)
      out[i] = even.weight[0] * a[i] + even.weight[1] * a[i + 1];
  }
}

CF_VECTORISED static void
transform (Lane lane[3], const CfMatrix *by, int count)
{
  CfMatrix matrix = *by;

  for (int i = 0; i < count; i++) {
    CfRgb out = cf_matrix_apply (&matrix, (CfRgb){ lane[0].at[i], lane[1].at[i], lane[2].at[i] });

    lane[0].at[i] = out.r;
    lane[1].at[i] = out.g;
    lane[2].at[i] = out.b;
  }
}

CF_VECTORISED static void
fill (Lane *lane, float value, int count)
{
  for (int i = 0; i < count; i++)
    lane->at[i] = value;
}

CF_VECTORISED static void
scale (Lane *lane, float factor, int count)
{
  for (int i = 0; i < count; i++)
    lane->at[i] *= factor;
}

CF_VECTORISED static void
multiply_by_alpha (Lane lane[4], int count)
{
  for (int i = 0; i < count; i++) {
    lane[3].at[i] = cf_alpha_weight (lane[3].at[i]);
    lane[1].at[i] *= lane[3].at[i];
    lane[2].at[i] *= lane[3].at[i];
  }
}

CF_VECTORISED static void
divide_by_first (Lane lane[3], int count)
{
  for (int i = 0; i < count; i++) {
    float share = 1 / lane[0].at[i];

    lane[1].at[i] *= share;
    lane[2].at[i] *= share;
  }
}

CF_VECTORISED static void
add_dither (float *restrict samples, const float *restrict dither, int count)
{
  for (int i = 0; i < count; i += CF_DITHER_PERIOD) {
    for (int j = 0; j < CF_DITHER_PERIOD; j++)
      samples[i + j] += dither[j];
  }
}

/* Loads the planes from @first up to @end. */
static void
load (const Span *span, Row *row, int first, int end)
{
  float *lanes[4] = { row->lane[0].at, row->lane[1].at, row->lane[2].at, row->lane[3].at };

  for (int p = first; p < end; p++)
    cf_row_load (&span->pass->src, p, span->left, row->y, span->width, lanes);
}

static Row *
get_source_chroma (Span *span, int y)
{
  const CfFrame *src = &span->pass->src;

  y = CLAMP (y, 0, cf_frame_chroma_rows (src) - 1);

  Row *row = &span->chroma[y % 3];
  if (row->y != y) {
    row->y = y;
    load (span, row, src->format.component[1].plane, src->format.n_planes);
  }
  return row;
}

/* Filters lane @c of the rows that @get gives, from one siting to another, for row @y. */
static void
resample (
    Span *span, float *out, Row *(*get) (Span *, int), int c, CfSiting from, CfSiting to, int y)
{
  CfChromaTaps down = cf_chroma_taps (from.y, to.y, y);
  int count = cf_shift_up (span->width, from.x.shift);
  Lane *line = &get (span, down.first)->lane[c];

  if (down.weight[1] > 0) {
    const float *rows[3] = { line->at, get (span, down.first + 1)->lane[c].at,
      get (span, down.first + (down.weight[2] > 0 ? 2 : 1))->lane[c].at };

    line = &span->blended[c];
    blend_rows (line->at, rows, down, count);
  }
  repeat_ends (line, count);
  filter_across (out, line, from.x, to.x, cf_shift_up (span->width, to.x.shift));
}

static const CfSiting pixel_siting = { { 0, 0 }, { 0, 0 } };

static Row *
get_pixels (Span *span, int y)
{
  const CfConvertPass *pass = span->pass;
  const CfFormat *from = &pass->src.format;

  y = CLAMP (y, 0, pass->src.height - 1);

  Row *row = &span->pixels[pass->dst.format.y_shift ? y % 3 : 0];
  if (row->y == y)
    return row;
  row->y = y;
  load (span, row, 0, from->x_shift ? 1 : from->n_planes);
  for (int c = 1; c < 3; c++) {
    if (from->model == CF_MODEL_GRAY || (from->x_shift && pass->luma_is_direct))
      fill (&row->lane[c], 0, span->width);
    else if (from->x_shift)
      resample (span, row->lane[c].at, get_source_chroma, c, pass->src_chroma, pixel_siting, y);
  }
  transform (row->lane, &pass->matrix, span->width);
  if (pass->map.needed) {
    cf_color_map_rows (&pass->map, row->lane[0].at, row->lane[1].at, row->lane[2].at, span->width);
    transform (row->lane, &pass->after_map, span->width);
  }
  if (from->has_alpha && pass->dst.format.x_shift)
    multiply_by_alpha (row->lane, span->width);
  return row;
}

/* Row @y of subsampled chroma, in the last two of the span's shared lanes. */
static void
make_chroma (Span *span, int y)
{
  const CfConvertPass *pass = span->pass;
  int count = cf_shift_up (span->width, 1);

  if (pass->chroma_is_direct) {
    fill (&span->shared[0], 0, count);
    for (int c = 1; c < 3; c++)
      resample (
          span, span->shared[c].at, get_source_chroma, c, pass->src_chroma, pass->dst_chroma, y);
    transform (span->shared, &pass->matrix, count);
    return;
  }
  for (int c = 1; c < (pass->src.format.has_alpha ? 4 : 3); c++)
    resample (span, span->shared[c % 3].at, get_pixels, c, pixel_siting, pass->dst_chroma, y);
  if (pass->src.format.has_alpha)
    divide_by_first (span->shared, count);
}

static void
store_plane (const Span *span, int plane, int y, float *const lanes[4])
{
  const CfFormat *to = &span->pass->dst.format;

  for (int c = 0; span->pass->dithers && c < MIN (to->n_components, 3); c++) {
    if (to->component[c].plane == plane)
      add_dither (lanes[c], span->dither[y % CF_DITHER_PERIOD],
          cf_shift_up (span->columns, c ? to->x_shift : 0));
  }
  cf_row_store (&span->pass->dst, plane, span->x, y, span->columns, lanes);
}

static void
make_row (Span *span, int y)
{
  const CfConvertPass *pass = span->pass;
  const CfFormat *to = &pass->dst.format;
  int skip = span->x - span->left, chroma_y = y >> to->y_shift;
  bool has_chroma = !(y & to->y_shift) && chroma_y < cf_frame_chroma_rows (&pass->dst);

  if (has_chroma && to->x_shift)
    make_chroma (span, chroma_y);

  Lane *pixels = get_pixels (span, y)->lane, *chroma = to->x_shift ? span->shared : pixels;
  float *lanes[4] = { pixels[0].at + skip, chroma[1].at + (skip >> to->x_shift),
    chroma[2].at + (skip >> to->x_shift), pixels[3].at + skip };

  if (to->has_alpha && pass->src.format.has_alpha)
    scale (&pixels[3], pass->alpha_scale, span->width);
  else if (to->n_components == 4)
    fill (&pixels[3], (float) cf_format_max_value (to), span->width);
  for (int p = 0; p < (has_chroma ? to->n_planes : 1); p++)
    store_plane (span, p, p ? chroma_y : y, lanes);
}

static void
convert_bands (const void *data, int begin, int end, int worker)
{
  const CfConvertPass *pass = data;
  int halo = pass->src.format.x_shift || pass->dst.format.x_shift ? HALO : 0;
  Span span = { pass };

  for (int i = 0; i < CF_DITHER_PERIOD * CF_DITHER_PERIOD; i++)
    span.dither[i / CF_DITHER_PERIOD][i % CF_DITHER_PERIOD] =
        cf_dither (i % CF_DITHER_PERIOD, i / CF_DITHER_PERIOD);
  for (span.x = 0; span.x < pass->src.width; span.x += SPAN) {
    span.columns = MIN (SPAN, pass->src.width - span.x);
    span.left = MAX (span.x - halo, 0);
    span.width = MIN (SPAN + 2 * halo, pass->src.width - span.left);
    for (int i = 0; i < 3; i++)
      span.chroma[i].y = span.pixels[i].y = -1;
    for (int y = begin; y < end; y++)
      make_row (&span, y);
  }
}

void
cf_convert_floats (const CfConvertPass *pass, CfWorkers *workers)
{
  cf_workers_run (workers, pass->src.height, ROWS_PER_TASK, convert_bands, pass);
}
