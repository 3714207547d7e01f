#include "ops/blend/row.h"

#include <string.h>

CF_INLINE void
spread (float *restrict to, const float *restrict from, size_t columns, int x_shift)
{
  if (!x_shift)
    memcpy (to, from, columns * sizeof (float));
  for (size_t i = 0; x_shift && i < (columns + 1) / 2; i++)
    to[2 * i] = to[2 * i + 1] = from[i];
}

CF_VECTORISED static void
expand (CfBlendRow *restrict row, const CfStrip *restrict strip, int index, const CfFormat *format)
{
  int columns = strip->columns;

  spread (row->first, strip->first[index], columns, 0);
  spread (row->second, strip->second, columns, format->x_shift);
  spread (row->third, strip->third, columns, format->x_shift);
  if (format->has_alpha) {
    for (int i = 0; i < columns; i++)
      row->alpha[i] = strip->fourth[i] * (1.0f / 255);
  } else {
    for (int i = 0; i < columns; i++)
      row->alpha[i] = 1;
  }
}

void
cf_blend_row_from_strip (CfBlendRow *row, const CfStrip *strip, int index, const CfFormat *format)
{
  expand (row, strip, index, format);
}

/* Without a second row, @lower is @upper again. */
CF_INLINE void
gather (float *restrict to, const float *upper, const float *lower, size_t columns, int x_shift)
{
  if (!x_shift) {
    memcpy (to, upper, columns * sizeof (float));
    return;
  }
  for (size_t i = 0; i < columns / 2; i++)
    to[i] = (upper[2 * i] + lower[2 * i] + (upper[2 * i + 1] + lower[2 * i + 1])) / 4;
  if (columns % 2)
    to[columns / 2] = (upper[columns - 1] + lower[columns - 1]) / 2;
}

CF_VECTORISED static void
reduce (const CfBlendRow *restrict rows, CfStrip *restrict strip, const CfFormat *format)
{
  const CfBlendRow *last = &rows[strip->rows - 1];
  int columns = strip->columns;

  for (int r = 0; r < strip->rows; r++)
    memcpy (strip->first[r], rows[r].first, columns * sizeof (float));
  gather (strip->second, rows->second, last->second, columns, format->x_shift);
  gather (strip->third, rows->third, last->third, columns, format->x_shift);
  if (format->has_alpha) {
    for (int i = 0; i < columns; i++)
      strip->fourth[i] = rows->alpha[i] * 255;
  }
}

void
cf_blend_rows_to_strip (const CfBlendRow *rows, CfStrip *strip, const CfFormat *format)
{
  reduce (rows, strip, format);
}
