/* Renders the scene in strips, and adds haze to the result. */

#include "landscape.h"

#include "scene.h"

/* Samples along each side of a pixel. */
#define OVERSAMPLING 2
#define STRIP_WIDTH 64

typedef struct {
  Landscape *landscape;
  Scene scene;
} Render;

/* The width of the 16:9 view that just covers the picture. */
static float
view_width (const Landscape *landscape)
{
  return MAX (landscape->width, landscape->height * 16.0f / 9);
}

static void
color_ground_and_sky (const Scene *scene, Strip *strip)
{
  for (int column = 0; column < strip->columns; column++) {
    for (int row = 0; row < strip->rows; row++) {
      Sample *sample = &strip_column (strip, column)[row];
      Vec3 ray = strip_ray (strip, column, row);

      if (sample->surface == SURFACE_GROUND)
        sample->color = terrain_color (&scene->relief, place_on_ray (ray, sample->z));
      else if (sample->surface == SURFACE_SKY)
        sample->color = sky_color (ray);
    }
  }
}

/* A camera's response: highlights roll off, then gamma, with the deepest shadows cut to black. */
static float
encode (float light)
{
  float value = 1.07f * powf (1 - expf (-1.45f * MAX (light, 0)), 1 / 2.2f) - 0.06f;

  return CLAMP (value, 0, 1);
}

static void
resolve_pixel (
    Landscape *landscape, gsize pixel, const Strip *strip, int first_column, int first_row)
{
  const int count = OVERSAMPLING * OVERSAMPLING;
  Vec3 color = { 0, 0, 0 };
  float depth = 0;

  for (int column = first_column; column < first_column + OVERSAMPLING; column++) {
    for (int row = first_row; row < first_row + OVERSAMPLING; row++) {
      const Sample *sample = &strip_column (strip, column)[row];
      Vec3 ray = strip_ray (strip, column, row);

      color = add (color, sample->color);
      depth += sample->surface == SURFACE_SKY ? LANDSCAPE_SKY_DEPTH
                                              : sample->z / 1000 * sqrtf (dot (ray, ray));
    }
  }

  landscape->clear[3 * pixel] = encode (color.x / count);
  landscape->clear[3 * pixel + 1] = encode (color.y / count);
  landscape->clear[3 * pixel + 2] = encode (color.z / count);
  landscape->depth[pixel] = depth / count;
}

static void
render_strip (gpointer left_plus_one, gpointer user_data)
{
  const Render *render = user_data;
  Landscape *landscape = render->landscape;
  int left = GPOINTER_TO_INT (left_plus_one) - 1;
  int width = MIN (STRIP_WIDTH, landscape->width - left);
  Strip strip = {
    .columns = OVERSAMPLING * width,
    .rows = OVERSAMPLING * landscape->height,
    .focal_length = OVERSAMPLING * 1.1f * view_width (landscape),
    .centre_column = OVERSAMPLING * (landscape->width / 2.0f - left) - 0.5f,
    .horizon_row =
        OVERSAMPLING * (landscape->height / 2.0f - 0.02f * view_width (landscape)) - 0.5f,
  };

  strip.samples = g_new0 (Sample, (gsize) strip.columns * strip.rows);
  relief_draw (&render->scene.relief, &strip);
  buildings_draw (&render->scene, &strip);
  trees_draw (&render->scene, &strip);
  color_ground_and_sky (&render->scene, &strip);
  lake_draw (&strip);

  for (int x = 0; x < width; x++) {
    for (int y = 0; y < landscape->height; y++)
      resolve_pixel (landscape, (gsize) y * landscape->width + left + x, &strip, OVERSAMPLING * x,
          OVERSAMPLING * y);
  }
  g_free (strip.samples);
}

static void
scene_init (Scene *scene, float detail)
{
  relief_init (&scene->relief, CLAMP (detail, 256, 2048));
  scene->buildings = buildings_place (&scene->relief);
  scene->trees = trees_place (&scene->relief, scene->buildings);
  relief_cast_shadows (&scene->relief);
}

static void
scene_clear (Scene *scene)
{
  relief_clear (&scene->relief);
  g_array_unref (scene->buildings);
  g_array_unref (scene->trees);
}

Landscape *
landscape_new (int width, int height)
{
  g_return_val_if_fail (width > 0 && height > 0, NULL);

  gsize pixels = (gsize) width * height;
  Landscape *landscape = g_new (Landscape, 1);
  Render render = { .landscape = landscape };
  GThreadPool *pool =
      g_thread_pool_new (render_strip, &render, g_get_num_processors (), FALSE, NULL);

  *landscape = (Landscape){ width, height, g_new (float, 3 * pixels), g_new (float, pixels) };
  scene_init (&render.scene, view_width (landscape));
  for (int left = 0; left < width; left += STRIP_WIDTH)
    g_thread_pool_push (pool, GINT_TO_POINTER (left + 1), NULL);
  g_thread_pool_free (pool, FALSE, TRUE);
  scene_clear (&render.scene);
  return landscape;
}

void
landscape_free (Landscape *landscape)
{
  g_free (landscape->clear);
  g_free (landscape->depth);
  g_free (landscape);
}

float *
landscape_transmission (const Landscape *landscape, float beta)
{
  gsize pixels = (gsize) landscape->width * landscape->height;
  float *transmission = g_new (float, pixels);

  for (gsize i = 0; i < pixels; i++)
    transmission[i] = expf (-beta * landscape->depth[i]);
  return transmission;
}

float *
landscape_haze (const Landscape *landscape, float beta, const float airlight[3])
{
  gsize values = (gsize) 3 * landscape->width * landscape->height;
  g_autofree float *transmission = landscape_transmission (landscape, beta);
  float *hazy = g_new (float, values);

  for (gsize i = 0; i < values; i++)
    hazy[i] =
        landscape->clear[i] * transmission[i / 3] + airlight[i % 3] * (1 - transmission[i / 3]);
  return hazy;
}
