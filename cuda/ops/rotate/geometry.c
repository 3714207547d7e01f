#include "ops/rotate/geometry.h"

#include "runtime/device.h"

/* Far above rounding errors, and far below what a picture can show. */
#define NEGLIGIBLE 1e-6

/* From the turned picture to the input, about their centres. */
static const CfAffine undo_direction[] = {
  [CF_DIRECTION_IDENTITY] = { { 1, 0 }, { 0, 1 } },
  [CF_DIRECTION_RIGHT] = { { 0, 1 }, { -1, 0 } },
  [CF_DIRECTION_HALF_TURN] = { { -1, 0 }, { 0, -1 } },
  [CF_DIRECTION_LEFT] = { { 0, -1 }, { 1, 0 } },
  [CF_DIRECTION_FLIP_HORIZONTAL] = { { -1, 0 }, { 0, 1 } },
  [CF_DIRECTION_FLIP_VERTICAL] = { { 1, 0 }, { 0, -1 } },
  [CF_DIRECTION_TRANSPOSE] = { { 0, 1 }, { 1, 0 } },
  [CF_DIRECTION_ANTI_TRANSPOSE] = { { 0, -1 }, { -1, 0 } },
  [CF_DIRECTION_AUTO] = { { 1, 0 }, { 0, 1 } },
  [CF_DIRECTION_CUSTOM] = { { 1, 0 }, { 0, 1 } },
};

/* The frame that `fit` asks for, in pixels of the turned input. */
typedef struct {
  CfShape turned;
  double width, height;
  double sine, cosine;
  double magnification;
} Canvas;

bool
cf_direction_swaps_sides (CfDirection direction)
{
  return undo_direction[direction].x.per_x == 0;
}

static double
snap (double value)
{
  return fabs (value - round (value)) < 1e-9 ? round (value) : value;
}

/* Encoders want even sizes, so a slanted picture gets them. */
static double
enclose (double extent, bool slanted)
{
  double unit = slanted ? 2 : 1;

  return MAX (ceil (extent / unit - NEGLIGIBLE), 1) * unit;
}

static Canvas
lay_out (const CfGeometry *geometry, CfShape input)
{
  CfShape turned = cf_direction_swaps_sides (geometry->direction)
      ? (CfShape){ input.height, input.width, input.par_d, input.par_n }
      : input;
  double radians = fmod (geometry->angle, 360) * (G_PI / 180),
         aspect = cf_shape_pixel_aspect (turned);
  Canvas canvas = { turned, turned.width, turned.height, snap (sin (radians)), snap (cos (radians)),
    geometry->zoom };
  double sine = fabs (canvas.sine), cosine = fabs (canvas.cosine);
  double bounds_width = turned.width * cosine + turned.height * sine / aspect;
  double bounds_height = turned.width * sine * aspect + turned.height * cosine;
  double overhang = MAX (bounds_width / turned.width, bounds_height / turned.height);

  switch (geometry->fit) {
    case CF_FIT_KEEP:
      break;
    case CF_FIT_EXPAND:
      canvas.width = enclose (bounds_width * geometry->zoom, sine * cosine != 0);
      canvas.height = enclose (bounds_height * geometry->zoom, sine * cosine != 0);
      break;
    case CF_FIT_CONTAIN:
      canvas.magnification /= overhang;
      break;
    case CF_FIT_COVER:
      canvas.magnification *= overhang;
      break;
  }
  return canvas;
}

gboolean
cf_geometry_crop (const CfGeometry *geometry, CfRect *rect, GError **error)
{
  const CfMargins *crop = &geometry->crop;
  CfRect left = { rect->x + (int) crop->left, rect->y + (int) crop->top,
    rect->width - (int) (crop->left + crop->right),
    rect->height - (int) (crop->top + crop->bottom) };

  if (left.width <= 0)
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
        "crop-left=%u and crop-right=%u leave nothing of a picture that is %d pixels wide.",
        crop->left, crop->right, rect->width);
  else if (left.height <= 0)
    g_set_error (error, CF_ERROR, CF_ERROR_INPUT,
        "crop-top=%u and crop-bottom=%u leave nothing of a picture that is %d pixels high.",
        crop->top, crop->bottom, rect->height);
  else
    *rect = left;
  return left.width > 0 && left.height > 0;
}

CfShape
cf_geometry_natural_shape (const CfGeometry *geometry, CfShape cropped, const CfFormat *format)
{
  Canvas canvas = lay_out (geometry, cropped);
  double scale = MIN ((G_MAXINT - 1) / MAX (canvas.width, canvas.height), 1);
  /* Encoders take subsampled chroma only in even sizes. */
  int unit = format->x_shift && geometry->fit == CF_FIT_EXPAND && geometry->zoom != 1 ? 2 : 1;

  return (CfShape){ (int) MAX (round (canvas.width * scale / unit), 1) * unit,
    (int) MAX (round (canvas.height * scale / unit), 1) * unit, canvas.turned.par_n,
    canvas.turned.par_d };
}

/* Borders are videoscale's, which split no chroma at the corner. But a size that was only rounded
 * gets none. */
static CfRect
letterbox (const Canvas *canvas, CfShape output, const CfFormat *format)
{
  double ratio = canvas->width * cf_shape_pixel_aspect (canvas->turned) /
      (canvas->height * cf_shape_pixel_aspect (output));
  double width = output.height * ratio, height = output.width / ratio;
  CfRect viewport = { 0, 0, output.width, output.height };

  if (cf_size_is_rounded (output.width, width) || cf_size_is_rounded (output.height, height))
    return viewport;
  if (height < output.height)
    viewport.height = MAX ((int) (height + NEGLIGIBLE), 1);
  else
    viewport.width = MAX ((int) (width + NEGLIGIBLE), 1);
  viewport.x = (output.width - viewport.width) / 2 & -(1 << format->x_shift);
  viewport.y = (output.height - viewport.height) / 2 & -(1 << format->y_shift);
  return viewport;
}

/* One coordinate of the input: @direction after @turn, with the centres on each other. */
static CfLinear
compose (CfLinear direction, CfAffine turn, CfRect viewport, double centre)
{
  CfLinear result = { snap (direction.per_x * turn.x.per_x + direction.per_y * turn.y.per_x),
    snap (direction.per_x * turn.x.per_y + direction.per_y * turn.y.per_y), 0 };

  result.origin = centre -
      cf_linear_at (&result, viewport.x + viewport.width / 2.0, viewport.y + viewport.height / 2.0);
  return result;
}

CfPlacement
cf_geometry_place (
    const CfGeometry *geometry, CfShape input, CfRect crop, CfShape output, const CfFormat *format)
{
  Canvas canvas =
      lay_out (geometry, (CfShape){ crop.width, crop.height, input.par_n, input.par_d });
  CfRect viewport = geometry->add_borders ? letterbox (&canvas, output, format)
                                          : (CfRect){ 0, 0, output.width, output.height };
  double across = canvas.width / viewport.width / canvas.magnification;
  double down = canvas.height / viewport.height / canvas.magnification;
  double aspect = cf_shape_pixel_aspect (canvas.turned);
  CfAffine turn = { { canvas.cosine * across, canvas.sine * down / aspect },
    { -canvas.sine * across * aspect, canvas.cosine * down } };
  const CfAffine *direction = &undo_direction[geometry->direction];

  return (CfPlacement){ crop, viewport,
    { compose (direction->x, turn, viewport, crop.x + crop.width / 2.0),
        compose (direction->y, turn, viewport, crop.y + crop.height / 2.0) } };
}

static bool
steps_through (CfLinear coordinate, int length, int width, int height)
{
  return (fabs (coordinate.per_x) == 1 && coordinate.per_y == 0 && length == width) ||
      (fabs (coordinate.per_y) == 1 && coordinate.per_x == 0 && length == height);
}

/* Whether each pixel of an output of this size is one of the crop's, and all of them are used. */
static bool
only_moves (const CfPlacement *placement, int width, int height)
{
  return placement->viewport.width == width && placement->viewport.height == height &&
      steps_through (placement->to_input.x, placement->crop.width, width, height) &&
      steps_through (placement->to_input.y, placement->crop.height, width, height);
}

bool
cf_placement_is_identity (const CfPlacement *placement, CfShape input, CfShape output)
{
  return input.width == output.width && input.height == output.height &&
      only_moves (placement, output.width, output.height) && placement->to_input.x.per_x == 1 &&
      placement->to_input.y.per_y == 1;
}

bool
cf_placement_is_too_skewed (const CfPlacement *placement)
{
  CfAffine map = placement->to_input;
  double ratios = hypot (map.x.per_x, map.x.per_y) * hypot (map.y.per_x, map.y.per_y);

  /* At worst, at 45 degrees, the ratio of the two is half the squeeze. */
  return ratios >= fabs (cf_affine_determinant (map)) * (CF_MAX_SQUEEZE / 2.0);
}
