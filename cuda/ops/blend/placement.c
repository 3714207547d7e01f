#include "ops/blend/placement.h"

/* Pixels. More than any overlay's proportions ask for, yet sums of a few fit an int. */
#define FAR (1 << 28)

static int
round_length (double length)
{
  return (int) lround (CLAMP (length, 1, FAR));
}

/* @side is 0 for the start of the frame's span, 1 for its middle and 2 for its end. */
static int
align (int side, int offset, int length, int start, int span)
{
  int inwards = CLAMP (offset, -2 * FAR, 2 * FAR);

  return start + (span - length) * side / 2 + (side == 2 ? -inwards : inwards);
}

CfRect
cf_blend_place (
    const CfBlendPlacement *placement, const CfBlendView *frame, const CfBlendView *overlay)
{
  const CfRect *area = &frame->crop;
  /* Like compositor, keep the overlay's rows and give it the width that keeps its shape. */
  double own_width = overlay->crop.width * overlay->pixel_aspect / frame->pixel_aspect;
  int width = placement->width ? placement->width : round_length (own_width);
  int height = placement->height ? placement->height : overlay->crop.height;

  if (placement->relative_width > 0) {
    width = round_length (placement->relative_width * area->width);
    height = round_length (width * (double) overlay->crop.height / own_width);
  }
  return (CfRect){ align ((int) placement->anchor % 3, placement->x, width, area->x, area->width),
    align ((int) placement->anchor / 3, placement->y, height, area->y, area->height), width,
    height };
}
