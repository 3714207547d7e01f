/* Vectors, repeatable random numbers and noise. */

#pragma once

#include <glib.h>
#include <math.h>

#define TURN ((float) (2 * G_PI))

/* A place, a direction or a linear RGB colour. */
typedef struct {
  float x, y, z;
} Vec3;

static inline Vec3
vec3 (float x, float y, float z)
{
  return (Vec3){ x, y, z };
}

static inline Vec3
add (Vec3 a, Vec3 b)
{
  return vec3 (a.x + b.x, a.y + b.y, a.z + b.z);
}

static inline Vec3
scale (Vec3 a, float factor)
{
  return vec3 (a.x * factor, a.y * factor, a.z * factor);
}

static inline Vec3
multiply (Vec3 a, Vec3 b)
{
  return vec3 (a.x * b.x, a.y * b.y, a.z * b.z);
}

static inline float
dot (Vec3 a, Vec3 b)
{
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Vec3
normalise (Vec3 a)
{
  return scale (a, 1 / sqrtf (dot (a, a)));
}

static inline Vec3
blend (Vec3 from, Vec3 to, float amount)
{
  return add (scale (from, 1 - amount), scale (to, amount));
}

static inline float
lerp (float from, float to, float amount)
{
  return from + (to - from) * amount;
}

static inline float
square (float value)
{
  return value * value;
}

/* Rises smoothly from 0 at @start to 1 at @end, which may be the smaller. */
static inline float
ramp (float start, float end, float value)
{
  float t = (value - start) / (end - start);

  t = CLAMP (t, 0, 1);
  return t * t * (3 - 2 * t);
}

/* Unlike floorf(), this needs no library call on baseline x86-64. */
static inline int
floor_to_int (float value)
{
  int truncated = (int) value;

  return truncated - (value < truncated);
}

static inline guint32
hash (guint32 a, guint32 b)
{
  guint32 bits = a * 0x9e3779b1u + b * 0x7f4a7c15u + 0x51ed270bu;

  bits = (bits ^ bits >> 15) * 0xa54ff53bu;
  return bits ^ bits >> 14;
}

/* The next number from 0 to 1. Call it once a statement: C leaves the order of operands open. */
static inline float
next_random (guint32 *state)
{
  *state = hash (*state, 1);
  return (*state >> 8) / 16777216.0f;
}

static inline Vec3
next_random_offset (guint32 *state)
{
  *state = hash (*state, 2);
  return vec3 ((*state & 1023) / 511.5f - 1, (*state >> 10 & 1023) / 511.5f - 1,
      (*state >> 20 & 1023) / 511.5f - 1);
}

static inline float
lattice_slope (int column, int row, float dx, float dy)
{
  guint32 bits = hash (column, row);

  return (((int) (bits >> 16) - 32768) * dx + ((int) (bits & 0xffff) - 32768) * dy) / 16384;
}

/* Gradient noise, from about -1 to 1, with features one unit across. */
static inline float
noise (float x, float y)
{
  int column = floor_to_int (x), row = floor_to_int (y);
  float dx = x - column, dy = y - row;
  float across = dx * dx * (3 - 2 * dx), down = dy * dy * (3 - 2 * dy);

  return lerp (lerp (lattice_slope (column, row, dx, dy),
                   lattice_slope (column + 1, row, dx - 1, dy), across),
      lerp (lattice_slope (column, row + 1, dx, dy - 1),
          lattice_slope (column + 1, row + 1, dx - 1, dy - 1), across),
      down);
}

/* Doubles the frequency, and turns the lattice so that octaves do not line up. */
static inline void
next_octave (float *x, float *y)
{
  float turned_x = 1.7f * *x - 1.1f * *y + 3.3f;

  *y = 1.1f * *x + 1.7f * *y + 7.9f;
  *x = turned_x;
}

static inline float
fractal_noise (float x, float y, int octaves)
{
  float sum = 0, amplitude = 0.7f;

  for (int i = 0; i < octaves; i++) {
    sum += amplitude * noise (x, y);
    amplitude *= 0.56f;
    next_octave (&x, &y);
  }
  return sum;
}
