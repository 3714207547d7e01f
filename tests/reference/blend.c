#include "reference/blend.h"

#include "reference/convert.h"

#include <math.h>

typedef GstVideoRectangle Rect;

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

static double
max_value (const GstVideoInfo *info)
{
  return (1 << GST_VIDEO_INFO_COMP_DEPTH (info, 0)) - 1;
}

/* Three samples, with the nearest chroma, and an alpha from 0 to 1. */
static void
get_pixel (const Picture *picture, int x, int y, double pixel[4])
{
  const GstVideoInfo *info = &picture->info;

  for (int c = 0; c < 3; c++)
    pixel[c] = c < picture->n_components
        ? PICTURE_AT (picture, c, x >> info->finfo->w_sub[c], y >> info->finfo->h_sub[c])
        : 0;
  pixel[3] = GST_VIDEO_INFO_HAS_ALPHA (info) ? PICTURE_AT (picture, 3, x, y) / max_value (info) : 1;
}

/* @like in another format and size. */
static GstVideoInfo
reshape (const GstVideoInfo *like, GstVideoFormat format, int width, int height)
{
  GstVideoInfo info = cf_test_info (format, width, height);

  info.colorimetry = like->colorimetry;
  info.chroma_site = like->chroma_site;
  return info;
}

static Rect
grow_to_grid (Rect rect, const GstVideoInfo *info)
{
  int left = rect.x % (1 << info->finfo->w_sub[1]), top = rect.y % (1 << info->finfo->h_sub[1]);

  return (Rect){ rect.x - left, rect.y - top, rect.w + left, rect.h + top };
}

/* @rect starts on the chroma grid. */
static Picture *
cut_out (const Picture *picture, Rect rect)
{
  const GstVideoFormatInfo *format = picture->info.finfo;
  GstVideoInfo info = reshape (&picture->info, format->format, rect.w, rect.h);
  Picture *part = picture_new (&info);

  for (int c = 0; c < part->n_components; c++) {
    for (int y = 0; y < part->height[c]; y++) {
      for (int x = 0; x < part->width[c]; x++)
        PICTURE_AT (part, c, x, y) = PICTURE_AT (
            picture, c, x + (rect.x >> format->w_sub[c]), y + (rect.y >> format->h_sub[c]));
    }
  }
  return part;
}

/* With as much chroma as either has. */
static Picture *
refine_chroma (const Picture *picture, const GstVideoInfo *frame)
{
  static const GstVideoFormat planar[2][2] = { { GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_Y42B },
    { GST_VIDEO_FORMAT_Y444_10LE, GST_VIDEO_FORMAT_I422_10LE } };
  const GstVideoFormatInfo *own = picture->info.finfo;

  if (own->w_sub[1] <= frame->finfo->w_sub[1] && own->h_sub[1] <= frame->finfo->h_sub[1])
    return picture_copy (picture);

  GstVideoInfo info = reshape (&picture->info, planar[own->depth[0] > 8][frame->finfo->w_sub[1]],
      picture->info.width, picture->info.height);
  return convert_reference (picture, &info);
}

/* One direction of a scaling, in pixels: the source's span, and the output's in the window. */
typedef struct {
  double from_start, from_length, to_start, to_length;
  GstVideoChromaSite cosited;
} Scaling;

/* The source samples, from `first` to `last`, that lie under a triangle as wide as the larger of
 * the two samples, but no wider than the picture. */
typedef struct {
  double centre, radius;
  int low, high, first, last;
} Triangle;

static Triangle
find_triangle (Scaling axis, int shift, const Picture *from, const Picture *to, int index)
{
  double spacing = 1 << shift, pace = axis.from_length / axis.to_length;
  double from_site = from->info.chroma_site & axis.cosited ? 0.5 : spacing / 2;
  double to_site = to->info.chroma_site & axis.cosited ? 0.5 : spacing / 2;
  Triangle triangle = {
    .centre = (axis.from_start + (index * spacing + to_site - axis.to_start) * pace - from_site) /
        spacing,
    .low = (int) axis.from_start >> shift,
    .high = (int) (axis.from_start + axis.from_length - 1) >> shift,
  };

  triangle.radius = CLAMP (pace, 1, triangle.high - triangle.low + 1);
  triangle.first = (int) ceil (triangle.centre - triangle.radius);
  triangle.last = (int) floor (triangle.centre + triangle.radius);
  return triangle;
}

/* Colour counts by its alpha, and beyond the picture its edge repeats. */
static double
filter (const Picture *picture, int c, Triangle across, Triangle down)
{
  gboolean is_weighted = c < 3 && GST_VIDEO_INFO_HAS_ALPHA (&picture->info);
  double sum = 0, total = 0;

  for (int j = down.first; j <= down.last; j++) {
    for (int i = across.first; i <= across.last; i++) {
      int x = CLAMP (i, across.low, across.high), y = CLAMP (j, down.low, down.high);
      double weight = (1 - fabs (i - across.centre) / across.radius) *
          (1 - fabs (j - down.centre) / down.radius) *
          (is_weighted ? PICTURE_AT (picture, 3, x, y) : 1);

      sum += weight * PICTURE_AT (picture, c, x, y);
      total += weight;
    }
  }
  return total > 0 ? sum / total : 0;
}

/* What shows in @window of the frame, when @crop of @picture is stretched over @place. */
static Picture *
scale (const Picture *picture, Rect crop, Rect place, Rect window, const GstVideoInfo *frame)
{
  const GstVideoFormatInfo *format = picture->info.finfo;
  Scaling across = { crop.x, crop.w, place.x - window.x, place.w, GST_VIDEO_CHROMA_SITE_H_COSITED };
  Scaling down = { crop.y, crop.h, place.y - window.y, place.h, GST_VIDEO_CHROMA_SITE_V_COSITED };
  GstVideoInfo info = reshape (&picture->info, format->format, window.w, window.h);

  info.chroma_site = frame->chroma_site;

  Picture *scaled = picture_new (&info);
  for (int c = 0; c < scaled->n_components; c++) {
    for (int y = 0; y < scaled->height[c]; y++) {
      for (int x = 0; x < scaled->width[c]; x++)
        PICTURE_AT (scaled, c, x, y) =
            filter (picture, c, find_triangle (across, format->w_sub[c], picture, scaled, x),
                find_triangle (down, format->h_sub[c], picture, scaled, y));
    }
  }
  return scaled;
}

static GstVideoColorimetry
settle (GstVideoColorimetry colorimetry)
{
  if (colorimetry.primaries == GST_VIDEO_COLOR_PRIMARIES_UNKNOWN)
    colorimetry.primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
  if (colorimetry.transfer == GST_VIDEO_TRANSFER_UNKNOWN)
    colorimetry.transfer = GST_VIDEO_TRANSFER_SRGB;
  return colorimetry;
}

/* RGB keeps its alpha and a colour for every pixel; all else takes the frame's format. */
static Picture *
convert (Picture *picture, const GstVideoInfo *frame)
{
  GstVideoInfo *own = &picture->info;
  gboolean is_rgb = GST_VIDEO_INFO_IS_RGB (own);
  GstVideoInfo info = reshape (is_rgb ? own : frame,
      is_rgb ? GST_VIDEO_FORMAT_RGBA64_LE : GST_VIDEO_INFO_FORMAT (frame), own->width, own->height);

  own->colorimetry = settle (own->colorimetry);
  info.colorimetry.primaries = settle (frame->colorimetry).primaries;
  info.colorimetry.transfer = settle (frame->colorimetry).transfer;
  /* The tests' one wide gamut is that of BT.2020, which their HDR has too. */
  if (own->colorimetry.primaries != GST_VIDEO_COLOR_PRIMARIES_BT2020 &&
      info.colorimetry.primaries != GST_VIDEO_COLOR_PRIMARIES_BT2020)
    own->colorimetry.primaries = info.colorimetry.primaries;
  return convert_reference (picture, &info);
}

/* The overlay, ready to blend. */
typedef struct {
  Rect place, visible;
  Picture *picture;
  int x, y; /* of the picture's corner, in the frame */
} Layer;

static void
prepare (Layer *layer, const Picture *overlay, Rect crop, const GstVideoInfo *frame)
{
  Rect whole = grow_to_grid (crop, &overlay->info);
  g_autoptr (Picture) picture = cut_out (overlay, whole);
  int x_spacing = 1 << frame->finfo->w_sub[1], y_spacing = 1 << frame->finfo->h_sub[1];

  crop.x -= whole.x;
  crop.y -= whole.y;
  layer->x = layer->place.x - crop.x;
  layer->y = layer->place.y - crop.y;
  if (layer->place.w == crop.w && layer->place.h == crop.h &&
      (GST_VIDEO_INFO_IS_RGB (&overlay->info) || !(layer->x % x_spacing || layer->y % y_spacing))) {
    layer->picture = convert (picture, frame);
    return;
  }

  Rect window = grow_to_grid (layer->visible, frame);
  window.w = MIN (GST_ROUND_UP_N (window.w, x_spacing), frame->width - window.x);
  window.h = MIN (GST_ROUND_UP_N (window.h, y_spacing), frame->height - window.y);

  g_autoptr (Picture) fine = refine_chroma (picture, frame);
  g_autoptr (Picture) scaled = scale (fine, crop, layer->place, window, frame);
  layer->picture = convert (scaled, frame);
  layer->x = window.x;
  layer->y = window.y;
}

/* In the frame's samples: the mean, by alpha, of @columns and @rows that end at @x and @y. */
static void
get_front (const Layer *layer, const GstVideoInfo *frame, int x, int y, int columns, int rows,
    double front[4])
{
  const Rect *visible = &layer->visible;
  double sum[4] = { 0 };

  for (int i = 0; i < columns * rows; i++) {
    double pixel[4], rgb[3];

    get_pixel (layer->picture,
        CLAMP (x - i % columns, visible->x, visible->x + visible->w - 1) - layer->x,
        CLAMP (y - i / columns, visible->y, visible->y + visible->h - 1) - layer->y, pixel);
    if (GST_VIDEO_INFO_IS_RGB (&layer->picture->info)) {
      picture_samples_to_rgb (&layer->picture->info, pixel, rgb);
      picture_rgb_to_samples (frame, rgb, pixel);
    }
    for (int c = 0; c < 4; c++)
      sum[c] += pixel[3] * (c < 3 ? clip (pixel[c], max_value (frame)) : 1);
  }
  for (int c = 0; c < 3; c++)
    front[c] = sum[3] > 0 ? sum[c] / sum[3] : 0;
  front[3] = sum[3] / (columns * rows);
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

/* Past the frame's edge its last pixel counts again. Cosited chroma lies on the first of its two
 * pixels, so for it each of them takes in the overlay's pixel before. */
static double
blend_pixel (
    const BlendReference *settings, const Picture *frame, const Layer *layer, int c, int x, int y)
{
  const GstVideoInfo *info = &frame->info;
  const Rect *place = &layer->place, *visible = &layer->visible;
  int column = MIN (x, info->width - 1), row = MIN (y, info->height - 1);
  GstVideoChromaSite site = GST_VIDEO_INFO_IS_RGB (&layer->picture->info) ? info->chroma_site : 0;
  double pixel[4], front[4];

  get_pixel (frame, column, row, pixel);
  if (column < visible->x || column >= visible->x + visible->w || row < visible->y ||
      row >= visible->y + visible->h)
    return pixel[c];
  get_front (layer, info, x, y,
      site & GST_VIDEO_CHROMA_SITE_H_COSITED ? 1 << info->finfo->w_sub[c] : 1,
      site & GST_VIDEO_CHROMA_SITE_V_COSITED ? 1 << info->finfo->h_sub[c] : 1, front);
  front[3] *= settings->alpha *
      mask_weight (settings, place->w, place->h, column - place->x, row - place->y);
  composite (settings->mode, info, pixel, front);
  return pixel[c];
}

static Rect
crop_or_all (Rect crop, const Picture *picture)
{
  return crop.w ? crop : (Rect){ 0, 0, picture->info.width, picture->info.height };
}

static Rect
intersect (Rect a, Rect b)
{
  int left = MAX (a.x, b.x), top = MAX (a.y, b.y);

  return (Rect){ left, top, MIN (a.x + a.w, b.x + b.w) - left, MIN (a.y + a.h, b.y + b.h) - top };
}

Picture *
blend_reference (const BlendReference *settings, const Picture *frame, const Picture *overlay)
{
  const GstVideoFormatInfo *format = frame->info.finfo;
  Rect area = crop_or_all (settings->frame_crop, frame);
  Rect crop = crop_or_all (settings->overlay_crop, overlay);
  Layer layer = { { area.x + settings->xpos, area.y + settings->ypos,
      settings->width ? settings->width : crop.w, settings->height ? settings->height : crop.h } };
  Picture *result = picture_copy (frame);

  layer.visible = intersect (layer.place, area);
  if (layer.visible.w <= 0 || layer.visible.h <= 0)
    return result;
  prepare (&layer, overlay, crop, &frame->info);

  for (int c = 0; c < (int) format->n_components; c++) {
    int columns = 1 << format->w_sub[c], rows = 1 << format->h_sub[c];

    for (int i = 0; i < result->width[c] * result->height[c]; i++) {
      int x = i % result->width[c] * columns, y = i / result->width[c] * rows;
      double sum = 0;

      for (int j = 0; j < columns * rows; j++)
        sum += blend_pixel (settings, frame, &layer, c, x + j % columns, y + j / columns);
      result->samples[c][i] = sum / (columns * rows) * (c == 3 ? max_value (&frame->info) : 1);
    }
  }
  picture_free (layer.picture);
  return result;
}
