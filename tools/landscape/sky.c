/* The sky, and the light that it and the sun give. */

#include "scene.h"

Vec3
lit_color (Vec3 albedo, Vec3 normal, float sunlight, float skylight)
{
  const Vec3 sun = { 2.9f, 2.5f, 1.95f }, sky = { 0.24f, 0.32f, 0.46f };
  float facing_sun = dot (normal, TOWARDS_SUN);

  return multiply (albedo,
      add (scale (sun, sunlight * MAX (facing_sun, 0)),
          scale (sky, skylight * (0.7f + 0.3f * normal.y))));
}

static float
cloud_density (float x, float y, int octaves)
{
  return fractal_noise (x + 2.2f, y + 5.1f, octaves);
}

Vec3
sky_color (Vec3 ray)
{
  float elevation = MAX (ray.y, 0);
  Vec3 blue = blend (
      vec3 (0.52f, 0.66f, 0.84f), vec3 (0.12f, 0.29f, 0.70f), ramp (-0.08f, 0.3f, elevation));
  /* Clouds shrink and flatten towards the horizon. */
  float distance = 1 / (elevation + 0.22f);
  float x = 1.7f * ray.x * distance, y = 2.0f * distance;
  float density = cloud_density (x, y, 6);
  float cover = ramp (0.02f, 0.38f, density);

  if (cover == 0)
    return blue;

  /* A cloud is bright where less of it lies towards the sun. */
  float lit = ramp (-0.3f, 0.25f, density - cloud_density (x - 0.1f, y - 0.16f, 3));

  return blend (blue, blend (vec3 (0.55f, 0.60f, 0.70f), vec3 (1.25f, 1.2f, 1.12f), lit), cover);
}
