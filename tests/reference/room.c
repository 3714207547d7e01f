#include "reference/room.h"

#include <math.h>

/* From the camera, in metres. */
#define TO_WALL 3.0
#define TO_FLOOR 1.4

#define SAMPLES 3 /* a side of a pixel */

static gboolean
is_within (double across, double down, double left, double top, double right, double bottom)
{
  return across > left && across < right && down > top && down < bottom;
}

/* Walls count clockwise from the one ahead. */
static guint32
paint_wall (int wall, double across, double down)
{
  static const guint32 paints[] = { 0xd0d0d0, 0xe0c8a0, 0xb8d0b8, 0xd8b0b0 };

  if (fabs (down + 1) < 0.04)
    return 0x2020d0;
  if (fabs (across - 1.6) < 0.04 && down > -0.9)
    return 0x20d020;
  if (down > TO_FLOOR - 0.12)
    return 0x604030;
  if (wall % 2 && is_within (across, down, -1.26, -0.76, 1.26, 0.56))
    return fabs (remainder (across, 0.6)) < 0.06 || fabs (remainder (down + 0.1, 0.6)) < 0.06
        ? 0xffffff
        : 0x70b0f0;
  if (wall % 2 == 0 && is_within (across, down, -2, -0.7, -1.1, TO_FLOOR))
    return hypot (across + 1.22, down - 0.35) < 0.05 ? 0xf0d060 : 0x905030;
  if (wall % 2 == 0 && is_within (across, down, -0.5, -0.65, 1.1, 0.35))
    return !is_within (across, down, -0.44, -0.59, 1.04, 0.29) ? 0x402818
        : hypot (across - 0.3, down + 0.15) < 0.3              ? 0xe04020
                                                               : 0xf8e0a0;
  return paints[wall];
}

static guint32
look (double right, double down, double ahead)
{
  double to_wall = TO_WALL / fmax (fabs (right), fabs (ahead)), to_floor = TO_FLOOR / fabs (down);

  if (to_floor < to_wall) {
    double x = right * to_floor, z = ahead * to_floor;

    if (down > 0)
      return lround (floor (2 * x) + floor (2 * z)) % 2 ? 0xe8e0d0 : 0x585048;
    return fabs (remainder (x, 1)) < 0.02 || fabs (remainder (z, 1)) < 0.02 ? 0x909090 : 0xf0f0f0;
  }
  if (fabs (ahead) > fabs (right))
    return paint_wall (ahead > 0 ? 0 : 2, TO_WALL * right / ahead, down * to_wall);
  return paint_wall (right > 0 ? 1 : 3, -TO_WALL * ahead / right, down * to_wall);
}

/* @x and @y count focal lengths from the centre. */
static guint32
look_through (const RoomCamera *camera, double x, double y)
{
  double seen = hypot (x, y), r = seen;

  if (camera->lens == WARP_EQUIRECTANGULAR)
    return look (sin (x) * cos (y), sin (y), cos (x) * cos (y));
  for (int i = 0; i < 6; i++)
    r -= (r + camera->k1 * r * r * r - seen) / (1 + 3 * camera->k1 * r * r);
  if (camera->lens == WARP_FISHEYE && seen * camera->focal_length > camera->width / 2.0)
    return 0;
  return seen == 0 ? look (0, 0, 1)
                   : look (x, y, seen / (camera->lens == WARP_FISHEYE ? tan (r) : r));
}

void
room_photograph (int x, int y, double rgb[3], gpointer data)
{
  const RoomCamera *camera = data;

  rgb[0] = rgb[1] = rgb[2] = 0;
  for (int j = 0; j < SAMPLES; j++) {
    for (int i = 0; i < SAMPLES; i++) {
      /* No two samples share a row or a column, which keeps level edges smooth. */
      double across = x + (i + (j + 0.5) / SAMPLES) / SAMPLES - camera->width / 2.0;
      double down = y + (j + 1 - (i + 0.5) / SAMPLES) / SAMPLES - camera->height / 2.0;
      guint32 color =
          look_through (camera, across / camera->focal_length, down / camera->focal_length);

      for (int c = 0; c < 3; c++)
        rgb[c] += (color >> (16 - 8 * c) & 255) / (255.0 * SAMPLES * SAMPLES);
    }
  }
}
