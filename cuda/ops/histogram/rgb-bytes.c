/* A product is kept as a quotient and a remainder of CF_CHANNEL_UNIT. Both fit 16 bits, which
 * doubles the lanes of a vector, and the division of a sum is then a comparison. */
#include "ops/histogram/rgb-bytes.h"

#include <string.h>

#define UNIT CF_CHANNEL_UNIT
#define PAIRS (CF_RGB_BYTES_SPAN / 2)
#define CACHE_LINE 64

typedef struct {
  int16_t quotient, remainder; /* the remainder is from 0 to UNIT - 1 */
} Divided;

typedef struct {
  Divided value;
  uint16_t fraction; /* the remainder over UNIT, in 65536ths, rounded down */
} Factor;

static Factor
make_factor (int value)
{
  int remainder = (value % UNIT + UNIT) % UNIT;

  return (Factor){ { (int16_t) ((value - remainder) / UNIT), (int16_t) remainder },
    (uint16_t) ((remainder << 16) / UNIT) };
}

/* @remainder is less than twice UNIT. */
CF_INLINE Divided
carry (int16_t quotient, int16_t remainder)
{
  int16_t over = (int16_t) - (remainder >= UNIT);

  return (Divided){ (int16_t) (quotient - over), (int16_t) (remainder - (over & UNIT)) };
}

CF_INLINE Divided
multiply (Factor factor, uint16_t sample)
{
  int16_t part = (int16_t) ((uint32_t) sample * factor.fraction >> 16);

  return carry ((int16_t) (factor.value.quotient * sample + part),
      (int16_t) (factor.value.remainder * sample - part * UNIT));
}

CF_INLINE Divided
add (Divided a, Divided b)
{
  return carry ((int16_t) (a.quotient + b.quotient), (int16_t) (a.remainder + b.remainder));
}

CF_INLINE uint16_t
add_to_byte (Divided a, Divided b)
{
  int16_t sum = add (a, b).quotient;

  sum = MAX (sum, 0);
  return (uint16_t) MIN (sum, 255);
}

typedef struct {
  _Alignas(CACHE_LINE) int16_t quotients[3][PAIRS], remainders[3][PAIRS];
} ChromaTerms;

CF_INLINE void
convert_chroma (ChromaTerms *restrict terms, const CfChannels *channels, const uint16_t *u,
    const uint16_t *v, int pairs)
{
  const int (*m)[4] = channels->matrix;
  Factor red_v = make_factor (m[0][2]), green_u = make_factor (m[1][1]);
  Factor green_v = make_factor (m[1][2]), blue_u = make_factor (m[2][1]);
  Divided red = make_factor (m[0][3]).value, green = make_factor (m[1][3]).value;
  Divided blue = make_factor (m[2][3]).value;

  for (int i = 0; i < pairs; i++) {
    Divided sums[3] = { add (red, multiply (red_v, v[i])),
      add (add (green, multiply (green_u, u[i])), multiply (green_v, v[i])),
      add (blue, multiply (blue_u, u[i])) };

#pragma GCC unroll 3
    for (int c = 0; c < 3; c++) {
      terms->quotients[c][i] = sums[c].quotient;
      terms->remainders[c][i] = sums[c].remainder;
    }
  }
}

CF_INLINE void
convert_row (uint16_t *restrict rgb, const ChromaTerms *terms, Factor factor, const uint8_t *luma,
    ptrdiff_t pairs)
{
  for (ptrdiff_t i = 0; i < pairs; i++) {
    uint16_t both;

    memcpy (&both, luma + 2 * i, sizeof both);

    Divided low = multiply (factor, both & 255), high = multiply (factor, both >> 8);
#pragma GCC unroll 3
    for (ptrdiff_t c = 0; c < 3; c++) {
      Divided term = { terms->quotients[c][i], terms->remainders[c][i] };

      rgb[c * CF_RGB_BYTES_SPAN + i] =
          (uint16_t) (add_to_byte (low, term) | add_to_byte (high, term) << 8);
    }
  }
}

/* Counting reads no memory, so the next span can arrive meanwhile. */
CF_INLINE void
prefetch (const uint8_t *from, int bytes)
{
  for (int i = 0; i < bytes; i += CACHE_LINE)
    __builtin_prefetch (from + i);
}

CF_VECTORISED static void
read_rgb (uint16_t *rgb, const CfChannels *channels, const CfFrame *frame, int x, int y,
    int chroma_row, int count, int rows)
{
  _Alignas(CACHE_LINE) uint16_t chroma[2][PAIRS];
  ChromaTerms terms;
  ptrdiff_t pairs = count / 2;

  for (int c = 1; c < 3; c++)
    cf_samples_read (chroma[c - 1], frame, c, x / 2, chroma_row, count / 2);
  convert_chroma (&terms, channels, chroma[0], chroma[1], count / 2);
  for (int p = 1; p < frame->format.n_planes; p++) {
    int bytes = count / 2 * frame->format.component[p].step;

    prefetch (cf_frame_address (frame, p, x / 2, chroma_row) + bytes, bytes);
  }
  for (int row = 0; row < rows; row++) {
    const uint8_t *luma = cf_frame_address (frame, 0, x, y + row);

    convert_row (rgb + row * pairs, &terms, make_factor (channels->matrix[0][0]), luma, pairs);
    prefetch (luma + count, count);
  }
}

void
cf_rgb_bytes_read (CfRgbBytes rgb, const CfChannels *channels, const CfFrame *frame, int x, int y,
    int chroma_row, int count, int rows)
{
  read_rgb ((uint16_t *) rgb, channels, frame, x, y, chroma_row, count, rows);
}
