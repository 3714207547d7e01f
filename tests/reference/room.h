/* A room, rendered from its middle through a lens. The wall ahead is gray, but for a blue rail, a
 * green pipe and things in warm colours. */
#pragma once

#include "reference/warp.h"

typedef struct {
  WarpLens lens;
  int width, height;
  double focal_length; /* in pixels */
  double k1;           /* the first radial coefficient */
} RoomCamera;

/* A PictureRgbFunc, whose @data is a RoomCamera. */
void room_photograph (int x, int y, double rgb[3], gpointer data);
