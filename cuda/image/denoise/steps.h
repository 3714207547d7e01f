/* The filter's steps on the CPU, for one channel of a strip, a row of cells at a time. Even and odd
 * columns lie in arrays of their own, so that every loop runs over cells. */
#pragma once

#include "image/denoise/filter.h"
#include "image/denoise/lines.h"

#define CELLS CF_LINE_CELLS
/* Loops run on to a multiple of this, over whatever lies there. */
#define VECTOR 16

typedef uint32_t MeanPair __attribute__ ((may_alias));

/* The gap holds a cell before the first, and keeps arrays from sharing the sets of a cache. */
typedef struct {
  _Alignas(64) float gap[VECTOR];
  float at[CELLS];
} Cells;

typedef struct {
  Cells sum, squares;
} Differences;

typedef struct {
  Cells flatness, weighted_mean;
} TileRow;

/* By column within the cell: the samples after step 2, and what dst is to be so far. */
typedef struct {
  Cells samples[2], results[2];
} Row;

/* One channel of a task. Arrays of rows are rings. */
typedef struct {
  CfLineIn lines[4];
  Differences differences[3];
  TileRow tiles[2];
  Row rows[3];
  Cells scale;
  Cells tile_sum, tile_low, tile_high, tile_residuals;
  float variance[CF_NOISE_TABLE_SIZE][2]; /* twice, for two cells */
  CfDenoiseTuning tuning;

  const CfDenoisePass *pass;
  const CfDenoiseChannel *channel;
  int left, cells;  /* the first column, and how many cells follow */
  int first, owned; /* the cells that are not margin */
} Strip;

/* Where the strip begins in row @y of the means, and in a @row of the gains. */
CF_INLINE MeanPair *
find_means (const Strip *strip, const CfDenoiseHistory *history, int y)
{
  return (MeanPair *) (history->means + (gsize) y * strip->channel->stride + strip->left);
}

CF_INLINE uint8_t *
find_gains (const Strip *strip, const CfDenoiseHistory *history, int row)
{
  return history->gains + ((gsize) row * strip->channel->stride + strip->left) / 2;
}

/* Compares a row of cells with its means. */
void cf_denoise_strip_compare (Strip *strip, int row);
/* Needs the rows above and below compared. Only an @is_owned row is kept as history. */
void cf_denoise_strip_filter (Strip *strip, int row, bool is_first, bool is_owned);
