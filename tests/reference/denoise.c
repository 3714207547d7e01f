#include "reference/denoise.h"

#include <math.h>

/* Samples are in levels of 8 bits. */
typedef struct {
  int width, height;
  double values[];
} Map;

typedef struct {
  Map *mean, *gain, *tile_mean, *tile_flatness;
} History;

struct DenoiseReference {
  double noise, strength;
  gboolean temporal;
  History history[3];
};

/* What one channel is filtered with. */
typedef struct {
  double variance, step, blotch_limit, band_limit;
  gboolean forgets;
} Tuning;

#define AT(map, x, y) ((map)->values[(y) * (map)->width + (x)])
#define FOR_EACH(map, x, y) \
  for (int y = 0; (y) < (map)->height; (y)++) \
    for (int x = 0; (x) < (map)->width; (x)++)

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Map, g_free)

static Map *
map_new (int width, int height)
{
  Map *map = g_malloc0 (sizeof (Map) + sizeof (double) * width * height);

  map->width = width;
  map->height = height;
  return map;
}

static double
nearest (const Map *map, int x, int y)
{
  return AT (map, CLAMP (x, 0, map->width - 1), CLAMP (y, 0, map->height - 1));
}

DenoiseReference *
denoise_reference_new (double noise, double strength, gboolean temporal)
{
  DenoiseReference *reference = g_new (DenoiseReference, 1);

  *reference = (DenoiseReference){ noise, strength, temporal };
  return reference;
}

void
denoise_reference_free (DenoiseReference *reference)
{
  for (History *history = reference->history; history < reference->history + 3; history++) {
    g_free (history->mean);
    g_free (history->gain);
    g_free (history->tile_mean);
    g_free (history->tile_flatness);
  }
  g_free (reference);
}

static void
average_over_time (History *history, const Map *input, const Tuning *tuning)
{
  FOR_EACH (history->gain, cx, cy)
  {
    double uncertainty = floor (AT (history->gain, cx, cy) * 255) / 255;
    double expected = tuning->variance * (1 + uncertainty), mean = 0, mean_square = 0;

    for (int y = MAX (2 * cy - 2, 0); y < MIN (2 * cy + 4, input->height); y++) {
      for (int x = MAX (2 * cx - 2, 0); x < MIN (2 * cx + 4, input->width); x++) {
        double weight = (x / 2 == cx ? 2 : 1) * (y / 2 == cy ? 2 : 1) / 64.0;
        double difference = AT (input, x, y) - AT (history->mean, x, y);

        mean += weight * difference;
        mean_square += weight * difference * difference;
      }
    }
    /* The squares of the weights add up to 9/256. */
    uncertainty += pow (fmax (0.62 * mean_square / expected - 0.75, 0) +
            fmax (0.28 * mean * mean / (expected * 9 / 256) - 1, 0),
        2);
    AT (history->gain, cx, cy) =
        tuning->forgets ? 1 : fmax (uncertainty / (uncertainty + 1), 1.0 / 32);
  }
  FOR_EACH (input, x, y)
  {
    double gain = AT (history->gain, x / 2, y / 2);

    AT (history->mean, x, y) = (1 - gain) * AT (history->mean, x, y) + gain * AT (input, x, y);
  }
}

static double
residual (const History *history, const Tuning *tuning, int cx, int cy)
{
  return tuning->variance * (AT (history->gain, cx, cy) + 0.02);
}

static double
cell_mean (const Map *map, int cx, int cy)
{
  return (AT (map, 2 * cx, 2 * cy) + AT (map, 2 * cx + 1, 2 * cy) + AT (map, 2 * cx, 2 * cy + 1) +
             AT (map, 2 * cx + 1, 2 * cy + 1)) /
      4;
}

static void
measure_tiles (History *history, const Tuning *tuning)
{
  FOR_EACH (history->tile_mean, tx, ty)
  {
    double mean = 0, low = INFINITY, high = -INFINITY, variance = 0;

    for (int i = 0; i < 16; i++) {
      double cell = cell_mean (history->mean, 4 * tx + i % 4, 4 * ty + i / 4);

      mean += cell / 16;
      low = fmin (low, cell);
      high = fmax (high, cell);
      variance += residual (history, tuning, 4 * tx + i % 4, 4 * ty + i / 4) / 16;
    }

    double roughness = pow (high - low, 2) / (3 * variance + pow (2 * tuning->step, 2));
    AT (history->tile_mean, tx, ty) = mean;
    AT (history->tile_flatness, tx, ty) = CLAMP ((3 - roughness) / 2, 0, 1);
  }
}

static Map *
flatten (const History *history, const Tuning *tuning)
{
  Map *flat = map_new (history->mean->width, history->mean->height);

  FOR_EACH (flat, x, y)
  {
    int cx = x / 2, cy = y / 2;
    double pull = 0;

    for (int ty = y / 8 - 1; ty <= y / 8 + 1; ty++) {
      for (int tx = x / 8 - 1; tx <= x / 8 + 1; tx++) {
        pull += fmax (1 - fabs ((cx + 0.5) / 4 - (tx + 0.5)), 0) *
            fmax (1 - fabs ((cy + 0.5) / 4 - (ty + 0.5)), 0) *
            nearest (history->tile_flatness, tx, ty) *
            (nearest (history->tile_mean, tx, ty) - cell_mean (history->mean, cx, cy));
      }
    }

    double limit = tuning->blotch_limit * residual (history, tuning, cx, cy) + tuning->band_limit;
    AT (flat, x, y) = AT (history->mean, x, y) + pull * fmax (1 - pull * pull / limit, 0);
  }
  return flat;
}

static Map *
smooth (const Map *flat, const History *history, const Tuning *tuning)
{
  Map *result = g_memdup2 (flat, sizeof (Map) + sizeof (double) * flat->width * flat->height);

  FOR_EACH (flat, x, y)
  {
    for (int shift = 0; shift < 2; shift++) {
      int left = (x + shift) / 2 * 2 - shift, top = (y + shift) / 2 * 2 - shift;
      double mean = 0, mean_square = 0;

      if (left < 0 || top < 0 || left + 1 == flat->width || top + 1 == flat->height)
        continue;
      for (int i = 0; i < 4; i++) {
        mean += AT (flat, left + i % 2, top + i / 2) / 4;
        mean_square += pow (AT (flat, left + i % 2, top + i / 2), 2) / 4;
      }

      double limit = 6.5 * residual (history, tuning, (left + 1) / 2, (top + 1) / 2);
      AT (result, x, y) +=
          fmax (1 - (mean_square - mean * mean) / limit, 0) * (mean - AT (flat, x, y)) / 2;
    }
  }
  return result;
}

static Map *
filter_channel (History *history, const Map *input, Tuning tuning)
{
  gboolean is_first = history->mean == NULL;

  if (is_first) {
    int width = input->width, height = input->height;

    *history = (History){ map_new (width, height), map_new (width / 2, height / 2),
      map_new (width / 8, height / 8), map_new (width / 8, height / 8) };
    tuning.forgets = TRUE;
  }
  average_over_time (history, input, &tuning);
  if (is_first)
    measure_tiles (history, &tuning);

  g_autoptr (Map) flat = flatten (history, &tuning);
  measure_tiles (history, &tuning);
  return smooth (flat, history, &tuning);
}

Picture *
denoise_reference_filter (DenoiseReference *reference, const Picture *input)
{
  static const double same[3][3] = { { 1 }, { 0, 1 }, { 0, 0, 1 } };
  static const double to_ycocg[3][3] = { { 0.25, 0.5, 0.25 }, { 0.5, 0, -0.5 },
    { -0.25, 0.5, -0.25 } };
  static const double from_ycocg[3][3] = { { 1, 1, -1 }, { 1, 0, 1 }, { 1, -1, -1 } };
  gboolean is_rgb = GST_VIDEO_INFO_IS_RGB (&input->info);
  const double (*forward)[3] = is_rgb ? to_ycocg : same, (*back)[3] = is_rgb ? from_ycocg : same;
  int depth = GST_VIDEO_INFO_COMP_DEPTH (&input->info, 0), count = MIN (input->n_components, 3);
  double level = 1 << (depth - 8), boost = fmax (reference->strength, 1), band_limit = 0;
  Picture *output = picture_copy (input);

  for (int c = 0; c < count; c++) {
    int width = input->width[c], height = input->height[c];
    g_autoptr (Map) channel = map_new (GST_ROUND_UP_8 (width), GST_ROUND_UP_8 (height));
    Tuning tuning = { 0, boost * (depth > 8 ? 2 : 1) / level, c ? 2 : 0,
      .forgets = !reference->temporal };

    for (int i = 0; i < count; i++) {
      tuning.variance += boost * pow (reference->noise * forward[c][i], 2);
      if (forward[c][i] == 0)
        continue;
      FOR_EACH (channel, x, y)
      {
        AT (channel, x, y) +=
            forward[c][i] * PICTURE_AT (input, i, MIN (x, width - 1), MIN (y, height - 1)) / level;
      }
    }

    /* Both kinds of chroma go by the first. */
    if (c < 2)
      band_limit = 6 *
          CLAMP (
              1.4 * pow (tuning.step, 2) - 2 * tuning.variance / boost, 1e-7, pow (tuning.step, 2));
    tuning.band_limit = band_limit;

    g_autoptr (Map) result = filter_channel (&reference->history[c], channel, tuning);
    for (int i = 0; i < count; i++) {
      for (int n = 0; back[i][c] != 0 && n < width * height; n++)
        output->samples[i][n] += back[i][c] * level * fmin (reference->strength, 1) *
            (AT (result, n % width, n / width) - AT (channel, n % width, n / width));
    }
  }
  for (int c = 0; c < count; c++) {
    for (int n = 0; n < output->width[c] * output->height[c]; n++)
      output->samples[c][n] = CLAMP (output->samples[c][n], 0, (1 << depth) - 1);
  }
  return output;
}

Picture *
picture_add_noise (const Picture *clean, double deviation, GRand *rand)
{
  int depth = GST_VIDEO_INFO_COMP_DEPTH (&clean->info, 0);
  Picture *noisy = picture_copy (clean);

  for (int c = 0; c < MIN (clean->n_components, 3); c++) {
    for (int n = 0; n < clean->width[c] * clean->height[c]; n++) {
      double radius = sqrt (-2 * log (1 - g_rand_double (rand))) * deviation * (1 << (depth - 8));
      double value = round (clean->samples[c][n] + radius * cos (2 * G_PI * g_rand_double (rand)));

      noisy->samples[c][n] = CLAMP (value, 0, (1 << depth) - 1);
    }
  }
  return noisy;
}
