#include "reference/adaptive.h"

#include <math.h>

#define SIZE 128
#define BINS 128

typedef double Plane[SIZE][SIZE];

typedef struct {
  const Picture *picture;
  AdaptiveSettings settings;
  int x_shift, y_shift, across, down; /* groups of pixels that share chroma */
  int columns, rows;
  Plane rgb[3], luma, weight, base, dark, roughness;
  Plane slope, offset, sky, sky_base;
  double airlight[3], level, tint[3], floor, gate, exposure, haze;
} Grid;

#define FOR_CELLS(grid) \
  for (int y = 0; y < (grid)->rows; y++) \
    for (int x = 0; x < (grid)->columns; x++)

#define FOR_WINDOW(grid, radius) \
  for (int v = MAX (y - (radius), 0); v <= MIN (y + (radius), (grid)->rows - 1); v++) \
    for (int u = MAX (x - (radius), 0); u <= MIN (x + (radius), (grid)->columns - 1); u++)

static double
unit (double value)
{
  return CLAMP (value, 0, 1);
}

static double
ramp (double value, double from, double to)
{
  return unit ((value - from) / (to - from));
}

static double
least (const double rgb[3])
{
  return fmin (rgb[0], fmin (rgb[1], rgb[2]));
}

static double
luma_of (const Grid *grid, const double rgb[3])
{
  double kr, kb;

  picture_luma_weights (&grid->picture->info, &kr, &kb);
  return kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
}

static double
over_level (double value, double level)
{
  return value / fmax (level, 0.002);
}

static double
cell_least (const Grid *grid, int x, int y)
{
  return fmin (grid->rgb[0][y][x], fmin (grid->rgb[1][y][x], grid->rgb[2][y][x]));
}

static double
cell_most (const Grid *grid, int x, int y)
{
  return fmax (grid->rgb[0][y][x], fmax (grid->rgb[1][y][x], grid->rgb[2][y][x]));
}

static double
cell_mean (const Grid *grid, int c, int x, int y)
{
  const Picture *picture = grid->picture;
  int x_shift = c ? 0 : grid->x_shift, y_shift = c ? 0 : grid->y_shift;
  int right = MIN ((x + 1) * grid->across / grid->columns << x_shift, picture->width[c]);
  int bottom = MIN ((y + 1) * grid->down / grid->rows << y_shift, picture->height[c]);
  double sum = 0, count = 0;

  for (int v = y * grid->down / grid->rows << y_shift; v < bottom; v++) {
    for (int u = x * grid->across / grid->columns << x_shift; u < right; u++, count++)
      sum += PICTURE_AT (picture, c, u, v);
  }
  return sum / count;
}

static void
shrink (Grid *grid)
{
  const Picture *picture = grid->picture;
  double longer = MAX (picture->width[0], picture->height[0]);

  grid->x_shift = picture->info.finfo->w_sub[1];
  grid->y_shift = picture->info.finfo->h_sub[1];
  grid->across = picture->width[picture->n_components > 1];
  grid->down = picture->height[picture->n_components > 1];
  grid->columns = CLAMP ((int) round (picture->width[0] * SIZE / longer), 1, grid->across);
  grid->rows = CLAMP ((int) round (picture->height[0] * SIZE / longer), 1, grid->down);
  FOR_CELLS (grid)
  {
    double samples[3] = { 0 }, rgb[3];

    for (int c = 0; c < MIN (picture->n_components, 3); c++)
      samples[c] = cell_mean (grid, c, x, y);
    picture_samples_to_rgb (&picture->info, samples, rgb);
    grid->luma[y][x] = unit (luma_of (grid, rgb));
    for (int c = 0; c < 3; c++)
      grid->rgb[c][y][x] = unit (rgb[c]);
  }
}

static void
survey (Grid *grid)
{
  FOR_CELLS (grid)
  {
    grid->weight[y][x] = 1;
    for (int i = 0; i < 9; i++) {
      int u = CLAMP (x + i % 3 - 1, 0, grid->columns - 1);
      int v = CLAMP (y + i / 3 - 1, 0, grid->rows - 1);

      grid->base[y][x] += grid->luma[v][u] / 9;
      if (cell_most (grid, u, v) <= 0.012)
        grid->weight[y][x] = 0;
    }
  }
  FOR_CELLS (grid)
  {
    double dark = 1, detail = 0, count = 0;

    FOR_WINDOW (grid, 2)
    {
      if (grid->weight[v][u] > 0) {
        dark = fmin (dark, cell_least (grid, u, v));
        detail += fabs (grid->luma[v][u] - grid->base[v][u]);
        count++;
      }
    }
    grid->dark[y][x] = count > 0 ? dark : 0;
    grid->roughness[y][x] = detail / fmax (count, 1);
  }
}

/* The mean of @plane over the cells whose dark channel ranks between two shares of all. */
static double
band_mean (const Grid *grid, Plane plane, double from, double to)
{
  double counts[BINS] = { 0 }, sums[BINS] = { 0 }, total = 0, rank = 0, mean = 0;

  FOR_CELLS (grid)
  {
    int bin = (int) round (grid->dark[y][x] * 65535) / (65536 / BINS);

    counts[bin] += grid->weight[y][x];
    sums[bin] += grid->weight[y][x] * plane[y][x];
    total += grid->weight[y][x];
  }
  for (int bin = 0; bin < BINS; rank += counts[bin++]) {
    if (counts[bin] > 0)
      mean += sums[bin] / counts[bin] *
          (ramp ((rank + counts[bin]) / total, from, to) - ramp (rank / total, from, to));
  }
  return mean;
}

static void
judge (Grid *grid)
{
  guint32 given = grid->settings.airlight;
  double level = band_mean (grid, grid->luma, 0.96, 0.99);
  double roughness = over_level (band_mean (grid, grid->roughness, 0, 1), level);

  grid->floor = over_level (band_mean (grid, grid->dark, 0.05, 0.15), level);
  grid->gate = unit (1.6 + 8 * grid->floor - 65 * fmin (roughness, 0.04)) *
      ramp (band_mean (grid, grid->luma, 0.7, 0.9), 0.2, 0.4);
  for (int c = 0; c < 3; c++)
    grid->airlight[c] =
        given ? (given >> (16 - 8 * c) & 255) / 255.0 : band_mean (grid, grid->rgb[c], 0.96, 0.99);
  grid->level = given ? luma_of (grid, grid->airlight) : level;
  for (int c = 0; c < 3; c++)
    grid->tint[c] = (given ? 1 : 0.2) * (grid->airlight[c] - luma_of (grid, grid->airlight));
}

static double
guard (const Grid *grid, double luma, double t)
{
  t = fmax (t, unit (1 - 0.95 * over_level (luma - 0.05, grid->level)));
  return t + (1 - t) * unit (over_level (luma - grid->level, 1 - grid->level));
}

static double
odds (double level)
{
  level = CLAMP (level, 0.002, 0.998);
  return level / (1 - level);
}

static void
estimate (Grid *grid, Plane t)
{
  g_autofree Plane *haze = g_new (Plane, 1);

  FOR_CELLS (grid)
  {
    double dark = fmin (over_level (grid->dark[y][x], grid->level), 1);
    double colour = over_level (cell_most (grid, x, y) - cell_least (grid, x, y), grid->level);
    double near = fmin (dark, 1.25 * grid->floor), far = (dark - near) * ramp (colour, 0.3, 0.1);
    double veil = (0.7 + 0.3 * near) * near + grid->settings.far_strength * far;

    grid->sky[y][x] = ramp (over_level (grid->base[y][x], grid->level), 0.5, 0.8) *
        ramp (over_level (grid->roughness[y][x], grid->level), 0.006, 0.002);
    grid->sky_base[y][x] = grid->sky[y][x] * grid->base[y][x];
    t[y][x] =
        fmax (fmax (1 - grid->gate * veil, grid->sky[y][x] / 4), grid->settings.min_transmission);
    haze[0][y][x] = grid->gate * (near + far);
  }
  grid->haze = band_mean (grid, *haze, 0, 1);
}

static void
expose (Grid *grid, Plane slope, Plane offset)
{
  g_autofree Plane *clear = g_new (Plane, 1), *midtones = g_new (Plane, 1);

  FOR_CELLS (grid)
  {
    double luma = grid->luma[y][x];
    double t = CLAMP (slope[y][x] * luma + offset[y][x], grid->settings.min_transmission, 1);

    clear[0][y][x] = unit (grid->level + (luma - grid->level) / guard (grid, luma, t));
    midtones[0][y][x] = clear[0][y][x] * (1 - clear[0][y][x]);
  }

  double before = band_mean (grid, grid->luma, 0, 1), after = band_mean (grid, *clear, 0, 1);
  double exposure = pow (odds (fmax (after, fmin (before, 0.43))) / odds (after),
      fmax (after * (1 - after), 0.002) / fmax (band_mean (grid, *midtones, 0, 1), 0.002));

  grid->exposure = pow (CLAMP (exposure, 0.5, 4), grid->settings.strength);
}

static void
guide (Grid *grid, Plane t)
{
  g_autofree Plane *fit = g_new (Plane, 2);

  FOR_CELLS (grid)
  {
    double n = 0, i = 0, p = 0, ii = 0, ip = 0;

    FOR_WINDOW (grid, 10)
    {
      double weight = grid->weight[v][u], luma = grid->luma[v][u];

      n += weight;
      i += weight * luma;
      p += weight * t[v][u];
      ii += weight * luma * luma;
      ip += weight * luma * t[v][u];
    }
    n = fmax (n, 1);
    fit[0][y][x] = (ip / n - i * p / n / n) / (ii / n - i * i / n / n + 0.02);
    fit[1][y][x] = (p - fit[0][y][x] * i) / n;
  }
  expose (grid, fit[0], fit[1]);
  FOR_CELLS (grid)
  {
    double n = 0, slope = 0, offset = 0;

    FOR_WINDOW (grid, 10)
    {
      n += grid->weight[v][u];
      slope += grid->weight[v][u] * fit[0][v][u];
      offset += grid->weight[v][u] * fit[1][v][u];
    }
    grid->slope[y][x] = n > 0 ? slope / n : 0;
    grid->offset[y][x] = n > 0 ? offset / n : 1;
  }
}

/* At the centre of a group. */
static double
interpolate (const Grid *grid, Plane plane, int gx, int gy)
{
  double u = CLAMP ((gx + 0.5) * grid->columns / grid->across - 0.5, 0, grid->columns - 1);
  double v = CLAMP ((gy + 0.5) * grid->rows / grid->down - 0.5, 0, grid->rows - 1);
  int x = (int) u, y = (int) v, x1 = (int) ceil (u), y1 = (int) ceil (v);

  return (plane[y][x] * (1 - u + x) + plane[y][x1] * (u - x)) * (1 - v + y) +
      (plane[y1][x] * (1 - u + x) + plane[y1][x1] * (u - x)) * (v - y);
}

/* Sets the first component of a pixel, or the others of its group, within the nominal range
 * unless the input lay outside it. */
static void
put (
    const Grid *grid, Picture *to, gboolean first, int x, int y, const double rgb[3], gboolean clip)
{
  double samples[3], low, high;

  picture_rgb_to_samples (&to->info, rgb, samples);
  for (int c = first ? 0 : 1; c < (first ? 1 : MIN (to->n_components, 3)); c++) {
    double input = PICTURE_AT (grid->picture, c, x, y);

    picture_nominal_range (&to->info, c, &low, &high);
    PICTURE_AT (to, c, x, y) =
        clip ? CLAMP (samples[c], fmin (low, input), fmax (high, input)) : samples[c];
  }
}

static void
paint (const Grid *grid, Picture *to, int x, int y, double value)
{
  const double gray[3] = { value, value, value };

  put (grid, to, TRUE, x, y, gray, FALSE);
  put (grid, to, FALSE, x >> grid->x_shift, y >> grid->y_shift, gray, FALSE);
}

static void
recover_group (Grid *grid, int gx, int gy, AdaptiveResult *out)
{
  int pixels = 1 << (grid->x_shift + grid->y_shift), x[4], y[4];
  double slope = interpolate (grid, grid->slope, gx, gy);
  double offset = interpolate (grid, grid->offset, gx, gy);
  double sky = interpolate (grid, grid->sky, gx, gy);
  double sky_base = interpolate (grid, grid->sky_base, gx, gy);
  double mean[3] = { 0 }, lift = 0, gain = 0, result[4], rgb[3];

  for (int j = 0; j < pixels; j++) {
    x[j] = MIN ((gx << grid->x_shift) + j % 2, grid->picture->width[0] - 1);
    y[j] = MIN ((gy << grid->y_shift) + j / 2, grid->picture->height[0] - 1);
    picture_get_rgb (grid->picture, x[j], y[j], rgb);

    double luma = luma_of (grid, rgb);
    double t = 1 - grid->settings.strength * (1 - slope * luma - offset);

    t = CLAMP (t, grid->settings.min_transmission, 1);
    paint (grid, out->transmission, x[j], y[j], t);
    paint (grid, out->dark_channel, x[j], y[j], interpolate (grid, grid->dark, gx, gy));
    t = guard (grid, luma, t);

    double smooth = sky_base + (1 - sky) * luma;
    double clear = grid->level + (smooth - grid->level) / t + (luma - smooth);
    double factor = grid->exposure / (1 + (grid->exposure - 1) * unit (clear));

    result[j] = clear * factor;
    lift += factor / pixels;
    gain += factor / t / pixels;
    for (int c = 0; c < 3; c++)
      mean[c] += rgb[c] / pixels;
  }

  double kept = ramp (over_level (least (mean), least (grid->airlight)), 0.7, 0.95);

  for (int j = 0; j < pixels; j++) {
    for (int c = 0; c < 3; c++) {
      double colour = mean[c] - luma_of (grid, mean);
      double recovered = lift * grid->tint[c] + gain * (colour - grid->tint[c]);

      rgb[c] = result[j] + kept * colour + (1 - kept) * recovered;
    }
    put (grid, out->result, TRUE, x[j], y[j], rgb, TRUE);
    put (grid, out->result, FALSE, gx, gy, rgb, TRUE);
  }
}

AdaptiveResult
adaptive_reference (const Picture *picture, AdaptiveSettings settings)
{
  AdaptiveResult out = { picture_copy (picture), picture_copy (picture), picture_copy (picture) };
  g_autofree Grid *grid = g_new0 (Grid, 1);
  g_autofree Plane *t = g_new (Plane, 1);

  grid->picture = picture;
  grid->settings = settings;
  shrink (grid);
  survey (grid);
  judge (grid);
  estimate (grid, *t);
  guide (grid, *t);
  for (int gy = 0; gy < grid->down; gy++) {
    for (int gx = 0; gx < grid->across; gx++)
      recover_group (grid, gx, gy, &out);
  }
  for (int c = 0; c < 3; c++)
    out.airlight[c] = grid->airlight[c];
  out.haze = grid->haze;
  return out;
}

void
adaptive_result_clear (AdaptiveResult *result)
{
  picture_free (result->result);
  picture_free (result->transmission);
  picture_free (result->dark_channel);
}
