/* Most conversions on the CPU. Samples stay integers, and in their frames where those are planar.
 * Each component of the output takes only the steps that it needs. */
#include "image/convert/lanes.h"

#include "image/copy.h"

#include <string.h>

/* A task works its way down spans of this many columns, and reads a little to either side. */
#define HALO 32
#define SPAN (CF_LANE_LENGTH - 2 * HALO)
#define PIXELS_PER_TASK 262144

/* For a lane, and the samples that repeat at its ends. */
typedef struct {
  _Alignas(64) uint16_t before[32];
  uint16_t at[CF_LANE_LENGTH + 32];
} Buffer;

/* A filter's taps are on three rows in a row, so row y has place y % 3. */
typedef struct {
  int y[3]; /* -1 if there is none yet */
  Buffer lane[3][4];
} Rows;

typedef struct {
  const CfConvertPass *pass;
  int x, columns;  /* the pixels to make */
  int left, width; /* the pixels to read */
  Rows unpacked;   /* the components of the source that are interleaved */
  Rows mapped;
  bool is_unpacked_to_dst[4]; /* straight to its plane there */
  Buffer line[3], filtered[3], result[4], spare;
  float dither[CF_DITHER_PERIOD + 1][CF_DITHER_LENGTH]; /* the last row is zeros */
} Span;

/* Row @y of component @c, from the span's left on. */
typedef CfLane (*GetFunc) (Span *span, int c, int y);

static const CfSiting pixel_siting = { { 0, 0 }, { 0, 0 } };

static CfLane
lane_of (const CfFormat *format, void *data)
{
  return (CfLane){ data, format->sample_bytes, format->shift, cf_format_max_value (format), 1 };
}

static CfLane
lane_of_sums (uint16_t *data, int unit)
{
  return (CfLane){ (uint8_t *) data, 2, 0, UINT16_MAX, unit };
}

static bool
is_chroma (int c)
{
  return c == 1 || c == 2;
}

static bool
is_planar (const CfFormat *format, int c)
{
  return format->component[c].step == format->sample_bytes;
}

static CfLane
get_source (Span *span, int c, int y)
{
  const CfFrame *src = &span->pass->src;
  const CfFormat *format = &src->format;
  int plane = format->component[c].plane;

  y = CLAMP (y, 0, (is_chroma (c) ? cf_frame_chroma_rows (src) : src->height) - 1);
  if (is_planar (format, c))
    return lane_of (
        format, cf_frame_address (src, c, span->left >> (is_chroma (c) ? format->x_shift : 0), y));

  uint8_t *lanes[4];
  for (int i = 0; i < 4; i++)
    lanes[i] = span->is_unpacked_to_dst[i]
        ? cf_frame_address (&span->pass->dst, i, span->x >> (i ? format->x_shift : 0), y)
        : (uint8_t *) span->unpacked.lane[y % 3][i].at;
  if (span->unpacked.y[y % 3] != y)
    cf_lanes_move_plane (src, plane, span->left, y, span->width, lanes, false);
  span->unpacked.y[y % 3] = y;
  return lane_of (format, lanes[c]);
}

/* Into the span's line for @c, with its ends repeated. */
static CfLane
filter_down (Span *span, GetFunc get, int c, CfSiting from, CfSampleGrid to, int y)
{
  CfChromaTaps taps = cf_chroma_taps (from.y, to, y);
  int count = cf_shift_up (span->width, from.x.shift);
  Buffer *line = &span->line[c];
  CfLane rows[3];

  for (int t = 0; t < 3; t++)
    rows[t] = t == 0 || taps.weight[t] > 0 ? get (span, c, taps.first + t) : rows[0];
  cf_lanes_filter_down (line->at, rows, taps, count);
  line->before[G_N_ELEMENTS (line->before) - 1] = line->at[0];
  line->at[count] = line->at[count + 1] = line->at[count - 1];
  return lane_of_sums (line->at, 8 * rows[0].unit);
}

static bool
is_same_grid (CfSampleGrid a, CfSampleGrid b)
{
  return a.shift == b.shift && a.offset == b.offset;
}

/* Row @y of component @c, moved from one siting to another. */
static CfLane
resite (Span *span, GetFunc get, int c, CfSiting from, CfSiting to, int y)
{
  if (is_same_grid (from.x, to.x) && is_same_grid (from.y, to.y))
    return get (span, c, y);

  CfLane line = filter_down (span, get, c, from, to.y, y);
  if (is_same_grid (from.x, to.x))
    return line;
  cf_lanes_filter_across (span->filtered[c].at, (uint16_t *) line.data, from.x, to.x,
      cf_shift_up (span->width, to.x.shift));
  return lane_of_sums (span->filtered[c].at, 4 * line.unit);
}

static CfLane
get_mapped (Span *span, int c, int y)
{
  const CfConvertPass *pass = span->pass;

  y = CLAMP (y, 0, pass->src.height - 1);

  Buffer *lane = span->mapped.lane[y % 3];
  CfLane in[3],
      out[3] = { lane_of (&pass->dst.format, lane[0].at), lane_of_sums (lane[1].at, 8),
        lane_of_sums (lane[2].at, 8) };

  if (span->mapped.y[y % 3] != y) {
    for (int i = 1; i < 3; i++)
      in[i] = pass->src.format.x_shift
          ? resite (span, get_source, i, pass->src_chroma, pixel_siting, y)
          : filter_down (span, get_source, i, pixel_siting, pixel_siting.y, y);
    in[0] = get_source (span, 0, y);
    cf_lanes_map (out, in, pass, span->width);
  }
  span->mapped.y[y % 3] = y;
  return out[c];
}

/* How a component of the output is made. */
typedef struct {
  float factors[4];
  int first, n_lanes; /* the components that it depends on */
} Recipe;

static Recipe
find_recipe (const CfConvertPass *pass, int c)
{
  const CfFormat *from = &pass->src.format, *to = &pass->dst.format;
  float gain = (float) cf_format_max_value (from) / (float) cf_format_max_value (to);
  Recipe recipe = { { 0 }, .n_lanes = 0 };

  if (c == 3)
    return from->has_alpha && to->has_alpha
        ? (Recipe){ { pass->alpha_scale }, 3, 1 }
        : (Recipe){ { 0, 0, 0, (float) cf_format_max_value (to) } };
  if (pass->map.needed)
    return (Recipe){ { 1 }, c, 1 };

  memcpy (recipe.factors, pass->matrix.m[c], sizeof recipe.factors);
  for (int i = MIN (from->n_components, 3) - 1; i >= 0; i--) {
    if (fabsf (recipe.factors[i]) * gain > 1e-5f) {
      recipe.first = i;
      recipe.n_lanes++;
    }
  }
  if (recipe.n_lanes == 1)
    recipe.factors[0] = recipe.factors[recipe.first];
  else if (is_chroma (c) && pass->chroma_is_direct)
    recipe.factors[0] = 0;
  return recipe;
}

static bool
keeps_values (const Recipe *recipe, CfLane in, CfLane out)
{
  return recipe->n_lanes == 1 && fabsf (recipe->factors[0] - 1) < 1e-6f &&
      fabsf (recipe->factors[3]) < 0.1f && in.bytes == 1 && out.bytes == 1;
}

static void
fill (CfLane lane, float value)
{
  int level = (int) (value + 0.5f);
  uint16_t samples = (uint16_t) (lane.bytes == 1 ? level * 0x101 : level << lane.shift);

  for (int i = 0; i < CF_LANE_LENGTH; i++)
    ((uint16_t *) lane.data)[i] = samples;
}

static CfLane
advance (CfLane lane, int samples)
{
  lane.data += (ptrdiff_t) samples * lane.bytes;
  return lane;
}

/* Makes row @y of component @c in @out, unless it lies ready elsewhere. Returns where it is. */
static uint8_t *
make_component (Span *span, const Recipe *recipe, int c, int y, CfLane out)
{
  const CfConvertPass *pass = span->pass;
  GetFunc get = pass->map.needed && c < 3 ? get_mapped : get_source;
  CfSiting to = is_chroma (c) ? pass->dst_chroma : pixel_siting;
  int skip = (span->x - span->left) >> to.x.shift, count = cf_shift_up (span->columns, to.x.shift);
  int n_lanes = recipe->n_lanes > 1 ? 3 : 1;
  CfLane in[3];

  if (recipe->n_lanes == 0)
    return (uint8_t *) span->result[c].at;
  for (int i = 0; i < n_lanes; i++) {
    int source = n_lanes == 1 ? recipe->first : i;
    CfSiting from = is_chroma (source) && get == get_source ? pass->src_chroma : pixel_siting;

    /* From 4:2:2 to 4:2:0, bytes are twice as quick. */
    if (is_same_grid (from.x, to.x) && from.y.shift < to.y.shift && to.y.offset == 0.5f &&
        keeps_values (recipe, get (span, source, 2 * y), out)) {
      cf_lanes_average (out.data, get (span, source, 2 * y).data + skip,
          get (span, source, 2 * y + 1).data + skip, count);
      return out.data;
    }
    /* Luma has no part in subsampled chroma, but a lane must stand in for it. */
    if (n_lanes == 3 && i == 0 && is_chroma (c) && pass->chroma_is_direct)
      continue;
    in[i] = advance (resite (span, get, source, from, to, y), skip);
  }
  if (n_lanes == 3 && is_chroma (c) && pass->chroma_is_direct)
    in[0] = in[1];
  if (keeps_values (recipe, in[0], out))
    return in[0].data;
  if (pass->src.format.depth == 8 && out.bytes == 1)
    cf_lanes_mix (out.data, in, n_lanes, recipe->factors, count);
  else
    cf_lanes_rescale (out, in[0], recipe->factors[0], recipe->factors[3],
        span->dither[pass->dithers && c < 3 ? y % CF_DITHER_PERIOD : CF_DITHER_PERIOD], count);
  return out.data;
}

static void
make_rgb (Span *span, int y, uint8_t *const rgb[3])
{
  const CfConvertPass *pass = span->pass;
  int skip = span->x - span->left;
  uint16_t *chroma[2];

  for (int c = 0; c < 2; c++)
    chroma[c] =
        (uint16_t *) filter_down (span, get_source, c + 1, pass->src_chroma, pixel_siting.y, y)
            .data;

  uint8_t *luma = get_source (span, 0, y).data + skip;
  if (span->columns % 2)
    luma = memcpy (span->spare.at, luma, span->columns);
  cf_lanes_to_rgb (
      rgb, luma, chroma[0] + skip / 2, chroma[1] + skip / 2, pass, (span->columns + 1) & ~1);
}

static void
make_plane_row (Span *span, const Recipe recipes[4], int plane, int y)
{
  const CfConvertPass *pass = span->pass;
  const CfFormat *from = &pass->src.format, *to = &pass->dst.format;
  int shift = plane ? to->x_shift : 0;
  uint8_t *row = cf_frame_address (&pass->dst, plane, span->x >> shift, y), *lanes[4];
  bool is_quick_rgb = from->x_shift && from->depth == 8 && to->model == CF_MODEL_RGB &&
      to->depth == 8 && !pass->map.needed;

  for (int c = 0; c < 4; c++)
    lanes[c] = (uint8_t *) span->result[c].at;
  if (is_quick_rgb && plane == 0)
    make_rgb (span, y, lanes);
  for (int c = 0; !is_quick_rgb && c < to->n_components; c++) {
    if (to->component[c].plane == plane)
      lanes[c] = make_component (
          span, &recipes[c], c, y, lane_of (to, is_planar (to, c) ? row : lanes[c]));
  }
  if (!is_planar (to, plane))
    cf_lanes_move_plane (&pass->dst, plane, span->x, y, span->columns, lanes, true);
  else if (lanes[plane] != row)
    memcpy (row, lanes[plane], (size_t) cf_shift_up (span->columns, shift) * to->sample_bytes);
}

/* Whether luma is a plane of bytes on both sides, and stays as it is. */
static bool
copies_luma (const CfConvertPass *pass)
{
  const CfFormat *from = &pass->src.format, *to = &pass->dst.format;
  Recipe recipe = find_recipe (pass, 0);

  return pass->luma_is_direct && is_planar (from, 0) && is_planar (to, 0) &&
      keeps_values (&recipe, lane_of (from, NULL), lane_of (to, NULL));
}

static void
convert_bands (const void *data, int begin, int end, int worker)
{
  const CfConvertPass *pass = data;
  const CfFormat *to = &pass->dst.format;
  g_autofree Span *memory = g_malloc (sizeof (Span) + 64);
  Span *span = (Span *) ((uint8_t *) memory + (-(uintptr_t) memory & 63));
  bool only_repacks = pass->src.format.depth == 8 && to->depth == 8 &&
      pass->src.format.full_range == to->full_range && pass->src.width % 2 == 0 &&
      pass->luma_is_direct && cf_convert_keeps_chroma_simple (pass);
  int halo = only_repacks ? 0 : HALO;
  bool has_luma = copies_luma (pass);
  Recipe recipes[4];

  span->pass = pass;
  memset (span->dither[CF_DITHER_PERIOD], 0, sizeof span->dither[0]);
  for (int y = 0; pass->dithers && y < CF_DITHER_PERIOD; y++) {
    for (int x = 0; x < CF_DITHER_LENGTH; x++)
      span->dither[y][x] = cf_dither (x, y);
  }
  for (int c = 0; c < 4; c++)
    span->is_unpacked_to_dst[c] = only_repacks && c < 3 && is_planar (to, c) &&
        (c == 0 ? pass->src.format.n_planes == 1 : pass->src.format.y_shift == to->y_shift);
  for (int c = 0; c < to->n_components; c++) {
    recipes[c] = find_recipe (pass, c);
    if (recipes[c].n_lanes == 0)
      fill (lane_of (to, span->result[c].at), recipes[c].factors[3]);
  }

  for (span->x = 0; span->x < pass->src.width; span->x += SPAN) {
    span->columns = MIN (SPAN, pass->src.width - span->x);
    span->left = MAX (span->x - halo, 0);
    span->width = MIN (span->x + SPAN + halo, pass->src.width) - span->left;
    for (int i = 0; i < 3; i++)
      span->unpacked.y[i] = span->mapped.y[i] = -1;
    for (int band = begin; band < end; band++) {
      for (int y = band << to->y_shift;
           !has_luma && y < MIN ((band + 1) << to->y_shift, pass->src.height); y++)
        make_plane_row (span, recipes, 0, y);
      for (int p = 1; p < to->n_planes && band < cf_frame_chroma_rows (&pass->dst); p++)
        make_plane_row (span, recipes, p, band);
    }
  }
}

bool
cf_convert_integers (const CfConvertPass *pass, CfWorkers *workers)
{
  const CfFormat *from = &pass->src.format, *to = &pass->dst.format;
  bool filters = to->x_shift && from->model != CF_MODEL_GRAY;

  if (from->big_endian || to->big_endian || (filters && (from->has_alpha || from->depth > 10)) ||
      (pass->map.needed && !cf_lanes_can_map (pass)))
    return false;
  for (int c = 0; c < to->n_components; c++) {
    Recipe recipe = find_recipe (pass, c);
    bool mixes =
        recipe.n_lanes > 1 || (recipe.n_lanes == 1 && fabsf (recipe.factors[0] - 1) > 1e-6f);

    if (from->depth > 8 || to->depth > 8 ? recipe.n_lanes > 1 : mixes && pass->is_precise)
      return false;
  }
  if (copies_luma (pass))
    cf_frame_copy_on_host (
        &(CfFrameCopy){ pass->dst, pass->src, { 1, 0, pass->src.height } }, workers);
  cf_workers_run (workers, cf_shift_up (pass->src.height, to->y_shift),
      cf_divide_up (PIXELS_PER_TASK, pass->src.width << to->y_shift), convert_bands, pass);
  return true;
}
