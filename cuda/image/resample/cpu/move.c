/* Flips and quarter turns on the CPU. */
#include "image/resample/cpu/tiles.h"

#define CACHE_LINE 64

/* In texels. A turn reads and writes a few whole cache lines in each row of such a block. */
CF_INLINE int
block_side (int step)
{
  return step > 2 ? 64 : 128;
}

/* Two places that hold the same texel, and the bytes from there to the output's next ones. */
typedef struct {
  uint8_t *to;
  const uint8_t *from;
  ptrdiff_t to_down, from_right, from_down;
} Cursor;

CF_INLINE Cursor
advance (Cursor cursor, ptrdiff_t x, ptrdiff_t y, int step)
{
  cursor.to += x * step + y * cursor.to_down;
  cursor.from += x * cursor.from_right + y * cursor.from_down;
  return cursor;
}

CF_INLINE void
copy_texels (Cursor cursor, ptrdiff_t from_right, int width, int height, int bytes, int step)
{
  for (int y = 0; y < height; y++) {
    uint8_t *restrict to = cursor.to + y * cursor.to_down;
    const uint8_t *restrict from = cursor.from + y * cursor.from_down;

    for (ptrdiff_t x = 0; x < width; x++) {
      if (bytes > 4)
        memcpy (to + x * step, from + x * from_right, bytes);
      else
        cf_texel_put (to + x * step, cf_texel_get (from + x * from_right, bytes), bytes);
    }
  }
}

/* One row of squares. A last square that would not fit overlaps the one before. */
CF_INLINE void
turn_squares (Cursor strip, int width, int bytes)
{
  int side = CF_SQUARE_BYTES / bytes;
  bool backwards = strip.from_down < 0;

  for (int x = 0; x < width; x += side) {
    Cursor square = advance (strip, MIN (x, width - side), backwards ? side - 1 : 0, bytes);

    cf_transpose_square (square.to, backwards ? -strip.to_down : strip.to_down, square.from,
        strip.from_right, bytes);
  }
}

/* The share of a block that goes with the rows from @top to @bottom. The hardware does not foresee
 * a walk down a column, and drops requests that come all at once. */
CF_INLINE void
prefetch_share (Cursor block, int width, int height, int top, int bottom, int step)
{
  const uint8_t *from = block.from + MIN (block.from_down, 0) * (height - 1);

  for (int x = top * width / height, end = bottom * width / height; x < end; x++) {
    for (int i = 0; i < height * step; i += CACHE_LINE)
      __builtin_prefetch (from + x * block.from_right + i, 0, 2);
  }
  for (int y = top; y < bottom; y++) {
    for (int i = 0; i < width * step; i += CACHE_LINE)
      __builtin_prefetch (block.to + y * block.to_down + i, 1, 2);
  }
}

CF_INLINE void
turn_block (Cursor block, int width, int next_width, int height, int bytes, int step)
{
  int side = CF_SQUARE_BYTES / bytes;
  bool has_squares = bytes == step && bytes != 3 && bytes <= 4 && MIN (width, height) >= side;

  for (int top = 0; top < height; top += side) {
    int bottom = MIN (top + side, height);

    prefetch_share (advance (block, width, 0, step), next_width, height, top, bottom, step);
    if (has_squares)
      turn_squares (advance (block, 0, bottom - side, step), width, bytes);
    else
      copy_texels (
          advance (block, 0, top, step), block.from_right, width, bottom - top, bytes, step);
  }
}

CF_INLINE void
move_band (Cursor band, bool turned, int width, int height, int bytes, int step)
{
  int side = block_side (step);

  if (!turned) {
    if (band.from_right > 0)
      copy_texels (band, step, width, height, bytes, step);
    else
      copy_texels (band, -step, width, height, bytes, step);
    return;
  }
  for (int x = 0; x < width; x += side)
    turn_block (advance (band, x, 0, step), MIN (width - x, side),
        CLAMP (width - x - side, 0, side), height, bytes, step);
}

CF_VECTORISED static void
move_rows (const void *data, int begin, int end, int worker)
{
  const CfTexelGroup *group = data;
  const CfLinear *x = &group->across.position, *y = &group->down.position;
  Cursor origin = { group->dst.data,
    cf_texel_address (group, &group->src, (int) x->origin, (int) y->origin), group->dst.stride,
    (ptrdiff_t) x->per_x * group->step + (ptrdiff_t) y->per_x * group->src.stride,
    (ptrdiff_t) x->per_y * group->step + (ptrdiff_t) y->per_y * group->src.stride };
  Cursor band = advance (origin, 0, begin, 0);

  if (cf_texel_words (group) == 2)
    move_band (band, x->per_x == 0, group->dst.width, end - begin, 8, 8);
  else
    CF_WITH_TEXEL_LAYOUT (group, move_band, band, x->per_x == 0, group->dst.width, end - begin);
}

void
cf_resample_move_cpu (const CfTexelGroup *group, CfWorkers *workers)
{
  cf_workers_run (workers, group->dst.height, block_side (group->step), move_rows, group);
}
