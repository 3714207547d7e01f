/* The common conversions between 8-bit formats on the CPU. Integers put two to four times as many
 * samples in a vector as floats do. */
#include "image/convert/pass.h"

#include <string.h>

#define SPAN 2048
#define PIXELS_PER_TASK 65536
/* Of a level, while RGB is summed. */
#define FRACTION_BITS 5

/* Room for the components of a span that do not lie in a plane of their own. */
typedef struct {
  _Alignas(64) uint8_t lane[4][SPAN + 64];
} Lanes;

CF_INLINE void
interleave_as (uint8_t *restrict row, uint8_t *const lanes[4], size_t groups, int ways, bool store)
{
  uint8_t *lane[4] = { lanes[0], lanes[1], lanes[2], lanes[3] };

#pragma GCC ivdep
  for (size_t i = 0; i < groups; i++) {
#pragma GCC unroll 4
    for (int way = 0; way < ways; way++) {
      if (store)
        row[i * ways + way] = lane[way][i];
      else
        lane[way][i] = row[i * ways + way];
    }
  }
}

CF_VECTORISED static void
split (uint8_t *row, uint8_t *const lanes[4], size_t groups, int ways)
{
  if (ways == 2)
    interleave_as (row, lanes, groups, 2, false);
  else if (ways == 3)
    interleave_as (row, lanes, groups, 3, false);
  else
    interleave_as (row, lanes, groups, 4, false);
}

CF_VECTORISED static void
merge (uint8_t *row, uint8_t *const lanes[4], size_t groups, int ways)
{
  if (ways == 2)
    interleave_as (row, lanes, groups, 2, true);
  else if (ways == 3)
    interleave_as (row, lanes, groups, 3, true);
  else
    interleave_as (row, lanes, groups, 4, true);
}

static bool
is_packed_yuv (const CfFormat *format)
{
  return format->n_planes == 1 && format->x_shift;
}

/* Finds the components of @columns pixels from (@x, @y), and unpacks those that are interleaved
 * into @room. The chroma of planar YUV is found only if @chroma_y is a row. */
static void
read_span (
    const CfFrame *frame, int x, int y, int chroma_y, int columns, Lanes *room, uint8_t *lanes[4])
{
  const CfFormat *format = &frame->format;
  const CfComponent *component = format->component;
  uint8_t *row = cf_frame_address (frame, 0, x, y) - component[0].offset, *ways[4] = { 0 };
  int chroma_columns = cf_shift_up (columns, format->x_shift);

  for (int c = 0; c < format->n_components; c++)
    ways[component[c].offset] = lanes[c] = room->lane[c];
  if (is_packed_yuv (format)) {
    ways[component[0].offset] = lanes[0];
    ways[1 - component[0].offset] = room->lane[3];
    split (row, ways, 2 * (size_t) chroma_columns, 2);
    ways[component[1].offset / 2] = lanes[1];
    ways[component[2].offset / 2] = lanes[2];
    split (room->lane[3], ways, chroma_columns, 2);
  } else if (format->n_planes == 1) {
    split (row, ways, columns, format->n_components);
  } else {
    lanes[0] = row;
    for (int c = 1; chroma_y >= 0 && format->n_planes == 3 && c < 3; c++)
      lanes[c] = cf_frame_address (frame, c, x >> format->x_shift, chroma_y);
    if (chroma_y >= 0 && format->n_planes == 2)
      split (cf_frame_address (frame, 1, x >> 1, chroma_y) - component[1].offset, ways,
          chroma_columns, 2);
  }
}

/* Writes the components that lie in @plane, of any format but packed YUV. */
static void
write_span (const CfFrame *frame, int plane, int x, int y, int columns, uint8_t *const lanes[4])
{
  const CfFormat *format = &frame->format;
  int shift = plane ? format->x_shift : 0, step = format->component[plane].step;
  uint8_t *row = cf_frame_address (frame, plane, x >> shift, y) - format->component[plane].offset;
  uint8_t *ways[4] = { 0 };

  for (int c = 0; c < format->n_components; c++) {
    if (format->component[c].plane == plane)
      ways[format->component[c].offset] = lanes[c];
  }
  if (step == 1)
    memcpy (row, lanes[plane], cf_shift_up (columns, shift));
  else
    merge (row, ways, cf_shift_up (columns, shift), step);
}

/* Halves round to even, so that colours do not drift. */
CF_VECTORISED static void
average (uint8_t *restrict mean, const uint8_t *a, const uint8_t *b, int count)
{
  for (int i = 0; i < count; i++) {
    uint8_t up = (uint8_t) ((a[i] + b[i] + 1) >> 1);

    mean[i] = (uint8_t) (up - ((a[i] ^ b[i]) & up & 1));
  }
}

/* For samples that keep their values. An item is the rows that share the output's chroma. */
static void
repack (const void *data, int begin, int end, int worker)
{
  const CfConvertPass *pass = data;
  const CfFrame *src = &pass->src, *dst = &pass->dst;
  bool averages = dst->format.y_shift > src->format.y_shift;
  Lanes room[2], spare;

  memset (spare.lane[3], 255, SPAN);
  for (int item = begin; item < end; item++) {
    for (int x = 0; x < src->width; x += SPAN) {
      int columns = MIN (SPAN, src->width - x), y = item << dst->format.y_shift;
      uint8_t *upper[4] = { 0 }, *lower[4] = { 0 };

      read_span (src, x, y, y >> src->format.y_shift, columns, &room[0], upper);
      if (!src->format.has_alpha || !dst->format.has_alpha)
        upper[3] = spare.lane[3];
      write_span (dst, 0, x, y, columns, upper);
      if (dst->format.y_shift && y + 1 < src->height) {
        read_span (src, x, y + 1, averages ? y + 1 : -1, columns, &room[1], lower);
        write_span (dst, 0, x, y + 1, columns, lower);
        for (int c = 1; averages && c < 3; c++) {
          average (spare.lane[c], upper[c], lower[c], cf_shift_up (columns, 1));
          upper[c] = spare.lane[c];
        }
      }
      for (int p = 1; p < dst->format.n_planes; p++)
        write_span (dst, p, x, item, columns, upper);
    }
  }
}

CF_INLINE int16_t
multiply_high (int16_t a, int16_t b)
{
  return (int16_t) ((a * b) >> 16);
}

/* Weights are whole eighths down, and quarters across. The result is chroma about zero, times 256.
 * Both rows have @count samples, of which the @made after the first @skip are spread out. */
CF_VECTORISED static void
spread_chroma (int16_t *restrict out, const uint8_t *upper, const uint8_t *lower, int count,
    int skip, int made, CfChromaTaps down, CfSampleGrid across)
{
  int16_t line[SPAN / 2 + 4];
  int16_t above = (int16_t) (down.weight[0] * 8), below = (int16_t) (8 - above);
  int16_t left = across.offset > 0 ? 8 : 0, right = across.offset > 0 ? 8 : 16;
  int16_t *from = line + skip;

  for (int i = 0; i < count; i++)
    line[i + 1] = (int16_t) (upper[i] * above + lower[i] * below - 128 * 8);
  line[0] = line[1];
  line[count + 1] = line[count];
  for (size_t i = 0; i < (size_t) made; i++) {
    out[2 * i] = (int16_t) (from[i] * left + from[i + 1] * (int16_t) (32 - left));
    out[2 * i + 1] = (int16_t) (from[i + 2] * right + from[i + 1] * (int16_t) (32 - right));
  }
}

/* The factors of YUV to RGB that are not zero. */
typedef struct {
  uint8_t luma, luma_fraction;
  int16_t v_in_red, u_in_green, v_in_green, u_in_blue, offset;
  int16_t white; /* as a constant, gcc would clip to it with a blend */
} Factors;

static Factors
find_factors (const CfMatrix *matrix)
{
  const float one = 1 << FRACTION_BITS, (*m)[4] = matrix->m;
  long luma = lrintf (m[0][0] * one * 256);

  /* The offset rounds, and makes up for what the products cut off. */
  return (Factors){ (uint8_t) (luma >> 8), (uint8_t) luma, (int16_t) lrintf (m[0][2] * one * 256),
    (int16_t) lrintf (m[1][1] * one * 256), (int16_t) lrintf (m[1][2] * one * 256),
    (int16_t) lrintf (m[2][1] * one * 256),
    (int16_t) lrintf ((cf_matrix_row (matrix, 0, 0, 128, 128) + 0.5f) * one + 1),
    (256 << FRACTION_BITS) - 1 };
}

CF_INLINE uint8_t
to_level (int16_t sum, int16_t white)
{
  const int16_t black = 0;

  sum = sum > black ? sum : black;
  sum = sum < white ? sum : white;
  return (uint8_t) (sum >> FRACTION_BITS);
}

CF_VECTORISED static void
mix_rgb (Lanes *restrict rgb, const uint8_t *luma, const int16_t *u, const int16_t *v, int count,
    const Factors *factors)
{
  Factors k = *factors;

  for (int i = 0; i < count; i++) {
    int16_t gray = (int16_t) (luma[i] * k.luma + (luma[i] * k.luma_fraction >> 8) + k.offset);

    rgb->lane[0][i] = to_level ((int16_t) (gray + multiply_high (v[i], k.v_in_red)), k.white);
    rgb->lane[1][i] = to_level (
        (int16_t) (gray + multiply_high (u[i], k.u_in_green) + multiply_high (v[i], k.v_in_green)),
        k.white);
    rgb->lane[2][i] = to_level ((int16_t) (gray + multiply_high (u[i], k.u_in_blue)), k.white);
  }
}

static void
subsampled_to_rgb (const void *data, int begin, int end, int worker)
{
  const CfConvertPass *pass = data;
  const CfFrame *src = &pass->src;
  Factors factors = find_factors (&pass->matrix);
  int last_row = cf_frame_chroma_rows (src) - 1;
  _Alignas(64) int16_t chroma[2][SPAN];
  Lanes room[2], rgb;
  uint8_t *result[4] = { rgb.lane[0], rgb.lane[1], rgb.lane[2], rgb.lane[3] };

  memset (rgb.lane[3], 255, SPAN);
  for (int y = begin; y < end; y++) {
    CfChromaTaps down = cf_chroma_taps (pass->src_chroma.y, cf_pixel_grid (), y);

    for (int x = 0; x < src->width; x += SPAN) {
      int columns = MIN (SPAN, src->width - x), left = MAX (x - 2, 0);
      int width = MIN (x + columns + 2, src->width) - left;
      uint8_t *upper[4] = { 0 }, *lower[4] = { 0 };

      read_span (src, left, y, CLAMP (down.first, 0, last_row), width, &room[0], upper);
      if (down.weight[1] > 0)
        read_span (src, left, y, MIN (down.first + 1, last_row), width, &room[1], lower);
      for (int c = 1; c < 3; c++)
        spread_chroma (chroma[c - 1], upper[c], down.weight[1] > 0 ? lower[c] : upper[c],
            cf_shift_up (width, 1), (x - left) / 2, cf_shift_up (columns, 1), down,
            pass->src_chroma.x);
      mix_rgb (&rgb, upper[0] + (x - left), chroma[0], chroma[1], columns, &factors);
      for (int p = 0; p < pass->dst.format.n_planes; p++)
        write_span (&pass->dst, p, x, y, columns, result);
    }
  }
}

bool
cf_convert_bytes (const CfConvertPass *pass, CfWorkers *workers)
{
  const CfFormat *from = &pass->src.format, *to = &pass->dst.format;
  bool keeps_values = from->model == to->model && from->full_range == to->full_range &&
      (to->model == CF_MODEL_RGB ||
          (pass->luma_is_direct && cf_convert_keeps_chroma_simple (pass) && !is_packed_yuv (to)));
  CfWorkFunc func = keeps_values                   ? repack
      : from->x_shift && to->model == CF_MODEL_RGB ? subsampled_to_rgb
                                                   : NULL;

  if (!func || from->sample_bytes != 1 || to->sample_bytes != 1 || pass->map.needed)
    return false;
  cf_workers_run (workers, cf_shift_up (pass->src.height, to->y_shift),
      cf_divide_up (PIXELS_PER_TASK, pass->src.width), func, pass);
  return true;
}
