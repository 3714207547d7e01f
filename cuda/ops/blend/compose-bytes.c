/* Modes and masks between two 8-bit frames of one format, on the CPU. 16-bit integers put twice as
 * many samples in a vector as floats do, and need far fewer steps to get there. */
#include "image/convert/lanes.h"
#include "ops/blend/compose.h"

#include <string.h>

#define LENGTH CF_LANE_LENGTH
/* Red, green and blue run from 0 to this. Levels have FRACTION_BITS, and weights WEIGHT_ONE. */
#define RGB_ONE 8191
#define FRACTION_BITS 5
#define WEIGHT_ONE 16384

/* A row of each component, where it lies in its frame or else unpacked. */
typedef struct {
  uint8_t *at[4];
  _Alignas(64) uint8_t unpacked[4][LENGTH];
} Lanes;

/* What a row of chroma adds to red, green and blue. */
typedef struct {
  _Alignas(64) int16_t at[3][LENGTH / 2];
} Terms;

typedef struct {
  const CfComposeJob *job;
  int x, columns;
  Lanes back, front, result;
  Terms back_terms, front_terms, sums;
  _Alignas(64) int16_t weights[2][LENGTH],
      shared_weights[LENGTH]; /* of subsampled chroma, or with alpha */
} Span;

CF_INLINE int16_t
least (int16_t a, int16_t b)
{
  return a < b ? a : b;
}

CF_INLINE int16_t
most (int16_t a, int16_t b)
{
  return a > b ? a : b;
}

CF_INLINE int16_t
product (int16_t a, int16_t b)
{
  return cf_multiply_high ((int16_t) (a * 4), (int16_t) (b * 2));
}

/* @one is RGB_ONE. */
CF_INLINE int16_t
apply_mode (CfBlendMode mode, int16_t back, int16_t front, int16_t one)
{
  switch (mode) {
    case CF_BLEND_ADD:
      return least ((int16_t) (back + front), one);
    case CF_BLEND_MULTIPLY:
      return product (back, front);
    case CF_BLEND_SCREEN:
      return (int16_t) (one - product ((int16_t) (one - back), (int16_t) (one - front)));
    case CF_BLEND_OVERLAY:
      return (int16_t) (back +
          product ((int16_t) (2 * front - one), least (back, (int16_t) (one - back))));
    case CF_BLEND_DIFFERENCE:
      return (int16_t) (most (back, front) - least (back, front));
    case CF_BLEND_LIGHTEN:
      return most (back, front);
    default:
      return least (back, front);
  }
}

/* From a level towards one with a fraction, to which it adds half a level. */
CF_INLINE uint16_t
mix (uint16_t back, int16_t blended, int16_t weight)
{
  int16_t from = (int16_t) (back << FRACTION_BITS);

  return (uint16_t) (from + cf_multiply_high ((int16_t) ((blended - from) * 4), weight) +
      (1 << (FRACTION_BITS - 1)));
}

CF_INLINE int16_t
to_rgb (uint16_t level)
{
  return (int16_t) ((uint16_t) (level * 257) >> 3);
}

CF_INLINE void
blend_lane_as (uint8_t *out, const uint8_t *back, const uint8_t *front, const int16_t *weights,
    int count, CfBlendMode mode)
{
  int16_t one = (int16_t) cf_hide (RGB_ONE);

#pragma GCC ivdep
  for (int i = 0; i < count; i++) {
    int16_t blended = (int16_t) (front[i] << FRACTION_BITS);

    if (mode != CF_BLEND_NORMAL) {
      blended = apply_mode (mode, to_rgb (back[i]), to_rgb (front[i]), one);
      blended = (int16_t) (blended - (blended >> 8));
    }
    out[i] = (uint8_t) (mix (back[i], blended, weights[i]) >> FRACTION_BITS);
  }
}

/* Constant arguments give each mode a vector loop of its own. */
#define FOR_MODE(mode, function, ...) \
  ((mode) == CF_BLEND_ADD                 ? function (__VA_ARGS__, CF_BLEND_ADD) \
          : (mode) == CF_BLEND_MULTIPLY   ? function (__VA_ARGS__, CF_BLEND_MULTIPLY) \
          : (mode) == CF_BLEND_SCREEN     ? function (__VA_ARGS__, CF_BLEND_SCREEN) \
          : (mode) == CF_BLEND_OVERLAY    ? function (__VA_ARGS__, CF_BLEND_OVERLAY) \
          : (mode) == CF_BLEND_DIFFERENCE ? function (__VA_ARGS__, CF_BLEND_DIFFERENCE) \
          : (mode) == CF_BLEND_LIGHTEN    ? function (__VA_ARGS__, CF_BLEND_LIGHTEN) \
                                          : function (__VA_ARGS__, CF_BLEND_DARKEN))

CF_VECTORISED static void
blend_lane (Span *span, int c, const int16_t *weights, int count)
{
  uint8_t *out = span->result.at[c], *back = span->back.at[c], *front = span->front.at[c];

  if (span->job->mode == CF_BLEND_NORMAL)
    blend_lane_as (out, back, front, weights, count, CF_BLEND_NORMAL);
  else
    FOR_MODE (span->job->mode, blend_lane_as, out, back, front, weights, count);
}

CF_INLINE int16_t
round_to_short (float value)
{
  return (int16_t) lrintf (value);
}

CF_VECTORISED static void
find_terms (Terms *restrict terms, const Lanes *lanes, const CfMatrix *matrix, int count)
{
  const float scale = RGB_ONE * 256.0f, (*m)[4] = matrix->m;
  int16_t v_in_red = round_to_short (m[0][2] * scale), u_in_blue = round_to_short (m[2][1] * scale);
  int16_t u_in_green = round_to_short (m[1][1] * scale);
  int16_t v_in_green = round_to_short (m[1][2] * scale);
  /* It makes up for what the products cut off. */
  int16_t black = round_to_short (cf_matrix_row (matrix, 0, 0, 128, 128) * RGB_ONE + 1);
  const uint8_t *us = lanes->at[1], *vs = lanes->at[2];

  for (int i = 0; i < count; i++) {
    int16_t u = (int16_t) ((us[i] - 128) * 256), v = (int16_t) ((vs[i] - 128) * 256);

    terms->at[0][i] = (int16_t) (black + cf_multiply_high (v, v_in_red));
    terms->at[1][i] =
        (int16_t) (black + cf_multiply_high (u, u_in_green) + cf_multiply_high (v, v_in_green));
    terms->at[2][i] = (int16_t) (black + cf_multiply_high (u, u_in_blue));
  }
}

/* A row of the matrix from RGB, for four times its values. */
typedef struct {
  int16_t factor[3], offset;
} Factors;

CF_INLINE Factors
find_factors (const CfMatrix *from_rgb, int row)
{
  const float *m = from_rgb->m[row], scale = 65536.0f * (1 << FRACTION_BITS) / (4 * RGB_ONE);

  return (Factors){ { round_to_short (m[0] * scale), round_to_short (m[1] * scale),
                        round_to_short (m[2] * scale) },
    round_to_short (m[3] * (1 << FRACTION_BITS) + 1.5f) };
}

/* Makes a row of luma, and adds its blended colours to the sums, which keep the bits in @kept. The
 * two pixels of a chroma sample are the bytes of one word, so that nothing is shuffled. */
CF_INLINE void
blend_luma_as (Span *span, int16_t kept, CfBlendMode mode)
{
  const CfPair *back = (CfPair *) span->back.at[0], *front = (CfPair *) span->front.at[0];
  CfPair *out = (CfPair *) span->result.at[0];
  uint16_t gain = (uint16_t) round_to_short (span->job->to_rgb.m[0][0] * RGB_ONE * 256);
  int16_t zero = (int16_t) cf_hide (0), one = (int16_t) cf_hide (RGB_ONE);
  int16_t weight = span->weights[0][0];
  Factors luma = find_factors (&span->job->from_rgb, 0);
  int count = span->columns / 2;

#pragma GCC ivdep
  for (int i = 0; i < count; i++) {
    uint16_t below = back[i], above = front[i], result = 0;
    int16_t sums[3];

#pragma GCC unroll 2
    for (int odd = 0; odd < 2; odd++) {
      uint16_t own = odd ? below & 0xff00 : (uint16_t) (below << 8);
      uint16_t other = odd ? above & 0xff00 : (uint16_t) (above << 8);
      int16_t b = (int16_t) ((uint32_t) own * gain >> 16),
              f = (int16_t) ((uint32_t) other * gain >> 16);
      int16_t level = luma.offset;

#pragma GCC unroll 3
      for (int c = 0; c < 3; c++) {
        int16_t blended =
            apply_mode (mode, least (most ((int16_t) (b + span->back_terms.at[c][i]), zero), one),
                least (most ((int16_t) (f + span->front_terms.at[c][i]), zero), one), one);

        sums[c] = (int16_t) ((odd ? sums[c] : span->sums.at[c][i] & kept) + blended);
        level = (int16_t) (level + cf_multiply_high ((int16_t) (blended * 4), luma.factor[c]));
      }

      uint16_t mixed = mix (own >> 8, level, weight);
      result |= odd ? (uint16_t) (mixed << (8 - FRACTION_BITS)) & 0xff00 : mixed >> FRACTION_BITS;
    }
#pragma GCC unroll 3
    for (int c = 0; c < 3; c++)
      span->sums.at[c][i] = sums[c];
    out[i] = result;
  }
}

CF_VECTORISED static void
blend_luma (Span *span, bool is_second_row)
{
  FOR_MODE (span->job->mode, blend_luma_as, span, is_second_row ? -1 : 0);
}

/* From the sums of @rows rows. */
CF_VECTORISED static void
blend_chroma (Span *span, int c, int rows)
{
  Factors k = find_factors (&span->job->from_rgb, c);
  int16_t weight = span->weights[0][0], times = (int16_t) (2 / rows);
  int16_t white = (int16_t) cf_hide (255 << FRACTION_BITS);
  uint8_t *out = span->result.at[c], *back = span->back.at[c];
  int count = span->columns / 2;

#pragma GCC ivdep
  for (int i = 0; i < count; i++) {
    int16_t level = k.offset;

#pragma GCC unroll 3
    for (int j = 0; j < 3; j++)
      level = (int16_t) (level +
          cf_multiply_high ((int16_t) (span->sums.at[j][i] * times), k.factor[j]));
    out[i] = (uint8_t) (mix (back[i], least (level, white), weight) >> FRACTION_BITS);
  }
}

CF_VECTORISED static void
find_weights (Span *span, int y)
{
  const CfComposeJob job = *span->job;
  int rows = 1 << job.src.format.y_shift, x = span->x, columns = span->columns;
  const int16_t *upper = span->weights[0], *lower = span->weights[rows - 1];

  for (int r = 0; r < rows; r++) {
    for (int i = 0; i < columns; i++)
      span->weights[r][i] =
          (int16_t) (cf_compose_weight (&job, (float) (x + i), (float) (y + r)) * WEIGHT_ONE +
              0.5f);
  }
  for (ptrdiff_t i = 0; job.src.format.x_shift && i < columns / 2; i++)
    span->shared_weights[i] =
        (int16_t) ((upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1]) >> 2);
}

/* Weights the overlay by its own alpha. False unless the frame is opaque. */
CF_VECTORISED static bool
apply_alpha (Span *span)
{
  const uint8_t *back = span->back.at[3], *front = span->front.at[3];
  int columns = span->columns;
  uint8_t all = 255;

#pragma GCC ivdep
  for (int i = 0; i < columns; i++) {
    all &= back[i];
    span->shared_weights[i] =
        (int16_t) ((uint32_t) (uint16_t) (front[i] * 257) * (uint16_t) (span->weights[0][i] + 1) >>
            16);
  }
  return all == 255;
}

static void
point_lanes (Span *span, Lanes *lanes, const CfFrame *frame, int plane, int y)
{
  for (int c = 0; c < frame->format.n_components; c++) {
    if (frame->format.component[c].plane == plane)
      lanes->at[c] = frame->format.component[c].step > 1
          ? lanes->unpacked[c]
          : cf_frame_address (frame, c, span->x >> (c ? frame->format.x_shift : 0), y);
  }
}

static void
read_plane (Span *span, int plane, int y)
{
  const CfComposeJob *job = span->job;

  point_lanes (span, &span->back, &job->src, plane, y);
  point_lanes (span, &span->front, &job->overlay, plane, y);
  point_lanes (span, &span->result, &job->dst, plane, y);
  if (job->src.format.component[plane].step == 1)
    return;
  cf_lanes_move_plane (&job->src, plane, span->x, y, span->columns, span->back.at, false);
  cf_lanes_move_plane (&job->overlay, plane, span->x, y, span->columns, span->front.at, false);
  span->result.at[3] = span->back.at[3];
}

static void
write_plane (Span *span, int plane, int y)
{
  if (span->job->dst.format.component[plane].step > 1)
    cf_lanes_move_plane (&span->job->dst, plane, span->x, y, span->columns, span->result.at, true);
}

/* The rows that share their chroma. False, with nothing done, if the frame is not opaque there. */
static bool
compose_band (Span *span, int band)
{
  const CfComposeJob *job = span->job;
  const CfFormat *format = &job->src.format;
  int rows = 1 << format->y_shift, y = band * rows;
  int chroma_columns = span->columns >> format->x_shift;
  bool goes_through_rgb = format->x_shift && job->mode != CF_BLEND_NORMAL;

  for (int p = 0; p < format->n_planes; p++)
    read_plane (span, p, p ? band : y);
  if (format->has_alpha && !apply_alpha (span))
    return false;
  if (goes_through_rgb) {
    find_terms (&span->back_terms, &span->back, &job->to_rgb, chroma_columns);
    find_terms (&span->front_terms, &span->front, &job->to_rgb, chroma_columns);
  }
  for (int r = 0; r < rows; r++) {
    if (r > 0)
      read_plane (span, 0, y + r);
    if (goes_through_rgb)
      blend_luma (span, r > 0);
    else
      blend_lane (
          span, 0, format->has_alpha ? span->shared_weights : span->weights[r], span->columns);
  }
  for (int c = 1; c < MIN (format->n_components, 3); c++) {
    if (goes_through_rgb)
      blend_chroma (span, c, rows);
    else
      blend_lane (span, c,
          format->x_shift || format->has_alpha ? span->shared_weights : span->weights[0],
          chroma_columns);
  }
  for (int p = 0; p < format->n_planes; p++)
    write_plane (span, p, band);
  return true;
}

bool
cf_compose_suits_bytes (const CfComposeJob *job)
{
  const CfFormat *format = &job->src.format;
  bool is_masked = job->mask.per_column != 0 || job->mask.per_row != 0;

  if (job->front != CF_FRONT_SAME || format->depth != 8 || job->covered.width != job->src.width ||
      job->covered.height != job->src.height || (job->src.width & format->x_shift) ||
      (job->src.height & format->y_shift))
    return false;
  return job->mode == CF_BLEND_NORMAL ||
      (format->model == CF_MODEL_YUV ? format->x_shift && !is_masked : format->full_range);
}

void
cf_compose_bytes (const void *data, int begin, int end, int worker)
{
  const CfComposeJob *job = data;
  int y_shift = job->src.format.y_shift;
  Span span;

  span.job = job;
  for (span.x = 0; span.x < job->src.width; span.x += LENGTH) {
    span.columns = MIN (LENGTH, job->src.width - span.x);
    for (int band = begin; band < end; band++) {
      if (band == begin || job->mask.per_row != 0)
        find_weights (&span, band << y_shift);
      if (!compose_band (&span, band))
        cf_compose_floats (job, span.x, band, span.columns);
    }
  }
}
