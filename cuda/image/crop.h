/* A window on a frame. */
#pragma once

#include "image/frame.h"

/* @rect lies in the frame, and starts on the chroma grid. */
CF_INLINE CfFrame
cf_frame_crop (const CfFrame *frame, CfRect rect)
{
  const CfFormat *format = &frame->format;
  CfFrame part = { *format, rect.width, rect.height };

  /* In YUY2 the chroma, which comes last, has the word's step. */
  for (int c = 0; c < format->n_components; c++) {
    const CfComponent *component = &format->component[c];
    int x_shift = c ? format->x_shift : 0, y_shift = c ? format->y_shift : 0;
    CfPlane plane = {
      cf_frame_address (frame, c, rect.x >> x_shift, rect.y >> y_shift) - component->offset,
      frame->plane[component->plane].stride,
      cf_shift_up (rect.width, x_shift) * component->step,
      cf_shift_up (rect.height, y_shift),
    };

    part.plane[component->plane] = plane;
  }
  return part;
}

/* The same for any @rect in the frame: the window begins where the chroma of its corner does. */
CF_INLINE CfFrame
cf_frame_crop_around (const CfFrame *frame, CfRect rect)
{
  int left = rect.x % (1 << frame->format.x_shift), top = rect.y % (1 << frame->format.y_shift);
  CfRect grown = { rect.x - left, rect.y - top, rect.width + left, rect.height + top };

  return cf_frame_crop (frame, grown);
}
