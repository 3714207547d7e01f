#include "reference/blend.h"

#include <math.h>

enum {
  NORMAL,
  ADD,
  MULTIPLY,
  SCREEN,
  OVERLAY,
  DIFFERENCE,
  LIGHTEN,
  DARKEN
};
enum {
  NO_MASK,
  GRADIENT,
  WIPE
};

const gchar *const blend_modes[] = { "normal", "add", "multiply", "screen", "overlay", "difference",
  "lighten", "darken" };
const gchar *const blend_masks[] = { "none", "gradient", "wipe" };

void
blend_reference_apply (const BlendReference *settings, GstElement *element)
{
  g_object_set (element, "alpha", settings->alpha, "mask-angle", settings->mask_angle, "position",
      settings->position, "softness", settings->softness, "xpos", settings->xpos, "ypos",
      settings->ypos, "width", settings->width, "height", settings->height, NULL);
  gst_util_set_object_arg (G_OBJECT (element), "mode", blend_modes[settings->mode]);
  gst_util_set_object_arg (G_OBJECT (element), "mask", blend_masks[settings->mask]);
}

static double
clip (double value, double max)
{
  return fmin (fmax (value, 0), max);
}

static double
combine (int mode, double back, double front)
{
  switch (mode) {
    case ADD:
      return fmin (back + front, 1);
    case MULTIPLY:
      return back * front;
    case SCREEN:
      return 1 - (1 - back) * (1 - front);
    case OVERLAY:
      return back <= 0.5 ? 2 * back * front : 1 - 2 * (1 - back) * (1 - front);
    case DIFFERENCE:
      return fabs (back - front);
    case LIGHTEN:
      return fmax (back, front);
    default:
      return fmin (back, front);
  }
}

/* Three samples, with the nearest chroma, and an alpha from 0 to 1. */
static void
get_pixel (const Picture *picture, int x, int y, double pixel[4])
{
  const GstVideoFormatInfo *format = picture->info.finfo;

  for (int c = 0; c < 3; c++)
    pixel[c] = c < picture->n_components
        ? PICTURE_AT (picture, c, x >> format->w_sub[c], y >> format->h_sub[c])
        : 0;
  pixel[3] = GST_VIDEO_INFO_HAS_ALPHA (&picture->info) ? PICTURE_AT (picture, 3, x, y) / 255 : 1;
}

/* A triangle filter on premultiplied colour, as wide as the larger of the two pixels. */
static void
get_scaled_pixel (const Picture *picture, int width, int height, int x, int y, double pixel[4])
{
  double x_scale = (double) picture->info.width / width, x_radius = fmax (x_scale, 1);
  double y_scale = (double) picture->info.height / height, y_radius = fmax (y_scale, 1);
  double x_centre = (x + 0.5) * x_scale - 0.5, y_centre = (y + 0.5) * y_scale - 0.5;
  int right = MIN ((int) (x_centre + x_radius), picture->info.width - 1);
  int bottom = MIN ((int) (y_centre + y_radius), picture->info.height - 1);
  double sum[4] = { 0 }, total = 0;

  for (int row = MAX ((int) ceil (y_centre - y_radius), 0); row <= bottom; row++) {
    for (int column = MAX ((int) ceil (x_centre - x_radius), 0); column <= right; column++) {
      double weight =
          (1 - fabs (column - x_centre) / x_radius) * (1 - fabs (row - y_centre) / y_radius);
      double tap[4];

      get_pixel (picture, column, row, tap);
      for (int c = 0; c < 4; c++)
        sum[c] += weight * tap[3] * (c < 3 ? tap[c] : 1);
      total += weight;
    }
  }
  for (int c = 0; c < 3; c++)
    pixel[c] = sum[3] > 0 ? sum[c] / sum[3] : 0;
  pixel[3] = sum[3] / total;
}

static double
mask_weight (const BlendReference *settings, int width, int height, int x, int y)
{
  double across = cos (settings->mask_angle * G_PI / 180);
  double down = sin (settings->mask_angle * G_PI / 180);
  /* The overlay's first and last corner along the mask, and the pixel's. */
  double start = fmin (width * across, 0) + fmin (height * down, 0);
  double length = fmax (width * across, 0) + fmax (height * down, 0) - start;
  double pixel_start = x * across + y * down + fmin (across, 0) + fmin (down, 0) - start;
  double pixel_length = fabs (across) + fabs (down);
  double edge = settings->position * (1 + settings->softness) * length;

  if (settings->mask == GRADIENT)
    return clip ((x * across + y * down - start) / length, 1);
  if (settings->mask == WIPE)
    return clip ((edge - pixel_start) / (settings->softness * length + pixel_length), 1);
  return 1;
}

/* The W3C's rule for compositing with a blend mode. */
static void
composite (int mode, const GstVideoInfo *info, double back[4], const double front[4])
{
  double alpha = front[3] + back[3] * (1 - front[3]);
  double blended[3] = { front[0], front[1], front[2] };

  if (front[3] <= 0)
    return;
  if (mode != NORMAL) {
    double below[3], above[3];

    picture_samples_to_rgb (info, back, below);
    picture_samples_to_rgb (info, front, above);
    for (int c = 0; c < 3; c++)
      above[c] = combine (mode, clip (below[c], 1), clip (above[c], 1));
    picture_rgb_to_samples (info, above, blended);
  }
  for (int c = 0; c < 3; c++)
    back[c] = (front[3] * (1 - back[3]) * front[c] + front[3] * back[3] * blended[c] +
                  (1 - front[3]) * back[3] * back[c]) /
        alpha;
  back[3] = alpha;
}

static void
blend_pixel (const BlendReference *settings, const Picture *frame, const Picture *overlay, int x,
    int y, double pixel[4])
{
  int width = settings->width ? settings->width : overlay->info.width;
  int height = settings->height ? settings->height : overlay->info.height;
  gint64 column = (gint64) x - settings->xpos, row = (gint64) y - settings->ypos;
  double front[4], rgb[3];

  get_pixel (frame, x, y, pixel);
  if (column < 0 || column >= width || row < 0 || row >= height)
    return;
  get_scaled_pixel (overlay, width, height, (int) column, (int) row, front);
  picture_samples_to_rgb (&overlay->info, front, rgb);
  picture_rgb_to_samples (&frame->info, rgb, front);
  for (int c = 0; c < 3; c++)
    front[c] = clip (front[c], (1 << GST_VIDEO_INFO_COMP_DEPTH (&frame->info, 0)) - 1);
  front[3] *= settings->alpha * mask_weight (settings, width, height, (int) column, (int) row);
  composite (settings->mode, &frame->info, pixel, front);
}

Picture *
blend_reference (const BlendReference *settings, const Picture *frame, const Picture *overlay)
{
  const GstVideoFormatInfo *format = frame->info.finfo;
  Picture *result = picture_new (&frame->info);
  g_autoptr (Picture) counts = picture_new (&frame->info);

  for (int y = 0; y < frame->info.height; y++) {
    for (int x = 0; x < frame->info.width; x++) {
      double pixel[4];

      blend_pixel (settings, frame, overlay, x, y, pixel);
      for (int c = 0; c < MIN (frame->n_components, 3); c++) {
        int column = x >> format->w_sub[c], row = y >> format->h_sub[c];
        double *mean = &PICTURE_AT (result, c, column, row);

        *mean += (pixel[c] - *mean) / ++PICTURE_AT (counts, c, column, row);
      }
      if (frame->n_components == 4)
        PICTURE_AT (result, 3, x, y) =
            GST_VIDEO_INFO_HAS_ALPHA (&frame->info) ? pixel[3] * 255 : PICTURE_AT (frame, 3, x, y);
    }
  }
  return result;
}
