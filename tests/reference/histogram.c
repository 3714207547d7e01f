#include "reference/histogram.h"

#include <math.h>
#include <string.h>

static int
count_levels (const Picture *picture)
{
  return 1 << GST_VIDEO_INFO_COMP_DEPTH (&picture->info, 0);
}

static int
chroma_at (const Picture *picture, int component, int x, int y)
{
  const GstVideoFormatInfo *format = picture->info.finfo;
  int row = y >> format->h_sub[component];

  if (format->h_sub[component] && GST_VIDEO_INFO_IS_INTERLACED (&picture->info)) {
    int field = y % 2, line = y / 2;

    row = line / 2 * 2 + field;
    if (row >= picture->height[component])
      row = MAX (row - 2, 0);
  }
  return (int) PICTURE_AT (picture, component, x >> format->w_sub[component], row);
}

static int
luma_at (const Picture *picture, int x, int y)
{
  int first = (int) PICTURE_AT (picture, 0, x, y);

  if (!GST_VIDEO_INFO_IS_RGB (&picture->info))
    return first;
  return (2126 * first + 7152 * chroma_at (picture, 1, x, y) + 722 * chroma_at (picture, 2, x, y) +
             5000) /
      10000;
}

/* The manual's rule: each factor of the exact conversion is rounded to four decimals. */
static void
get_rgb_factors (const Picture *picture, const double zero[3], double factors[3][3])
{
  for (int input = 0; input < 3; input++) {
    double samples[3] = { zero[0], zero[1], zero[2] }, rgb[3];

    samples[input]++;
    picture_samples_to_rgb (&picture->info, samples, rgb);
    for (int c = 0; c < 3; c++)
      factors[c][input] = round (rgb[c] * (count_levels (picture) - 1) * 10000);
  }
}

typedef struct {
  const Picture *picture;
  gboolean wants_rgb;
  double zero[3], factors[3][3];
} Conversion;

static int
channel_at (const Conversion *conversion, int channel, int x, int y)
{
  const Picture *picture = conversion->picture;
  int stored[3] = { (int) PICTURE_AT (picture, 0, x, y) }, max = count_levels (picture) - 1;

  if (!conversion->wants_rgb && channel == 0)
    return luma_at (picture, x, y);
  if (GST_VIDEO_INFO_IS_GRAY (&picture->info))
    return conversion->wants_rgb ? stored[0] : count_levels (picture) / 2;

  stored[1] = chroma_at (picture, 1, x, y);
  stored[2] = chroma_at (picture, 2, x, y);
  if (conversion->wants_rgb == !!GST_VIDEO_INFO_IS_RGB (&picture->info))
    return stored[channel];
  if (!conversion->wants_rgb) {
    int sum = channel == 1 ? -1146 * stored[0] - 3854 * stored[1] + 5000 * stored[2]
                           : 5000 * stored[0] - 4542 * stored[1] - 458 * stored[2];

    return MIN ((sum + 5000 + 5000 * (max + 1)) / 10000, max);
  }

  double sum = 5000;

  for (int i = 0; i < 3; i++)
    sum += conversion->factors[channel][i] * (stored[i] - conversion->zero[i]);
  return (int) CLAMP (floor (sum / 10000), 0, max);
}

static void
get_channel_range (const Conversion *conversion, int channel, double *low, double *high)
{
  const GstVideoInfo *info = &conversion->picture->info;

  *low = 0;
  *high = count_levels (conversion->picture) - 1;
  if (GST_VIDEO_INFO_IS_YUV (info) && !conversion->wants_rgb)
    picture_nominal_range (info, channel, low, high);
  else if (!GST_VIDEO_INFO_IS_YUV (info) && (conversion->wants_rgb || channel == 0))
    picture_nominal_range (info, 0, low, high);
}

static void
set_count (GstStructure *structure, const gchar *channel, const gchar *field, guint count)
{
  g_autofree gchar *name = g_strconcat (channel, "-", field, NULL);

  gst_structure_set (structure, name, G_TYPE_UINT, count, NULL);
}

static void
set_bins (GstStructure *structure, const gchar *name, const guint *counts, int bins)
{
  GValue array = G_VALUE_INIT;
  int peak = 0;

  g_value_init (&array, GST_TYPE_ARRAY);
  for (int bin = 0; bin < bins; bin++) {
    GValue count = G_VALUE_INIT;

    g_value_set_uint (g_value_init (&count, G_TYPE_UINT), counts[bin]);
    gst_value_array_append_and_take_value (&array, &count);
    peak = counts[bin] > counts[peak] ? bin : peak;
  }
  gst_structure_take_value (structure, name, &array);
  set_count (structure, name, "peak-bin", peak);
  set_count (structure, name, "peak-count", counts[peak]);
}

static void
add_channel (GstStructure *structure, const Conversion *conversion, const HistogramRequest *request,
    int channel, const gchar *name)
{
  const Picture *picture = conversion->picture;
  int levels = count_levels (picture), median = 0;
  int right = MIN (request->width ? request->x + request->width : G_MAXINT, picture->width[0]);
  int bottom = MIN (request->height ? request->y + request->height : G_MAXINT, picture->height[0]);
  g_autofree guint *by_bin = g_new0 (guint, request->bins), *by_level = g_new0 (guint, levels);
  g_autofree gchar *mean_name = g_strconcat (name, "-mean", NULL);
  guint total = 0, clipped_low = 0, clipped_high = 0;
  double sum = 0, low, high;

  get_channel_range (conversion, channel, &low, &high);
  for (int y = request->y; y < bottom; y++) {
    for (int x = request->x; x < right; x++) {
      int value = channel_at (conversion, channel, x, y);

      by_bin[value * request->bins / levels]++;
      by_level[value]++;
      total++;
      sum += value;
      clipped_low += value <= low;
      clipped_high += value >= high;
    }
  }
  for (guint seen = by_level[0]; 2 * seen < total;)
    seen += by_level[++median];

  set_bins (structure, name, by_bin, request->bins);
  set_count (structure, name, "median", median);
  set_count (structure, name, "clipped-low", clipped_low);
  set_count (structure, name, "clipped-high", clipped_high);
  gst_structure_set (structure, mean_name, G_TYPE_DOUBLE, total ? sum / total : 0.0, NULL);
  if (channel == 0)
    gst_structure_set (structure, "total", G_TYPE_UINT, total, "depth", G_TYPE_UINT,
        GST_VIDEO_INFO_COMP_DEPTH (&picture->info, 0), "black-level", G_TYPE_UINT, (guint) low,
        "white-level", G_TYPE_UINT, (guint) high, NULL);
}

GstStructure *
histogram_reference (const Picture *picture, const HistogramRequest *request)
{
  static const gchar *const luma[] = { "luma", NULL }, *const yuv[] = { "y", "u", "v", NULL };
  static const gchar *const rgb[] = { "red", "green", "blue", NULL };
  Conversion conversion = { picture, g_str_equal (request->channels, "rgb") };
  const gchar *const *names =
      conversion.wants_rgb ? rgb : (g_str_equal (request->channels, "yuv") ? yuv : luma);
  GstStructure *structure = gst_structure_new_empty ("cudahistogram");
  const double black[3] = { 0 };

  picture_rgb_to_samples (&picture->info, black, conversion.zero);
  get_rgb_factors (picture, conversion.zero, conversion.factors);
  for (int c = 0; names[c]; c++)
    add_channel (structure, &conversion, request, c, names[c]);
  return structure;
}

gchar *
histogram_difference (const GstStructure *actual, const GstStructure *expected)
{
  for (int i = 0; i < gst_structure_n_fields (expected); i++) {
    const gchar *name = gst_structure_nth_field_name (expected, i);
    const GValue *want = gst_structure_get_value (expected, name);
    const GValue *have = gst_structure_get_value (actual, name);

    if (have && gst_value_compare (have, want) == GST_VALUE_EQUAL)
      continue;

    g_autofree gchar *have_text = have ? gst_value_serialize (have) : g_strdup ("missing");
    g_autofree gchar *want_text = gst_value_serialize (want);

    return g_strdup_printf ("%s is %.200s, not %.200s", name, have_text, want_text);
  }
  return NULL;
}

static gboolean
is_visible (const Picture *picture, int x, int y)
{
  return !GST_VIDEO_INFO_HAS_ALPHA (&picture->info) || PICTURE_AT (picture, 3, x, y) > 0;
}

static void
set_luma (Picture *result, const Picture *picture, int x, int y, double luma)
{
  double change = luma - luma_at (picture, x, y), low, high;

  picture_nominal_range (&picture->info, 0, &low, &high);
  for (int c = 0; c < (GST_VIDEO_INFO_IS_RGB (&picture->info) ? 3 : 1); c++)
    PICTURE_AT (result, c, x, y) = CLAMP (PICTURE_AT (picture, c, x, y) + change, low, high);
}

Picture *
histogram_reference_global (const Picture *picture)
{
  Picture *result = picture_copy (picture);
  int width = picture->width[0], pixels = width * picture->height[0],
      levels = count_levels (picture);
  g_autofree double *up_to = g_new0 (double, levels);
  double low, high, darkest = 0, total;

  picture_nominal_range (&picture->info, 0, &low, &high);
  for (int i = 0; i < pixels; i++)
    up_to[(int) CLAMP (luma_at (picture, i % width, i / width), low, high)] +=
        is_visible (picture, i % width, i / width);
  for (int level = 0; level < levels; level++) {
    darkest = darkest > 0 ? darkest : up_to[level];
    up_to[level] += level ? up_to[level - 1] : 0;
  }
  total = up_to[levels - 1];
  for (int i = 0; i < pixels; i++) {
    int luma = (int) CLAMP (luma_at (picture, i % width, i / width), low, high);

    set_luma (result, picture, i % width, i / width,
        darkest == total
            ? luma
            : low + (high - low) * fmax (up_to[luma] - darkest, 0) / (total - darkest));
  }
  return result;
}

typedef struct {
  const Picture *picture;
  int width, height;
  int low, high;
} Tiling;

static int
reflect (int position, int size)
{
  while (size > 1 && (position < 0 || position >= size))
    position = position < 0 ? -position : 2 * size - 2 - position;
  return size > 1 ? position : 0;
}

/* From 0 to 1, for each level. OpenCV's curve over the bins of 8-bit video; within a bin, what it
 * kept is shared by the levels' counts, and what it was dealt is shared evenly. */
static void
make_curve (const Tiling *tiling, int column, int row, double clip_limit, double *curve)
{
  const Picture *picture = tiling->picture;
  int levels = count_levels (picture), step = levels / 256, area = tiling->width * tiling->height;
  int first = tiling->low / step, bins = tiling->high / step - first + 1, visible = 0;
  int counts[256] = { 0 }, kept[256] = { 0 }, dealt[256] = { 0 };

  memset (curve, 0, levels * sizeof *curve);
  for (int i = 0; i < area; i++) {
    int x = reflect (column * tiling->width + i % tiling->width, picture->width[0]);
    int y = reflect (row * tiling->height + i / tiling->width, picture->height[0]);
    int luma = CLAMP (luma_at (picture, x, y), tiling->low, tiling->high);

    curve[luma] += is_visible (picture, x, y);
    counts[luma / step] += is_visible (picture, x, y);
    visible += is_visible (picture, x, y);
  }

  int weight = MAX (visible, MIN (area, 256)), excess = weight;
  int limit = clip_limit > 0 ? MAX ((int) (clip_limit * weight / bins), 1) : weight;

  for (int bin = 0; bin < 256; bin++)
    excess -= kept[bin] = MIN (counts[bin], limit);
  for (int bin = first; bin < first + bins; bin++)
    dealt[bin] = excess / bins;
  for (int i = 0; i < excess % bins; i++)
    dealt[first + i * (bins / (excess % bins))]++;

  double sum = 0;

  for (int level = 0; level < levels; level++) {
    int bin = level / step;

    sum += curve[level] * kept[bin] / MAX (counts[bin], 1) + (double) dealt[bin] / step;
    curve[level] = level < tiling->high ? sum / weight : 1;
  }
}

Picture *
histogram_reference_clahe (const Picture *picture, double clip_limit, int tiles)
{
  Picture *result = picture_copy (picture);
  int width = picture->width[0], height = picture->height[0];
  int extra = width % tiles != 0 || height % tiles != 0;
  g_autofree double *curve = g_new (double, count_levels (picture));
  g_autofree double *shares = g_new0 (double, (gsize) width *height);
  double low, high;

  picture_nominal_range (&picture->info, 0, &low, &high);

  Tiling tiling = { picture, width / tiles + extra, height / tiles + extra, (int) low, (int) high };

  for (int tile = 0; tile < tiles * tiles; tile++) {
    int column = tile % tiles, row = tile / tiles;

    make_curve (&tiling, column, row, clip_limit, curve);
    for (int y = MAX (row - 1, 0) * tiling.height; y < MIN ((row + 2) * tiling.height, height);
         y++) {
      for (int x = MAX (column - 1, 0) * tiling.width; x < MIN ((column + 2) * tiling.width, width);
           x++) {
        double across = CLAMP ((double) x / tiling.width - 0.5, 0, tiles - 1);
        double down = CLAMP ((double) y / tiling.height - 0.5, 0, tiles - 1);

        shares[y * width + x] += fmax (1 - fabs (across - column), 0) *
            fmax (1 - fabs (down - row), 0) * curve[luma_at (picture, x, y)];
      }
    }
  }
  for (int i = 0; i < width * height; i++)
    set_luma (result, picture, i % width, i / width, low + (high - low) * shares[i]);
  return result;
}

static void
paint_dull (int x, int y, double rgb[3], gpointer rand)
{
  double tone = 0.45 + 0.12 * sin (x / 23.0) * cos (y / 17.0) + 0.06 * sin ((x + 2 * y) / 71.0);

  for (int c = 0; c < 3; c++)
    rgb[c] = tone + 0.03 * sin (x / 40.0 + 2 * c) + g_rand_double_range (rand, -0.02, 0.02);
}

Picture *
histogram_dull_picture (const GstVideoInfo *info, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);

  return picture_new_from_rgb (info, paint_dull, rand);
}

Picture *
histogram_flat_picture (const GstVideoInfo *info, double value)
{
  Picture *picture = picture_new (info);

  for (int c = 0; c < picture->n_components; c++) {
    for (int i = 0; i < picture->width[c] * picture->height[c]; i++)
      picture->samples[c][i] = value;
  }
  return picture;
}
