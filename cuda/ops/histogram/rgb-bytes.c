/* A product is kept as a quotient and a remainder of CF_CHANNEL_UNIT. Both fit 16 bits, which
 * doubles the lanes of a vector, and the division of a sum is then a comparison. */
#include "ops/histogram/rgb-bytes.h"

#include <string.h>

#define UNIT CF_CHANNEL_UNIT
#define PAIRS (CF_RGB_BLOCK_WIDTH / 2)
#define PREFETCH_BYTES 512

typedef struct {
  int16_t quotient, remainder; /* the remainder is from 0 to UNIT - 1 */
} Divided;

typedef struct {
  Divided value;
  uint16_t fraction; /* the remainder over UNIT, in 256ths, rounded down */
} Factor;

static Factor
make_factor (int value)
{
  int remainder = (value % UNIT + UNIT) % UNIT;

  return (Factor){ { (int16_t) ((value - remainder) / UNIT), (int16_t) remainder },
    (uint16_t) ((remainder << 8) / UNIT) };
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
  int16_t part = (int16_t) ((uint16_t) (sample * factor.fraction) >> 8);

  return carry ((int16_t) (factor.value.quotient * sample + part),
      (int16_t) (factor.value.remainder * sample - part * UNIT));
}

CF_INLINE Divided
add (Divided a, Divided b)
{
  return carry ((int16_t) (a.quotient + b.quotient), (int16_t) (a.remainder + b.remainder));
}

CF_INLINE int16_t
at_least (int16_t value, int16_t least)
{
  return value > least ? value : least;
}

CF_INLINE int16_t
at_most (int16_t value, int16_t most)
{
  return value < most ? value : most;
}

/* @headroom is the greatest remainder that can be added to the other term without a carry. */
CF_INLINE uint16_t
add_to_byte (Divided a, int16_t quotient, int16_t headroom)
{
  int16_t over = (int16_t) - (a.remainder > headroom);

  return (uint16_t) at_most (at_least ((int16_t) (a.quotient + quotient - over), 0), 255);
}

typedef struct {
  Factor luma, red_v, green_u, green_v, blue_u;
  Divided red, green, blue;
} Matrix;

/* For each row and channel, a byte for each pixel. */
typedef struct {
  _Alignas(64) uint16_t pairs[2][3][PAIRS];
} Block;

CF_INLINE uint16_t
read_pair (const uint8_t *bytes, ptrdiff_t pair)
{
  uint16_t both;

  memcpy (&both, bytes + 2 * pair, sizeof both);
  return both;
}

CF_INLINE void
convert_block (Block *restrict block, const Matrix *m, const uint8_t *luma, ptrdiff_t stride,
    const uint8_t *u, const uint8_t *v, ptrdiff_t chroma_step)
{
  for (ptrdiff_t i = 0; i < PAIRS; i++) {
    uint16_t cb = u[i * chroma_step], cr = v[i * chroma_step];
    Divided terms[3] = { add (m->red, multiply (m->red_v, cr)),
      add (add (m->green, multiply (m->green_u, cb)), multiply (m->green_v, cr)),
      add (m->blue, multiply (m->blue_u, cb)) };

#pragma GCC unroll 2
    for (int row = 0; row < 2; row++) {
      uint16_t both = read_pair (luma + row * stride, i);
      Divided low = multiply (m->luma, both & 255), high = multiply (m->luma, both >> 8);

#pragma GCC unroll 3
      for (int c = 0; c < 3; c++) {
        int16_t headroom = (int16_t) (UNIT - 1 - terms[c].remainder);

        block->pairs[row][c][i] = (uint16_t) (add_to_byte (low, terms[c].quotient, headroom) |
            add_to_byte (high, terms[c].quotient, headroom) << 8);
      }
    }
  }
}

/* The channels take turns, which keeps the increments of a clipped one further apart. */
CF_INLINE void
count_block (uint32_t *counters, const Block *block)
{
  for (int row = 0; row < 2; row++) {
#pragma GCC unroll 1
    for (size_t i = 0; i < CF_RGB_BLOCK_WIDTH; i += CF_BYTE_COPIES) {
#pragma GCC unroll 24
      for (size_t j = 0; j < 3 * (size_t) CF_BYTE_COPIES; j++) {
        size_t c = j % 3, copy = j / 3;

        counters[(c * CF_BYTE_COPIES + copy) * CF_BYTE_PITCH +
            ((const uint8_t *) block->pairs[row][c])[i + copy]]++;
      }
    }
  }
}

/* Each block is counted while the next is converted: the two use different parts of a core. */
CF_VECTORISED static void
count_rows (uint32_t *counters, const Matrix *matrix, const CfFrame *frame, int x, int y, int width)
{
  const uint8_t *luma = cf_frame_address (frame, 0, x, y);
  const uint8_t *u = cf_frame_address (frame, 1, x / 2, y / 2);
  const uint8_t *v = cf_frame_address (frame, 2, x / 2, y / 2);
  ptrdiff_t stride = frame->plane[0].stride, step = frame->format.component[1].step;
  Matrix m = *matrix;
  Block blocks[2];

  for (ptrdiff_t i = 0, n = width / CF_RGB_BLOCK_WIDTH; i <= n; i++) {
    const uint8_t *from = luma + i * CF_RGB_BLOCK_WIDTH;
    ptrdiff_t chroma = i * PAIRS * step;

    __builtin_prefetch (from + PREFETCH_BYTES);
    __builtin_prefetch (from + stride + PREFETCH_BYTES);
    __builtin_prefetch (u + chroma + PREFETCH_BYTES);
    __builtin_prefetch (v + chroma + PREFETCH_BYTES);
    if (i < n && step == 1)
      convert_block (&blocks[i % 2], &m, from, stride, u + chroma, v + chroma, 1);
    else if (i < n && u < v)
      convert_block (&blocks[i % 2], &m, from, stride, u + chroma, u + chroma + 1, 2);
    else if (i < n)
      convert_block (&blocks[i % 2], &m, from, stride, v + chroma + 1, v + chroma, 2);
    if (i > 0)
      count_block (counters, &blocks[(i - 1) % 2]);
  }
}

void
cf_rgb_bytes_count (
    const CfCounters *counters, const CfChannels *channels, const CfFrame *frame, CfRect rect)
{
  const int (*m)[4] = channels->matrix;
  Matrix matrix = { make_factor (m[0][0]), make_factor (m[0][2]), make_factor (m[1][1]),
    make_factor (m[1][2]), make_factor (m[2][1]), make_factor (m[0][3]).value,
    make_factor (m[1][3]).value, make_factor (m[2][3]).value };

  for (int y = rect.y; y < rect.y + rect.height; y += 2)
    count_rows (counters->data, &matrix, frame, rect.x, y, rect.width);
}
