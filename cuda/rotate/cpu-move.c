/* Flips and quarter turns on the CPU. */
#include "rotate/cpu.h"

/* In texels. A turn reads and writes whole cache lines of such a block. */
#define BLOCK 64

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

    for (ptrdiff_t x = 0; x < width; x++)
      cf_texel_put (to + x * step, cf_texel_get (from + x * from_right, bytes), bytes);
  }
}

/* A last square that would not fit overlaps the one before. */
CF_INLINE void
turn_squares (Cursor block, int width, int height, int bytes)
{
  int side = CF_SQUARE_BYTES / bytes;
  bool backwards = block.from_down < 0;

  for (int y = 0; y < height; y += side) {
    for (int x = 0; x < width; x += side) {
      Cursor square = advance (
          block, MIN (x, width - side), MIN (y, height - side) + (backwards ? side - 1 : 0), bytes);

      cf_transpose_square (square.to, backwards ? -block.to_down : block.to_down, square.from,
          block.from_right, bytes);
    }
  }
}

/* The hardware does not foresee a walk down a column. */
CF_INLINE void
prefetch_block (Cursor block, int width, int height, int step)
{
  const int line = 64;
  const uint8_t *from = block.from + MIN (block.from_down, 0) * (height - 1);

  for (int x = 0; x < width; x++) {
    for (int i = 0; i < height * step; i += line)
      __builtin_prefetch (from + x * block.from_right + i, 0, 2);
  }
  for (int y = 0; y < height; y++) {
    for (int i = 0; i < width * step; i += line)
      __builtin_prefetch (block.to + y * block.to_down + i, 1, 2);
  }
}

CF_INLINE void
move_band (Cursor band, bool turned, int width, int height, int bytes, int step)
{
  if (!turned) {
    if (band.from_right > 0)
      copy_texels (band, step, width, height, bytes, step);
    else
      copy_texels (band, -step, width, height, bytes, step);
    return;
  }
  for (int x = 0; x < width; x += BLOCK) {
    Cursor block = advance (band, x, 0, step);
    int columns = MIN (width - x, BLOCK);

    if (x + BLOCK < width)
      prefetch_block (
          advance (block, BLOCK, 0, step), MIN (width - x - BLOCK, BLOCK), height, step);
    if (bytes == step && bytes != 3 && MIN (columns, height) * bytes >= CF_SQUARE_BYTES)
      turn_squares (block, columns, height, bytes);
    else
      copy_texels (block, block.from_right, columns, height, bytes, step);
  }
}

CF_VECTORISED static void
move_rows (const void *data, int begin, int end, int worker)
{
  const CfRotateLayer *layer = data;
  const CfLinear *x = &layer->across.position, *y = &layer->down.position;
  Cursor origin = { layer->dst.data,
    cf_texel_address (layer, &layer->src, (int) x->origin, (int) y->origin), layer->dst.stride,
    (ptrdiff_t) x->per_x * layer->step + (ptrdiff_t) y->per_x * layer->src.stride,
    (ptrdiff_t) x->per_y * layer->step + (ptrdiff_t) y->per_y * layer->src.stride };

  CF_WITH_TEXEL_LAYOUT (layer, move_band, advance (origin, 0, begin, 0), x->per_x == 0,
      layer->dst.width, end - begin);
}

void
cf_rotate_move_cpu (const CfRotateLayer *layer, CfWorkers *workers)
{
  cf_workers_run (workers, layer->dst.height, BLOCK, move_rows, layer);
}
