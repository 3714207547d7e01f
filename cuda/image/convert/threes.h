/* Between pixels of three bytes and their lanes, 32 at a time, for CPUs with vectors of 32 bytes.
 *
 * 16 pixels fill three halves of vectors, in which a channel has each place just once. So a channel
 * takes one shuffle, and the rest is masks: a third of what gcc makes of the plain loop. */
#pragma once

#include "image/maths.h"
#include "image/shuffle.h"

#include <string.h>

#define CF_THREES 32

typedef uint8_t CfThrees __attribute__ ((vector_size (CF_THREES)));
typedef uint64_t CfThreesQuarters __attribute__ ((vector_size (CF_THREES)));

/* f (c, place in a half, start of that half) for each byte of a vector. */
#define EACH_OF_4(f, c, i, half) \
  f (c, i, half), f (c, (i) + 1, half), f (c, (i) + 2, half), f (c, (i) + 3, half)
#define EACH_OF_HALF(f, c, half) \
  EACH_OF_4 (f, c, 0, half), EACH_OF_4 (f, c, 4, half), EACH_OF_4 (f, c, 8, half), \
      EACH_OF_4 (f, c, 12, half)
#define EACH_BYTE(f, c) EACH_OF_HALF (f, c, 0), EACH_OF_HALF (f, c, 16)

#define IS_THIRD(c, i, half) ((i) % 3 == (c) ? 255 : 0)
#define SPREAD(c, i, half) ((half) + (((c) + 48 - (i)) % 3 * 16 + (i)) / 3)
#define COLLECT(c, i, half) ((half) + (3 * (i) + (c)) % 16)

#define SHUFFLE(vector, f, c) CF_SHUFFLE (CfThrees, vector, vector, EACH_BYTE (f, c))
#define THIRD(vector, c) ((vector) & (CfThrees){ EACH_BYTE (IS_THIRD, c) })
#define IN_TURN(a, b, c) (THIRD (a, 0) | THIRD (b, 1) | THIRD (c, 2))
/* Half @i of @a, and half @j of @b. */
#define HALVES(a, i, b, j) \
  (CfThrees) CF_SHUFFLE (CfThreesQuarters, (CfThreesQuarters) (a), (CfThreesQuarters) (b), \
      2 * (i), 2 * (i) + 1, 2 * (j) + 4, 2 * (j) + 5)

CF_INLINE void
cf_threes_merge (uint8_t *pixels, const uint8_t *first, const uint8_t *second, const uint8_t *third)
{
  CfThrees a, b, c;

  memcpy (&a, first, CF_THREES);
  memcpy (&b, second, CF_THREES);
  memcpy (&c, third, CF_THREES);
  a = SHUFFLE (a, SPREAD, 0);
  b = SHUFFLE (b, SPREAD, 1);
  c = SHUFFLE (c, SPREAD, 2);

  CfThrees x = IN_TURN (a, b, c), y = IN_TURN (b, c, a), z = IN_TURN (c, a, b);

  a = HALVES (x, 0, y, 0);
  b = HALVES (z, 0, x, 1);
  c = HALVES (y, 1, z, 1);
  memcpy (pixels, &a, CF_THREES);
  memcpy (pixels + CF_THREES, &b, CF_THREES);
  memcpy (pixels + 2 * CF_THREES, &c, CF_THREES);
}

CF_INLINE void
cf_threes_split (const uint8_t *pixels, uint8_t *first, uint8_t *second, uint8_t *third)
{
  CfThrees a, b, c;

  memcpy (&a, pixels, CF_THREES);
  memcpy (&b, pixels + CF_THREES, CF_THREES);
  memcpy (&c, pixels + 2 * CF_THREES, CF_THREES);

  CfThrees x = HALVES (a, 0, b, 1), y = HALVES (a, 1, c, 0), z = HALVES (b, 0, c, 1);

  a = SHUFFLE (IN_TURN (x, z, y), COLLECT, 0);
  b = SHUFFLE (IN_TURN (y, x, z), COLLECT, 1);
  c = SHUFFLE (IN_TURN (z, y, x), COLLECT, 2);
  memcpy (first, &a, CF_THREES);
  memcpy (second, &b, CF_THREES);
  memcpy (third, &c, CF_THREES);
}
