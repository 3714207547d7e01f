/* Water, which mirrors what has been drawn above it. */

#include "scene.h"

/* Fills @mirror with what still water would show in the rows after @shore, down to @water_row. */
static void
mirror_column (const Strip *strip, int column, int shore, int water_row, Vec3 *mirror)
{
  const Sample *samples = strip_column (strip, column);
  int filled = shore;

  for (int row = shore; row >= 0 && filled < water_row; row--) {
    const Sample *sample = &samples[row];
    float waterline = strip_project (strip, vec3 (0, 0, sample->z)).y;
    float mirrored_row = 2 * waterline - row;

    while (filled < water_row && filled < mirrored_row)
      mirror[++filled] = sample->color;
  }

  while (filled < water_row) {
    Vec3 ray = strip_ray (strip, column, ++filled);

    mirror[filled] = sky_color (vec3 (ray.x, -ray.y, 1));
  }
}

/* Colours the stretch of water that ends at @last_row, and returns the row of its far shore. */
static int
draw_stretch (Strip *strip, int column, int last_row, Vec3 *mirror)
{
  const Vec3 deep_water = { 0.004f, 0.030f, 0.040f }, ruffled_water = { 0.05f, 0.14f, 0.26f };
  Sample *samples = strip_column (strip, column);
  int shore = last_row;

  while (shore > 0 && samples[shore].surface == SURFACE_WATER)
    shore--;
  mirror_column (strip, column, shore, last_row, mirror);

  for (int row = shore + 1; row <= last_row; row++) {
    Vec3 place = place_on_ray (strip_ray (strip, column, row), samples[row].z);
    float ripple = noise (place.x / 7, place.z / 3.5f);
    float breeze = ramp (-0.1f, 0.6f, fractal_noise (place.x / 330, place.z / 90, 4));
    Vec3 reflection = { 0, 0, 0 };

    /* Ripples smear a reflection up and down. */
    for (int tap = -2; tap <= 2; tap++) {
      int source = row + (tap + 3 * ripple) * strip->focal_length / 900;

      reflection = add (reflection, scale (mirror[CLAMP (source, shore + 1, last_row)], 0.085f));
    }
    samples[row].color =
        blend (add (deep_water, reflection), ruffled_water, breeze * (0.6f + 0.2f * ripple));
  }
  return shore;
}

void
lake_draw (Strip *strip)
{
  g_autofree Vec3 *mirror = g_new (Vec3, strip->rows);

  for (int column = 0; column < strip->columns; column++) {
    for (int row = strip->rows - 1; row > 0; row--) {
      if (strip_column (strip, column)[row].surface == SURFACE_WATER)
        row = draw_stretch (strip, column, row, mirror);
    }
  }
}
