/* The shape of the land and what covers it. */

#include "scene.h"

#define TREE_LINE 330.0f
#define SNOW_LINE 640.0f

typedef struct {
  float x, z, radius_x, radius_z, height;
} Hill;

/* Spurs come in from alternate sides, so that the picture has layers of depth. */
static const Hill hills[] = {
  { -150, 150, 260, 260, 88 },
  { 520, 760, 400, 330, 85 },
  { -800, 1400, 760, 430, 250 },
  { 330, 1480, 270, 190, 62 },
  { 1150, 2050, 1150, 560, 340 },
  { -1150, 2750, 1400, 650, 400 },
  { 1750, 3600, 1500, 1000, 640 },
  { -1500, 4400, 1700, 1100, 760 },
  { 150, 4700, 1700, 1300, 940 },
  { 1900, 4900, 1500, 900, 700 },
  { -40, 1350, 620, 720, -48 },
  { -50, 2050, 420, 600, -36 },
};

/* Sharp crests, from 0 to about 1. Hollows get less detail, as if filled with debris. */
static float
ridges (float x, float z, int octaves)
{
  float sum = 0, amplitude = 0.55f, roughness = 1;

  for (int i = 0; i < octaves; i++) {
    float crest = square (1 - fabsf (noise (x, z)));

    sum += amplitude * roughness * crest;
    roughness = 0.35f + 0.65f * crest;
    amplitude *= 0.5f;
    next_octave (&x, &z);
  }
  return sum;
}

float
terrain_height (float x, float z)
{
  float mass = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (hills); i++) {
    const Hill *hill = &hills[i];
    float inside =
        1 - square ((x - hill->x) / hill->radius_x) - square ((z - hill->z) / hill->radius_z);

    if (inside > 0)
      mass += hill->height * square (inside);
  }

  return 9 + 7 * noise (x / 170, z / 170) +
      mass * (0.52f + 0.62f * ridges (x / 830 + 4.4f, z / 830, mass > 200 ? 8 : 5));
}

/* How densely trees grow, from 0 to 1. */
float
terrain_forest (Vec3 place)
{
  float patches = fractal_noise (place.x / 210 + 9, place.z / 210, 3);
  float above_farmland = ramp (12, 50, place.y);

  return ramp (0.42f, 0.54f, patches + 0.72f * above_farmland) *
      ramp (TREE_LINE + 70, TREE_LINE - 70, place.y - 160 * patches);
}

float
terrain_road_distance (float x, float z)
{
  return fabsf (x - 25 - 42 * sinf (z / 75) + 0.12f * (z - 500)) + MAX (z - 740, 0);
}

typedef struct {
  guint32 seed;
  float across, edge_distance;
} Field;

static Field
field_at (Vec3 place)
{
  const float width = 62, length = 105;
  float bend = 22 * noise (place.x / 240, place.z / 240);
  float along = (0.5f * place.x + 0.87f * place.z + bend) / width;
  int row = floor_to_int (along);
  float across = (0.87f * place.x - 0.5f * place.z - bend) / length + 0.37f * row;
  int column = floor_to_int (across);

  return (Field){ hash (column, row), along * width,
    MIN (width * (0.5f - fabsf (along - row - 0.5f)),
        length * (0.5f - fabsf (across - column - 0.5f))) };
}

/* 1 where a hedge grows between two fields. */
float
terrain_hedge (Vec3 place)
{
  return ramp (3.5f, 2, field_at (place).edge_distance) * ramp (60, 40, place.y) *
      ramp (-0.2f, 0.1f, noise (place.x / 70, place.z / 70));
}

static Vec3
farmland_albedo (Vec3 place)
{
  static const Vec3 crops[] = { { 0.10f, 0.135f, 0.026f }, { 0.07f, 0.11f, 0.022f },
    { 0.13f, 0.15f, 0.032f }, { 0.27f, 0.21f, 0.065f }, { 0.085f, 0.125f, 0.024f },
    { 0.17f, 0.165f, 0.045f }, { 0.125f, 0.095f, 0.042f } };
  Field field = field_at (place);
  float furrows = 1 + 0.16f * noise (field.across / 1.5f, place.x / 60);
  Vec3 albedo = scale (crops[field.seed % G_N_ELEMENTS (crops)], furrows);

  albedo = blend (albedo, vec3 (0.05f, 0.08f, 0.014f), ramp (2.5f, 0.8f, field.edge_distance));
  return blend (albedo, vec3 (0.30f, 0.25f, 0.18f),
      ramp (3.2f, 2.2f, terrain_road_distance (place.x, place.z)));
}

static Vec3
normal_at (Vec3 place)
{
  float step = place.z / 1500;
  float height = terrain_height (place.x, place.z);

  return normalise (vec3 (height - terrain_height (place.x + step, place.z), step,
      height - terrain_height (place.x, place.z + step)));
}

Vec3
terrain_color (const Relief *relief, Vec3 place)
{
  Vec3 normal = normal_at (place);
  float patches = fractal_noise (place.x / 90, (place.z + place.y) / 90, 4);
  float grain_size = place.z < 1000 ? 2.5f : 14;
  float grain = fractal_noise (place.x / grain_size, (place.z + 2 * place.y) / grain_size, 2);
  float forest = terrain_forest (place);
  float farmland = ramp (55, 35, place.y);
  float rock =
      ramp (0.80f, 0.70f, normal.y + 0.12f * patches + 0.06f * grain - (place.y - 520) / 1500);
  float snow =
      ramp (-15, 15, place.y - SNOW_LINE + 130 * patches + 40 * grain + 620 * (normal.y - 0.72f));
  Vec3 albedo = blend (
      vec3 (0.055f, 0.085f, 0.018f), vec3 (0.12f, 0.11f, 0.035f), ramp (-0.5f, 0.7f, patches));

  if (farmland > 0)
    albedo = blend (albedo, farmland_albedo (place), farmland);
  albedo =
      blend (albedo, scale (vec3 (0.125f, 0.11f, 0.095f), 1 + 0.3f * grain + 0.5f * patches), rock);
  albedo = blend (albedo, vec3 (0.015f, 0.024f, 0.008f), forest);
  albedo = blend (albedo, vec3 (0.24f, 0.20f, 0.12f), ramp (0.7f, 0.1f, place.y));
  albedo = scale (albedo, 1 + 0.3f * grain + 0.35f * patches);
  albedo = blend (albedo, vec3 (0.80f, 0.82f, 0.86f), snow);

  return lit_color (albedo, normal, relief_sunlight (relief, place), 1);
}
