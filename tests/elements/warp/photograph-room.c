/* Writes the tests' room to standard output, through a 180-degree fisheye as 1440x1440 RGB, for the
 * manual's picture. */
#include "reference/room.h"

#include <stdio.h>

int
main (void)
{
  RoomCamera camera = { WARP_FISHEYE, 1440, 1440, 1440 / G_PI };

  for (int i = 0; i < camera.width * camera.height; i++) {
    double rgb[3];

    room_photograph (i % camera.width, i / camera.width, rgb, &camera);
    for (int c = 0; c < 3; c++)
      putchar ((int) (rgb[c] * 255 + 0.5));
  }
  return fflush (stdout) != 0;
}
