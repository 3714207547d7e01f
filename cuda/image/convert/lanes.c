#include "image/convert/lanes.h"

#include "image/convert/threes.h"

/* Of a level, while RGB is summed. */
#define FRACTION_BITS 5
#define WHITE ((256 << FRACTION_BITS) - 1)

CF_INLINE int
get (CfLane lane, size_t i, int bytes)
{
  return bytes == 1 ? lane.data[i] : ((const CfPair *) lane.data)[i];
}

CF_INLINE void
put (uint8_t *data, size_t i, int bytes, int sample)
{
  if (bytes == 1)
    data[i] = (uint8_t) sample;
  else
    ((CfPair *) data)[i] = (uint16_t) sample;
}

CF_INLINE void
interleave_as (
    uint8_t *row, uint8_t *const lanes[4], size_t groups, int ways, int bytes, bool store)
{
  uint8_t *lane[4] = { lanes[0], lanes[1], lanes[2], lanes[3] };

#pragma GCC ivdep
  for (size_t i = 0; i < groups; i++) {
#pragma GCC unroll 4
    for (int way = 0; way < ways; way++) {
      if (store)
        put (row, i * ways + way, bytes, get ((CfLane){ lane[way] }, i, bytes));
      else
        put (lane[way], i, bytes, get ((CfLane){ row }, i * ways + way, bytes));
    }
  }
}

CF_INLINE void
interleave_threes (uint8_t *row, uint8_t *const lanes[4], size_t groups, bool store)
{
  uint8_t *first = lanes[0], *second = lanes[1], *third = lanes[2];
  size_t done = CF_LANES > 4 ? groups / CF_THREES * CF_THREES : 0;

  for (size_t i = 0; i < done; i += CF_THREES) {
    if (store)
      cf_threes_merge (row + 3 * i, first + i, second + i, third + i);
    else
      cf_threes_split (row + 3 * i, first + i, second + i, third + i);
  }
  interleave_as (row + 3 * done, (uint8_t *[4]){ first + done, second + done, third + done },
      groups - done, 3, 1, store);
}

/* Here and below, constant arguments give each case a vector loop of its own. */
CF_INLINE void
interleave (uint8_t *row, uint8_t *const lanes[4], size_t groups, int ways, int bytes, bool store)
{
  if (bytes == 2 && ways == 2)
    interleave_as (row, lanes, groups, 2, 2, store);
  else if (bytes == 2)
    interleave_as (row, lanes, groups, 4, 2, store);
  else if (ways == 2)
    interleave_as (row, lanes, groups, 2, 1, store);
  else if (ways == 3)
    interleave_threes (row, lanes, groups, store);
  else
    interleave_as (row, lanes, groups, 4, 1, store);
}

CF_VECTORISED static void
split (uint8_t *row, uint8_t *const lanes[4], size_t groups, int ways, int bytes)
{
  interleave (row, lanes, groups, ways, bytes, false);
}

CF_VECTORISED static void
merge (uint8_t *row, uint8_t *const lanes[4], size_t groups, int ways, int bytes)
{
  interleave (row, lanes, groups, ways, bytes, true);
}

void
cf_lanes_move_plane (
    const CfFrame *frame, int plane, int x, int y, int columns, uint8_t *const lanes[4], bool store)
{
  const CfFormat *format = &frame->format;
  const CfComponent *component = format->component;
  int shift = plane ? format->x_shift : 0, bytes = format->sample_bytes;
  uint8_t *row = cf_frame_address (frame, plane, x >> shift, y) - component[plane].offset;
  uint8_t *ways[4] = { 0 };

  if (format->n_planes == 1 && format->x_shift) {
    size_t pairs = cf_shift_up (columns, 1);
    _Alignas(64) uint8_t chroma[CF_LANE_LENGTH];
    uint8_t *halves[4] = { 0 };

    halves[component[0].offset] = lanes[0];
    halves[1 - component[0].offset] = chroma;
    ways[component[1].offset / 2] = lanes[1];
    ways[component[2].offset / 2] = lanes[2];
    if (store) {
      merge (chroma, ways, pairs, 2, 1);
      merge (row, halves, columns, 2, 1);
      /* The luma after an odd width is padding. */
      if (columns % 2)
        row[2 * columns + 1 - component[0].offset] = chroma[columns];
    } else {
      split (row, halves, 2 * pairs, 2, 1);
      split (chroma, ways, pairs, 2, 1);
    }
    return;
  }
  for (int c = 0; c < format->n_components; c++) {
    if (component[c].plane == plane)
      ways[component[c].offset / bytes] = lanes[c];
  }
  (store ? merge : split) (
      row, ways, cf_shift_up (columns, shift), component[plane].step / bytes, bytes);
}

CF_VECTORISED void
cf_lanes_average (uint8_t *restrict mean, const uint8_t *a, const uint8_t *b, int count)
{
  for (int i = 0; i < count; i++) {
    uint8_t up = (uint8_t) ((a[i] + b[i] + 1) >> 1);

    mean[i] = (uint8_t) (up - ((a[i] ^ b[i]) & up & 1));
  }
}

CF_INLINE void
filter_down_as (uint16_t *restrict out, const CfLane rows[3], CfChromaTaps taps, int count,
    int n_taps, int bytes, int shift)
{
  CfLane row[3] = { rows[0], rows[1], rows[2] };
  uint16_t weight[3], mask = (uint16_t) rows[0].max;

  for (int t = 0; t < 3; t++)
    weight[t] = (uint16_t) (taps.weight[t] * 8);
  for (int i = 0; i < count; i++) {
    uint16_t sum = 0;

#pragma GCC unroll 3
    for (int t = 0; t < n_taps; t++) {
      uint16_t sample = (uint16_t) get (row[t], i, bytes);

      sum += (uint16_t) (bytes == 1 ? sample : (uint16_t) (sample >> shift) & mask) * weight[t];
    }
    out[i] = sum;
  }
}

CF_VECTORISED void
cf_lanes_filter_down (uint16_t *out, const CfLane rows[3], CfChromaTaps taps, int count)
{
  if (rows[0].bytes == 1 && taps.weight[2] == 0)
    filter_down_as (out, rows, taps, count, 2, 1, 0);
  else if (rows[0].bytes == 1)
    filter_down_as (out, rows, taps, count, 3, 1, 0);
  else if (taps.weight[2] == 0 && rows[0].shift == 0)
    filter_down_as (out, rows, taps, count, 2, 2, 0);
  else
    filter_down_as (out, rows, taps, count, 3, 2, rows[0].shift);
}

CF_VECTORISED void
cf_lanes_filter_across (
    uint16_t *restrict out, const uint16_t *in, CfSampleGrid from, CfSampleGrid to, int count)
{
  CfChromaTaps even = cf_chroma_taps (from, to, 0), odd = cf_chroma_taps (from, to, 1);
  const uint16_t *a = in + even.first, *b = in + odd.first;
  uint16_t v[3], w[3];

  for (int t = 0; t < 3; t++) {
    v[t] = (uint16_t) (even.weight[t] * 4);
    w[t] = (uint16_t) (odd.weight[t] * 4);
  }
  if (from.shift > to.shift) {
    for (size_t i = 0; i < ((size_t) count + 1) / 2; i++) {
      out[2 * i] = (uint16_t) (v[0] * a[i] + v[1] * a[i + 1]);
      out[2 * i + 1] = (uint16_t) (w[0] * b[i] + w[1] * b[i + 1]);
    }
  } else if (from.shift < to.shift) {
    for (size_t i = 0; i < (size_t) count; i++)
      out[i] = (uint16_t) (v[0] * a[2 * i] + v[1] * a[2 * i + 1] + v[2] * a[2 * i + 2]);
  } else {
    for (size_t i = 0; i < (size_t) count; i++)
      out[i] = (uint16_t) (v[0] * a[i] + v[1] * a[i + 1]);
  }
}

CF_INLINE void
rescale_as (CfLane out, CfLane in, float factor, float offset, const float *dither, size_t count,
    int out_bytes, int in_bytes)
{
  int mask = in.max << in.shift, lowest = cf_hide (0);

  for (size_t start = 0; start < count; start += CF_DITHER_LENGTH) {
    size_t end = MIN (start + CF_DITHER_LENGTH, count);

#pragma GCC ivdep
    for (size_t i = start; i < end; i++) {
      int sample = get (in, i, in_bytes) & (in_bytes == 1 ? 255 : mask);
      int level = (int) (factor * (float) sample + (dither[i - start] + offset));

      level = MIN (MAX (level, lowest), out.max);
      put (out.data, i, out_bytes, out_bytes == 1 ? level : level << out.shift);
    }
  }
}

CF_VECTORISED void
cf_lanes_rescale (CfLane out, CfLane in, float factor, float offset, const float *dither, int count)
{
  factor /= (float) (in.unit << in.shift);
  if (out.bytes == 1)
    rescale_as (out, in, factor, offset + 0.5f, dither, count, 1, 2);
  else if (in.bytes == 1)
    rescale_as (out, in, factor, offset + 0.5f, dither, count, 2, 1);
  else
    rescale_as (out, in, factor, offset + 0.5f, dither, count, 2, 2);
}

/* For a sample that is 256 times its level, less 128. */
CF_INLINE int16_t
to_factor (float value)
{
  return (int16_t) lrintf (value * (256 << FRACTION_BITS));
}

/* It rounds, and makes up for what the products cut off. */
CF_INLINE int16_t
to_offset (float value, int products)
{
  return (int16_t) lrintf ((value + 0.5f) * (1 << FRACTION_BITS) + (float) (products - 1) / 2);
}

CF_INLINE int16_t
clip (int16_t sum, int16_t black, int16_t white)
{
  sum = sum > black ? sum : black;
  return sum < white ? sum : white;
}

CF_INLINE void
mix_as (uint8_t *out, const CfLane *in, const float factors[4], size_t count, int first_bytes,
    int other_bytes)
{
  const int n_lanes = other_bytes ? 3 : 1;
  int16_t black = (int16_t) cf_hide (0), white = (int16_t) cf_hide (WHITE), factor[3];
  uint16_t scale[3];
  float middle = factors[3];
  CfLane lane[3];

  for (int c = 0; c < n_lanes; c++) {
    lane[c] = in[c];
    scale[c] = (uint16_t) (256 / in[c].unit);
    factor[c] = to_factor (factors[c]);
    middle += 128 * factors[c];
  }

  int16_t offset = to_offset (middle, n_lanes);
#pragma GCC ivdep
  for (size_t i = 0; i < count; i++) {
    int16_t sum = offset;

#pragma GCC unroll 3
    for (int c = 0; c < n_lanes; c++) {
      uint16_t sample = (uint16_t) get (lane[c], i, c ? other_bytes : first_bytes);

      sum = (int16_t) (sum +
          cf_multiply_high ((int16_t) ((uint16_t) (sample * scale[c]) ^ 0x8000), factor[c]));
    }
    out[i] = (uint8_t) (clip (sum, black, white) >> FRACTION_BITS);
  }
}

CF_VECTORISED void
cf_lanes_mix (uint8_t *out, const CfLane *in, int n_lanes, const float factors[4], int count)
{
  if (n_lanes == 1 && in[0].bytes == 1)
    mix_as (out, in, factors, count, 1, 0);
  else if (n_lanes == 1)
    mix_as (out, in, factors, count, 2, 0);
  else if (in[1].bytes == 1)
    mix_as (out, in, factors, count, 1, 1);
  else if (in[0].bytes == 1)
    mix_as (out, in, factors, count, 1, 2);
  else
    mix_as (out, in, factors, count, 2, 2);
}

/* The two pixels of a chroma sample are the bytes of one word, so that nothing is shuffled. */
CF_INLINE void
to_rgb_as (uint8_t *const rgb[3], const uint8_t *luma, const uint16_t *u, const uint16_t *v,
    const CfMatrix *matrix, int count, bool is_cosited)
{
  const float (*m)[4] = matrix->m;
  uint16_t gain = (uint16_t) to_factor (m[0][0]);
  int16_t v_in_red = to_factor (m[0][2]), u_in_green = to_factor (m[1][1]);
  int16_t v_in_green = to_factor (m[1][2]), u_in_blue = to_factor (m[2][1]);
  int16_t offset = to_offset (cf_matrix_row (matrix, 0, 0, 128, 128), 3);
  int16_t black = (int16_t) cf_hide (0), white = (int16_t) cf_hide (WHITE);
  CfPair *out[3] = { (CfPair *) rgb[0], (CfPair *) rgb[1], (CfPair *) rgb[2] };

#pragma GCC ivdep
  for (ptrdiff_t i = 0; i < count / 2; i++) {
    uint16_t pair = ((const CfPair *) luma)[i], result[3] = { 0 };

#pragma GCC unroll 2
    for (int odd = 0; odd < 2; odd++) {
      uint16_t scaled = odd ? pair & 0xff00 : (uint16_t) (pair << 8);
      int16_t gray = (int16_t) ((uint16_t) ((uint32_t) scaled * gain >> 16) + offset), chroma[2];

#pragma GCC unroll 2
      for (int c = 0; c < 2; c++) {
        const uint16_t *near = (c ? v : u) + i;
        uint16_t own = (uint16_t) (*near * 32 - 128 * 256);
        uint16_t step = (uint16_t) (near[odd ? 1 : -1] - *near);

        chroma[c] = (int16_t) (own + (uint16_t) (step * (is_cosited ? 16 * odd : 8)));
      }

      int16_t sums[3] = { (int16_t) (gray + cf_multiply_high (chroma[1], v_in_red)),
        (int16_t) (gray + cf_multiply_high (chroma[0], u_in_green) +
            cf_multiply_high (chroma[1], v_in_green)),
        (int16_t) (gray + cf_multiply_high (chroma[0], u_in_blue)) };
#pragma GCC unroll 3
      for (int c = 0; c < 3; c++) {
        uint16_t clipped = (uint16_t) clip (sums[c], black, white);

        result[c] |= odd ? (uint16_t) (clipped << (8 - FRACTION_BITS)) & 0xff00
                         : (uint16_t) (clipped >> FRACTION_BITS);
      }
    }
#pragma GCC unroll 3
    for (int c = 0; c < 3; c++)
      out[c][i] = result[c];
  }
}

CF_VECTORISED void
cf_lanes_to_rgb (uint8_t *const rgb[3], const uint8_t *luma, const uint16_t *u, const uint16_t *v,
    const CfConvertPass *pass, int count)
{
  if (pass->src_chroma.x.offset == 0)
    to_rgb_as (rgb, luma, u, v, &pass->matrix, count, true);
  else
    to_rgb_as (rgb, luma, u, v, &pass->matrix, count, false);
}
